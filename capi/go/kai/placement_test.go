package kai

import (
	"testing"

	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/pod_status"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/topology_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/test_utils/tasks_fake"
	corev1 "k8s.io/api/core/v1"
)

func TestPlacesSiblingsThatTheStockPluginLeavesPending(t *testing.T) {
	// Taking the tightest rack for the first sub-group leaves none for the two after it.
	w := newWorld(t, map[string][]int{"b0.r0": {8, 8, 8, 8}, "b0.r1": {8, 8, 8}})
	w.add(group{name: "job", rule: required("block"), groups: []group{
		{name: "a0", rule: required("rack"), pods: 2, gpus: 8},
		{name: "a1", rule: required("rack"), pods: 2, gpus: 8},
		{name: "b", rule: required("rack"), pods: 3, gpus: 8},
	}})
	want(t, "stock", len(w.run(withStock).bound("")), 0)
	got := w.run(withOurs)
	want(t, "a", got.bound("a"), []string{"b0.r0.0", "b0.r0.1", "b0.r0.2", "b0.r0.3"})
	want(t, "b", got.bound("b"), []string{"b0.r1.0", "b0.r1.1", "b0.r1.2"})
}

func TestPlacesMixedSizesThatTheStockPluginLeavesPending(t *testing.T) {
	w := newWorld(t, map[string][]int{"b0.r0": {8, 2}})
	w.add(group{name: "job", rule: required("rack"), groups: []group{
		{name: "leader", pods: 2, gpus: 1}, {name: "worker", pods: 1, gpus: 8},
	}})
	want(t, "stock", len(w.run(withStock).bound("")), 0)
	want(t, "ours", w.run(withOurs).bound(""), []string{"b0.r0.0", "b0.r0.1", "b0.r0.1"})
}

func TestUsesFewerRacksThanTheStockPlugin(t *testing.T) {
	w := newWorld(t, map[string][]int{
		"b0.r0": {8}, "b0.r1": {8}, "b0.r2": {8}, "b0.r3": {8}, "b0.r4": {8}, "b0.r5": {8},
		"b1.r0": {8, 8, 8, 8}, "b1.r1": {8, 8, 8, 8}, "b1.r2": {8},
	})
	w.add(group{name: "job", pods: 6, gpus: 8,
		rule: &topology_info.TopologyConstraintInfo{Topology: "network", PreferredLevel: "rack"}})
	want(t, "stock", len(racksOf(w.run(withStock).bound(""))), 6)
	want(t, "ours", racksOf(w.run(withOurs).bound("")), []string{"b1.r0", "b1.r1"})
}

func TestAnyOfTheSubGroupsMayMeetTheMinimum(t *testing.T) {
	w := newWorld(t, map[string][]int{"b0.r0": {8, 8}, "b0.r1": {8, 8}})
	copyOf := func(name string, workers int) group {
		return group{name: name, rule: required("rack"), groups: []group{
			{name: name + "-leader", pods: 1, gpus: 8}, {name: name + "-worker", pods: workers, gpus: 8},
		}}
	}
	w.add(group{name: "job", rule: required("block"), least: 2, groups: []group{copyOf("a", 2), copyOf("b", 1), copyOf("c", 1)}})
	want(t, "stock", len(w.run(withStock).bound("")), 0)
	got := w.run(withOurs)
	want(t, "pods", []int{len(got.bound("a")), len(got.bound("b")), len(got.bound("c"))}, []int{0, 2, 2})
	want(t, "racks", []int{len(racksOf(got.bound("b"))), len(racksOf(got.bound("c")))}, []int{1, 1})
}

func TestKAIsOwnChoiceStandsWhereItFits(t *testing.T) {
	w := newWorld(t, map[string][]int{"b0.r0": {8}})
	w.limit = 4 // which the sub-group with more pods would pass
	w.add(group{name: "job", rule: required("rack"), least: 1, groups: []group{
		{name: "a", pods: 1, gpus: 2}, {name: "b", pods: 4, gpus: 2},
	}})
	want(t, "a", w.run(withOurs).bound("a"), []string{"b0.r0.0"})
}

func TestAnElasticGangGoesWhereItCanGrow(t *testing.T) {
	w := newWorld(t, map[string][]int{"b0.r0": {8, 8}, "b0.r1": {8, 8, 8, 8}})
	w.add(group{name: "job", rule: required("rack"), least: 2, pods: 5, gpus: 8})
	want(t, "stock", len(w.run(withStock).bound("")), 2)
	want(t, "ours", w.run(withOurs).bound(""), []string{"b0.r1.0", "b0.r1.1", "b0.r1.2", "b0.r1.3"})
	want(t, "plans", w.count("gangfit_plans_total", "placed"), 1)
}

