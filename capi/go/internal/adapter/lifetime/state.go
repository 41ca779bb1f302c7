package lifetime

import (
	"time"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// A State is what is remembered of jobs from one session to the next.
type State struct {
	now      func() time.Time
	metrics  Metrics
	jobs     map[string]*holdState
	reported map[string]bool // the queues that have a series in the metrics
}

// NewState returns a state with no holds.
func NewState(now func() time.Time, metrics Metrics) *State {
	return &State{now: now, metrics: metrics, jobs: map[string]*holdState{}, reported: map[string]bool{}}
}

// A holdState is the hold and the timers of a job that is waiting to start, or that holds nodes.
type holdState struct {
	name, uid    string
	queue        string
	priority     int32
	waitingSince time.Time // its first refusal, or the end of its last hold
	waitUntil    time.Time // the end of its wait for locality; zero until it has declined a plan
	announced    string    // the message of its last event

	request     *HoldRequest  // nil while it asks for no node
	hold        *gangfit.Hold // the part of the request that is granted, or nil
	shortfall   error         // why the rest is not
	provisional bool          // the request is of spares for a plan that the host has yet to carry out

	repairObjection error     // why its controller might not have outlived its last planned repair, or nil
	repairCheckedAt time.Time // when its controller was read for that repair
}

// A HoldRequest is the nodes that a job would hold if quota set no bounds.
type HoldRequest struct {
	Nodes  []string  `json:"nodes,omitempty"` // those that it needs to start, sorted
	Spares []string  `json:"spares,omitempty"`
	Until  time.Time `json:"until,omitzero"`
	// Demand is the least that the pods for Nodes request together, where that is known.
	Demand gangfit.Resources `json:"demand,omitempty"`
	// Evicted means that pods were evicted from Nodes for the job, so even some of them are worth holding.
	Evicted bool `json:"evicted,omitempty"`
	// Repairing means that pods of the job were evicted to move, and are not back yet.
	Repairing bool `json:"repairing,omitempty"`
}

// holdStateOf returns the job's state. If there is none it adds one, which starts the time to a hold.
func (s *State) holdStateOf(job, uid string) *holdState {
	if s.jobs[job] == nil {
		s.jobs[job] = &holdState{name: job, uid: uid, waitingSince: s.now()}
	}
	return s.jobs[job]
}

// requestOf returns the job's request, or nil.
func (s *State) requestOf(job string) *HoldRequest {
	if h := s.jobs[job]; h != nil {
		return h.request
	}
	return nil
}

// update ends a request that is over, and reports whether there is still anything to remember of the job.
func (h *holdState) update(job *followed, now time.Time) (keep bool) {
	if h.request != nil && (!now.Before(h.request.Until) || h.provisional && !job.Started) {
		h.endRequest(now)
	}
	h.priority, h.queue = job.Priority, job.queue()
	if h.request != nil && job.rules.Spares == 0 {
		h.request.Spares = nil
	}
	if !job.Started {
		return job.Pending || h.request != nil && h.request.Repairing || len(job.Nodes()) > 0
	}
	h.waitingSince, h.waitUntil, h.provisional = now, time.Time{}, false
	if h.request != nil {
		h.request = &HoldRequest{Spares: h.request.Spares, Until: h.request.Until}
	}
	return job.rules.Spares > 0 && len(job.Nodes()) > 0
}

func (h *holdState) endRequest(now time.Time) {
	h.request, h.hold, h.shortfall, h.provisional, h.waitingSince = nil, nil, nil, false, now
}
