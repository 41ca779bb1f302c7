package volcano

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"volcano.sh/apis/pkg/apis/scheduling/v1beta1"
	"volcano.sh/volcano/pkg/scheduler/actions/gangpreempt"
	"volcano.sh/volcano/pkg/scheduler/api"
	"volcano.sh/volcano/pkg/scheduler/conf"
	"volcano.sh/volcano/pkg/scheduler/framework"
	"volcano.sh/volcano/pkg/scheduler/plugins/capacity"
	"volcano.sh/volcano/pkg/scheduler/util"
)

// addRunning adds a group with a pod on each of the nodes.
func (w *world) addRunning(name string, minMember int32, gpus int, nodes ...string) *v1beta1.PodGroup {
	for i, pod := range w.addPods(name, name, len(nodes), gpus) {
		runOn(pod, nodes[i])
	}
	group := w.addGroup(name, minMember, "", 0)
	group.Status.Phase = v1beta1.PodGroupRunning
	return group
}

// addUrgent adds "job", which has a high priority and needs all its pods in one rack.
func (w *world) addUrgent(pods, gpus int) []*corev1.Pod {
	w.addGroup("job", int32(pods), "hard", rackTier).Spec.PriorityClassName = "high"
	return w.addPods("job", "job", pods, gpus)
}

func (w *world) evict() outcome {
	w.t.Helper()
	return w.run(ours, w.extension.gangPreempt(), w.extension.gangReclaim())
}

// newCrowdedWorld has one victim that makes room, and eight that Volcano comes to first.
func newCrowdedWorld(t *testing.T) *world {
	w := newWorld(t, map[string][]int{"b0.r0": {8, 8}})
	w.addRunning("small", 1, 1, slices.Repeat([]string{"b0.r0.0"}, 8)...)
	w.addRunning("large", 1, 8, "b0.r0.1")
	w.addUrgent(1, 8)
	return w
}

func TestOneVictimWhereTheStockActionTakesMore(t *testing.T) {
	w := newCrowdedWorld(t)
	want(t, "stock", len(w.run(stock, gangpreempt.New()).evicted), 8)
	got := w.evict()
	want(t, "evicted", got.evicted, []string{"large-0"})
	want(t, "nominated", got.nominated, map[string]string{"job-0": "b0.r0.1"})
	want(t, "victims", w.count("gangfit_victims_total", "active"), 1)
}

func TestAJobWithNoTopologyEvictsNoMoreThanItsMinimumNeeds(t *testing.T) {
	w := newCrowdedWorld(t)
	w.groups[2].Spec.NetworkTopology = nil
	w.addPods("job", "spare", 1, 8)
	got := w.evict()
	want(t, "evicted", got.evicted, []string{"large-0"})
	want(t, "pipelined", len(got.pipelined), 1)
}

func TestShadowModeAndOtherQueuesLeaveEvictionToVolcano(t *testing.T) {
	for counted, arguments := range []framework.Arguments{{"queues": "another"}, {"shadow": true}} {
		w := newCrowdedWorld(t)
		w.arguments = arguments
		want(t, "evicted", len(w.evict().evicted), 8)
		want(t, "victims", w.count("gangfit_victims_total"), counted)
	}
}

func TestTheCheapestRackWinsWhereverItIs(t *testing.T) {
	const count = 12
	racks := map[string][]int{}
	for r := range count {
		racks[fmt.Sprintf("b0.r%02d", r)] = []int{8, 8}
	}
	for _, cheap := range []string{"b0.r00", "b0.r08", "b0.r11"} {
		w := newWorld(t, racks)
		for rack := range racks {
			if rack == cheap {
				w.addRunning("cheap", 0, 8, rack+".0", rack+".1")
			} else {
				w.addRunning(rack, 0, 4, rack+".0", rack+".0", rack+".1", rack+".1")
			}
		}
		w.addUrgent(2, 8)
		got := w.evict()
		want(t, "evicted", got.evicted, []string{"cheap-0", "cheap-1"})
		want(t, "nominated", slices.Sorted(maps.Values(got.nominated)), []string{cheap + ".0", cheap + ".1"})
	}
}

func TestALowerPriorityGoesBeforeFewerPods(t *testing.T) {
	w := newCrowdedWorld(t)
	w.groups[1].Spec.PriorityClassName = "middle"
	want(t, "nominated", w.evict().nominated, map[string]string{"job-0": "b0.r0.0"})
}

