package kai

import (
	"strings"
	"testing"

	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/pod_status"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/topology_info"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes/fake"

	"github.com/gangfit/gangfit/capi/go/internal/adapter/adaptertest"
)

func (j *job) annotate(name, value string) *job {
	j.annotations = map[string]string{"gangfit.github.io/" + name: value}
	return j
}

func (o outcome) wantReason(t *testing.T, part string) {
	t.Helper()
	if said := strings.Join(o.reasons(), "\n"); !strings.Contains(said, part) {
		t.Errorf("%q lacks %q", said, part)
	}
}

func TestAFreedNodeGoesToItsHolderAndNotToAnEarlierJob(t *testing.T) {
	for holdAfter, bound := range map[string]int{"1h": 0, "1ns": 2} {
		w := newWorld(t, map[string][]int{"b0.r0": {8, 8}})
		w.arguments = map[string]string{"holdAfter": holdAfter}
		w.add(group{name: "old", pods: 2, gpus: 8, on: []string{"b0.r0.0", "b0.r0.1"}})
		w.add(group{name: "early", pods: 1, gpus: 8})
		w.add(group{name: "job", rule: required("rack"), pods: 2, gpus: 8})
		w.run(withOurs)
		w.run(withOurs)
		w.jobs = w.jobs[1:]
		want(t, "bound", len(w.run(withOurs).bound("")), bound)
	}
}

func TestNoHoldWaitsForADaemonSet(t *testing.T) {
	for kind, held := range map[string]int{"Job": 2, "DaemonSet": 0} {
		w := newWorld(t, map[string][]int{"b0.r0": {8, 8}})
		w.arguments = map[string]string{"holdAfter": "1ns"}
		w.add(group{name: "old", pods: 1, gpus: 1, on: []string{"b0.r0.0"}}).owner = kind
		w.add(group{name: "job", rule: required("rack"), pods: 2, gpus: 8})
		w.run(withOurs)
		w.run(withOurs)
		want(t, kind, w.count("gangfit_held_nodes"), held)
	}
}

func TestAGangThatAHolderWaitsForGetsItsLostPodBack(t *testing.T) {
	w := newWorld(t, map[string][]int{"b0.r0": {8, 8}})
	w.arguments = map[string]string{"holdAfter": "1ns"}
	old := w.add(group{name: "job", rule: required("rack"), pods: 2, gpus: 8, on: []string{"b0.r0.0", "b0.r0.1"}})
	w.add(group{name: "holder", rule: required("rack"), pods: 2, gpus: 8})
	w.run(withOurs)
	w.run(withOurs)
	old.on = old.on[:1]
	want(t, "bound", w.run(withOurs).bound(""), []string{"b0.r0.1"})
	want(t, "held", w.count("gangfit_held_nodes"), 2)
	old.least = 1
	want(t, "above its minimum", w.run(withOurs).bound(""), nil)
	want(t, "fallbacks", w.count("gangfit_fallbacks_total"), 0)
}

func TestRoomThatEvictionFreedIsHeld(t *testing.T) {
	w := newWorld(t, map[string][]int{"b0.r0": {8}})
	first := w.add(group{name: "victim", pods: 1, gpus: 8, on: []string{"b0.r0.0"}})
	first.priority = 10
	w.add(group{name: "job", rule: required("rack"), pods: 1, gpus: 8})
	want(t, "evicted", w.run(withOurs, "preempt").evicted(), []string{"b0.r0.0"})
	first.group, first.priority = group{name: "early", pods: 1, gpus: 8}, 50
	want(t, "bound", w.run(withOurs).bound(""), []string{"b0.r0.0"})
}

func TestKeysBindAJobWithNoTopologyAndForbidAFallback(t *testing.T) {
	const rule = `{"level": "rack", "key": "k"}`
	for name, rack := range map[string]string{"together": "b0.r0", "exclusive": "b0.r1"} {
		w := newWorld(t, map[string][]int{"b0.r0": {8, 8, 8}, "b0.r1": {8, 8}})
		w.add(group{name: "old", pods: 1, gpus: 1, on: []string{"b0.r0.0"}}).annotate(name, rule)
		w.add(group{name: "job", pods: 2, gpus: 8}).annotate(name, rule)
		want(t, name, racksOf(w.run(withOurs).bound("")), []string{rack})
		for reason, arguments := range map[string]map[string]string{
			"PlanningBudgetExceeded": {"budget": "1"}, "Unsupported": {"misspelt": "1"},
		} {
			w.restart() // with no good arguments to keep
			w.arguments = arguments
			got := w.run(withOurs)
			want(t, reason, len(got.bound("")), 0)
			got.wantReason(t, reason)
		}
	}
}

