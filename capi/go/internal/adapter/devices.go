package adapter

import (
	"cmp"
	"maps"
	"slices"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/claims"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/planning"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

// reserveDevices puts the devices of a plan, if it has any, in [Cycle.Claims].
func (c *Cycle) reserveDevices(job *translate.Job, result *planning.Result) error {
	hasIDs := func(planned gangfit.PlacedPod) bool {
		return slices.ContainsFunc(planned.Devices, func(use gangfit.DeviceUse) bool { return use.Request == "" })
	}
	if c.Config.Shadow || !slices.ContainsFunc(result.Plan.Pods, hasIDs) {
		return nil
	}
	c.claimingJob = job.Name
	reserved, err := c.planner.ledger.Reserve(result, c.Config.Timeout)
	maps.Copy(c.Claims, reserved)
	return err
}

// DropClaims releases the claims that the host has not taken, and forgets their plan. They last while the
// host adds that job's surplus pods one by one, but must not stand in another job's way.
func (c *Cycle) DropClaims() {
	c.Claims.Release()
	delete(c.placements, c.claimingJob)
	c.claimingJob = ""
}

// AssignDevices claims devices for a tentative pod whose node the host has chosen without a plan. Every pod
// needs ids, because a single one without them leaves the core knowing only how many of its node's devices
// are free. It returns nil if the node has no ids to give. Its error is fit for the pod's events.
func (c *Cycle) AssignDevices(pod, node string, requests gangfit.Resources) (claim *claims.Claim, err error) {
	if len(requests) == 0 || c.Config.Shadow || c.Sync() != nil || !c.planner.ledger.NeedsIDs() {
		return nil, nil
	}
	ledger := c.planner.ledger // a sync that fails takes it from the planner
	defer func() {
		if err = cmp.Or(panicToError(recover()), err); err != nil {
			claim, err = nil, ledger.RefuseBind(pod, err)
		}
	}()
	reserved, err := ledger.Assign(pod, node, requests, c.Config.Timeout, func() error {
		if c.placements[c.claimingJob].Placement[pod] == "" {
			c.DropClaims()
		}
		c.MarkNodeChanged(node)
		defer c.MarkNodeChanged(node) // so that the next sync counts the pod again
		return c.Sync()
	})
	if len(reserved) == 0 {
		return nil, err
	}
	maps.Copy(c.Claims, reserved)
	return c.Claims.Take(pod, node), nil
}
