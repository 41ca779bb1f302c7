package volcano

import (
	"context"
	"errors"
	"iter"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	kubeframework "k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/dynamicresources"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/feature"
	"volcano.sh/volcano/pkg/scheduler/api"
	"volcano.sh/volcano/pkg/scheduler/cache"
	"volcano.sh/volcano/pkg/scheduler/plugins/predicates"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/dra"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/planning"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

// Volcano's predicates plugin allocates claims with kube-scheduler's code, which has no hook for the choice. So a
// pod whose claims are planned is shown to it without them, and this file does its part: it takes the devices
// when the pod is allocated, and writes the claims before the bind. All other pods stay with Volcano, and the two
// share one tracker of taken devices.

// claimBinderName is the name of [claimBinder], and of its data in a bind.
const claimBinderName = Name + "-claims"

var awaitsDevices = planning.Decision{Action: planning.Wait, Reason: gangfit.ReasonWaitingForRoom,
	Message: "pods are leaving the devices that its claims need"}

func (p *plugin) openClaims() {
	p.grants.Sweep(p.source.isBinding)
	p.source.inventory = p.planner.Inventory
	p.source.claimsPlanned, p.source.claimsHidden = map[api.TaskID]bool{}, map[api.TaskID]bool{}
	p.claims = p.cycle.OpenInventory(p.claimHost)()
	p.session.RegisterBinder(claimBinderName, claimBinder{})
}

// claimHost returns nil if Volcano allocates no claims, or would look at them after this plugin has hidden them.
func (p *plugin) claimHost() *dra.Host {
	var order []string
	for _, tier := range p.session.Tiers {
		for _, option := range tier.Plugins {
			if option.EnabledPredicate != nil && *option.EnabledPredicate {
				order = append(order, option.Name)
			}
		}
	}
	manager, at := p.session.SharedDRAManager(), slices.Index(order, predicates.PluginName)
	if manager == nil || at < 0 {
		return nil
	}
	if at > slices.Index(order, Name) {
		p.planner.LogConfigError("gangfit plans no ResourceClaims: list it after " + predicates.PluginName +
			" with its predicate enabled, or set planClaims to false")
		return nil
	}
	return &dra.Host{
		Client:   p.session.KubeClient(),
		Features: dynamicresources.AllocatorFeatures(feature.NewSchedulerFeaturesFromGates(utilfeature.DefaultFeatureGate)),
		Claims:   manager.ResourceClaims(), Classes: manager.DeviceClasses(), Slices: manager.ResourceSlices().ListWithDeviceTaintRules,
		Nodes: p.source.nodeObjects, PodsOn: p.source.podsOn, InFlight: p.grants.InFlight, IsSettling: p.grants.Has,
	}
}

// plannedGangs yields the pods with claims of each job that the plugin plans and that has a pending pod.
func (p *plugin) plannedGangs(yield func([]dra.GangPod) bool) {
	for _, job := range p.session.Jobs {
		if len(job.TaskStatusIndex[api.Pending]) == 0 || !job.ContainsNetworkTopology() && !job.ContainsSubJobPolicy() && !p.needsRouting(job) ||
			!p.cycle.Handles(queueAndAncestors(p.session, job.Queue)...) {
			continue
		}
		var pods []dra.GangPod
		for _, task := range job.Tasks {
			if len(task.Pod.Spec.ResourceClaims) > 0 {
				pods = append(pods, dra.GangPod{Object: task.Pod, IsPending: task.Status == api.Pending})
			}
		}
		if !yield(pods) {
			return
		}
	}
}

func (s *source) nodeObjects(yield func(*corev1.Node) bool) {
	for _, node := range s.session.Nodes {
		if node.Node != nil && !yield(node.Node) {
			return
		}
	}
}

func (s *source) podsOn(node string) iter.Seq[dra.PlacedPod] {
	return func(yield func(dra.PlacedPod) bool) {
		for _, task := range s.session.Nodes[node].Tasks {
			if !yield(dra.PlacedPod{ID: string(task.UID), Object: task.Pod, Leaving: task.Status == api.Releasing}) {
				return
			}
		}
	}
}

func (s *source) isBinding(job string, pod types.UID) bool {
	info := s.session.Jobs[api.JobID(job)]
	return info != nil && info.TaskStatusIndex[api.Binding][api.TaskID(pod)] != nil
}

// addClaims gives the job's pods their claims. A plan's ids go either to claims or to the ledger of
// deviceResources, so the claims of a job that has both stay with Volcano.
func (s *source) addClaims(job *translate.Job, info *api.JobInfo) error {
	whyNot := ""
	for _, task := range info.TaskStatusIndex[api.Pending] {
		if deviceRequests(task, s.deviceResources) != nil {
			whyNot = "it also asks for one of deviceResources"
		}
	}
	err := s.inventory.Describe(job, func(pod *translate.Pod) *corev1.Pod { return info.Tasks[api.TaskID(pod.ID)].Pod }, whyNot)
	for pod := range job.Root.AllPods() {
		if delete(s.claimsPlanned, api.TaskID(pod.ID)); pod.ClaimsPlanned {
			s.claimsPlanned[api.TaskID(pod.ID)] = true
		}
	}
	return err
}

// prePredicate has the other plugins prepare to filter nodes for the task, if need be as for a pod with no claims.
func (s *source) prePredicate(task *api.TaskInfo, hideClaims bool) error {
	s.checkingPlan = true
	defer func() { s.checkingPlan = false }()
	if delete(s.claimsHidden, task.UID); !hideClaims {
		return s.session.PrePredicateFn(task)
	}
	own, bare := task.Pod, *task.Pod
	bare.Spec.ResourceClaims, task.Pod, s.claimsHidden[task.UID] = nil, &bare, true
	defer func() {
		// Volcano would otherwise skip the filter for the rest of the session, even once it sees the claims again.
		s.session.GetCycleState(task.UID).GetSkipFilterPlugins().Delete(dynamicresources.Name)
		task.Pod = own
	}()
	return s.session.PrePredicateFn(task)
}

// plannedDevices returns the devices that the attempt has for the task's claims, and whether those are planned.
func (a *attempt) plannedDevices(task *api.TaskInfo) (devices []gangfit.DeviceUse, isPlanned bool) {
	if a != nil {
		devices, isPlanned = a.devices[string(task.UID)]
	}
	return devices, isPlanned
}

// takeOverClaims runs after Volcano's predicates have prepared for the task, and has them do so anew without its
// claims if those are planned.
func (p *plugin) takeOverClaims(task *api.TaskInfo) error {
	if _, isPlanned := p.attempt.plannedDevices(task); isPlanned {
		return p.source.prePredicate(task, true)
	}
	delete(p.source.claimsHidden, task.UID)
	return nil
}

// grantClaims reserves the planned devices of a task that has just got its node. No pod whose claims Volcano has
// not seen is allocated without that.
func (p *plugin) grantClaims(task *api.TaskInfo) error {
	if !p.source.claimsHidden[task.UID] {
		return nil
	}
	devices, isPlanned := p.attempt.plannedDevices(task)
	if !isPlanned && task.Status == api.Pipelined {
		return nil // it waits for victims, and is planned again once they have gone
	}
	if !isPlanned || p.attempt.nodeOf(task) != task.NodeName {
		return errors.New("a pod whose claims are planned goes only to its planned node")
	}
	allocations, err := p.source.inventory.Allocate(dra.Planned{Pod: task.Pod, Node: p.session.Nodes[task.NodeName].Node, Devices: devices})
	if err == nil {
		err = p.grants.Reserve(p.claims, string(task.Job), task.Pod, allocations)
	}
	if err != nil {
		p.attempt.missedNode = task.NodeName
	}
	return err
}

// A claimingPlugin is the plugin as Volcano sees it, with a second extension for each bind.
type claimingPlugin struct{ *plugin }

// SetupBindContextExtension also attaches the pod's grant to its bind.
func (p claimingPlugin) SetupBindContextExtension(state *kubeframework.CycleState, bind *cache.BindContext) {
	if grant := p.grants.Take(bind.TaskInfo.Pod.UID); grant != nil {
		bind.Extensions[claimBinderName] = grant
	}
	p.plugin.SetupBindContextExtension(state, bind)
}

// A claimBinder writes a pod's planned allocations before its bind, and clears them if that fails.
type claimBinder struct{}

func (claimBinder) PreBind(ctx context.Context, bind *cache.BindContext) error {
	if grant, isGranted := bind.Extensions[claimBinderName].(*dra.Grant); isGranted {
		return grant.Write(ctx)
	}
	return nil
}

func (claimBinder) PreBindRollBack(_ context.Context, bind *cache.BindContext) {
	if grant, isGranted := bind.Extensions[claimBinderName].(*dra.Grant); isGranted {
		grant.RollBack()
	}
}
