package adapter

import (
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/klog/v2"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/allocation"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/claims"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/lifetime"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/mirror"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

// A Planner is what a plugin keeps from one session to the next.
type Planner struct {
	// Backend enforces device ids, if a vendor has one. Set it before the first cycle.
	Backend allocation.Adapter

	now             func() time.Time
	metrics         metrics
	lifetime        *lifetime.State
	histories       map[string]*jobHistory
	lastConfigError string

	mirror   *mirror.Mirror // nil before the first sync, and after a failed one
	loadedAt time.Time      // the last full load

	ledger        *claims.Ledger         // of the mirror; nil while device topology is off
	deviceConfig  claims.Config          // with which the mirror was loaded
	deviceMetrics func() *claims.Metrics // registers them at its first call
}

// NewPlanner returns a planner whose clock is now. It registers its metrics, so each registerer can have
// only one.
func NewPlanner(registerer prometheus.Registerer, now func() time.Time) *Planner {
	metrics := newMetrics(registerer)
	return &Planner{now: now, metrics: metrics, lifetime: lifetime.NewState(now, metrics.heldNodes),
		histories:     map[string]*jobHistory{},
		deviceMetrics: sync.OnceValue(func() *claims.Metrics { return claims.NewMetrics(registerer) })}
}

// Open starts a cycle. It costs nothing until the first decision. With bad arguments the cycle leaves
// every job to the host.
func (p *Planner) Open(source mirror.Source, arguments map[string]string) *Cycle {
	now := p.now()
	maps.DeleteFunc(p.histories, func(_ string, h *jobHistory) bool { return now.Sub(h.lastTried) > forgetJobAfter })
	config, err := ParseConfig(arguments)
	if _, hasDevices := source.(mirror.DeviceSource); !hasDevices && len(config.Devices.Resources) > 0 {
		err = errors.Join(err, errors.New("this host has no device topology: leave out deviceResources"))
	}
	if _, hasDevices := source.(mirror.DeviceSource); !hasDevices && config.Sharing != "" {
		err = errors.Join(err, errors.New("this host shares devices by itself: leave out sharing"))
	}
	if p.Backend != nil && config.Devices.IDsByAnnotation {
		err = errors.Join(err, errors.New("this scheduler has an adapter of its own: leave out deviceIds"))
	}
	if err != nil {
		p.LogConfigError("gangfit is off: " + err.Error())
	}
	c := &Cycle{Config: config, Claims: claims.Set{}, misconfigured: err != nil, planner: p, source: source,
		changedNodes: map[string]bool{}, placements: map[string]translate.Placement{}}
	c.Lifetime = p.lifetime.Open(lifetime.Options{HoldAfter: config.HoldAfter, HoldFor: config.HoldFor, Scope: c})
	return c
}

// LogConfigError logs a fault in the configuration, unless it was the last one logged.
func (p *Planner) LogConfigError(message string) {
	if message != p.lastConfigError {
		p.lastConfigError = message
		klog.ErrorS(nil, message)
	}
}

// Stats returns the counters of the cluster, which are all zero before the first decision.
func (p *Planner) Stats() (gangfit.ClusterStats, error) {
	if p.mirror == nil {
		return gangfit.ClusterStats{}, nil
	}
	return p.mirror.Cluster().Stats()
}

// Close frees the cluster. A later cycle loads a new one.
func (p *Planner) Close() {
	if p.mirror != nil {
		p.mirror.Close()
		p.mirror, p.ledger = nil, nil
	}
}
