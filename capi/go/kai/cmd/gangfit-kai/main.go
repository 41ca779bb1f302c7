// Command gangfit-kai is KAI's scheduler with the gangfit plugin. It takes the same flags.
package main

import (
	"fmt"
	"log"
	"os"
	"slices"

	"github.com/kai-scheduler/KAI-scheduler/cmd/scheduler/app"

	"github.com/gangfit/gangfit/capi/go/kai"
)

func main() {
	fmt.Println(versions())
	// To KAI this flag means to print its version and run on, so only the flag alone ends the program.
	if slices.Equal(os.Args[1:], []string{"--version"}) {
		return
	}
	kai.Register()
	if err := app.RunApp(); err != nil {
		log.Fatal(err)
	}
}
