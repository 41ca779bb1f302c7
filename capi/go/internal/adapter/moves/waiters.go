package moves

import (
	"cmp"
	"maps"
	"time"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/lifetime"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/planning"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

// forgetWaiterAfter is how long a gang that the host no longer tries keeps its time of waiting.
const forgetWaiterAfter = 5 * time.Minute

// A waiter is a gang that the host has tried, and that has not fitted.
type waiter struct {
	uid              string
	since, refusedAt time.Time
	turnAt           time.Time // the end of its last turn
	told             string    // the message of its last event that it has no moves
}

func (c *Cycle) noteResult(job *translate.Job, result *planning.Result) {
	switch verdict := result.Plan.Verdict; {
	case c.Mode == Off || job.Started || job.Simulated:
	case verdict == gangfit.Infeasible || verdict == gangfit.Undecided:
		if w := c.waiters[job.Name]; w == nil || w.uid != job.UID {
			c.waiters[job.Name] = &waiter{uid: job.UID, since: c.now()}
		}
		c.waiters[job.Name].refusedAt = c.now()
	default:
		delete(c.waiters, job.Name)
	}
}

func (c *Cycle) forgetWaiters() {
	maps.DeleteFunc(c.waiters, func(name string, w *waiter) bool {
		job := c.Lifetime.Followed(name)
		return c.Mode == Off || job == nil || job.UID != w.uid || job.Started || c.now().Sub(w.refusedAt) > forgetWaiterAfter
	})
}

// mayMoveFor reports whether pods may be moved for a gang. One that has evicted pods has its room already.
func (c *Cycle) mayMoveFor(job *lifetime.Job) bool {
	return job != nil && job.Pending && !job.Started && c.Serves(job.Queues...) && c.Lifetime.AnnotationError(job.Name) == nil &&
		len(c.Lifetime.FreedFor(job.Name)) == 0 && (job.NeverPreempts == nil || !job.NeverPreempts())
}

// nextWaiter returns the gang whose turn it is, or nil. Those whose last turn is longest ago come first, so that
// gangs that no moves can help do not keep the others waiting. Then they go by priority, and by their wait.
func (c *Cycle) nextWaiter() (next *lifetime.Job) {
	now := c.now()
	for name, w := range c.waiters {
		job := c.Lifetime.Followed(name)
		if now.Sub(w.since) < c.After || now.Sub(w.turnAt) < max(c.After, leastRetry) || !c.mayMoveFor(job) {
			continue
		}
		if next == nil || cmp.Or(w.turnAt.Compare(c.waiters[next.Name].turnAt), cmp.Compare(next.Priority, job.Priority),
			w.since.Compare(c.waiters[next.Name].since), cmp.Compare(name, next.Name)) < 0 {
			next = job
		}
	}
	return next
}

func partyOf(job *lifetime.Job) party {
	p := party{Job: job.Name, UID: job.UID, Priority: job.Priority}
	if len(job.Queues) > 0 {
		p.Queue = job.Queues[0]
	}
	return p
}
