package volcano

import (
	"cmp"
	"slices"
	"sort"

	"volcano.sh/volcano/pkg/scheduler/actions/utils"
	"volcano.sh/volcano/pkg/scheduler/api"

	"github.com/gangfit/gangfit/capi/go/internal/adapter/planning"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

// maxSparedBundles is how many of the bundles chosen for quota are each checked for being needed.
const maxSparedBundles = 16

// withVictimsForQuota returns a plan's victims, and as many more as the job's queue must lose to have quota for
// the job's minimum. The search for victims sees only nodes. It takes the lowest rank first, and in that the
// smallest bundles. If no more would help, or the plugins refuse them, it returns the plan's victims alone.
func (c *candidates) withVictimsForQuota(job *translate.Job, plan planning.Decision) []string {
	demand := minimumAsOneTask(c.context.Job, job, plan.Placement)
	if c.action.kind != api.EvictionKindGangPreempt || demand == nil {
		return plan.Victims
	}
	victimsWith := func(bundles [][]string) []string {
		return slices.Compact(slices.Sorted(slices.Values(slices.Concat(plan.Victims, slices.Concat(bundles...)))))
	}
	suffice := func(bundles [][]string) bool {
		_, undo := evict(c.session, c.tasksOf(victimsWith(bundles)), c.action.Name())
		defer undo()
		return c.session.Allocatable(c.session.Queues[c.context.Job.Queue], demand)
	}
	if suffice(nil) {
		return plan.Victims
	}
	bundles := c.bundles(plan.Victims)
	last := sort.Search(len(bundles), func(i int) bool { return suffice(bundles[:i+1]) })
	if last == len(bundles) {
		return plan.Victims
	}
	// A large bundle at the end may have made smaller ones needless.
	chosen := bundles[:last+1]
	for i := last - 1; i >= max(0, last-maxSparedBundles); i-- {
		if fewer := slices.Delete(slices.Clone(chosen), i, i+1); suffice(fewer) {
			chosen = fewer
		}
	}
	if victims := victimsWith(chosen); len(c.refusedVictims(victims)) == 0 {
		return victims
	}
	return plan.Victims
}

// minimumAsOneTask returns a task that requests as much as the planned pods that the job needs, or nil if it
// needs none.
func minimumAsOneTask(info *api.JobInfo, job *translate.Job, placement translate.Placement) (sum *api.TaskInfo) {
	needed := translate.Placement{}
	for _, pod := range job.PendingInOrder() {
		if placement[pod.ID] == "" || needed.Reaches(job) {
			continue
		}
		needed[pod.ID] = placement[pod.ID]
		if task := info.Tasks[api.TaskID(pod.ID)]; sum == nil {
			sum = task.Clone()
		} else {
			sum.Resreq = sum.Resreq.Clone().Add(task.Resreq)
		}
	}
	return sum
}

// bundles returns the sets of candidates that may go together, cheapest first: each pod that a job can spare,
// and each job that may go whole. A job that has lost pods already has no more to spare.
func (c *candidates) bundles(lost []string) [][]string {
	type bundle struct {
		rank int32
		pods []string
	}
	var found []bundle
	mayBreakGangs := !c.offer(false).SurplusOnly
	for _, gang := range c.gangs {
		var ids []string
		for _, candidate := range gang.Candidates {
			ids = append(ids, candidate.ID)
		}
		tasks := c.tasksOf(ids)
		job := c.session.Jobs[tasks[0].Job]
		if mayBreakGangs && len(ids) >= countPlaced(job) {
			found = append(found, bundle{gang.Rank, ids})
		}
		if slices.ContainsFunc(ids, func(id string) bool { return slices.Contains(lost, id) }) {
			continue
		}
		if first := utils.CreateJobBundles(job, tasks)[0]; first.Type == utils.BundleSafe {
			for _, task := range first.Tasks {
				found = append(found, bundle{gang.Rank, []string{string(task.UID)}})
			}
		}
	}
	slices.SortStableFunc(found, func(a, b bundle) int {
		return cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(len(a.pods), len(b.pods)))
	})
	bundles := make([][]string, len(found))
	for i, each := range found {
		bundles[i] = each.pods
	}
	return bundles
}
