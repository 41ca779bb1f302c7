package lifetime_test

import (
	"context"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/adaptertest/fakehost"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/planning"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

// A scriptedSearch returns a fixed result, so that a test can give a cycle any plan that the core might make.
type scriptedSearch struct{ result *planning.Result }

func (s scriptedSearch) Run(context.Context, planning.Goal) *planning.Result { return s.result }

func TestAnUndecidedSearchStartsTheTimeToAHold(t *testing.T) {
	host, jobs := fakehost.New(t, []int64{8, 8}, []int64{0, 0}), []*translate.Job{fakehost.InOneRack(2)}
	cycle := session(host, 0, jobs, append([]string{"budget", "1"}, holding...)...)
	fakehost.WantOutcome(t, fakehost.Decide(cycle, jobs[0]), planning.FallBack, gangfit.ReasonPlanningBudgetExceeded)

	host.ByName["r0-1"].Idle = 0
	cycle = session(host, time.Minute, jobs, holding...)
	fakehost.Decide(cycle, jobs[0])
	wantHeld(t, host, cycle, "r0-0 r0-1")
}

func TestTheHoldOfAnUndecidedPlanIsKept(t *testing.T) {
	host, job := fakehost.New(t, []int64{8, 0}), fakehost.InOneRack(2)
	undecided := &planning.Result{
		Decision: planning.Decision{Action: planning.FallBack, Reason: gangfit.ReasonPlanningBudgetExceeded},
		Plan:     gangfit.Plan{Verdict: gangfit.Undecided, Hold: &gangfit.Hold{Gang: job.Name, Nodes: []string{"r0-0", "r0-1"}}},
		Request:  &translate.Request{Gang: gangfit.Gang{HoldUntil: host.Now.Add(time.Minute)}},
	}
	cycle := session(host, 0, []*translate.Job{job}, holding...)
	decision, _ := cycle.Lifetime.AfterPlacement(t.Context(), job, scriptedSearch{}, undecided)
	fakehost.WantOutcome(t, decision, planning.FallBack, gangfit.ReasonPlanningBudgetExceeded)
	wantHeld(t, host, cycle, "r0-0 r0-1")
}

func TestARepairEvictsNoPodOfAnotherJob(t *testing.T) {
	const own = "team/jobr0-0"
	for want, victims := range map[string][]string{own: {own}, "": {own, "another job's pod"}} {
		host := fakehost.New(t, []int64{0, 0}, []int64{8, 0})
		job := runningOn(annotated(fakehost.InOneRack(2), "repair", "true"), "team/job", "r0-0")
		var evicted []string
		job.EvictOwnPods = func(pods []string) error {
			evicted = pods
			return nil
		}
		job.Root.Pods[0].Object = &corev1.Pod{} // as a search would inspect it
		request := translate.NewRequest(job, nil, false)
		infeasible := &planning.Result{Request: request, Plan: gangfit.Plan{Verdict: gangfit.Infeasible},
			Decision: planning.Decision{Action: planning.Wait, Reason: gangfit.ReasonNoDomainFits}}
		repair := &planning.Result{Request: request, Plan: gangfit.Plan{Verdict: gangfit.Placed},
			Decision: planning.Decision{Action: planning.Steer, Victims: victims}}
		cycle := session(host, 0, []*translate.Job{job})
		decision, _ := cycle.Lifetime.AfterPlacement(t.Context(), job, scriptedSearch{repair}, infeasible)
		fakehost.WantEqual(t, strings.Join(evicted, " "), want)
		fakehost.WantEqual(t, decision.Reason == planning.Repairing, want != "")
	}
}

func TestAJobWaitsForTheReleasingRoomThatItHolds(t *testing.T) {
	host, jobs := newJobWithHold(t)
	host.ByName["r0-1"].Releasing = 8
	fakehost.WantNodes(t, fakehost.Decide(session(host, 0, jobs, holding...), jobs[0]), "r0-0", "r0-1")

	jobs[0].IdleOnly = true
	cycle := session(host, 0, jobs, holding...)
	fakehost.WantOutcome(t, fakehost.Decide(cycle, jobs[0]), planning.Wait, gangfit.ReasonWaitingForRoom)
	wantHeld(t, host, cycle, "r0-0 r0-1")
	fakehost.WantEqual(t, host.Count("gangfit_plans_total", "waiting"), 1)
}

func TestAWaitForRoomDoesNotStartTheWaitForLocality(t *testing.T) {
	host, job := fakehost.New(t, []int64{8, 0}, []int64{8, 0}), annotated(fakehost.InOneRack(2), "wait", `{"score": 1, "for": "1m"}`)
	job.Root.Required, job.Root.Preferred = "", "rack"
	jobs := []*translate.Job{job}
	session(host, 0, jobs).Lifetime.NoteWait(job, &planning.Result{
		Plan:    gangfit.Plan{Verdict: gangfit.Waiting, Reason: gangfit.ReasonWaitingForRoom},
		Request: &translate.Request{Gang: gangfit.Gang{Wait: gangfit.Wait{Score: 1, Until: host.Now.Add(time.Minute)}}},
	})
	fakehost.WantOutcome(t, fakehost.Decide(session(host, time.Hour, jobs), job), planning.Wait, gangfit.ReasonWaitingForLocality)
}
