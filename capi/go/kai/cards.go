package kai

import (
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/node_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/pod_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/podgroup_info/subgroup_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/resource_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/framework"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/mirror"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

// KAI's cards have no identity, so the ids here serve only to count room, and KAI chooses each pod's card.
// A node's totals count a card with any tenant as taken, so a gang of whole GPUs needs no list of cards.

const (
	cardResource = "gpu-card"
	mebibyte     = 1 << 20
	maxTenants   = 1024 // of one card; these two are gangfit's limits
	maxCards     = 1024 // of one node
)

// anyGangHasShares reports whether some job that gangfit would plan has a pod that asks for a part of a GPU.
func anyGangHasShares(session *framework.Session) bool {
	for _, job := range session.ClusterInfo.PodGroupInfos {
		if hasPlacementRules(job) && hasSharedPod(job.RootSubGroupSet) {
			return true
		}
	}
	return false
}

func hasSharedPod(member subgroup_info.SubGroupMember) bool {
	switch member := member.(type) {
	case *subgroup_info.SubGroupSet:
		return slices.ContainsFunc(member.GetMembers(), hasSharedPod)
	case *subgroup_info.PodSet:
		for _, task := range member.GetPodInfos() {
			if task.IsSharedGPURequest() {
				return true
			}
		}
	}
	return false
}

// readCards fills in a node's cards and their tenants from KAI's totals. It numbers the idle cards first,
// then those that are being released, then the shared ones, and last those that are taken whole.
func readCards(info *node_info.NodeInfo, node *mirror.Node) {
	count := min(int(info.AllocatableVector.Get(resource_info.GPUIndex)), maxCards)
	size := info.MemoryOfEveryGpuOnNode
	for i := range count {
		node.Cards = append(node.Cards,
			gangfit.Device{ID: strconv.Itoa(i), Resource: cardResource, Memory: size * mebibyte, Slots: maxTenants})
	}
	idle := info.IdleVector.Get(resource_info.GPUIndex)
	free := max(0, int(idle+info.ReleasingVector.Get(resource_info.GPUIndex)))
	var groups []string
	for _, group := range slices.Sorted(maps.Keys(info.UsedSharedGPUsMemory)) {
		// As in KAI, a card whose tenants all leave is released whole.
		if info.UsedSharedGPUsMemory[group] != 0 && info.AllocatedSharedGPUsMemory[group] != info.ReleasingSharedGPUsMemory[group] {
			groups = append(groups, group)
		}
	}
	for i, card := range node.Cards {
		add := func(name string, memory int64, leaving bool) {
			if memory > 0 {
				node.Tenants = append(node.Tenants, mirror.Tenant{Name: name + card.ID, Leaving: leaving, WireHolding: gangfit.WireHolding{
					Shares:  []gangfit.Share{{Resource: cardResource, Memory: new(memory * mebibyte)}},
					Devices: []gangfit.DeviceUse{{ID: card.ID}}}})
			}
		}
		switch {
		case i < free && i < int(idle):
		case i < free:
			add("leaving ", size, true)
		case i-free < len(groups):
			leaving := info.ReleasingSharedGPUsMemory[groups[i-free]] // less what is pipelined
			add("staying ", info.AllocatedSharedGPUsMemory[groups[i-free]]-leaving, false)
			add("leaving ", leaving, true)
		default:
			add("staying ", size, false)
		}
	}
}

// addShare gives a pod its GPU request as a share. It is for every pod of a job that has a shared one, so
// that a pod of whole GPUs takes whole cards too.
func (d *describer) addShare(pod *translate.Pod, task *pod_info.PodInfo) {
	asked := &task.GpuRequirement
	share := gangfit.Share{Resource: cardResource, Count: int32(min(asked.GetNumOfGpuDevices(), math.MaxInt32))}
	percent := asked.GpuFractionalPortion() * 100
	switch {
	case !task.IsSharedGPURequest():
		share.Count = int32(min(pod.Requests[resourceName(task.VectorMap, resource_info.GPUIndex)], math.MaxInt32))
	case asked.GpuMemory() > 0:
		share.Memory = new(min(asked.GpuMemory(), math.MaxInt32) * mebibyte)
	case math.Abs(percent-math.Round(percent)) < 1e-9:
		share.MemoryPercent = new(int32(math.Round(percent)))
	default:
		d.fault = translate.UnsupportedError("a pod's gpu-fraction is not a whole percent")
	}
	if share.Count > 0 {
		pod.Shares = []gangfit.Share{share}
	}
	if isVictim(task) {
		pod.Hint = task.NodeName // KAI spares it only there
	}
}
