package lifetime

import (
	"context"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/planning"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

// A Searcher plans one job, as a [planning.Search] does.
type Searcher interface {
	Run(ctx context.Context, goal planning.Goal) *planning.Result
}

// PlacementGoal returns the goal with which to plan a job that the host is about to try. It asks for nodes
// to hold if the job has been refused for long enough and asks for none yet.
func (c *Cycle) PlacementGoal(job *translate.Job) planning.Goal {
	h := c.state.jobs[job.Name]
	if c.options.HoldAfter > 0 && !job.Simulated && !job.Started && h != nil && h.request == nil &&
		c.state.now().Sub(h.waitingSince) >= c.options.HoldAfter {
		return planning.Goal{HoldUntil: c.newHoldEnd()}
	}
	return planning.Goal{}
}

// AfterPlacement starts what follows from the result of a search with [Cycle.PlacementGoal]: a wait for
// locality, a hold of spares, a repair, the time to a hold, or a hold. It returns the job's decision, and
// that of the repair if it has evicted pods for one. Before a repair it may wait briefly for the API server. Do not
// call it in shadow mode.
func (c *Cycle) AfterPlacement(ctx context.Context, job *translate.Job, search Searcher,
	result *planning.Result) (decision planning.Decision, repair *planning.Decision) {
	decision = result.Decision
	decision.Message += c.nameOwners(job.Name, &result.Plan)
	if job.Started {
		return decision, nil
	}
	if decision.Action == planning.Wait && len(c.closedHeldNodes(job)) > 0 {
		decision.Message += "; it is being evicted, so held nodes are closed to it"
	}
	c.NoteWait(job, result)
	switch {
	case job.Simulated:
	case decision.Reason == gangfit.ReasonWaitingForLocality, decision.Reason == planning.InvalidAnnotation:
		c.blocked[job.Name] = decision
	case decision.Action == planning.Steer:
		if spares := sparesOf(&result.Plan); len(spares) > 0 && c.state.requestOf(job.Name) == nil {
			for _, requests := range decision.Placement.Demand(job) {
				c.accounts().Start(c.jobNamed(job.Name).queue(), requests)
			}
			h := c.state.holdStateOf(job.Name, job.UID)
			c.setRequest(h, job.Priority, &HoldRequest{Spares: spares, Until: c.newHoldEnd()})
			h.provisional = true
		}
	case result.Plan.Verdict == gangfit.Infeasible, result.Plan.Verdict == gangfit.Undecided:
		// An undecided job is kept waiting as a refused one is, so it may hold nodes too.
		if plan := c.planRepair(ctx, job, search, result); plan != nil {
			err := c.checkRepair(job, plan)
			if err == nil {
				return c.startRepair(job, plan), &plan.Decision
			}
			decision.Message += "; it is not repaired, since " + err.Error()
		}
		if c.options.HoldAfter > 0 {
			if h := c.state.holdStateOf(job.Name, job.UID); h.request == nil && result.Plan.Hold != nil {
				c.setRequest(h, job.Priority, requestToStart(result, result.Request.Gang.HoldUntil))
			}
		}
	}
	return decision, nil
}

// NoteWait fixes the end of a job's wait for locality if the result is a plan that it declined. Do not call
// it in shadow mode.
func (c *Cycle) NoteWait(job *translate.Job, result *planning.Result) {
	if result.Plan.Reason == gangfit.ReasonWaitingForLocality {
		c.state.holdStateOf(job.Name, job.UID).waitUntil = result.Request.Gang.Wait.Until
	}
}

// An eviction is a job for which victims were chosen in this cycle.
type eviction struct {
	job            *translate.Job
	pipelinedNodes func() []string
}

// NoteEviction says that victims were chosen for a job. The host may yet refuse them, so the job holds
// nothing until [Cycle.HoldFreedNodes] calls pipelinedNodes for the nodes on which its pods then wait.
func (c *Cycle) NoteEviction(job *translate.Job, pipelinedNodes func() []string) {
	c.evictions = append(c.evictions, eviction{job, pipelinedNodes})
}

// HoldFreedNodes gives each job of [Cycle.NoteEviction] a hold of the nodes that its victims are leaving.
// Call it at the end of the session.
func (c *Cycle) HoldFreedNodes() {
	c.opened = nil // the evictions have changed what the queues use
	for _, each := range c.evictions {
		if nodes := sorted(each.pipelinedNodes()); len(nodes) > 0 {
			h := c.state.holdStateOf(each.job.Name, each.job.UID)
			c.setRequest(h, each.job.Priority, &HoldRequest{Nodes: nodes, Until: c.newHoldEnd(), Evicted: true})
			h.provisional = false
		}
	}
	c.evictions = nil
}
