package volcano

import (
	"maps"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"volcano.sh/volcano/pkg/scheduler/api"
)

func TestPlacesAGangThatTheStockPluginLeavesPending(t *testing.T) {
	// Taking the tightest rack for the first sub-group leaves none for the two after it.
	w := newWorld(t, map[string][]int{"b0.r0": {8, 8, 8, 8}, "b0.r1": {8, 8, 8}})
	w.addGroup("job", 7, "hard", blockTier, policy("a", rackTier, 2, 2), policy("b", rackTier, 3, 1))
	w.addPods("job", "first", 2, 8, "a", "0")
	w.addPods("job", "second", 2, 8, "a", "1")
	w.addPods("job", "third", 3, 8, "b", "2")
	want(t, "stock", len(w.run(stock).bound), 0)

	got := w.run(ours)
	want(t, "pods", len(got.bound), 7)
	want(t, "first", got.domains("first", rackTier), []string{"b0.r0"})
	want(t, "second", got.domains("second", rackTier), []string{"b0.r0"})
	want(t, "third", got.domains("third", rackTier), []string{"b0.r1"})
	want(t, "fallbacks", w.count("gangfit_fallbacks_total"), 0)
}

func TestUsesFewerRacksThanTheStockPlugin(t *testing.T) {
	w := newWorld(t, map[string][]int{
		"b0.r0": {8}, "b0.r1": {8}, "b0.r2": {8}, "b0.r3": {8}, "b0.r4": {8}, "b0.r5": {8},
		"b1.r0": {8, 8, 8, 8}, "b1.r1": {8, 8, 8, 8}, "b1.r2": {8},
	})
	w.addGroup("job", 6, "soft", rackTier)
	w.addPods("job", "worker", 6, 8)
	want(t, "stock", len(w.run(stock).domains("", rackTier)), 6)
	want(t, "ours", w.run(ours).domains("", rackTier), []string{"b1.r0", "b1.r1"})
}

func TestTheReasonReachesTheCondition(t *testing.T) {
	w := newWorld(t, map[string][]int{"b0.r0": {8, 8}, "b0.r1": {8, 8, 8}})
	w.addGroup("job", 4, "hard", rackTier)
	w.addPods("job", "worker", 4, 8)
	got := w.run(ours)
	want(t, "pods", len(got.bound), 0)
	wantText(t, got.conditions["job"],
		"NoDomainFits: ns/job needs 4 pods in one tier-1 HyperNode; the best tier-1 HyperNode, b0/b0.r1, holds 3")
	want(t, "verdicts", w.count("gangfit_plans_total", "infeasible", "NoDomainFits"), 1)

	*w.groups[0].Spec.NetworkTopology.HighestTierAllowed = 0
	wantText(t, w.run(ours).conditions["job"], "of tier 0 or below, and there is none")
}

func TestLaterGangsSeeEarlierOnes(t *testing.T) {
	w := newWorld(t, map[string][]int{"b0.r0": {8, 8}, "b0.r1": {8, 8}})
	for _, job := range []string{"a", "b", "c"} {
		w.addGroup(job, 2, "hard", rackTier)
		w.addPods(job, job, 2, 8)
	}
	got := w.run(alone)
	want(t, "pods", len(got.bound), 4)
	want(t, "racks", len(got.domains("", rackTier)), 2)
	want(t, "infeasible", w.count("gangfit_plans_total", "infeasible"), 1)
}

func TestRoleMinimumsComeBeforeSurplusPods(t *testing.T) {
	w := newWorld(t, map[string][]int{"b0.r0": {8, 8, 8}})
	w.addGroup("job", 3, "hard", rackTier).Spec.MinTaskMember = map[string]int32{"worker": 1, "server": 2}
	for _, worker := range w.addPods("job", "worker", 4, 8) {
		worker.Spec.Priority = new(int32(10))
	}
	w.addPods("job", "server", 2, 8)
	want(t, "stock", len(w.run(stock).bound), 0)
	want(t, "ours", slices.Sorted(maps.Keys(w.run(ours).bound)), []string{"server-0", "server-1", "worker-0"})
}

func TestAnElasticGangGoesWhereItCanGrow(t *testing.T) {
	w := newWorld(t, map[string][]int{"b0.r0": {8, 8}, "b0.r1": {8, 8, 8, 8}})
	w.addGroup("job", 2, "hard", rackTier)
	w.addPods("job", "worker", 5, 8)
	want(t, "stock, which looks for room for all five", len(w.run(stock).bound), 0)
	got := w.run(ours)
	want(t, "pods", len(got.bound), 4)
	want(t, "racks", got.domains("", rackTier), []string{"b0.r1"})
}

