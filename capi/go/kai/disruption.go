package kai

import (
	"errors"
	"maps"
	"slices"

	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/actions/common/solvers"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/actions/utils"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/common_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/eviction_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/node_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/pod_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/pod_status"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/podgroup_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/cache"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/framework"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/gangfit/gangfit/capi/go/internal/adapter"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/disruption"
)

var (
	errNeverPreempts = errors.New("its preemptionPolicy is Never, so nothing is evicted for it")
	errAwaitsVictims = errors.New("pods that were evicted for it have yet to begin leaving")
)

// An evictionGuard keeps KAI's own searches for victims to the rules that the plugin's search follows. KAI reads
// neither disruption budgets nor a preemptionPolicy.
type evictionGuard struct {
	source
	cycle *adapter.Cycle

	claimant *podgroup_info.PodGroupInfo // the job for which an action last began to search
	moved    map[types.UID]*corev1.Pod   // running pods that have been given another place, if only in a simulation
	withheld jobsByID                    // those that budgets have kept out of the claimant's queue of victims
}

type jobsByID = map[common_info.PodGroupID]*podgroup_info.PodGroupInfo

func guardEvictions(source source, cycle *adapter.Cycle) *evictionGuard {
	g, session := &evictionGuard{source: source, cycle: cycle, moved: map[types.UID]*corev1.Pod{}, withheld: jobsByID{}}, source.session
	session.Cache = notingCache{session.Cache, cycle}
	session.AddVictimInvariantPrePredicateFn(g.checkClaimant)
	session.AddPreemptVictimFilterFn(g.mayLosePods)
	session.AddReclaimVictimFilterFn(g.mayLosePods)
	session.AddPreemptScenarioValidatorFn(g.keepsBudgets)
	session.AddReclaimScenarioValidatorFn(g.keepsBudgets)
	session.AddPredicateFn(g.checkMove)
	session.AddEventHandler(&framework.EventHandler{
		AllocateFunc: func(event *framework.Event) {
			if task := event.Task; task.Status == pod_status.Pipelined && task.Pod.Spec.NodeName != "" {
				g.moved[task.Pod.UID] = task.Pod
			}
		},
		DeallocateFunc: func(event *framework.Event) { delete(g.moved, event.Task.Pod.UID) },
	})
	return g
}

func (g *evictionGuard) binds(claimant *podgroup_info.PodGroupInfo) bool {
	return claimant != nil && g.cycle.Enforces(g.queueAndAncestors(claimant.Queue)...)
}

// checkClaimant stops an action before it searches for a job for which nothing may be evicted now. Each of
// preempt, reclaim and consolidation calls it first.
func (g *evictionGuard) checkClaimant(task *pod_info.PodInfo) *api.VictimInvariantPrePredicateFailure {
	clear(g.withheld)
	if g.claimant = g.session.ClusterInfo.PodGroupInfos[task.Job]; !g.binds(g.claimant) {
		return nil
	}
	switch {
	case g.neverPreempts(task, g.claimant):
		return &api.VictimInvariantPrePredicateFailure{Err: errNeverPreempts}
	case g.cycle.AwaitsVictims(jobName(g.claimant)):
		return &api.VictimInvariantPrePredicateFailure{Err: errAwaitsVictims}
	}
	return nil
}

func (s source) neverPreempts(task *pod_info.PodInfo, job *podgroup_info.PodGroupInfo) bool {
	classes := s.session.Cache.KubeInformerFactory().Scheduling().V1().PriorityClasses().Lister()
	return disruption.NeverPreempts(task.Pod, job.PodGroup.Spec.PriorityClassName, classes)
}

// mayLosePods keeps a job out of the search if its budgets let none of its pods go, or only some of a gang that
// can only go whole.
func (g *evictionGuard) mayLosePods(claimant, victim *podgroup_info.PodGroupInfo) bool {
	if !g.binds(claimant) {
		return true
	}
	var pods []*corev1.Pod
	for _, task := range victim.GetAllPodsMap() {
		if pod_status.IsActiveAllocatedStatus(task.Status) {
			pods = append(pods, task.Pod)
		}
	}
	refused := len(g.cycle.Budgets.Refused(pods))
	mayLose := refused == 0 || refused < len(pods) && (victim.IsElastic() || !hasStarted(victim))
	if !mayLose {
		g.withheld[victim.UID] = victim
	}
	return mayLose
}

// victimsQueue returns KAI's queue of victims for a probe. KAI filters that only once a search, so the withheld jobs
// are judged again here, and join it while the budgets are waived.
func (g *evictionGuard) victimsQueue(probe *solvers.SolveContext) *utils.JobsOrderByQueues {
	queue, admits := probe.GenerateVictimsQueue(), g.session.PreemptVictimFilter
	if probe.ActionType == framework.Reclaim {
		admits = g.session.ReclaimVictimFilter
	}
	admitted := maps.Clone(g.withheld)
	maps.DeleteFunc(admitted, func(_ common_info.PodGroupID, job *podgroup_info.PodGroupInfo) bool { return !admits(g.claimant, job) })
	queue.InitializeWithJobs(admitted)
	return queue
}

// keepsBudgets reports whether all the pods that a simulated scenario evicts or moves may go together.
func (g *evictionGuard) keepsBudgets(scenario api.ScenarioInfo) bool {
	pods := map[types.UID]*corev1.Pod{}
	for _, victim := range scenario.GetVictims() {
		for _, task := range victim.Tasks {
			if task.Status == pod_status.Releasing || task.Status == pod_status.Pipelined {
				pods[task.Pod.UID] = task.Pod
			}
		}
	}
	return !g.binds(scenario.GetPreemptor()) || g.cycle.Budgets.Allow(slices.Collect(maps.Values(pods))...)
}

// checkMove is the predicate that lets a victim have another place only if its budgets let it go. That is how
// they bind consolidation, which has no hook for its victims but needs a place for each. A pod with a part of a
// GPU may be moved within its node.
func (g *evictionGuard) checkMove(task *pod_info.PodInfo, _ *podgroup_info.PodGroupInfo, node *node_info.NodeInfo) error {
	if !isVictim(task) || task.NodeName == node.Name && !task.IsSharedGPURequest() || !g.binds(g.claimant) ||
		g.cycle.Budgets.Allow(append(slices.Collect(maps.Values(g.moved)), task.Pod)...) {
		return nil
	}
	return common_info.NewFitError(task.Name, task.Namespace, node.Name, "its disruption budget does not let it move")
}

// A notingCache tells the cycle of each eviction that a session commits.
type notingCache struct {
	cache.Cache
	cycle *adapter.Cycle
}

func (c notingCache) Evict(pod *corev1.Pod, job *podgroup_info.PodGroupInfo, metadata eviction_info.EvictionMetadata, message string) error {
	err := c.Cache.Evict(pod, job, metadata, message)
	if err == nil {
		c.cycle.NoteEvicted(jobName(job), pod)
	}
	return err
}

// FindPod implements [adapter.Host].
func (s source) FindPod(job string, uid types.UID) *corev1.Pod {
	if info := s.jobsByName()[job]; info != nil {
		if task := info.GetAllPodsMap()[common_info.PodID(uid)]; task != nil {
			return task.Pod
		}
	}
	return nil
}
