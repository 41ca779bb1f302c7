package gangfit

/*
#include <stdlib.h>

#include "capi/gangfit.h"
*/
import "C"

import (
	"fmt"
	"strings"
	"unsafe"
)

// A roundInput holds the messages of a round or of a move plan in C memory. Many cannot cross by value, and
// Go memory that crosses may hold no Go pointer.
type roundInput struct {
	err      error // the first fault that is no single gang's; the messages are then not to be used
	setup    C.gangfit_text
	requests []C.gangfit_gang_request
	// By gang: why it could not be encoded. Its request is a stand-in that the library finds faulty, so
	// that the round treats it as any other faulty gang.
	refusals map[string]error
	blocks   []unsafe.Pointer
}

func newRoundInput(setup *PoolSetup, gangs []GangRequest) *roundInput {
	e := newEncoder()
	defer e.recycle()
	e.poolSetup(setup)
	in := &roundInput{err: e.err, requests: make([]C.gangfit_gang_request, len(gangs)), refusals: map[string]error{}}
	in.setup = in.copyText(e.table())
	for i := range gangs {
		var err error
		if in.requests[i], err = in.request(&gangs[i]); err != nil {
			name := gangs[i].Gang.Root.Name
			in.refusals[name] = err
			in.requests[i], err = in.request(&GangRequest{Gang: Gang{Root: Group{Name: name, Pods: -1}}})
			in.fail(err)
		}
	}
	return in
}

func (in *roundInput) free() {
	for _, block := range in.blocks {
		C.free(block)
	}
}

func (in *roundInput) fail(err error) {
	if in.err == nil {
		in.err = err
	}
}

func (in *roundInput) copyOf(data unsafe.Pointer, size C.size_t) unsafe.Pointer {
	if size == 0 {
		return nil
	}
	in.blocks = append(in.blocks, C.CBytes(unsafe.Slice((*byte)(data), size)))
	return in.blocks[len(in.blocks)-1]
}

func (in *roundInput) copyText(text C.gangfit_text) C.gangfit_text {
	return C.gangfit_text{data: (*C.char)(in.copyOf(unsafe.Pointer(text.data), text.size)), size: text.size}
}

// move points each array to a copy of its records.
func (in *roundInput) move(arrays ...*C.gangfit_array) {
	for _, array := range arrays {
		array.data = in.copyOf(array.data, array.count*array.stride)
	}
}

func (in *roundInput) request(request *GangRequest) (C.gangfit_gang_request, error) {
	e := newEncoder()
	defer e.recycle()
	g, o := e.gang(&request.Gang), e.options(&request.Options)
	in.move(&g.groups, &g.amounts, &g.labels, &g.terms, &g.requirements, &g.values, &g.tolerations, &g.shares,
		&g.away, &o.masks, &o.nodes, &o.candidates)
	o.strings = in.copyText(o.strings)
	g.strings = o.strings
	return C.gangfit_gang_request{
		gang:    (*C.gangfit_gang)(in.copyOf(unsafe.Pointer(&g), g.size)),
		options: (*C.gangfit_place_options)(in.copyOf(unsafe.Pointer(&o), o.size)),
	}, e.err
}

func (in *roundInput) poolPlan(plan *PoolPlan) C.gangfit_pool_plan {
	e := newEncoder()
	defer e.recycle()
	if plan.EarlierHold != nil {
		e.hold(plan.EarlierHold)
	}
	record := C.gangfit_pool_plan{
		earlier_holds: arrayOf(e.holds), pool: e.str(plan.Pool), priority: C.int32_t(plan.Priority),
		borrowed: C.int64_t(plan.Borrowed),
	}
	if plan.NeedsReleasing {
		record.flags = C.GANGFIT_POOL_PLAN_NEEDS_RELEASING
	}
	in.move(&record.earlier_holds)
	record.plan = in.plan(e, &plan.Plan)
	return record
}

// plan encodes a plan after whatever e has, which so lies in the plan's message too.
func (in *roundInput) plan(e *encoder, plan *Plan) *C.gangfit_plan {
	p := e.plan(plan)
	in.move(&p.pods, &p.cost, &p.device_uses, &p.evictions, &p.holds, &p.values)
	p.strings = in.copyText(p.strings)
	in.fail(e.err)
	return (*C.gangfit_plan)(in.copyOf(unsafe.Pointer(&p), p.size))
}

// explainRefusals replaces what the round says of each stand-in with the fault of its gang.
func (in *roundInput) explainRefusals(round *Round) {
	explain := func(gang string, message *string) {
		if err := in.refusals[gang]; err != nil {
			*message = fmt.Sprintf("gang %q: %s", gang, strings.TrimPrefix(err.Error(), ErrInvalidArgument.Error()+": "))
		}
	}
	for i := range round.Faults {
		if fault := &round.Faults[i]; fault.Kind == FaultGang {
			explain(fault.Name, &fault.Message)
		}
	}
	for i := range round.Gangs {
		if plan := &round.Gangs[i]; plan.Reason == ReasonInvalidGang {
			explain(plan.Gang, &plan.Message)
		}
	}
}
