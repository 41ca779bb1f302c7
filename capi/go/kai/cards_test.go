package kai

import (
	"strings"
	"testing"

	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/pod_status"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/test_utils/tasks_fake"
)

// addTenant runs a pod on a part of one card.
func (w *world) addTenant(node, card string, fraction float64, status pod_status.PodStatus) {
	edit := func(task *tasks_fake.TestTaskBasic) { task.GPUGroups, task.State = []string{card}, status }
	w.add(group{name: "tenant-" + card, pods: 1, on: []string{node}, edit: edit}).fraction = fraction
}

func TestFractionsArePlannedCardByCard(t *testing.T) {
	// The first rack has more room in all, but in parts that are too small.
	w := newWorld(t, map[string][]int{"b0.r0": {3}, "b0.r1": {1}})
	for _, card := range []string{"a", "b", "c"} {
		w.addTenant("b0.r0.0", card, 0.6, pod_status.Running)
	}
	job := w.add(group{name: "job", rule: required("rack"), pods: 2})
	job.fraction = 0.5
	want(t, "halves", w.run(withOurs).bound(""), []string{"b0.r1.0", "b0.r1.0"})

	job.pods, job.fraction = 3, 0.4
	want(t, "beside the tenants", w.run(withOurs).bound(""), []string{"b0.r0.0", "b0.r0.0", "b0.r0.0"})

	job.pods = 4
	want(t, "too many", strings.HasPrefix(w.run(withOurs).reasons()[0], "NoDomainFits"), true)
	want(t, "fallbacks", w.count("gangfit_fallbacks_total"), 0)
}

func TestGPUMemoryCountsAgainstEachNodesCards(t *testing.T) {
	w := newWorld(t, map[string][]int{"b0.r0": {2}, "b0.r1": {1}})
	for name, memory := range map[string]int{"b0.r0.0": 10000, "b0.r1.0": 40000} {
		node := w.nodes[name]
		node.GPUMemory = memory
		w.nodes[name] = node
	}
	w.add(group{name: "job", rule: required("rack"), pods: 4}).memory = 8000
	want(t, "racks", racksOf(w.run(withOurs).bound("")), []string{"b0.r1"})
	want(t, "fallbacks", w.count("gangfit_fallbacks_total"), 0)
}

func TestWholeAndSharedUseKeepEachOtherOffACard(t *testing.T) {
	w := newWorld(t, map[string][]int{"b0.r0": {2}, "b0.r1": {2}})
	w.add(group{name: "whole", pods: 1, gpus: 1, on: []string{"b0.r0.0"}})
	w.addTenant("b0.r1.0", "a", 0.1, pod_status.Running)
	job := w.add(group{name: "job", rule: required("rack"), pods: 1})
	job.fraction, job.cards = 0.5, new(uint64(2))
	want(t, "parts of two cards", w.run(withOurs).bound(""), []string{"b0.r1.0"})

	job.fraction, job.cards, job.gpus = 0, nil, 2
	want(t, "two whole cards", len(w.run(withOurs).bound("")), 0)
	want(t, "fallbacks", w.count("gangfit_fallbacks_total"), 0)
}

func TestFractionsWaitForACardThatIsBeingReleased(t *testing.T) {
	w := newWorld(t, map[string][]int{"b0.r0": {1}})
	w.addTenant("b0.r0.0", "a", 0.8, pod_status.Releasing)
	w.add(group{name: "job", rule: required("rack"), pods: 1}).fraction = 0.5
	want(t, "pipelined", w.run(withOurs).nodes("job", pod_status.Pipelined, ""), []string{"b0.r0.0"})
	want(t, "fallbacks", w.count("gangfit_fallbacks_total"), 0)
}

func TestAGangOfWholeAndSharedPodsCountsEachCardOnce(t *testing.T) {
	w := newWorld(t, map[string][]int{"b0.r0": {2}, "b0.r1": {3}})
	half := func(task *tasks_fake.TestTaskBasic) { task.Annotations = map[string]string{"gpu-fraction": "0.5"} }
	w.add(group{name: "job", rule: required("rack"), groups: []group{
		{name: "whole", pods: 1, gpus: 2}, {name: "halves", pods: 2, edit: half},
	}})
	want(t, "nodes", w.run(withOurs).bound(""), []string{"b0.r1.0", "b0.r1.0", "b0.r1.0"})
	want(t, "fallbacks", w.count("gangfit_fallbacks_total"), 0)
}

func TestFractionsEvictTheCheapestTenants(t *testing.T) {
	for victim, node := range map[string]string{"large": "b0.r0.0", "whole": "b0.r1.0"} {
		w := newWorld(t, map[string][]int{"b0.r0": {1}, "b0.r1": {1}})
		onCard := func(task *tasks_fake.TestTaskBasic) { task.GPUGroups = []string{"a"} }
		for name, fraction := range map[string]float64{"small": 0.2, "large": 0.7} {
			tenant := w.add(group{name: name, pods: 1, on: []string{"b0.r0.0"}, edit: onCard})
			tenant.fraction, tenant.priority = fraction, 10
		}
		whole := w.add(group{name: "whole", pods: 1, gpus: 1, on: []string{"b0.r1.0"}})
		if whole.priority = 20; victim == "whole" {
			whole.priority = 5
		}
		w.add(group{name: "job", rule: required("rack"), pods: 2}).fraction = 0.4
		got := w.run(withOurs, "preempt")
		want(t, "evicted", got.evicted(), []string{node})
		want(t, victim, got.nodes(victim, pod_status.Releasing, ""), []string{node})
		want(t, "pipelined", got.nodes("job", pod_status.Pipelined, ""), []string{node, node})
		want(t, "our victims", w.count("gangfit_victims_total"), 1)
	}
}

func TestAGangOfFractionsIsRepairedAndKeepsSpares(t *testing.T) {
	onCard := func(task *tasks_fake.TestTaskBasic) {
		if task.NodeName != "" {
			task.GPUGroups = []string{"a"}
		}
	}
	w := newWorld(t, map[string][]int{"b0.r0": {1}, "b0.r1": {2}})
	job := w.add(group{name: "job", rule: required("rack"), pods: 2, on: []string{"b0.r0.0"}, edit: onCard})
	job.fraction = 0.6
	job.annotate("repair", "true")
	got := w.run(withOurs)
	want(t, "evicted", got.evicted(), []string{"b0.r0.0"})
	got.wantReason(t, "Repairing")

	w = newWorld(t, map[string][]int{"b0.r0": {1, 1}, "b0.r1": {1}})
	old := w.add(group{name: "old", rule: required("rack"), pods: 1, on: []string{"b0.r0.0"}, edit: onCard})
	old.fraction = 0.6
	old.annotate("spares", "1")
	w.add(group{name: "job", least: 1, pods: 2, gpus: 1})
	want(t, "beside the spare", w.run(withOurs).bound(""), []string{"b0.r1.0"})
}
