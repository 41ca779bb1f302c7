package lifetime

import (
	"context"
	"slices"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/planning"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

// DueForRefresh returns the jobs that ask for nodes and the running jobs that ask for spares. They are in the
// order in which they get free nodes: by priority, and then the longest waiting first.
func (c *Cycle) DueForRefresh() (due []*Job) {
	for _, job := range c.jobs {
		wantsSpares := job.Started && job.rules.Spares > 0 && c.mayHold(job) && len(job.Nodes()) > 0
		if job.annotationError == nil && c.forMoves[job.Name] == nil && (wantsSpares || c.state.requestOf(job.Name) != nil) {
			c.state.holdStateOf(job.Name, job.UID).priority = job.Priority
			due = append(due, &job.Job)
		}
	}
	slices.SortFunc(due, func(a, b *Job) int { return byUrgency(c.state.jobs[a.Name], c.state.jobs[b.Name]) })
	return due
}

// RefreshHold plans a job of [Cycle.DueForRefresh] anew, and moves its hold to the nodes that now suit it
// best. A waiting job's hold keeps its end, and a running job's spares get a new one. If the job cannot be
// planned, its hold stays as it is. It costs one search.
func (c *Cycle) RefreshHold(ctx context.Context, job *translate.Job, search Searcher) {
	h := c.state.jobs[job.Name]
	if c.jobs[job.Name].Started {
		if result := search.Run(ctx, planning.Goal{RenewSpares: true}); result.Plan.Verdict != "" {
			c.setRequest(h, job.Priority, &HoldRequest{Spares: sparesOf(&result.Plan), Until: c.newHoldEnd()})
		}
		return
	}
	old := h.request
	// The room that was freed for a job is its own, even if it cannot be placed there until that room is idle.
	goal := planning.Goal{UseReleasing: old.Evicted && job.IdleOnly && job.HasShares()}
	if c.options.HoldAfter > 0 {
		goal.HoldUntil = old.Until
	}
	result := search.Run(ctx, goal)
	isPlaced := result.Plan.Verdict == gangfit.Placed
	if result.Plan.Verdict == "" || isPlaced && result.Decision.Action != planning.Steer {
		return
	}
	if !isPlaced && goal.HoldUntil.IsZero() {
		return // the core only repeats the hold that it was given
	}
	// A job that fits holds its planned nodes too, since the host may come to other jobs first.
	request := requestToStart(result, old.Until)
	request.Evicted, request.Repairing = old.Evicted, old.Repairing
	c.setRequest(h, job.Priority, request)
}
