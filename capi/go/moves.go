package gangfit

// #include "capi/gangfit.h"
import "C"

import "context"

// FreeDomains asks for domains whose nodes are all schedulable, that have Resource, and in which nothing
// takes any of it. The zero value asks for none.
type FreeDomains struct {
	Level    string // of the first topology, by name or key
	Count    int    // 0 means 1; those that are free already count
	Resource string
}

// A MoveGoal says what holds after the last step. Set exactly one of the first three.
type MoveGoal struct {
	Fit     string   // the gang whose minimum is placed, with no eviction
	Empty   []string // nodes that keep only permanent and releasing pods
	Free    FreeDomains
	MaxCost *int64 // nil means no limit
}

// MoveOptions steer one search for moves. The zero value has the defaults.
type MoveOptions struct {
	// The most work of the whole search, in the units of Plan.Work. 0 picks a default by the cluster's size.
	Budget int64
}

// A MovedPod is a running pod and the node on which it starts again.
type MovedPod struct {
	Pod     string
	From    string
	To      string      // it may be From, where the rest of its unit needs to move
	Devices []DeviceUse // on To, as in PlacedPod
}

// A MoveStep takes one unit off its nodes, and then places all its pods again. It is valid once the
// earlier steps are done, so a plan can stop after any step.
type MoveStep struct {
	Gang string
	Pods []MovedPod // by name
}

// A MoveVerdict is the outcome of a search for moves.
type MoveVerdict string

// The verdicts of a move plan.
const (
	MovePlanned    MoveVerdict = "planned"
	MoveInfeasible MoveVerdict = "infeasible" // proved: no valid steps reach the goal
	MoveUndecided  MoveVerdict = "undecided"  // the search stopped with neither a plan nor a proof
)

// A MoveReason says why there is no move plan. There will be more.
type MoveReason string

// All but the last go with MoveInfeasible.
const (
	MoveReasonUnmovable              MoveReason = "Unmovable"              // pods that may not move are in the way
	MoveReasonDisruptionBudget       MoveReason = "DisruptionBudget"       // a unit has more pods than a budget allows
	MoveReasonMaxCost                MoveReason = "MaxCost"                // no plan is within the goal's MaxCost
	MoveReasonNoRoom                 MoveReason = "NoRoom"                 // the pods that have to move find no room
	MoveReasonPlanningBudgetExceeded MoveReason = "PlanningBudgetExceeded" // goes with MoveUndecided
)

// A MovePlan is the answer for one goal. It is a plain value that holds no C memory.
type MovePlan struct {
	Verdict MoveVerdict
	Work    int64 // budget spent

	// When planned. A goal that holds already has no steps.
	Steps   []MoveStep
	Cost    int64 // the sum of the eviction costs of the steps' pods
	Optimal bool  // proved: no plan costs less
	Fitted  *Plan // for MoveGoal.Fit: the gang's plan, after the last step

	// Otherwise.
	Reason  MoveReason
	Message string // names what cannot move and why; its wording may change
}

// PlanMoves finds the cheapest steps that reach the goal, and changes nothing. The gangs are the running
// ones that may move, and that of Fit; all other pods stay. Of a gang's options it reads Masks and
// SharePolicy. A running gang that is malformed does not move. A goal that is out of reach is a verdict,
// but one that is malformed or has an unknown name is [ErrInvalidArgument]. It costs by the size of the
// cluster.
//
// The end of ctx stops the search as a spent budget does. If it has a valid plan by then, that is
// returned. If not, or if ctx had ended before the call, the error is that of ctx and the plan is
// MoveUndecided.
func (s *Session) PlanMoves(ctx context.Context, goal MoveGoal, gangs []GangRequest, options MoveOptions) (MovePlan, error) {
	if err := contextError(ctx); err != nil {
		return MovePlan{Verdict: MoveUndecided}, err
	}
	input, g := newMoveInput(&goal, gangs)
	defer input.free()
	cancel, finished, err := watch(ctx)
	if err != nil {
		return MovePlan{}, err
	}
	defer close(finished)
	var message *C.gangfit_move_plan
	err = s.call(input.err, func(handle *C.gangfit_session) *C.gangfit_error {
		o := moveOptions(&options)
		o.cancel, o.timeout_ns = cancel, timeout(ctx)
		return C.gangfit_session_plan_moves(handle, g, arrayOf(input.requests), o, &message)
	})
	if err != nil {
		return MovePlan{}, err
	}
	plan, err := takeMovePlan(message)
	if plan.Verdict == MoveUndecided {
		err = contextError(ctx)
	}
	return plan, err
}

// CheckMoves verifies each step of a planned MovePlan in its turn, and then the goal and the cost, by plain
// code of its own. An [ErrFailedPrecondition] names the step and the broken rule.
func (s *Session) CheckMoves(goal MoveGoal, gangs []GangRequest, plan MovePlan) error {
	input, g := newMoveInput(&goal, gangs)
	defer input.free()
	p := input.movePlan(&plan)
	return s.call(input.err, func(handle *C.gangfit_session) *C.gangfit_error {
		return C.gangfit_session_check_moves(handle, g, arrayOf(input.requests), p)
	})
}

// DumpMoves returns a scenario file, in JSON, on which `gangfit move` gives what PlanMoves gives here. To
// reproduce a search that a context ended, set the budget to its plan's Work.
func (s *Session) DumpMoves(goal MoveGoal, gangs []GangRequest, options MoveOptions) ([]byte, error) {
	input, g := newMoveInput(&goal, gangs)
	defer input.free()
	var document *C.char
	err := s.call(input.err, func(handle *C.gangfit_session) *C.gangfit_error {
		return C.gangfit_session_dump_moves(handle, g, arrayOf(input.requests), moveOptions(&options), &document)
	})
	if err != nil {
		return nil, err
	}
	return takeJSON(document), nil
}
