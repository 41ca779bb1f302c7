package adapter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime/debug"
	"slices"
	"time"

	"k8s.io/klog/v2"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// A Cycle is one session of the host.
type Cycle struct {
	Config Config

	off        bool
	planner    *Planner
	source     Source
	synced     bool
	syncError  error
	touched    map[string]bool      // nodes whose usage changed since the last decision
	placements map[string]Placement // the last of each job, if it is on idle room
	claims     map[string]*Claim    // by pod: reserved for the last plan; nil once taken
	claimant   string               // the job of that plan

	plannedCards map[string]gangfit.PlacedPod // by pod: of the last plan with shares, while they are free

	entries   map[string]*entry            // by job
	keyed     []*entry                     // those with together or exclusive
	held      map[string][]*gangfit.Hold   // by node
	admitted  map[string]map[entrance]bool // by job: where its last plan enters others' holds
	permanent map[string][]Candidate       // by node; nil until a hold is chosen
	refreshed bool
	settled   map[string]Decision // by job: why it waits for the rest of the cycle, whatever the host would evict
	evicted   []evicted
}

// After this many attempts that the host did not carry out as planned, the job is left to it.
const mostMisses = 3

// Handles reports whether the plugin is on for a queue, given with its ancestors if it has any.
func (c *Cycle) Handles(queues ...string) bool { return !c.off && c.names(queues) }

// IsMisconfigured reports whether the plugin's arguments could not be read, which turns it off.
func (c *Cycle) IsMisconfigured() bool { return c.off }

// AnswersFor reports whether the arguments, even bad ones, put the queue's hard rules in the plugin's
// charge.
func (c *Cycle) AnswersFor(queues ...string) bool { return !c.Config.Shadow && c.names(queues) }

func (c *Cycle) names(queues []string) bool {
	named := func(queue string) bool { return slices.Contains(c.Config.Queues, queue) }
	return len(c.Config.Queues) == 0 || slices.ContainsFunc(queues, named)
}

// DeviceResources returns those for which device topology is on.
func (c *Cycle) DeviceResources() []string {
	if c.off {
		return nil
	}
	return c.Config.Devices.Resources
}

// Refuse reports that the plugin keeps a job pending with no need to plan it.
func (c *Cycle) Refuse(job string, decision Decision) { c.report(job, decision, 0) }

// Touch says that the host has put a pod on the node or taken one off, if only in a dry run.
func (c *Cycle) Touch(node string) {
	if c.synced {
		c.touched[node] = true
	}
}

// Missed says that the host did not put a pod on its planned node. That happens with rules among
// the gang's own pods, which a check of one pod at a time cannot see. Later plans avoid the node.
func (c *Cycle) Missed(job, node string) {
	h := c.planner.historyOf(job)
	h.missed, h.misses, h.missedAt = append(h.missed, node), h.misses+1, h.seen
	if len(h.missed) > mostMisses {
		h.missed = h.missed[1:]
	}
	delete(c.placements, job)
}

// HandBack says that the host placed none of a plan, for a reason other than its nodes, but might
// have placed other pods of the job. The job falls back once.
func (c *Cycle) HandBack(job string) { c.planner.historyOf(job).handBack = true }

// Decide plans the job that describe returns, on the host's state as it is now, and reports the
// outcome. It calls describe after [Source.Topologies]. In shadow mode it always passes.
// The device ids of a placement stay reserved until [Cycle.Claim], the next plan or [Cycle.DropClaims].
func (c *Cycle) Decide(name string, describe func() (*Job, error)) Decision {
	err := c.Sync()
	start := time.Now()
	decision, fresh := failure(err), true
	if err == nil {
		decision, fresh = c.decide(name, describe)
	}
	if fresh && decision.Action != Pass {
		c.report(name, decision, time.Since(start))
	}
	if c.Config.Shadow {
		return Decision{}
	}
	return decision
}

// Try plans a job as Decide does, for a plugin's own use: it reports and keeps nothing. It returns
// nil if it finds no placement.
func (c *Cycle) Try(describe func() (*Job, error)) (placement Placement) {
	defer func() { _ = asError(recover()) }()
	if c.Config.Shadow || c.Sync() != nil {
		return nil
	}
	job, err := describe()
	if err != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), c.Config.Timeout)
	defer cancel()
	return newSearch(ctx, c, job, nil).run().Placement
}

