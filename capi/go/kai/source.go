package kai

import (
	"iter"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/pod_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/pod_status"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/podgroup_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/resource_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/framework"
	"github.com/kai-scheduler/api/scheduling/v2alpha2"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/dra"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/mirror"
)

// A source reads a session's nodes and jobs. Amounts are KAI's own, so the two always agree.
type source struct {
	session   *framework.Session
	sharing   func() bool // whether the nodes list their cards
	inventory *dra.Inventory

	jobsByName func() map[string]*podgroup_info.PodGroupInfo
}

func newSource(session *framework.Session) source {
	return source{
		session: session,
		sharing: sync.OnceValue(func() bool { return anyGangHasShares(session) }),
		jobsByName: sync.OnceValue(func() map[string]*podgroup_info.PodGroupInfo {
			jobs := make(map[string]*podgroup_info.PodGroupInfo, len(session.ClusterInfo.PodGroupInfos))
			for _, job := range session.ClusterInfo.PodGroupInfos {
				jobs[jobName(job)] = job
			}
			return jobs
		}),
	}
}

// Topologies returns KAI's topologies, each with the host as its last level. That does not change their
// meaning, and lets a gang spread over hosts. The first has only that level, for the sub-groups that name no
// topology.
func (s source) Topologies() ([]gangfit.Topology, error) {
	topologies := []gangfit.Topology{{Name: "(none)"}}
	for _, declared := range s.session.ClusterInfo.Topologies {
		topology := gangfit.Topology{Name: declared.Name}
		for _, level := range declared.Spec.Levels {
			topology.Levels = append(topology.Levels, gangfit.Level{Name: level.NodeLabel, Key: level.NodeLabel})
		}
		topologies = append(topologies, topology)
	}
	slices.SortFunc(topologies[1:], func(a, b gangfit.Topology) int { return strings.Compare(a.Name, b.Name) })
	host := gangfit.Level{Name: gangfit.HostnameKey, Key: gangfit.HostnameKey}
	for i := range topologies {
		if levels := topologies[i].Levels; len(levels) < maxLevels && !slices.Contains(levels, host) {
			topologies[i].Levels = append(levels, host)
		}
	}
	return topologies, nil
}

const maxLevels = 16 // of KAI and gangfit alike

func (s source) Nodes() iter.Seq[string] { return maps.Keys(s.session.ClusterInfo.Nodes) }

func (s source) Read(name string, node *mirror.Node) bool {
	info := s.session.ClusterInfo.Nodes[name]
	if info == nil {
		return false
	}
	node.Object = info.Node
	for i, amount := range info.AllocatableVector {
		if amount > 0 || i == resource_info.PodsIndex {
			resource := resourceName(info.VectorMap, i)
			node.Allocatable[resource] = int64(amount)
			node.Idle[resource] = int64(math.Floor(info.IdleVector.Get(i)))
			node.FutureIdle[resource] = int64(math.Floor(info.IdleVector.Get(i) + info.ReleasingVector.Get(i)))
		}
	}
	if s.sharing() {
		readCards(info, node)
	}
	s.inventory.Read(name, node)
	return true
}

func (s source) PermanentPods(node string) (pods []mirror.PodUsage) {
	for _, task := range s.session.ClusterInfo.Nodes[node].PodInfos {
		if task.Status != pod_status.Releasing && mirror.IsPermanent(task.Pod) {
			pods = append(pods, mirror.PodUsage{ID: string(task.UID), Node: node, Requests: requests(task)})
		}
	}
	return pods
}

// requests returns the task's requests in gangfit's units. It leaves out a part of a GPU, and "pods", of
// which the core counts one for each pod by itself.
func requests(task *pod_info.PodInfo) gangfit.Resources {
	requests := gangfit.Resources{}
	for i, amount := range task.ResReqVector {
		if amount > 0 && i != resource_info.PodsIndex && (i != resource_info.GPUIndex || !task.IsSharedGPURequest()) {
			requests[resourceName(task.VectorMap, i)] = int64(math.Ceil(amount))
		}
	}
	return requests
}

func resourceName(names *resource_info.ResourceVectorMap, index int) string {
	return string(names.ResourceAt(index))
}

// Scheduler implements [adapter.Host]. The schedulers of several node pools share a scheduler name.
func (s source) Scheduler() adapter.Scheduler {
	return adapter.Scheduler{Client: s.session.Cache.KubeClient(), PodGroupAPIVersion: v2alpha2.GroupVersion.String(),
		Name: strings.TrimSuffix(s.session.GetSchedulerName()+"-"+s.session.NodePoolName(), "-")}
}
