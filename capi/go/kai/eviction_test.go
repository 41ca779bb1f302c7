package kai

import (
	"testing"

	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/pod_status"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/topology_info"
)

func TestSimulationsEvictForAGangThatOnlyWeCanPlace(t *testing.T) {
	for action, queue := range map[string]string{"preempt": "a", "reclaim": "borrower"} {
		t.Run(action, func(t *testing.T) {
			w := newWorld(t, map[string][]int{"b0.r0": {8, 2}})
			victim := w.add(group{name: "victim", pods: 1, gpus: 8, on: []string{"b0.r0.0"}})
			victim.queue, victim.priority = queue, 10
			w.add(group{name: "job", rule: required("rack"), groups: []group{
				{name: "leader", pods: 2, gpus: 1}, {name: "worker", pods: 1, gpus: 8},
			}})
			want(t, "stock", len(w.run(withStock, action).nodes("job", pod_status.Pipelined, "")), 0)

			got := w.run(withOurs, action)
			want(t, "evicted", got.nodes("victim", pod_status.Releasing, ""), []string{"b0.r0.0"})
			want(t, "pipelined", got.nodes("job", pod_status.Pipelined, ""), []string{"b0.r0.0", "b0.r0.1", "b0.r0.1"})
			want(t, "fallbacks", w.count("gangfit_fallbacks_total"), 0)
		})
	}
}

func TestAVictimThatStillFitsStaysWhereItIs(t *testing.T) {
	w := newWorld(t, map[string][]int{"b0.r0": {8}, "b0.r1": {2}, "b0.r2": {4}})
	// KAI's simulation evicts both gangs from the large node. A fresh plan would bring the bystander
	// together in one rack, and so restart it.
	bystander := w.add(group{name: "bystander", pods: 2, gpus: 2, on: []string{"b0.r0.0", "b0.r1.0"},
		rule: &topology_info.TopologyConstraintInfo{Topology: "network", PreferredLevel: "rack"}})
	bystander.priority = 5
	w.add(group{name: "victim", pods: 1, gpus: 5, on: []string{"b0.r0.0"}}).priority = 10
	w.add(group{name: "job", rule: required("rack"), pods: 1, gpus: 6})
	got := w.run(withOurs, "preempt")
	want(t, "pipelined", got.nodes("job", pod_status.Pipelined, ""), []string{"b0.r0.0"})
	want(t, "bystander", got.nodes("bystander", pod_status.Running, ""), []string{"b0.r0.0", "b0.r1.0"})
}

func TestConsolidationMovesAPodOutOfTheWay(t *testing.T) {
	w := newWorld(t, map[string][]int{"b0.r0": {8, 8}, "b0.r1": {4}})
	w.add(group{name: "small", rule: required("rack"), pods: 1, gpus: 4, on: []string{"b0.r0.0"}})
	w.add(group{name: "job", rule: required("rack"), pods: 2, gpus: 8})
	got := w.run(withOurs, "consolidation")
	want(t, "job", got.nodes("job", pod_status.Pipelined, ""), []string{"b0.r0.0", "b0.r0.1"})
	want(t, "small", got.nodes("small", pod_status.Pipelined, ""), []string{"b0.r1.0"})
}

func TestFailedSimulationsLeaveNoTrace(t *testing.T) {
	w := newWorld(t, map[string][]int{"b0.r0": {8, 8}, "b0.r1": {8, 8}})
	w.add(group{name: "victim", pods: 3, gpus: 8, on: []string{"b0.r0.0", "b0.r0.1", "b0.r1.0"}}).priority = 10
	w.add(group{name: "large", rule: required("rack"), pods: 3, gpus: 8}).priority = 60
	got := w.run(withOurs, "preempt")
	want(t, "running", len(got.nodes("victim", pod_status.Running, "")), 3)

	w.add(group{name: "job", rule: required("rack"), pods: 1, gpus: 8})
	want(t, "next session", w.run(withOurs).bound(""), []string{"b0.r1.1"})
	want(t, "fallbacks", w.count("gangfit_fallbacks_total"), 0)
}
