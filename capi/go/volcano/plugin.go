package volcano

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"volcano.sh/apis/pkg/apis/scheduling/v1beta1"
	"volcano.sh/volcano/cmd/scheduler/app/options"
	"volcano.sh/volcano/pkg/scheduler/api"
	"volcano.sh/volcano/pkg/scheduler/framework"
	"volcano.sh/volcano/pkg/util"

	"github.com/gangfit/gangfit/capi/go/internal/adapter"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/dra"
)

// A plugin connects one session of Volcano to one cycle of the adapter.
type plugin struct {
	planner   *adapter.Planner
	shares    *shareCache
	grants    *dra.Ledger
	arguments framework.Arguments

	session *framework.Session
	source  *source
	cycle   *adapter.Cycle
	claims  *dra.Host // nil if gangfit plans no claims
	attempt *attempt  // the one being steered, if any
	evictor *evictor  // the gang eviction that is running, if any

	neverPreempting map[api.JobID]bool
}

func (p *plugin) Name() string { return Name }

func (p *plugin) OnSessionOpen(session *framework.Session) {
	p.session = session
	p.source, p.neverPreempting = &source{session: session}, map[api.JobID]bool{}
	p.cycle = p.planner.Open(p.source, argumentsAsText(p.arguments))
	if order := gradientPlugins(session); slices.Index(order, stockPlugin) >= 0 &&
		slices.Index(order, stockPlugin) < slices.Index(order, Name) {
		p.planner.LogConfigError("gangfit is never asked: list it before " + stockPlugin)
	}
	p.openClaims()
	p.readPolicies()
	p.openSharing()
	p.followJobs()
	p.cycle.ClearAbandoned(p.plannedGangs)
	if len(p.cycle.DeviceResources()) > 0 {
		// The facts and the ledger move on with no gang to plan.
		if err := p.cycle.Sync(); err != nil {
			p.planner.LogConfigError("gangfit has no device topology: " + err.Error())
		}
	}
	session.RegisterBinder(Name, binder{})
	session.AddHyperNodeGradientForJobFn(Name, p.jobGradients)
	session.AddHyperNodeGradientForSubJobFn(Name, p.subJobGradients)
	session.AddAllocatableFn(Name, func(_ *api.QueueInfo, task *api.TaskInfo) bool { return p.attempt.admits(task) })
	session.AddPrePredicateFn(Name, func(task *api.TaskInfo) error {
		if p.source.checkingPlan {
			return nil
		}
		p.attempt.nominate(task)
		return cmp.Or(p.checkDevicePolicy(task, ""), p.checkPlanRequired(task, ""), p.checkShareRequest(task), p.takeOverClaims(task))
	})
	session.AddPredicateFn(Name, func(task *api.TaskInfo, node *api.NodeInfo) error {
		if err := p.checkNode(task, node); err != nil || p.source.sharing == nil || p.cycle.Config.Shadow {
			return err
		}
		return p.filterByCards(task, node)
	})
	session.AddEventHandler(&framework.EventHandler{
		AllocateFunc: func(event *framework.Event) {
			p.cycle.MarkNodeChanged(event.Task.NodeName)
			p.attempt.allocated(event.Task)
			p.source.inventory.NotePodMoved(event.Task.Pod, event.Task.NodeName)
			if err := cmp.Or(p.checkDevicePolicy(event.Task, event.Task.NodeName), p.assignCards(event.Task), p.grantClaims(event.Task)); err != nil {
				event.Err = err
			}
		},
		DeallocateFunc: func(event *framework.Event) {
			p.cycle.MarkNodeChanged(event.Task.NodeName)
			p.source.inventory.NotePodMoved(event.Task.Pod, event.Task.NodeName)
			p.grants.Release(event.Task.Pod.UID)
		},
	})
}

func (p *plugin) OnSessionClose(*framework.Session) {
	p.endAttempt()
	p.cycle.Close()
	p.grants.Sweep(p.source.isBinding)
	*p = plugin{} // lets the snapshot go
}

func (p *plugin) endAttempt() {
	p.attempt.end(p.cycle)
	p.attempt = nil
}

// Scheduler implements [adapter.Host].
func (s *source) Scheduler() adapter.Scheduler {
	return adapter.Scheduler{Client: s.session.KubeClient(), Name: util.GenerateComponentName(options.ServerOpts.SchedulerNames),
		PodGroupAPIVersion: v1beta1.SchemeGroupVersion.String()}
}

// argumentsAsText turns Volcano's YAML values into the strings that the adapter parses. A list is joined with
// commas.
func argumentsAsText(arguments framework.Arguments) map[string]string {
	texts := map[string]string{}
	for key, value := range arguments {
		switch value := value.(type) {
		case []any:
			var items []string
			for _, item := range value {
				items = append(items, fmt.Sprint(item))
			}
			texts[key] = strings.Join(items, ",")
		case float64:
			texts[key] = strconv.FormatFloat(value, 'f', -1, 64)
		case nil:
			texts[key] = ""
		default:
			texts[key] = fmt.Sprint(value)
		}
	}
	return texts
}
