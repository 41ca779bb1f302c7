// Package volcano is a Volcano scheduler plugin that places each gang with gangfit.
//
// It works under the stock allocate, gangpreempt and gangreclaim actions, which keep queues, quota,
// predicates and binding.
// docs/volcano.md has its configuration, and cmd/gangfit-volcano is a scheduler that includes it.
package volcano

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"volcano.sh/volcano/pkg/scheduler/actions/allocate"
	"volcano.sh/volcano/pkg/scheduler/api"
	"volcano.sh/volcano/pkg/scheduler/framework"

	"github.com/gangfit/gangfit/capi/go/allocation"
	"github.com/gangfit/gangfit/capi/go/internal/adapter"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/claims"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/planning"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

// Name is the plugin's name in the scheduler's configuration.
const Name = "gangfit"

// DeviceProvider is the provider of the facts in the Nodes' annotations, which an adapter must declare.
const DeviceProvider = claims.Provider

var shared = sync.OnceValue(func() *extension {
	return &extension{planner: adapter.NewPlanner(prometheus.DefaultRegisterer, time.Now), Action: allocate.New()}
})

// Register makes the plugin known to Volcano, and its metrics to the default Prometheus registry.
// It also registers the stock allocate, gangpreempt and gangreclaim actions anew, and has Volcano
// ignore the resource vgpu-memory-percentage, which no node has. Call it before the scheduler runs.
func Register() {
	ignorePercentages()
	framework.RegisterPluginBuilder(Name, shared().build)
	framework.RegisterAction(shared())
	framework.RegisterAction(shared().gangPreempt())
	framework.RegisterAction(shared().gangReclaim())
}

// RegisterWithAdapter is [Register] for a scheduler whose device ids the adapter's backend enforces.
func RegisterWithAdapter(backend allocation.Adapter) {
	shared().planner.Backend = backend
	Register()
}

// An extension is what lives as long as the scheduler. It stands in for the allocate action only to
// tell the plugin when that runs: the other actions call the same hooks, and must not be steered.
type extension struct {
	framework.Action
	planner *adapter.Planner
	shares  shareMemory
	plugin  *plugin // of the open session, if it is configured
}

func (e *extension) build(arguments framework.Arguments) framework.Plugin {
	e.plugin = &plugin{planner: e.planner, shares: &e.shares, arguments: arguments}
	return e.plugin
}

func (e *extension) Execute(session *framework.Session) {
	if e.plugin != nil && e.plugin.session == session {
		defer e.plugin.route()()
		defer e.plugin.cycle.DropClaims()
		defer e.plugin.endAttempt()
		e.plugin.cycle.RefreshHolds()
	}
	e.Action.Execute(session)
}

// A plugin lives for one session.
type plugin struct {
	planner   *adapter.Planner
	shares    *shareMemory
	arguments framework.Arguments

	session *framework.Session
	source  *source
	cycle   *adapter.Cycle
	attempt *attempt // the one being steered, if any
	evictor *evictor // the gang eviction that is running, if any
}

type gradients = [][]*api.HyperNodeInfo

func (p *plugin) Name() string { return Name }

func (p *plugin) OnSessionOpen(session *framework.Session) {
	p.session = session
	p.source = &source{session: session}
	p.cycle = p.planner.Open(p.source, asText(p.arguments))
	if order := gradientPlugins(session); slices.Index(order, stockPlugin) >= 0 &&
		slices.Index(order, stockPlugin) < slices.Index(order, Name) {
		p.planner.LogConfigError("gangfit is never asked: list it before " + stockPlugin)
	}
	p.readPolicies()
	p.openSharing()
	p.followJobs()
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
		if p.source.checking {
			return nil
		}
		p.attempt.nominate(task)
		return cmp.Or(p.check(task, ""), p.checkBar(task, ""), p.checkRequest(task))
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
			if err := cmp.Or(p.check(event.Task, event.Task.NodeName), p.grantCards(event.Task)); err != nil {
				event.Err = err
			}
		},
		DeallocateFunc: func(event *framework.Event) { p.cycle.MarkNodeChanged(event.Task.NodeName) },
	})
}

