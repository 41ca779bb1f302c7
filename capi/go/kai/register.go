package kai

import (
	"sync"
	"time"

	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/framework"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/gangfit/gangfit/capi/go/internal/adapter"
)

// Name is the plugin's name in the scheduler's configuration.
const Name = "gangfit"

var sharedPlanner = sync.OnceValue(func() *adapter.Planner {
	return adapter.NewPlanner(prometheus.DefaultRegisterer, time.Now)
})

// Register makes the plugin known to KAI, and its metrics to the default Prometheus registry. Call
// it before the scheduler runs.
func Register() { framework.RegisterPluginBuilder(Name, builder(sharedPlanner())) }

func builder(planner *adapter.Planner) framework.PluginBuilder {
	writer := &scoreWriter{}
	return func(arguments framework.PluginArguments) framework.Plugin {
		return &plugin{planner: planner, arguments: arguments, scores: scoreRecorder{writer: writer}}
	}
}
