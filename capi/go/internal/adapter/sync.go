package adapter

import (
	"cmp"
	"errors"
	"maps"
	"reflect"

	"github.com/prometheus/client_golang/prometheus"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/claims"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/mirror"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

// MarkNodeChanged says that the host has put a pod on the node or taken one off, if only in a dry run.
func (c *Cycle) MarkNodeChanged(node string) {
	if c.synced {
		c.changedNodes[node] = true
	}
}

// Sync brings the cluster up to date: with every node at the first call of a cycle, and after that with the
// nodes that have been marked as changed. An error lasts for the rest of the cycle. The methods that plan
// call it themselves.
func (c *Cycle) Sync() (err error) {
	defer func() {
		c.syncError = cmp.Or(panicToError(recover()), err)
		if c.syncError != nil && !errors.As(c.syncError, new(translate.UnsupportedError)) {
			c.planner.dropMirror() // the mirror may be half updated
		}
		err = c.syncError
	}()
	if !c.synced {
		c.synced = true
		return c.planner.sync(c.source, c.Config)
	}
	if c.syncError != nil || len(c.changedNodes) == 0 {
		return c.syncError
	}
	defer clear(c.changedNodes)
	return c.planner.mirror.SyncNodes(c.source, maps.Keys(c.changedNodes))
}

// reloadAfterError loads the cluster anew, for a caller that has removed the cause of a failed [Cycle.Sync]. With
// device topology the error lasts, since the ledger has gone with the mirror and had this cycle's reservations.
func (c *Cycle) reloadAfterError() {
	if len(c.DeviceResources()) > 0 {
		return
	}
	c.synced = false
	clear(c.changedNodes)
	_ = c.Sync() // each later call returns its error
}

// sync sends what has changed, and loads everything anew if that failed or the resync period has passed.
func (p *Planner) sync(source mirror.Source, config Config) error {
	defer prometheus.NewTimer(p.metrics.syncSeconds).ObserveDuration()
	topologies, err := source.Topologies()
	if err != nil {
		return err
	}
	if p.mirror != nil && (!reflect.DeepEqual(config.Devices, p.deviceConfig) || p.mirror.Sync(source, topologies) != nil) {
		p.dropMirror()
	}
	if p.mirror == nil || p.now().Sub(p.loadedAt) >= config.ResyncPeriod {
		if err := p.reload(source, topologies, config.Devices); err != nil {
			return err
		}
	}
	if p.ledger == nil {
		return nil
	}
	return p.ledger.CatchUp(source, config.Timeout)
}

// reload loads a fresh mirror, counts the old one's drift from it, and replaces the old one. With device
// topology the old one stays unless it has drifted, because it has the ledger and the last valid inventories.
func (p *Planner) reload(source mirror.Source, topologies []gangfit.Topology, config claims.Config) error {
	fresh, err := mirror.New(p.now)
	if err != nil {
		p.dropMirror()
		return err
	}
	var ledger *claims.Ledger
	if len(config.Resources) > 0 {
		ledger, err = claims.NewLedger(fresh, config, p.Backend, p.deviceMetrics(), p.now)
	}
	if err == nil {
		err = fresh.Sync(source, topologies)
	}
	drift := 0
	if err == nil && p.mirror != nil {
		drift, err = p.mirror.Drift(fresh)
		p.metrics.drift.Add(float64(drift))
	}
	if err != nil {
		p.dropMirror()
		fresh.Close()
		return err
	}
	if p.ledger != nil && drift == 0 {
		fresh.Close()
	} else {
		p.dropMirror()
		p.mirror, p.ledger, p.deviceConfig = fresh, ledger, config
	}
	p.metrics.resyncs.Inc()
	p.loadedAt = p.now()
	return nil
}