func TestAVictimGangLosesItsSurplusOrGoesWhole(t *testing.T) {
	for _, each := range []struct {
		minMember   int32
		byRole      map[string]int32
		wholeBundle bool
		evicted     []string
	}{
		{3, nil, true, []string{"old-0", "old-1", "old-2"}},
		{2, nil, true, []string{"old-0"}},
		{3, map[string]int32{"old": 3}, true, []string{"old-0", "old-1", "old-2"}},
		{2, map[string]int32{"old": 2}, true, []string{"old-0"}},
		{3, nil, false, nil},
		{2, nil, false, []string{"old-0"}},
		{4, nil, true, []string{"old-0"}}, // it is below its minimum already
	} {
		t.Run(fmt.Sprint(each.minMember, each.byRole, each.wholeBundle), func(t *testing.T) {
			w := newWorld(t, map[string][]int{"b0.r0": {8}, "b0.r1": {4, 4}})
			w.actions = []conf.Configuration{{Name: "gangpreempt", Arguments: map[string]any{"allowWholeBundle": each.wholeBundle}}}
			w.addRunning("old", each.minMember, 4, "b0.r0.0", "b0.r1.0", "b0.r1.1").Spec.MinTaskMember = each.byRole
			w.addUrgent(1, 8)
			want(t, "evicted", w.evict().evicted, each.evicted)
			want(t, "undecided", w.count("gangfit_eviction_plans_total", "undecided"), 0)
		})
	}
}

func TestAnySurplusSubGroupGoesWhole(t *testing.T) {
	for _, inTheWay := range []string{"a", "b"} {
		w := newWorld(t, map[string][]int{"b0.r0": {8, 4}, "b0.r1": {4, 4}})
		w.addGroup("old", 2, "", 0, policy("copy", rackTier, 2, 1))
		for _, name := range []string{"a", "b"} {
			rack := map[bool]string{true: "b0.r0", false: "b0.r1"}[name == inTheWay]
			for i, pod := range w.addPods("old", name, 2, 4, "copy", name) {
				runOn(pod, fmt.Sprint(rack, ".", i))
			}
		}
		w.addUrgent(1, 8)
		want(t, "evicted", w.evict().evicted, []string{inTheWay + "-0", inTheWay + "-1"})
	}
}

func TestNothingIsEvictedWhenItCannotHelp(t *testing.T) {
	for name, protect := range map[string]func(*world){
		"not preemptable": func(w *world) { w.pod("b-0").Annotations[v1beta1.PodPreemptable] = "false" },
		"its group is not": func(w *world) {
			w.groups[1].Annotations = map[string]string{v1beta1.PodPreemptable: "false"}
		},
		"critical":       func(w *world) { w.pod("b-0").Spec.PriorityClassName = "system-node-critical" },
		"equal priority": func(w *world) { w.groups[1].Spec.PriorityClassName = "high" },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, map[string][]int{"b0.r0": {8, 8}, "b0.r1": {8}})
			w.addRunning("a", 0, 8, "b0.r0.0", "b0.r1.0")
			w.addRunning("b", 1, 8, "b0.r0.1")
			w.addUrgent(2, 8)
			protect(w)
			got := w.evict()
			want(t, "evicted", got.evicted, nil)
			want(t, "pipelined", len(got.pipelined), 0)
			want(t, "proofs", w.count("gangfit_eviction_plans_total", "infeasible"), 1)
		})
	}
}

func TestPredicatesSeeTheNodeWithoutItsVictims(t *testing.T) {
	w := newWorld(t, map[string][]int{"b0.r0": {8, 8}})
	w.addRunning("cheap", 1, 8, "b0.r0.0")
	w.addRunning("stays", 1, 0, "b0.r0.0").Spec.PriorityClassName = "high"
	w.addRunning("costly", 0, 4, "b0.r0.1", "b0.r0.1")
	w.addUrgent(1, 8)
	for _, name := range []string{"stays-0", "costly-0", "job-0"} {
		w.pod(name).Spec.Containers[0].Ports = []corev1.ContainerPort{{HostPort: 80}}
	}
	want(t, "evicted", w.evict().evicted, []string{"costly-0", "costly-1"})
	want(t, "placed", w.count("gangfit_eviction_plans_total", "placed"), 1)
}

func TestAJobThatLacksOnlyQuotaEvictsForIt(t *testing.T) {
	w := newWorld(t, map[string][]int{"b0.r0": {8, 8}})
	w.queue.Spec.Capability = api.BuildResourceListWithGPU("100", "1Ti", "8")
	w.addRunning("old", 1, 8, "b0.r0.0")
	w.addUrgent(1, 8)
	want(t, "evicted", w.evict().evicted, []string{"old-0"})
	want(t, "fallbacks", w.count("gangfit_eviction_plans_total", "HostRefused"), 0)
}

