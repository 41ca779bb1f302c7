package gangfit

// #include "capi/gangfit.h"
import "C"

// takeMovePlan converts and frees a move plan.
func takeMovePlan(message *C.gangfit_move_plan) (MovePlan, error) {
	defer C.gangfit_move_plan_free(message)
	table := tableOf(message.strings)
	uses := table.uses(message.device_uses)
	pods := decodeAll(message.pods, func(pod *C.gangfit_moved_pod) MovedPod {
		return MovedPod{table.str(pod.pod), table.str(pod.from), table.str(pod.to), within(uses, pod.devices)}
	})
	plan := MovePlan{
		Verdict: MoveUndecided,
		Work:    int64(message.work),
		Steps: decodeAll(message.steps, func(step *C.gangfit_move_step) MoveStep {
			return MoveStep{table.str(step.gang), within(pods, step.pods)}
		}),
		Cost:    int64(message.cost),
		Optimal: message.flags&C.GANGFIT_PLAN_OPTIMAL != 0,
		Reason:  MoveReason(table.str(message.reason)),
		Message: table.str(message.message),
	}
	switch message.verdict {
	case C.GANGFIT_MOVE_PLANNED:
		plan.Verdict = MovePlanned
	case C.GANGFIT_MOVE_INFEASIBLE:
		plan.Verdict = MoveInfeasible
	}
	if message.fitted != nil {
		fitted, err := decodePlan(message.fitted, tableOf(message.fitted.strings))
		if err != nil {
			return MovePlan{}, err
		}
		plan.Fitted = &fitted
	}
	return plan, nil
}
