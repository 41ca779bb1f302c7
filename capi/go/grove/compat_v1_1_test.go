package grove_test

// What release 1.1 promises to a program that imports this module. This file may follow Grove's and KAI's own
// types, but the names of gangfit in it never change.

import (
	"errors"
	"testing"

	grovev1 "github.com/ai-dynamo/grove/operator/api/core/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/grove"
)

func releasedEnvironment(t *testing.T) grove.Environment {
	return grove.Environment{
		Bindings: decode[[]grovev1.ClusterTopologyBinding](t,
			`[{metadata: {name: net}, spec: {levels: [{domain: rack, key: example.com/rack}]}}]`),
		PriorityClasses: []schedulingv1.PriorityClass{{ObjectMeta: metav1.ObjectMeta{Name: "urgent"}, Value: 7}},
	}
}

func TestCompatV1_1Topologies(t *testing.T) {
	binding := &releasedEnvironment(t).Bindings[0]
	topology, err := grove.Topology(binding)
	must(t, err)
	equal(t, "topology", topology, gangfit.Topology{Name: "net", Levels: []gangfit.Level{{Name: "rack", Key: "example.com/rack"}}})
	forKAI, err := grove.KAITopology(binding)
	must(t, err)
	equal(t, "KAI's level", forKAI.Spec.Levels[0].NodeLabel, "example.com/rack")
}

func TestCompatV1_1Sets(t *testing.T) {
	env := releasedEnvironment(t)
	object := decode[*grovev1.PodCliqueSet](t, `
metadata: {name: llm}
spec:
  replicas: 2
  template:
    priorityClassName: urgent
    topologyConstraint: {topologyName: net, pack: {required: rack}}
    cliques:
    - {name: worker, spec: {roleName: worker, replicas: 2, podSpec: {containers: [{name: main}]}}}
`)
	warnings, faults := env.ValidateSet(object)
	equal(t, "warnings and faults", len(warnings)+len(faults), 0)
	var set grove.Set
	set, err := env.ReadSet(object)
	must(t, err)
	equal(t, "gangs", len(set.Gangs), 2)
	equal(t, "name", set.Gangs[1].Root.Name, "llm-1")
	equal(t, "priority", set.Gangs[1].Priority, 7)
	equal(t, "condition", set.Condition.Reason, "AllClusterTopologyLevelsAvailable")

	env.TopologyDisabled = true
	_, faults = env.ValidateSet(object)
	equal(t, "a new set is refused", len(faults) > 0, true)
	set, err = env.ReadSet(object)
	must(t, err)
	equal(t, "dropped constraints", len(set.Ignored), 1)
}

func TestCompatV1_1PodGangs(t *testing.T) {
	env := releasedEnvironment(t)
	baseObject := decode[*unstructured.Unstructured](t, `
apiVersion: scheduler.grove.io/v1alpha1
kind: PodGang
metadata: {name: base, namespace: ml, annotations: {grove.io/topology-name: net}}
spec:
  topologyConstraint: {packConstraint: {required: example.com/rack}}
  podgroups: [{name: leader, minReplicas: 1, podReferences: [{namespace: ml, name: leader}]}]
`)
	scaledObject := decode[*unstructured.Unstructured](t, `
apiVersion: scheduler.grove.io/v1alpha1
kind: PodGang
metadata: {name: scaled, namespace: ml, labels: {grove.io/base-podgang: base}}
spec:
  reuseReservationRef: {namespace: ml, name: earlier}
  podgroups: [{name: worker, minReplicas: 1, podReferences: [{namespace: ml, name: worker}]}]
`)
	pods := decode[[]*corev1.Pod](t, `
- {metadata: {name: leader, namespace: ml}, spec: {nodeName: b, containers: [{name: main}]}}
- {metadata: {name: worker, namespace: ml}, spec: {containers: [{name: main}]}}
- {metadata: {name: old, namespace: ml, labels: {grove.io/podgang: earlier}}, spec: {nodeName: a}}
`)
	_, err := env.ReadPodGang(baseObject, nil)
	equal(t, "a gang with no pods is incomplete", errors.Is(err, grove.ErrIncomplete), true)
	var base, scaled grove.PodGang
	base, err = env.ReadPodGang(baseObject, pods)
	must(t, err)
	equal(t, "member", base.Members[0].Name, "ml/leader")
	equal(t, "condition", base.Condition.Status, metav1.ConditionFalse)
	equal(t, "ignored rules", len(base.Ignored), 0)
	scaled, err = env.ReadPodGang(scaledObject, pods)
	must(t, err)
	equal(t, "base", scaled.Base, "base")
	equal(t, "hints", scaled.Hints, []string{"a"})

	session := openSession(t, env, gangfit.Changes{Nodes: []gangfit.Node{
		{Name: "a", Labels: map[string]string{"example.com/rack": "r0"}},
		{Name: "b", Labels: map[string]string{"example.com/rack": "r1"}},
	}})
	must(t, session.Update(scaled.Follow(base)))
	plan, err := session.Place(t.Context(), scaled.Gang, gangfit.PlaceOptions{Hints: scaled.Hints})
	must(t, err)
	name, _ := scaled.PodName(plan.Pods[0])
	equal(t, "the pod that follows its base", name.String()+" on "+plan.Pods[0].Node, "ml/worker on b")
	equal(t, "score", *grove.PlacementScore(plan), 1)
}
