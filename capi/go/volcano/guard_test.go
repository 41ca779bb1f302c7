package volcano

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"volcano.sh/apis/pkg/apis/scheduling/v1beta1"
	"volcano.sh/volcano/pkg/scheduler/actions/backfill"
	"volcano.sh/volcano/pkg/scheduler/actions/preempt"
	"volcano.sh/volcano/pkg/scheduler/framework"
)

func TestAPolicyThatCannotApplyKeepsItsJobPending(t *testing.T) {
	for fault, spoil := range map[string]func(pods []*corev1.Pod){
		"invalid device policy":     func(pods []*corev1.Pod) { annotate(pods[1:], `{"requirements": []}`) },
		"different device policies": func(pods []*corev1.Pod) { annotate(pods[1:], hardFabric) },
		"selects no pod": func(pods []*corev1.Pod) { // which leaves them to backfill
			pods[0].Spec.Containers[0].Resources.Requests, pods[1].Spec.Containers[0].Resources.Requests = nil, nil
		},
		"exactly one regular container": func(pods []*corev1.Pod) { pods[0].Spec.InitContainers = pods[0].Spec.Containers },
		"job-0 must ask": func(pods []*corev1.Pod) {
			pods[0].Spec.Containers = append(pods[0].Spec.Containers, pods[0].Spec.Containers[0])
		},
		"whole devices": func(pods []*corev1.Pod) {
			pods[0].Spec.Containers[0].Resources.Requests[gpu] = resource.MustParse("500m")
		},
	} {
		w := newDeviceWorld(t, map[string][]int{"n": {8}})
		spoil(w.addJob("job", 2, 1, hardDomain))
		refusal := w.schedule(ours, backfill.New())["job"]
		wantText(t, refusal, "DeviceTopologyUnsupportedPodRequest: ")
		wantText(t, refusal, fault)
		want(t, fault, w.nodesOf("job"), nil)
	}
}

func TestHardRequirementsDisplaceSoftOnes(t *testing.T) {
	const nic = "example.com/nic"
	w := newDeviceWorld(t, map[string][]int{"n": {6, 2}})
	w.arguments["deviceResources"] = []any{gpu, nic}
	w.nodes[0].Status.Allocatable[nic] = resource.MustParse("1")
	both := strings.Replace(hardDomain, "]", `, {"resource": {"extendedResourceName": "`+nic+`"}, "mode": "soft"}]`, 1)
	w.addJob("job", 1, 6, both)[0].Spec.Containers[0].Resources.Requests[nic] = resource.MustParse("1")
	w.schedule(ours)
	want(t, "ids", w.domainsOf("job"), times(6, "n/d0"))
}

func TestAHardPolicyFailsClosedAndASoftOneDoesNot(t *testing.T) {
	for _, each := range []struct {
		arguments framework.Arguments
		placers   []string
		reason    string // none if the job is not gangfit's to keep
	}{
		{nil, ours, "DeviceTopologyDataNotReady"},
		{framework.Arguments{"deviceResources": "example.com/nic"}, ours, "DeviceTopologyDataNotReady"},
		{framework.Arguments{"deviceResources": gpu, "misspelt": 1}, ours, "DeviceTopologyDataNotReady"},
		{framework.Arguments{"deviceResources": gpu, "budget": 1}, ours, "PlanningBudgetExceeded"},
		{framework.Arguments{"deviceResources": gpu}, []string{stockPlugin, Name}, "DeviceTopologyAssignmentNotEnforceable"},
		{framework.Arguments{"deviceResources": gpu, "shadow": true}, ours, ""},
		{framework.Arguments{"deviceResources": gpu, "queues": "another"}, ours, ""},
	} {
		w := newDeviceWorld(t, map[string][]int{"a": {8}, "b": {8}})
		w.arguments = each.arguments
		w.addJob("hard", 2, 4, hardDomain)
		w.addJob("soft", 2, 4, devicePolicy("soft", "soft"))
		refusal := w.schedule(each.placers)["hard"]
		wantText(t, refusal, each.reason)
		want(t, each.reason+": bound", w.nodesOf("hard") != nil, each.reason == "")
		want(t, each.reason+": soft pods", len(w.nodesOf("soft")), 2)
	}
}

func TestAHardPodGoesNowhereButWhereItIsPlanned(t *testing.T) {
	// The plan has both in the fabric. Volcano would move the second to the node outside it.
	w := newDeviceWorld(t, map[string][]int{"inside": {4}, "outside": {4}})
	w.join("fabric", "inside")
	w.addGroup("job", 2, "", 0)
	avoid(annotate(w.addPods("job", "a", 1, 1), hardFabric), "b")
	avoid(annotate(w.addPods("job", "b", 1, 1), hardFabric), "a")
	for range 6 {
		w.schedule(ours)
		want(t, "nodes", w.nodesOf(""), nil)
	}
	want(t, "entries", w.count("gangfit_device_allocations"), 0)
}

// A squeeze puts every pending pod on a node, with no predicate and no regard for errors.
type squeeze struct {
	framework.Action
	node string
}

func (s squeeze) Execute(session *framework.Session) {
	for _, task := range session.Jobs["ns/job"].Tasks {
		_ = session.Allocate(task, session.Nodes[s.node])
	}
}

func TestTheBindRefusesAHardPodThatAnotherActionPlaced(t *testing.T) {
	w := newDeviceWorld(t, map[string][]int{"split": {6, 2}})
	w.addJob("job", 1, 8, hardDomain)
	wantText(t, w.schedule(ours, squeeze{node: "split"})["job-0"], "DeviceTopologyAssignmentNotEnforceable: ")
}

func TestNothingIsEvictedForAHardPod(t *testing.T) {
	for policy, victim := range map[string]string{hardDomain: "", devicePolicy("soft", ""): "leaving"} {
		w := newDeviceWorld(t, map[string][]int{"split": {6, 2}})
		w.addGroup("old", 0, "", 0)
		runOn(w.addPods("old", "old", 1, 8, v1beta1.PodPreemptable, "true")[0], "split")
		w.addJob("job", 1, 8, policy)
		w.groups[1].Spec.PriorityClassName = "high"
		want(t, policy, w.schedule(ours, preempt.New())["old"], victim)
	}
}