func TestReclaimHonoursTheQueues(t *testing.T) {
	gpus := func(count int) corev1.ResourceList {
		return api.BuildResourceListWithGPU("100", "1Ti", fmt.Sprint(count))
	}
	for name, each := range map[string]struct {
		deserved    int // GPUs of the lender
		reclaimable bool
		evicted     []string
	}{
		"over its share":         {8, true, []string{"lent-2", "lent-3"}},
		"can spare only one pod": {12, true, nil},
		"within its share":       {16, true, nil},
		"not reclaimable":        {8, false, nil},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, map[string][]int{"b0.r0": {4, 4, 8}, "b0.r1": {8}})
			w.sharer, w.queue.Spec.Deserved = capacity.PluginName, gpus(8)
			lender, owner := util.BuildQueue("lender", 1, nil), util.BuildQueue("owner", 1, nil)
			lender.Spec.Deserved, lender.Spec.Reclaimable, owner.Spec.Deserved = gpus(each.deserved), &each.reclaimable, gpus(8)
			w.others = []*v1beta1.Queue{lender, owner}
			w.addRunning("lent", 0, 4, "b0.r0.0", "b0.r0.1", "b0.r0.2", "b0.r0.2").Spec.Queue = lender.Name
			w.addRunning("owned", 1, 8, "b0.r1.0").Spec.Queue = owner.Name
			w.addUrgent(1, 8)
			got := w.evict()
			want(t, "evicted", got.evicted, each.evicted)
			want(t, "nominated", len(got.nominated), len(each.evicted)/2)
		})
	}
}

func TestLaterSessionsEvictNoMore(t *testing.T) {
	w := newCrowdedWorld(t)
	first := w.evict()
	want(t, "at first", first.evicted, []string{"large-0"})
	w.pod("large-0").DeletionTimestamp = new(metav1.Now())
	w.pod("job-0").Status.NominatedNodeName = first.nominated["job-0"]

	second := w.evict()
	want(t, "then", second.evicted, nil)
	want(t, "pipelined", second.pipelined, first.nominated)

	w.pods = slices.DeleteFunc(w.pods, func(pod *corev1.Pod) bool { return pod.DeletionTimestamp != nil })
	last := w.evict()
	want(t, "at last", last.evicted, nil)
	want(t, "bound", last.bound, first.nominated)
}

func TestTwoJobsOfOneSessionShareNoVictim(t *testing.T) {
	w := newCrowdedWorld(t)
	w.addGroup("next", 1, "hard", rackTier).Spec.PriorityClassName = "high"
	w.addPods("next", "next", 1, 8)
	got := w.evict()
	want(t, "evicted", len(got.evicted), 9)
	want(t, "nominated", slices.Sorted(maps.Values(got.nominated)), []string{"b0.r0.0", "b0.r0.1"})
}

func TestVictimsMayHoldDeviceIDs(t *testing.T) {
	w := newDeviceWorld(t, map[string][]int{"n0": {8}, "n1": {8}})
	w.addJob("large", 1, 8, devicePolicy("hard", ""))
	w.schedule(ours)
	w.addJob("small", 4, 2, "")
	w.schedule(ours)
	w.addGroup("job", 1, "", 0).Spec.PriorityClassName = "high"
	w.addPods("job", "job", 1, 8)
	want(t, "evicted", w.evict().evicted, []string{"large-0"})
	want(t, "placed", w.count("gangfit_eviction_plans_total", "placed"), 1)
}

func TestVictimsAndTheJobThatEvictsThemMayHaveShares(t *testing.T) {
	w := newSharedWorld(t, map[string][]int{"b0.r0": {1}})
	w.addTenant("old", "b0.r0.0/0", cardMemory).Spec.Containers[0].Resources.Requests[corev1.ResourceCPU] =
		w.nodes[0].Status.Allocatable[corev1.ResourceCPU]
	w.addUrgent(1, 0)
	want(t, "evicted", w.evict().evicted, []string{"old-0"})
	want(t, "placed", w.count("gangfit_eviction_plans_total", "placed"), 1)

	w.restart()
	w.pods, w.groups = w.pods[:1], w.groups[:1]
	w.addShared("job", "hard", 1, vgpuOf(cardMemory))
	w.groups[1].Spec.PriorityClassName = "high"
	want(t, "evicted for shares", w.evict().evicted, []string{"old-0"})
	want(t, "placed with shares", w.count("gangfit_eviction_plans_total", "placed"), 1)
}

