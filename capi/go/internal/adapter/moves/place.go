package moves

import (
	"errors"
	"slices"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/planning"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

// Place returns the result of a job's placement by search, and notes who waits. While pods are down to move, their
// replacements are confined to their destinations, and the gang may not take the nodes that they have left. So if
// they no longer fit where they were to go, they can still go back.
func (c *Cycle) Place(job *translate.Job, search func() *planning.Result) *planning.Result {
	r := c.saved.Run
	s := r.underWay()
	isDown := s != nil && !s.isPlaced
	if isDown && job.Name == s.Job && !r.hasStopped() {
		if result := c.placeMover(s, job, search); result != nil {
			return result
		}
		c.stop(stoppedByChange, errors.New(job.Name+" no longer fits where it was to go"))
		c.settle()
	}
	result := search()
	if isDown && job.Name == r.Gang.Job && usesAny(result.Decision.Placement, job, s.sources()) {
		return c.wait(job, result, planning.Decision{Action: planning.Wait, Reason: planning.Moving,
			Message: s.Job + " is moved to make room for it, and has no new nodes yet"})
	}
	c.noteResult(job, result)
	return result
}

// placeMover returns nil if the job's replacements cannot have their destinations.
func (c *Cycle) placeMover(s *step, job *translate.Job, search func() *planning.Result) *planning.Result {
	own, allowed := job.AllowedNodes, s.destinations()
	if own != nil {
		allowed = slices.DeleteFunc(allowed, func(node string) bool { return !slices.Contains(*own, node) })
	}
	job.AllowedNodes = &allowed
	result := search()
	job.AllowedNodes = own
	switch {
	case result.Decision.Placement.NewPods(job.Root) > 0 || result.Decision.Reason == planning.TooFewPods || job.Simulated:
		return result
	case !s.hasLeft: // the pods that are leaving may still have its ports, or its room
		return c.wait(job, result, c.awaitsEviction())
	}
	return nil
}

func usesAny(placement translate.Placement, job *translate.Job, nodes []string) bool {
	for node := range placement.Demand(job) {
		if slices.Contains(nodes, node) {
			return true
		}
	}
	return false
}

// wait replaces a result, and keeps the job from being placed or evicted for in the rest of the session.
func (c *Cycle) wait(job *translate.Job, result *planning.Result, why planning.Decision) *planning.Result {
	c.Lifetime.Block(job.Name, why)
	result.Plan, result.Decision = gangfit.Plan{}, why
	return result
}

func (c *Cycle) awaitsEviction() planning.Decision {
	return planning.Decision{Action: planning.Wait, Reason: planning.Moving,
		Message: "it is moved to make room for " + c.saved.Run.Gang.Job + ", and its old pods have yet to leave"}
}
