package adapter

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	gangfit "github.com/gangfit/gangfit/capi/go"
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
	// Explain, unless nil, adds to the job's message that only a disruption budget keeps it from evicting. It is
	// called at most once a cycle for a job, and never in shadow mode.
	Explain func(why planning.Decision)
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
	case job.IdleOnly:
		return planning.Failure(translate.UnsupportedError("it cannot be planned on room that others still hold"))
	case translate.Placement{}.Completes(job):
		return planning.Failure(translate.UnsupportedError("it has reached its minimum, and gangfit evicts for no more"))
	}
	ctx, cancel := c.searchContext()
	defer cancel()
	refusals := c.Budgets.Refusals()
	offer := eviction.Offer()
	hostWithheldPods := c.Budgets.Refusals() > refusals
	if offer == nil {
		if hostWithheldPods {
			c.explainBudgets(ctx, eviction, *job)
		}
		return planning.Decision{Action: planning.Wait, Reason: noCandidates}
	}
	candidates := offer.Objects()
	offer.Budgets = c.Budgets.Among(candidates)
	result := c.newSearch(job, c.planner.historyOf(job.Name).missedNodes).Run(ctx, planning.Goal{Offer: offer})
	if decision = result.Decision; c.Config.Shadow {
		return decision
	}
	if c.Lifetime.NoteWait(job, result); decision.Action != planning.Steer {
		if result.Plan.Verdict == gangfit.Infeasible &&
			(hostWithheldPods || !c.Budgets.Allow(slices.Collect(maps.Values(candidates))...)) {
			c.explainBudgets(ctx, eviction, *job)
		}
		return decision
	}
	delete(c.placements, job.Name)
	if job.HasShares() {
		// These cards are not idle yet, so they serve only while the host pipelines the job.
		c.notePlannedCards(job, result)
		defer c.DropPlannedCards()
	}
	if err := eviction.CarryOut(job, decision); err != nil {
		return planning.Decision{Action: planning.FallBack, Reason: planning.HostRefused, Message: err.Error()}
	}
	if len(decision.Victims) > 0 && eviction.PipelinedNodes != nil {
		c.Lifetime.NoteEviction(job, eviction.PipelinedNodes)
	}
	return decision
}

// explainBudgets searches again as if there were no disruption budgets, and tells the job which budget forbids the
// victims of that plan. It runs no predicate of the host, since even a simulated eviction can write to a pod.
func (c *Cycle) explainBudgets(ctx context.Context, eviction Eviction, job translate.Job) {
	if eviction.Explain == nil || c.Config.Shadow || c.toldOfBudgets[job.Name] {
		return
	}
	job.AssumePod, job.RefusedNodes = nil, func(*translate.Pod, []string) ([]string, error) { return nil, nil }
	defer c.Lifetime.Revoke(job.Name)
	var victims []*corev1.Pod
	c.Budgets.Waive(func() {
		if offer := eviction.Offer(); offer != nil {
			offer.WithoutVictims = func(_ []string, use func() error) error { return use() }
			candidates := offer.Objects()
			for _, id := range c.newSearch(&job, nil).Run(ctx, planning.Goal{Offer: offer}).Decision.Victims {
				victims = append(victims, candidates[id])
			}
		}
	})
	if err := c.Budgets.Check(victims...); err != nil {
		c.toldOfBudgets[job.Name] = true
		eviction.Explain(planning.Decision{Action: planning.Wait, Reason: planning.DisruptionBudget,
			Message: "nothing is evicted for it, since " + err.Error()})
	}
}
