package adapter

import (
	"errors"
	"maps"
	"reflect"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/klog/v2"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/allocation"
)

// A Planner is what a plugin keeps from one session to the next.
type Planner struct {
	// Backend enforces device ids, if a vendor has one. Set it before the first cycle.
	Backend allocation.Adapter

	metrics   metrics
	now       func() time.Time
	mirror    *mirror // nil before the first sync, and after a failed one
	loaded    time.Time
	histories map[string]*history
	tenures   map[string]*tenure // by job
	complaint string

	deviceConfig  DeviceConfig          // of the mirror
	deviceMetrics func() *deviceMetrics // registers them at its first call
}

// A history is what is remembered of a job that is being tried.
type history struct {
	seen   time.Time
	said   map[string]string // the last outcome in the log, by heading
	dumped string            // the last value of DumpAnnotation that was served

	// The planned nodes that the host did not use, in attempts that followed each other closely.
	missed   []string
	misses   int
	missedAt time.Time
	handBack bool // its next decision
}

const (
	forgetJobAfter  = 5 * time.Minute
	forgetMissAfter = time.Minute
)

// NewPlanner registers its metrics, so each registerer can have one.
func NewPlanner(registerer prometheus.Registerer) *Planner {
	return &Planner{metrics: newMetrics(registerer), now: time.Now, histories: map[string]*history{}, tenures: map[string]*tenure{},
		deviceMetrics: sync.OnceValue(func() *deviceMetrics { return newDeviceMetrics(registerer) })}
}

// Open starts a cycle. It costs nothing until the first decision. With bad arguments the cycle leaves
// every job to the host.
func (p *Planner) Open(source Source, arguments map[string]string) *Cycle {
	now := p.now()
	maps.DeleteFunc(p.histories, func(_ string, h *history) bool { return now.Sub(h.seen) > forgetJobAfter })
	config, err := ParseConfig(arguments)
	if _, hasDevices := source.(DeviceSource); !hasDevices && len(config.Devices.Resources) > 0 {
		err = errors.Join(err, errors.New("this host has no device topology: leave out deviceResources"))
	}
	if _, hasDevices := source.(DeviceSource); !hasDevices && config.Sharing != "" {
		err = errors.Join(err, errors.New("this host shares devices by itself: leave out sharing"))
	}
	if p.Backend != nil && config.Devices.IDsByAnnotation {
		err = errors.Join(err, errors.New("this scheduler has an adapter of its own: leave out deviceIds"))
	}
	if err != nil {
		p.Complain("gangfit is off: " + err.Error())
	}
	return &Cycle{Config: config, off: err != nil, planner: p, source: source,
		touched: map[string]bool{}, placements: map[string]Placement{}, claims: map[string]*Claim{},
		entries: map[string]*entry{}, held: map[string][]*gangfit.Hold{}, settled: map[string]Decision{},
		admitted: map[string]map[entrance]bool{}}
}

// Complain logs a fault in the configuration, unless it was the last one logged.
func (p *Planner) Complain(message string) {
	if message != p.complaint {
		p.complaint = message
		klog.ErrorS(nil, message)
	}
}

// Stats returns the counters of the cluster, which are all zero before the first decision.
func (p *Planner) Stats() (gangfit.ClusterStats, error) {
	if p.mirror == nil {
		return gangfit.ClusterStats{}, nil
	}
	return p.mirror.cluster.Stats()
}

// Close frees the cluster. A later cycle loads a new one.
func (p *Planner) Close() {
	if p.mirror != nil {
		p.mirror.cluster.Close()
		p.mirror = nil
	}
}

func (p *Planner) historyOf(job string) *history {
	h := p.histories[job]
	if h == nil {
		h = &history{said: map[string]string{}}
		p.histories[job] = h
	}
	h.seen = p.now()
	if h.seen.Sub(h.missedAt) > forgetMissAfter {
		h.missed, h.misses = nil, 0
	}
	return h
}

// sync sends what has changed, and loads everything anew if that failed or the resync period has passed.
func (p *Planner) sync(source Source, config Config) error {
	defer prometheus.NewTimer(p.metrics.syncSeconds).ObserveDuration()
	topologies, err := source.Topologies()
	if err != nil {
		return err
	}
	if p.mirror != nil && (!reflect.DeepEqual(config.Devices, p.deviceConfig) || p.mirror.sync(source, topologies) != nil) {
		p.Close()
	}
	if p.mirror == nil || p.now().Sub(p.loaded) >= config.ResyncPeriod {
		if err := p.reload(source, topologies, config.Devices); err != nil {
			return err
		}
	}
	if p.mirror.devices == nil {
		return nil
	}
	return p.mirror.catchUp(source, config.Timeout)
}

// reload keeps a cluster with devices unless it has drifted: it has the ledger and the last valid facts.
func (p *Planner) reload(source Source, topologies []gangfit.Topology, config DeviceConfig) error {
	fresh, err := newMirror(p.now)
	if err == nil && len(config.Resources) > 0 {
		fresh.devices, err = p.newDevices(fresh.cluster, config)
	}
	if err == nil {
		err = fresh.sync(source, topologies)
	}
	drift := 0
	if err == nil && p.mirror != nil {
		drift, err = p.mirror.drift(fresh)
		p.metrics.drift.Add(float64(drift))
	}
	if err != nil {
		p.Close()
		fresh.cluster.Close()
		return err
	}
	if p.mirror != nil && p.mirror.devices != nil && drift == 0 {
		fresh.cluster.Close()
	} else {
		p.Close()
		p.mirror, p.deviceConfig = fresh, config
	}
	p.metrics.resyncs.Inc()
	p.loaded = p.now()
	return nil
}
