package kai

import (
	"slices"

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
type proposal struct {
	scenario api.ScenarioInfo
	search   *search
}

func (*proposal) Name() string { return Name }

// Next is called a second time only if the scenario has failed.
func (p *proposal) Next() (next api.ScenarioInfo) {
	next, p.scenario, p.search.tried = p.scenario, nil, nil
	if next != nil && p.search.action == framework.Consolidation {
		p.search.tried = &p.search.choice
	}
	return next
}

// A victimChoice is gangfit's answer to a search for victims.
type victimChoice struct {
	decision   planning.Decision
	victims    []*pod_info.PodInfo
	freedNodes map[string]bool // those of the job's plan
}

// propose returns gangfit's victims as a scenario, or nil to leave the search to KAI. KAI calls it for one of
// a job's pods, then for two, and so on. Each time it proposes the victims for the whole job, since the
// cheapest for some pods may be in a domain that cannot take the rest.
func (p *plugin) propose(context framework.ScenarioGeneratorContext) framework.ScenarioGenerator {
	if !p.simulating {
		p.simulating = true
		p.gateOtherGenerators()
	}
	probe, _, isValid := solvers.ValidateScenarioGeneratorContext(context)
	if !isValid {
		return nil
	}
	partial := probe.PartialPendingJob
	if p.followSearch(probe); len(p.search.choice.victims) == 0 {
		return nil
	}
	probed := p.source.tasksToAllocate(partial, podgroup_info.PartialTaskAllocation)
	proposed := scenario.NewByNodeScenario(p.session, partial, probed, nil, nil)
	byJob := map[common_info.PodGroupID][]*pod_info.PodInfo{}
	for _, victim := range p.search.choice.victims {
		byJob[victim.Job] = append(byJob[victim.Job], p.source.currentTask(victim))
	}
	for _, victim := range p.search.choice.victims {
		proposed.AddPotentialVictimsTasks(byJob[victim.Job])
		delete(byJob, victim.Job)
	}
	return &proposal{proposed, &p.search}
}

// followSearch notes what the probe is for, and chooses the victims if it is the first of a search.
func (p *plugin) followSearch(probe *solvers.SolveContext) {
	job := p.session.ClusterInfo.PodGroupInfos[probe.PartialPendingJob.UID]
	next := search{action: probe.ActionType, job: job}
	if job != nil && !probe.PartialPendingJob.IsResizeStandIn() && p.handles(job) { // a resize needs room on its own node
		if needed := p.source.tasksToAllocate(job, podgroup_info.SimulatedTaskAllocation); len(needed) > 0 {
			next.firstPod = needed[0].UID
		}
	}
	last := p.search
	switch p.search = next; {
	case next.firstPod == "":
	case last.action == next.action && last.firstPod == next.firstPod:
		p.search.choice = last.choice
	case next.action != framework.Consolidation:
		p.search.choice = p.chooseVictims(job, probe, nil)
	case p.cycle.MovesFor(p.source.queueAndAncestors(job.Queue)...):
		p.search.choice.decision.Action = planning.Wait // which also keeps KAI's own generators out
	case !p.cycle.Config.Shadow: // which must not steer a simulation
		p.search.choice = p.chooseMoves(job, probe)
	}
}

// chooseVictims searches among KAI's candidates for the job's victims. It evicts nothing. Unless mayMove is nil,
// it takes only the jobs that this accepts, and ranks them all alike, since they are to run again at once.
func (p *plugin) chooseVictims(job *podgroup_info.PodGroupInfo, probe *solvers.SolveContext,
	mayMove func(*podgroup_info.PodGroupInfo) bool) (choice victimChoice) {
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
	var explain func(planning.Decision)
	if mayMove == nil { // pods that a budget keeps from moving might have nowhere to go anyway
		explain = func(why planning.Decision) { addReason(job, why) }
	}
	choice.decision = p.cycle.Evict(adapter.Eviction{
		Job: jobName(job), Action: string(probe.ActionType), Explain: explain,
		Offer: func() *planning.Offer {
			offer := &planning.Offer{WithoutVictims: without}
			offer.Jobs, candidates = p.source.candidates(p.guard.victimsQueue(probe))
			if mayMove != nil {
				offer.Jobs = slices.DeleteFunc(offer.Jobs, func(victim planning.VictimJob) bool {
					return !mayMove(p.session.ClusterInfo.PodGroupInfos[candidates[victim.Candidates[0].ID].Job])
				})
				for i := range offer.Jobs {
					offer.Jobs[i].Rank = 0
				}
			}
			if len(offer.Jobs) == 0 {
				return nil
			}
			return offer
		},
		Describe: func() (*translate.Job, error) {
			described, err := p.source.describeCompact(job, p.source.tasksToAllocate(job, podgroup_info.SimulatedTaskAllocation))
			described.Simulated = true
			return described, err
		},
		PipelinedNodes: func() []string { return nodesOf(job.PodStatusIndex[pod_status.Pipelined]) },
		CarryOut: func(_ *translate.Job, plan planning.Decision) error {
			choice.victims, choice.freedNodes = tasksOf(plan.Victims), map[string]bool{}
			for _, node := range plan.Placement {
				choice.freedNodes[node] = true
			}
			return nil
		},
	})
	return choice
}

// currentTask returns the session's record of a pod, which a simulation may have replaced.
func (s source) currentTask(task *pod_info.PodInfo) *pod_info.PodInfo {
	return s.session.ClusterInfo.PodGroupInfos[task.Job].GetAllPodsMap()[task.UID]
}

func (s source) tasksToAllocate(job *podgroup_info.PodGroupInfo, mode podgroup_info.TaskAllocationMode) []*pod_info.PodInfo {
	return podgroup_info.GetTasksToAllocate(job, s.session.SubGroupOrderFn, s.session.TaskOrderFn, mode)
}
