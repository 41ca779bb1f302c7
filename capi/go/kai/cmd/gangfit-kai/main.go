// Command gangfit-kai is KAI's scheduler with the gangfit plugin. It takes the same flags.
package main

import (
	"log"

	"github.com/kai-scheduler/KAI-scheduler/cmd/scheduler/app"

	"github.com/gangfit/gangfit/capi/go/kai"
)

func main() {
	kai.Register()
	if err := app.RunApp(); err != nil {
		log.Fatal(err)
	}
}
