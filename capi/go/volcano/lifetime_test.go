package volcano

import (
	"maps"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"
	"volcano.sh/apis/pkg/apis/scheduling/v1beta1"
	"volcano.sh/volcano/pkg/scheduler/actions/backfill"
	"volcano.sh/volcano/pkg/scheduler/framework"

	"github.com/gangfit/gangfit/capi/go/internal/adapter/adaptertest"
)

func annotateGroup(group *v1beta1.PodGroup, name, value string) *v1beta1.PodGroup {
	group.Annotations = map[string]string{"gangfit.github.io/" + name: value}
	return group
}

func (w *world) remove(pod string) {
	w.pods = slices.DeleteFunc(w.pods, func(each *corev1.Pod) bool { return each.Name == pod })
}

// addPlain adds a job of one pod that has no topology. Volcano tries equals in the order of their names.
func (w *world) addPlain(name string, gpus int) *v1beta1.PodGroup {
	w.addPods(name, name, 1, gpus)
	return w.addGroup(name, 1, "", 0)
}

func TestAFreedNodeGoesToItsHolderAndNotToAnEarlierJob(t *testing.T) {
	for holdAfter, bound := range map[string][]string{"1h": {"early-0"}, "1ns": {"job-0", "job-1"}} {
		w := newWorld(t, map[string][]int{"b0.r0": {8, 8}})
		w.arguments = framework.Arguments{"holdAfter": holdAfter}
		w.addRunning("old", 1, 8, "b0.r0.0", "b0.r0.1")
		w.addGroup("job", 2, "hard", rackTier)
		w.addPods("job", "job", 2, 8)
		w.run(ours)
		w.run(ours)
		w.addPlain("early", 8)
		w.remove("old-0")
		w.remove("old-1")
		want(t, "bound", slices.Sorted(maps.Keys(w.run(ours).bound)), bound)
	}
}

func TestNoHoldWaitsForADaemonSetOrAStaticPod(t *testing.T) {
	for kind, held := range map[string]int{"Job": 2, "DaemonSet": 0, "Node": 0} {
		w := newWorld(t, map[string][]int{"b0.r0": {8, 8}})
		w.arguments = framework.Arguments{"holdAfter": "1ns"}
		w.addRunning("old", 1, 1, "b0.r0.0")
		w.pod("old-0").OwnerReferences = []metav1.OwnerReference{{Kind: kind}}
		if kind == "Node" {
			w.pod("old-0").Annotations[corev1.MirrorPodAnnotationKey] = "hash"
		}
		w.addGroup("job", 2, "hard", rackTier)
		w.addPods("job", "job", 2, 8)
		w.run(ours)
		w.run(ours)
		want(t, kind, w.count("gangfit_held_nodes"), held)
	}
}

func TestAGangThatAHolderWaitsForGetsItsLostPodBack(t *testing.T) {
	w := newWorld(t, map[string][]int{"b0.r0": {8, 8}})
	w.arguments = framework.Arguments{"holdAfter": "1ns"}
	w.addGroup("old", 2, "hard", rackTier)
	for i, pod := range w.addPods("old", "old", 2, 8) {
		runOn(pod, []string{"b0.r0.0", "b0.r0.1"}[i])
	}
	w.addGroup("job", 2, "hard", rackTier)
	w.addPods("job", "job", 2, 8)
	w.run(ours)
	w.run(ours)
	w.remove("old-1")
	w.addPods("old", "again", 1, 8)
	w.addPlain("early", 8)
	want(t, "bound", w.run(ours).bound, map[string]string{"again-0": "b0.r0.1"})
	want(t, "held", w.count("gangfit_held_nodes"), 2)
}

