package volcano

import (
	"testing"

	"volcano.sh/apis/pkg/apis/scheduling/v1beta1"
	"volcano.sh/volcano/pkg/scheduler/actions/gangpreempt"
	"volcano.sh/volcano/pkg/scheduler/actions/gangreclaim"
	"volcano.sh/volcano/pkg/scheduler/api"
	"volcano.sh/volcano/pkg/scheduler/conf"
	"volcano.sh/volcano/pkg/scheduler/framework"
	"volcano.sh/volcano/pkg/scheduler/plugins/conformance"
	"volcano.sh/volcano/pkg/scheduler/util"
)

// addLender adds a queue of the same weight as the claimant's, with a gang of 8-GPU pods on the nodes.
func (w *world) addLender(nodes ...string) {
	lender := util.BuildQueue("lender", 1, nil)
	lender.Spec.Reclaimable = new(true)
	w.others = []*v1beta1.Queue{lender}
	w.addRunning("lent", int32(len(nodes)), 8, nodes...).Spec.Queue = lender.Name
}

func TestReclaimTakesNothingFromAQueueWithinItsProportion(t *testing.T) {
	// There is room for both queues' gangs, but only one rack that can take either.
	w := newWorld(t, map[string][]int{"b0.r0": {8, 8}, "b0.r1": {8}, "b0.r2": {8}})
	w.addLender("b0.r0.0", "b0.r0.1")
	w.addUrgent(2, 8)
	want(t, "stock", len(w.run(stock, gangreclaim.New()).evicted), 2)
	want(t, "evicted", w.evict().evicted, nil)

	// With a node in two racks, the search for victims is Volcano's own.
	w.hyperNodes["b1.r0"] = []string{"b0.r0.0"}
	want(t, "evicted on a fallback", w.evict().evicted, nil)
	want(t, "fallbacks, one for each action", w.count("gangfit_eviction_plans_total", "Unsupported"), 2)
}

func TestReclaimTakesAGangThatIsLargerThanItsQueuesExcess(t *testing.T) {
	w := newWorld(t, map[string][]int{"b0.r0": {8, 8}})
	w.addLender("b0.r0.0", "b0.r0.1")
	w.addUrgent(1, 8)
	want(t, "evicted", w.evict().evicted, []string{"lent-0", "lent-1"})
	want(t, "fallbacks", w.count("gangfit_eviction_plans_total", "undecided"), 0)
}

func TestReclaimStopsOnceAQueueIsDownToItsProportion(t *testing.T) {
	// The lender is one node above its share, and the claimant needs a rack of two.
	newLendingWorld := func(minMember int32) *world {
		w := newWorld(t, map[string][]int{"b0.r0": {8, 8}, "b0.r1": {8}, "b0.r2": {8}})
		w.addLender("b0.r0.0", "b0.r0.1")
		w.groups[0].Spec.MinMember = minMember
		w.addRunning("far", 1, 8, "b0.r1.0").Spec.Queue = "lender"
		w.addUrgent(2, 8)
		return w
	}
	want(t, "of a gang that goes whole", newLendingWorld(2).evict().evicted, []string{"lent-0", "lent-1"})
	want(t, "of pods that go one by one", newLendingWorld(1).evict().evicted, nil)

	w := newLendingWorld(1)
	w.arguments = framework.Arguments{"budget": 1}
	want(t, "by Volcano's own search", w.evict().evicted, nil)
}

func TestReclaimCountsAQueuesLargestVictimLast(t *testing.T) {
	// The lender is 8 GPUs above its share, so it is still above it once the small pod has gone.
	w := newWorld(t, map[string][]int{"b0.r0": {8, 8}, "b0.r1": {8}, "b0.r2": {8}})
	w.addLender("b0.r0.0")
	w.addRunning("small", 1, 4, "b0.r0.1").Spec.Queue = "lender"
	w.addRunning("far", 3, 4, "b0.r1.0", "b0.r1.0", "b0.r2.0").Spec.Queue = "lender"
	w.addUrgent(2, 8)
	want(t, "evicted", w.evict().evicted, []string{"lent-0", "small-0"})
}

func TestReclaimPrefersAnyJobsSurplusToAWholeGang(t *testing.T) {
	// The lender is one node above its share.
	w := newWorld(t, map[string][]int{"b0.r0": {8, 8}, "b0.r1": {8, 8}})
	w.addLender("b0.r0.0")
	w.addRunning("elastic", 1, 8, "b0.r1.0", "b0.r1.1").Spec.Queue = "lender"
	w.addUrgent(2, 8)
	var permitted []string
	w.run(ours, step(func(session *framework.Session) {
		var tasks []*api.TaskInfo
		for _, job := range []api.JobID{"ns/lent", "ns/elastic"} {
			for _, task := range session.Jobs[job].Tasks {
				tasks = append(tasks, task)
			}
		}
		for _, task := range aboveShares(session, tasks) {
			permitted = append(permitted, string(task.Job))
		}
	}))
	want(t, "the jobs of the pods that may go", permitted, []string{"ns/elastic"})
}

func TestVolcanosOwnSearchLeavesNoGangInPart(t *testing.T) {
	w := newWorld(t, map[string][]int{"b0.r0": {8}, "b0.r1": {8}})
	w.addRunning("wide", 2, 8, "b0.r0.0", "b0.r1.0")
	w.addUrgent(1, 8)
	w.hyperNodes["b1.r0"] = []string{"b0.r0.0"} // a node in two racks, for which gangfit plans nothing
	want(t, "stock", len(w.run(stock, gangpreempt.New()).evicted), 1)
	want(t, "evicted", w.evict().evicted, nil)

	w.groups[0].Spec.MinMember = 1
	want(t, "evicted of a surplus", len(w.evict().evicted), 1)
}

func TestALaterTierDoesNotPermitWhatTheFirstHasRefused(t *testing.T) {
	// The second arguments turn the plugin off, so that only Volcano's own search runs.
	for _, arguments := range []framework.Arguments{nil, {"misspelt": 1}} {
		w := newWorld(t, map[string][]int{"b0.r0": {8}})
		w.arguments = arguments
		w.addRunning("dns", 1, 8, "b0.r0.0")
		w.addUrgent(1, 8)
		inTwoTiers := preparedAction{w.extension.gangPreempt(), func(session *framework.Session) {
			all := session.Tiers[0].Plugins
			session.Tiers = []conf.Tier{{Plugins: all[:3]}, {Plugins: all[3:]}}
		}}
		want(t, "evicted", w.run(ours, inTwoTiers).evicted, []string{"dns-0"})
		w.pod("dns-0").Spec.PriorityClassName = "system-cluster-critical"
		want(t, "evicted though critical", w.run(ours, inTwoTiers).evicted, nil)
	}
}

func TestAPanicOverVictimsEvictsNothingAndSparesTheScheduler(t *testing.T) {
	w := newCrowdedWorld(t)
	got := w.run(ours, preparedAction{w.extension.gangPreempt(), func(session *framework.Session) {
		session.AddUnifiedEvictableFn(conformance.PluginName,
			func(*api.EvictionContext, []*api.TaskInfo) ([]*api.TaskInfo, int) { panic("a fault") })
	}})
	want(t, "evicted", got.evicted, nil)
	want(t, "errors", w.count("gangfit_eviction_plans_total", "InternalError"), 1)
}

// A preparedAction edits the session before its action runs.
type preparedAction struct {
	framework.Action
	prepare func(*framework.Session)
}

func (a preparedAction) Execute(session *framework.Session) {
	a.prepare(session)
	a.Action.Execute(session)
}
