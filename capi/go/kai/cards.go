package kai

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/common_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/node_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/pod_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/pod_status"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/podgroup_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/podgroup_info/subgroup_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/resource_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/framework"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter"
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
// then those that are being released, then the shared ones, and last those that are taken whole. A running
// pod is a tenant under its own ID, so that a search can free its cards.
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
	sharers, wholeUsers := runningGPUPods(info)
	cardsOf := map[*pod_info.PodInfo][]gangfit.DeviceUse{}
	for i, card := range node.Cards {
		use := gangfit.DeviceUse{ID: card.ID}
		add := func(name string, memory int64, leaving bool) {
			if memory > 0 {
				node.Tenants = append(node.Tenants, newTenant(name+card.ID, memory, leaving, use))
			}
		}
		switch {
		case i < free && i < int(idle):
		case i < free:
			add("leaving ", size, true)
		case i-free < len(groups):
			leaving := info.ReleasingSharedGPUsMemory[groups[i-free]] // less what is pipelined
			staying := info.AllocatedSharedGPUsMemory[groups[i-free]] - leaving
			for _, task := range sharers[groups[i-free]] {
				cardsOf[task] = append(cardsOf[task], use)
				staying -= info.GetResourceGpuMemory(&task.GpuRequirement)
			}
			add("staying ", staying, false)
			add("leaving ", leaving, true)
		case len(wholeUsers) > 0:
			cardsOf[wholeUsers[0]], wholeUsers = append(cardsOf[wholeUsers[0]], use), wholeUsers[1:]
		default:
			add("staying ", size, false)
		}
	}
	for task, uses := range cardsOf {
		memory := size
		if task.IsSharedGPUAllocation() {
			memory = info.GetResourceGpuMemory(&task.GpuRequirement)
		}
		if memory > 0 {
			node.Tenants = append(node.Tenants, newTenant(string(task.UID), memory, false, uses...))
		}
	}
}

func newTenant(name string, mebibytes int64, leaving bool, cards ...gangfit.DeviceUse) mirror.Tenant {
	share := gangfit.Share{Resource: cardResource, Count: int32(len(cards)), Memory: new(mebibytes * mebibyte)}
	return mirror.Tenant{Name: name, Leaving: leaving, WireHolding: gangfit.WireHolding{Shares: []gangfit.Share{share}, Devices: cards}}
}

// runningGPUPods returns the node's pods that have cards and could be evicted or moved: those with a part of a
// card by its group, and those with whole cards once for each card, in a fixed order.
func runningGPUPods(info *node_info.NodeInfo) (sharers map[string][]*pod_info.PodInfo, wholeUsers []*pod_info.PodInfo) {
	sharers = map[string][]*pod_info.PodInfo{}
	for _, task := range info.PodInfos {
		switch {
		case !pod_status.IsActiveAllocatedStatus(task.Status) || task.Status == pod_status.Pipelined:
		case task.IsSharedGPUAllocation():
			for _, group := range task.GPUGroupIDs() {
				sharers[group] = append(sharers[group], task)
			}
		case !pod_info.IsResourceReservationTask(task.Pod):
			for range min(int(task.ResReqVector.Get(resource_info.GPUIndex)), maxCards) {
				wholeUsers = append(wholeUsers, task)
			}
		}
	}
	slices.SortFunc(wholeUsers, func(a, b *pod_info.PodInfo) int { return cmp.Compare(a.UID, b.UID) })
	return sharers, wholeUsers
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

// addPlacedShares gives the job's placed pods their shares, if a plan may move them or keep spares for them.
func (d *describer) addPlacedShares(job *translate.Job, info *podgroup_info.PodGroupInfo) {
	if !d.shared || !adapter.MayMoveOrSpare(job) {
		return
	}
	tasks := info.GetAllPodsMap()
	for pod := range job.Root.AllPods() {
		if pod.Node != "" {
			d.addShare(pod, tasks[common_info.PodID(pod.ID)])
		}
	}
}