// A step is an action that a test makes up.
type step func(*framework.Session)

func (step) Name() string                         { return "step" }
func (step) Initialize()                          {}
func (s step) Execute(session *framework.Session) { s(session) }
func (step) UnInitialize()                        {}

func TestAPipelinedPodIsNoSurplus(t *testing.T) {
	w := newWorld(t, map[string][]int{"b0.r0": {8}, "b0.r1": {4, 4}})
	w.addRunning("old", 2, 4, "b0.r0.0", "b0.r1.0")
	w.addPods("old", "extra", 1, 4)[0].Spec.NodeSelector = map[string]string{"keeps": "allocate off"}
	w.addUrgent(1, 8)
	pipeline := step(func(session *framework.Session) {
		for _, task := range session.Jobs["ns/old"].TaskStatusIndex[api.Pending] {
			want(t, "error", framework.NewStatement(session).Pipeline(task, "b0.r1.1", false), nil)
		}
	})
	want(t, "evicted", w.run(ours, pipeline, w.extension.gangPreempt()).evicted, []string{"old-0", "old-1"})
}

// The sla plugin calls any job pipelined once it has waited long enough.
func TestNothingIsEvictedForAGangThatQuotaCutsShort(t *testing.T) {
	w := newWorld(t, map[string][]int{"b0.r0": {8, 8}})
	w.queue.Spec.Capability = api.BuildResourceListWithGPU("100", "1Ti", "8")
	w.addRunning("old", 1, 8, "b0.r0.0")
	w.addUrgent(2, 8)
	overdue := step(func(session *framework.Session) {
		session.AddJobPipelinedFn("gang", func(any) int { return 1 })
	})
	want(t, "evicted", w.run(ours, overdue, w.extension.gangPreempt()).evicted, nil)
	want(t, "fallbacks", w.count("gangfit_eviction_plans_total", "HostRefused"), 1)
}

func TestATrialLeavesItsVictimsAsTheyWere(t *testing.T) {
	w := newWorld(t, map[string][]int{"b0.r0": {8, 8}})
	w.addRunning("cheap", 1, 8, "b0.r0.0")
	w.pod("cheap-0").Status.Phase = corev1.PodPending // it is only bound
	w.addRunning("costly", 0, 4, "b0.r0.1", "b0.r0.1")
	w.addUrgent(1, 8)
	seen := step(func(session *framework.Session) {
		want(t, "bound", len(session.Jobs["ns/cheap"].TaskStatusIndex[api.Bound]), 1)
		want(t, "pods that the predicates see", len(session.NodeMap["b0.r0.0"].GetPods()), 1)
	})
	refuse := step(func(session *framework.Session) {
		session.AddPredicateFn("gang", func(_ *api.TaskInfo, node *api.NodeInfo) error {
			if node.Name == "b0.r0.0" {
				return errors.New("refused")
			}
			return nil
		})
	})
	want(t, "evicted", w.run(ours, refuse, w.extension.gangPreempt(), seen).evicted, []string{"costly-0", "costly-1"})
	want(t, "replans", w.count("gangfit_replans_total"), 1)
}

func TestShadowModeTriesNoEviction(t *testing.T) {
	w := newCrowdedWorld(t)
	w.arguments = framework.Arguments{"shadow": true}
	watch := step(func(session *framework.Session) {
		session.AddEventHandler(&framework.EventHandler{DeallocateFunc: func(event *framework.Event) {
			if event.Task.Name == "large-0" {
				t.Error("the plugin's victim was taken off its node")
			}
		}})
	})
	w.run(ours, watch, w.extension.gangPreempt())
	want(t, "victims", w.count("gangfit_victims_total", "shadow"), 1)
}

func TestAVictimWithAPodOnAnUnlistedNodeStopsNoSearch(t *testing.T) {
	w := newCrowdedWorld(t)
	w.addRunning("torn", 2, 0, "b0.r0.0", "not-ready")
	want(t, "evicted", w.evict().evicted, []string{"large-0"})
	want(t, "placed", w.count("gangfit_eviction_plans_total", "placed"), 1)

	w = newWorld(t, map[string][]int{"b0.r0": {8}})
	w.actions = []conf.Configuration{{Name: "gangpreempt", Arguments: map[string]any{"allowWholeBundle": false}}}
	w.addRunning("torn", 2, 8, "b0.r0.0", "not-ready")
	w.addUrgent(1, 8)
	want(t, "left in part", w.evict().evicted, nil)
	want(t, "proofs", w.count("gangfit_eviction_plans_total", "infeasible"), 1)
}
