package adapter

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

const (
	mostPlans = 8
	// From this plan on, a refused pod is tried on every node, to learn all refusals at once.
	scanFromPlan = 3
)

// A search plans one job until the host's predicates agree.
type search struct {
	ctx     context.Context
	cycle   *Cycle
	mirror  *mirror
	job     *Job
	entry   *entry
	masks   []gangfit.NodeMask // on the whole gang
	request *request
	options gangfit.PlaceOptions
	plan    gangfit.Plan // the one that the host's predicates agreed to
	last    gangfit.Plan // agreed to or not
	// A node that the host refused for one pod is denied to others like it, which the host might
	// not do. So from then on, infeasible is no proof.
	denied bool

	offer   *Offer          // nil unless it may evict
	offered gangfit.Changes // which bring the offer into a session, or take some pods out of the totals

	holdUntil time.Time // unless zero, a job that does not fit chooses nodes to hold
	repairs   bool
	forSpares bool            // so it needs no pending pod
	others    gangfit.Changes // the holds, and the jobs that share a key with it
}

func newSearch(ctx context.Context, cycle *Cycle, job *Job, avoid []string) *search {
	s := &search{ctx: ctx, cycle: cycle, mirror: cycle.planner.mirror, job: job, entry: cycle.entryOf(job.Name), denied: len(avoid) > 0}
	s.options.Budget, s.options.SharePolicy = cycle.Config.Budget, cycle.Config.SharePolicy
	if job.Allow != nil || s.denied {
		s.masks = []gangfit.NodeMask{{Allow: job.Allow, Deny: avoid}}
	}
	for pod := range job.Root.AllPods() {
		if pod.Hint != "" {
			s.options.Hints = append(s.options.Hints, pod.Hint)
		}
	}
	return s
}

func (s *search) run() (decision Decision) {
	defer func() {
		if decision.Action != Steer || s.repairs {
			delete(s.cycle.admitted, s.job.Name)
		}
	}()
	pending := false
	for pod := range s.job.Root.AllPods() {
		pending = pending || pod.pending()
		if pod.Node != "" && s.mirror.nodes[pod.Node] == nil {
			return failure(UnsupportedError(fmt.Sprintf("a pod of it is on %s, which the host does not list", pod.Node)))
		}
	}
	if !pending && !s.forSpares || !s.job.met(anyPod) {
		return Decision{Action: Wait, Reason: TooFewPods, Message: "too few of its pods can be scheduled yet"}
	}
	if err := cmp.Or(s.entry.fault, s.entry.fit(s.job, s.mirror.topologies)); err != nil {
		return failure(err)
	}
	delete(s.cycle.admitted, s.job.Name)
	if closed := s.cycle.closedToGrowth(s.job); len(closed) > 0 {
		s.masks = append(s.masks, gangfit.NodeMask{Deny: closed})
	}
	if s.entry.hasKeys() {
		s.others = s.cycle.neighbours(s.entry)
	}
	for _, t := range s.cycle.planner.tenures {
		if t.hold != nil {
			s.others.Holds = append(s.others.Holds, *t.hold)
		}
	}
	decision = s.place()
	// One pod that waits for releasing room delays its whole gang, so idle room goes first.
	if s.mirror.releasing > 0 && !s.options.UseReleasing && !s.job.IdleOnly && !s.forSpares &&
		decision.Placement.newPods(s.job.Root) == 0 {
		s.options.UseReleasing = true
		decision = s.place()
	}
	return decision
}

// place reads the job's minimums loosely, and strictly if that plan misses one. See [leaves].
func (s *search) place() Decision {
	decision, plan := s.agree(false)
	if decision.Action != Steer || decision.Placement.completes(s.job) {
		return decision
	}
	// A plan evicts only for its own minimums, so it does not show how many pods could fit.
	tooFew := s.offer == nil && plan.Optimal && len(s.request.members)+len(plan.Pods) < s.job.MinPods
	decision, _ = s.agree(true)
	if decision.Action == Wait && !tooFew && decision.Reason != gangfit.ReasonWaitingForLocality ||
		decision.Action == Steer && !decision.Placement.completes(s.job) {
		return failure(UnsupportedError("its minimums leave a choice among unlike pods, and the first does not fit"))
	}
	return decision
}

