package moves

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// watchRun follows the step that is under way, and ends the run if it is done or has lost its purpose.
func (c *Cycle) watchRun() {
	r := c.saved.Run
	if len(r.Steps) > 0 && r.fitted == nil && !r.hasStopped() {
		c.takeOver(r.Steps[0])
	}
	if !r.hasStopped() {
		c.watchGang(r)
	}
	if s := c.saved.Run.underWay(); s != nil {
		c.watchStep(s)
	} else if c.saved.Run != nil && c.now().Sub(r.Since) > patience {
		c.stop(stoppedByTimeout, c.overdue())
	}
}

// watchGang stops a run whose gang no longer waits for it.
func (c *Cycle) watchGang(r *run) {
	switch gang := c.Lifetime.Followed(r.Gang.Job); {
	case c.Mode != Active:
		c.stop(stoppedByChange, errTurnedOff)
	case gang != nil && gang.UID == r.Gang.UID && gang.Started:
		c.stop(started, nil)
	case !c.mayMoveFor(gang) || gang.UID != r.Gang.UID:
		c.stop(stoppedByChange, errors.New("the gang no longer waits for them"))
	}
}

// takeOver tells by its pods whether an earlier process has begun a step. One that it has not is planned again.
func (c *Cycle) takeOver(s *step) {
	anyLeft := slices.ContainsFunc(s.Pods, func(pod movedPod) bool {
		object := c.FindPod(s.Job, types.UID(pod.ID)) // one that has only ended was not evicted
		return object == nil || object.DeletionTimestamp != nil
	})
	if s.Stage == announced && anyLeft {
		c.noteBegun(s)
	} else if s.Stage == begun && !anyLeft {
		s.Stage = announced
		if c.recordOf(s) != nil {
			c.saved.History = c.saved.History[:len(c.saved.History)-1]
		}
	}
}

// recordOf returns the record of the step that is under way, or nil if it has been forgotten.
func (c *Cycle) recordOf(s *step) *record {
	if last := len(c.saved.History) - 1; last >= 0 && c.saved.History[last].Job == s.Job {
		return &c.saved.History[last]
	}
	return nil
}

// overdue says what a run with no pod down has waited for in vain.
func (c *Cycle) overdue() error {
	switch steps := c.saved.Run.Steps; {
	case len(steps) == 0:
		return errors.New("the gang has not started on the room that they made")
	case steps[0].isSaved != nil && !steps[0].isSaved():
		return errors.New("the scheduler cannot save its state")
	default:
		return fmt.Errorf("%s could not begin to move", steps[0].Job)
	}
}

// prepareStep announces the next step, and in a later session begins it if the rest of the run still holds.
func (c *Cycle) prepareStep() {
	r := c.saved.Run
	if r.fitted == nil { // after a restart
		c.planAgain(errors.New("the scheduler has restarted"))
		return
	}
	if len(r.Steps) == 0 {
		if _, err := c.check(r); err != nil {
			c.planAgain(err)
		}
		return
	}
	s := r.Steps[0]
	if s.Stage == planned {
		s.Stage = announced
		s.before = c.describeBefore(s.Job)
		return
	}
	if s.isSaved == nil {
		s.isSaved = c.Store.Receipt()
	}
	if !s.isSaved() || c.awaitsBudgets(r) {
		return
	}
	p, err := c.check(r)
	if err == nil {
		err = c.Lifetime.HoldForMoves(c.Holds())
	}
	if err != nil {
		c.planAgain(err)
		return
	}
	s.before = c.describeBefore(s.Job)
	c.noteBegun(s)
	c.evict(s, p.objectsOf(s))
}

// awaitsBudgets reports whether a budget forbids a step, but may only lag behind the last one.
func (c *Cycle) awaitsBudgets(r *run) bool {
	budgets := c.OpenBudgets()
	return c.now().Sub(r.Since) < patience/2 &&
		slices.ContainsFunc(r.Steps, func(s *step) bool { return !budgets.Allow(c.stayingPods(s)...) })
}

