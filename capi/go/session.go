package gangfit

/*
#include "capi/gangfit.h"

// These take messages by value; encode.go says why.

// Returning the plan spares Go the allocation that an output pointer costs.
typedef struct {
  const gangfit_error* failure;
  const gangfit_plan* plan;
} place_result;

static place_result session_place(gangfit_session* session, gangfit_gang gang,
                                  gangfit_place_options options) {
  place_result result;
  result.failure = gangfit_session_place(session, &gang, &options, &result.plan);
  return result;
}

static const gangfit_error* session_apply(gangfit_session* session, gangfit_gang gang,
                                          gangfit_plan plan) {
  return gangfit_session_apply(session, &gang, &plan);
}

static const gangfit_error* session_update(gangfit_session* session, gangfit_changes changes) {
  return gangfit_session_update(session, &changes);
}

static const gangfit_error* session_check(gangfit_session* session, gangfit_gang gang,
                                          gangfit_plan plan, gangfit_place_options options) {
  return gangfit_session_check(session, &gang, &plan, &options);
}

static const gangfit_error* session_dump(gangfit_session* session, gangfit_gang gang,
                                         gangfit_place_options options, const char** json) {
  return gangfit_session_dump(session, &gang, &options, json);
}
*/
import "C"

import (
	"context"
	"sync"
	"time"
)

// A Session is one scheduling cycle's private view of a [Cluster]. Nothing done here reaches the
// cluster or another session. Calls on one session take turns; open several to plan in parallel.
// Make one with [Cluster.OpenSession]; the zero value is closed.
type Session struct {
	mu     sync.Mutex
	handle *C.gangfit_session // nil once closed
}

// A CheckpointID names a moment of one session, for [Session.Rollback].
type CheckpointID uint64

// Close waits for a call under way and hands the session's indexes on to a later one. It may be
// called twice, and always returns nil; any other later call returns [ErrClosed].
func (s *Session) Close() error {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	C.gangfit_session_free(s.handle)
	s.handle = nil
	return nil
}

