package kai

import (
	"slices"

	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/node_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/pod_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/podgroup_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/framework"

	"github.com/gangfit/gangfit/capi/go/internal/adapter"
)

// A plugin connects one session of KAI to one cycle of the adapter.
type plugin struct {
	planner   *adapter.Planner
	arguments framework.PluginArguments
	scores    scoreRecorder

	session           *framework.Session
	source            source
	cycle             *adapter.Cycle
	stock             *stock
	attempt           *attempt // the one being steered, if any
	favouredSubGroups favouredSubGroups
	preemptor         *pod_info.PodInfo // a pod of the job that is being simulated
	lastVictims       victimChoice      // reused while KAI probes the same job
	simulating        bool              // since the first search for victims
	explained         map[*podgroup_info.PodGroupInfo]bool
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
		p.attempt.noteTrying(task)
		return nil
	})
	session.SubGroupOrderFns = slices.Insert(session.SubGroupOrderFns, 0,
		func(a, b any) int { return p.favouredSubGroups.compare(a, b) })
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
	p.scores.publish(p.session)
	p.cycle.Close()
}

func (p *plugin) endAttempt() {
	p.attempt.end(p.cycle)
	p.attempt = nil
}

func (p *plugin) handles(job *podgroup_info.PodGroupInfo) bool {
	return hasPlacementRules(job) && p.cycle.Handles(p.source.queueAndAncestors(job.Queue)...)
}

func (p *plugin) startAttempt(job *podgroup_info.PodGroupInfo) {
	p.endAttempt()
	p.stock.startAttempt(job)
	p.favouredSubGroups = nil
	if !p.simulating {
		p.cycle.RefreshHolds()
	}
	if p.handles(job) {
		p.chooseSubGroups(job)
	}
}

func jobName(job *podgroup_info.PodGroupInfo) string { return job.Namespace + "/" + job.Name }