func (s *search) agree(strict bool) (Decision, gangfit.Plan) {
	s.request = newRequest(s.job, s.mirror.topologies, strict)
	s.mirror.dress(s.request.members)
	s.addTerms(&s.request.gang)
	if s.repairs || !s.holdUntil.IsZero() {
		s.offered = s.weigh()
	}
	s.options.Masks = s.masks // those of another request name its groups
	for attempt := 1; attempt <= mostPlans; attempt++ {
		var plan gangfit.Plan
		err := s.inSession(func(session *gangfit.Session) (err error) {
			plan, err = session.Place(s.ctx, s.request.gang, s.options)
			return err
		})
		if err != nil {
			return failure(err), plan
		}
		s.last = plan
		s.cycle.planner.metrics.planWork.Observe(float64(plan.Work))
		if plan.Verdict != gangfit.Placed {
			return s.unplaced(&plan), plan
		}
		victims := victimsOf(&plan)
		if s.withdrawRefused(victims) {
			s.denied = true
			s.cycle.planner.metrics.replans.Inc()
			continue
		}
		s.cycle.admit(s.job.Name, &plan)
		var masks []gangfit.NodeMask
		err = s.without(victims, func() (err error) {
			masks, err = s.refusals(&plan, attempt >= scanFromPlan)
			return err
		})
		if err != nil {
			return Decision{Action: FallBack, Reason: HostRefused, Message: err.Error()}, plan
		}
		if len(masks) == 0 {
			s.plan = plan
			return Decision{Action: Steer, Placement: s.request.placement(&plan), Victims: victims}, plan
		}
		s.denied = true
		s.options.Masks = slices.Concat(s.options.Masks, masks)
		s.cycle.planner.metrics.replans.Inc()
	}
	message := fmt.Sprintf("the host refused %d plans", mostPlans)
	return Decision{Action: FallBack, Reason: HostRefused, Message: message}, gangfit.Plan{}
}

// addTerms admits no guest: neither host can be made to evict one for the holder.
func (s *search) addTerms(gang *gangfit.Gang) {
	e, planner := s.entry, s.cycle.planner
	gang.Priority, gang.NotPreemptible = s.job.Priority, true
	gang.Root.Together, gang.Root.Exclusive = e.together, e.exclusive
	gang.HoldUntil, gang.Repair = s.holdUntil, s.repairs
	if e.waitFor > 0 && !e.Started {
		gang.Wait = gangfit.Wait{Score: e.waitScore, Until: planner.now().Add(e.waitFor)}
		if t := planner.tenures[e.Name]; t != nil && !t.waitUntil.IsZero() {
			gang.Wait.Until = t.waitUntil
		}
	}
}

func (s *search) unplaced(plan *gangfit.Plan) Decision {
	decision := Decision{Action: Wait, Reason: plan.Reason, Message: plan.Message}
	if plan.Verdict == gangfit.Undecided {
		decision.Action = FallBack
	} else if s.denied && plan.Verdict != gangfit.Waiting {
		decision.Action, decision.Reason = FallBack, HostRefused
		decision.Message = "without what the host refused, " + plan.Message
	}
	return decision
}

// inSession holds a session only while use runs, so none is left open whatever the host does.
func (s *search) inSession(use func(*gangfit.Session) error) error {
	session, err := s.mirror.cluster.OpenSession()
	if err != nil {
		return err
	}
	defer session.Close()
	for _, changes := range []gangfit.Changes{s.others, s.offered, {Pods: s.request.members}} {
		if len(changes.Pods)+len(changes.Holds) == 0 {
			continue
		}
		if err := session.Update(changes); err != nil {
			return err
		}
	}
	return use(session)
}

func (s *search) refusals(plan *gangfit.Plan, scan bool) ([]gangfit.NodeMask, error) {
	denied := map[string][]string{} // by stem
	for _, planned := range plan.Pods {
		pod := s.request.podOf(planned)
		if !pod.pending() {
			continue // it moves, and the host can judge only the pod that will replace it
		}
		stem := s.request.leaves[planned.Group].stem
		if scan && len(denied[stem]) > 0 {
			continue
		}
		refused, err := s.job.Refused(pod, []string{planned.Node})
		if err == nil && len(refused) > 0 && scan {
			refused, err = s.job.Refused(pod, slices.Sorted(maps.Keys(s.mirror.nodes)))
		}
		if err != nil {
			return nil, fmt.Errorf("the host refuses pod %s: %w", pod.Object.Name, err)
		}
		if len(refused) > 0 {
			denied[stem] = append(denied[stem], refused...)
		}
	}
	var masks []gangfit.NodeMask
	for _, stem := range slices.Sorted(maps.Keys(denied)) {
		masks = append(masks, gangfit.NodeMask{Group: stem, Deny: denied[stem]})
	}
	return masks, nil
}

// dump returns the scenario of the last plan, or nil if there was none.
func (s *search) dump() (scenario []byte, err error) {
	if s.request == nil {
		return nil, nil
	}
	err = s.inSession(func(session *gangfit.Session) (err error) {
		scenario, err = session.Dump(s.request.gang, s.options)
		return err
	})
	return scenario, err
}
