package kai

import (
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/actions/common"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/actions/common/solvers"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/actions/common/solvers/scenario"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/common_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/pod_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/pod_status"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/podgroup_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/framework"

	"github.com/gangfit/gangfit/capi/go/internal/adapter"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/planning"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

// A proposal is a generator of one scenario. KAI simulates and validates it, and if it fails, turns to
// its own generators.
type proposal struct{ scenario api.ScenarioInfo }

func (*proposal) Name() string { return Name }

func (p *proposal) Next() (next api.ScenarioInfo) {
	next, p.scenario = p.scenario, nil
	return next
}

// A victimChoice is the victims chosen for one try of an action at a job. The action and the job's first pod
// to place identify the try.
type victimChoice struct {
	action   framework.ActionType
	firstPod common_info.PodID
	victims  []*pod_info.PodInfo
}

// propose returns gangfit's victims as a scenario, or nil to leave the search to KAI. KAI calls it for one of
// a job's pods, then for two, and so on. Each time it proposes the victims for the whole job, since the
// cheapest for some pods may be in a domain that cannot take the rest.
func (p *plugin) propose(context framework.ScenarioGeneratorContext) framework.ScenarioGenerator {
	p.simulating = true
	probe, _, isValid := solvers.ValidateScenarioGeneratorContext(context)
	if !isValid || probe.ActionType == framework.Consolidation { // whose victims must all fit elsewhere
		return nil
	}
	partial := probe.PartialPendingJob
	job := p.session.ClusterInfo.PodGroupInfos[partial.UID]
	if job == nil || partial.IsResizeStandIn() || !p.handles(job) { // a resize needs room on its own node
		return nil
	}
	needed := p.source.tasksToAllocate(job, podgroup_info.SimulatedTaskAllocation)
	if len(needed) == 0 {
		return nil
	}
	if first := needed[0].UID; p.lastVictims.action != probe.ActionType || p.lastVictims.firstPod != first {
		p.lastVictims = victimChoice{probe.ActionType, first, p.chooseVictims(job, probe)}
	}
	if len(p.lastVictims.victims) == 0 {
		return nil
	}
	probed := p.source.tasksToAllocate(partial, podgroup_info.PartialTaskAllocation)
	proposed := scenario.NewByNodeScenario(p.session, partial, probed, nil, nil)
	byJob := map[common_info.PodGroupID][]*pod_info.PodInfo{}
	for _, victim := range p.lastVictims.victims {
		byJob[victim.Job] = append(byJob[victim.Job], p.source.currentTask(victim))
	}
	for _, victim := range p.lastVictims.victims {
		proposed.AddPotentialVictimsTasks(byJob[victim.Job])
		delete(byJob, victim.Job)
	}
	return &proposal{proposed}
}

// chooseVictims searches among KAI's candidates for the job's victims. It evicts nothing.
func (p *plugin) chooseVictims(job *podgroup_info.PodGroupInfo, probe *solvers.SolveContext) (victims []*pod_info.PodInfo) {
	p.endAttempt()
	var candidates map[string]*pod_info.PodInfo
	tasksOf := func(ids []string) (tasks []*pod_info.PodInfo) {
		for _, id := range ids {
			tasks = append(tasks, p.source.currentTask(candidates[id]))
		}
		return tasks
	}
	without := func(ids []string, use func() error) error {
		statement := p.session.Statement()
		defer statement.Discard()
		if err := common.EvictAllPreemptees(p.session, tasksOf(ids), job, statement, probe.ActionType); err != nil {
			return err
		}
		return use()
	}
	p.cycle.Evict(adapter.Eviction{
		Job: jobName(job), Action: string(probe.ActionType),
		Offer: func() *planning.Offer {
			offer := &planning.Offer{WithoutVictims: without}
			if offer.Jobs, candidates = p.source.candidates(probe.GenerateVictimsQueue()); len(offer.Jobs) == 0 {
				return nil
			}
			return offer
		},
		Describe: func() (*translate.Job, error) {
			described, err := p.source.describe(job, p.source.tasksToAllocate(job, podgroup_info.SimulatedTaskAllocation))
			described.Simulated = true
			return described, err
		},
		PipelinedNodes: func() []string { return nodesOf(job.PodStatusIndex[pod_status.Pipelined]) },
		CarryOut: func(_ *translate.Job, plan planning.Decision) error {
			victims = tasksOf(plan.Victims)
			return nil
		},
	})
	return victims
}

// currentTask returns the session's record of a pod, which a simulation may have replaced.
func (s source) currentTask(task *pod_info.PodInfo) *pod_info.PodInfo {
	return s.session.ClusterInfo.PodGroupInfos[task.Job].GetAllPodsMap()[task.UID]
}

func (s source) tasksToAllocate(job *podgroup_info.PodGroupInfo, mode podgroup_info.TaskAllocationMode) []*pod_info.PodInfo {
	return podgroup_info.GetTasksToAllocate(job, s.session.SubGroupOrderFn, s.session.TaskOrderFn, mode)
}
