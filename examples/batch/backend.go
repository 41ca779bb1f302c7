package main

import gangfit "github.com/gangfit/gangfit/capi/go"

// A Backend is one scheduler's connection to the cluster that it schedules. No call waits for its
// effect: that comes later, as an event. The scheduler makes one call at a time.
type Backend interface {
	// Poll returns what has changed since the last call; the first call returns all that there is.
	// The answer takes account of every earlier call, so a pod that was evicted is leaving or gone.
	Poll() Events

	// NewPodName returns a name that no pod has ever had.
	NewPodName(job string) string
	// Nominate creates a pod and notes where it is to run. It takes no room yet.
	Nominate(pod gangfit.Pod)
	// Bind starts a nominated pod. In time it is among Events.Pods, or if the bind has failed among
	// Events.RemovedPods.
	Bind(pod string)
	// Delete ends a pod. One that runs is releasing for a while; any other is removed at once.
	Delete(pod string)
	// Evict is Delete for a pod that makes room for another.
	Evict(victim gangfit.Eviction, preemptor gangfit.Pod)
	// Reject ends a job that cannot be scheduled as it is written.
	Reject(job, message string)
}

// Events are what has changed in the cluster.
type Events struct {
	// The clock, the topology, nodes, pods and disruption budgets. The pods of a lost node are
	// removed with it. In the first Poll, Pods also has those whose bind is under way.
	gangfit.Changes

	// New jobs, oldest first. A job is a gang of identical pods: its root is a leaf.
	Jobs []gangfit.Gang
	// Jobs that are done, cancelled or rejected. The backend deletes their pods.
	EndedJobs []string
	// In the first Poll: the pods that an earlier scheduler nominated, and never bound.
	Orphans []gangfit.Pod
}

// minPods returns the number of pods without which the job cannot run.
func minPods(job gangfit.Gang) int {
	if job.Root.MinPods != nil {
		return *job.Root.MinPods
	}
	return job.Root.Pods
}
