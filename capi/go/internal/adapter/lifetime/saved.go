package lifetime

import (
	"maps"
	"slices"
	"time"
)

// A SavedJob is what must survive a restart of a job that asks for nodes or waits for locality.
type SavedJob struct {
	Name         string       `json:"name"`
	UID          string       `json:"uid"`
	WaitingSince time.Time    `json:"waitingSince,omitzero"`
	WaitUntil    time.Time    `json:"waitUntil,omitzero"`
	Hold         *HoldRequest `json:"hold,omitempty"`
}

// Save returns those jobs, by name. It leaves out the nodes that quota has denied, since tenants can ask for more
// of those than the store can take, unless pods were evicted from them. It also leaves out the times of a job that
// has only spares, since they move on in every session and would each time be written again.
func (s *State) Save() (saved []SavedJob) {
	for _, name := range slices.Sorted(maps.Keys(s.jobs)) {
		h := s.jobs[name]
		job := SavedJob{Name: name, UID: h.uid, WaitingSince: h.waitingSince, WaitUntil: h.waitUntil}
		switch {
		case h.request == nil || h.provisional || h.hold == nil && !h.request.Evicted:
		case len(h.request.Nodes) > 0:
			job.Hold = new(*h.request)
			job.Hold.Spares, _ = h.splitSpares()
		default:
			held, _ := h.splitSpares()
			job.Hold, job.WaitingSince = &HoldRequest{Spares: held}, time.Time{}
		}
		if job.Hold != nil || !job.WaitUntil.IsZero() {
			saved = append(saved, job)
		}
	}
	return saved
}

// Restore takes over the jobs of an earlier process, other than those that ask for nodes here already. Call it
// before [Cycle.Follow], which drops those that have gone and grants the rest anew.
func (s *State) Restore(saved []SavedJob) {
	const untilRenewed = time.Minute
	for _, job := range saved {
		if s.requestOf(job.Name) != nil {
			continue
		}
		h := &holdState{name: job.Name, uid: job.UID, waitingSince: job.WaitingSince, waitUntil: job.WaitUntil, request: job.Hold}
		if h.waitingSince.IsZero() {
			h.waitingSince = s.now()
		}
		if h.request != nil && h.request.Until.IsZero() {
			h.request.Until = s.now().Add(untilRenewed)
		}
		s.jobs[job.Name] = h
	}
}
