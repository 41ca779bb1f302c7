package volcano

import (
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"volcano.sh/volcano/pkg/scheduler/actions/allocate"
	"volcano.sh/volcano/pkg/scheduler/framework"

	"github.com/gangfit/gangfit/capi/go/allocation"
	"github.com/gangfit/gangfit/capi/go/internal/adapter"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/claims"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/dra"
)

// Name is the plugin's name in the scheduler's configuration.
const Name = "gangfit"

// DeviceProvider is the provider of the facts in the Nodes' annotations, which an adapter must declare.
const DeviceProvider = claims.Provider

var shared = sync.OnceValue(func() *extension {
	return &extension{planner: adapter.NewPlanner(prometheus.DefaultRegisterer, time.Now), Action: allocate.New()}
})

// Register makes the plugin known to Volcano, and its metrics to the default Prometheus registry.
// It also registers the stock allocate, gangpreempt and gangreclaim actions anew, and has Volcano
// ignore vgpu-memory-percentage and the memory of Ascend chips, which no node has. Call it before the
// scheduler runs.
func Register() {
	ignoreUnlistedResources()
	framework.RegisterPluginBuilder(Name, shared().build)
	framework.RegisterAction(shared())
	framework.RegisterAction(shared().gangPreempt())
	framework.RegisterAction(shared().gangReclaim())
}

// RegisterWithAdapter is [Register] for a scheduler whose device ids the adapter's backend enforces.
func RegisterWithAdapter(backend allocation.Adapter) {
	shared().planner.Backend = backend
	Register()
}

// An extension is what lives as long as the scheduler. It stands in for the allocate action only to
// tell the plugin when that runs: the other actions call the same hooks, and must not be steered.
type extension struct {
	framework.Action
	planner *adapter.Planner
	shares  shareCache
	grants  dra.Ledger
	plugin  *plugin // of the open session, if it is configured
}

func (e *extension) build(arguments framework.Arguments) framework.Plugin {
	e.plugin = &plugin{planner: e.planner, shares: &e.shares, grants: &e.grants, arguments: arguments}
	return claimingPlugin{e.plugin}
}

func (e *extension) Execute(session *framework.Session) {
	if e.plugin != nil && e.plugin.session == session {
		defer e.plugin.routeThroughGradients()()
		defer e.plugin.cycle.DropClaims()
		defer e.plugin.endAttempt()
		e.plugin.cycle.RefreshHolds()
	}
	e.Action.Execute(session)
}
