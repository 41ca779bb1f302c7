package adapter

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
)

// Versions returns one line with gangfit's release, its commit if Go recorded that, and the versions of the host's
// module and of Go.
func Versions(release, hostName, hostModule string) string {
	hostVersion := "unknown"
	if info, found := debug.ReadBuildInfo(); found {
		for _, module := range info.Deps {
			if module.Path == hostModule {
				hostVersion = cmp.Or(module.Replace, module).Version
			}
		}
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				release += fmt.Sprintf(" (%.12s)", setting.Value)
			}
		}
	}
	return fmt.Sprintf("gangfit %s, %s %s, %s", release, hostName, hostVersion, runtime.Version())
}
