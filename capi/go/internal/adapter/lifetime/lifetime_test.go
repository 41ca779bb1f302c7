package lifetime_test

import (
	"context"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/adaptertest/fakehost"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/planning"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/quota"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

var holding = []string{"holdAfter", "1m", "holdFor", "5m"}

// newJobWithHold returns a job that holds rack r0.
func newJobWithHold(t *testing.T) (*fakehost.Host, []*translate.Job) {
	host, jobs := fakehost.New(t, []int64{8, 0}, []int64{0, 0}), []*translate.Job{fakehost.InOneRack(2)}
	for _, held := range []string{"", "", "r0-0 r0-1"} {
		cycle := session(host, 30*time.Second, jobs, holding...)
		fakehost.WantEqual(t, fakehost.Decide(cycle, jobs[0]).Action, planning.Wait)
		wantHeld(t, host, cycle, held)
	}
	return host, jobs
}

func TestAHoldKeepsOutAllButHigherPriorities(t *testing.T) {
	host, jobs := newJobWithHold(t)
	cycle, small := session(host, 0, jobs, holding...), runningOn(fakehost.InOneRack(1), "team/small")
	fakehost.WantOutcome(t, fakehost.Decide(cycle, small), planning.Wait, gangfit.ReasonHeld)
	small.Priority = 1
	fakehost.WantNodes(t, fakehost.Decide(cycle, small), "r0-0")
	fakehost.WantEqual(t, cycle.Lifetime.CheckHolds(small.Name, 1, "r0-0"), nil)
	fakehost.WantEqual(t, cycle.Lifetime.CheckHolds(jobs[0].Name, 0, "r0-0"), nil)
	cycle.Close()
	fakehost.WantEqual(t, host.Count("gangfit_held_nodes"), 2)
}

func TestAHoldMovesToFreedNodesBeforeAnyJobIsTried(t *testing.T) {
	host, jobs := newJobWithHold(t)
	host.ByName["r1-0"].Idle, host.ByName["r1-1"].Idle = 8, 8
	cycle := session(host, 0, jobs, holding...)
	wantHeld(t, host, cycle, "r1-0 r1-1")
	fakehost.WantNodes(t, fakehost.Decide(cycle, jobs[0]), "r1-0", "r1-1")
}

func TestNoHoldWaitsForAPermanentPod(t *testing.T) {
	host, jobs := newJobWithHold(t)
	host.ByName["r0-1"].Permanent = 1
	wantHeld(t, host, session(host, 0, jobs, holding...), "r1-0 r1-1")
	host.ByName["r1-1"].Permanent = 1
	wantHeld(t, host, session(host, 0, jobs, holding...), "")
}

func TestAHoldEndsWithItsReason(t *testing.T) {
	another := fakehost.InOneRack(2)
	another.UID = "new"
	for name, jobs := range map[string][]*translate.Job{
		"vanished": nil, "made anew": {another}, "started": {runningOn(fakehost.InOneRack(2), "team/job", "r1-0", "r1-1")},
	} {
		t.Run(name, func(t *testing.T) {
			host, _ := newJobWithHold(t)
			wantHeld(t, host, session(host, 0, jobs, holding...), "")
		})
	}
	for _, arguments := range [][]string{{"shadow", "true"}, {"queues", "other"}} {
		host, jobs := newJobWithHold(t)
		host.Tenants = []quota.Queue{{Name: "other"}}
		wantHeld(t, host, session(host, 0, jobs, arguments...), "")
	}
}

func TestAnExpiredHoldReturnsOnlyAfterAnotherWait(t *testing.T) {
	host, jobs := newJobWithHold(t)
	for _, step := range []struct {
		after time.Duration
		held  string
	}{{4 * time.Minute, "r0-0 r0-1"}, {time.Minute, ""}, {59 * time.Second, ""}, {time.Second, "r0-0 r0-1"}} {
		cycle := session(host, step.after, jobs, holding...)
		fakehost.Decide(cycle, jobs[0])
		wantHeld(t, host, cycle, step.held)
	}
}

func TestNothingIsHeldByDefaultOrInShadowMode(t *testing.T) {
	for _, arguments := range [][]string{nil, {"shadow", "true", "holdAfter", "1s"}} {
		host, jobs := fakehost.New(t, []int64{8, 0}), []*translate.Job{fakehost.InOneRack(2)}
		for range 3 {
			cycle := session(host, time.Minute, jobs, arguments...)
			fakehost.Decide(cycle, jobs[0])
			wantHeld(t, host, cycle, "")
		}
	}
}

func TestAWaitForLocalityRunsFromTheFirstDeclinedPlan(t *testing.T) {
	host, job := fakehost.New(t, []int64{0, 0}, []int64{8, 0}), annotated(fakehost.InOneRack(2), "wait", `{"score": 1, "for": "1m"}`)
	job.Root.Required, job.Root.Preferred = "", "rack"
	after := func(time time.Duration) planning.Decision {
		return fakehost.Decide(session(host, time, []*translate.Job{job}), job)
	}
	fakehost.WantOutcome(t, after(0), planning.Wait, gangfit.ReasonInsufficientCapacity)
	host.ByName["r0-0"].Idle = 8
	fakehost.WantOutcome(t, after(time.Hour), planning.Wait, gangfit.ReasonWaitingForLocality)
	fakehost.WantOutcome(t, after(59*time.Second), planning.Wait, gangfit.ReasonWaitingForLocality)
	fakehost.WantNodes(t, after(time.Second), "r0-0", "r1-0")
	fakehost.WantEqual(t, host.Count("gangfit_plans_total", "waiting"), 2)
}

func TestKeysBindOnlyWhileTheOtherGangRuns(t *testing.T) {
	const rule = `{"level": "rack", "key": "k"}`
	const owned = `{"level": "rack", "key": "k", "owner": "us"}`
	for name, test := range map[string]struct{ key, value, other, on, node string }{
		"together":                    {"together", rule, "team/old", "r1-0", "r1-1"},
		"together, other namespace":   {"together", rule, "far/old", "r1-0", "r0-1"},
		"exclusive":                   {"exclusive", rule, "far/old", "r0-0", "r1-1"},
		"exclusive, one owner":        {"exclusive", owned, "team/old", "r0-0", "r0-1"},
		"exclusive, owner's namesake": {"exclusive", owned, "far/old", "r0-0", "r1-1"},
	} {
		t.Run(name, func(t *testing.T) {
			host := fakehost.New(t, []int64{0, 8}, []int64{0, 8, 8})
			old := annotated(runningOn(fakehost.InOneRack(1), test.other, test.on), test.key, test.value)
			job := annotated(fakehost.InOneRack(1), test.key, test.value)
			fakehost.WantNodes(t, fakehost.Decide(session(host, 0, []*translate.Job{old, job}), job), test.node)
			fakehost.WantNodes(t, fakehost.Decide(session(host, 0, []*translate.Job{job}), job), "r0-1")
		})
	}
}

func TestABadAnnotationKeepsItsJobPendingByName(t *testing.T) {
	for _, bad := range [][2]string{
		{"wiat", "1"}, {"wait", `{"score": 2, "for": "1m"}`}, {"wait", `{"score": 1}`}, {"wait", `{"score": 1, "for": "9000h"}`},
		{"max-size", "0"}, {"max-size", "null"}, {"max-size", `{"nobody": 2}`}, {"repair", "yes"}, {"spares", "-1"},
		{"spares", "65"},
		{"together", `{"level": "rack"}`}, {"together", `{"level": "row", "key": "k"}`},
		{"exclusive", `{"level": "rack", "key": "k", "more": 1}`}, {"exclusive", `{"level": "rack", "key": "k"} 1`},
	} {
		job := annotated(fakehost.InOneRack(1), bad[:]...)
		cycle := session(fakehost.New(t, []int64{8}), 0, []*translate.Job{job})
		decision := fakehost.Decide(cycle, job)
		_, requiresPlan := cycle.Lifetime.RequiresPlan(job.Name)
		if decision.Reason != planning.InvalidAnnotation || decision.Action != planning.Wait || !requiresPlan ||
			!strings.Contains(decision.Message, annotationPrefix+bad[0]+":") {
			t.Errorf("%q: got %+v, requires a plan: %v", bad, decision, requiresPlan)
		}
	}
}

func TestSparesAreRenewedWhileTheJobRuns(t *testing.T) {
	host, job := fakehost.New(t, []int64{8}, []int64{8, 8}), annotated(fakehost.InOneRack(1), "spares", "1")
	cycle := session(host, 0, []*translate.Job{job})
	fakehost.WantNodes(t, fakehost.Decide(cycle, job), "r1-0")
	wantHeld(t, host, cycle, "r1-1")
	wantHeld(t, host, session(host, 0, []*translate.Job{job}), "") // the host did not start it

	host.ByName["r1-0"].Idle = 0
	for range 2 {
		wantHeld(t, host, session(host, time.Hour, []*translate.Job{runningOn(job, job.Name, "r1-0")}), "r1-1")
	}
}

func TestARepairEvictsOnceAndHoldsItsNodes(t *testing.T) {
	host := fakehost.New(t, []int64{0, 0}, []int64{8, 8})
	job := runningOn(annotated(fakehost.InOneRack(2), "repair", "true"), "team/job", "r0-0")
	var evicted []string
	job.EvictOwnPods = func(pods []string) error {
		evicted = append(evicted, pods...)
		return nil
	}
	fakehost.Decide(session(host, 0, []*translate.Job{job}, "shadow", "true"), job)
	fakehost.WantEqual(t, len(evicted), 0)
	for _, reason := range []gangfit.Reason{planning.Repairing, gangfit.ReasonNoDomainFits} {
		cycle := session(host, 0, []*translate.Job{job})
		fakehost.WantOutcome(t, fakehost.Decide(cycle, job), planning.Wait, reason)
		fakehost.WantEqual(t, strings.Join(evicted, " "), "team/jobr0-0")
		wantHeld(t, host, cycle, "r1-0 r1-1")
	}
	job.Root.Pods = nil // until its controller makes them anew
	wantHeld(t, host, session(host, 0, []*translate.Job{job}), "r1-0 r1-1")
}

func TestARepairThatCouldEndAJobIsNotMade(t *testing.T) {
	host := fakehost.New(t, []int64{0, 0}, []int64{8, 8})
	job := runningOn(annotated(fakehost.InOneRack(2), "repair", "true"), "team/job", "r0-0")
	job.InspectPod = func(*translate.Pod) (*corev1.Pod, gangfit.Resources) {
		owners := []metav1.OwnerReference{{APIVersion: "batch/v1", Kind: "Job", Name: "owner", Controller: new(true)}}
		return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "team", OwnerReferences: owners}}, gangfit.Resources{"gpu": 8}
	}
	evicted := 0
	job.EvictOwnPods = func(pods []string) error {
		evicted += len(pods)
		return nil
	}
	wantMessage := func(after time.Duration, part string) {
		t.Helper()
		if got := fakehost.Decide(session(host, after, []*translate.Job{job}), job).Message; !strings.Contains(got, part) {
			t.Errorf("got %q, want %q in it", got, part)
		}
	}
	wantMessage(0, "it is not repaired, since the scheduler cannot tell whether Job team/owner")

	owner := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "owner"},
		Spec: batchv1.JobSpec{BackoffLimit: new(int32(1))}, Status: batchv1.JobStatus{Failed: 1}}
	fakehost.WantEqual(t, host.Client.Tracker().Add(owner), nil)
	wantMessage(time.Second, "cannot tell") // the API server is not asked in every session
	wantMessage(time.Minute, "it is not repaired, since an eviction could end Job team/owner, by its backoffLimit")
	fakehost.WantEqual(t, evicted, 0)

	owner.Spec.BackoffLimit = new(int32(2))
	fakehost.WantEqual(t, host.Client.Tracker().Update(batchv1.SchemeGroupVersion.WithResource("jobs"), owner, "team"), nil)
	wantMessage(time.Minute, "are evicted to move")
	fakehost.WantEqual(t, evicted, 1)
}

