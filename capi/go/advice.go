package gangfit

// #include "capi/gangfit.h"
import "C"

import "context"

// A NearMiss is a domain that has room for some of the pods that the blocking group needs in one.
type NearMiss struct {
	Group   string
	Level   string
	Domain  string // as in "b0/r1"
	Needed  int
	Fitting int
	Nodes   []string // those that would have them
}

// A RemedyKind says what a Remedy changes. There will be more.
type RemedyKind string

// The kinds of remedy.
const (
	RemedyLevel       RemedyKind = "level"       // the group requires Level, or none if that is empty
	RemedySpread      RemedyKind = "spread"      // it has up to Count pods or copies in one Level
	RemedyDeviceRules RemedyKind = "deviceRules" // its device rules are only preferred
	RemedyFewerPods   RemedyKind = "fewerPods"   // its minimum is Count pods
	RemedyFewerCopies RemedyKind = "fewerCopies" // its minimum is Count copies
	RemedyUncordon    RemedyKind = "uncordon"    // Nodes are schedulable and ready again
	RemedyEvict       RemedyKind = "evict"       // the plan's victims go, whatever their priorities
	RemedyReleasing   RemedyKind = "releasing"   // the pods that are terminating have left
	RemedyMove        RemedyKind = "move"        // running pods restart elsewhere, by Steps
)

// A Remedy is one change that is enough on its own.
type Remedy struct {
	Kind    RemedyKind
	Message string // for a person; its wording may change
	Group   string // a path with no copy numbers; empty for the root
	Level   string
	Count   int
	Nodes   []string
	Plan    Plan // that the change allows
	Steps   []MoveStep
}

// An Explanation says why a gang is pending.
type Explanation struct {
	Plan Plan // as [Session.Place] gives it

	// If it is infeasible.
	NearMisses []NearMiss // the nearest first
	Remedies   []Remedy
}

// LevelCapacity is the room for one leaf's pods at one level.
type LevelCapacity struct {
	Level          string // empty for the whole cluster
	Domains        int
	FittingDomains int   // those with room for a whole copy of the leaf
	Usable         int64 // pods, in whole copies that each lie in one domain
	Largest        int64 // the most pods in one domain
	LargestDomain  string
}

// LeafCapacity is the room for the pods of one leaf, on the nodes that admit them, with no other pod of
// the gang and no spread.
type LeafCapacity struct {
	Group    string
	Pods     int // of one copy
	Requests Resources
	Free     Resources       // of those resources
	Levels   []LevelCapacity // the cluster, and then its topology's, broadest first
}

// Capacity is the idle room for a gang.
type Capacity struct {
	Gang   string
	Leaves []LeafCapacity
	Copies int  // new gangs like it, each with all its pods, that fit at once
	Exact  bool // or else more may fit
}

type planJSON struct {
	Plan
	Name string
}

func (p planJSON) plan() Plan {
	p.Gang = p.Name
	return p.Plan
}

// Explain is [Session.Place], and for an infeasible gang finds its nearest misses and the smallest changes
// that would make it fit. It changes nothing, and costs by the size of the cluster. If ctx ends, what was
// found so far is returned with its error.
func (s *Session) Explain(ctx context.Context, gang Gang, options PlaceOptions) (Explanation, error) {
	return s.ExplainWithMoves(ctx, gang, options, nil)
}

// ExplainWithMoves is [Session.Explain] with one more remedy: to move some of the running gangs, which are
// as those of [Session.PlanMoves].
func (s *Session) ExplainWithMoves(ctx context.Context, gang Gang, options PlaceOptions, running []GangRequest) (Explanation, error) {
	movers := newRoundInput(&PoolSetup{}, running)
	defer movers.free()
	if movers.err != nil {
		return Explanation{}, movers.err
	}
	var answer struct {
		planJSON
		NearMisses []NearMiss
		Remedies   []struct {
			Remedy
			Plan planJSON
		}
	}
	err := s.ask(ctx, PoolSetup{}, GangRequest{gang, options}, &answer, func(handle *C.gangfit_session, _ C.gangfit_text, request C.gangfit_gang_request, out **C.char) *C.gangfit_error {
		return C.gangfit_session_explain_with_moves(handle, request.gang, request.options, arrayOf(movers.requests), out)
	})
	if err != nil {
		return Explanation{}, err
	}
	explanation := Explanation{Plan: answer.plan(), NearMisses: answer.NearMisses}
	for _, entry := range answer.Remedies {
		entry.Remedy.Plan = entry.Plan.plan()
		explanation.Remedies = append(explanation.Remedies, entry.Remedy)
	}
	return explanation, contextError(ctx)
}

// Measure gives the idle room for each of the gang's leaves, and for new gangs like it. Its running pods
// only take room. It changes nothing, and costs by the size of the cluster. The end of ctx leaves the
// copies inexact.
func (s *Session) Measure(ctx context.Context, gang Gang, options PlaceOptions) (Capacity, error) {
	var answer struct {
		Capacity
		Name   string
		Leaves []struct {
			LeafCapacity
			Requests, Free resourcesJSON
		}
	}
	err := s.ask(ctx, PoolSetup{}, GangRequest{gang, options}, &answer, func(handle *C.gangfit_session, _ C.gangfit_text, request C.gangfit_gang_request, out **C.char) *C.gangfit_error {
		return C.gangfit_session_measure(handle, request.gang, request.options, out)
	})
	if err != nil {
		return Capacity{}, err
	}
	capacity := Capacity{Gang: answer.Name, Copies: answer.Copies, Exact: answer.Exact}
	for _, entry := range answer.Leaves {
		entry.LeafCapacity.Requests, entry.LeafCapacity.Free = Resources(entry.Requests), Resources(entry.Free)
		capacity.Leaves = append(capacity.Leaves, entry.LeafCapacity)
	}
	return capacity, nil
}
