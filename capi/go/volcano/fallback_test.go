package volcano

import (
	"errors"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"volcano.sh/volcano/pkg/scheduler/api"
	"volcano.sh/volcano/pkg/scheduler/framework"
)

func avoid(pods []*corev1.Pod, role string) {
	for _, pod := range pods {
		pod.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{
				TopologyKey:   corev1.LabelHostname,
				LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"volcano.sh/task-spec": role}},
			}},
		}}
	}
}

func TestANodeThatVolcanoRefusesIsPlannedAround(t *testing.T) {
	w := newWorld(t, map[string][]int{"b0.r0": {8, 8}, "b0.r1": {8, 8, 8}})
	w.addGroup("other", 1, "", 0)
	runOn(w.addPods("other", "noisy", 1, 0)[0], "b0.r0.1")
	w.addGroup("job", 2, "hard", rackTier)
	avoid(w.pods, "worker")
	w.addPods("job", "worker", 2, 8)
	want(t, "racks", w.run(alone).domains("", rackTier), []string{"b0.r1"})
	want(t, "replans", w.count("gangfit_replans_total"), 1)
}

func TestPodsThatRepelTheirOwnKindGetAHostEach(t *testing.T) {
	w := newWorld(t, map[string][]int{"b0.r0": {3}, "b0.r1": {8, 8, 8}})
	w.addGroup("job", 3, "hard", rackTier)
	avoid(w.addPods("job", "worker", 3, 1), "worker")
	want(t, "pods", len(w.run(alone).bound), 3)
}

func TestAPlanThatVolcanoCouldNotFollowIsNotRepeated(t *testing.T) {
	w := newWorld(t, map[string][]int{"b0.r0": {2}, "b0.r1": {8, 8}})
	w.addGroup("job", 2, "hard", rackTier)
	w.addPods("job", "job", 2, 1)
	w.extension.Action = prelude{w.extension.Action, func(session *framework.Session) {
		session.AddPredicateFn("gang", func(task *api.TaskInfo, node *api.NodeInfo) error {
			if len(session.NodeMap[node.Name].GetPods()) > 0 {
				return errors.New("a rule that no pod shows allows one pod a node")
			}
			return nil
		})
	}}
	want(t, "at first", len(w.run(alone).bound), 0)
	want(t, "then", w.run(alone).domains("", rackTier), []string{"b0.r1"})
}

func TestAnUndecidedGangFallsBackOnlyWithinItsLimits(t *testing.T) {
	w := newWorld(t, map[string][]int{"b0.r0": {8}, "b0.r1": {8, 8}, "b1.r0": {8}})
	w.arguments = framework.Arguments{"budget": 1}
	group := w.addGroup("job", 2, "hard", rackTier)
	w.addPods("job", "worker", 2, 8)
	want(t, "with the stock plugin", w.run(ours).domains("", rackTier), []string{"b0.r1"})

	got := w.run(alone)
	want(t, "without it", len(got.bound), 0)
	wantText(t, got.conditions["job"], "PlanningBudgetExceeded: the budget ran out")

	group.Spec.NetworkTopology.Mode = "soft"
	want(t, "with nothing hard", len(w.run(alone).bound), 2)
	want(t, "fallbacks", w.count("gangfit_fallbacks_total", "PlanningBudgetExceeded"), 3)
}

func TestHyperNodesThatOverlapAreLeftToVolcano(t *testing.T) {
	w := newWorld(t, map[string][]int{"b0.r0": {8}, "b0.r1": {8}})
	w.hyperNodes["b0.r1"] = append(w.hyperNodes["b0.r1"], "b0.r0.0")
	w.addGroup("job", 2, "hard", rackTier)
	w.addPods("job", "worker", 2, 8)
	want(t, "pods", len(w.run(ours).bound), 2)
	wantText(t, w.run(alone).conditions["job"], "node b0.r0.0 is in both HyperNode b0.r0 and b0.r1")
}

func TestShadowModeAndOtherQueuesChangeNothing(t *testing.T) {
	w := newWorld(t, map[string][]int{"b0.r0": {8, 8}, "b0.r1": {8, 8, 8, 8}})
	w.addGroup("job", 2, "hard", rackTier)
	w.addPods("job", "worker", 5, 8) // which the stock plugin leaves pending
	w.addQueue("x")
	for _, arguments := range []framework.Arguments{{"misspelt": 1}, {"queues": []any{"x", "y"}}, {"shadow": true}} {
		want(t, "plans", w.count("gangfit_plans_total"), 0)
		w.arguments = arguments
		want(t, "pods", len(w.run(ours).bound), 0)
	}
	want(t, "reported", w.count("gangfit_plans_total", "shadow", "placed"), 1)

	w.arguments = framework.Arguments{"queues": []any{"x", "q"}}
	want(t, "racks", w.run(ours).domains("", rackTier), []string{"b0.r1"})
}

func TestJobsWithNoTopologyCostNoSync(t *testing.T) {
	w := newWorld(t, map[string][]int{"b0.r0": {8, 8}})
	w.addGroup("job", 2, "", 0)
	w.addPods("job", "worker", 2, 8)
	want(t, "pods", len(w.run(ours).bound), 2)
	want(t, "loads", w.count("gangfit_resyncs_total"), 0)
}