func TestRoomThatEvictionFreedIsHeldInEveryAction(t *testing.T) {
	w := newWorld(t, map[string][]int{"b0.r0": {8}})
	w.addRunning("old", 1, 8, "b0.r0.0")
	w.addUrgent(1, 8)
	want(t, "evicted", w.evict().evicted, []string{"old-0"})
	w.remove("old-0")
	w.addPlain("early", 8).Spec.PriorityClassName = "high"
	w.addPlain("idle", 0)
	w.pod("idle-0").Spec.Containers[0].Resources = corev1.ResourceRequirements{}
	want(t, "bound", w.run(ours, backfill.New()).bound, map[string]string{"job-0": "b0.r0.0"})
	runOn(w.pod("job-0"), "b0.r0.0")
	want(t, "once it runs", w.run(ours, backfill.New()).bound, map[string]string{"idle-0": "b0.r0.0"})
}

func TestKeysBindAJobWithNoTopologyAndForbidAFallback(t *testing.T) {
	const rule = `{"level": "gangfit.github.io/tier-1", "key": "k"}`
	for name, rack := range map[string]string{"together": "b0.r0", "exclusive": "b0.r1"} {
		w := newWorld(t, map[string][]int{"b0.r0": {8, 8, 8}, "b0.r1": {8, 8}})
		annotateGroup(w.addRunning("old", 1, 1, "b0.r0.0"), name, rule)
		annotateGroup(w.addGroup("job", 2, "", 0), name, rule)
		w.addPods("job", "job", 2, 8)
		want(t, name, w.run(ours).domains("job", rackTier), []string{rack})
		w.arguments = framework.Arguments{"budget": 1}
		got := w.run(ours)
		want(t, "undecided", len(got.bound), 0)
		wantText(t, got.conditions["job"], "PlanningBudgetExceeded")
		w.arguments = framework.Arguments{"misspelt": 1}
		want(t, "while the plugin is off", len(w.run(ours).bound), 0)
	}
}

func TestTheConditionNamesABadAnnotationOrAWait(t *testing.T) {
	for value, said := range map[string]string{
		"soon":                      "InvalidAnnotation: annotation gangfit.github.io/wait",
		`{"score": 1, "for": "1h"}`: "WaitingForLocality",
	} {
		w := newWorld(t, map[string][]int{"b0.r0": {8, 8}, "b0.r1": {8}})
		w.addRunning("old", 1, 8, "b0.r0.0")
		annotateGroup(w.addGroup("job", 2, "hard", blockTier), "wait", value).Spec.PriorityClassName = "high"
		w.addPods("job", "job", 2, 8)
		got := w.evict()
		want(t, "placed or evicted", len(got.bound)+len(got.pipelined)+len(got.evicted), 0)
		wantText(t, got.conditions["job"], said)
	}
}

func TestATaskOrAPolicyGetsRoomToGrow(t *testing.T) {
	for size, policies := range map[string][]v1beta1.SubGroupPolicySpec{
		"3": nil, `{"worker": 3}`: nil, `{"part": 3}`: {policy("part", rackTier, 1, 1)},
	} {
		w := newWorld(t, map[string][]int{"b0.r0": {8}, "b1.r0": {8, 8, 8}})
		group := w.addGroup("job", 1, "hard", blockTier, policies...)
		w.addPods("job", "worker", 1, 8, "part", "0")
		want(t, "without", w.run(ours).domains("", blockTier), []string{"b0"})
		annotateGroup(group, "max-size", size)
		want(t, size, w.run(ours).domains("", blockTier), []string{"b1"})
	}
}

func TestARepairMovesOnlyTheBrokenSubGroup(t *testing.T) {
	w := newWorld(t, map[string][]int{"b0.r0": {8, 8}, "b0.r1": {8}, "b0.r2": {8, 8}})
	annotateGroup(w.addGroup("job", 4, "hard", blockTier, policy("part", rackTier, 2, 2)), "repair", "true")
	for i, pod := range w.addPods("job", "whole", 2, 8, "part", "0") {
		runOn(pod, []string{"b0.r0.0", "b0.r0.1"}[i])
	}
	runOn(w.addPods("job", "broken", 2, 8, "part", "1")[0], "b0.r1.0")
	got := w.run(ours)
	want(t, "evicted", got.evicted, []string{"broken-0"})
	wantText(t, got.conditions["job"], "Repairing")

	w.remove("broken-0")
	w.addPlain("early", 8)
	w.addPlain("earlier", 8)
	want(t, "beside the hold", w.run(ours).domains("", rackTier), []string{"b0.r1"})
	w.addPods("job", "broken", 1, 8, "part", "1")
	want(t, "made anew", w.run(ours).domains("broken", rackTier), []string{"b0.r2"})
}