// planAgain looks for new steps. The run keeps its holds meanwhile.
func (c *Cycle) planAgain(fault error) {
	r := c.saved.Run
	if len(r.Steps) > 0 && r.fitted != nil { // after a restart, an eviction may yet come to light
		r.Steps[0].Stage, r.Steps[0].isSaved = planned, nil
	}
	if r.fitted, r.Since = nil, c.now(); c.turn == nil {
		c.turn = newTurn(r.Gang)
	}
	c.turn.learn(fault)
	c.continueTurn()
}

func (c *Cycle) noteBegun(s *step) {
	s.Stage, c.saved.Run.Since = begun, c.now()
	c.saved.History = append(c.saved.History, record{Job: s.Job, At: c.now(), Pods: int64(len(s.Pods))})
	c.reportStep(s)
}

// watchStep sees the step's evictions through, and ends it once its job is as it was before or has been deleted, or
// its time is up.
func (c *Cycle) watchStep(s *step) {
	r, staying := c.saved.Run, c.stayingPods(s)
	if c.takeEvictionResult(s); c.saved.Run == nil {
		return
	}
	isOverdue := c.now().Sub(r.Since) > patience+evictFor
	switch {
	case len(staying) == 0 || r.hasStopped():
	case isOverdue:
		c.stop(stoppedByEviction, fmt.Errorf("the pod %s has not begun to leave", staying[0].Name))
	case s.eviction == nil && s.evicted == 0:
		if c.settle(); !r.hasStopped() { // an earlier process did not finish, and quota may have changed since
			c.evict(s, staying)
		}
	default:
		// Its pods that have yet to leave would anchor the first replacements.
		c.Lifetime.Block(s.Job, c.awaitsEviction())
	}
	// The pods that a stopped run has not evicted stay. The host may be slow to show the others as leaving.
	isOver := s.eviction == nil && (len(staying) == 0 || r.hasStopped() && (len(s.Pods)-len(staying) >= s.evicted || isOverdue))
	s.hasLeft = isOver && !slices.ContainsFunc(s.Pods, func(pod movedPod) bool {
		object := c.livePod(s, pod)
		return object != nil && object.DeletionTimestamp != nil
	})
	placed, ready := c.isBack(s)
	s.isPlaced = isOver && placed
	isDeleted := c.isDeleted(s)
	if s.hasLeft && (isDeleted || s.isPlaced && ready) {
		if !isDeleted {
			c.reportBack(s)
		}
		if r.Steps, r.Since = r.Steps[1:], c.now(); r.hasStopped() {
			c.saved.Run = nil
		}
	} else if c.now().Sub(r.Since) > c.timeFor(s) {
		c.reportLost(s)
		c.stop(stoppedByTimeout, fmt.Errorf("%s is not back after %v", s.Job, c.timeFor(s)))
		c.saved.Run = nil
	}
}

// isDeleted notes whether the host lists the step's job, and reports whether it has been missing for too long to
// come back. A short absence proves nothing: to restart a job, Volcano deletes its PodGroup, and makes it anew once
// the old pods have left.
func (c *Cycle) isDeleted(s *step) bool {
	if c.Lifetime.Followed(s.Job) != nil {
		s.missingSince = time.Time{}
		return false
	}
	if s.missingSince.IsZero() {
		s.missingSince = c.now()
	}
	return c.now().Sub(s.missingSince) > s.Grace+patience
}

// timeFor returns how long a step may take.
func (c *Cycle) timeFor(s *step) time.Duration { return s.Grace + c.Timeout }

// stop ends the run. If pods are down, it lasts until they are back, and holds nodes for them alone.
func (c *Cycle) stop(outcome outcome, why error) {
	r := c.saved.Run
	if !r.hasStopped() {
		r.Outcome = outcome
		c.reportEnd(outcome, why)
	}
	c.endTurn()
	if r.underWay() != nil {
		r.Steps = r.Steps[:1]
	} else {
		c.saved.Run = nil
	}
}
