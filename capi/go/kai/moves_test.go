package kai

import (
	"fmt"
	"testing"

	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/pod_status"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/test_utils/tasks_fake"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"

	"github.com/gangfit/gangfit/capi/go/internal/adapter/adaptertest"
)

// newMovingWorld has "job", which fits in the rack r0 once the pod of "web" has moved to one of two other nodes.
func newMovingWorld(t *testing.T) (w *world, web *job, api *adaptertest.EvictionAPI) {
	w = newWorld(t, map[string][]int{"b0.r0": {8, 8}, "b0.r1": {4}, "b0.r2": {4}})
	w.arguments = map[string]string{"moves": "active", "moveAfter": "1ns"}
	web = w.add(group{name: "web", pods: 1, gpus: 4, on: []string{"b0.r0.0"}}).annotate("moves", "whole")
	w.add(group{name: "job", rule: required("rack"), pods: 2, gpus: 8})
	w.editPods = func(pod *corev1.Pod) {
		pod.OwnerReferences = []metav1.OwnerReference{{Kind: "ReplicaSet", Controller: new(true)}}
	}
	client := fake.NewClientset()
	w.planner.Client = client
	return w, web, adaptertest.ServeEvictions(client)
}

func TestAMoverGetsItsDestinationAndTheGangItsRack(t *testing.T) {
	w, web, api := newMovingWorld(t)
	adaptertest.Await(t, "the eviction", func() bool {
		want(t, "disturbed by KAI", w.run(withOurs, "consolidation").disturbed(), 0)
		return len(api.Accepted()) > 0
	})
	want(t, "evicted", api.Accepted(), []string{"web-0"})
	want(t, "held", w.count("gangfit_held_nodes"), 3)

	// KAI's harness numbers the pods, so the replacement is a second one.
	web.pods, web.least = 2, 1
	web.edit = func(task *tasks_fake.TestTaskBasic) {
		if task.NodeName != "" {
			task.State = pod_status.Failed
		}
	}
	w.editPods = func(pod *corev1.Pod) {
		if pod.Name == "web-0" {
			pod.Status.Phase = corev1.PodFailed
		}
	}
	for _, name := range []string{"first", "second"} {
		w.jobs = append([]*job{{group: group{name: name, pods: 1, gpus: 4}, queue: "a", priority: 50}}, w.jobs...)
	}
	got := w.run(withOurs)
	got.wantReason(t, "Moving: ns/web is moved")
	want(t, "the others", len(got.nodes("first", pod_status.Binding, ""))+len(got.nodes("second", pod_status.Binding, "")), 1)

	web.pods, web.on, web.edit = 1, got.nodes("web", pod_status.Binding, ""), nil
	want(t, "the mover's nodes", len(web.on), 1)
	want(t, "the gang", w.run(withOurs).bound(""), []string{"b0.r0.0", "b0.r0.1"})
}

func TestActiveMovesTakeThePlaceOfConsolidation(t *testing.T) {
	for _, c := range []struct {
		arguments map[string]string
		disturbed int
	}{
		{map[string]string{"moves": "active"}, 0},
		{map[string]string{"moves": "active", "moveQueues": "borrower"}, 1},
		{map[string]string{"moves": "shadow"}, 1},
		{nil, 1},
	} {
		w, web, _ := newMovingWorld(t)
		w.arguments, web.annotations = c.arguments, nil
		want(t, fmt.Sprint(c.arguments), w.run(withOurs, "consolidation").disturbed(), c.disturbed)
	}
}

// Only the host reads a node affinity that tests fields.
func TestKAIsPredicatesJudgeADestination(t *testing.T) {
	w, _, api := newMovingWorld(t)
	own := w.editPods
	w.editPods = func(pod *corev1.Pod) {
		if own(pod); pod.Name == "web-0" {
			pod.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{
				NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchFields: []corev1.NodeSelectorRequirement{
					{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{"b0.r0.0"}}}}}}}}
		}
	}
	adaptertest.Await(t, "a verdict", func() bool {
		w.run(withOurs)
		return w.count("gangfit_move_plans_total") > 0
	})
	want(t, "infeasible", w.count("gangfit_move_plans_total", "infeasible"), 1)
	want(t, "evicted", len(api.Accepted()), 0)
}