func TestASessionWaitsForOneSlowControllerOnly(t *testing.T) {
	host := fakehost.New(t, []int64{0, 0}, []int64{8, 8})
	reads := 0
	host.Client.PrependReactor("get", "jobs", func(clienttesting.Action) (bool, runtime.Object, error) {
		reads++
		return true, nil, context.DeadlineExceeded
	})
	var jobs []*translate.Job
	for _, node := range []string{"r0-0", "r0-1"} {
		job := runningOn(annotated(fakehost.InOneRack(2), "repair", "true"), "team/on-"+node, node)
		job.InspectPod = func(*translate.Pod) (*corev1.Pod, gangfit.Resources) {
			owners := []metav1.OwnerReference{{APIVersion: "batch/v1", Kind: "Job", Name: node, Controller: new(true)}}
			return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "team", OwnerReferences: owners}}, gangfit.Resources{"gpu": 8}
		}
		job.EvictOwnPods = func([]string) error { return nil }
		jobs = append(jobs, job)
	}
	for wantReads := range len(jobs) {
		cycle := session(host, time.Second, jobs)
		for _, job := range jobs {
			fakehost.WantOutcome(t, fakehost.Decide(cycle, job), planning.Wait, gangfit.ReasonNoDomainFits)
		}
		fakehost.WantEqual(t, reads, wantReads+1)
	}
}

