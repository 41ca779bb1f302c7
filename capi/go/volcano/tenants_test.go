package volcano

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"
	"volcano.sh/apis/pkg/apis/scheduling/v1beta1"
	"volcano.sh/volcano/pkg/scheduler/api"
	"volcano.sh/volcano/pkg/scheduler/framework"
	"volcano.sh/volcano/pkg/scheduler/plugins/capacity"
	"volcano.sh/volcano/pkg/scheduler/plugins/proportion"
	"volcano.sh/volcano/pkg/scheduler/util"

	"github.com/gangfit/gangfit/capi/go/internal/adapter"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/adaptertest"
)

var sharers = []string{proportion.PluginName, capacity.PluginName}

// restart replaces the planner and its metrics with ones that have nothing saved.
func (w *world) restart() {
	w.registry = prometheus.NewRegistry()
	w.planner = adapter.NewPlanner(w.registry, time.Now)
	w.extension.planner = w.planner
	w.t.Cleanup(w.planner.Close)
}

func (w *world) addQueue(name string) *v1beta1.Queue {
	w.others = append(w.others, util.BuildQueue(name, 1, nil))
	return w.others[len(w.others)-1]
}

// quotaOf has too little CPU for the nodes of those GPUs.
func quotaOf(gpus int) corev1.ResourceList {
	return api.BuildResourceListWithGPU(fmt.Sprint(gpus), fmt.Sprint(gpus, "Gi"), fmt.Sprint(gpus))
}

// newBlockedWorld has four racks of two nodes, each rack with a small pod of the queue "other" in the way.
func newBlockedWorld(t *testing.T, sharer string) (_ *world, other *v1beta1.Queue) {
	w := newWorld(t, map[string][]int{"b0.r0": {8, 8}, "b0.r1": {8, 8}, "b1.r2": {8, 8}, "b1.r3": {8, 8}})
	w.sharer, w.arguments, other = sharer, framework.Arguments{"holdAfter": "1ns"}, w.addQueue("other")
	w.addRunning("small", 1, 1, "b0.r0.0", "b0.r1.0", "b1.r2.0", "b1.r3.0").Spec.Queue = other.Name
	for i := range 4 {
		name := fmt.Sprint("gang", i)
		w.addGroup(name, 2, "hard", rackTier)
		w.addPods(name, name, 2, 8)
	}
	return w, other
}

func (w *world) heldAfterTwoSessions() int {
	w.run(ours)
	w.run(ours)
	return w.count("gangfit_queue_held_nodes", "q")
}

func TestHoldsStayWithinTheQueuesCapability(t *testing.T) {
	for _, sharer := range sharers {
		for gpus, held := range map[int]int{8: 0, 16: 2, 40: 4} {
			w, _ := newBlockedWorld(t, sharer)
			w.queue.Spec.Capability = quotaOf(gpus)
			want(t, fmt.Sprint(sharer, gpus), w.heldAfterTwoSessions(), held)
		}
	}
}

func TestAGangThatItsQuotaCouldNeverRunHoldsNothing(t *testing.T) {
	w, _ := newBlockedWorld(t, capacity.PluginName)
	w.queue.Spec.Capability = api.BuildResourceListWithGPU("1", "1Ti", "64")
	want(t, "held", w.heldAfterTwoSessions(), 0)
}

func TestHoldsLeaveAnotherQueueItsGuaranteeAndItsShare(t *testing.T) {
	for _, sharer := range sharers {
		w, other := newBlockedWorld(t, sharer)
		other.Spec.Guarantee.Resource, other.Spec.Deserved, other.Spec.Weight = quotaOf(16), quotaOf(48), 3
		want(t, "with its guarantee", w.heldAfterTwoSessions(), 6)
		w.addGroup("claim", 1, "", 0).Spec.Queue = other.Name
		w.addPods("claim", "claim", 8, 8)
		want(t, "bound", len(w.run(ours).bound), 3)
		want(t, "once it asks for its share", w.count("gangfit_queue_held_nodes", "q"), 2)
	}
}

func TestATinyPodHoldsFewSparesAndIsTold(t *testing.T) {
	for held, capability := range []corev1.ResourceList{quotaOf(1), nil} {
		w, client := newWorld(t, map[string][]int{"b0.r0": slices.Repeat([]int{8}, 20)}), fake.NewClientset()
		w.planner.Client, w.queue.Spec.Capability = client, capability
		annotateGroup(w.addRunning("tiny", 1, 0, "b0.r0.0"), "spares", "64")
		want(t, "held", w.heldAfterTwoSessions(), held)
		adaptertest.Await(t, "an event", func() bool {
			events, err := client.CoreV1().Events("ns").List(t.Context(), metav1.ListOptions{})
			return err == nil && slices.ContainsFunc(events.Items, func(event corev1.Event) bool {
				return event.Reason == "HoldLimited" && event.InvolvedObject.Name == "tiny" && event.InvolvedObject.Kind == "PodGroup"
			})
		})
	}
}

func TestReclaimPassesOverQueuesWithNoJob(t *testing.T) {
	for _, sharer := range sharers {
		w := newWorld(t, map[string][]int{"b0.r0": {8}, "b0.r1": {8}})
		w.sharer, w.queue.Spec.Deserved = sharer, quotaOf(8)
		w.addQueue("root")
		w.addQueue("unused")
		w.addRunning("lent", 0, 8, "b0.r0.0", "b0.r1.0").Spec.Queue = w.addQueue("lender").Name
		w.addUrgent(1, 8)
		want(t, "evicted", len(w.evict().evicted), 1)
		want(t, "placed", w.count("gangfit_eviction_plans_total", "placed"), 1)
	}
}

