package volcano

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
	"volcano.sh/volcano/pkg/scheduler/actions/utils"
	"volcano.sh/volcano/pkg/scheduler/api"
	"volcano.sh/volcano/pkg/scheduler/conf"
	"volcano.sh/volcano/pkg/scheduler/framework"
	"volcano.sh/volcano/pkg/scheduler/plugins/proportion"
)

// aboveShares returns those of the tasks that their queues may lose together, if the proportion plugin rules on
// reclaim. Without this, two queues within their shares would take one rack from each other for ever.
//
// That plugin lets pods go in turn for as long as their queue is above its share, so the last may take it below.
// Here the same holds for each unit of pods that go together, or a gang that is larger than its queue's excess could
// never be reclaimed. If the tasks cannot all go even with the largest units last, the earlier ones are preferred.
func aboveShares(session *framework.Session, tasks []*api.TaskInfo) []*api.TaskInfo {
	option, isOn := optionOf(session, proportion.PluginName)
	if !isOn || option.EnabledReclaimable == nil || !*option.EnabledReclaimable {
		return tasks
	}
	all := session.Tiers
	defer func() { session.Tiers = all }()
	session.Tiers = []conf.Tier{{Plugins: []conf.PluginOption{option}}}
	if len(tasks) <= 1 {
		return session.Reclaimable(nil, tasks)
	}
	inTurn := func(units []victimUnit) (permitted []*api.TaskInfo) {
		var ordered []*api.TaskInfo
		for _, unit := range units {
			ordered = append(ordered, unit.tasks...)
		}
		mayGo := sets.New(session.Reclaimable(nil, ordered)...)
		for _, unit := range units {
			if mayGo.Has(unit.tasks[0]) {
				permitted = append(permitted, unit.tasks...)
			}
		}
		return permitted
	}
	units := victimUnits(session, tasks)
	bySize := slices.SortedStableFunc(slices.Values(units), func(a, b victimUnit) int { return cmp.Compare(a.size, b.size) })
	if len(inTurn(bySize)) == len(tasks) {
		return tasks
	}
	return inTurn(units)
}

// A victimUnit is pods that go together: a surplus pod or sub-group, or those that take a gang below its minimum.
type victimUnit struct {
	tasks []*api.TaskInfo
	size  float64 // the largest part of a resource of the cluster that the unit frees, with any that must go before it
}

// victimUnits splits the tasks into units, with the surplus of all jobs first, as Volcano takes them.
func victimUnits(session *framework.Session, tasks []*api.TaskInfo) (units []victimUnit) {
	var gangs []victimUnit
	for _, own := range groupedBy(tasks, jobOfTask) {
		job := session.Jobs[own[0].Job]
		surplusUnitOf := func(task *api.TaskInfo) string {
			if job.ContainsSubJobPolicy() {
				return string(job.TaskToSubJob[task.UID])
			}
			return string(task.UID)
		}
		for _, bundle := range utils.CreateJobBundles(job, own) {
			if bundle.Type != utils.BundleSafe {
				gangs = append(gangs, victimUnit{bundle.Tasks, dominantShare(session, own)})
				continue
			}
			for _, surplus := range groupedBy(bundle.Tasks, surplusUnitOf) {
				units = append(units, victimUnit{surplus, dominantShare(session, surplus)})
			}
		}
	}
	return append(units, gangs...)
}

// dominantShare returns the largest part of any resource of the cluster that the tasks request together.
func dominantShare(session *framework.Session, tasks []*api.TaskInfo) (share float64) {
	sum := api.EmptyResource()
	for _, task := range tasks {
		sum.Add(task.Resreq)
	}
	for resource, amount := range amounts(sum) {
		if total := session.TotalResource.Get(resource); total > 0 {
			share = max(share, amount/total)
		}
	}
	return share
}