// call is as [Cluster.call], but lets one caller in at a time.
func (s *Session) call(fault error, f func(*C.gangfit_session) *C.gangfit_error) error {
	if s == nil {
		return ErrClosed
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.handle == nil {
		return ErrClosed
	}
	if fault != nil {
		return fault
	}
	return takeError(f(s.handle))
}

// Place chooses nodes for the pods that the gang lacks, and victims if it may evict, and changes
// nothing. A gang that does not fit is a verdict, not an error. Equal states and inputs give equal plans.
//
// The end of ctx stops the search as a spent budget does. If it has a valid plan by then, that is
// returned, not Optimal. If not, or if ctx had ended before the call, the error is that of ctx and
// the plan is Undecided.
func (s *Session) Place(ctx context.Context, gang Gang, options PlaceOptions) (Plan, error) {
	if err := contextError(ctx); err != nil {
		return Plan{Gang: gang.Root.Name, Verdict: Undecided}, err
	}
	e := newEncoder()
	defer e.recycle()
	g, o := e.gang(&gang), e.options(&options)
	if ctx.Done() != nil {
		cancel, finished, err := watch(ctx)
		if err != nil {
			return Plan{}, err
		}
		defer close(finished)
		o.cancel = cancel
	}
	var result C.place_result
	err := s.call(e.err, func(handle *C.gangfit_session) *C.gangfit_error {
		o.timeout_ns = timeout(ctx)
		result = C.session_place(handle, g, o)
		return result.failure
	})
	if err != nil {
		return Plan{}, err
	}
	defer C.gangfit_plan_free(result.plan)
	plan, err := decodePlan(result.plan, tableOf(result.plan.strings))
	if plan.Verdict == Undecided {
		err = contextError(ctx)
	}
	return plan, err
}

// watch returns a flag that is set when ctx ends. Closing finished frees it.
func watch(ctx context.Context) (*C.gangfit_cancel, chan<- struct{}, error) {
	var cancel *C.gangfit_cancel
	if err := takeError(C.gangfit_cancel_new(&cancel)); err != nil {
		return nil, nil, err
	}
	finished := make(chan struct{})
	go func() {
		select {
		case <-ctx.Done():
			C.gangfit_cancel_set(cancel)
			<-finished
		case <-finished:
		}
		C.gangfit_cancel_free(cancel)
	}()
	return cancel, finished, nil
}

// timeout lets the search keep a deadline by itself, however late Go schedules the watcher.
func timeout(ctx context.Context) C.int64_t {
	deadline, ok := ctx.Deadline()
	if !ok {
		return 0
	}
	if left := time.Until(deadline); left > 0 {
		return C.int64_t(left)
	}
	return -1
}

// contextError is ctx.Err, but does not wait for the timer of a deadline that has passed.
func contextError(ctx context.Context) error {
	err := ctx.Err()
	if err == nil && timeout(ctx) < 0 {
		return context.DeadlineExceeded
	}
	return err
}

// Apply removes the plan's victims, and makes its pods running members of the gang in this session.
// They have no names, so do not also report them through [Session.Update]. It returns
// [ErrFailedPrecondition] if the plan is not placed, a victim is not running,
// a member is there already, or a node is unknown or lacks the room.
func (s *Session) Apply(gang Gang, plan Plan) error {
	e := newEncoder()
	defer e.recycle()
	g, p := e.gang(&gang), e.plan(&plan)
	return s.call(e.err, func(handle *C.gangfit_session) *C.gangfit_error {
		return C.session_apply(handle, g, p)
	})
}

// Release takes back all that Apply placed for the gang of this name. Nothing to take back is no
// error.
func (s *Session) Release(gang string) error {
	e := newEncoder()
	defer e.recycle()
	e.str(gang)
	return s.call(e.err, func(handle *C.gangfit_session) *C.gangfit_error {
		return C.gangfit_session_release(handle, e.table())
	})
}

// Update adds, replaces and removes pods, gangs, holds and disruption budgets in this session, as when
// simulating an eviction. Other changes are [ErrInvalidArgument].
func (s *Session) Update(changes Changes) error {
	e := newEncoder()
	defer e.recycle()
	batch := e.changes(&changes)
	return s.call(e.err, func(handle *C.gangfit_session) *C.gangfit_error {
		return C.session_update(handle, batch)
	})
}

// Checkpoint marks the present state.
func (s *Session) Checkpoint() (CheckpointID, error) {
	var id C.uint64_t
	err := s.call(nil, func(handle *C.gangfit_session) *C.gangfit_error {
		return C.gangfit_session_checkpoint(handle, &id)
	})
	return CheckpointID(id), err
}

// Rollback undoes every Apply, Release and Update since the checkpoint. That checkpoint stays
// valid; later ones do not, and are [ErrInvalidArgument].
func (s *Session) Rollback(checkpoint CheckpointID) error {
	return s.call(nil, func(handle *C.gangfit_session) *C.gangfit_error {
		return C.gangfit_session_rollback(handle, C.uint64_t(checkpoint))
	})
}

// Check verifies a placed plan against every hard rule, by plain code of its own. Of
// the options it reads Masks, Candidates and UseReleasing. An [ErrFailedPrecondition] names the broken rule.
func (s *Session) Check(gang Gang, plan Plan, options PlaceOptions) error {
	e := newEncoder()
	defer e.recycle()
	g, p, o := e.gang(&gang), e.plan(&plan), e.options(&options)
	return s.call(e.err, func(handle *C.gangfit_session) *C.gangfit_error {
		return C.session_check(handle, g, p, o)
	})
}

// Dump returns a scenario file, in JSON, on which `gangfit plan` gives what Place gives here. To
// reproduce a search that a context ended, set the budget to its plan's Work.
func (s *Session) Dump(gang Gang, options PlaceOptions) ([]byte, error) {
	e := newEncoder()
	defer e.recycle()
	g, o := e.gang(&gang), e.options(&options)
	var document *C.char
	err := s.call(e.err, func(handle *C.gangfit_session) *C.gangfit_error {
		return C.session_dump(handle, g, o, &document)
	})
	if err != nil {
		return nil, err
	}
	return takeJSON(document), nil
}
