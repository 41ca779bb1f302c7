// Command gangfit-kai is KAI's scheduler with the gangfit plugin. It takes the same flags.
package main

import (
	"fmt"
	"log"
	"os"
	"slices"

	"github.com/kai-scheduler/KAI-scheduler/cmd/scheduler/app"

	"github.com/gangfit/gangfit/capi/go/internal/adapter"
	"github.com/gangfit/gangfit/capi/go/kai"
)

// release is gangfit's version. The Makefile has the linker set it to that of CMakeLists.txt.
var release = "unreleased"

func main() {
	fmt.Println(adapter.Versions(release, "KAI", "github.com/kai-scheduler/KAI-scheduler"))
	// To KAI this flag means to print its version and run on, so only the flag alone ends the program.
	if slices.Equal(os.Args[1:], []string{"--version"}) {
		return
	}
	kai.Register()
	if err := app.RunApp(); err != nil {
		log.Fatal(err)
	}
}
