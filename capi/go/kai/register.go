package kai

import (
	"sync"
	"time"

	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/framework"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/spf13/pflag"
	"k8s.io/klog/v2"

	"github.com/gangfit/gangfit/capi/go/internal/adapter"
)

// Name is the plugin's name in the scheduler's configuration.
const Name = "gangfit"

var sharedPlanner = sync.OnceValue(func() *adapter.Planner {
	return adapter.NewPlanner(prometheus.DefaultRegisterer, time.Now)
})

// Register makes the plugin known to KAI, and its metrics to the default Prometheus registry. Call
// it before the scheduler runs. From the first session on, klog has the verbosity of KAI's flag --v.
func Register() {
	build, setVerbosity := builder(sharedPlanner()), sync.OnceFunc(copyVerbosityToKlog)
	framework.RegisterPluginBuilder(Name, func(arguments framework.PluginArguments) framework.Plugin {
		setVerbosity() // KAI has parsed its flags by now
		return build(arguments)
	})
}

// copyVerbosityToKlog applies KAI's flag, which otherwise reaches only KAI's own logger.
func copyVerbosityToKlog() {
	if flag := pflag.Lookup("v"); flag != nil {
		if err := new(klog.Level).Set(flag.Value.String()); err != nil { // any Level sets the global one
			klog.ErrorS(err, "gangfit cannot follow --v")
		}
	}
}

func builder(planner *adapter.Planner) framework.PluginBuilder {
	writer := &scoreWriter{}
	return func(arguments framework.PluginArguments) framework.Plugin {
		return &plugin{planner: planner, arguments: arguments, scores: scoreRecorder{writer: writer}}
	}
}