func TestAJobThatWaitsOrHasABadAnnotationEvictsNothing(t *testing.T) {
	for value, said := range map[string]string{
		"soon":                      "InvalidAnnotation: annotation gangfit.github.io/wait",
		`{"score": 1, "for": "1h"}`: "WaitingForLocality",
	} {
		w := newWorld(t, map[string][]int{"b0.r0": {8, 8}, "b0.r1": {8}})
		w.add(group{name: "old", pods: 1, gpus: 8, on: []string{"b0.r0.0"}}).priority = 10
		w.add(group{name: "job", pods: 2, gpus: 8,
			rule: &topology_info.TopologyConstraintInfo{Topology: "network", PreferredLevel: "rack"}}).annotate("wait", value)
		got := w.run(withOurs, "consolidation", "preempt")
		want(t, "pending", len(got["job"].PodStatusIndex[pod_status.Pending]), 2)
		want(t, "running", got.nodes("old", pod_status.Running, ""), []string{"b0.r0.0"})
		got.wantReason(t, said)
	}
}

func TestASubGroupGetsRoomToGrow(t *testing.T) {
	w := newWorld(t, map[string][]int{"b0.r0": {8, 8}, "b1.r0": {8, 8, 8, 8}})
	job := w.add(group{name: "job", rule: required("block"), groups: []group{
		{name: "router", pods: 1, gpus: 8}, {name: "decode", pods: 1, gpus: 8},
	}})
	want(t, "without", racksOf(w.run(withOurs).bound("")), []string{"b0.r0"})
	job.annotate("max-size", `{"decode": 3}`)
	want(t, "with", racksOf(w.run(withOurs).bound("")), []string{"b1.r0"})
}

func TestASpareIsKeptFromOtherJobs(t *testing.T) {
	w := newWorld(t, map[string][]int{"b0.r0": {8, 8}, "b0.r1": {8}})
	w.add(group{name: "old", rule: required("rack"), pods: 1, gpus: 8, on: []string{"b0.r0.0"}}).annotate("spares", "1")
	w.add(group{name: "job", least: 1, pods: 2, gpus: 8})
	want(t, "bound", w.run(withOurs).bound(""), []string{"b0.r1.0"})
}

func TestARepairMayReuseTheRoomOfThePodsThatItMoves(t *testing.T) {
	w := newWorld(t, map[string][]int{"b0.r0": {8}, "b0.r1": {4}})
	job := w.add(group{name: "job", rule: required("block"), groups: []group{
		{name: "small", pods: 1, gpus: 4, on: []string{"b0.r0.0"}}, {name: "large", pods: 1, gpus: 8},
	}})
	want(t, "unasked", w.run(withOurs).evicted(), nil)
	job.annotate("repair", "true")
	got := w.run(withOurs, "preempt")
	want(t, "evicted", got.evicted(), []string{"b0.r0.0"})
	want(t, "no part of it starts", len(got["job"].PodStatusIndex[pod_status.Pending]), 1)
	got.wantReason(t, "Repairing")
}

func TestAJobThatIgnoresDisruptionsIsRepairedOnlyIfKAIMarksThem(t *testing.T) {
	for marks, reason := range map[bool]string{true: "Repairing", false: "could end Job ns/owner, by its backoffLimit"} {
		w := newWorld(t, map[string][]int{"b0.r0": {8}, "b0.r1": {8, 8}})
		w.add(group{name: "job", rule: required("rack"), pods: 2, gpus: 8, on: []string{"b0.r0.0"}}).annotate("repair", "true")
		owner, references := adaptertest.JobThatIgnoresDisruptions("ns")
		w.planner.Client, w.marksEvictedPods = fake.NewClientset(owner), marks
		w.editPods = func(pod *corev1.Pod) { pod.OwnerReferences = references }
		got := w.run(withOurs)
		want(t, "evicted", len(got.evicted()) > 0, marks)
		got.wantReason(t, reason)
	}
}

func TestAScaledPodGangStaysInTheBlockOfItsBase(t *testing.T) {
	w := newWorld(t, map[string][]int{"b0.r0": {8}, "b1.r0": {8, 8, 8}})
	w.add(group{name: "base", rule: required("block"), pods: 1, gpus: 8, on: []string{"b1.r0.0"}}).
		labels = map[string]string{podGangLabel: "llm-0"}
	scaled := w.add(group{name: "job", rule: required("rack"), pods: 1, gpus: 8})
	want(t, "unrelated", racksOf(w.run(withOurs).bound("")), []string{"b0.r0"})
	scaled.labels = map[string]string{basePodGangLabel: "llm-0"}
	want(t, "scaled", racksOf(w.run(withOurs).bound("")), []string{"b1.r0"})
}
