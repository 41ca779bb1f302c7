package kai

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/pod_status"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/topology_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/test_utils/tasks_fake"
	"github.com/kai-scheduler/api/scheduling/v2alpha2"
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

func (o outcome) evicted() (nodes []string) {
	for job := range o {
		nodes = append(nodes, o.nodes(job, pod_status.Releasing, "")...)
	}
	slices.Sort(nodes)
	return nodes
}

// newCrowdedWorld has full racks. Each has four victims, but the cheap one has two.
func newCrowdedWorld(t *testing.T, queue, cheap string) *world {
	racks := map[string][]int{"b0.r0": {8, 8}, "b0.r1": {8, 8}, "b0.r2": {8, 8}}
	w := newWorld(t, racks)
	for node := range w.nodes {
		count := 2
		if strings.HasPrefix(node, cheap) {
			count = 1
		}
		for i := range count {
			victim := w.add(group{name: fmt.Sprint(node, "-", i), pods: 1, gpus: 8 / count, on: []string{node}})
			victim.queue, victim.priority = queue, 10
		}
	}
	w.add(group{name: "job", rule: required("rack"), pods: 2, gpus: 8})
	return w
}

// everEvictsMore reports whether a session misses the cheap rack. KAI's own choice of victims
// differs from run to run, and may hit that rack several times by chance.
func everEvictsMore(session func(cheap string) outcome) bool {
	for i := range 21 {
		if len(session(fmt.Sprint("b0.r", i%3)).evicted()) > 2 {
			return true
		}
	}
	return false
}

func TestTheCheapestRackWinsWhereverItIs(t *testing.T) {
	for action, queue := range map[string]string{"preempt": "a", "reclaim": "borrower"} {
		t.Run(action, func(t *testing.T) {
			for _, cheap := range []string{"b0.r0", "b0.r1", "b0.r2"} {
				w := newCrowdedWorld(t, queue, cheap)
				got := w.run(withOurs, action)
				want(t, "evicted", got.evicted(), []string{cheap + ".0", cheap + ".1"})
				want(t, "pipelined", got.nodes("job", pod_status.Pipelined, ""), got.evicted())
				want(t, "searches", w.count("gangfit_eviction_plans_total"), 1)
			}
			want(t, "the stock plugins take more", everEvictsMore(func(cheap string) outcome {
				return newCrowdedWorld(t, queue, cheap).run(withStock, action)
			}), true)
		})
	}
}

func TestShadowModeProposesNoVictims(t *testing.T) {
	want(t, "KAI takes more", everEvictsMore(func(cheap string) outcome {
		w := newCrowdedWorld(t, "a", cheap)
		w.arguments = map[string]string{"shadow": "true"}
		got := w.run(withOurs, "preempt")
		want(t, "victims", w.count("gangfit_victims_total", "shadow"), 2)
		return got
	}), true)
}

func TestAVictimGangLosesItsSurplusOrGoesWhole(t *testing.T) {
	nodes := []string{"b0.r0.0", "b0.r1.0", "b0.r1.1"}
	for least, evicted := range map[int32][]string{2: nodes[:1], 3: nodes} {
		w := newWorld(t, map[string][]int{"b0.r0": {8}, "b0.r1": {4, 4}})
		w.add(group{name: "victim", pods: 3, least: least, gpus: 4, on: nodes}).priority = 10
		w.add(group{name: "job", rule: required("rack"), pods: 1, gpus: 8})
		want(t, "evicted", w.run(withOurs, "preempt").evicted(), evicted)
		want(t, "victims", w.count("gangfit_victims_total"), len(evicted))
	}
}

func TestReclaimSparesAQueueWithinItsShare(t *testing.T) {
	w := newCrowdedWorld(t, "a", "b0.r0")
	w.jobs[len(w.jobs)-1].queue = "borrower"
	want(t, "evicted", w.run(withOurs, "reclaim").evicted(), nil)
}

