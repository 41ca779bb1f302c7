package volcano

import (
	"slices"

	"volcano.sh/volcano/pkg/scheduler/actions/utils"
	"volcano.sh/volcano/pkg/scheduler/api"
	"volcano.sh/volcano/pkg/scheduler/conf"
	"volcano.sh/volcano/pkg/scheduler/framework"
	"volcano.sh/volcano/pkg/scheduler/plugins/util"

	"github.com/gangfit/gangfit/capi/go/internal/adapter"
)

// stockEvictionRule names the rule on the victims of Volcano's own search. No plugin has that name.
const stockEvictionRule = Name + "-stock-eviction"

// limitStockEviction holds Volcano's own search for victims to the rules of gangfit's, for the jobs of the plugin's
// queues and until undo is called. Left alone, that search hears only the first tier of plugins that permits a pod,
// and takes just the pods of a gang that are in one HyperNode. The rule has a tier of its own before all others, so
// it is the one heard.
func (p *plugin) limitStockEviction() (undo func()) {
	session, all := p.session, p.session.Tiers
	var offered *candidates // for the job that was asked about last; an action takes each job once
	session.AddUnifiedEvictableFn(stockEvictionRule, func(context *api.EvictionContext, tasks []*api.TaskInfo) ([]*api.TaskInfo, int) {
		if !p.cycle.Enforces(queueAndAncestors(session, context.Job.Queue)...) {
			return nil, util.Abstain
		}
		var permitted []*api.TaskInfo
		adapter.SurvivePanic(func() {
			if offered == nil || offered.context.Job != context.Job {
				offered = p.candidatesFor(context.Job)
			}
			tasks = slices.DeleteFunc(slices.Clone(tasks), func(task *api.TaskInfo) bool { return offered.tasks[string(task.UID)] == nil })
			permitted = keepingGangsWhole(session, offered.permitted(keepingGangsWhole(session, tasks)))
		})
		// Volcano would take an empty answer as a reason to ask the next tier, so a task of no pod is added.
		return append(permitted, &api.TaskInfo{}), util.Permit
	})
	session.Tiers = slices.Concat([]conf.Tier{{Plugins: []conf.PluginOption{{Name: stockEvictionRule}}}}, all)
	return func() { session.Tiers = all }
}

func isStockEvictionTier(tier conf.Tier) bool {
	return len(tier.Plugins) == 1 && tier.Plugins[0].Name == stockEvictionRule
}

// keepingGangsWhole returns the tasks of each job that is there in full, and those that any other can spare.
func keepingGangsWhole(session *framework.Session, tasks []*api.TaskInfo) (kept []*api.TaskInfo) {
	for _, own := range groupedBy(tasks, jobOfTask) {
		job := session.Jobs[own[0].Job]
		for _, bundle := range utils.CreateJobBundles(job, own) {
			if bundle.Type == utils.BundleSafe || len(own) >= countPlaced(job) {
				kept = append(kept, bundle.Tasks...)
			}
		}
	}
	return kept
}

// groupedBy returns the tasks of each key, in the order in which the keys first occur.
func groupedBy(tasks []*api.TaskInfo, keyOf func(*api.TaskInfo) string) (groups [][]*api.TaskInfo) {
	indexOf := map[string]int{}
	for _, task := range tasks {
		key := keyOf(task)
		if _, isKnown := indexOf[key]; !isKnown {
			indexOf[key], groups = len(groups), append(groups, nil)
		}
		groups[indexOf[key]] = append(groups[indexOf[key]], task)
	}
	return groups
}

func jobOfTask(task *api.TaskInfo) string { return string(task.Job) }

func countPlaced(job *api.JobInfo) (pods int) {
	for status, tasks := range job.TaskStatusIndex {
		if api.AllocatedStatus(status) {
			pods += len(tasks)
		}
	}
	return pods
}