func (p *plugin) OnSessionClose(*framework.Session) {
	p.endAttempt()
	p.cycle.Close()
	*p = plugin{} // lets the snapshot go
}

func (p *plugin) endAttempt() {
	p.attempt.end(p.cycle)
	p.attempt = nil
}

// jobGradients runs just before Volcano tries the job, in its fair-share order.
func (p *plugin) jobGradients(job *api.JobInfo, root *api.HyperNodeInfo, purpose api.SearchPurpose) gradients {
	p.endAttempt()
	hostsOwn := func() gradients {
		if _, routed := p.source.routed[job.UID]; routed {
			return gradients{{root}}
		}
		return askOthers(p.session, func() gradients { return p.session.HyperNodeGradientForJobFn(job, root, purpose) })
	}
	rules := p.guarded(job.UID)
	if rules.refused() {
		p.cycle.ReportRefusal(string(job.UID), rules.refusal)
		job.JobFitErrors = rules.refusal.Err().Error()
		return nil
	}
	// Only Volcano's own attempt lifts its gates. The guard keeps that from placing a hard pod.
	needsPlan := rules.anyHard(job.TaskStatusIndex[api.Pending]) && (purpose != api.PurposeAllocate || !awaitsAdmission(job))
	_, requiresPlan := p.cycle.Lifetime.RequiresPlan(string(job.UID))
	if !p.cycle.Handles(queueAndAncestors(p.session, job.Queue)...) {
		return hostsOwn()
	}
	decision := planning.Decision{Action: planning.FallBack}
	if purpose == api.PurposeAllocate {
		decision = p.cycle.Decide(string(job.UID), func() (*translate.Job, error) {
			if requiresPlan && hasBestEffortPod(job) {
				return nil, translate.UnsupportedError("together and exclusive cannot bind a pod that requests nothing")
			}
			return p.source.describe(job)
		})
	} else if p.evictor != nil && !needsPlan {
		if decision.Action = p.evictFor(job); decision.Action == planning.Steer || decision.Action == planning.Wait || requiresPlan {
			return nowhere
		}
	} else if p.cycle.Config.Shadow {
		decision.Action = planning.Pass
	}
	needsPlan = needsPlan || requiresPlan && (purpose != api.PurposeAllocate || !awaitsAdmission(job))
	switch {
	case decision.Action == planning.Pass,
		decision.Action == planning.FallBack && !needsPlan && hostKeepsRules(p.session, job):
		return hostsOwn()
	case decision.Action == planning.Steer:
		p.attempt = newAttempt(job, decision.Placement, p.source.tree)
		return p.attempt.jobGradients()
	case decision.Reason != "":
		// The gang plugin puts this in the PodGroup's condition, its events and those of its pods.
		job.JobFitErrors = decision.Err().Error()
	}
	return nil
}

func (p *plugin) subJobGradients(subJob *api.SubJobInfo, within *api.HyperNodeInfo, purpose api.SearchPurpose) gradients {
	if p.attempt != nil && p.attempt.job.UID == subJob.Job && purpose == api.PurposeAllocate {
		return p.attempt.subJobGradients(subJob)
	}
	return askOthers(p.session, func() gradients { return p.session.HyperNodeGradientForSubJobFn(subJob, within, purpose) })
}

func queueAndAncestors(session *framework.Session, id api.QueueID) []string {
	var names []string
	for queue := session.Queues[id]; queue != nil && !slices.Contains(names, queue.Name); {
		names = append(names, queue.Name)
		queue = session.Queues[api.QueueID(queue.Queue.Spec.Parent)]
	}
	return names
}

// asText spells YAML values as KAI's arguments are spelt.
func asText(arguments framework.Arguments) map[string]string {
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