func TestNothingMoreIsEvictedWhileVictimsLeave(t *testing.T) {
	w := newCrowdedWorld(t, "a", "b0.r1")
	for _, victim := range w.jobs {
		if strings.HasPrefix(victim.name, "b0.r1") {
			victim.edit = func(task *tasks_fake.TestTaskBasic) { task.State = pod_status.Releasing }
		}
	}
	got := w.run(withOurs, "preempt")
	want(t, "leaving", got.evicted(), []string{"b0.r1.0", "b0.r1.1"})
	want(t, "pipelined", got.nodes("job", pod_status.Pipelined, ""), got.evicted())
}

func TestALeaderIsNoSurplus(t *testing.T) {
	nodes := []string{"b0.r0.0", "b0.r1.0", "b0.r1.1"}
	for leader, victims := range map[string]int{nodes[0]: len(nodes), nodes[1]: 1} {
		w := newWorld(t, map[string][]int{"b0.r0": {8}, "b0.r1": {4, 4}})
		w.add(group{name: "victim", pods: 3, least: 2, gpus: 4, on: nodes, edit: func(task *tasks_fake.TestTaskBasic) {
			if task.NodeName == leader {
				task.Priority = new(1)
			}
		}}).priority = 10
		w.add(group{name: "job", rule: required("rack"), pods: 1, gpus: 8})
		got := w.run(withOurs, "preempt")
		want(t, "victims", w.count("gangfit_victims_total"), victims)
		want(t, "pipelined", got.nodes("job", pod_status.Pipelined, ""), nodes[:1])
		// KAI places the minimum of a gang that went whole again, the leader first.
		for _, task := range got["victim"].GetAllPodsMap() {
			if task.Pod.Spec.NodeName == leader && task.Status == pod_status.Releasing {
				t.Errorf("the gang has lost its leader on %s", leader)
			}
		}
	}
}

func TestTheMinimumOfASemiPreemptibleJobIsNoVictim(t *testing.T) {
	w := newWorld(t, map[string][]int{"b0.r0": {8}, "b0.r1": {8}})
	protected := w.add(group{name: "protected", pods: 1, gpus: 8, on: []string{"b0.r0.0"}})
	protected.priority, protected.preemptibility = 5, v2alpha2.SemiPreemptible
	w.add(group{name: "victim", pods: 2, gpus: 4, on: []string{"b0.r1.0", "b0.r1.0"}}).priority = 10
	w.add(group{name: "job", rule: required("rack"), pods: 1, gpus: 8})
	want(t, "evicted", w.run(withOurs, "preempt").evicted(), []string{"b0.r1.0", "b0.r1.0"})
	want(t, "proposed", w.count("gangfit_victims_total"), 2)
}

func TestNoPodIsEvictedForTheHostPortOfATerminatingOne(t *testing.T) {
	w := newWorld(t, map[string][]int{"b0.r0": {9}, "b0.r1": {8}})
	listen := func(task *tasks_fake.TestTaskBasic) { task.HostPorts = []int32{80} }
	w.add(group{name: "leaving", pods: 1, gpus: 1, on: []string{"b0.r0.0"},
		edit: func(task *tasks_fake.TestTaskBasic) { listen(task); task.State = pod_status.Releasing }})
	w.add(group{name: "one", pods: 1, gpus: 8, on: []string{"b0.r0.0"}}).priority = 10
	w.add(group{name: "two", pods: 2, gpus: 4, on: []string{"b0.r1.0", "b0.r1.0"}}).priority = 10
	w.add(group{name: "job", rule: required("rack"), pods: 1, gpus: 8, edit: listen})
	got := w.run(withOurs, "preempt")
	want(t, "pipelined", got.nodes("job", pod_status.Pipelined, ""), []string{"b0.r0.0"})
	want(t, "spared", len(got.nodes("two", pod_status.Running, "")), 2)
}
