package adapter

import (
	"maps"

	corev1 "k8s.io/api/core/v1"

	"github.com/gangfit/gangfit/capi/go/internal/adapter/planning"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

// An Eviction is one try of a host's action to make room for a job.
type Eviction struct {
	Job, Action string
	Describe    func() (*translate.Job, error)
	// Offer returns the pods that may go, or nil if there are none. It is called only for a job that can be
	// planned.
	Offer func() *planning.Offer
	// CarryOut has the host act on a plan. It is not called in shadow mode. After an error the job falls
	// back.
	CarryOut func(job *translate.Job, plan planning.Decision) error
	// PipelinedNodes is called at the end of the cycle, and returns the nodes on which the job's pods then
	// wait.
	PipelinedNodes func() []string
}

// noCandidates is the reason to wait when no search for victims was made. It is neither counted nor logged.
const noCandidates = "NoCandidates"

// Evict plans a job on releasing room and the room of the cheapest victims, has the host carry the plan out,
// and counts and logs the outcome. In shadow mode it always returns [planning.Pass].
func (c *Cycle) Evict(eviction Eviction) planning.Decision {
	decision := c.evict(eviction)
	if decision.Action != planning.Wait || decision.Reason != noCandidates {
		c.reportEviction(eviction.Job, eviction.Action, decision)
	}
	if c.Config.Shadow {
		return planning.Decision{}
	}
	return decision
}

// NoteEvicted says that the host has committed the eviction of a pod, so that it counts against its budgets and
// is deleted again if it stays. Never call it for a simulated eviction.
func (c *Cycle) NoteEvicted(job string, pod *corev1.Pod) {
	if !c.Config.Shadow {
		c.planner.evictions.Note(job, pod)
	}
}

// AwaitsVictims reports whether a pod that was evicted for the job has not begun to leave yet. The host shows
// that pod as staying, so a new search would choose victims a second time.
func (c *Cycle) AwaitsVictims(job string) bool {
	return c.planner.evictions.IsFreeing(c.Lifetime.FreedFor(job))
}

func (c *Cycle) evict(eviction Eviction) (decision planning.Decision) {
	defer func() {
		if err := panicToError(recover()); err != nil {
			decision = planning.Failure(err)
		}
	}()
	if _, isBlocked := c.Lifetime.Blocked(eviction.Job); isBlocked || c.Lifetime.AnnotationError(eviction.Job) != nil ||
		c.AwaitsVictims(eviction.Job) {
		return planning.Decision{Action: planning.Wait, Reason: noCandidates}
	}
	if err := c.Sync(); err != nil {
		return planning.Failure(err)
	}
	job, err := eviction.Describe()
	switch {
	case err != nil:
		return planning.Failure(err)
	case job.IdleOnly || job.HasShares():
		return planning.Failure(translate.UnsupportedError("it cannot be planned on room that others still hold"))
	case translate.Placement{}.Completes(job):
		return planning.Failure(translate.UnsupportedError("it has reached its minimum, and gangfit evicts for no more"))
	}
	ctx, cancel := c.searchContext()
	defer cancel()
	offer := eviction.Offer()
	if offer == nil {
		return planning.Decision{Action: planning.Wait, Reason: noCandidates}
	}
	candidates := map[string]*corev1.Pod{}
	for _, victim := range offer.Jobs {
		maps.Copy(candidates, victim.Objects)
	}
	offer.Budgets = c.Budgets.Among(candidates)
	result := c.newSearch(job, c.planner.historyOf(job.Name).missedNodes).Run(ctx, planning.Goal{Offer: offer})
	if decision = result.Decision; c.Config.Shadow {
		return decision
	}
	if c.Lifetime.NoteWait(job, result); decision.Action != planning.Steer {
		return decision
	}
	delete(c.placements, job.Name)
	if err := eviction.CarryOut(job, decision); err != nil {
		return planning.Decision{Action: planning.FallBack, Reason: planning.HostRefused, Message: err.Error()}
	}
	if len(decision.Victims) > 0 && eviction.PipelinedNodes != nil {
		c.Lifetime.NoteEviction(job, eviction.PipelinedNodes)
	}
	return decision
}
