package main

import (
	"math/rand"
	"time"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

const (
	tick     = 10 * time.Second
	maxDelay = 5 * time.Minute // of a bind, and of a pod that is leaving

	// Of the pods of all guarded jobs, at most this many may be leaving because they were evicted.
	maxDisrupted = 1
)

// A simCluster stands for a real cluster, in simulated time. It does as it is told and refuses
// nothing, so a scheduler's mistakes show. It is not safe for concurrent use.
type simCluster struct {
	random       *rand.Rand
	bindFailures float64 // the fraction of binds that fail
	observe      func(incident)

	now      time.Time
	nodes    []*simNode
	jobs     []*simJob // those that have not ended, oldest first
	pods     []*simPod // those that are not gone, oldest first
	podNames int       // given out so far
}

type simNode struct {
	gangfit.Node
	downUntil time.Time // zero while it is up
}

func (n *simNode) up() bool { return n.downUntil.IsZero() }

type simJob struct {
	gangfit.Gang
	work    time.Duration // still to do; it shrinks while the job's minimum runs
	guarded bool          // by the disruption budget
}

type podPhase int

const (
	nominated podPhase = iota
	binding
	running
	leaving
	gone
)

type simPod struct {
	gangfit.Pod // as it was nominated
	job         *simJob
	node        *simNode
	phase       podPhase
	due         time.Time // when it stops binding or leaving
	disrupted   bool      // it was evicted while it ran
}

// member reports whether the pod runs or is going to.
func (p *simPod) member() bool { return p.phase <= running }

// An incident is something that happens in the simulated cluster. One that ends a pod is observed
// just before it takes effect, and any other just after.
type incident struct {
	kind      incidentKind
	job       *simJob
	pod       *simPod
	node      *simNode
	preemptor gangfit.Pod // of an eviction
	reason    string      // of an eviction or a rejection
}

type incidentKind string

const (
	jobSubmitted     incidentKind = "submitted"
	jobDone          incidentKind = "done"
	jobCancelled     incidentKind = "cancelled"
	jobRejected      incidentKind = "rejected"
	podNominated     incidentKind = "nominated"
	bindBegun        incidentKind = "binding"
	bindFailed       incidentKind = "bind failed"
	podStarted       incidentKind = "started"
	podEvicted       incidentKind = "evicted"
	podDeleted       incidentKind = "deleted"
	podLost          incidentKind = "lost"
	nodeLost         incidentKind = "node lost"
	schedulerStarted incidentKind = "scheduler started"
)

func newSimCluster(seed int64) *simCluster {
	c := &simCluster{random: rand.New(rand.NewSource(seed)), now: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)}
	for _, node := range siteNodes() {
		c.nodes = append(c.nodes, &simNode{Node: node})
	}
	return c
}

// advance lets one tick pass.
func (c *simCluster) advance() {
	c.now = c.now.Add(tick)
	for _, node := range c.nodes {
		if !c.now.Before(node.downUntil) {
			node.downUntil = time.Time{}
		}
	}
	for _, job := range c.jobs {
		if c.count(job, running) >= minPods(job.Gang) {
			if job.work -= tick; job.work <= 0 {
				c.endJob(job, jobDone, "")
			}
		}
	}
	for _, pod := range c.pods {
		switch {
		case c.now.Before(pod.due):
		case pod.phase == leaving:
			c.remove(pod)
		case pod.phase == binding && c.random.Float64() < c.bindFailures:
			c.observePod(bindFailed, pod)
			c.remove(pod)
		case pod.phase == binding:
			pod.phase = running
			c.observePod(podStarted, pod)
		}
	}
}

func (c *simCluster) submit(job *simJob) {
	c.jobs = append(c.jobs, job)
	c.observe(incident{kind: jobSubmitted, job: job})
}

func (c *simCluster) endJob(job *simJob, kind incidentKind, reason string) {
	c.observe(incident{kind: kind, job: job, reason: reason})
	c.jobs = without(c.jobs, job)
	for _, pod := range c.pods {
		if pod.job == job {
			c.stop(pod)
		}
	}
}

// loseNode takes a node away for a while, and all its pods for good.
func (c *simCluster) loseNode(node *simNode, outage time.Duration) {
	node.downUntil = c.now.Add(outage)
	c.observe(incident{kind: nodeLost, node: node})
	for _, pod := range c.pods {
		if pod.node == node {
			if pod.member() {
				c.observePod(podLost, pod)
			}
			c.remove(pod)
		}
	}
}

// stop makes a running pod leave, and removes one that has not started.
func (c *simCluster) stop(pod *simPod) {
	switch pod.phase {
	case nominated, binding:
		c.remove(pod)
	case running:
		pod.phase, pod.due = leaving, c.now.Add(c.delay())
	}
}

func (c *simCluster) remove(pod *simPod) {
	pod.phase = gone
	c.pods = without(c.pods, pod)
}

// delay returns how long a bind or a departure takes. Half of them are quick.
func (c *simCluster) delay() time.Duration {
	longest := maxDelay
	if c.random.Intn(2) == 0 {
		longest = 3 * tick
	}
	return tick * time.Duration(1+c.random.Intn(int(longest/tick)))
}

func (c *simCluster) observePod(kind incidentKind, pod *simPod) {
	c.observe(incident{kind: kind, job: pod.job, pod: pod, node: pod.node})
}

func (c *simCluster) count(job *simJob, phase podPhase) (pods int) {
	for _, pod := range c.pods {
		if pod.job == job && pod.phase == phase {
			pods++
		}
	}
	return pods
}

func (c *simCluster) node(name string) *simNode {
	return find(c.nodes, func(node *simNode) bool { return node.Name == name })
}

func (c *simCluster) job(name string) *simJob {
	return find(c.jobs, func(job *simJob) bool { return job.Root.Name == name })
}

func (c *simCluster) pod(name string) *simPod {
	return find(c.pods, func(pod *simPod) bool { return pod.Name == name })
}

// find returns the first item that matches, or nil.
func find[T any](items []*T, matches func(*T) bool) *T {
	for _, item := range items {
		if matches(item) {
			return item
		}
	}
	return nil
}

// without returns a copy that lacks one item, so a loop over the original can go on.
func without[T comparable](items []T, unwanted T) []T {
	kept := make([]T, 0, len(items))
	for _, item := range items {
		if item != unwanted {
			kept = append(kept, item)
		}
	}
	return kept
}
