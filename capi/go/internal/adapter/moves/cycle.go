package moves

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/gangfit/gangfit/capi/go/internal/adapter/disruption"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/lifetime"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/mirror"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/planning"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/store"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

// Options are the settings of one cycle, and what it needs of the rest of the plugin.
type Options struct {
	Config
	MayHold     bool          // the plugin is on and not in shadow mode, whatever the mode of moves
	SessionTime time.Duration // how long the session may spend describing the jobs that may move

	Lifetime *lifetime.Cycle
	// Serves reports whether moves are for the gangs of a queue, given with its ancestors.
	Serves func(queues ...string) bool
	// FindPod returns a pod of the job, or nil if it has gone.
	FindPod     func(job string, uid types.UID) *corev1.Pod
	OpenBudgets func() *disruption.Budgets
	// Reserve keeps the session's own evictions from spending the disruptions that the pods need.
	Reserve func(pods []*corev1.Pod)
	// Sync brings the mirror up to date with the host.
	Sync func() (*mirror.Mirror, error)
	// NewSearch is called only after a sync has succeeded.
	NewSearch    func(*translate.Job) *planning.Search
	SurvivePanic func(run func())

	Context  context.Context // ends the work in the background
	Client   kubernetes.Interface
	Store    *store.Store
	Announce func(lifetime.Event)
}

// A Cycle applies a [State] to one session of the host.
type Cycle struct {
	*State
	Options
}

// Open starts a cycle, and forgets what no longer binds any move.
func (s *State) Open(options Options) *Cycle {
	c, now := &Cycle{s, options}, s.now()
	s.saved.History = slices.DeleteFunc(s.saved.History, func(each record) bool {
		return now.Sub(each.At) >= time.Hour && !now.Before(each.quietUntil(options.Config))
	})
	if s.saved.Run != nil && !options.MayHold {
		c.stop(stoppedByChange, errTurnedOff)
		s.saved.Run = nil
	}
	return c
}

var errTurnedOff = errors.New("the scheduler's arguments no longer allow them")

// Advance takes the moves a stage further. Call it or [Cycle.Watch] once a session, after the lifetime cycle has
// its jobs and before the host places a pod. It never waits for a search or for the API server.
func (c *Cycle) Advance() { c.advance(true) }

// Watch is [Cycle.Advance] for a session in which the host's predicates cannot be run. It begins no step.
func (c *Cycle) Watch() { c.advance(false) }

func (c *Cycle) advance(hasPredicates bool) {
	c.forgetWaiters()
	if c.saved.Run == nil && len(c.waiters) == 0 {
		c.endTurn()
		return
	}
	defer c.settle()
	if c.saved.Run != nil {
		c.watchRun()
	}
	if r := c.saved.Run; !hasPredicates || r.underWay() != nil || c.Mode == Off || !c.Store.IsLoaded() {
		return
	} else if c.turn != nil && c.turn.isPlanning() {
		c.continueTurn()
	} else if r != nil {
		c.prepareStep()
	} else {
		c.startTurn()
	}
}

// settle makes the holds and the reserved disruptions those of the run as it now is. It stops a run whose holds
// quota denies.
func (c *Cycle) settle() {
	if err := c.Lifetime.HoldForMoves(c.Holds()); err != nil && c.saved.Run != nil && !c.saved.Run.hasStopped() {
		c.stop(stoppedByQuota, err)
		_ = c.Lifetime.HoldForMoves(c.Holds()) // the pods that are down get what quota allows
	}
	if s := c.saved.Run.underWay(); s != nil && (s.eviction != nil || !c.saved.Run.hasStopped()) {
		c.Reserve(c.stayingPods(s))
	}
	steps := 0
	if c.saved.Run != nil {
		steps = len(c.saved.Run.Steps)
	}
	c.metrics.stepsLeft.Set(float64(steps))
}