func TestOneGangKeepsTwoTopologies(t *testing.T) {
	w := newWorld(t, map[string][]int{"b0.r0": {8, 8, 8}, "b0.r1": {8, 8, 8}})
	for node, feed := range map[string]string{"b0.r0.0": "x", "b0.r0.1": "y", "b0.r1.0": "x", "b0.r1.2": "x"} {
		w.nodes[node].Labels["feed"] = feed
	}
	w.add(group{name: "job", rule: required("rack"), groups: []group{
		{name: "any", pods: 1, gpus: 8},
		{name: "fed", pods: 2, gpus: 8, rule: &topology_info.TopologyConstraintInfo{Topology: "power", RequiredLevel: "feed"}},
	}})
	got := w.run(withOurs)
	want(t, "fed", got.bound("fed"), []string{"b0.r1.0", "b0.r1.2"})
	want(t, "any", got.bound("any"), []string{"b0.r1.1"})
	want(t, "fallbacks", w.count("gangfit_fallbacks_total"), 0)
}

func TestANodeThatLacksAnyLevelIsOutsideTheTopology(t *testing.T) {
	w := newWorld(t, map[string][]int{"b0.r0": {8, 8}, "b1.r0": {8, 8, 8}})
	delete(w.nodes["b0.r0.0"].Labels, "rack")
	w.add(group{name: "job", rule: required("block"), pods: 2, gpus: 8})
	want(t, "racks", racksOf(w.run(withOurs).bound("")), []string{"b1.r0"})
}

func TestALostPodReturnsToItsRack(t *testing.T) {
	w := newWorld(t, map[string][]int{"b0.r0": {8}, "b0.r1": {8, 8, 8, 8}})
	w.add(group{name: "job", rule: required("rack"), pods: 2, gpus: 8, on: []string{"b0.r1.0"}})
	want(t, "nodes", w.run(withOurs).bound(""), []string{"b0.r1.1"})
}

func TestReleasingRoomIsWaitedForOnlyIfItMustBe(t *testing.T) {
	w := newWorld(t, map[string][]int{"b0.r0": {8, 8}, "b0.r1": {8, 8, 8}})
	w.add(group{name: "old", pods: 1, gpus: 8, on: []string{"b0.r0.0"},
		edit: func(task *tasks_fake.TestTaskBasic) { task.State = pod_status.Releasing }})
	w.add(group{name: "job", rule: required("rack"), pods: 2, gpus: 8})
	want(t, "idle", racksOf(w.run(withOurs).bound("")), []string{"b0.r1"})
	w.add(group{name: "busy", pods: 2, gpus: 8, on: []string{"b0.r1.0", "b0.r1.1"}})
	want(t, "pipelined", w.run(withOurs).nodes("job", pod_status.Pipelined, ""), []string{"b0.r0.0", "b0.r0.1"})
}

func TestTheReasonReachesTheJobOnce(t *testing.T) {
	w := newWorld(t, map[string][]int{"b0.r0": {8, 8}, "b0.r1": {8, 8, 8}})
	w.add(group{name: "small", pods: 1, gpus: 1, on: []string{"b0.r0.0"}}).priority = 10
	w.add(group{name: "job", rule: required("rack"), pods: 4, gpus: 8})
	want(t, "reasons", w.run(withOurs, "consolidation", "reclaim", "preempt").reasons(),
		[]string{"NoDomainFits: ns/job needs 4 pods in one rack; the best rack, b0/r1, holds 3"})
}

func TestOnlyPodsThatTolerateACordonGoOnItsNode(t *testing.T) {
	w := newWorld(t, map[string][]int{"b0.r0": {8, 8}})
	node := w.nodes["b0.r0.1"]
	node.Unschedulable = true
	w.nodes["b0.r0.1"] = node
	job := w.add(group{name: "job", rule: required("rack"), pods: 2, gpus: 8})
	want(t, "without the toleration", w.run(withOurs).bound(""), nil)

	job.tolerations = []corev1.Toleration{{Key: corev1.TaintNodeUnschedulable, Operator: corev1.TolerationOpExists}}
	want(t, "with it", w.run(withOurs).bound(""), []string{"b0.r0.0", "b0.r0.1"})
	want(t, "replans", w.count("gangfit_replans_total"), 0)
	want(t, "fallbacks", w.count("gangfit_fallbacks_total"), 0)
}
