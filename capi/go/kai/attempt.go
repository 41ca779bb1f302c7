package kai

import (
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/node_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/pod_info"

	"github.com/gangfit/gangfit/capi/go/internal/adapter"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

// plannedScore outweighs the sum of KAI's own node scores, which stays below 1e9.
const plannedScore = 1e12

// An attempt steers one try of KAI at a job. Each sub-group is offered only its planned nodes, so a
// pod that is refused its own stays within every required domain. Methods that KAI calls for any
// job accept a nil attempt.
type attempt struct {
	job       string
	placement translate.Placement
	devices   translate.ClaimedDevices
	trying    *pod_info.PodInfo // until it is allocated

	awaitsDevices bool // pods are still leaving some of the planned devices
}

// nodesOf returns the planned nodes of the tasks.
func (a *attempt) nodesOf(tasks []*pod_info.PodInfo, nodes map[string]*node_info.NodeInfo) node_info.NodeSet {
	var set node_info.NodeSet
	seen := map[string]bool{}
	for _, task := range tasks {
		if name := a.placement[string(task.UID)]; !seen[name] && nodes[name] != nil {
			seen[name] = true
			set = append(set, nodes[name])
		}
	}
	return set
}

// score makes KAI pick the task's planned node. It is called from many goroutines.
func (a *attempt) score(task *pod_info.PodInfo, node *node_info.NodeInfo) float64 {
	if a.placement[string(task.UID)] == node.Name {
		return plannedScore
	}
	return 0
}

// noteTrying ignores a pod that is not in the plan, such as a background pod that KAI puts back.
func (a *attempt) noteTrying(task *pod_info.PodInfo) {
	if a != nil && a.placement[string(task.UID)] != "" {
		a.trying = task
	}
}

func (a *attempt) allocated(task *pod_info.PodInfo) {
	if a != nil && a.trying == task {
		a.trying = nil
	}
}

// end reports the planned node of a pod that KAI could not allocate. A claim outlasts its pod for a moment, which
// is no fault of the node.
func (a *attempt) end(cycle *adapter.Cycle) {
	if a != nil && a.trying != nil && !a.awaitsDevices {
		cycle.NoteMissedNode(a.job, a.placement[string(a.trying.UID)])
	}
}
