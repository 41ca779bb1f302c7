package kai

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/pod_status"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/test_utils/tasks_fake"
	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"

	"github.com/gangfit/gangfit/capi/go/internal/adapter"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/adaptertest"
)

// restart replaces the planner and its metrics with ones that have nothing saved.
func (w *world) restart() {
	w.registry = prometheus.NewRegistry()
	w.planner = adapter.NewPlanner(w.registry, time.Now)
	w.t.Cleanup(w.planner.Close)
}

// newBlockedWorld has four racks of two nodes, each rack with a small pod in the way of that queue's four gangs.
func newBlockedWorld(t *testing.T, queue, other string) *world {
	w := newWorld(t, map[string][]int{"b0.r0": {8, 8}, "b0.r1": {8, 8}, "b1.r2": {8, 8}, "b1.r3": {8, 8}})
	w.arguments = map[string]string{"holdAfter": "1ns"}
	w.add(group{name: "small", pods: 4, gpus: 1, on: []string{"b0.r0.0", "b0.r1.0", "b1.r2.0", "b1.r3.0"}}).queue = other
	for i := range 4 {
		w.add(group{name: fmt.Sprint("gang", i), rule: required("rack"), pods: 2, gpus: 8}).queue = queue
	}
	return w
}

func (w *world) heldAfterTwoSessions(queue string) int {
	w.run(withOurs)
	w.run(withOurs)
	return w.count("gangfit_queue_held_nodes", queue)
}

func TestHoldsStayWithinTheQueuesLimit(t *testing.T) {
	for limit, held := range map[float64]int{8: 0, 16: 2, 40: 4} {
		w := newBlockedWorld(t, "a", "borrower")
		w.limit = limit
		want(t, fmt.Sprint("limit ", limit), w.heldAfterTwoSessions("a"), held)
	}
}

func TestHoldsYieldToAnotherQueuesQuota(t *testing.T) {
	w := newBlockedWorld(t, "borrower", "a")
	want(t, "held", w.heldAfterTwoSessions("borrower"), 6)
	w.add(group{name: "job", pods: 2, gpus: 8})
	want(t, "bound", len(w.run(withOurs).bound("")), 2)
	want(t, "held once it asks", w.count("gangfit_queue_held_nodes", "borrower"), 4)
}

func TestATinyPodHoldsFewSpares(t *testing.T) {
	for limit, held := range map[float64]int{1: 0, 0: 1} {
		w := newWorld(t, map[string][]int{"b0.r0": slices.Repeat([]int{8}, 20)})
		w.limit = limit
		w.add(group{name: "tiny", pods: 1, gpus: 1, on: []string{"b0.r0.0"}}).annotate("spares", "64")
		want(t, "held", w.heldAfterTwoSessions("a"), held)
	}
}

func labelled(task *tasks_fake.TestTaskBasic) {
	task.PodAffinityLabels = map[string]string{"app": "web"}
}

// protect gives the labelled pods a disruption budget.
func (w *world) protect(allowed int32) {
	w.planner.Client = fake.NewClientset(&policyv1.PodDisruptionBudget{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "web"},
		Spec:   policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": "web"}}},
		Status: policyv1.PodDisruptionBudgetStatus{DisruptionsAllowed: allowed}})
}

func TestDisruptionBudgetsBindPreemptAndReclaim(t *testing.T) {
	for action, queue := range map[string]string{"preempt": "a", "reclaim": "borrower"} {
		for _, topology := range []rule{required("rack"), nil} { // without one, KAI's own search runs
			for allowed, evicted := range map[int32]int{0: 0, 1: 0, 2: 2} {
				w := newWorld(t, map[string][]int{"b0.r0": {8}})
				for i := range 2 {
					web := w.add(group{name: fmt.Sprint("web", i), pods: 1, gpus: 4, on: []string{"b0.r0.0"}, edit: labelled})
					web.queue, web.priority = queue, 10
				}
				w.add(group{name: "job", rule: topology, pods: 1, gpus: 8})
				w.protect(allowed)
				want(t, fmt.Sprint(action, topology, allowed), len(w.run(withOurs, action).evicted()), evicted)
			}
		}
	}
}

