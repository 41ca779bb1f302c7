package adapter

import (
	"maps"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/client-go/kubernetes"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/allocation"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/claims"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/disruption"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/dra"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/lifetime"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/mirror"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/moves"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/planning"
)

// A Planner is what a plugin keeps from one session to the next.
type Planner struct {
	// Backend enforces device ids, if a vendor has one. Set it before the first cycle.
	Backend allocation.Adapter
	// Client, unless nil, takes the place of the host's. Set it before the first cycle.
	Client kubernetes.Interface
	// Inventory has the devices for ResourceClaims. A plugin that reads it must call [Cycle.OpenInventory].
	Inventory *dra.Inventory

	now           func() time.Time
	metrics       metrics
	connection    *connection // nil before the first cycle
	lifetime      *lifetime.State
	evictions     *disruption.Evictions
	moves         *moves.State
	histories     map[string]*jobHistory
	goodArguments map[string]string // nil until there have been any
	faults        configFaults

	mirror   *mirror.Mirror // nil before the first sync, and after a failed one
	loadedAt time.Time      // the last full load

	ledger        *claims.Ledger         // of the mirror; nil while device topology is off
	deviceConfig  claims.Config          // with which the mirror was loaded
	deviceMetrics func() *claims.Metrics // registers them at its first call
}

// NewPlanner returns a planner whose clock is now. It registers its metrics, so each registerer can have
// only one.
func NewPlanner(registerer prometheus.Registerer, now func() time.Time) *Planner {
	metrics := newMetrics(registerer)
	return &Planner{now: now, metrics: metrics, lifetime: lifetime.NewState(now, metrics.holds),
		evictions:     disruption.NewEvictions(now, metrics.evictionRetries),
		moves:         moves.NewState(now, registerer),
		Inventory:     dra.NewInventory(now, metrics.claimFallbacks),
		histories:     map[string]*jobHistory{},
		faults:        configFaults{now, metrics.configErrors, map[string]*configFault{}},
		deviceMetrics: sync.OnceValue(func() *claims.Metrics { return claims.NewMetrics(registerer) })}
}

// Open starts a cycle, which reads the host's nodes only at its first decision. The first cycle also takes
// over what an earlier process has saved. With no good arguments, present or past, the cycle leaves every job
// to the host.
func (p *Planner) Open(host Host, arguments map[string]string) *Cycle {
	now := p.now()
	maps.DeleteFunc(p.histories, func(_ string, h *jobHistory) bool { return now.Sub(h.lastTried) > forgetJobAfter })
	if p.connection == nil {
		scheduler := host.Scheduler()
		if p.Client != nil {
			scheduler.Client = p.Client
		}
		p.connection = connect(scheduler, p.metrics.stateErrors)
	}
	p.connection.store.Load(p.connection.ctx, now, p.restore)
	p.evictions.Finish(p.connection.ctx, p.connection.Client, host.FindPod)

	config, whyOff := p.chooseConfig(host, arguments)
	c := &Cycle{Config: config, Claims: claims.Set{}, Budgets: p.openBudgets(config), whyOff: whyOff, planner: p,
		source: host, changedNodes: map[string]bool{}, placements: map[string]planning.Decision{}, toldOfBudgets: map[string]bool{}}
	c.moves = sync.OnceValue(func() *moves.Cycle { return c.openMoves(host) })
	c.Lifetime = p.lifetime.Open(lifetime.Options{
		AwaitsMoves: p.moves.Follows, MoveHolds: func() []lifetime.MoveHold { return c.moves().Holds() },
		HoldAfter: config.HoldAfter, HoldFor: config.HoldFor, WiderKeys: config.WiderKeys, Scope: c, Host: host,
		CheckBudgets: c.Budgets.Check, CheckControllers: p.connection.checkControllers,
		NoteEvicted: c.NoteEvicted, IsEvicting: p.evictions.IsEvicting,
		MaxSpares: sync.OnceValue(func() int {
			nodes := 0
			for range host.Nodes() {
				nodes++
			}
			return config.maxSparesAmong(nodes)
		}),
		NodesSharingDomains: func(nodes []string, levels []gangfit.Level) []string {
			return p.mirror.NodesSharingDomains(nodes, levels)
		},
	})
	return c
}

func (p *Planner) openBudgets(config Config) *disruption.Budgets {
	if !config.KeepBudgets {
		return disruption.Open(nil, p.evictions)
	}
	watcher := p.connection.watchBudgets()
	if !watcher.HasListed() {
		p.LogConfigError("gangfit lets nothing be evicted until it can list and watch PodDisruptionBudgets: " +
			"add that to the scheduler's role, or set keepDisruptionBudgets to false")
	}
	return disruption.Open(watcher, p.evictions)
}

// LogConfigError logs and counts a fault in the host's set-up. Call it in every session that has the fault.
func (p *Planner) LogConfigError(message string) { p.faults.note(badSetup, message) }

// Stats returns the counters of the cluster, which are all zero before the first decision.
func (p *Planner) Stats() (gangfit.ClusterStats, error) {
	if p.mirror == nil {
		return gangfit.ClusterStats{}, nil
	}
	return p.mirror.Cluster().Stats()
}

// Close frees the cluster, and ends the planner's use of the API server. A later cycle starts both anew.
func (p *Planner) Close() {
	p.dropMirror()
	if p.connection != nil {
		p.connection.stop()
		p.connection = nil
	}
}

func (p *Planner) dropMirror() {
	if p.mirror != nil {
		p.mirror.Close()
		p.mirror, p.ledger = nil, nil
	}
}
