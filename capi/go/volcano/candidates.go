package volcano

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"volcano.sh/volcano/pkg/scheduler/actions/gangpreempt"
	"volcano.sh/volcano/pkg/scheduler/actions/utils"
	"volcano.sh/volcano/pkg/scheduler/api"
	"volcano.sh/volcano/pkg/scheduler/conf"
	"volcano.sh/volcano/pkg/scheduler/framework"

	"github.com/gangfit/gangfit/capi/go/internal/adapter/mirror"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/planning"
)

// candidates are the pods that one action lets one job evict, by Volcano's rules.
type candidates struct {
	session  *framework.Session
	action   *evictor
	context  *api.EvictionContext
	oneTier  []conf.Tier // with all the session's plugins
	ownRules func(*api.EvictionContext, []*api.TaskInfo) []*api.TaskInfo

	gangs []planning.VictimJob
	tasks map[string]*api.TaskInfo
}

// candidatesFor lists the pods that the running action may evict for a job. It costs by the session's jobs, and
// one call of the plugins for each pod of a job that may lose any.
func (p *plugin) candidatesFor(claimant *api.JobInfo) *candidates {
	c := &candidates{session: p.session, action: p.evictor, oneTier: make([]conf.Tier, 1), ownRules: p.permittedVictims,
		context: &api.EvictionContext{Kind: p.evictor.kind, Job: claimant, HyperNode: framework.ClusterTopHyperNode},
		tasks:   map[string]*api.TaskInfo{}}
	for _, tier := range p.session.Tiers {
		if !isStockEvictionTier(tier) {
			c.oneTier[0].Plugins = append(c.oneTier[0].Plugins, tier.Plugins...)
		}
	}
	rankOf := c.ranking()
	for _, id := range slices.Sorted(maps.Keys(p.session.Jobs)) {
		job := p.session.Jobs[id]
		rank, mayEvict := rankOf(job)
		if !mayEvict || !utils.IsJobPreemptableForGangEviction(job) {
			continue
		}
		gang := planning.VictimJob{Rank: rank, Objects: map[string]*corev1.Pod{}}
		for _, task := range job.Tasks {
			if c.isCandidate(task) {
				c.tasks[string(task.UID)], gang.Objects[string(task.UID)] = task, task.Pod
				gang.Candidates = append(gang.Candidates,
					mirror.PodUsage{ID: string(task.UID), Node: task.NodeName, Requests: requests(task)})
			}
		}
		if len(gang.Candidates) > 0 {
			gang.Job = p.source.describeRunning(job)
			c.gangs = append(c.gangs, gang)
		}
	}
	return c
}

// ranking returns a function that says whether the action may evict from a job, and with what rank.
// Preemption goes by priority within the claimant's queue, and reclaim by Volcano's order of the other
// queues.
func (c *candidates) ranking() func(*api.JobInfo) (rank int32, mayEvict bool) {
	claimant := c.context.Job
	if c.action.kind == api.EvictionKindGangPreempt {
		return func(job *api.JobInfo) (int32, bool) {
			return job.Priority, job.Queue == claimant.Queue && job.Priority < claimant.Priority
		}
	}
	own, ranks := c.session.Queues[claimant.Queue], map[api.QueueID]int32{}
	goesFirst := func(a, b any) bool { return c.session.VictimQueueOrderFn(a, b, own) }
	// The proportion plugin knows only the queues that have a job, and panics when it compares any other.
	others := map[api.QueueID]*api.QueueInfo{}
	for _, job := range c.session.Jobs {
		if queue := c.session.Queues[job.Queue]; queue != nil && queue != own && queue.Reclaimable() {
			others[job.Queue] = queue
		}
	}
	for rank, queue := range inOrder(others, goesFirst) {
		ranks[queue.UID] = int32(rank)
	}
	return func(job *api.JobInfo) (int32, bool) {
		rank, mayEvict := ranks[job.Queue]
		return rank, mayEvict
	}
}

// isCandidate reports whether the pod may be evicted. It asks the plugins about that pod alone, because when
// asked about many, the capacity plugin permits only the first few that a queue can spare, wherever they are.
func (c *candidates) isCandidate(task *api.TaskInfo) bool {
	runs := task.Status == api.Running || c.action.kind == api.EvictionKindGangPreempt && api.PreemptableStatus(task.Status)
	node := c.session.Nodes[task.NodeName]
	return runs && task.Preemptable && node != nil && node.Tasks[api.PodKey(task.Pod)] != nil &&
		len(c.permitted([]*api.TaskInfo{task})) > 0
}

// permitted returns the tasks that every plugin lets go. It puts all plugins in one tier, because Volcano
// asks the next tier when one refuses all the tasks, which would override any refusal of a single pod.
func (c *candidates) permitted(tasks []*api.TaskInfo) []*api.TaskInfo {
	all := c.session.Tiers
	defer func() { c.session.Tiers = all }()
	c.session.Tiers = c.oneTier
	return c.ownRules(c.context, c.session.UnifiedEvictable(c.context, tasks))
}

// offer returns the candidates in the adapter's terms. In shadow mode it simulates no eviction: even one that
// is discarded has Volcano release devices, which can write to the pod.
func (c *candidates) offer(shadow bool) *planning.Offer {
	mayBreakGangs := true
	framework.GetArgOfActionFromConf(c.session.Configurations, c.action.Name()).
		GetBool(&mayBreakGangs, gangpreempt.AllowWholeBundleKey) // both actions spell it so
	return &planning.Offer{Jobs: c.gangs, SurplusOnly: !mayBreakGangs, RefusedVictims: c.refusedVictims,
		WithoutVictims: func(victims []string, use func() error) error {
			if !shadow {
				_, undo := evict(c.session, c.tasksOf(victims), c.action.Name())
				defer undo()
			}
			return use()
		}}
}

func (c *candidates) tasksOf(ids []string) (tasks []*api.TaskInfo) {
	for _, id := range ids {
		tasks = append(tasks, c.tasks[id])
	}
	return tasks
}

// refusedVictims returns the victims that the plugins refuse when asked about all of them together.
func (c *candidates) refusedVictims(victims []string) []string {
	permitted := c.permitted(c.tasksOf(victims))
	return slices.DeleteFunc(slices.Clone(victims), func(id string) bool { return slices.Contains(permitted, c.tasks[id]) })
}
