package kai

import (
	"maps"
	"slices"

	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/common_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/node_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/pod_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/pod_status"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/podgroup_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/framework"

	"github.com/gangfit/gangfit/capi/go/internal/adapter/planning"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

// A search is one try of an action to make room for a job. KAI simulates scenarios for it: it evicts some
// victims, and then places the job and each victim's job in their usual order. A victim that gets its own node
// again is spared. One that gets another node is evicted all the same, and nothing keeps that node for it.
type search struct {
	action   framework.ActionType
	job      *podgroup_info.PodGroupInfo
	firstPod common_info.PodID // with the action, it tells one search from the next

	choice    victimChoice      // gangfit's, if it plans the job
	tried     *victimChoice     // the moves of gangfit's that are being simulated, if any
	preemptor *pod_info.PodInfo // a pod of the job, once a scenario has come to it
}

func (s *search) hasPlacedJob() bool {
	return s.preemptor != nil && s.preemptor.Status == pod_status.Pipelined
}

// isMoving reports whether the pod is one of the moves that are being simulated.
func (s *search) isMoving(task *pod_info.PodInfo) bool {
	return s.tried != nil && slices.ContainsFunc(s.tried.victims, func(victim *pod_info.PodInfo) bool { return victim.UID == task.UID })
}

// keepOffFreedNodes is a predicate. It keeps a pod that gangfit moves off the nodes of the job that it makes
// room for, as that job's hold will in the sessions to come.
func (p *plugin) keepOffFreedNodes(task *pod_info.PodInfo, job *podgroup_info.PodGroupInfo, node *node_info.NodeInfo) error {
	if s := &p.search; s.tried != nil && s.tried.freedNodes[node.Name] && job.Priority <= s.job.Priority && s.isMoving(task) {
		return common_info.NewFitError(task.Name, task.Namespace, node.Name, "node(s) freed for "+jobName(s.job))
	}
	return nil
}

// followMoves puts the job that gangfit's moves are for on the nodes that they free.
func (p *plugin) followMoves(tasks []*pod_info.PodInfo) planning.Decision {
	if planned := p.search.tried.decision; p.hasRoom(tasks, planned.Placement) {
		return planned
	}
	return planning.Decision{Action: planning.Wait}
}

// decideVictim decides where a scenario puts the evicted pods of a planned gang. They stay on their own nodes
// if they can, since that spares them. Otherwise a gang that has lost all its pods moves whole or not at all:
// were some to stay, another job could take the room of the others, and leave the gang in part.
func (p *plugin) decideVictim(job *podgroup_info.PodGroupInfo, tasks []*pod_info.PodInfo, nodes node_info.NodeSet) planning.Decision {
	consolidating, moving := p.search.action == framework.Consolidation, p.search.isMoving(tasks[0])
	// A victim that comes before the job would take its own room back, which only a consolidation lets it do.
	if !moving && (consolidating || p.search.hasPlacedJob()) {
		if own := p.ownNodesIfFree(job, tasks); own != nil {
			return planning.Decision{Action: planning.Steer, Placement: own}
		}
	}
	if consolidating && (staysPut(job) || !moving && !p.search.hasPlacedJob()) {
		return planning.Decision{Action: planning.Wait}
	}
	before, closed := nodesOf(job.GetAllPodsMap()), map[string]bool{}
	if moving {
		maps.Copy(closed, p.search.tried.freedNodes)
	}
	if job.GetActiveAllocatedTasksCount() == 0 {
		for _, node := range before {
			closed[node] = true
		}
	}
	open := slices.DeleteFunc(slices.Clone(nodes), func(node *node_info.NodeInfo) bool { return closed[node.Name] })
	decision := p.plan(job, tasks, allowedOf(open, p.session))
	if decision.Action != planning.Steer ||
		consolidating && p.source.spreadsFurther(job, before, slices.Collect(maps.Values(decision.Placement))) {
		return planning.Decision{Action: planning.Wait}
	}
	return decision
}

// ownNodesIfFree returns the placement that puts victims back, or nil if they no longer fit there.
func (p *plugin) ownNodesIfFree(job *podgroup_info.PodGroupInfo, tasks []*pod_info.PodInfo) translate.Placement {
	if len(job.PodStatusIndex[pod_status.Pipelined]) > 0 {
		return nil // a pod that has moved may have taken the gang to another domain
	}
	placement := translate.Placement{}
	for _, task := range tasks {
		if !isVictim(task) {
			return nil
		}
		placement[string(task.UID)] = task.NodeName
	}
	if !p.hasRoom(tasks, placement) {
		return nil
	}
	return placement
}

// hasRoom reports whether the placement has a node for each task, with idle or releasing room for it.
func (p *plugin) hasRoom(tasks []*pod_info.PodInfo, placement translate.Placement) bool {
	var pods []*translate.Pod
	for _, task := range tasks {
		node := p.session.ClusterInfo.Nodes[placement[string(task.UID)]]
		// The sum below leaves out parts of GPUs.
		if node == nil || task.IsSharedGPURequest() && !node.IsTaskAllocatableOnReleasingOrIdle(task) {
			return false
		}
		pods = append(pods, pendingPod(task))
	}
	return p.cycle.HasRoom(&translate.Job{Root: &translate.SubGroup{Pods: pods}}, placement)
}