func TestTheSearchGoesAroundADisruptionBudget(t *testing.T) {
	w := newWorld(t, map[string][]int{"b0.r0": {8}, "b0.r1": {8}})
	w.add(group{name: "web", least: 1, pods: 2, gpus: 4, on: []string{"b0.r0.0", "b0.r0.0"}, edit: labelled}).priority = 10
	w.add(group{name: "batch", pods: 4, gpus: 2, on: slices.Repeat([]string{"b0.r1.0"}, 4)}).priority = 10
	w.add(group{name: "job", rule: required("rack"), pods: 1, gpus: 8})
	w.protect(1)
	want(t, "pipelined", w.run(withOurs, "preempt").nodes("job", pod_status.Pipelined, ""), []string{"b0.r1.0"})
	want(t, "victims", w.count("gangfit_victims_total"), 4)
}

func TestDisruptionBudgetsBindConsolidation(t *testing.T) {
	for allowed, pipelined := range map[int32]int{0: 0, 1: 0, 2: 1} {
		w := newWorld(t, map[string][]int{"b0.r0": {8, 8}})
		for i := range 4 {
			w.add(group{name: fmt.Sprint("web", i), pods: 1, gpus: 2, on: []string{fmt.Sprint("b0.r0.", i%2)}, edit: labelled})
		}
		w.add(group{name: "job", pods: 1, gpus: 8})
		w.protect(allowed)
		want(t, fmt.Sprint("allowed ", allowed), len(w.run(withOurs, "consolidation").nodes("job", pod_status.Pipelined, "")), pipelined)
	}
}

func newFullWorld(t *testing.T) *world {
	w := newWorld(t, map[string][]int{"b0.r0": {8}, "b0.r1": {8}})
	w.add(group{name: "large", pods: 1, gpus: 8, on: []string{"b0.r0.0"}}).priority = 10
	w.add(group{name: "small", pods: 2, gpus: 4, on: []string{"b0.r1.0", "b0.r1.0"}}).priority = 10
	w.add(group{name: "job", rule: required("rack"), pods: 1, gpus: 8})
	return w
}

func TestNothingIsEvictedForAPodThatNeverPreempts(t *testing.T) {
	w := newFullWorld(t)
	w.editPods = func(pod *corev1.Pod) { pod.Spec.PreemptionPolicy = new(corev1.PreemptNever) }
	got := w.run(withOurs, "consolidation", "reclaim", "preempt")
	want(t, "evicted", got.evicted(), nil)
	got.wantReason(t, "preemptionPolicy is Never")
}

func TestAVictimThatStaysIsDeletedAgainAndNoOtherIsChosen(t *testing.T) {
	w := newFullWorld(t)
	client := fake.NewClientset(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "large-0", UID: "large-0"}})
	w.planner.Client = client
	want(t, "at first", w.run(withOurs, "preempt").evicted(), []string{"b0.r0.0"})
	adaptertest.Await(t, "the victim to go", func() bool {
		want(t, "while it stays", w.run(withOurs, "preempt").evicted(), nil)
		_, err := client.CoreV1().Pods("ns").Get(t.Context(), "large-0", metav1.GetOptions{})
		return err != nil
	})
}

func TestAVictimWithAPodLeftStaysOffTheHeldNodes(t *testing.T) {
	w := newWorld(t, map[string][]int{"b0.r0": {8, 8}})
	old := w.add(group{name: "old", rule: required("rack"), pods: 2, gpus: 8, on: []string{"b0.r0.0", "b0.r0.1"}})
	old.priority = 10
	w.add(group{name: "job", rule: required("rack"), pods: 2, gpus: 8})
	want(t, "evicted", w.run(withOurs, "preempt").evicted(), old.on)
	old.on = old.on[:1]
	want(t, "bound", w.run(withOurs, "preempt").nodes("old", pod_status.Binding, ""), nil)
}

func TestAGangIsToldOfTheBudgetThatBlocksIt(t *testing.T) {
	for action, queue := range map[string]string{"preempt": "a", "reclaim": "borrower"} {
		for allowed := range int32(2) {
			w := newWorld(t, map[string][]int{"b0.r0": {8, 8}})
			web := w.add(group{name: "web", least: 1, pods: 2, gpus: 8, on: []string{"b0.r0.0", "b0.r0.1"}, edit: labelled})
			web.queue, web.priority = queue, 10
			w.add(group{name: "job", rule: required("rack"), pods: 2, gpus: 8})
			w.protect(allowed)
			got := w.run(withOurs, action)
			want(t, "evicted", got.evicted(), nil)
			got.wantReason(t, "PodDisruptionBudget ns/web")
		}
	}
}
