package moves

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/lifetime"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/quota"
)

// A turn is the searches for one gang, from the first until it has no plan or its run has ended.
type turn struct {
	gang       party
	searches   int
	denied     map[string][]string // by job, the nodes that the host has refused; a job that is listed is planned with its pod rules
	passedOver map[string]bool     // the jobs whose destinations quota would not hold, or that a move could end
	lastFault  error               // why the last plan was dropped

	isDue  bool              // a search is to start
	answer chan searchResult // nil unless a search is running
	cancel context.CancelFunc
}

type searchResult struct {
	plan       gangfit.MovePlan
	objections map[string]error // by job, why its controller may not outlive the plan
	err        error
}

func newTurn(gang party) *turn {
	return &turn{gang: gang, denied: map[string][]string{}, passedOver: map[string]bool{}, isDue: true, cancel: func() {}}
}

func (t *turn) isPlanning() bool { return t.isDue || t.answer != nil }

// learn has the next search avoid what made a plan fail.
func (t *turn) learn(fault error) {
	t.isDue, t.lastFault = true, fault
	var refused refusal
	var shortfall lifetime.ShortfallError
	if errors.As(fault, &refused) {
		denied, hadRules := t.denied[refused.job]
		if denied = append(denied, refused.denied...); hadRules {
			denied = append(denied, refused.node)
		}
		t.denied[refused.job] = slices.Compact(slices.Sorted(slices.Values(denied)))
	} else if errors.As(fault, &shortfall) {
		t.passedOver[shortfall.Job] = true
	}
}

func (c *Cycle) startTurn() {
	if job := c.nextWaiter(); job != nil {
		c.turn = newTurn(partyOf(job))
		c.continueTurn()
	}
}

// endTurn has the gang wait again for its next one.
func (c *Cycle) endTurn() {
	if c.turn == nil {
		return
	}
	c.turn.cancel()
	if w := c.waiters[c.turn.gang.Job]; w != nil {
		w.turnAt = c.now()
	}
	c.turn = nil
}

// continueTurn takes the answer of a search that has ended, and starts the next if one is due.
func (c *Cycle) continueTurn() {
	t, survived := c.turn, false
	defer func() {
		if !survived { // a gang that causes a panic must not keep the turn
			c.giveUp(gangfit.MoveUndecided, reasonInternalError, errors.New("gangfit failed"))
		}
	}()
	if job := c.Lifetime.Followed(t.gang.Job); !c.mayMoveFor(job) || job.UID != t.gang.UID {
		c.endTurn()
	} else if t.answer != nil {
		select {
		case result := <-t.answer:
			t.answer = nil
			c.takeAnswer(result)
		default:
		}
	}
	if c.turn == t && t.isDue {
		c.startSearch()
	}
	survived = true
}

func (c *Cycle) startSearch() {
	t := c.turn
	if t.passedOver[t.gang.Job] {
		c.giveUp(gangfit.MoveInfeasible, reasonHoldLimited, t.lastFault)
		return
	}
	if t.searches++; t.searches > maxSearches {
		c.giveUp(gangfit.MoveUndecided, reasonUnsettled, fmt.Errorf("%d plans did not hold; of the last, %w", maxSearches, t.lastFault))
		return
	}
	var search func(context.Context) (gangfit.MovePlan, error)
	p, err := c.newProblem(func(string) bool { return true })
	if err == nil {
		search, err = p.mirror.PrepareMoves(p.goal, p.gangs, p.overlays...)
	}
	if err != nil {
		c.giveUpFor(err)
		return
	}
	ctx, cancel := context.WithCancel(c.Context)
	answer, survive, seconds, client := make(chan searchResult, 1), c.SurvivePanic, c.metrics.searchSeconds, c.Client
	t.isDue, t.answer, t.cancel = false, answer, cancel
	go func() {
		defer cancel()
		result := searchResult{err: errors.New("the search failed")}
		survive(func() {
			searching, stop := context.WithTimeout(ctx, searchFor)
			defer stop()
			var plan gangfit.MovePlan
			var err error
			timed(seconds, func() { plan, err = search(searching) })
			result = searchResult{plan, p.objectionsTo(ctx, client, &plan), err}
		})
		answer <- result
	}()
}

