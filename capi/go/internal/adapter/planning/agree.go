package planning

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

const (
	// maxPlans is how many plans for one question the host may refuse before the job falls back.
	maxPlans = 8
	// maxPlansInPlace replaces it for pods that bear on each other, of which each plan may settle only some.
	maxPlansInPlace = 32
	// From this plan on, a refused pod is tried on every node, to learn all its refusals at once.
	scanFromPlan = 3
	// leastPinnedWork is the least budget of a plan around pinned pods.
	leastPinnedWork = 1_000_000
)

// A question is what the core is asked for a job, before anything is learnt from refusals.
type question struct {
	translate.Restrictions
	strict bool // see [translate.NewRequest]
	plans  int  // the most plans to make; 0 picks the default
}

// planUntilHostAgrees plans again for as long as a victim or a node of the plan is refused.
//
// A node that refuses a pod by itself is denied to it for the rest of the run. If pods are refused only for the
// sake of others of the plan, the accepted ones are pinned and the core places the rest around them. If it cannot,
// the pins are dropped and the first pod must go elsewhere. That search is greedy, so its failure proves nothing.
// A job that has its minimum without the refused pods gets the most that were accepted together.
func (r *run) planUntilHostAgrees(q question) Decision {
	if q.plans == 0 {
		if q.plans = maxPlans; r.podsInteract {
			q.plans = maxPlansInPlace
		}
	}
	r.question = q
	var pins, detours, nextDetour translate.Restrictions
	var isPinned, hasGuessed bool
	var pinnedWork int64
	var best *Result // the largest accepted part of a plan that has the job's minimum
	orBest := func(decision Decision) Decision {
		if best == nil || decision.Action == Steer && len(r.Plan.Pods) >= len(best.Plan.Pods) {
			return decision
		}
		return r.restore(*best)
	}
	for attempt := 1; attempt <= q.plans; attempt++ {
		r.buildRequest(q.With(r.learnt, detours, pins), q.strict)
		options := r.Options
		if isPinned {
			options.Budget = pinnedWork
		}
		plan, err := r.Mirror.Place(r.ctx, r.Request.Gang, options, r.overlays...)
		if err != nil {
			return orBest(Failure(err))
		}
		r.Plan = plan
		r.Work.Observe(float64(plan.Work))
		if !isPinned {
			// A search that cannot prove its plan best spends its whole budget, and many may follow this one.
			pinnedWork = min(max(plan.Work/8, leastPinnedWork), cmp.Or(options.Budget, math.MaxInt64))
		}
		// Under loose minimums, pins that lead nowhere show as a plan with too few pods.
		isDeadEnd := plan.Verdict != gangfit.Placed || isPinned && !r.Request.Placement(&plan).Completes(r.Job) && r.goal.Offer == nil
		if isDeadEnd && isPinned && best == nil {
			pins, detours, isPinned = translate.Restrictions{}, detours.With(nextDetour), false
			continue
		}
		if plan.Verdict != gangfit.Placed {
			return orBest(r.unplacedDecision(hasGuessed))
		}
		checked, mustReplan, err := r.askHost(attempt)
		switch {
		case err != nil:
			return orBest(Decision{Action: FallBack, Reason: HostRefused, Message: err.Error()})
		case mustReplan:
			r.hostRefused = true
		case len(checked.refusals) == 0:
			r.Plan.Optimal = plan.Optimal && !hasGuessed
			return orBest(r.steer())
		case best != nil && len(checked.accepted) <= len(best.Plan.Pods):
			return r.restore(*best)
		default:
			if part := r.withOnly(checked.accepted); part.Decision.Placement.Completes(r.Job) && !r.goal.Repair {
				best = &part
			}
			pins, nextDetour, isPinned, hasGuessed = checked.pins(), checked.detour(), len(checked.accepted) > 0, true
			if !isPinned {
				detours = detours.With(pins)
			}
		}
		r.Replans.Inc()
	}
	return orBest(Decision{Action: FallBack, Reason: HostRefused, Message: fmt.Sprintf("the host refused %d plans", q.plans)})
}

// askHost checks the victims and the pods of the last plan. It reports whether the run has learnt something that
// calls for a new plan, whatever else the check found.
func (r *run) askHost(attempt int) (checked *check, mustReplan bool, err error) {
	victims := victimsOf(&r.Plan)
	if r.withdrawRefusedVictims(victims) {
		return nil, true, nil
	}
	r.Rules.Admit(r.Job.Name, &r.Plan)
	// A scan sees the nodes without this plan's victims only, so it denies some that other victims would open.
	scan := attempt >= scanFromPlan || r.podsInteract && r.goal.Offer == nil
	err = r.withoutVictims(victims, func() (err error) {
		if checked, err = r.checkPlan(victims, scan); err == nil && len(checked.refusals) > 0 {
			mustReplan, err = checked.learnOwnRefusals()
		}
		return err
	})
	return checked, mustReplan, err
}

func (r *run) steer() Decision {
	return Decision{Action: Steer, Placement: r.Request.Placement(&r.Plan), Victims: victimsOf(&r.Plan), Score: r.Plan.Score,
		Devices: r.Request.ClaimedDevices(&r.Plan)}
}

// withOnly returns the result that the last plan would be with only some of its pods.
func (r *run) withOnly(pods []gangfit.PlacedPod) Result {
	part := *r.Result
	part.Plan.Optimal, part.Plan.Pods = false, slices.SortedFunc(slices.Values(pods), func(a, b gangfit.PlacedPod) int {
		return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Index, b.Index))
	})
	part.Decision = r.steer()
	part.Decision.Placement, part.Decision.Devices = r.Request.Placement(&part.Plan), r.Request.ClaimedDevices(&part.Plan)
	return part
}

// restore makes an earlier result the run's own again, and returns its decision.
func (r *run) restore(earlier Result) Decision {
	if *r.Result = earlier; earlier.Decision.Action == Steer {
		r.Rules.Admit(r.Job.Name, &r.Plan)
	}
	return earlier.Decision
}

// unplacedDecision keeps the job pending if the last plan is a proof or a wait, and otherwise falls back.
func (r *run) unplacedDecision(hasGuessed bool) Decision {
	decision := Decision{Action: Wait, Reason: r.Plan.Reason, Message: r.refusalMessage()}
	if r.Plan.Verdict == gangfit.Undecided {
		decision.Action = FallBack
	} else if (r.hostRefused || hasGuessed) && r.Plan.Verdict != gangfit.Waiting {
		decision.Action, decision.Reason = FallBack, HostRefused
		decision.Message = "without what the host refused, " + decision.Message
	}
	return decision
}
