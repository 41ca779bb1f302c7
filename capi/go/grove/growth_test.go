package grove_test

import (
	"testing"

	grovev1 "github.com/ai-dynamo/grove/operator/api/core/v1alpha1"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

func TestAutoscalingMaximaGiveRoomToGrow(t *testing.T) {
	env, manifest := serving(t)
	manifest.Spec.Template.PodCliqueScalingGroupConfigs[0].ScaleConfig = &grovev1.AutoScalingConfig{MaxReplicas: 9}
	for _, clique := range manifest.Spec.Template.Cliques {
		if clique.Name == "router" {
			clique.Spec.ScaleConfig = &grovev1.AutoScalingConfig{MaxReplicas: 7}
		}
	}
	set, err := env.ReadSet(manifest)
	must(t, err)
	groups := set.Gangs[0].Root.Groups
	equal(t, "maxima", []int{groups[0].MaxReplicas, groups[1].MaxPods}, []int{9, 7})

	manifest.Spec.Template.PodCliqueScalingGroupConfigs[0].ScaleConfig.MaxReplicas = 1
	set, err = env.ReadSet(manifest)
	must(t, err)
	equal(t, "a maximum below the count", set.Gangs[0].Root.Groups[0].MaxReplicas, 0)
}

func TestAScaledGangFollowsItsBase(t *testing.T) {
	env, _ := serving(t)
	pods := gangPods()
	pods["router-a"].Spec.NodeName = "b-1-1"
	base := readPodGang(t, pods)

	object := podGang(t)
	object.SetName("llm-0-decode-0")
	object.SetLabels(map[string]string{"grove.io/base-podgang": "llm-0"})
	scaled, err := env.ReadPodGang(object, gangPods().list())
	must(t, err)
	equal(t, "base", scaled.Base, "llm-0")

	session := openSession(t, env, gangfit.Changes{Nodes: nodesWith(map[string]int{"a-1-1": 7, "b-1-1": 20})})
	node := func() string {
		plan, err := session.Place(t.Context(), scaled.Gang, gangfit.PlaceOptions{})
		must(t, err)
		equal(t, "verdict", plan.Verdict, gangfit.Placed)
		return plan.Pods[0].Node
	}
	equal(t, "alone", node(), "a-1-1")
	must(t, session.Update(scaled.Follow(base)))
	equal(t, "following", node(), "b-1-1")
}
