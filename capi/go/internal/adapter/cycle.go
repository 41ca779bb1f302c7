package adapter

import (
	"context"
	"fmt"
	"runtime/debug"
	"slices"

	"k8s.io/klog/v2"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/claims"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/disruption"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/lifetime"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/mirror"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/moves"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/planning"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

// A Cycle is one scheduling session of the host.
type Cycle struct {
	Config   Config
	Lifetime *lifetime.Cycle // the holds and annotations; the plugin tells it which jobs to follow
	Claims   claims.Set      // the devices reserved for the last plan, which the plugin takes as it binds
	Budgets  *disruption.Budgets

	planner      *Planner
	source       mirror.Source
	whyOff       error
	synced       bool
	syncError    error
	changedNodes map[string]bool // since the last sync

	placements     map[string]planning.Decision // the last of each job, if it is on idle room
	claimingJob    string                       // the job whose plan Claims is for
	plannedCards   map[string]gangfit.PlacedPod // by pod: of the last plan with shares, while those are free
	permanentPods  map[string][]mirror.PodUsage // by node; nil until a gang chooses nodes to hold
	toldOfBudgets  map[string]bool              // by job: see Eviction.Explain
	holdsRefreshed bool
	moves          func() *moves.Cycle // opens it at the first call, by when the plugin has settled its mode
}

// Handles reports whether the plugin is on for a queue, given with its ancestors if it has any.
func (c *Cycle) Handles(queues ...string) bool { return c.whyOff == nil && c.Covers(queues...) }

// Enforces reports whether the plugin must keep the hard rules of a queue's jobs. Unlike [Cycle.Handles] it
// is false in shadow mode, and stays true with bad arguments, so that a typo does not lift those rules.
func (c *Cycle) Enforces(queues ...string) bool { return !c.Config.Shadow && c.Covers(queues...) }

// Covers reports whether a queue, given with its ancestors, is among those of the argument "queues".
func (c *Cycle) Covers(queues ...string) bool {
	return len(c.Config.Queues) == 0 || namesAny(c.Config.Queues, queues)
}

// Allows reports whether the jobs of a queue, given with its ancestors, may have the named annotation.
func (c *Cycle) Allows(annotation string, queues ...string) bool {
	allowed, isRestricted := c.Config.Allowed[annotation]
	return !isRestricted || namesAny(allowed, queues)
}

func namesAny(list, queues []string) bool {
	return slices.ContainsFunc(queues, func(queue string) bool { return slices.Contains(list, queue) })
}

// WhyOff returns the mistake in the arguments if the plugin has never had good ones, which turns it off, and
// otherwise nil.
func (c *Cycle) WhyOff() error { return c.whyOff }

// DeviceResources returns the resources for which device topology is on.
func (c *Cycle) DeviceResources() []string {
	if c.whyOff != nil {
		return nil
	}
	return c.Config.Devices.Resources
}

// RefreshHolds takes the moves a stage further, and plans anew each job that holds nodes and each running job that
// asks for spares. Call it once the host's predicates work and before it places any pod, so that a node that has
// come free goes to a gang that waits for it. Only the first call of a cycle does anything.
func (c *Cycle) RefreshHolds() { c.refreshHolds(c.moves().Advance) }

func (c *Cycle) refreshHolds(advanceMoves func()) {
	if c.holdsRefreshed {
		return
	}
	c.holdsRefreshed = true
	if SurvivePanic(advanceMoves); c.Config.Shadow {
		return
	}
	for _, job := range c.Lifetime.DueForRefresh() {
		SurvivePanic(func() { c.refreshHold(job) })
	}
}

func (c *Cycle) refreshHold(due *lifetime.Job) {
	if c.Sync() != nil {
		return
	}
	job, err := due.Describe()
	if err != nil {
		return
	}
	ctx, cancel := c.searchContext()
	defer cancel()
	c.Lifetime.RefreshHold(ctx, job, c.newSearch(job, c.planner.historyOf(job.Name).missedNodes))
}

// Close ends the cycle. It releases the claims that no pod has taken, holds the nodes that evictions are
// freeing, tells each job what it holds, and saves what must survive a restart.
func (c *Cycle) Close() {
	c.DropClaims()
	c.refreshHolds(c.moves().Watch) // for a session in which the host has tried no job
	c.Lifetime.HoldFreedNodes()
	for _, event := range c.Lifetime.Announce() {
		c.planner.connection.announce(event)
	}
	c.reportEnforcement()
	c.planner.Inventory.Close()
	c.planner.faults.endSession()
	c.planner.save()
}

func (c *Cycle) searchContext() (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.Background(), c.Config.Timeout)
}

// newSearch returns a search for the job that keeps off the nodes to avoid. The last sync must have succeeded.
func (c *Cycle) newSearch(job *translate.Job, avoid []string) *planning.Search {
	return &planning.Search{
		Job: job, Mirror: c.planner.mirror, Rules: c.Lifetime, Avoid: avoid,
		Budget: c.Config.Budget, SharePolicy: c.Config.SharePolicy,
		Work: c.planner.metrics.planWork, Replans: c.planner.metrics.replans,
		PermanentPods: func() map[string][]mirror.PodUsage {
			if c.permanentPods == nil {
				c.permanentPods = c.planner.mirror.PermanentPods(c.source)
			}
			return c.permanentPods
		},
	}
}

// SurvivePanic calls run, and logs its panic, if any, rather than pass it on to the host.
func SurvivePanic(run func()) {
	defer func() { _ = panicToError(recover()) }()
	run()
}

// panicToError logs the value of recover and returns it as an error, or returns nil if there was no panic.
// A panic that reached the host would stop the scheduling of the whole cluster.
func panicToError(panicked any) error {
	if panicked == nil {
		return nil
	}
	err := fmt.Errorf("panic: %v", panicked)
	klog.ErrorS(err, "gangfit failed", "stack", string(debug.Stack()))
	return err
}
