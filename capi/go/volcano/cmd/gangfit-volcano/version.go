package main

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
)

// release is gangfit's version. The Makefile has the linker set it to that of CMakeLists.txt.
var release = "unreleased"

// versions returns one line with the versions of gangfit, Volcano and Go, and gangfit's commit if Go recorded it.
func versions() string {
	own, host := release, "unknown"
	if info, found := debug.ReadBuildInfo(); found {
		for _, module := range info.Deps {
			if module.Path == "volcano.sh/volcano" {
				host = cmp.Or(module.Replace, module).Version
			}
		}
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				own += fmt.Sprintf(" (%.12s)", setting.Value)
			}
		}
	}
	return fmt.Sprintf("gangfit %s, Volcano %s, %s", own, host, runtime.Version())
}
