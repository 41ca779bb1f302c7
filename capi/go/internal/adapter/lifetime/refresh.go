package lifetime

import (
	"cmp"
	"context"
	"maps"
	"slices"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/planning"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

// DueForRefresh returns the jobs that hold nodes and the running jobs that ask for spares. They are in the
// order in which they get free nodes: by priority, and then the longest waiting first.
func (c *Cycle) DueForRefresh() (due []*Job) {
	for _, job := range c.jobs {
		wantsSpares := job.Started && job.rules.Spares > 0 && c.mayHold(job) && len(job.Nodes()) > 0
		if job.annotationError == nil && (wantsSpares || c.state.holdOf(job.Name) != nil) {
			c.state.holdStateOf(job.Name, job.UID)
			due = append(due, &job.Job)
		}
	}
	slices.SortFunc(due, func(a, b *Job) int {
		return cmp.Or(cmp.Compare(b.Priority, a.Priority),
			c.state.jobs[a.Name].waitingSince.Compare(c.state.jobs[b.Name].waitingSince), cmp.Compare(a.Name, b.Name))
	})
	return due
}

// RefreshHold plans a job of [Cycle.DueForRefresh] anew, and moves its hold to the nodes that now suit it
// best. A waiting job's hold keeps its end, and a running job's spares get a new one. If the job cannot be
// planned, its hold stays as it is. It costs one search.
func (c *Cycle) RefreshHold(ctx context.Context, job *translate.Job, search Searcher) {
	h, started := c.state.jobs[job.Name], c.jobs[job.Name].Started
	goal, until := planning.Goal{RenewSpares: started}, c.newHoldEnd()
	if !started {
		until = h.hold.Until
		if c.options.HoldAfter > 0 {
			goal.HoldUntil = until
		}
	}
	result := search.Run(ctx, goal)
	if result.Plan.Verdict == "" {
		return
	}
	hold := result.Plan.Hold
	if result.Plan.Verdict == gangfit.Placed && !started {
		if result.Decision.Action != planning.Steer {
			return
		}
		// The job fits, but the host may come to other jobs first, so it holds its planned nodes too.
		nodes := slices.Collect(maps.Keys(result.Decision.Placement.Demand(job)))
		if hold != nil {
			nodes = append(nodes, hold.Nodes...)
		}
		hold = closedHoldOf(job, nodes)
	}
	c.setHold(h, hold, until)
}
