package kai

import (
	"slices"

	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/node_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/pod_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/podgroup_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/podgroup_info/subgroup_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/framework"
	"github.com/kai-scheduler/api/scheduling/v2alpha2"
	corev1 "k8s.io/api/core/v1"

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
		p.search.preemptor = tasks[0]
	}
	if isRoot && p.handles(job) {
		decision := p.decide(job, tasks, nodes)
		if !p.simulating {
			p.scores.note(job, tasks, decision)
		}
		switch decision.Action {
		case planning.Steer:
			p.attempt = &attempt{job: jobName(job), placement: decision.Placement, devices: decision.Devices,
				awaitsDevices: !p.simulating && p.needsTakenDevices(tasks, decision.Devices)}
		case planning.Wait:
			p.explain(job, decision)
			return nil, nil
		case planning.FallBack:
			if slices.ContainsFunc(tasks, hasHardSpread) {
				decision.Message += "; it stays pending, since KAI would not keep its spread constraint"
				p.explain(job, decision)
				return nil, nil
			}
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

func hasHardSpread(task *pod_info.PodInfo) bool {
	return slices.ContainsFunc(task.Pod.Spec.TopologySpreadConstraints, func(each corev1.TopologySpreadConstraint) bool {
		return each.WhenUnsatisfiable == corev1.DoNotSchedule
	})
}

func (p *plugin) decide(job *podgroup_info.PodGroupInfo, tasks []*pod_info.PodInfo, nodes node_info.NodeSet) planning.Decision {
	switch {
	case p.cycle.Config.Shadow || p.search.job == nil || len(tasks) == 0:
	case isVictim(tasks[0]):
		return p.decideVictim(job, tasks, nodes)
	case p.search.tried != nil && job.UID == p.search.job.UID && p.search.tried.decision.Placement[string(tasks[0].UID)] != "":
		return p.followMoves(tasks)
	}
	return p.plan(job, tasks, allowedOf(nodes, p.session))
}

// plan has the adapter decide on the tasks. Unless allowed is nil, they may take only those nodes.
func (p *plugin) plan(job *podgroup_info.PodGroupInfo, tasks []*pod_info.PodInfo, allowed *[]string) planning.Decision {
	return p.cycle.Decide(jobName(job), func() (*translate.Job, error) {
		described, err := p.source.describeCompact(job, tasks)
		described.Simulated, described.AllowedNodes = p.simulating, allowed
		return described, err
	})
}

// allowedOf returns the names of the nodes, or nil if they are all that the session has.
func allowedOf(nodes node_info.NodeSet, session *framework.Session) *[]string {
	if len(nodes) == len(session.ClusterInfo.Nodes) {
		return nil
	}
	names := make([]string, len(nodes))
	for i, node := range nodes {
		names[i] = node.Name
	}
	return &names
}

// explain records why the job stays pending. It keeps the first reason of the session, as later ones come
// from simulations.
func (p *plugin) explain(job *podgroup_info.PodGroupInfo, decision planning.Decision) {
	if decision.Reason != "" && !p.explained[job] && p.session.ClusterInfo.PodGroupInfos[job.UID] == job {
		p.explained[job] = true
		addReason(job, decision)
	}
}

func addReason(job *podgroup_info.PodGroupInfo, decision planning.Decision) {
	job.AddSimpleJobFitError(v2alpha2.UnschedulableReason(decision.Reason), decision.Message)
}