// takeAnswer starts a run of the plan, or replaces the present one, unless the plan no longer holds or is refused.
func (c *Cycle) takeAnswer(result searchResult) {
	plan := &result.plan
	if result.err != nil {
		c.giveUpFor(result.err)
		return
	}
	if plan.Verdict != gangfit.MovePlanned {
		c.giveUp(plan.Verdict, string(plan.Reason), c.explain(plan))
		return
	}
	if len(plan.Steps) == 0 && c.saved.Run == nil {
		c.endTurn() // room has come free by itself
		return
	}
	if len(result.objections) > 0 {
		c.passOver(result.objections)
		return
	}
	r := c.newRun(plan)
	if err := c.approve(r); err != nil {
		c.turn.learn(err)
		return
	}
	c.reportPlan(r)
	if c.Mode != Active {
		c.endTurn()
		return
	}
	c.saved.Run = r
}

// passOver has the next search, and other gangs' for a while, leave the jobs where they are.
func (c *Cycle) passOver(objections map[string]error) {
	for _, name := range slices.Sorted(maps.Keys(objections)) {
		c.turn.passedOver[name] = true
		c.turn.learn(objections[name])
		c.saved.History = append(c.saved.History, record{Job: name, At: c.now()})
		if job := c.Lifetime.Followed(name); job != nil {
			c.reportUnmovable(partyOf(job), objections[name])
		}
	}
}

// explain returns why there is no plan, with what the core cannot know.
func (c *Cycle) explain(plan *gangfit.MovePlan) error {
	message := plan.Message
	if plan.Reason == gangfit.MoveReasonMaxCost {
		message += fmt.Sprintf("; maxMovesPerHour leaves %d pods", c.podsLeft(c.Config))
	}
	if c.turn.lastFault != nil {
		message += "; an earlier plan was dropped, since " + c.turn.lastFault.Error()
	}
	return errors.New(message)
}

func (c *Cycle) newRun(plan *gangfit.MovePlan) *run {
	r := &run{Gang: c.turn.gang, Since: c.now(), fitted: plan.Fitted}
	for _, pod := range plan.Fitted.Pods {
		r.Nodes = append(r.Nodes, pod.Node)
	}
	slices.Sort(r.Nodes)
	r.Nodes = slices.Compact(r.Nodes)
	for _, each := range plan.Steps {
		s := &step{party: party{Job: each.Gang}}
		if job := c.Lifetime.Followed(each.Gang); job != nil { // otherwise the run is not approved
			s.party = partyOf(job)
		}
		for _, pod := range each.Pods {
			s.Pods = append(s.Pods, movedPod{ID: pod.Pod, From: pod.From, To: pod.To, devices: pod.Devices})
		}
		r.Steps = append(r.Steps, s)
	}
	return r
}

// approve returns an error unless the core, the host and quota agree with all of a new run, so that none is begun
// that is known to stop half way.
func (c *Cycle) approve(r *run) error {
	p, err := c.check(r)
	if err != nil {
		return err
	}
	r.Demand = quota.LeastDemand(&p.question.Gang.Root)
	for next := len(r.Steps); next >= 0; next-- { // the gang's own hold first
		if err := c.Lifetime.HoldForMoves(r.holdsFrom(next)); err != nil {
			return err
		}
	}
	return nil
}

// check returns an error unless the core and the host agree with the rest of a run.
func (c *Cycle) check(r *run) (*problem, error) {
	p, err := c.problemOf(r.Steps)
	if err != nil {
		return nil, err
	}
	if err := p.verify(r); err != nil {
		return nil, fmt.Errorf("the cluster has changed: %w", err)
	}
	return p, p.askHost(r)
}
