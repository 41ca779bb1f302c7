package main

import (
	"strconv"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/record"
	"volcano.sh/apis/pkg/apis/scheduling/v1beta1"
	"volcano.sh/apis/pkg/apis/topology/v1alpha1"
	"volcano.sh/volcano/pkg/scheduler/api"
	"volcano.sh/volcano/pkg/scheduler/cache"
	"volcano.sh/volcano/pkg/scheduler/util"

	"github.com/gangfit/gangfit/bench/peers/fleet"
	"github.com/gangfit/gangfit/bench/peers/objects"
	"github.com/gangfit/gangfit/bench/peers/sessions"
)

const queue = "all"

var tierOf = map[fleet.Level]int{fleet.Rack: 1, fleet.Block: 2}

func newCache(work sessions.Work) (_ *cache.SchedulerCache, pending []*corev1.Pod, _ error) {
	filled := cache.NewCustomMockSchedulerCache("volcano", util.NewFakeBinder(0), util.NewFakeEvictor(0),
		&util.FakeStatusUpdater{}, nil, &record.FakeRecorder{})
	filled.AddQueueV1beta1(util.BuildQueue(queue, 1, nil))
	filled.HyperNodesInfo = hyperNodes(work.Nodes)
	for node := range work.Nodes {
		if err := filled.AddOrUpdateNode(objects.Node(node)); err != nil {
			return nil, nil, err
		}
	}

	filled.AddPodGroupV1beta1(&v1beta1.PodGroup{ObjectMeta: objects.Meta("running"),
		Spec: v1beta1.PodGroupSpec{Queue: queue, MinMember: 1}, Status: v1beta1.PodGroupStatus{Phase: v1beta1.PodGroupRunning}})
	for _, pod := range fleet.New(work.Nodes).Running {
		filled.AddPod(inGroup(objects.Running(pod), "running"))
	}
	for gang := range work.Count {
		filled.AddPodGroupV1beta1(podGroup(sessions.GangName(gang), work.Gang))
		for i, member := range work.Gang.Members() {
			pod := objects.Pending(sessions.PodName(gang, i), member.Shape)
			pod.Labels["volcano.sh/task-spec"], pod.Labels[member.Name] = member.Name, strconv.Itoa(member.Copy)
			filled.AddPod(inGroup(pod, sessions.GangName(gang)))
			pending = append(pending, pod)
		}
	}
	return filled, pending, nil
}

func inGroup(pod *corev1.Pod, group string) *corev1.Pod {
	pod.Spec.SchedulerName, pod.Annotations[v1beta1.KubeGroupNameAnnotationKey] = "volcano", group
	return pod
}

func churnOf(filled *cache.SchedulerCache) func(fleet.Churn) error {
	return func(churn fleet.Churn) error {
		for _, pod := range churn.Ended {
			filled.DeletePod(inGroup(objects.Running(pod), "running"))
		}
		for _, pod := range churn.Started {
			filled.AddPod(inGroup(objects.Running(pod), "running"))
		}
		return nil
	}
}

func podGroup(name string, gang fleet.Gang) *v1beta1.PodGroup {
	group := &v1beta1.PodGroup{ObjectMeta: objects.Meta(name), Status: v1beta1.PodGroupStatus{Phase: v1beta1.PodGroupInqueue},
		Spec: v1beta1.PodGroupSpec{Queue: queue, MinMember: int32(len(gang.Members()))}}
	if gang.Required != "" {
		group.Spec.NetworkTopology = &v1beta1.NetworkTopologySpec{Mode: "hard", HighestTierAllowed: new(tierOf[gang.Required])}
	} else if gang.Preferred != "" {
		group.Spec.NetworkTopology = &v1beta1.NetworkTopologySpec{Mode: "soft", HighestTierAllowed: new(tierOf[gang.Preferred])}
	}
	for _, role := range gang.Roles {
		if role.Required != "" {
			group.Spec.SubGroupPolicy = append(group.Spec.SubGroupPolicy, util.BuildSubGroupPolicyWithMinSubGroups(
				role.Name, []string{role.Name}, "hard", tierOf[role.Required], int32(role.Pods), int32(role.Copies)))
		}
	}
	return group
}

func hyperNodes(nodes int) *api.HyperNodesInfo {
	infos, under := map[string]*api.HyperNodeInfo{}, map[string]sets.Set[string]{}
	byTier := map[int]sets.Set[string]{1: {}, 2: {}}
	for node := range nodes {
		for level, tier := range tierOf {
			name := level.Name(node)
			if infos[name] == nil {
				infos[name], under[name] = api.NewHyperNodeInfo(api.BuildHyperNode(name, tier, nil)), sets.New[string]()
				byTier[tier].Insert(name)
			}
			under[name].Insert(fleet.NodeName(node))
		}
		rack, block := infos[fleet.Rack.Name(node)], infos[fleet.Block.Name(node)]
		addMember(rack, v1alpha1.MemberTypeNode, fleet.NodeName(node))
		if rack.Parent == "" {
			rack.Parent = block.Name
			block.Children.Insert(rack.Name)
			addMember(block, v1alpha1.MemberTypeHyperNode, rack.Name)
		}
	}
	ready := &atomic.Bool{}
	ready.Store(true)
	return api.NewHyperNodesInfoWithCache(infos, byTier, under, ready)
}

func addMember(to *api.HyperNodeInfo, kind v1alpha1.MemberType, name string) {
	to.HyperNode.Spec.Members = append(to.HyperNode.Spec.Members,
		v1alpha1.MemberSpec{Type: kind, Selector: v1alpha1.MemberSelector{ExactMatch: &v1alpha1.ExactMatch{Name: name}}})
}
