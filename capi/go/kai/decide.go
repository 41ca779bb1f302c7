package kai

import (
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/node_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/pod_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/pod_status"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/podgroup_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/podgroup_info/subgroup_info"
	"github.com/kai-scheduler/api/scheduling/v2alpha2"

	"github.com/gangfit/gangfit/capi/go/internal/adapter/planning"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

// subsetNodes returns the nodes that KAI may use for a sub-group, or none to keep the job pending. It plans
// the whole gang when KAI asks about its root, and looks the sub-groups up in that plan.
func (p *plugin) subsetNodes(job *podgroup_info.PodGroupInfo, group *subgroup_info.SubGroupInfo,
	podSets map[string]*subgroup_info.PodSet, tasks []*pod_info.PodInfo, nodes node_info.NodeSet,
) ([]node_info.NodeSet, error) {
	isRoot := group == &job.RootSubGroupSet.SubGroupInfo
	if isRoot && len(tasks) > 0 && !isVictim(tasks[0]) {
		p.preemptor = tasks[0]
	}
	if isRoot && p.handles(job) {
		decision := p.decide(job, tasks, nodes)
		if !p.simulating {
			p.scores.note(job, tasks, decision)
		}
		switch decision.Action {
		case planning.Steer:
			p.attempt = &attempt{job: jobName(job), placement: decision.Placement}
		case planning.Wait:
			p.explain(job, decision)
			return nil, nil
		case planning.FallBack:
			if _, requiresPlan := p.cycle.Lifetime.RequiresPlan(jobName(job)); requiresPlan {
				p.explain(job, decision)
			}
		case planning.Pass:
		}
	}
	if p.attempt != nil {
		return []node_info.NodeSet{p.attempt.nodesOf(tasks, p.session.ClusterInfo.Nodes)}, nil
	}
	if why, requiresPlan := p.cycle.Lifetime.RequiresPlan(jobName(job)); requiresPlan {
		p.explain(job, why)
		return nil, nil
	}
	return p.stock.subsetNodes(job, group, podSets, tasks, nodes)
}

func (p *plugin) decide(job *podgroup_info.PodGroupInfo, tasks []*pod_info.PodInfo, nodes node_info.NodeSet) planning.Decision {
	if placement := p.restoreVictims(job, tasks); placement != nil {
		return planning.Decision{Action: planning.Steer, Placement: placement}
	}
	return p.cycle.Decide(jobName(job), func() (*translate.Job, error) {
		described, err := p.source.describe(job, tasks)
		described.Simulated = p.simulating
		if err == nil && len(nodes) < len(p.session.ClusterInfo.Nodes) {
			names := make([]string, len(nodes))
			for i, node := range nodes {
				names[i] = node.Name
			}
			described.AllowedNodes = &names
		}
		return described, err
	})
}

// restoreVictims returns a placement that puts the victims of a simulation back on their own nodes, or nil if
// they no longer fit there. KAI spares a pod only if it gets its own node again, which is worth more than a
// better plan. But a victim that KAI tries before the preemptor is planned afresh, as its own room is what
// the preemptor is after.
func (p *plugin) restoreVictims(job *podgroup_info.PodGroupInfo, tasks []*pod_info.PodInfo) translate.Placement {
	if p.cycle.Config.Shadow || p.preemptor == nil || p.preemptor.Status != pod_status.Pipelined {
		return nil
	}
	if len(job.PodStatusIndex[pod_status.Pipelined]) > 0 {
		return nil // a pod that has moved may have taken the gang to another domain
	}
	placement := translate.Placement{}
	var pods []*translate.Pod
	for _, task := range tasks {
		if !isVictim(task) || task.IsSharedGPURequest() {
			return nil
		}
		placement[string(task.UID)] = task.NodeName
		pods = append(pods, pendingPod(task))
	}
	if !p.cycle.HasRoom(&translate.Job{Root: &translate.SubGroup{Pods: pods}}, placement) {
		return nil
	}
	return placement
}

// explain records why the job stays pending. It keeps the first reason of the session, as later ones come
// from simulations.
func (p *plugin) explain(job *podgroup_info.PodGroupInfo, decision planning.Decision) {
	if !p.explained[job] && p.session.ClusterInfo.PodGroupInfos[job.UID] == job {
		p.explained[job] = true
		job.AddSimpleJobFitError(v2alpha2.UnschedulableReason(decision.Reason), decision.Message)
	}
}