func TestOnlyWholeSubGroupsArePlaced(t *testing.T) {
	w := newWorld(t, map[string][]int{"b0.r0": {8, 8, 8}, "b0.r1": {8, 8, 8}, "b1.r0": {8, 8, 8}})
	w.addGroup("job", 3, "hard", blockTier, policy("copy", rackTier, 2, 1))
	w.addPods("job", "router", 1, 8)
	for _, name := range []string{"0", "1", "2"} {
		w.addPods("job", "copy"+name, 2, 8, "copy", name)
	}
	got := w.run(alone)
	want(t, "pods", len(got.bound), 5)
	want(t, "block", got.domains("", blockTier), []string{"b0"})
	want(t, "racks", []int{len(got.domains("copy0", rackTier)), len(got.domains("copy1", rackTier))}, []int{1, 1})
}

func TestALostPodReturnsToItsRack(t *testing.T) {
	w := newWorld(t, map[string][]int{"b0.r0": {8}, "b0.r1": {8, 8, 8, 8}})
	w.addGroup("job", 3, "hard", rackTier)
	pods := w.addPods("job", "worker", 3, 8)
	runOn(pods[0], "b0.r1.0")
	pods[1].Status.Phase = corev1.PodSucceeded
	want(t, "bound", w.run(alone).bound, map[string]string{"worker-2": "b0.r1.1"})
}

func TestReleasingRoomIsWaitedForOnlyIfItMustBe(t *testing.T) {
	w := newWorld(t, map[string][]int{"b0.r0": {8, 8}, "b0.r1": {8, 8, 8}})
	w.addGroup("old", 1, "", 0)
	leaving := w.addPods("old", "old", 1, 8)[0]
	runOn(leaving, "b0.r0.0")
	leaving.DeletionTimestamp = new(metav1.Now())
	w.addGroup("job", 2, "hard", rackTier)
	w.addPods("job", "worker", 2, 8)
	want(t, "idle", w.run(alone).domains("", rackTier), []string{"b0.r1"})

	w.addGroup("busy", 2, "", 0)
	for i, pod := range w.addPods("busy", "busy", 2, 8) {
		runOn(pod, []string{"b0.r1.0", "b0.r1.1"}[i])
	}
	got := w.run(alone)
	want(t, "bound", len(got.bound), 0)
	want(t, "pipelined", got.pipelined, map[string]string{"worker-0": "b0.r0.0"})
}

func TestASurplusSubGroupIsNotBoundInPart(t *testing.T) {
	w := newWorld(t, map[string][]int{"b0.r0": {8, 8}, "b0.r1": {8, 8}})
	w.addGroup("old", 1, "", 0)
	leaving := w.addPods("old", "old", 1, 8)[0]
	runOn(leaving, "b0.r1.0")
	leaving.DeletionTimestamp = new(metav1.Now())
	w.addGroup("job", 2, "hard", blockTier, policy("copy", rackTier, 2, 1))
	w.addPods("job", "a", 2, 8, "copy", "0")
	w.addPods("job", "b", 2, 8, "copy", "1")
	want(t, "bound", slices.Sorted(maps.Keys(w.run(ours).bound)), []string{"a-0", "a-1"})
}

func TestAPodThatToleratesACordonMayUseTheNode(t *testing.T) {
	w := newWorld(t, map[string][]int{"b0.r0": {8}})
	w.nodes[0].Spec.Unschedulable = true
	w.addGroup("job", 1, "hard", rackTier)
	pod := w.addPods("job", "worker", 1, 8)[0]
	wantText(t, w.run(alone).conditions["job"], "NoEligibleNode")
	pod.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	want(t, "bound", len(w.run(alone).bound), 1)
}

func TestUnevenTreesMeanWhatTheyDoToVolcano(t *testing.T) {
	w := newWorld(t, map[string][]int{"b0.r0": {8}, "b1.r0": {8, 8}})
	delete(w.hyperNodes, "b1") // its rack now stands for itself
	w.nodes = append(w.nodes, newNode("x.x.0", 8), newNode("x.x.1", 8), newNode("x.x.2", 8))
	w.addGroup("job", 2, "hard", blockTier)
	w.addPods("job", "worker", 3, 8)
	got := w.run(alone)
	want(t, "pods", len(got.bound), 2)
	want(t, "racks", got.domains("", rackTier), []string{"b1.r0"})
}

func TestQuotaStaysWithVolcano(t *testing.T) {
	w := newWorld(t, map[string][]int{"b0.r0": {8, 8}})
	w.queue.Spec.Capability = api.BuildResourceListWithGPU("100", "100Gi", "8")
	w.addGroup("job", 2, "hard", rackTier)
	w.addPods("job", "worker", 2, 8)
	for range 6 {
		want(t, "bound", len(w.run(ours).bound), 0)
	}
	want(t, "fallbacks", w.count("gangfit_fallbacks_total"), 0)
}