func TestAJobIsRepairedOnlyIfItOutlivesTheEviction(t *testing.T) {
	for ignores, reason := range map[bool]string{true: "Repairing", false: "could end Job ns/owner, by its backoffLimit"} {
		w := newWorld(t, map[string][]int{"b0.r0": {8}, "b0.r1": {8, 8}})
		annotateGroup(w.addGroup("job", 2, "hard", rackTier), "repair", "true")
		running := w.addPods("job", "job", 2, 8)[0]
		runOn(running, "b0.r0.0")
		owner, references := adaptertest.JobThatIgnoresDisruptions("ns")
		if !ignores {
			owner.Spec.PodFailurePolicy = nil
		}
		w.planner.Client, running.OwnerReferences = fake.NewClientset(owner), references
		got := w.run(ours)
		want(t, "evicted", len(got.evicted) > 0, ignores)
		wantText(t, got.conditions["job"], reason)
	}
}

func TestKeysBindGangsThatGetDeviceIDs(t *testing.T) {
	const rule = `{"level": "kubernetes.io/hostname", "key": "k"}`
	for name, node := range map[string]string{"together": "large", "exclusive": "small"} {
		w := newDeviceWorld(t, map[string][]int{"large": {8, 4, 4}, "small": {4}})
		add := func(job string, gpus int) {
			w.addJob(job, 1, gpus, hardDomain)
			annotateGroup(w.groups[len(w.groups)-1], name, rule)
		}
		add("first", 8)
		add("second", 4)
		w.schedule(ours)
		want(t, name, w.nodesOf("second"), []string{node})
		want(t, "ids", len(w.domainsOf("")), 12)

		// The ledger must not keep the keys of gangs that have gone.
		w.remove("")
		w.groups = nil
		w.schedule(ours)
		add("third", 4)
		if name == "together" {
			w.pod("third-0").Spec.NodeSelector = map[string]string{corev1.LabelHostname: "small"}
		} else {
			add("fourth", 4)
		}
		want(t, "refusals", w.schedule(ours), map[string]string{})
	}
}

func TestAHolderGetsItsDeviceIDsAndLeavesNoHoldBehind(t *testing.T) {
	w := newDeviceWorld(t, map[string][]int{"a": {4, 4}, "b": {4, 4}})
	w.arguments["holdAfter"] = "1ns"
	w.addJob("old", 1, 4, hardDomain)
	w.schedule(ours)
	w.addJob("job", 4, 4, hardDomain)
	w.schedule(ours)
	w.schedule(ours)
	w.addJob("early", 1, 4, "")
	wantText(t, w.schedule(ours)["early"], "held for ns/job")
	w.remove("old")
	w.schedule(ours)
	want(t, "the holder", w.domainsOf("job"), slices.Concat(times(4, "a/d0"), times(4, "a/d1"), times(4, "b/d0"), times(4, "b/d1")))
	w.remove("job")
	w.schedule(ours)
	want(t, "afterwards", len(w.domainsOf("early")), 4)
	want(t, "held", w.count("gangfit_held_nodes"), 0)
}

func TestNoHoldWaitsForTheDevicesOfADaemonSet(t *testing.T) {
	w := newDeviceWorld(t, map[string][]int{"a": {4, 4}})
	w.arguments["holdAfter"] = "1ns"
	w.addJob("old", 1, 4, hardDomain)
	w.schedule(ours)
	w.addJob("job", 2, 4, hardDomain)
	w.schedule(ours)
	w.schedule(ours)
	want(t, "for a pod that ends", w.count("gangfit_held_nodes"), 1)
	w.pod("old-0").OwnerReferences = []metav1.OwnerReference{{Kind: "DaemonSet"}}
	w.schedule(ours)
	want(t, "for one that does not", w.count("gangfit_held_nodes"), 0)
}
