package kai

import (
	"errors"
	"strings"
	"testing"

	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/node_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/pod_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/podgroup_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/cache/cluster_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/framework"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/test_utils/tasks_fake"
	corev1 "k8s.io/api/core/v1"
)

// repel keeps the pods that it edits on different hosts.
func repel(task *tasks_fake.TestTaskBasic) {
	task.PodAffinityLabels = map[string]string{"noisy": "yes"}
	task.PodAntiAffinityTopologyKey = corev1.LabelHostname
}

func TestANodeThatKAIRefusesIsPlannedAround(t *testing.T) {
	w := newWorld(t, map[string][]int{"b0.r0": {8, 9}, "b0.r1": {8, 8, 8}})
	w.add(group{name: "other", pods: 1, gpus: 1, on: []string{"b0.r0.1"}, edit: repel})
	w.add(group{name: "job", rule: required("rack"), pods: 2, gpus: 8, edit: func(task *tasks_fake.TestTaskBasic) {
		task.PodAffinityLabels = map[string]string{"noisy": "yes"}
	}})
	want(t, "racks", racksOf(w.run(withOurs).bound("")), []string{"b0.r1"})
	want(t, "replans", w.count("gangfit_replans_total"), 1)
}

func TestAPlanThatKAICouldNotFollowIsNotRepeated(t *testing.T) {
	w := &labelledWorld{world: newWorld(t, map[string][]int{"b0.r0": {2}, "b0.r1": {2, 1}})}
	w.add(group{name: "job", rule: required("rack"), pods: 2, gpus: 1})
	w.edits = append(w.edits, func(session *framework.Session) {
		session.AddPredicateFn(func(_ *pod_info.PodInfo, _ *podgroup_info.PodGroupInfo, node *node_info.NodeInfo) error {
			if len(node.PodAffinityInfo.(*cluster_info.K8sNodePodAffinityInfo).NodeInfo.Pods) > 0 {
				return errors.New("a rule that no pod shows allows one pod a node")
			}
			return nil
		})
	})
	want(t, "at first", len(w.runOurs().bound("")), 0)
	want(t, "then", w.runOurs().bound(""), []string{"b0.r1.0", "b0.r1.1"})
}

func TestWhatWeCannotSettleGoesToTheStockPlugin(t *testing.T) {
	w := newWorld(t, map[string][]int{"b0.r0": {1}, "b0.r1": {1, 1}, "b1.r0": {1}})
	job := w.add(group{name: "job", rule: required("rack"), pods: 2, gpus: 1})
	w.arguments = map[string]string{"budget": "1"}
	want(t, "undecided", racksOf(w.run(withOurs).bound("")), []string{"b0.r1"})

	w.arguments, job.fraction = nil, 0.625
	want(t, "a fraction finer than a percent", w.run(withOurs).bound(""), []string{"b0.r1.0", "b0.r1.1"})

	job.fraction, job.rule.Topology = 0, "gone"
	want(t, "unknown topology", strings.Contains(w.run(withOurs).reasons()[0], "gone does not exist"), true)
	for _, reason := range []string{"PlanningBudgetExceeded", "Unsupported", "InvalidGang"} {
		want(t, reason, w.count("gangfit_fallbacks_total", reason), 1)
	}
}

func TestShadowModeAndOtherQueuesChangeNothing(t *testing.T) {
	w := newWorld(t, map[string][]int{"b0.r0": {8, 8}, "b0.r1": {8, 8, 8, 8}})
	w.add(group{name: "job", rule: required("rack"), least: 2, pods: 4, gpus: 8})
	for _, arguments := range []map[string]string{{"queues": "x,y"}, {"misspelt": "1"}, {"shadow": "true"}} {
		want(t, "plans", w.count("gangfit_plans_total"), 0)
		w.arguments = arguments
		want(t, "racks", racksOf(w.run(withOurs).bound("")), []string{"b0.r0"})
	}
	want(t, "reported", w.count("gangfit_plans_total", "shadow", "placed"), 1)

	w.arguments = nil
	want(t, "beside the stock plugin", racksOf(w.run(withBoth).bound("")), []string{"b0.r0"})
	w.arguments = map[string]string{"queues": "default"}
	want(t, "by the parent queue", racksOf(w.run(withOurs).bound("")), []string{"b0.r1"})
}
