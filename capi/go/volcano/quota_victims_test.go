package volcano

import (
	"testing"

	"volcano.sh/volcano/pkg/scheduler/api"
)

// newWorldAtItsLimit has an idle rack, and a queue whose quota is spent on a gang in two other racks and a small pod.
func newWorldAtItsLimit(t *testing.T, minMember int32) *world {
	w := newWorld(t, map[string][]int{"b0.r0": {8}, "b0.r1": {8}, "b0.r2": {1}, "b0.r3": {8}})
	w.queue.Spec.Capability = api.BuildResourceListWithGPU("100", "1Ti", "17")
	w.addRunning("wide", minMember, 8, "b0.r0.0", "b0.r1.0")
	w.addRunning("small", 1, 1, "b0.r2.0")
	w.addUrgent(1, 8)
	return w
}

func TestAGangThatIsEvictedForQuotaGoesWhole(t *testing.T) {
	got := newWorldAtItsLimit(t, 2).evict()
	want(t, "evicted", got.evicted, []string{"wide-0", "wide-1"})
	want(t, "nominated", got.nominated, map[string]string{"job-0": "b0.r3.0"})
}

func TestASurplusPodFreesQuotaBeforeItsGangDoes(t *testing.T) {
	want(t, "evicted", newWorldAtItsLimit(t, 1).evict().evicted, []string{"wide-0"})
}
