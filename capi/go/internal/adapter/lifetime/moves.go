package lifetime

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// A MoveHold asks for nodes for a job that is moved, or that moves are for. It is charged to the job's queue as
// any hold is.
type MoveHold struct {
	Job, Queue string
	Priority   int32
	Nodes      []string // with none, it only sets the job's own hold aside
	Demand     gangfit.Resources
	Partial    bool // some of the nodes are worth holding without the rest
}

// HoldForMoves replaces the holds of moves, at most one for each job, and grants all holds anew. They last until
// the end of the cycle, even for a job that the host does not list. The error says why one was not granted in full.
func (c *Cycle) HoldForMoves(holds []MoveHold) (shortfall error) {
	c.forMoves = map[string]*holdState{}
	for _, each := range holds {
		// With no time of waiting, it comes before the other holds of its priority.
		c.forMoves[each.Job] = &holdState{name: each.Job, queue: each.Queue, priority: each.Priority,
			request: &HoldRequest{Nodes: sorted(each.Nodes), Until: c.newHoldEnd(), Demand: each.Demand, Evicted: each.Partial}}
	}
	c.grant()
	for _, each := range holds {
		if err := c.forMoves[each.Job].shortfall; err != nil {
			shortfall = cmp.Or(shortfall, error(ShortfallError{each.Job, err}))
		}
	}
	return shortfall
}

// A ShortfallError names the job whose nodes quota does not let moves hold.
type ShortfallError struct {
	Job   string
	cause error
}

func (e ShortfallError) Error() string {
	return fmt.Sprintf("the nodes for %s cannot be held: %v", e.Job, e.cause)
}

// holders yields the states that may have a hold, one for each job.
func (c *Cycle) holders() iter.Seq[*holdState] {
	return func(yield func(*holdState) bool) {
		for _, h := range c.state.jobs {
			if c.forMoves[h.name] == nil && !yield(h) {
				return
			}
		}
		maps.Values(c.forMoves)(yield)
	}
}

// Followed returns the job of that name, or nil if the cycle does not follow one.
func (c *Cycle) Followed(name string) *Job {
	if job := c.jobs[name]; job != nil {
		return &job.Job
	}
	return nil
}

// A Movable is a running job that has opted in to moves.
type Movable struct {
	*Job
	Moves gangfit.Moves
}

// Movables returns those jobs of the plugin's queues, by name. It leaves out a job whose place was chosen for more
// than its own pods: one with a key, spares or room to grow, and a base gang or a job that has one.
func (c *Cycle) Movables() (movables []Movable) {
	isBase := map[string]bool{}
	for _, job := range c.jobs {
		if job.Base != nil {
			isBase[job.Base.Name] = true
		}
	}
	for _, job := range c.jobs {
		rules := &job.rules
		if rules.Moves != gangfit.MovesNever && job.annotationError == nil && job.Started && !job.Pending && !job.Pinned &&
			!rules.HasKeys() && rules.Spares == 0 && len(rules.MaxSize) == 0 && !isBase[job.Name] && c.options.Scope.Handles(job.Queues...) {
			movables = append(movables, Movable{&job.Job, rules.Moves})
		}
	}
	slices.SortFunc(movables, func(a, b Movable) int { return cmp.Compare(a.Name, b.Name) })
	return movables
}
