package kai

import (
	"errors"
	"iter"
	"slices"
	"sync"

	"github.com/kai-scheduler/KAI-scheduler/pkg/common/k8s_utils"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/common_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/node_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/pod_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/pod_status"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/podgroup_info"
	"github.com/kai-scheduler/api/scheduling/v1alpha2"
	"github.com/kai-scheduler/api/utilities/resources"
	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/dynamicresources"

	"github.com/gangfit/gangfit/capi/go/internal/adapter/dra"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

// KAI allocates a pod's claims as it gives the pod its node, and passes the allocations to its binder in the
// BindRequest. The plugin puts the planned ones in their place. From then on the BindRequest keeps their devices
// taken, through the binder's retries and a restart of the scheduler.

// claimHost returns nil if the cluster has no dynamic resource allocation, or KAI's plugin for it is off.
func (s source) claimHost() *dra.Host {
	plugins := s.session.InternalK8sPlugins()
	if plugins == nil || plugins.SessionDRAManager == nil {
		return nil
	}
	manager, inFlight := plugins.SessionDRAManager, sync.OnceValue(s.allocationsInBindRequests)
	return &dra.Host{
		Client: s.session.Cache.KubeClient(), Features: dynamicresources.AllocatorFeatures(k8s_utils.GetK8sFeatures()),
		Claims: manager.ResourceClaims(), Classes: manager.DeviceClasses(), Slices: manager.ResourceSlices().ListWithDeviceTaintRules,
		Nodes: func(yield func(*corev1.Node) bool) {
			for _, node := range s.session.ClusterInfo.Nodes {
				if !yield(node.Node) {
					return
				}
			}
		},
		PodsOn: s.podsOn,
		InFlight: func(claim *resourceapi.ResourceClaim) *resourceapi.AllocationResult {
			if !manager.ResourceClaims().ClaimHasPendingAllocation(claim.UID) {
				return nil
			}
			return inFlight()[types.NamespacedName{Namespace: claim.Namespace, Name: claim.Name}]
		},
	}
}

func (s source) podsOn(node string) iter.Seq[dra.PlacedPod] {
	return func(yield func(dra.PlacedPod) bool) {
		for _, task := range s.session.ClusterInfo.Nodes[node].PodInfos {
			if !yield(dra.PlacedPod{ID: string(task.UID), Object: task.Pod, Leaving: task.Status == pod_status.Releasing}) {
				return
			}
		}
	}
}

func (s source) allocationsInBindRequests() map[types.NamespacedName]*resourceapi.AllocationResult {
	byClaim := map[types.NamespacedName]*resourceapi.AllocationResult{}
	for _, job := range s.session.ClusterInfo.PodGroupInfos {
		for _, task := range job.GetAllPodsMap() {
			if task.BindRequest == nil {
				continue
			}
			for _, each := range task.BindRequest.BindRequest.Spec.ResourceClaimAllocations {
				for i, own := range task.Pod.Spec.ResourceClaims {
					if name, err := resources.GetResourceClaimName(task.Pod, &task.Pod.Spec.ResourceClaims[i]); err == nil && own.Name == each.Name {
						byClaim[types.NamespacedName{Namespace: task.Namespace, Name: name}] = each.Allocation
					}
				}
			}
		}
	}
	return byClaim
}

// plannedGangs yields the pods with claims of each job that the plugin plans and that has a pending pod.
func (p *plugin) plannedGangs(yield func([]dra.GangPod) bool) {
	for _, job := range p.session.ClusterInfo.PodGroupInfos {
		if len(job.PodStatusIndex[pod_status.Pending]) == 0 || !p.handles(job) {
			continue
		}
		var pods []dra.GangPod
		for _, task := range job.GetAllPodsMap() {
			if len(task.Pod.Spec.ResourceClaims) > 0 {
				pods = append(pods, dra.GangPod{Object: task.Pod, IsPending: task.Status == pod_status.Pending})
			}
		}
		if !yield(pods) {
			return
		}
	}
}

// needsTakenDevices reports whether the job that was described last has a planned device that is not free yet.
func (p *plugin) needsTakenDevices(tasks []*pod_info.PodInfo, devices translate.ClaimedDevices) bool {
	return slices.ContainsFunc(tasks, func(task *pod_info.PodInfo) bool { return !p.source.inventory.AreFree(devices[string(task.UID)]) })
}

// awaitPlannedDevices is a predicate. It refuses a pod while another has one of its planned devices, or KAI would
// bind it with any that are free. KAI then asks again without the terminating pods, and so pipelines it.
func (p *plugin) awaitPlannedDevices(task *pod_info.PodInfo, _ *podgroup_info.PodGroupInfo, node *node_info.NodeInfo) error {
	if p.attempt == nil || !p.attempt.awaitsDevices {
		return nil
	}
	id := string(task.UID)
	devices := p.attempt.devices[id]
	if len(devices) > 0 && (p.attempt.placement[id] != node.Name || !p.source.inventory.AreFreeFor(task.Pod, devices)) {
		return common_info.NewFitError(task.Name, task.Namespace, node.Name, "pods are leaving the devices that its claims need")
	}
	return nil
}

// usePlannedDevices gives a pod that has just got its planned node the planned allocations. It works whether KAI's
// own handler has run already or has yet to, since that keeps an allocation which the task has. If the devices
// cannot be had, KAI's own choice stands.
func (p *plugin) usePlannedDevices(task *pod_info.PodInfo) {
	id := string(task.UID)
	if p.attempt == nil || p.attempt.placement[id] != task.NodeName || task.Status != pod_status.Allocated && task.Status != pod_status.Pipelined {
		return
	}
	devices, isPlanned := p.attempt.devices[id]
	if !isPlanned {
		return
	}
	allocations, err := p.source.inventory.Allocate(dra.Planned{Pod: task.Pod, Node: p.session.ClusterInfo.Nodes[task.NodeName].Node,
		Devices: devices, Replace: true, Pipelined: task.Status == pod_status.Pipelined})
	for _, each := range allocations {
		claim := each.Claim.DeepCopy()
		claim.Status.Allocation = each.Result
		resources.UpsertReservedFor(claim, task.Pod)
		// The tracker frees a claim's old devices only when it sees the claim without an allocation.
		unallocated := *claim
		unallocated.Status.Allocation = nil
		if err = errors.Join(p.claims().Claims.AssumeClaimAfterAPICall(&unallocated), p.claims().Claims.AssumeClaimAfterAPICall(claim)); err != nil {
			break
		}
		task.ResourceClaimInfo[each.PodClaim] = &v1alpha2.ResourceClaimAllocation{Name: each.PodClaim, Allocation: each.Result.DeepCopy()}
	}
	if err != nil && task.Status == pod_status.Allocated { // a pipelined pod is planned anew before its bind
		p.source.inventory.NoteFallback(task.Pod, err)
	}
}
