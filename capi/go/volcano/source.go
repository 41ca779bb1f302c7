package volcano

import (
	"iter"
	"maps"
	"math"

	corev1 "k8s.io/api/core/v1"
	"volcano.sh/apis/pkg/apis/scheduling"
	"volcano.sh/volcano/cmd/scheduler/app/options"
	"volcano.sh/volcano/pkg/scheduler/api"
	"volcano.sh/volcano/pkg/scheduler/framework"
	"volcano.sh/volcano/pkg/util"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/dra"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/mirror"
)

// A source reads a session's nodes and jobs. Amounts are Volcano's own, so the two always agree.
type source struct {
	session *framework.Session
	tree    *tree // nil until Topologies is called

	rules        map[api.JobID]*deviceRules
	routed       map[api.JobID]*scheduling.NetworkTopologySpec // each routed job's own topology; see routeThroughGradients
	checkingPlan bool                                          // the predicates are running for a plan

	sharing         *sharing // nil while it is off
	deviceResources []string

	inventory     *dra.Inventory
	claimsPlanned map[api.TaskID]bool // as of the last description of each pod
	claimsHidden  map[api.TaskID]bool // the predicates last saw these pods without their claims
}

func (s *source) Topologies() (_ []gangfit.Topology, err error) {
	if s.tree, err = newTree(s.session); err != nil {
		return nil, err
	}
	return []gangfit.Topology{s.tree.topology(s.session.HyperNodeTierNameMap)}, nil
}

func (s *source) Nodes() iter.Seq[string] { return maps.Keys(s.session.Nodes) }

func (s *source) Read(name string, node *mirror.Node) bool {
	info := s.session.Nodes[name]
	if info == nil || info.Node == nil {
		return false
	}
	node.Object, node.Domains = info.Node, s.tree.labelsOf(name)
	node.Unschedulable = options.ServerOpts.ShardingMode == util.HardShardingMode && !s.session.NodesInShard.Has(name)
	for resource, amount := range amounts(info.Allocatable) {
		inUnits := func(amount float64) int64 { return int64(math.Floor(amount / unit(resource))) }
		idle := info.Idle.Get(resource)
		node.Allocatable[string(resource)] = inUnits(amount)
		node.Idle[string(resource)] = inUnits(idle)
		node.FutureIdle[string(resource)] = inUnits(idle + info.Releasing.Get(resource) - info.Pipelined.Get(resource))
	}
	s.sharing.read(info, node)
	s.inventory.Read(name, node)
	return true
}

func (s *source) PermanentPods(node string) (pods []mirror.PodUsage) {
	for _, task := range s.session.Nodes[node].Tasks {
		if task.Status != api.Releasing && mirror.IsPermanent(task.Pod) {
			pods = append(pods, mirror.PodUsage{ID: string(task.UID), Node: node, Requests: requests(task)})
		}
	}
	return pods
}

// requests returns the task's requests in gangfit's units. It leaves out "pods", of which the core counts one
// for each pod by itself.
func requests(task *api.TaskInfo) gangfit.Resources {
	requests := gangfit.Resources{}
	for resource, amount := range amounts(task.InitResreq) {
		if resource != corev1.ResourcePods && amount > 0 {
			requests[string(resource)] = int64(math.Ceil(amount / unit(resource)))
		}
	}
	return requests
}

func amounts(r *api.Resource) iter.Seq2[corev1.ResourceName, float64] {
	return func(yield func(corev1.ResourceName, float64) bool) {
		if yield(corev1.ResourceCPU, r.MilliCPU) && yield(corev1.ResourceMemory, r.Memory) {
			maps.All(r.ScalarResources)(yield)
		}
	}
}

// unit is how much Volcano counts for one of gangfit's units.
func unit(resource corev1.ResourceName) float64 {
	switch resource {
	case corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourcePods:
		return 1
	default:
		return 1000
	}
}
