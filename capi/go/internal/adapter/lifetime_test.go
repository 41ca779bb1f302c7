package adapter

import (
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// annotated takes names without their prefix, and values, in turn.
func annotated(job *Job, pairs ...string) *Job {
	job.Annotations = map[string]string{}
	for pair := range slices.Chunk(pairs, 2) {
		job.Annotations[annotationPrefix+pair[0]] = pair[1]
	}
	job.Inspect = func(*Pod) (*corev1.Pod, gangfit.Resources) { return &corev1.Pod{}, gangfit.Resources{"gpu": 8} }
	return job
}

// runningOn places the job's first pods.
func runningOn(job *Job, name string, nodes ...string) *Job {
	for i, node := range nodes {
		job.Root.Pods[i] = &Pod{ID: name + node, Node: node}
	}
	job.Name, job.Started = name, len(nodes) >= job.MinPods
	return job
}

// session starts a cycle as a plugin does, after so much time.
func (h *fakeHost) session(after time.Duration, jobs []*Job, arguments ...string) *Cycle {
	h.now = h.now.Add(after)
	cycle := h.open(arguments...)
	var entries []Entry
	for _, job := range jobs {
		var nodes []string
		for pod := range job.Root.AllPods() {
			if pod.Node != "" {
				nodes = append(nodes, pod.Node)
			}
		}
		if cycle.Follows(job.Name, job.Annotations) {
			entries = append(entries, Entry{Name: job.Name, UID: job.UID, Annotations: job.Annotations, Priority: job.Priority,
				Pending: len(nodes) < len(job.Root.Pods), Started: job.Started,
				Nodes: func() []string { return nodes }, Describe: func() (*Job, error) { return job, nil }})
		}
	}
	cycle.Review(entries)
	cycle.RefreshHolds()
	return cycle
}

func (h *fakeHost) wantHeld(cycle *Cycle, nodes string) {
	h.t.Helper()
	var held []string
	for node := range h.nodes {
		if cycle.CheckHolds("team/other", 0, node) != nil {
			held = append(held, node)
		}
	}
	slices.Sort(held)
	if got := strings.Join(held, " "); got != nodes {
		h.t.Errorf("held are %q, want %q", got, nodes)
	}
}

var holding = []string{"holdAfter", "1m", "holdFor", "5m"}

// newHolder returns a job that holds rack r0.
func newHolder(t *testing.T) (*fakeHost, []*Job) {
	host, jobs := newHost(t, []int64{8, 0}, []int64{0, 0}), []*Job{inOneRack(2)}
	for _, held := range []string{"", "", "r0-0 r0-1"} {
		cycle := host.session(30*time.Second, jobs, holding...)
		wantEqual(t, decide(cycle, jobs[0]).Action, Wait)
		host.wantHeld(cycle, held)
	}
	return host, jobs
}

func TestAHoldKeepsOutAllButHigherPriorities(t *testing.T) {
	host, jobs := newHolder(t)
	cycle, small := host.session(0, jobs, holding...), runningOn(inOneRack(1), "team/small")
	wantOutcome(t, decide(cycle, small), Wait, gangfit.ReasonHeld)
	small.Priority = 1
	wantNodes(t, decide(cycle, small), "r0-0")
	wantEqual(t, cycle.CheckHolds(small.Name, 1, "r0-0"), nil)
	wantEqual(t, cycle.CheckHolds(jobs[0].Name, 0, "r0-0"), nil)
	wantEqual(t, host.count("gangfit_held_nodes"), 2)
}

func TestAHoldMovesToFreedNodesBeforeAnyJobIsTried(t *testing.T) {
	host, jobs := newHolder(t)
	host.nodes["r1-0"].idle, host.nodes["r1-1"].idle = 8, 8
	cycle := host.session(0, jobs, holding...)
	host.wantHeld(cycle, "r1-0 r1-1")
	wantNodes(t, decide(cycle, jobs[0]), "r1-0", "r1-1")
}

func TestNoHoldWaitsForAPermanentPod(t *testing.T) {
	host, jobs := newHolder(t)
	host.nodes["r0-1"].permanent = 1
	host.wantHeld(host.session(0, jobs, holding...), "r1-0 r1-1")
	host.nodes["r1-1"].permanent = 1
	host.wantHeld(host.session(0, jobs, holding...), "")
}

func TestAHoldEndsWithItsReason(t *testing.T) {
	another := inOneRack(2)
	another.UID = "new"
	for name, jobs := range map[string][]*Job{
		"vanished": nil, "made anew": {another}, "started": {runningOn(inOneRack(2), "team/job", "r1-0", "r1-1")},
	} {
		t.Run(name, func(t *testing.T) {
			host, _ := newHolder(t)
			host.wantHeld(host.session(0, jobs, holding...), "")
		})
	}
	for _, arguments := range [][]string{{"shadow", "true"}, {"queues", "other"}, {"misspelt", "1"}} {
		host, jobs := newHolder(t)
		host.wantHeld(host.session(0, jobs, arguments...), "")
	}
}

func TestAnExpiredHoldReturnsOnlyAfterAnotherWait(t *testing.T) {
	host, jobs := newHolder(t)
	for _, step := range []struct {
		after time.Duration
		held  string
	}{{4 * time.Minute, "r0-0 r0-1"}, {time.Minute, ""}, {59 * time.Second, ""}, {time.Second, "r0-0 r0-1"}} {
		cycle := host.session(step.after, jobs, holding...)
		decide(cycle, jobs[0])
		host.wantHeld(cycle, step.held)
	}
}

func TestNothingIsHeldByDefaultOrInShadowMode(t *testing.T) {
	for _, arguments := range [][]string{nil, {"shadow", "true", "holdAfter", "1s"}} {
		host, jobs := newHost(t, []int64{8, 0}), []*Job{inOneRack(2)}
		for range 3 {
			cycle := host.session(time.Minute, jobs, arguments...)
			decide(cycle, jobs[0])
			host.wantHeld(cycle, "")
		}
	}
}

func TestAWaitForLocalityRunsFromTheFirstDeclinedPlan(t *testing.T) {
	host, job := newHost(t, []int64{0, 0}, []int64{8, 0}), annotated(inOneRack(2), "wait", `{"score": 1, "for": "1m"}`)
	job.Root.Required, job.Root.Preferred = "", "rack"
	after := func(time time.Duration) Decision { return decide(host.session(time, []*Job{job}), job) }
	wantOutcome(t, after(0), Wait, gangfit.ReasonInsufficientCapacity)
	host.nodes["r0-0"].idle = 8
	wantOutcome(t, after(time.Hour), Wait, gangfit.ReasonWaitingForLocality)
	wantOutcome(t, after(59*time.Second), Wait, gangfit.ReasonWaitingForLocality)
	wantNodes(t, after(time.Second), "r0-0", "r1-0")
	wantEqual(t, host.count("gangfit_plans_total", "waiting"), 2)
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
			host := newHost(t, []int64{0, 8}, []int64{0, 8, 8})
			old := annotated(runningOn(inOneRack(1), test.other, test.on), test.key, test.value)
			job := annotated(inOneRack(1), test.key, test.value)
			wantNodes(t, decide(host.session(0, []*Job{old, job}), job), test.node)
			wantNodes(t, decide(host.session(0, []*Job{job}), job), "r0-1")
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
		job := annotated(inOneRack(1), bad[:]...)
		cycle := newHost(t, []int64{8}).session(0, []*Job{job})
		decision := decide(cycle, job)
		_, isBarred := cycle.Barred(job.Name)
		if decision.Reason != InvalidAnnotation || decision.Action != Wait || !isBarred ||
			!strings.Contains(decision.Message, annotationPrefix+bad[0]+":") {
			t.Errorf("%q: got %+v, barred: %v", bad, decision, isBarred)
		}
	}
}

