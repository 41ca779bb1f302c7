// Batch is an example batch scheduler on gangfit's rounds. backend.go, scheduler.go and cycle.go are
// the scheduler; the other files run it against a simulated cluster. docs/batch.md describes both.
package main

import (
	"context"
	"io"
	"log"
	"os"
	"time"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

func main() {
	if err := demonstrate(os.Stdout); err != nil {
		log.Fatal(err)
	}
}

// demonstrate runs a few jobs to their end, through a restart and the loss of a node.
func demonstrate(out io.Writer) error {
	cluster := newSimCluster(1)
	story := newNarrator(out, cluster)
	defer story.flush()
	if err := runScheduler(cluster, 6*time.Minute+tick); err != nil {
		return err
	}
	return runScheduler(cluster, time.Hour)
}

// runScheduler starts a scheduler, and stops it at the given time of day.
func runScheduler(cluster *simCluster, until time.Duration) error {
	scheduler, err := NewScheduler(cluster.connect(), siteSetup)
	if err != nil {
		return err
	}
	defer scheduler.Close()
	for ; timeOfDay(cluster.now) < until; cluster.advance() {
		playScript(cluster)
		if err := scheduler.Sync(); err != nil {
			return err
		}
		if err := scheduler.Schedule(context.Background()); err != nil {
			return err
		}
	}
	return nil
}

// playScript does what users and hardware do at this moment of the demonstration.
func playScript(cluster *simCluster) {
	switch timeOfDay(cluster.now) {
	case 0:
		etl := wholeCardJob("etl", "product", "away", 5, 4)
		etl.Root.MinPods = gangfit.AtLeast(2)
		cluster.submit(&simJob{Gang: etl, work: 20 * time.Minute})
		cluster.submit(&simJob{Gang: sharedCardJob("notebook", "students", "synthetic", 2, 50), work: 20 * time.Minute})
		cluster.submit(&simJob{Gang: wholeCardJob("typo", "reserach", "home", 1, 1)})
	case 6 * time.Minute:
		train := wholeCardJob("train", "research", "home", 3, 4)
		train.Root.Required = "rack"
		cluster.submit(&simJob{Gang: train, work: 10 * time.Minute})
	case 15 * time.Minute:
		if pod := find(cluster.pods, func(pod *simPod) bool { return pod.Gang == "train" }); pod != nil {
			cluster.loseNode(pod.node, time.Hour)
		}
	}
}

func timeOfDay(t time.Time) time.Duration { return t.Sub(t.Truncate(24 * time.Hour)) }
