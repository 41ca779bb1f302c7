package kai

import (
	"maps"
	"math"
	"slices"

	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/actions/common"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/actions/common/solvers"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/common_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/node_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/pod_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/pod_status"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/podgroup_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/resource_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/framework"

	"github.com/gangfit/gangfit/capi/go/internal/adapter/planning"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

// maxMoveSearches is how many sets of victims one consolidation tries.
const maxMoveSearches = 8

// chooseMoves returns the fewest pods that make room for the job and fit elsewhere. The search for victims does
// not ask where they would go. So each answer is simulated, and the jobs that find no room are left out of the
// next search. It changes nothing in the session. The decision is [planning.Wait] only if no moves are left to try.
func (p *plugin) chooseMoves(job *podgroup_info.PodGroupInfo, probe *solvers.SolveContext) victimChoice {
	staying := map[common_info.PodGroupID]bool{}
	mostFree, anyShared := mostFreeGPUs(probe.FeasibleNodes), false
	mayMove := func(other *podgroup_info.PodGroupInfo) bool {
		anyShared = anyShared || hasSharedPod(other.RootSubGroupSet)
		return !staying[other.UID] && p.mayMoveFor(other, job) && fewestGPUs(other) <= mostFree
	}
	for range maxMoveSearches {
		choice := p.chooseVictims(job, probe, mayMove)
		if len(choice.victims) == 0 && anyShared {
			break // only KAI's own search frees a card that pods share
		} else if len(choice.victims) == 0 {
			return choice
		}
		stuck, fits := p.simulateMoves(job, probe, &choice)
		if fits {
			return choice
		}
		if len(stuck) == 0 {
			break
		}
		for _, id := range stuck {
			staying[id] = true
		}
	}
	return victimChoice{}
}

// mostFreeGPUs returns the most GPUs that are idle or releasing on one node.
func mostFreeGPUs(nodes map[string]*node_info.NodeInfo) (most float64) {
	for _, node := range nodes {
		most = max(most, freeGPUs(node))
	}
	return most
}

// fewestGPUs returns the whole GPUs of the job's smallest pod that has a node.
func fewestGPUs(job *podgroup_info.PodGroupInfo) float64 {
	fewest := math.Inf(1)
	for _, task := range job.GetAllPodsMap() {
		if pod_status.IsActiveAllocatedStatus(task.Status) {
			fewest = min(fewest, math.Floor(task.ResReqVector.Get(resource_info.GPUIndex)))
		}
	}
	return fewest
}

// gateOtherGenerators keeps KAI's own generators out of the consolidations that gangfit has settled. They would
// simulate many scenarios in every session, to move more pods. Call it once all plugins have opened.
func (p *plugin) gateOtherGenerators() {
	for i, other := range p.session.ScenarioGeneratorRegistrations {
		if other.Name == Name || other.Factory == nil {
			continue
		}
		p.session.ScenarioGeneratorRegistrations[i].Factory = func(context framework.ScenarioGeneratorContext) framework.ScenarioGenerator {
			if p.search.action == framework.Consolidation && p.search.choice.decision.Action == planning.Wait {
				return nil
			}
			return other.Factory(context)
		}
	}
}

// mayMoveFor reports whether gangfit may propose to move a running job for a pending one. A gang of a higher
// priority would take its own nodes again, which no hold can prevent.
func (p *plugin) mayMoveFor(running, pending *podgroup_info.PodGroupInfo) bool {
	return !p.handles(running) || running.Priority <= pending.Priority && !staysPut(running)
}

// staysPut reports whether consolidation must leave a planned gang alone. Its annotations chose its place for
// more than its pods, as for its spares or its growth.
func staysPut(job *podgroup_info.PodGroupInfo) bool {
	return translate.HasAnnotationRules(annotationsOf(job))
}

// simulateMoves runs KAI's own simulation of a choice. It reports whether the job and all the victims find
// room, and otherwise returns the victims' jobs that are to blame.
func (p *plugin) simulateMoves(job *podgroup_info.PodGroupInfo, probe *solvers.SolveContext,
	choice *victimChoice) (stuck []common_info.PodGroupID, fits bool) {
	statement := p.session.Statement()
	p.search.tried = choice
	defer func() {
		p.endAttempt()
		statement.Discard()
		p.search.tried, p.search.preemptor = nil, nil
	}()
	nodes := maps.Clone(probe.FeasibleNodes)
	victims := make([]*pod_info.PodInfo, len(choice.victims))
	for i, victim := range choice.victims {
		victims[i] = p.source.currentTask(victim)
		nodes[victim.NodeName] = p.session.ClusterInfo.Nodes[victim.NodeName]
	}
	if common.EvictAllPreemptees(p.session, victims, job, statement, framework.Consolidation) != nil {
		return nil, false
	}
	placed, _ := common.TryToVirtuallyAllocatePreemptorAndGetVictims(p.session, statement, slices.Collect(maps.Values(nodes)),
		job, common.GetJobsToAllocate(p.session, victims, job), victims, podgroup_info.SimulatedTaskAllocation)
	for _, victim := range victims {
		// If the job found no room, a victim of a higher priority has taken it.
		if placed && p.source.currentTask(victim).Status == pod_status.Releasing ||
			!placed && p.session.ClusterInfo.PodGroupInfos[victim.Job].Priority > job.Priority {
			stuck = append(stuck, victim.Job)
		}
	}
	return stuck, placed && len(stuck) == 0
}
