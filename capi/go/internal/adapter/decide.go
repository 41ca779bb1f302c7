package adapter

import (
	"fmt"
	"time"

	"github.com/gangfit/gangfit/capi/go/internal/adapter/claims"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/planning"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

// Decide plans the job that describe returns, on the host's state as it is now, and counts and logs the
// outcome. It calls describe after [mirror.Source.Topologies]. In shadow mode it always returns
// [planning.Pass]. The devices of a placement stay in [Cycle.Claims] until the next plan or [Cycle.DropClaims].
func (c *Cycle) Decide(name string, describe func() (*translate.Job, error)) planning.Decision {
	err := c.Sync()
	start := time.Now()
	decision, isNew := planning.Failure(err), true
	if err == nil {
		decision, isNew = c.decide(name, describe)
	}
	if isNew && decision.Action != planning.Pass {
		c.report(name, decision, time.Since(start))
	}
	if c.Config.Shadow {
		return planning.Decision{}
	}
	return decision
}

// DryRun plans a job as [Cycle.Decide] does, but reports no decision, and reserves and holds nothing. It
// returns nil if it finds no placement, and in shadow mode.
func (c *Cycle) DryRun(describe func() (*translate.Job, error)) (placement translate.Placement) {
	defer func() { _ = panicToError(recover()) }()
	if c.Config.Shadow || c.Sync() != nil {
		return nil
	}
	job, err := describe()
	if err != nil {
		return nil
	}
	ctx, cancel := c.searchContext()
	defer cancel()
	return c.newSearch(job, nil).Run(ctx, planning.Goal{}).Decision.Placement
}

// HasRoom reports whether the pending pods fit where the placement has them, on idle or releasing room.
func (c *Cycle) HasRoom(job *translate.Job, placement translate.Placement) bool {
	return c.Sync() == nil && c.planner.mirror.HasRoom(placement.Demand(job), true)
}

// decide returns the job's decision, and whether that is new rather than a repeat from earlier in the cycle.
func (c *Cycle) decide(name string, describe func() (*translate.Job, error)) (decision planning.Decision, isNew bool) {
	defer func() {
		if err := panicToError(recover()); err != nil {
			decision, isNew = planning.Failure(err), true
		}
	}()
	if why, isBlocked := c.Lifetime.Blocked(name); isBlocked {
		return why, false
	}
	if err := c.Lifetime.AnnotationError(name); err != nil {
		return planning.Failure(err), true
	}
	job, err := describe()
	if err != nil {
		return planning.Failure(err), true
	}
	history := c.planner.historyOf(job.Name)
	if history.fallBackOnce {
		history.fallBackOnce = false
		return planning.Decision{Action: planning.FallBack, Reason: planning.HostRefused,
			Message: "the host's quota has no room for the planned pods"}, true
	}
	if history.misses > maxMisses {
		return planning.Decision{Action: planning.FallBack, Reason: planning.HostRefused,
			Message: fmt.Sprintf("the host did not follow the last %d plans", history.misses)}, true
	}
	if last, found := c.placements[job.Name]; found && c.canReuse(job, last.Placement) && c.ClaimedDevicesAreFree(job, last) {
		return planning.Decision{Action: planning.Steer, Placement: last.Placement, Devices: last.Devices}, false
	}
	return c.plan(job, history), true
}

// canReuse reports whether the rest of the job's last placement is still valid, which saves a search for each
// pod that the host adds above the minimum.
func (c *Cycle) canReuse(job *translate.Job, last translate.Placement) bool {
	return job.AllowedNodes == nil && last.StillApplies(job) && c.Claims.Covers(job) && c.Lifetime.StillAllows(job, last) &&
		c.keepsCards(job, last) && c.planner.mirror.HasRoom(last.Demand(job), false)
}

// plan searches for the job's placement, and starts what follows from it: a hold, a repair, a reservation of
// devices or a dump.
func (c *Cycle) plan(job *translate.Job, history *jobHistory) planning.Decision {
	c.DropClaims()
	ctx, cancel := c.searchContext()
	defer cancel()
	search := c.newSearch(job, history.missedNodes)
	result := c.moves().Place(job, func() *planning.Result { return search.Run(ctx, c.Lifetime.PlacementGoal(job)) })
	decision := result.Decision
	if !c.Config.Shadow {
		var repair *planning.Decision
		if decision, repair = c.Lifetime.AfterPlacement(ctx, job, search, result); repair != nil {
			c.reportEviction(job.Name, "repair", *repair)
		}
	}
	delete(c.placements, job.Name)
	if decision.Action == planning.Steer && !result.Options.UseReleasing {
		if job.HasShares() {
			c.notePlannedCards(job, result)
		} else if err := c.reserveDevices(job, result); err != nil {
			return claims.Refusal(job.Name, err)
		}
		c.placements[job.Name] = decision
	} else if decision.Action == planning.Wait || decision.Action == planning.FallBack {
		c.dumpIfAsked(search, result, history)
	}
	return decision
}
