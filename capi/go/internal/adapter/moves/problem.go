package moves

import (
	"context"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/disruption"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/lifetime"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/mirror"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/planning"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

// A problem is a gang and the jobs that may move for it, in the core's terms. It is valid until the next sync.
type problem struct {
	mirror  *mirror.Mirror
	budgets *disruption.Budgets
	gang    *translate.Job
	movers  map[string]*mover

	question *planning.Question
	goal     gangfit.MoveGoal
	gangs    []gangfit.GangRequest
	overlays []mirror.Overlay
}

// newProblem describes the turn's gang and, of the jobs that may move, those that isWanted accepts. It leaves the
// gang and the run with no holds, which would be in the way of their own plan. It costs by the pods of those jobs.
func (c *Cycle) newProblem(isWanted func(job string) bool) (_ *problem, err error) {
	p := &problem{budgets: c.OpenBudgets(), movers: map[string]*mover{}}
	if p.mirror, err = c.Sync(); err != nil {
		return nil, err
	}
	_ = c.Lifetime.HoldForMoves([]lifetime.MoveHold{{Job: c.turn.gang.Job}}) // no node, so no shortfall
	p.addMovers(c, isWanted)
	if p.gang, err = c.Lifetime.Followed(c.turn.gang.Job).Describe(); err != nil {
		return nil, err
	}
	if p.mirror, err = c.Sync(); err != nil { // describing a job's claims may have loaded the cluster anew
		return nil, err
	}
	search := c.NewSearch(p.gang)
	p.gang.AllowedNodes, search.Avoid = nil, c.turn.denied[p.gang.Name]
	if p.question, err = search.Question(); err != nil {
		return nil, err
	}
	p.question.Gang.Wait = gangfit.Wait{}
	p.goal = gangfit.MoveGoal{Fit: p.gang.Name, MaxCost: new(c.podsLeft(c.Config))}
	p.gangs = []gangfit.GangRequest{{Gang: p.question.Gang, Options: p.question.Options}}
	p.addRequests(c)
	return p, nil
}

// addMovers passes over a job that cannot be described, and over the rest once the session's time is spent. A job in
// its quiet time may move only the pods that the run has yet to move, so none moves twice.
func (p *problem) addMovers(c *Cycle, isWanted func(job string) bool) {
	only := map[string]map[string]bool{}
	for _, each := range c.saved.History {
		if c.now().Before(each.quietUntil(c.Config)) {
			only[each.Job] = map[string]bool{}
		}
	}
	if r := c.saved.Run; r != nil {
		for _, s := range r.Steps {
			for _, pod := range s.Pods {
				if only[s.Job] != nil {
					only[s.Job][pod.ID] = true
				}
			}
		}
	}
	start := time.Now()
	for _, movable := range c.Lifetime.Movables() {
		pods, isQuiet := only[movable.Name]
		if !isWanted(movable.Name) || isQuiet && len(pods) == 0 || c.turn.passedOver[movable.Name] || time.Since(start) > c.SessionTime {
			continue
		}
		c.SurvivePanic(func() {
			if m := p.newMover(movable, pods); m != nil {
				p.movers[movable.Name] = m
			}
		})
	}
}

func (p *problem) addRequests(c *Cycle) {
	var members []mirror.Member
	requests, objects := map[string]gangfit.Resources{}, map[string]*corev1.Pod{}
	for _, name := range slices.Sorted(maps.Keys(p.movers)) {
		c.SurvivePanic(func() {
			m := p.movers[name]
			request, err := m.request(p.mirror, c.turn.denied)
			if err != nil {
				return
			}
			p.gangs = append(p.gangs, gangfit.GangRequest{Gang: request.Gang, Options: gangfit.PlaceOptions{Masks: request.Masks}})
			members = append(members, request.Members...)
			for id, pod := range m.pods {
				requests[id], objects[id] = pod.Requests, pod.Object
			}
		})
	}
	p.overlays = slices.Concat(p.question.Overlays,
		[]mirror.Overlay{p.mirror.MoversOverlay(members, requests).WithBudgets(p.budgets.Among(objects))})
}

// problemOf describes the turn's gang and the jobs of the steps.
func (c *Cycle) problemOf(steps []*step) (*problem, error) {
	return c.newProblem(func(job string) bool {
		return slices.ContainsFunc(steps, func(s *step) bool { return s.Job == job })
	})
}

// verify returns an error unless the run's remaining steps are valid in their turn, and then let the gang fit.
func (p *problem) verify(r *run) error {
	plan := gangfit.MovePlan{Verdict: gangfit.MovePlanned, Fitted: r.fitted}
	for _, s := range r.Steps {
		converted := gangfit.MoveStep{Gang: s.Job}
		for _, pod := range s.Pods {
			converted.Pods = append(converted.Pods, gangfit.MovedPod{Pod: pod.ID, From: pod.From, To: pod.To, Devices: pod.devices})
		}
		plan.Steps, plan.Cost = append(plan.Steps, converted), plan.Cost+int64(len(s.Pods))
	}
	return p.mirror.CheckMoves(p.goal, p.gangs, plan, p.overlays...)
}

// objectionsTo returns, by job, why a plan could end it. It waits for the API server, and reads nothing that a sync
// changes, so it may run beside the sessions.
func (p *problem) objectionsTo(ctx context.Context, client kubernetes.Interface, plan *gangfit.MovePlan) map[string]error {
	ctx, cancel := context.WithTimeout(ctx, evictFor)
	defer cancel()
	moved, objections := map[string][]*corev1.Pod{}, map[string]error{}
	for _, s := range plan.Steps {
		for _, pod := range s.Pods {
			moved[s.Gang] = append(moved[s.Gang], p.movers[s.Gang].pods[pod.Pod].Object)
		}
	}
	for job, pods := range moved {
		if err := disruption.CheckControllers(ctx, client, pods, disruption.Marked); err != nil {
			objections[job] = err
		}
	}
	return objections
}

// objectsOf returns the Pods of a step that has been verified.
func (p *problem) objectsOf(s *step) (objects []*corev1.Pod) {
	for _, pod := range s.Pods {
		objects = append(objects, p.movers[s.Job].pods[pod.ID].Object)
	}
	return objects
}
