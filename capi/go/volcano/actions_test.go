package volcano

import (
	"slices"
	"testing"

	"volcano.sh/apis/pkg/apis/scheduling/v1beta1"
	"volcano.sh/volcano/pkg/scheduler/actions/preempt"
	"volcano.sh/volcano/pkg/scheduler/api"
	"volcano.sh/volcano/pkg/scheduler/framework"
)

func TestAPlanOverQuotaGivesVolcanoATurn(t *testing.T) {
	w := newWorld(t, map[string][]int{"b0.r0": {8}})
	w.queue.Spec.Capability = api.BuildResourceList("10", "1Ti")
	w.addGroup("job", 1, "hard", rackTier, policy("copy", rackTier, 1, 1))
	w.addPods("job", "cheap", 1, 8, "copy", "0")
	for _, pod := range w.addPods("job", "costly", 2, 4, "copy", "1") {
		pod.Spec.Containers[0].Resources.Requests = api.BuildResourceListWithGPU("20", "1Gi", "4")
	}
	want(t, "at first", len(w.run(ours).bound), 0)
	want(t, "then", w.run(ours).bound, map[string]string{"cheap-0": "b0.r0.0"})
}

func TestPreemptIsNotSteered(t *testing.T) {
	// The plan takes the idle node, which the quota forbids. Preempt then takes the victim's.
	w := newWorld(t, map[string][]int{"b0.r0": {8, 4}})
	w.queue.Spec.Capability = api.BuildResourceListWithGPU("100", "1Ti", "8")
	w.addGroup("old", 0, "", 0)
	runOn(w.addPods("old", "old", 1, 8, v1beta1.PodPreemptable, "true")[0], "b0.r0.0")
	job := w.addGroup("job", 1, "", 0, policy("copy", rackTier, 1, 1))
	job.Spec.PriorityClassName, job.Spec.SubGroupPolicy[0].NetworkTopology = "high", nil
	w.addPods("job", "worker", 1, 4, "copy", "0")
	for range 2 {
		want(t, "pipelined", w.run(ours, preempt.New()).pipelined, map[string]string{"worker-0": "b0.r0.0"})
	}
	want(t, "fallbacks", w.count("gangfit_fallbacks_total"), 0)
}

func TestOtherEvictingActionsAreAnsweredByTheStockPlugin(t *testing.T) {
	w := newWorld(t, map[string][]int{"b0.r0": {8}, "b0.r1": {8}})
	w.addGroup("job", 1, "hard", rackTier)
	w.addPods("job", "worker", 1, 8)
	offered := func(placers []string) (names []string) {
		test := w.harness()
		session := test.RegisterSession(w.tiers(placers), nil)
		defer test.Close()
		top := session.HyperNodes[framework.ClusterTopHyperNode]
		for _, hyperNode := range slices.Concat(session.HyperNodeGradientForJobFn(session.Jobs["ns/job"], top, api.PurposeEvict)...) {
			names = append(names, hyperNode.Name)
		}
		return slices.Sorted(slices.Values(names))
	}
	want(t, "with it", offered(ours), []string{"b0.r0", "b0.r1"})
	want(t, "without it", offered(alone), nil)
}
