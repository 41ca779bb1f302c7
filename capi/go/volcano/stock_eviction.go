package volcano

import (
	"slices"

	"volcano.sh/volcano/pkg/scheduler/actions/utils"
	"volcano.sh/volcano/pkg/scheduler/api"
	"volcano.sh/volcano/pkg/scheduler/conf"
	"volcano.sh/volcano/pkg/scheduler/framework"
	"volcano.sh/volcano/pkg/scheduler/plugins/util"
)

// stockEvictionRule names the rule on the victims of Volcano's own search. No plugin has that name.
const stockEvictionRule = Name + "-stock-eviction"

// limitStockEviction holds Volcano's own search for a job's victims to the rules of gangfit's, until
// [unlimitStockEviction]. Left alone, that search hears only the first tier of plugins, and takes just the pods
// of a gang that are in one HyperNode. The rule has a tier of its own before all others, so it is the one heard.
func (p *plugin) limitStockEviction(claimant *api.JobInfo) {
	session, offered := p.session, p.source.candidatesFor(
		&api.EvictionContext{Kind: p.evictor.kind, Job: claimant, HyperNode: framework.ClusterTopHyperNode}, p.evictor)
	session.Tiers = slices.Concat([]conf.Tier{{Plugins: []conf.PluginOption{{Name: stockEvictionRule}}}}, session.Tiers)
	session.AddUnifiedEvictableFn(stockEvictionRule, func(context *api.EvictionContext, tasks []*api.TaskInfo) ([]*api.TaskInfo, int) {
		if context.Job != claimant {
			return nil, util.Abstain
		}
		tasks = slices.DeleteFunc(slices.Clone(tasks), func(task *api.TaskInfo) bool { return offered.tasks[string(task.UID)] == nil })
		// Volcano would take an empty answer as a reason to ask the next tier, so a task of no pod is added.
		return append(keepingGangsWhole(session, offered.permitted(keepingGangsWhole(session, tasks))), &api.TaskInfo{}), util.Permit
	})
}

func unlimitStockEviction(session *framework.Session) {
	if first := session.Tiers[0].Plugins; len(first) == 1 && first[0].Name == stockEvictionRule {
		session.Tiers = session.Tiers[1:]
	}
}

// keepingGangsWhole returns the tasks of each job that is there in full, and those that any other can spare.
func keepingGangsWhole(session *framework.Session, tasks []*api.TaskInfo) (kept []*api.TaskInfo) {
	byJob := map[api.JobID][]*api.TaskInfo{}
	var order []api.JobID
	for _, task := range tasks {
		if byJob[task.Job] == nil {
			order = append(order, task.Job)
		}
		byJob[task.Job] = append(byJob[task.Job], task)
	}
	for _, id := range order {
		job, own := session.Jobs[id], byJob[id]
		for _, bundle := range utils.CreateJobBundles(job, own) {
			if bundle.Type == utils.BundleSafe || len(own) >= countPlaced(job) {
				kept = append(kept, bundle.Tasks...)
			}
		}
	}
	return kept
}

func countPlaced(job *api.JobInfo) (pods int) {
	for status, tasks := range job.TaskStatusIndex {
		if api.AllocatedStatus(status) {
			pods += len(tasks)
		}
	}
	return pods
}
