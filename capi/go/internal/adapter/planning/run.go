package planning

import (
	"context"
	"fmt"
	"maps"
	"slices"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/mirror"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

const (
	// maxPlans is how many plans for one request the host may refuse before the job falls back.
	maxPlans = 8
	// From this plan on, a refused pod is tried on every node, to learn all its refusals at once.
	scanFromPlan = 3
)

// A run is the state of one call of [Search.Run].
type run struct {
	*Search
	*Result
	ctx  context.Context
	goal Goal

	constraints            Constraints
	masks                  []gangfit.NodeMask // on the whole gang
	otherGangs, candidates mirror.Overlay
	// A node that the host refused for one pod is denied to all pods like it, which the host might not do.
	// So once this is set, an infeasible verdict is no proof.
	hostRefused bool
}

func (r *run) decide() Decision {
	anyPending := false
	for pod := range r.Job.Root.AllPods() {
		anyPending = anyPending || pod.IsPending()
		if pod.Node != "" && !r.Mirror.HasNode(pod.Node) {
			return Failure(translate.UnsupportedError(fmt.Sprintf("a pod of it is on %s, which the host does not list", pod.Node)))
		}
	}
	if !anyPending && !r.goal.RenewSpares || !r.Job.IsMet(translate.AnyPod) {
		return Decision{Action: Wait, Reason: TooFewPods, Message: "too few of its pods can be scheduled yet"}
	}
	if err := r.prepare(); err != nil {
		return Failure(err)
	}
	decision := r.meetMinimums()
	// One pod that waits for releasing room delays its whole gang, so idle room goes first.
	if r.Mirror.HasReleasingRoom() && !r.Options.UseReleasing && !r.Job.IdleOnly && !r.goal.RenewSpares &&
		decision.Placement.NewPods(r.Job.Root) == 0 {
		r.Options.UseReleasing = true
		decision = r.meetMinimums()
	}
	return decision
}

// prepare sets the options, masks and overlays that every plan of the run shares.
func (r *run) prepare() (err error) {
	if r.constraints, err = r.Rules.Constrain(r.Job, r.Mirror.Topologies()); err != nil {
		return err
	}
	r.otherGangs = mirror.OtherGangsOverlay(r.constraints.Holds, r.constraints.Neighbours)
	r.Options = gangfit.PlaceOptions{Budget: r.Budget, SharePolicy: r.SharePolicy, UseReleasing: r.goal.UseReleasing}
	for pod := range r.Job.Root.AllPods() {
		if pod.Hint != "" {
			r.Options.Hints = append(r.Options.Hints, pod.Hint)
		}
	}
	if r.Job.AllowedNodes != nil || len(r.Avoid) > 0 {
		r.masks = []gangfit.NodeMask{{Allow: r.Job.AllowedNodes, Deny: r.Avoid}}
	}
	if len(r.constraints.ClosedNodes) > 0 {
		r.masks = append(r.masks, gangfit.NodeMask{Deny: r.constraints.ClosedNodes})
	}
	if r.goal.Offer != nil {
		r.addOffer()
	}
	return nil
}

// meetMinimums plans with the job's minimums read loosely, and again with them read strictly if that plan
// misses one. [translate.NewRequest] describes the two readings.
func (r *run) meetMinimums() Decision {
	r.buildRequest(false)
	decision := r.planUntilHostAgrees()
	if decision.Action != Steer || decision.Placement.Completes(r.Job) {
		return decision
	}
	// A plan evicts only for its own minimums, so one with an offer does not show how many pods could fit.
	provedTooFew := r.goal.Offer == nil && r.Plan.Optimal && len(r.Request.Members)+len(r.Plan.Pods) < r.Job.MinPods
	r.buildRequest(true)
	decision = r.planUntilHostAgrees()
	if decision.Action == Wait && !provedTooFew && r.Plan.Verdict != gangfit.Waiting ||
		decision.Action == Steer && !decision.Placement.Completes(r.Job) {
		return Failure(translate.UnsupportedError("its minimums leave a choice among unlike pods, and the first does not fit"))
	}
	return decision
}

func (r *run) buildRequest(strict bool) {
	r.Request = translate.NewRequest(r.Job, r.Mirror.Topologies(), strict)
	gang := &r.Request.Gang
	// A gang that is not preemptible is never a guest. Neither host can be made to evict one for a hold's gang.
	gang.Priority, gang.NotPreemptible = r.Job.Priority, true
	gang.Root.Together, gang.Root.Exclusive, gang.Wait = r.constraints.Together, r.constraints.Exclusive, r.constraints.Wait
	gang.HoldUntil, gang.Repair = r.goal.HoldUntil, r.goal.Repair
	r.overlays = []mirror.Overlay{r.otherGangs, r.candidates, r.membersOverlay()}
	r.Options.Masks = r.masks // the masks learnt for an earlier request name that request's groups
}

// membersOverlay returns the job's members. For a repair or a hold, it also shows what room can come free.
func (r *run) membersOverlay() mirror.Overlay {
	choosesHold := !r.goal.HoldUntil.IsZero()
	if !r.goal.Repair && !choosesHold {
		return r.Mirror.MembersOverlay(r.Request.Members)
	}
	requests := map[string]gangfit.Resources{}
	for pod := range r.Job.Root.AllPods() {
		if pod.Node != "" && !pod.Done && r.Job.InspectPod != nil {
			_, requests[pod.ID] = r.Job.InspectPod(pod)
		}
	}
	var permanent map[string][]mirror.PodUsage
	if choosesHold {
		permanent = r.PermanentPods()
	}
	return r.Mirror.DrainOverlay(r.Request.Members, requests, permanent)
}

// planUntilHostAgrees plans the request again for as long as the host refuses a victim or a node of the plan.
func (r *run) planUntilHostAgrees() Decision {
	for attempt := 1; attempt <= maxPlans; attempt++ {
		plan, err := r.Mirror.Place(r.ctx, r.Request.Gang, r.Options, r.overlays...)
		if err != nil {
			return Failure(err)
		}
		r.Plan = plan
		r.Work.Observe(float64(plan.Work))
		if plan.Verdict != gangfit.Placed {
			return r.unplacedDecision()
		}
		victims := victimsOf(&plan)
		if !r.withdrawRefusedVictims(victims) {
			r.Rules.Admit(r.Job.Name, &plan)
			var masks []gangfit.NodeMask
			err = r.withoutVictims(victims, func() (err error) {
				masks, err = r.runPredicates(attempt >= scanFromPlan)
				return err
			})
			if err != nil {
				return Decision{Action: FallBack, Reason: HostRefused, Message: err.Error()}
			}
			if len(masks) == 0 {
				return Decision{Action: Steer, Placement: r.Request.Placement(&plan), Victims: victims, Score: plan.Score}
			}
			r.Options.Masks = slices.Concat(r.Options.Masks, masks)
		}
		r.hostRefused = true
		r.Replans.Inc()
	}
	return Decision{Action: FallBack, Reason: HostRefused, Message: fmt.Sprintf("the host refused %d plans", maxPlans)}
}

// unplacedDecision keeps the job pending if the last plan is a proof or a wait, and otherwise falls back.
func (r *run) unplacedDecision() Decision {
	decision := Decision{Action: Wait, Reason: r.Plan.Reason, Message: r.Plan.Message}
	if r.Plan.Verdict == gangfit.Undecided {
		decision.Action = FallBack
	} else if r.hostRefused && r.Plan.Verdict != gangfit.Waiting {
		decision.Action, decision.Reason = FallBack, HostRefused
		decision.Message = "without what the host refused, " + r.Plan.Message
	}
	return decision
}

// runPredicates asks the host about each pod of the last plan, and returns masks that deny each refused node
// to that pod's leaf. With scan, the first refused pod of a leaf is also tried on every other node.
func (r *run) runPredicates(scan bool) ([]gangfit.NodeMask, error) {
	denied := map[string][]string{} // by the leaf's path
	for _, planned := range r.Plan.Pods {
		pod := r.Request.PodOf(planned)
		if !pod.IsPending() {
			continue // it moves, and the host can judge only the pod that will replace it
		}
		path := r.Request.MaskPath(planned)
		if scan && len(denied[path]) > 0 {
			continue
		}
		refused, err := r.Job.RefusedNodes(pod, []string{planned.Node})
		if err == nil && len(refused) > 0 && scan {
			refused, err = r.Job.RefusedNodes(pod, slices.Sorted(r.Mirror.Nodes()))
		}
		if err != nil {
			return nil, fmt.Errorf("the host refuses pod %s: %w", pod.Object.Name, err)
		}
		if len(refused) > 0 {
			denied[path] = append(denied[path], refused...)
		}
	}
	var masks []gangfit.NodeMask
	for _, path := range slices.Sorted(maps.Keys(denied)) {
		masks = append(masks, gangfit.NodeMask{Group: path, Deny: denied[path]})
	}
	return masks, nil
}
