package volcano

import (
	"errors"
	"fmt"
	"strings"

	"volcano.sh/volcano/pkg/scheduler/actions/gangpreempt"
	"volcano.sh/volcano/pkg/scheduler/actions/gangreclaim"
	"volcano.sh/volcano/pkg/scheduler/api"
	"volcano.sh/volcano/pkg/scheduler/framework"

	"github.com/gangfit/gangfit/capi/go/internal/adapter"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/planning"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

// An evictor stands in for a gang eviction action, only to tell the plugin which one runs. The action
// still picks the starving jobs and their order. When it asks where to search for one, the plugin evicts
// and pipelines, and leaves it nowhere to search.
type evictor struct {
	framework.Action
	extension *extension
	kind      api.EvictionKind
}

func (e *extension) gangPreempt() *evictor {
	return &evictor{gangpreempt.New(), e, api.EvictionKindGangPreempt}
}

func (e *extension) gangReclaim() *evictor {
	return &evictor{gangreclaim.New(), e, api.EvictionKindGangReclaim}
}

func (e *evictor) Execute(session *framework.Session) {
	if p := e.extension.plugin; p != nil && p.session == session {
		p.evictor = e
		defer func() { p.evictor = nil }()
		defer p.limitStockEviction()()
		defer p.noteEvictions()
	}
	e.Action.Execute(session)
}

// emptyHyperNode gives an action nowhere to search. Given no HyperNode at all, Volcano would search the whole
// cluster for a job with no hard limit.
var emptyHyperNode = gradients{{{Name: "<gangfit-nowhere>"}}}

// evictFor looks for victims for the job. It returns Steer once they are evicted and the job is pipelined.
func (p *plugin) evictFor(info *api.JobInfo) planning.Action {
	p.noteEvictions()
	defer p.source.hideLeavingPods()()
	if s := p.source.sharing; s != nil {
		s.pipelining = true
		defer func() { s.pipelining = false }()
	}
	var offered *candidates
	return p.cycle.Evict(adapter.Eviction{
		Job: string(info.UID), Action: p.evictor.Name(),
		Offer: func() *planning.Offer {
			if offered = p.candidatesFor(info); len(offered.tasks) == 0 {
				return nil
			}
			return offered.offer(p.cycle.Config.Shadow)
		},
		Describe: func() (*translate.Job, error) {
			if info.ContainsNetworkTopology() && !p.session.HyperNodesReadyToSchedule {
				return nil, translate.UnsupportedError("the HyperNodes are not ready")
			}
			return p.source.describe(info)
		},
		PipelinedNodes: func() []string { return nodesOf(info.TaskStatusIndex[api.Pipelined]) },
		Explain: func(why planning.Decision) {
			info.JobFitErrors = strings.TrimPrefix(info.JobFitErrors+"; "+why.Err().Error(), "; ")
		},
		CarryOut: func(job *translate.Job, plan planning.Decision) error {
			plan.Victims = offered.withVictimsForQuota(job, plan)
			statement, undo := evict(p.session, offered.tasksOf(plan.Victims), p.evictor.Name())
			defer undo()
			if err := p.pipeline(statement, info, job, plan); err != nil {
				return err
			}
			statement.Commit()
			return nil
		},
	}).Action
}

// pipeline puts the planned pods on their nodes in the statement, and checks each with those before it in
// place. It passes over the pods that the queue has no quota for, if the job can do without them.
func (p *plugin) pipeline(statement *framework.Statement, info *api.JobInfo, job *translate.Job, plan planning.Decision) error {
	pipelined := translate.Placement{}
	for _, pod := range job.PendingInOrder() {
		task, node := info.Tasks[api.TaskID(pod.ID)], plan.Placement[pod.ID]
		if task.Status != api.Pending || node == "" || !p.session.Allocatable(p.session.Queues[info.Queue], task) {
			continue
		}
		refused, err := p.source.refusedNodes(task, []string{node})
		if err != nil {
			return err
		}
		if len(refused) > 0 || !task.InitResreq.LessEqual(p.session.Nodes[node].FutureIdle(), api.Zero) {
			return fmt.Errorf("the host refuses pod %s on %s", task.Name, node)
		}
		// Volcano nominates a pod to its node if it is told of an eviction.
		if err := statement.Pipeline(task, node, len(plan.Victims) > 0); err != nil {
			return err
		}
		pipelined[pod.ID] = node
	}
	// JobPipelined is not enough: under the sla plugin it holds for a part of a gang.
	if !pipelined.Reaches(job) || !p.session.JobPipelined(info) {
		return errors.New("the host's quota has no room for the planned pods")
	}
	return nil
}
