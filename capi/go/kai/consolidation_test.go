package kai

import (
	"fmt"
	"slices"
	"testing"

	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/pod_status"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/topology_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/test_utils/tasks_fake"
)

var fewRacks = &topology_info.TopologyConstraintInfo{Topology: "network", PreferredLevel: "rack"}

// disturbed counts the running pods that a session has evicted, whether or not it found them another node.
func (o outcome) disturbed() (pods int) {
	for _, job := range o {
		for _, task := range job.GetAllPodsMap() {
			if task.Pod.Spec.NodeName != "" && task.Status != pod_status.Running {
				pods++
			}
		}
	}
	return pods
}

func TestConsolidationDoesNotMoveAGangOntoItsSpare(t *testing.T) {
	// KAI simulates the older job first.
	for _, order := range [][]string{{"serve", "job"}, {"job", "serve"}} {
		w := newWorld(t, map[string][]int{"b0.r0": {8, 8}})
		for _, name := range order {
			if name == "job" {
				w.add(group{name: name, pods: 1, gpus: 8})
			} else {
				w.add(group{name: name, rule: required("rack"), pods: 1, gpus: 8, on: []string{"b0.r0.0"}}).annotations =
					map[string]string{"gangfit.github.io/spares": "1"}
			}
		}
		got := w.run(withOurs, "consolidation")
		want(t, "held nodes", w.count("gangfit_held_nodes"), 1)
		want(t, "disturbed", got.disturbed(), 0)
	}
}

func TestConsolidationMovesTheFewestPodsThatFitElsewhere(t *testing.T) {
	const many = 2 * maxMoveSearches
	w := newWorld(t, map[string][]int{"b0.r0": slices.Repeat([]int{8}, many), "b0.r1": {8}, "b0.r2": {8}, "b0.r3": {4, 4}, "b0.r4": {8}})
	for i := range many {
		w.add(group{name: fmt.Sprint("large", i), pods: 1, gpus: 6, on: []string{fmt.Sprint("b0.r0.", i)}})
	}
	// This pod would fit elsewhere, but selects its own node.
	w.add(group{name: "pinned", pods: 1, gpus: 4, on: []string{"b0.r4.0"},
		edit: func(task *tasks_fake.TestTaskBasic) { task.NodeAffinityNames = []string{"b0.r4.0"} }})
	for _, name := range []string{"a", "b"} {
		w.add(group{name: name, pods: 1, gpus: 3, on: []string{"b0.r1.0"}})
	}
	for _, name := range []string{"c", "d", "e"} {
		w.add(group{name: name, pods: 1, gpus: 2, on: []string{"b0.r2.0"}})
	}
	w.add(group{name: "job", rule: required("rack"), pods: 1, gpus: 8})
	got := w.run(withOurs, "consolidation")
	want(t, "job", got.nodes("job", pod_status.Pipelined, ""), []string{"b0.r1.0"})
	want(t, "disturbed", got.disturbed(), 2)
	want(t, "left without a node", got.evicted(), nil)
	want(t, "held until the pods have left", w.count("gangfit_held_nodes"), 1)
}

func TestConsolidationScattersNoGang(t *testing.T) {
	newWorldWith := func(racks map[string][]int) *world {
		racks["b0.r0"] = []int{8, 8}
		w := newWorld(t, racks)
		w.add(group{name: "job", rule: required("rack"), pods: 2, gpus: 8})
		w.add(group{name: "compact", rule: fewRacks, pods: 2, gpus: 6, on: []string{"b0.r0.0", "b0.r0.1"}})
		return w
	}
	apart := newWorldWith(map[string][]int{"b0.r1": {6}, "b0.r2": {6}})
	want(t, "stock", apart.run(withStock, "consolidation").disturbed(), 2)
	want(t, "disturbed", apart.run(withOurs, "consolidation").disturbed(), 0)

	got := newWorldWith(map[string][]int{"b0.r1": {6, 6}}).run(withOurs, "consolidation")
	want(t, "moved to one rack", got.nodes("compact", pod_status.Pipelined, ""), []string{"b0.r1.0", "b0.r1.1"})
}

func TestAGangMovesWholeOrNotAtAll(t *testing.T) {
	for action, disturbed := range map[string]int{"consolidation": 0, "preempt": 2} {
		w := newWorld(t, map[string][]int{"b0.r0": {8}, "b0.r1": {4}, "b0.r2": {4}})
		w.add(group{name: "victim", rule: fewRacks, pods: 2, gpus: 4, on: []string{"b0.r0.0", "b0.r1.0"}}).priority = 10
		w.add(group{name: "job", rule: required("rack"), pods: 1, gpus: 8})
		want(t, action, w.run(withOurs, action).disturbed(), disturbed)
	}
}

func TestConsolidationMovesAGangForAPodWithNoTopology(t *testing.T) {
	w := newWorld(t, map[string][]int{"b0.r0": {8}, "b0.r1": {4}})
	w.add(group{name: "job", pods: 1, gpus: 8})
	w.add(group{name: "small", rule: required("rack"), pods: 1, gpus: 4, on: []string{"b0.r0.0"}})
	want(t, "small", w.run(withOurs, "consolidation").nodes("small", pod_status.Pipelined, ""), []string{"b0.r1.0"})
}
