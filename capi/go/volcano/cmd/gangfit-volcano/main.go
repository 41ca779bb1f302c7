// Command gangfit-volcano is Volcano's scheduler with the gangfit plugin. It takes the same flags.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/apiserver/pkg/util/feature"
	_ "k8s.io/client-go/plugin/pkg/client/auth"
	cliflag "k8s.io/component-base/cli/flag"
	configoptions "k8s.io/component-base/config/options"
	"k8s.io/klog/v2"
	"volcano.sh/volcano/cmd/scheduler/app"
	"volcano.sh/volcano/cmd/scheduler/app/options"
	_ "volcano.sh/volcano/pkg/scheduler/actions"
	_ "volcano.sh/volcano/pkg/scheduler/plugins"
	"volcano.sh/volcano/pkg/util"

	"github.com/gangfit/gangfit/capi/go/internal/adapter"
	"github.com/gangfit/gangfit/capi/go/volcano"
)

// release is gangfit's version. The Makefile has the linker set it to that of CMakeLists.txt.
var release = "unreleased"

func main() {
	err := run()
	klog.Flush()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run() error {
	klog.InitFlags(nil)
	// With these, -stderrthreshold works as it does in the stock scheduler.
	err := errors.Join(flag.Set("legacy_stderr_threshold_behavior", "false"), flag.Set("stderrthreshold", "INFO"))
	if err != nil {
		return err
	}
	flushEvery := pflag.Duration("log-flush-frequency", 5*time.Second, "The longest time between log flushes")
	server := options.NewServerOption()
	server.AddFlags(pflag.CommandLine)
	feature.DefaultMutableFeatureGate.AddFlag(pflag.CommandLine)
	util.LeaderElectionDefault(&server.LeaderElection)
	server.LeaderElection.ResourceName = util.GenerateComponentName(server.SchedulerNames)
	configoptions.BindLeaderElectionFlags(&server.LeaderElection, pflag.CommandLine)
	server.RegisterOptions()
	cliflag.InitFlags()

	fmt.Println(adapter.Versions(release, "Volcano", "volcano.sh/volcano"))
	if server.PrintVersion {
		return nil
	}
	if err := server.CheckOptionOrDie(); err != nil {
		return err
	}
	if server.CaCertFile != "" && server.CertFile != "" && server.KeyFile != "" {
		if err := server.ParseCAFiles(nil); err != nil {
			return err
		}
	}
	klog.StartFlushDaemon(*flushEvery)
	volcano.Register()
	return app.Run(server)
}
