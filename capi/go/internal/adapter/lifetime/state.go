package lifetime

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// A State is what is remembered of jobs from one session to the next.
type State struct {
	now       func() time.Time
	heldNodes prometheus.Gauge
	jobs      map[string]*holdState
}

// NewState returns a state with no holds. It keeps heldNodes at the number of nodes that are held.
func NewState(now func() time.Time, heldNodes prometheus.Gauge) *State {
	return &State{now: now, heldNodes: heldNodes, jobs: map[string]*holdState{}}
}

// A holdState is the hold and the timers of a job that is waiting to start, or that holds nodes.
type holdState struct {
	uid          string
	waitingSince time.Time     // its first refusal, or the end of its last hold
	waitUntil    time.Time     // the end of its wait for locality; zero until it has declined a plan
	hold         *gangfit.Hold // nil while it holds nothing
	provisional  bool          // the hold is of spares for a plan that the host has yet to carry out
	repairing    bool          // pods of it were evicted to move, and are not back yet
}

// holdStateOf returns the job's state. If there is none it adds one, which starts the time to a hold.
func (s *State) holdStateOf(job, uid string) *holdState {
	if s.jobs[job] == nil {
		s.jobs[job] = &holdState{uid: uid, waitingSince: s.now()}
	}
	return s.jobs[job]
}

// holdOf returns the job's hold, or nil.
func (s *State) holdOf(job string) *gangfit.Hold {
	if h := s.jobs[job]; h != nil {
		return h.hold
	}
	return nil
}

// update ends a hold that is over, and reports whether there is still anything to remember of the job.
func (h *holdState) update(job *followed, now time.Time) (keep bool) {
	if h.hold != nil && (!now.Before(h.hold.Until) || h.provisional && !job.Started) {
		h.endHold(now)
	}
	if h.hold != nil {
		h.hold.Priority = job.Priority
	}
	if job.Started {
		*h = holdState{uid: h.uid, waitingSince: now, hold: h.hold}
		return h.hold != nil && job.rules.Spares > 0 && len(job.Nodes()) > 0
	}
	return job.Pending || h.repairing || len(job.Nodes()) > 0
}

func (h *holdState) endHold(now time.Time) {
	*h = holdState{uid: h.uid, waitingSince: now, waitUntil: h.waitUntil}
}
