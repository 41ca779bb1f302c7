package adapter

import (
	"iter"
	"sync"

	"github.com/gangfit/gangfit/capi/go/internal/adapter/dra"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/planning"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

// OpenInventory turns on the planning of ResourceClaims for this cycle. Call it before the first sync. host is
// called at most once, and may return nil. The result is what the inventory sees of it, which is nil while the
// arguments have claims off.
func (c *Cycle) OpenInventory(host func() *dra.Host) func() *dra.Host {
	if host = sync.OnceValue(host); c.Config.DRA.Off || c.whyOff != nil {
		host = func() *dra.Host { return nil }
	}
	c.planner.Inventory.Open(dra.Session{Config: c.Config.DRA, Host: host, Timeout: c.Config.Timeout, DryRun: c.Config.Shadow,
		Resync: func(nodes iter.Seq[string]) error {
			for node := range nodes {
				c.MarkNodeChanged(node)
			}
			return c.Sync()
		},
		Reload: c.reloadAfterError})
	return host
}

// ClearAbandoned is [dra.Inventory.ClearAbandoned], for a plugin to call from the host's own code.
func (c *Cycle) ClearAbandoned(gangs iter.Seq[[]dra.GangPod]) {
	SurvivePanic(func() { c.planner.Inventory.ClearAbandoned(gangs) })
}

// ClaimedDevicesAreFree reports whether the devices that a decision has for the claims of the job's pending pods
// are all idle. The job must be the one that was described last.
func (c *Cycle) ClaimedDevicesAreFree(job *translate.Job, decision planning.Decision) bool {
	for pod := range job.Root.AllPods() {
		if !pod.IsPending() || decision.Placement[pod.ID] == "" {
			continue
		}
		devices, isPlanned := decision.Devices[pod.ID]
		if isPlanned != pod.ClaimsPlanned || len(pod.Claims) > 0 && !c.planner.Inventory.AreFree(devices) {
			return false
		}
	}
	return true
}

// reportEnforcement goes by the ledger if there is one, since its ids are the ones that may not be enforced.
func (c *Cycle) reportEnforcement() {
	enforced := false
	if ledger := c.planner.ledger; ledger != nil {
		enforced = ledger.HasEnforcer()
	} else {
		enforced = c.planner.Inventory.Enforces()
	}
	c.planner.metrics.idsEnforced.Set(map[bool]float64{true: 1}[enforced])
}
