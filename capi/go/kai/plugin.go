// Package kai is a KAI Scheduler plugin that places each gang with gangfit.
//
// It takes the place of the stock topology plugin, in allocation and in the simulations of preempt,
// reclaim and consolidation, and proposes victims. KAI keeps queues, quota, predicates and binding.
// docs/kai.md has its configuration, and cmd/gangfit-kai is a scheduler that includes it.
package kai

import (
	"slices"
	"sync"
	"time"

	"github.com/kai-scheduler/KAI-scheduler/pkg/apis/scheduling/v2alpha2"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/node_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/pod_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/pod_status"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/podgroup_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/podgroup_info/subgroup_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/framework"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/gangfit/gangfit/capi/go/internal/adapter"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/planning"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

// Name is the plugin's name in the scheduler's configuration.
const Name = "gangfit"

var sharedPlanner = sync.OnceValue(func() *adapter.Planner {
	return adapter.NewPlanner(prometheus.DefaultRegisterer, time.Now)
})

// Register makes the plugin known to KAI, and its metrics to the default Prometheus registry. Call
// it before the scheduler runs.
func Register() { framework.RegisterPluginBuilder(Name, builder(sharedPlanner())) }

func builder(planner *adapter.Planner) framework.PluginBuilder {
	return func(arguments framework.PluginArguments) framework.Plugin {
		return &plugin{planner: planner, arguments: arguments}
	}
}

// A plugin lives for one session.
type plugin struct {
	planner   *adapter.Planner
	arguments framework.PluginArguments

	session    *framework.Session
	source     source
	cycle      *adapter.Cycle
	stock      *stock
	attempt    *attempt // the one being steered, if any
	favoured   favoured
	preemptor  *pod_info.PodInfo // a pod of the job that is being simulated
	chosen     choice            // the last
	simulating bool              // since the first search for victims
	explained  map[*podgroup_info.PodGroupInfo]bool
}

func (p *plugin) Name() string { return Name }

func (p *plugin) OnSessionOpen(session *framework.Session) {
	p.session, p.source = session, newSource(session)
	p.cycle = p.planner.Open(p.source, p.arguments)
	p.stock = newStock(session)
	p.explained = map[*podgroup_info.PodGroupInfo]bool{}
	if p.stock.configured && !p.cycle.Config.Shadow {
		p.planner.LogConfigError("gangfit is in shadow mode until the " + stockPlugin + " plugin is disabled")
		p.cycle.Config.Shadow = true
	}
	p.followJobs()
	session.AddPredicateFn(p.predicate)
	session.AddPreJobAllocationFn(p.startAttempt)
	session.AddOnJobSolutionStartFn(func() { p.preemptor = nil })
	session.ScenarioGeneratorRegistrations = slices.Insert(session.ScenarioGeneratorRegistrations, 0,
		framework.ScenarioGeneratorRegistration{Name: Name, Factory: p.propose})
	session.AddSubsetNodesFn(p.subsetNodes)
	session.AddNodeOrderFn(func(task *pod_info.PodInfo, node *node_info.NodeInfo) (float64, error) {
		if p.attempt != nil {
			return p.attempt.score(task, node), nil
		}
		return p.stock.score(task, node)
	})
	session.AddPrePredicateFn(func(task *pod_info.PodInfo, _ *podgroup_info.PodGroupInfo) error {
		p.attempt.tries(task)
		return nil
	})
	session.SubGroupOrderFns = slices.Insert(session.SubGroupOrderFns, 0,
		func(a, b any) int { return p.favoured.compare(a, b) })
	session.AddEventHandler(&framework.EventHandler{
		AllocateFunc: func(event *framework.Event) {
			p.cycle.MarkNodeChanged(event.Task.NodeName)
			p.attempt.allocated(event.Task)
		},
		DeallocateFunc: func(event *framework.Event) { p.cycle.MarkNodeChanged(event.Task.NodeName) },
	})
}

func (p *plugin) OnSessionClose(*framework.Session) {
	p.endAttempt()
	p.cycle.Close()
}

func (p *plugin) endAttempt() {
	p.attempt.end(p.cycle)
	p.attempt = nil
}

func (p *plugin) handles(job *podgroup_info.PodGroupInfo) bool {
	return needsAPlan(job) && p.cycle.Handles(p.source.queueAndAncestors(job.Queue)...)
}

func (p *plugin) startAttempt(job *podgroup_info.PodGroupInfo) {
	p.endAttempt()
	p.stock.startAttempt(job)
	p.favoured = nil
	if !p.simulating {
		p.cycle.RefreshHolds()
	}
	if p.handles(job) {
		p.chooseSubGroups(job)
	}
}

// subsetNodes plans the whole gang when KAI asks about its root. Sub-groups look up the answer.
func (p *plugin) subsetNodes(job *podgroup_info.PodGroupInfo, group *subgroup_info.SubGroupInfo,
	podSets map[string]*subgroup_info.PodSet, tasks []*pod_info.PodInfo, nodes node_info.NodeSet,
) ([]node_info.NodeSet, error) {
	isRoot := group == &job.RootSubGroupSet.SubGroupInfo
	if isRoot && len(tasks) > 0 && !isVictim(tasks[0]) {
		p.preemptor = tasks[0]
	}
	if isRoot && p.handles(job) {
		switch decision := p.decide(job, tasks, nodes); decision.Action {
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
	if placement := p.whereTheyWere(job, tasks); placement != nil {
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

// whereTheyWere puts back the victims of a simulation that still fit on their nodes. KAI spares a pod
// only if it gets its own node again, which is worth more than a better plan. But a victim that comes
// before the preemptor is planned afresh, as its own room is what the preemptor is after.
func (p *plugin) whereTheyWere(job *podgroup_info.PodGroupInfo, tasks []*pod_info.PodInfo) translate.Placement {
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

// explain keeps the first reason, as later ones come from simulations.
func (p *plugin) explain(job *podgroup_info.PodGroupInfo, decision planning.Decision) {
	if !p.explained[job] && p.session.ClusterInfo.PodGroupInfos[job.UID] == job {
		p.explained[job] = true
		job.AddSimpleJobFitError(v2alpha2.UnschedulableReason(decision.Reason), decision.Message)
	}
}

func jobName(job *podgroup_info.PodGroupInfo) string { return job.Namespace + "/" + job.Name }
