package gangfit

/*
#include <stdlib.h>

#include "capi/gangfit.h"
*/
import "C"

import (
	"context"
	"encoding/json"
	"strconv"
	"strings"
	"unsafe"
)

// RunRound is one scheduling round over all pools, which changes nothing. The gangs are the pending
// ones, in the order in which each queue offers them, and may include running ones. It returns
// [ErrFailedPrecondition] while a plan is applied.
//
// The end of ctx leaves the gangs that have no plan yet Undecided. The round is still valid, and is
// returned with the error of ctx.
func (s *Session) RunRound(ctx context.Context, setup PoolSetup, gangs []GangRequest) (Round, error) {
	var answer struct {
		Gangs []poolPlanJSON
		Pools []struct {
			Name   string
			Size   resourcesJSON
			Queues []struct {
				Name                string
				Used                resourcesJSON
				Cost, Demand, Share float64
			}
		}
	}
	err := s.withRequests(ctx, setup, gangs, &answer, func(handle *C.gangfit_session, text C.gangfit_text, requests []C.gangfit_gang_request, out **C.char) *C.gangfit_error {
		return C.gangfit_session_run_round(handle, text, arrayOf(requests), out)
	})
	if err != nil {
		return Round{}, err
	}
	var round Round
	for _, pool := range answer.Pools {
		usage := PoolUsage{Pool: pool.Name, Size: Resources(pool.Size)}
		for _, queue := range pool.Queues {
			usage.Queues = append(usage.Queues, QueueUsage{queue.Name, Resources(queue.Used), queue.Cost, queue.Demand, queue.Share})
		}
		round.Pools = append(round.Pools, usage)
	}
	round.Gangs, err = poolPlans(ctx, answer.Gangs)
	return round, err
}

// Admit says whether the gang could ever run in each pool, in their order: its plan there, or the
// reason, were all nodes empty and uncordoned. It costs by the size of the cluster.
func (s *Session) Admit(ctx context.Context, setup PoolSetup, gang Gang, options PlaceOptions) ([]PoolPlan, error) {
	var answer []poolPlanJSON
	err := s.withRequests(ctx, setup, []GangRequest{{gang, options}}, &answer, func(handle *C.gangfit_session, text C.gangfit_text, requests []C.gangfit_gang_request, out **C.char) *C.gangfit_error {
		return C.gangfit_session_admit(handle, text, requests[0].gang, requests[0].options, out)
	})
	if err != nil {
		return nil, err
	}
	return poolPlans(ctx, answer)
}

type poolCall = func(*C.gangfit_session, C.gangfit_text, []C.gangfit_gang_request, **C.char) *C.gangfit_error

func (s *Session) withRequests(ctx context.Context, setup PoolSetup, gangs []GangRequest, answer any, call poolCall) error {
	if err := contextError(ctx); err != nil {
		return err
	}
	cancel, finished, err := watch(ctx)
	if err != nil {
		return err
	}
	defer close(finished)
	var memory arena
	defer memory.free()
	e := newEncoder()
	defer e.recycle()
	e.document("pool setup", map[string]any{"format": "gangfit/v1", "pools": setup.Pools, "queues": setup.Queues,
		"fairShare": setup.FairShare})
	requests := make([]C.gangfit_gang_request, len(gangs))
	for i := 0; i < len(gangs) && e.err == nil; i++ {
		requests[i], e.err = memory.request(&gangs[i], cancel)
	}
	var document *C.char
	err = s.call(e.err, func(handle *C.gangfit_session) *C.gangfit_error {
		for _, request := range requests {
			request.options.timeout_ns = timeout(ctx)
		}
		return call(handle, e.table(), requests, &document)
	})
	if err != nil {
		return err
	}
	return decodeJSON(takeJSON(document), answer)
}

// An arena holds messages in C memory. Many cannot cross by value, and Go memory that crosses may hold
// no Go pointer.
type arena []unsafe.Pointer

func (a *arena) free() {
	for _, block := range *a {
		C.free(block)
	}
}

func (a *arena) copyOf(data unsafe.Pointer, size C.size_t) unsafe.Pointer {
	if size == 0 {
		return nil
	}
	*a = append(*a, C.CBytes(unsafe.Slice((*byte)(data), size)))
	return (*a)[len(*a)-1]
}

func (a *arena) request(request *GangRequest, cancel *C.gangfit_cancel) (C.gangfit_gang_request, error) {
	e := newEncoder()
	defer e.recycle()
	g, o := e.gang(&request.Gang), e.options(&request.Options)
	for _, array := range []*C.gangfit_array{&g.groups, &g.amounts, &g.labels, &g.terms, &g.requirements, &g.values,
		&g.tolerations, &g.shares, &g.away, &o.masks, &o.nodes, &o.candidates} {
		array.data = a.copyOf(array.data, array.count*array.stride)
	}
	o.strings.data = (*C.char)(a.copyOf(unsafe.Pointer(o.strings.data), o.strings.size))
	g.strings, o.cancel = o.strings, cancel
	return C.gangfit_gang_request{
		gang:    (*C.gangfit_gang)(a.copyOf(unsafe.Pointer(&g), g.size)),
		options: (*C.gangfit_place_options)(a.copyOf(unsafe.Pointer(&o), o.size)),
	}, e.err
}

type poolPlanJSON struct {
	PoolPlan
	Name string
}

func poolPlans(ctx context.Context, entries []poolPlanJSON) (plans []PoolPlan, err error) {
	for _, entry := range entries {
		if entry.Gang = entry.Name; entry.Verdict == Undecided {
			err = contextError(ctx)
		}
		plans = append(plans, entry.PoolPlan)
	}
	return plans, err
}

// resourcesJSON reads amounts as a scenario has them: cpu is in whole units, or like "1500m".
type resourcesJSON Resources

func (r *resourcesJSON) UnmarshalJSON(document []byte) error {
	var spelt map[string]json.RawMessage
	if err := json.Unmarshal(document, &spelt); err != nil {
		return err
	}
	*r = resourcesJSON{}
	for name, text := range spelt {
		amount, err := strconv.ParseInt(strings.Trim(string(text), `"m`), 10, 64)
		if err != nil {
			return err
		}
		if name == "cpu" && text[0] != '"' {
			amount *= 1000
		}
		(*r)[name] = amount
	}
	return nil
}
