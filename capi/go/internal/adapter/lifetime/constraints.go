package lifetime

import (
	"cmp"
	"maps"
	"slices"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/planning"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

// Constrain implements [planning.Rules]. It costs by the holds, and by the jobs with keys if this one has any.
func (c *Cycle) Constrain(job *translate.Job, topologies []gangfit.Topology) (planning.Constraints, error) {
	own := c.jobNamed(job.Name)
	if err := cmp.Or(own.annotationError, own.rules.ApplyTo(job, topologies)); err != nil {
		return planning.Constraints{}, err
	}
	c.Revoke(job.Name)
	constraints := planning.Constraints{ClosedNodes: c.closedHeldNodes(job), Wait: c.waitOf(own),
		Together: own.rules.Together, Exclusive: own.rules.Exclusive}
	if own.rules.HasKeys() {
		c.addNeighbours(own, job.Root.Topology, topologies, &constraints)
	}
	for h := range c.holders() {
		if h.hold != nil {
			constraints.Holds = append(constraints.Holds, *h.hold)
		}
	}
	return constraints, nil
}

// StillAllows reports whether a placement made earlier in the cycle can be used without a new search. It
// cannot if it enters a hold, or if the job has keys, since its neighbours may have moved.
func (c *Cycle) StillAllows(job *translate.Job, placement translate.Placement) bool {
	for pod := range job.Root.AllPods() {
		if pod.IsPending() && c.CheckHolds(job.Name, job.Priority, placement[pod.ID]) != nil {
			return false
		}
	}
	return !c.jobNamed(job.Name).rules.HasKeys()
}

// closedHeldNodes returns the nodes held against a job that runs on one of them, if the core would wrongly let it in
// as a gang that the holder waits for and that cannot end without its missing pods. That is so for a job that has its
// minimum, since KAI calls each further pod needed, and for a victim that has yet to lose its last pods.
func (c *Cycle) closedHeldNodes(job *translate.Job) []string {
	isOpen := func(node string) bool { return c.CheckHolds(job.Name, job.Priority, node) == nil }
	for pod := range job.Root.AllPods() {
		if !isOpen(pod.Node) && (job.Started || c.options.IsEvicting(job.Name)) {
			return slices.DeleteFunc(slices.Sorted(maps.Keys(c.holdsByNode)), isOpen)
		}
	}
	return nil
}

// waitOf returns the job's wait for locality. Until the job has declined a plan, the wait runs from now.
func (c *Cycle) waitOf(job *followed) gangfit.Wait {
	if job.rules.WaitFor == 0 || job.Started {
		return gangfit.Wait{}
	}
	wait := gangfit.Wait{Score: job.rules.WaitScore, Until: c.state.now().Add(job.rules.WaitFor)}
	if h := c.state.jobs[job.Name]; h != nil && !h.waitUntil.IsZero() {
		wait.Until = h.waitUntil
	}
	return wait
}
