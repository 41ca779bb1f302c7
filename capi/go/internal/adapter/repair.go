package adapter

import (
	"fmt"
)

// repair evicts the pods that a job must move to have its minimum again, if it asks for that and a plan is
// found. Their controller makes them anew, and the plan's nodes are held until then.
func (c *Cycle) repair(failed *search, refusal Decision) (_ Decision, ok bool) {
	job := failed.job
	if refusal.Action != Wait {
		return Decision{}, false // with no proof, the host may yet place it where it runs
	}
	if t := c.planner.tenures[job.Name]; !failed.entry.repair || len(failed.request.members) == 0 || t != nil && t.repaired {
		return Decision{}, false
	}
	s := newSearch(failed.ctx, c, job, c.planner.historyOf(job.Name).missed)
	s.repairs, s.options.UseReleasing = true, failed.options.UseReleasing
	plan := s.run()
	if plan.Action != Steer || len(plan.Victims) == 0 {
		return Decision{}, false
	}
	t := c.planner.tenureOf(job.Name, job.UID)
	c.setHold(t, s.plan.Hold, c.holdEnd())
	t.repaired, t.unstarted = true, false
	decision := Decision{Action: Wait, Reason: Repairing,
		Message: fmt.Sprintf("its lost pods cannot be replaced where it runs, so %d more are evicted to move with them", len(plan.Victims))}
	if err := job.Evict(plan.Victims); err != nil {
		decision.Message += ": " + err.Error()
	}
	c.reportEviction(Eviction{Job: job.Name, Action: "repair"}, plan)
	c.settled[job.Name] = decision
	return decision, true
}
