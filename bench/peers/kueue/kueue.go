package main

import (
	"context"
	"slices"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/util/feature"
	"sigs.k8s.io/controller-runtime/pkg/client"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"
	"sigs.k8s.io/kueue/pkg/cache/scheduler"
	"sigs.k8s.io/kueue/pkg/resources"
	"sigs.k8s.io/kueue/pkg/workload"

	"github.com/gangfit/gangfit/bench/peers/fleet"
	"github.com/gangfit/gangfit/bench/peers/objects"
)

// The name of the one topology, flavor, queue and group of pod sets.
const only = "main"

var quiet = logr.NewContext(context.Background(), logr.Discard())

type kueueSide struct {
	cache *scheduler.Cache
	queue *scheduler.ClusterQueueSnapshot
}

// noObjects is all of an API server that the cache needs.
type noObjects struct{ client.Client }

func (noObjects) List(context.Context, client.ObjectList, ...client.ListOption) error { return nil }

func loadKueue(f *fleet.Fleet) contestant {
	must(feature.DefaultMutableFeatureGate.SetFromMap(map[string]bool{
		"TASCacheTopologyTree": true, "TASCacheNodeMatchResults": true, "TASCachingRemainingResources": true,
		"VectorizedResourceRequests": true, "TASHandleOverlappingFlavors": false,
	}))
	cache, log, meta := scheduler.New(noObjects{}), logr.Discard(), metav1.ObjectMeta{Name: only}
	cache.AddOrUpdateTopology(log, &kueue.Topology{ObjectMeta: meta, Spec: kueue.TopologySpec{
		Levels: []kueue.TopologyLevel{{NodeLabel: string(fleet.Block)}, {NodeLabel: string(fleet.Rack)}, {NodeLabel: fleet.Hostname}}}})
	cache.AddOrUpdateResourceFlavor(log, &kueue.ResourceFlavor{ObjectMeta: meta, Spec: kueue.ResourceFlavorSpec{
		TopologyName: new(kueue.TopologyReference(only))}})
	must(cache.AddClusterQueue(quiet, &kueue.ClusterQueue{ObjectMeta: meta, Spec: kueue.ClusterQueueSpec{
		ResourceGroups: []kueue.ResourceGroup{{
			CoveredResources: []corev1.ResourceName{objects.GPU},
			Flavors:          []kueue.FlavorQuotas{{Name: only, Resources: []kueue.ResourceQuota{{Name: objects.GPU}}}},
		}}}}))
	for node := range f.Nodes {
		cache.TASCache().SyncNode(objects.Node(node))
	}
	for _, pod := range f.Running {
		cache.TASCache().Update(objects.Running(pod), log)
	}
	return &kueueSide{cache: cache}
}

func (k *kueueSide) open(churn fleet.Churn) time.Duration {
	var started []*corev1.Pod
	for _, pod := range churn.Started {
		started = append(started, objects.Running(pod))
	}
	start := time.Now()
	for _, pod := range churn.Ended {
		k.cache.TASCache().DeletePodByKey(client.ObjectKey{Namespace: "training", Name: pod.Name}, logr.Discard())
	}
	for _, pod := range started {
		k.cache.TASCache().Update(pod, logr.Discard())
	}
	snapshot, err := k.cache.Snapshot(quiet)
	took := time.Since(start)
	must(err)
	k.queue = snapshot.ClusterQueue(only)
	return took
}

// podSetOf makes a role a pod set, with its copies as slices.
func podSetOf(gang fleet.Gang, role fleet.Role) scheduler.TASPodSetRequests {
	rules := &kueue.PodSetTopologyRequest{}
	if gang.Required != "" {
		rules.Required = new(string(gang.Required))
	} else {
		rules.Preferred = new(string(gang.Preferred))
	}
	if role.Required != "" {
		rules.PodSetSliceRequiredTopology, rules.PodSetSliceSize = new(string(role.Required)), new(int32(role.Pods))
	}
	// Kueue's webhook refuses a group that has slices, but its placement takes one, and that is its fastest way
	// to keep a leader in its workers' block.
	if len(gang.Roles) > 1 {
		rules.PodSetGroupName = new(only)
	}
	count := int32(role.Copies * role.Pods)
	return scheduler.TASPodSetRequests{
		PodSet:            &kueue.PodSet{Name: kueue.PodSetReference(role.Name), Count: count, TopologyRequest: rules},
		SinglePodRequests: resources.NewRequestsFromResourceList(objects.Resources(role.Shape)),
		Count:             count, Flavor: only, PodSetGroupName: rules.PodSetGroupName,
	}
}

func (k *kueueSide) place(gang fleet.Gang) (placement fleet.Placement, took time.Duration) {
	requests := scheduler.WorkloadTASRequests{}
	for _, role := range gang.Roles {
		requests[only] = append(requests[only], podSetOf(gang, role))
	}
	same := scheduler.WithWorkload(&kueue.Workload{ObjectMeta: objects.Meta(gang.Name)})
	start := time.Now()
	found := k.queue.FindTopologyAssignmentsForWorkload(quiet, requests, same)
	took = time.Since(start)
	if found.Failure() != nil {
		return nil, took
	}
	for _, role := range gang.Roles {
		first := len(placement)
		for _, domain := range found[kueue.PodSetReference(role.Name)].TopologyAssignment.Domains {
			for range domain.Count {
				placement = append(placement, fleet.NodeNumber(domain.Values[len(domain.Values)-1]))
			}
		}
		slices.Sort(placement[first:]) // by rack, which is how its slices are meant
	}
	return placement, took
}

func usage(gang fleet.Gang, placement fleet.Placement) workload.Usage {
	var domains workload.TASFlavorUsage
	for i, member := range gang.Members()[:len(placement)] {
		domains = append(domains, workload.TopologyDomainRequests{Values: []string{fleet.NodeName(placement[i])},
			SinglePodRequests: resources.NewRequestsFromResourceList(objects.Resources(member.Shape)), Count: 1})
	}
	return workload.Usage{TAS: workload.TASUsage{only: domains}}
}

func (k *kueueSide) add(gang fleet.Gang, placement fleet.Placement) {
	k.queue.AddUsage(usage(gang, placement))
}

func (k *kueueSide) remove(gang fleet.Gang, placement fleet.Placement) {
	k.queue.RemoveUsage(usage(gang, placement))
}
