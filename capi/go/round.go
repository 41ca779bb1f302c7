package gangfit

// #include "capi/gangfit.h"
import "C"

import "context"

// RunRound is one scheduling round over all pools, which changes nothing until [Cluster.CommitRound]. The
// gangs are the pending ones, in the order in which each queue offers them, and may include running ones.
// A gang that is malformed or has Candidates is among the round's Faults; only a malformed setup is
// [ErrInvalidArgument]. It returns [ErrFailedPrecondition] while a plan is applied.
//
// The end of ctx leaves the gangs that have no plan yet Undecided. The round is still valid, and is
// returned with the error of ctx. If ctx has ended before the call, there is only that error.
func (s *Session) RunRound(ctx context.Context, setup PoolSetup, gangs []GangRequest) (Round, error) {
	input := newRoundInput(&setup, gangs)
	defer input.free()
	var message *C.gangfit_round
	err := s.search(ctx, input, input.err, func(handle *C.gangfit_session) *C.gangfit_error {
		return C.gangfit_session_plan_round(handle, input.setup, arrayOf(input.requests), &message)
	})
	if err != nil {
		return Round{}, err
	}
	round, err := takeRound(message)
	if err != nil {
		return Round{}, err
	}
	input.explainRefusals(&round)
	return round, interruption(ctx, round.Gangs)
}

// DumpRound returns a scenario file, in JSON, on which `gangfit round` gives the plans that RunRound gives
// here. Faulty objects are written too, so the command names the first of them.
func (s *Session) DumpRound(setup PoolSetup, gangs []GangRequest) ([]byte, error) {
	input := newRoundInput(&setup, gangs)
	defer input.free()
	var document *C.char
	err := s.call(input.err, func(handle *C.gangfit_session) *C.gangfit_error {
		return C.gangfit_session_dump_round(handle, input.setup, arrayOf(input.requests), &document)
	})
	if err != nil {
		return nil, err
	}
	return takeJSON(document), nil
}

// Admit says whether the gang could ever run in each pool, in their order: its plan there, or the
// reason, were all nodes uncordoned and empty but for permanent pods, and their device facts fresh. It costs by the size of the
// cluster.
func (s *Session) Admit(ctx context.Context, setup PoolSetup, gang Gang, options PlaceOptions) ([]PoolPlan, error) {
	var answer []struct {
		PoolPlan
		Name string
	}
	err := s.ask(ctx, setup, GangRequest{gang, options}, &answer, func(handle *C.gangfit_session, text C.gangfit_text, request C.gangfit_gang_request, out **C.char) *C.gangfit_error {
		return C.gangfit_session_admit(handle, text, request.gang, request.options, out)
	})
	if err != nil {
		return nil, err
	}
	var plans []PoolPlan
	for _, entry := range answer {
		entry.Gang = entry.Name
		plans = append(plans, entry.PoolPlan)
	}
	return plans, interruption(ctx, plans)
}

// interruption returns the error of ctx if a search ended with no answer.
func interruption(ctx context.Context, plans []PoolPlan) error {
	for i := range plans {
		if plans[i].Verdict == Undecided && plans[i].Reason != ReasonInvalidGang {
			return contextError(ctx)
		}
	}
	return nil
}

// search is [Session.call] for an f that searches for the gangs of input, which the end of ctx stops.
func (s *Session) search(ctx context.Context, input *roundInput, fault error, f func(*C.gangfit_session) *C.gangfit_error) error {
	if err := contextError(ctx); err != nil {
		return err
	}
	cancel, finished, err := watch(ctx)
	if err != nil {
		return err
	}
	defer close(finished)
	return s.call(fault, func(handle *C.gangfit_session) *C.gangfit_error {
		for _, request := range input.requests {
			request.options.cancel, request.options.timeout_ns = cancel, timeout(ctx)
		}
		return f(handle)
	})
}

type question = func(*C.gangfit_session, C.gangfit_text, C.gangfit_gang_request, **C.char) *C.gangfit_error

// ask decodes the JSON that a search for one gang gives out.
func (s *Session) ask(ctx context.Context, setup PoolSetup, request GangRequest, answer any, call question) error {
	input := newRoundInput(&setup, []GangRequest{request})
	defer input.free()
	fault := input.err
	if fault == nil {
		fault = input.refusals[request.Gang.Root.Name]
	}
	var document *C.char
	err := s.search(ctx, input, fault, func(handle *C.gangfit_session) *C.gangfit_error {
		return call(handle, input.setup, input.requests[0], &document)
	})
	if err != nil {
		return err
	}
	return decodeJSON(takeJSON(document), answer)
}