func TestSparesAreRenewedWhileTheJobRuns(t *testing.T) {
	host, job := newHost(t, []int64{8}, []int64{8, 8}), annotated(inOneRack(1), "spares", "1")
	cycle := host.session(0, []*Job{job})
	wantNodes(t, decide(cycle, job), "r1-0")
	host.wantHeld(cycle, "r1-1")
	host.wantHeld(host.session(0, []*Job{job}), "") // the host did not start it

	host.nodes["r1-0"].idle = 0
	for range 2 {
		host.wantHeld(host.session(time.Hour, []*Job{runningOn(job, job.Name, "r1-0")}), "r1-1")
	}
}

func TestARepairEvictsOnceAndHoldsItsNodes(t *testing.T) {
	host := newHost(t, []int64{0, 0}, []int64{8, 8})
	job := runningOn(annotated(inOneRack(2), "repair", "true"), "team/job", "r0-0")
	var evicted []string
	job.Evict = func(pods []string) error {
		evicted = append(evicted, pods...)
		return nil
	}
	decide(host.session(0, []*Job{job}, "shadow", "true"), job)
	wantEqual(t, len(evicted), 0)
	for _, reason := range []gangfit.Reason{Repairing, gangfit.ReasonNoDomainFits} {
		cycle := host.session(0, []*Job{job})
		wantOutcome(t, decide(cycle, job), Wait, reason)
		wantEqual(t, strings.Join(evicted, " "), "team/jobr0-0")
		host.wantHeld(cycle, "r1-0 r1-1")
	}
	job.Root.Pods = nil // until its controller makes them anew
	host.wantHeld(host.session(0, []*Job{job}), "r1-0 r1-1")
}