// HasRoom reports whether the pending pods fit where the placement has them, on releasing room too.
func (c *Cycle) HasRoom(job *Job, placement Placement) bool {
	return c.Sync() == nil && c.planner.mirror.hasRoom(placement.demand(job), true)
}

// Sync brings the cluster up to date. The other methods call it.
func (c *Cycle) Sync() (err error) {
	defer func() {
		if c.syncError = cmp.Or(asError(recover()), err); c.syncError != nil && !errors.As(c.syncError, new(UnsupportedError)) {
			c.planner.Close() // it may be half updated
		}
		err = c.syncError
	}()
	if !c.synced {
		c.synced = true
		return c.planner.sync(c.source, c.Config)
	}
	if c.syncError != nil || len(c.touched) == 0 {
		return c.syncError
	}
	defer clear(c.touched)
	return c.planner.mirror.refresh(c.source, maps.Keys(c.touched))
}

// decide also says whether the decision is a new one.
func (c *Cycle) decide(name string, describe func() (*Job, error)) (decision Decision, fresh bool) {
	defer func() {
		if err := asError(recover()); err != nil {
			decision, fresh = failure(err), true
		}
	}()
	if settled, ok := c.settled[name]; ok {
		return settled, false
	}
	if fault := c.entryOf(name).fault; fault != nil {
		return failure(fault), true
	}
	job, err := describe()
	if err != nil {
		return failure(err), true
	}
	h := c.planner.historyOf(job.Name)
	if h.handBack {
		h.handBack = false
		return Decision{Action: FallBack, Reason: HostRefused, Message: "the host's quota has no room for the planned pods"}, true
	}
	if h.misses > mostMisses {
		return Decision{Action: FallBack, Reason: HostRefused,
			Message: fmt.Sprintf("the host did not follow the last %d plans", h.misses)}, true
	}
	if kept, ok := c.placements[job.Name]; ok && job.Allow == nil && kept.continues(job) && c.keepsClaims(job) &&
		!c.entryOf(name).hasKeys() && !c.entersAHold(job, kept) && c.keepsCards(job, kept) && c.planner.mirror.hasRoom(kept.demand(job), false) {
		return Decision{Action: Steer, Placement: kept}, false
	}

	c.DropClaims()
	ctx, cancel := context.WithTimeout(context.Background(), c.Config.Timeout)
	defer cancel()
	s := newSearch(ctx, c, job, h.missed)
	if c.isDueAHold(job) {
		s.holdUntil = c.holdEnd()
	}
	decision = c.remember(s, s.run())
	delete(c.placements, job.Name)
	if decision.Action == Steer && !s.options.UseReleasing {
		if job.hasShares() {
			c.notePlannedCards(s)
		} else if err := c.reserve(s); err != nil {
			return refusedClaim(job.Name, err), true
		}
		c.placements[job.Name] = decision.Placement
	} else if decision.Action == Wait || decision.Action == FallBack {
		c.dumpIfAsked(job, h, s)
	}
	return decision, true
}

// asError logs a recovered panic, which would otherwise stop the whole cluster's scheduling.
func asError(panicked any) error {
	if panicked == nil {
		return nil
	}
	err := fmt.Errorf("panic: %v", panicked)
	klog.ErrorS(err, "gangfit failed", "stack", string(debug.Stack()))
	return err
}

func failure(err error) Decision {
	if err == nil {
		return Decision{}
	}
	decision := Decision{Action: FallBack, Reason: InternalError, Message: err.Error()}
	switch {
	case errors.As(err, new(InfeasibleError)):
		decision.Action, decision.Reason = Wait, gangfit.ReasonNoDomainFits
	case errors.As(err, new(annotationError)):
		decision.Action, decision.Reason = Wait, InvalidAnnotation
	case errors.As(err, new(UnsupportedError)):
		decision.Reason = Unsupported
	case errors.Is(err, gangfit.ErrInvalidArgument):
		decision.Reason = InvalidGang
	case errors.Is(err, context.DeadlineExceeded):
		decision.Reason, decision.Message = gangfit.ReasonPlanningBudgetExceeded, "the search timed out"
	}
	return decision
}
