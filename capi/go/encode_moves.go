package gangfit

// #include "capi/gangfit.h"
import "C"

var moveVerdicts = map[MoveVerdict]C.uint32_t{
	MovePlanned:    C.GANGFIT_MOVE_PLANNED,
	MoveInfeasible: C.GANGFIT_MOVE_INFEASIBLE,
	MoveUndecided:  C.GANGFIT_MOVE_UNDECIDED,
}

// newMoveInput encodes the gangs, and a goal that points into their memory. A fault of the goal's own gang
// is a fault of the call.
func newMoveInput(goal *MoveGoal, gangs []GangRequest) (*roundInput, *C.gangfit_move_goal) {
	in := newRoundInput(&PoolSetup{}, gangs)
	if goal.Fit != "" {
		in.fail(in.refusals[goal.Fit])
	}
	e := newEncoder()
	defer e.recycle()
	message := &C.gangfit_move_goal{
		size:          C.sizeof_gangfit_move_goal,
		empty:         e.nameArray(goal.Empty),
		fit:           e.str(goal.Fit),
		free_level:    e.str(goal.Free.Level),
		free_resource: e.str(goal.Free.Resource),
		free_count:    C.int64_t(goal.Free.Count),
	}
	if goal.MaxCost != nil {
		message.max_cost, message.flags = C.int64_t(*goal.MaxCost), C.GANGFIT_GOAL_HAS_MAX_COST
	}
	in.move(&message.empty)
	message.strings = in.copyText(e.table())
	in.fail(e.err)
	return in, message
}

func moveOptions(options *MoveOptions) *C.gangfit_move_options {
	return &C.gangfit_move_options{size: C.sizeof_gangfit_move_options, budget: C.int64_t(options.Budget)}
}

func (in *roundInput) movePlan(plan *MovePlan) *C.gangfit_move_plan {
	e := newEncoder()
	defer e.recycle()
	var steps []C.gangfit_move_step
	var pods []C.gangfit_moved_pod
	for _, step := range plan.Steps {
		for _, pod := range step.Pods {
			pods = append(pods, C.gangfit_moved_pod{
				pod: e.str(pod.Pod), from: e.str(pod.From), to: e.str(pod.To), devices: e.useRange(pod.Devices),
			})
		}
		steps = append(steps, C.gangfit_move_step{gang: e.str(step.Gang), pods: last(pods, len(step.Pods))})
	}
	message := &C.gangfit_move_plan{
		size:        C.sizeof_gangfit_move_plan,
		strings:     in.copyText(e.table()),
		steps:       arrayOf(steps),
		pods:        arrayOf(pods),
		device_uses: arrayOf(e.uses),
		verdict:     enum(e, moveVerdicts, plan.Verdict),
		cost:        C.int64_t(plan.Cost),
		work:        C.int64_t(plan.Work),
	}
	in.move(&message.steps, &message.pods, &message.device_uses)
	if plan.Optimal {
		message.flags = C.GANGFIT_PLAN_OPTIMAL
	}
	if plan.Fitted != nil {
		message.fitted = in.plan(e, plan.Fitted)
	}
	in.fail(e.err)
	return message
}
