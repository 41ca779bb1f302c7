package kai

import (
	"slices"

	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/node_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/pod_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/podgroup_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/framework"

	"github.com/gangfit/gangfit/capi/go/internal/adapter"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/dra"
)

// A plugin connects one session of KAI to one cycle of the adapter.
type plugin struct {
	planner   *adapter.Planner
	arguments framework.PluginArguments
	scores    scoreRecorder

	session           *framework.Session
	source            source
	cycle             *adapter.Cycle
	claims            func() *dra.Host
	stock             *stock
	guard             *evictionGuard
	packer            packer
	attempt           *attempt // the one being steered, if any
	favouredSubGroups favouredSubGroups
	search            search // the last for victims
	simulating        bool   // since the first search for victims
	explained         map[*podgroup_info.PodGroupInfo]bool
}

func (p *plugin) Name() string { return Name }

func (p *plugin) OnSessionOpen(session *framework.Session) {
	p.session, p.source = session, newSource(session)
	p.source.inventory = p.planner.Inventory
	p.cycle = p.planner.Open(p.source, p.arguments)
	p.stock, p.packer = newStock(session), packer{session: session}
	p.explained = map[*podgroup_info.PodGroupInfo]bool{}
	if p.stock.configured && !p.cycle.Config.Shadow {
		p.planner.LogConfigError("gangfit is in shadow mode until the " + stockPlugin + " plugin is disabled")
		p.cycle.Config.Shadow = true
	}
	p.claims = p.cycle.OpenInventory(p.source.claimHost)
	p.guard = guardEvictions(p.source, p.cycle)
	p.followJobs()
	session.AddPredicateFn(p.predicate)
	session.AddPredicateFn(p.keepOffFreedNodes)
	session.AddPredicateFn(p.awaitPlannedDevices)
	session.AddPreJobAllocationFn(p.startAttempt)
	session.ScenarioGeneratorRegistrations = slices.Insert(session.ScenarioGeneratorRegistrations, 0,
		framework.ScenarioGeneratorRegistration{Name: Name, Factory: p.propose})
	session.AddSubsetNodesFn(p.subsetNodes)
	session.AddNodePreOrderFn(p.packer.prepare)
	session.AddNodeOrderFn(func(task *pod_info.PodInfo, node *node_info.NodeInfo) (float64, error) {
		if p.attempt != nil {
			return p.attempt.score(task, node), nil
		}
		if p.packer.active {
			return p.packer.score(task, node), nil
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
			p.noteMoved(event.Task)
			p.usePlannedDevices(event.Task)
			p.attempt.allocated(event.Task)
		},
		DeallocateFunc: func(event *framework.Event) { p.noteMoved(event.Task) },
	})
}

func (p *plugin) OnSessionClose(*framework.Session) {
	p.endAttempt()
	p.cycle.ClearAbandoned(p.plannedGangs) // for a session in which KAI has tried no job
	p.scores.publish(p.session)
	p.cycle.Close()
}

func (p *plugin) noteMoved(task *pod_info.PodInfo) {
	p.markNodeChanged(task.NodeName)
	p.source.inventory.NotePodMoved(task.Pod, task.NodeName)
}

func (p *plugin) markNodeChanged(node string) {
	p.cycle.MarkNodeChanged(node)
	p.packer.markNodeChanged(node)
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
	p.packer.active = !hasPlacementRules(job) && p.cycle.Enforces(p.source.queueAndAncestors(job.Queue)...)
	if !p.simulating {
		p.cycle.ClearAbandoned(p.plannedGangs)
		p.cycle.RefreshHolds()
	}
	if p.handles(job) {
		p.chooseSubGroups(job)
	}
}

func jobName(job *podgroup_info.PodGroupInfo) string { return job.Namespace + "/" + job.Name }
