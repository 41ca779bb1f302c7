package main

import (
	"fmt"
	"math/rand"
	"time"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

const unknownQueue = "misspelt"

// A workload is the users and the hardware of a simulated cluster.
type workload struct {
	cluster   *simCluster
	random    *rand.Rand
	submitted int
}

// step may submit a job, cancel one and lose a node. Busy hours and quiet ones take turns.
func (w *workload) step() {
	c := w.cluster
	mostJobs := 14
	if c.now.Hour()%3 == 2 {
		mostJobs = 6
	}
	if len(c.jobs) < mostJobs && w.oneIn(5) {
		c.submit(w.newJob())
	}
	if len(c.jobs) > 0 && w.oneIn(100) {
		c.endJob(pick(w.random, c.jobs...), jobCancelled, "")
	}
	if node := pick(w.random, c.nodes...); node.up() && w.oneIn(200) {
		c.loseNode(node, w.minutes(1, 20))
	}
}

// newJob returns a job that fits the empty cluster within its queue's limit.
func (w *workload) newJob() *simJob {
	w.submitted++
	name := fmt.Sprint("job", w.submitted)
	queue := pick(w.random, siteSetup.Queues...).Name
	pool := pick(w.random, "home", "home", "away", "synthetic")
	job := &simJob{work: w.minutes(2, 20)}
	switch w.random.Intn(6) {
	case 0: // training on whole nodes
		job.Gang = wholeCardJob(name, queue, pool, 2+w.random.Intn(2), cardsPerNode)
		job.Root.Required = "rack"
		if w.oneIn(2) {
			job.HoldUntil = w.cluster.now.Add(w.minutes(10, 40))
		}
	case 1: // a rigid job that goes anywhere
		job.Gang = wholeCardJob(name, queue, pool, 1+w.random.Intn(4), pick[int64](w.random, 1, 2))
		job.NotPreemptible = pool == "home" && w.oneIn(4)
	case 2: // an elastic job
		job.Gang = wholeCardJob(name, queue, pool, 3+w.random.Intn(3), 2)
		job.Root.MinPods = gangfit.AtLeast(2)
		job.Root.Required = pick(w.random, "", "rack")
	case 3: // a service
		job.Gang = wholeCardJob(name, queue, pool, 2+w.random.Intn(3), 1)
		job.Root.MinPods = gangfit.AtLeast(1)
		job.guarded = true
	case 4: // notebooks
		job.Gang = sharedCardJob(name, queue, pool, 1+w.random.Intn(4), pick[int32](w.random, 25, 40, 60))
	case 5: // a job that takes what it can get
		job.Gang = wholeCardJob(name, queue, pool, 1+w.random.Intn(2), cardsPerNode)
		job.Pools = nil
		job.Away = []gangfit.Fallback{{Priority: -1,
			Tolerations: []gangfit.Toleration{{Key: servingTaint, Operator: gangfit.TolerationExists}}}}
	}
	job.Priority = pick[int32](w.random, 0, 0, 0, 1, 2)
	if w.oneIn(40) {
		job.Queue = unknownQueue
	}
	return job
}

func (w *workload) oneIn(n int) bool { return w.random.Intn(n) == 0 }

func (w *workload) minutes(least, most int) time.Duration {
	return time.Duration(least+w.random.Intn(most-least+1)) * time.Minute
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.Intn(len(choices))] }