func TestSparesAndRoomToGrowLeaveTaintedNodesForAnEqualRack(t *testing.T) {
	for _, annotation := range [][]string{{"spares", "1"}, {"max-size", "3"}} {
		for rack, clean := range map[string][]int64{"r1": {8, 8, 8, 8}, "r0": {8, 8}} {
			host, job := fakehost.New(t, []int64{8, 8, 8}, clean), annotated(fakehost.InOneRack(2), annotation...)
			for _, node := range []string{"r0-0", "r0-1", "r0-2"} {
				host.ByName[node].Object.Spec.Taints = []corev1.Taint{{Key: "worn", Effect: corev1.TaintEffectPreferNoSchedule}}
			}
			fakehost.WantNodes(t, fakehost.Decide(session(host, 0, []*translate.Job{job}), job), rack+"-0", rack+"-1")
		}
	}
}

func TestAGangThatNeedsAPlanIsToldWhyThePluginIsOff(t *testing.T) {
	job := annotated(fakehost.InOneRack(1), "exclusive", `{"level": "rack", "key": "k"}`)
	cycle := session(fakehost.New(t, []int64{8}), 0, []*translate.Job{job}, "holdAftr", "1m")
	why, _ := cycle.Lifetime.RequiresPlan(job.Name)
	fakehost.WantEqual(t, strings.HasPrefix(why.Message, `gangfit is off: argument "holdAftr"`), true)
}
