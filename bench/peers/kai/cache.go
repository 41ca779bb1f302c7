package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/cache"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/conf"
	kaifake "github.com/kai-scheduler/api/client/clientset/versioned/fake"
	"github.com/kai-scheduler/api/constants"
	"github.com/kai-scheduler/api/kai/v1alpha1"
	queues "github.com/kai-scheduler/api/scheduling/v2"
	"github.com/kai-scheduler/api/scheduling/v2alpha2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"

	"github.com/gangfit/gangfit/bench/peers/fleet"
	"github.com/gangfit/gangfit/bench/peers/objects"
	"github.com/gangfit/gangfit/bench/peers/sessions"
)

const (
	queue    = "all"
	topology = "network"
)

// newCache returns KAI's real one, on fake clients. It runs until the process ends.
func newCache(work sessions.Work) (cache.Cache, error) {
	unlimited := queues.QueueResource{Quota: -1, Limit: -1, OverQuotaWeight: 1}
	own := []runtime.Object{
		&v1alpha1.Topology{ObjectMeta: metav1.ObjectMeta{Name: topology}, Spec: v1alpha1.TopologySpec{
			Levels: []v1alpha1.TopologyLevel{{NodeLabel: string(fleet.Block)}, {NodeLabel: string(fleet.Rack)}}}},
		&queues.Queue{ObjectMeta: metav1.ObjectMeta{Name: queue}, Spec: queues.QueueSpec{
			Resources: &queues.QueueResources{GPU: unlimited, CPU: unlimited, Memory: unlimited}}},
		&v2alpha2.PodGroup{ObjectMeta: objects.Meta("running"), Spec: v2alpha2.PodGroupSpec{Queue: queue, MinMember: new(int32(1))}},
	}
	var builtIn []runtime.Object

	for node := range work.Nodes {
		builtIn = append(builtIn, objects.Node(node))
	}
	for _, pod := range fleet.New(work.Nodes).Running {
		builtIn = append(builtIn, inGroup(objects.Running(pod), "running"))
	}
	for gang := range work.Count {
		own = append(own, podGroup(sessions.GangName(gang), work.Gang))
		for i, member := range work.Gang.Members() {
			pod := objects.Pending(sessions.PodName(gang, i), member.Shape)
			if member.Required != "" {
				pod.Labels[constants.SubGroupLabelKey] = subGroupName(member.Name, member.Copy)
			}
			builtIn = append(builtIn, inGroup(pod, sessions.GangName(gang)))
		}
	}
	client := fake.NewSimpleClientset(builtIn...)
	filled, err := cache.New(&cache.SchedulerCacheParams{
		KubeClient: client, KAISchedulerClient: kaifake.NewSimpleClientset(own...), DiscoveryClient: client.Discovery(),
		NodePoolParams: &conf.SchedulingNodePoolParams{}, FullHierarchyFairness: true,
		NumOfStatusRecordingWorkers: 1, StuckInReleasingThreshold: time.Minute,
	})
	if err != nil {
		return nil, err
	}
	never := make(chan struct{})
	filled.Run(never)
	filled.WaitForCacheSync(never)
	return filled, nil
}

func inGroup(pod *corev1.Pod, group string) *corev1.Pod {
	pod.Annotations[constants.PodGroupAnnotationForPod] = group
	return pod
}

// churnOf writes to the informer's store, so that the next snapshot is sure to have the changes.
func churnOf(filled cache.Cache) func(fleet.Churn) error {
	store := filled.KubeInformerFactory().Core().V1().Pods().Informer().GetStore()
	return func(churn fleet.Churn) (err error) {
		for _, pod := range churn.Ended {
			err = errors.Join(err, store.Delete(objects.Running(pod)))
		}
		for _, pod := range churn.Started {
			err = errors.Join(err, store.Add(inGroup(objects.Running(pod), "running")))
		}
		return err
	}
}

func subGroupName(role string, copy int) string { return fmt.Sprint(role, "-", copy) }

func podGroup(name string, gang fleet.Gang) *v2alpha2.PodGroup {
	group := &v2alpha2.PodGroup{ObjectMeta: objects.Meta(name),
		Spec: v2alpha2.PodGroupSpec{Queue: queue, MinMember: new(int32(len(gang.Members())))}}
	if gang.Required != "" || gang.Preferred != "" {
		group.Spec.TopologyConstraint = v2alpha2.TopologyConstraint{Topology: topology,
			RequiredTopologyLevel: string(gang.Required), PreferredTopologyLevel: string(gang.Preferred)}
	}
	for _, role := range gang.Roles {
		for copy := 0; role.Required != "" && copy < role.Copies; copy++ {
			group.Spec.SubGroups = append(group.Spec.SubGroups, v2alpha2.SubGroup{
				Name: subGroupName(role.Name, copy), MinMember: new(int32(role.Pods)),
				TopologyConstraint: &v2alpha2.TopologyConstraint{Topology: topology, RequiredTopologyLevel: string(role.Required)}})
		}
	}
	return group
}
