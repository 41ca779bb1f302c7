package moves

import (
	"slices"

	"github.com/gangfit/gangfit/capi/go/internal/adapter/lifetime"
)

// Holds returns the holds that the run asks for.
func (c *Cycle) Holds() []lifetime.MoveHold {
	r := c.saved.Run
	if r == nil {
		return nil
	}
	if !r.hasStopped() {
		return r.holdsFrom(0)
	}
	s := r.underWay()
	if s == nil || s.isPlaced {
		return nil
	}
	hold := r.holdOf(s.party, slices.Concat(s.sources(), s.destinations()))
	hold.Partial = true
	return []lifetime.MoveHold{hold}
}

// holdsFrom returns the holds for the time when the step at that index is the next. A node that several jobs are
// to get is held for that step's job, or else for the gang, since a hold would keep the others' pods out.
func (r *run) holdsFrom(first int) (holds []lifetime.MoveHold) {
	isTaken := map[string]bool{}
	add := func(holder party, nodes []string) *lifetime.MoveHold {
		at := slices.IndexFunc(holds, func(hold lifetime.MoveHold) bool { return hold.Job == holder.Job })
		if at < 0 {
			at, holds = len(holds), append(holds, r.holdOf(holder, nil))
		}
		for _, node := range nodes {
			if !isTaken[node] {
				holds[at].Nodes, isTaken[node] = append(holds[at].Nodes, node), true
			}
		}
		return &holds[at]
	}
	steps := r.Steps[first:]
	if len(steps) > 0 {
		if !steps[0].isPlaced {
			add(steps[0].party, steps[0].destinations())
		}
		steps = steps[1:]
	}
	add(r.Gang, r.Nodes).Demand = r.Demand
	for _, later := range steps {
		add(later.party, later.destinations())
	}
	return holds
}

// holdOf returns a hold of at least the gang's priority, since the gang must not take the room of a pod that is down
// for its sake.
func (r *run) holdOf(holder party, nodes []string) lifetime.MoveHold {
	return lifetime.MoveHold{Job: holder.Job, Queue: holder.Queue, Priority: max(holder.Priority, r.Gang.Priority), Nodes: nodes}
}