func TestNothingIsReclaimedFromAQueueWithinItsShare(t *testing.T) {
	for _, arguments := range []framework.Arguments{nil, {"budget": 1}} { // with the second, Volcano's own search runs
		w := newWorld(t, map[string][]int{"b0.r0": {8, 8}, "b0.r1": {8}, "b0.r2": {8}})
		w.arguments = arguments
		w.addRunning("old", 2, 8, "b0.r0.0", "b0.r0.1").Spec.Queue = w.addQueue("other").Name
		w.addUrgent(2, 8)
		want(t, "evicted", w.evict().evicted, nil)
	}
}

// protect gives the pods of a task a disruption budget.
func (w *world) protect(task string, allowed int32) {
	w.planner.Client = fake.NewClientset(&policyv1.PodDisruptionBudget{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: task},
		Spec:   policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"volcano.sh/task-spec": task}}},
		Status: policyv1.PodDisruptionBudgetStatus{DisruptionsAllowed: allowed}})
}

func TestDisruptionBudgetsBindBothSearches(t *testing.T) {
	for _, each := range []struct {
		task      string
		allowed   int32
		arguments framework.Arguments
		evicted   int // of that task
	}{
		{"large", 0, nil, 0}, {"large", 1, nil, 1}, {"large", 0, framework.Arguments{"keepDisruptionBudgets": false}, 1},
		{"small", 8, framework.Arguments{"budget": 1}, 8}, {"small", 7, framework.Arguments{"budget": 1}, 7},
	} {
		w := newCrowdedWorld(t)
		w.arguments = each.arguments
		w.protect(each.task, each.allowed)
		got := w.evict()
		isUnprotected := func(pod string) bool { return !strings.HasPrefix(pod, each.task) }
		want(t, fmt.Sprint(each), len(slices.DeleteFunc(got.evicted, isUnprotected)), each.evicted)
		want(t, "pipelined", len(got.pipelined), 1)
	}
}

func TestTwoJobsOfOneSessionShareABudget(t *testing.T) {
	w := newWorld(t, map[string][]int{"b0.r0": {8, 8}})
	w.addRunning("web", 0, 8, "b0.r0.0", "b0.r0.1")
	w.protect("web", 1)
	w.addUrgent(1, 8)
	w.addGroup("next", 1, "hard", rackTier).Spec.PriorityClassName = "high"
	w.addPods("next", "next", 1, 8)
	want(t, "evicted", len(w.evict().evicted), 1)
}

func TestNothingIsEvictedForAPodThatNeverPreempts(t *testing.T) {
	for _, arguments := range []framework.Arguments{nil, {"budget": 1}} {
		w := newCrowdedWorld(t)
		w.arguments, w.pod("job-0").Spec.PreemptionPolicy = arguments, new(corev1.PreemptNever)
		want(t, "evicted", w.evict().evicted, nil)
	}
}

func TestAVictimThatStaysIsDeletedAgainAndNoOtherIsChosen(t *testing.T) {
	w := newCrowdedWorld(t)
	client := fake.NewClientset(w.pod("large-0"))
	w.planner.Client = client
	want(t, "at first", w.evict().evicted, []string{"large-0"})
	adaptertest.Await(t, "the victim to go", func() bool {
		want(t, "while it stays", w.evict().evicted, nil)
		_, err := client.CoreV1().Pods("ns").Get(t.Context(), "large-0", metav1.GetOptions{})
		return err != nil
	})
}

func TestAVictimWithAPodLeftStaysOffTheHeldNodes(t *testing.T) {
	w := newWorld(t, map[string][]int{"b0.r0": {8, 8}})
	w.addGroup("old", 2, "hard", rackTier)
	for i, pod := range w.addPods("old", "old", 2, 8) {
		runOn(pod, fmt.Sprint("b0.r0.", i))
	}
	w.addUrgent(2, 8)
	want(t, "evicted", w.evict().evicted, []string{"old-0", "old-1"})
	w.remove("old-1")
	w.addPods("old", "again", 1, 8)
	got := w.evict()
	want(t, "bound", got.bound, nil)
	wantText(t, got.conditions["old"], "it is being evicted")
}

func TestAGangIsToldOfTheBudgetOnlyIfThatBlocksIt(t *testing.T) {
	for _, each := range []struct{ pods, allowed, mentions int }{{2, 0, 1}, {2, 1, 1}, {3, 0, 0}} {
		w := newWorld(t, map[string][]int{"b0.r0": {8, 8}})
		w.addRunning("web", 0, 8, "b0.r0.0", "b0.r0.1")
		w.protect("web", int32(each.allowed))
		w.addUrgent(each.pods, 8)
		got := w.evict()
		want(t, "evicted", got.evicted, nil)
		want(t, fmt.Sprint(each, got.conditions["job"]), strings.Count(got.conditions["job"], "PodDisruptionBudget ns/web"), each.mentions)
	}
}

func TestAGangIsToldOfTheBudgetThatBlocksItsRepair(t *testing.T) {
	w := newWorld(t, map[string][]int{"b0.r0": {8}, "b0.r1": {8, 8}})
	annotateGroup(w.addGroup("job", 2, "hard", rackTier), "repair", "true")
	runOn(w.addPods("job", "web", 2, 8)[0], "b0.r0.0")
	w.protect("web", 0)
	got := w.run(ours)
	want(t, "evicted", got.evicted, nil)
	wantText(t, got.conditions["job"], "it is not repaired, since the PodDisruptionBudget ns/web")
}
