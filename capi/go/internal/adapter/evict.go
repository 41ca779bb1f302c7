package adapter

import (
	"context"
	"slices"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// An Eviction is one try of a host's action to make room for a job.
type Eviction struct {
	Job, Action string
	Describe    func() (*Job, error)
	// Offer is called only for a job that can be planned. It returns nil if no pod may go.
	Offer func() *Offer
	// CarryOut is called with a plan, except in shadow mode. After an error the job falls back.
	CarryOut func(job *Job, plan Decision) error
	// Pipelined is called at the end of the cycle, and returns the nodes on which the job's pods then wait.
	Pipelined func() []string
}

// evicted is a job for which victims were chosen.
type evicted struct {
	job       *Job
	pipelined func() []string
}

// noCandidates is the reason of a job for which nothing was tried.
const noCandidates = "NoCandidates"

// Evict plans a job on releasing room and that of the cheapest victims, and reports the outcome. In shadow
// mode it always passes.
func (c *Cycle) Evict(eviction Eviction) Decision {
	decision := c.evict(eviction)
	if decision.Action != Wait || decision.Reason != noCandidates {
		c.reportEviction(eviction, decision)
	}
	if c.Config.Shadow {
		return Decision{}
	}
	return decision
}

func (c *Cycle) evict(eviction Eviction) (decision Decision) {
	defer func() {
		if err := asError(recover()); err != nil {
			decision = failure(err)
		}
	}()
	if _, waits := c.settled[eviction.Job]; waits || c.entryOf(eviction.Job).fault != nil {
		return Decision{Action: Wait, Reason: noCandidates}
	}
	if err := c.Sync(); err != nil {
		return failure(err)
	}
	job, err := eviction.Describe()
	switch {
	case err != nil:
		return failure(err)
	case job.IdleOnly || job.hasShares():
		return failure(UnsupportedError("it cannot be planned on room that others still hold"))
	case Placement{}.completes(job):
		return failure(UnsupportedError("it has reached its minimum, and gangfit evicts for no more"))
	}
	ctx, cancel := context.WithTimeout(context.Background(), c.Config.Timeout)
	defer cancel()
	offer := eviction.Offer()
	if offer == nil {
		return Decision{Action: Wait, Reason: noCandidates}
	}
	s := newSearch(ctx, c, job, c.planner.historyOf(job.Name).missed)
	s.accept(offer)
	decision = s.run()
	if c.noteWait(s); decision.Action != Steer || c.Config.Shadow {
		return decision
	}
	delete(c.placements, job.Name)
	if err := eviction.CarryOut(job, decision); err != nil {
		return Decision{Action: FallBack, Reason: HostRefused, Message: err.Error()}
	}
	if len(decision.Victims) > 0 && eviction.Pipelined != nil {
		c.evicted = append(c.evicted, evicted{job, eviction.Pipelined})
	}
	return decision
}

// accept lets the search evict what is offered.
func (s *search) accept(offer *Offer) {
	var candidates []gangfit.Candidate
	s.offer = offer
	s.offered, candidates = s.mirror.split(offer)
	s.options.Candidates, s.options.UseReleasing = &candidates, true
}

// withdrawRefused reports whether the host refuses some of the victims, which later plans then spare.
func (s *search) withdrawRefused(victims []string) bool {
	if len(victims) == 0 || s.offer == nil || s.offer.Refused == nil {
		return false
	}
	refused := s.offer.Refused(victims)
	*s.options.Candidates = slices.DeleteFunc(*s.options.Candidates, func(candidate gangfit.Candidate) bool {
		return slices.Contains(refused, candidate.Pod)
	})
	return len(refused) > 0
}

func (s *search) without(victims []string, use func() error) error {
	if len(victims) == 0 || s.offer == nil {
		return use()
	}
	return s.offer.Without(victims, use)
}

func victimsOf(plan *gangfit.Plan) (victims []string) {
	for _, eviction := range plan.Evictions {
		victims = append(victims, eviction.Pod)
	}
	return victims
}
