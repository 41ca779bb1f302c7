package planning

import (
	"context"
	"slices"
	"sync"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/mirror"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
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
	hints                  []string // of the job's pods

	podRules     *translate.PodRules
	podsInteract bool                   // where one pod may go can depend on where the others do
	question     question               // the last
	learnt       translate.Restrictions // from the host's refusals
	nodes        []string               // caches allNodes
	// A node that the host refused for one pod is denied to all pods like it, which the host might not do.
	// So once this is set, an infeasible verdict is no proof.
	hostRefused bool
}

func (r *run) decide() Decision {
	if err := r.checkNodesAreListed(); err != nil {
		return Failure(err)
	}
	anyPending := false
	for pod := range r.Job.Root.AllPods() {
		anyPending = anyPending || pod.IsPending()
	}
	if !anyPending && !r.goal.RenewSpares || !r.Job.IsMet(translate.AnyPod) {
		return Decision{Action: Wait, Reason: TooFewPods, Message: tooFewPods}
	}
	if err := r.prepare(); err != nil {
		return Failure(err)
	}
	decision := r.tryReadings()
	// One pod that waits for releasing room delays its whole gang, so idle room goes first.
	if r.Mirror.HasReleasingRoom() && !r.Options.UseReleasing && !r.Job.IdleOnly && !r.goal.RenewSpares &&
		decision.Placement.NewPods(r.Job.Root) == 0 {
		r.Options.UseReleasing = true
		decision = r.tryReadings()
	}
	if decision.Action == Steer && len(r.Plan.Pods) > 0 && !r.goal.Repair && !r.goal.RenewSpares {
		decision = r.followPreferences(decision)
	}
	if decision.Action == Steer {
		r.Request.DropTokens()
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
			r.hints = append(r.hints, pod.Hint)
		}
		r.podsInteract = r.podsInteract || pod.IsPending() && pod.NeedsHostsClaims()
	}
	if r.Job.AllowedNodes != nil {
		r.masks = append(r.masks, gangfit.NodeMask{Allow: r.Job.AllowedNodes, Rule: ruleAllowedNodes})
	}
	if len(r.Avoid) > 0 {
		r.masks = append(r.masks, gangfit.NodeMask{Deny: r.Avoid, Rule: ruleEarlierRefusals})
	}
	if len(r.constraints.ClosedNodes) > 0 {
		r.masks = append(r.masks, gangfit.NodeMask{Deny: r.constraints.ClosedNodes, Rule: RuleOtherGangs})
	}
	if r.goal.Offer != nil {
		r.addOffer()
	}
	r.podRules = translate.NewPodRules(r.Job, r.Mirror, r.leavingPods())
	// A host that has not followed a plan has a rule that no pod's spec shows.
	r.podsInteract = r.podsInteract || r.podRules.HasHardRules() || len(r.Avoid) > 0
	return nil
}

// leavingPods returns the running pods that the goal may move, evict or wait out.
func (r *run) leavingPods() translate.Leaving {
	leaving := translate.Leaving{Members: r.goal.Repair}
	if !r.goal.HoldUntil.IsZero() {
		leaving.Other = func(string) bool { return true }
	} else if r.Options.Candidates != nil {
		candidates := sync.OnceValue(func() map[string]bool {
			byID := map[string]bool{}
			for _, candidate := range *r.Options.Candidates {
				byID[candidate.Pod] = true
			}
			return byID
		})
		leaving.Other, leaving.Evicts = func(id string) bool { return candidates()[id] }, true
	}
	return leaving
}

// allNodes returns the name of every node, sorted.
func (r *run) allNodes() []string {
	if r.nodes == nil {
		r.nodes = slices.Sorted(r.Mirror.Nodes())
	}
	return r.nodes
}

// tryReadings plans under each reading of the pod rules in turn, until one gives a plan or a proof.
func (r *run) tryReadings() (decision Decision) {
	readings, err := r.podRules.Readings()
	if err != nil {
		return Failure(err)
	}
	var first *Result // the first that found no room
	for _, reading := range readings {
		if reading.InOrder {
			decision = r.planUntilHostAgrees(question{Restrictions: reading.Restrictions, strict: true})
		} else {
			decision = r.meetMinimums(reading.Restrictions)
		}
		if decision.Action == Steer && !decision.Placement.Completes(r.Job) {
			decision = Failure(errChoice)
		}
		if decision.Action == Steer || r.Plan.Verdict == gangfit.Waiting {
			return decision
		}
		if first == nil && !reading.AdmitsAll && r.Plan.Verdict == gangfit.Infeasible {
			first = new(*r.Result)
		}
	}
	// The nodes that a looser reading would hold might not do for a valid plan.
	if first != nil && (first.Plan.Hold != nil || r.Plan.Verdict == gangfit.Placed) {
		*r.Result = *first
	}
	return decision
}

const errChoice translate.UnsupportedError = "its minimums leave a choice among unlike pods, and the first does not fit"

// meetMinimums plans with the job's minimums read loosely, and again with them read strictly if that plan
// misses one. [translate.NewRequest] describes the two readings.
func (r *run) meetMinimums(restrictions translate.Restrictions) Decision {
	decision := r.planUntilHostAgrees(question{Restrictions: restrictions})
	if decision.Action != Steer || decision.Placement.Completes(r.Job) {
		return decision
	}
	// A plan evicts only for its own minimums, so one with an offer does not show how many pods could fit.
	provedTooFew := r.goal.Offer == nil && r.Plan.Optimal && len(r.Request.Members)+len(r.Plan.Pods) < r.Job.MinPods
	decision = r.planUntilHostAgrees(question{Restrictions: restrictions, strict: true})
	if decision.Action == Wait && !provedTooFew && r.Plan.Verdict != gangfit.Waiting {
		return Failure(errChoice)
	}
	return decision
}

func (r *run) buildRequest(restrictions translate.Restrictions, strict bool) {
	r.Request = r.podRules.NewRequest(restrictions, strict)
	gang := &r.Request.Gang
	// A gang that is not preemptible is never a guest. Neither host can be made to evict one for a hold's gang.
	gang.Priority, gang.NotPreemptible = r.Job.Priority, true
	gang.Root.Together, gang.Root.Exclusive, gang.Wait = r.constraints.Together, r.constraints.Exclusive, r.constraints.Wait
	gang.HoldUntil, gang.Repair = r.goal.HoldUntil, r.goal.Repair
	r.overlays = []mirror.Overlay{r.otherGangs, r.candidates, r.membersOverlay()}
	r.Options.Masks, r.Options.Hints = slices.Concat(r.masks, r.Request.Masks), slices.Concat(r.hints, restrictions.Hints)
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
