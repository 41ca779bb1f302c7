package gangfit

// #include "capi/gangfit.h"
import "C"

var verdicts = map[Verdict]C.uint32_t{
	Placed:     C.GANGFIT_PLACED,
	Infeasible: C.GANGFIT_INFEASIBLE,
	Undecided:  C.GANGFIT_UNDECIDED,
	Waiting:    C.GANGFIT_WAITING,
}

func (e *encoder) plan(plan *Plan) C.gangfit_plan {
	for _, pod := range plan.Pods {
		e.placed = append(e.placed, C.gangfit_placed_pod{
			group: e.str(pod.Group), node: e.str(pod.Node), index: C.int32_t(pod.Index),
			devices: e.useRange(pod.Devices),
		})
	}
	for _, entry := range plan.Cost {
		e.cost = append(e.cost, C.int64_t(entry))
	}
	for _, eviction := range plan.Evictions {
		e.evictions = append(e.evictions, C.gangfit_eviction{
			pod: e.str(eviction.Pod), node: e.str(eviction.Node), reason: e.str(string(eviction.Reason)),
		})
	}
	firstHold := len(e.holds)
	if plan.Hold != nil {
		e.hold(plan.Hold)
	}
	message := C.gangfit_plan{
		holds:       arrayOf(e.holds[firstHold:]),
		values:      arrayOf(e.names),
		size:        C.sizeof_gangfit_plan,
		pods:        arrayOf(e.placed),
		device_uses: arrayOf(e.uses),
		cost:        arrayOf(e.cost),
		evictions:   arrayOf(e.evictions),
		gang:        e.str(plan.Gang),
		verdict:     enum(e, verdicts, plan.Verdict),
		lacking:     C.int64_t(plan.Lacking),
		work:        C.int64_t(plan.Work),
		score:       C.double(plan.Score),
	}
	if plan.Optimal {
		message.flags |= C.GANGFIT_PLAN_OPTIMAL
	}
	if plan.Guest {
		message.flags |= C.GANGFIT_PLAN_GUEST
	}
	message.strings = e.table()
	return message
}
