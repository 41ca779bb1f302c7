package main

import (
	"fmt"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// A simBackend is a Backend on a simulated cluster. Its events are the difference between the
// cluster and what it has told its scheduler.
type simBackend struct {
	cluster  *simCluster
	polled   bool
	toldUp   map[*simNode]bool
	toldJobs map[*simJob]bool
	toldPods map[*simPod]podPhase
}

// connect returns the backend for a scheduler that has just started.
func (c *simCluster) connect() Backend {
	c.observe(incident{kind: schedulerStarted})
	return &simBackend{cluster: c,
		toldUp: map[*simNode]bool{}, toldJobs: map[*simJob]bool{}, toldPods: map[*simPod]podPhase{}}
}

func (b *simBackend) Poll() Events {
	var events Events
	events.Now = b.cluster.now
	if !b.polled {
		events.Topologies = []gangfit.Topology{siteTopology}
	}
	b.pollNodes(&events)
	b.pollJobs(&events)
	b.pollPods(&events)
	if len(events.Pods)+len(events.RemovedPods) > 0 {
		events.DisruptionBudgets = []gangfit.DisruptionBudget{b.budget()}
	}
	b.polled = true
	return events
}

func (b *simBackend) pollNodes(events *Events) {
	for _, node := range b.cluster.nodes {
		if node.up() && !b.toldUp[node] {
			events.Nodes = append(events.Nodes, node.Node)
		} else if !node.up() && b.toldUp[node] {
			events.RemovedNodes = append(events.RemovedNodes, node.Name)
		}
		b.toldUp[node] = node.up()
	}
}

func (b *simBackend) pollJobs(events *Events) {
	for job := range b.toldJobs {
		if b.cluster.job(job.Root.Name) == nil {
			events.EndedJobs = append(events.EndedJobs, job.Root.Name)
			delete(b.toldJobs, job)
		}
	}
	for _, job := range b.cluster.jobs {
		if !b.toldJobs[job] {
			events.Jobs = append(events.Jobs, job.Gang)
			b.toldJobs[job] = true
		}
	}
}

func (b *simBackend) pollPods(events *Events) {
	for pod := range b.toldPods {
		if pod.phase == gone {
			events.RemovedPods = append(events.RemovedPods, pod.Name)
			delete(b.toldPods, pod)
		}
	}
	for _, pod := range b.cluster.pods {
		told, known := b.toldPods[pod]
		switch {
		case !known && pod.phase == nominated:
			events.Orphans = append(events.Orphans, pod.Pod)
		case !known || pod.phase != told && pod.phase >= running:
			reported := pod.Pod
			if pod.phase == leaving {
				reported.State = gangfit.PodReleasing
			}
			events.Pods = append(events.Pods, reported)
		}
		b.toldPods[pod] = pod.phase
	}
}

func (b *simBackend) budget() gangfit.DisruptionBudget {
	budget := gangfit.DisruptionBudget{Name: "guarded", Allowed: maxDisrupted}
	for _, pod := range b.cluster.pods {
		switch {
		case !pod.job.guarded:
		case pod.phase == running:
			budget.Pods = append(budget.Pods, pod.Name)
		case pod.disrupted && budget.Allowed > 0:
			budget.Allowed--
		}
	}
	return budget
}

func (b *simBackend) NewPodName(job string) string {
	b.cluster.podNames++
	return fmt.Sprint(job, "-", b.cluster.podNames)
}

func (b *simBackend) Nominate(spec gangfit.Pod) {
	pod := &simPod{Pod: spec, job: b.cluster.job(spec.Gang), node: b.cluster.node(spec.Node)}
	b.cluster.pods = append(b.cluster.pods, pod)
	b.toldPods[pod] = nominated
	b.cluster.observePod(podNominated, pod)
}

func (b *simBackend) Bind(name string) {
	if pod := b.cluster.pod(name); pod != nil {
		pod.phase, pod.due = binding, b.cluster.now.Add(b.cluster.delay())
		b.cluster.observePod(bindBegun, pod)
	}
}

func (b *simBackend) Delete(name string) {
	if pod := b.cluster.pod(name); pod != nil && pod.member() {
		b.cluster.observePod(podDeleted, pod)
		b.cluster.stop(pod)
	}
}

func (b *simBackend) Evict(victim gangfit.Eviction, preemptor gangfit.Pod) {
	for pod := range b.toldPods { // which also has the pods that have gone since the last Poll
		if pod.Name == victim.Pod {
			b.cluster.observe(incident{kind: podEvicted, job: pod.job, pod: pod, node: pod.node,
				preemptor: preemptor, reason: string(victim.Reason)})
			pod.disrupted = pod.disrupted || pod.phase == running
			b.cluster.stop(pod)
		}
	}
}

func (b *simBackend) Reject(name, message string) {
	if job := b.cluster.job(name); job != nil {
		b.cluster.endJob(job, jobRejected, message)
	}
}
