package lifetime_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/adaptertest/fakehost"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/lifetime"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

const annotationPrefix = "gangfit.github.io/"

// annotated takes names without their prefix, and values, in turn.
func annotated(job *translate.Job, pairs ...string) *translate.Job {
	job.Annotations = map[string]string{}
	for pair := range slices.Chunk(pairs, 2) {
		job.Annotations[annotationPrefix+pair[0]] = pair[1]
	}
	job.InspectPod = func(*translate.Pod) (*corev1.Pod, gangfit.Resources) {
		return &corev1.Pod{}, gangfit.Resources{"gpu": 8}
	}
	return job
}

// runningOn places the job's first pods.
func runningOn(job *translate.Job, name string, nodes ...string) *translate.Job {
	for i, node := range nodes {
		job.Root.Pods[i] = &translate.Pod{ID: name + node, Node: node}
	}
	job.Name, job.Started = name, len(nodes) >= job.MinPods
	return job
}

// session starts a cycle as a plugin does, after so much time.
func session(h *fakehost.Host, after time.Duration, jobs []*translate.Job, arguments ...string) *adapter.Cycle {
	h.Now = h.Now.Add(after)
	cycle := h.Open(arguments...)
	var followed []lifetime.Job
	for _, job := range jobs {
		var nodes []string
		for pod := range job.Root.AllPods() {
			if pod.Node != "" {
				nodes = append(nodes, pod.Node)
			}
		}
		if cycle.Lifetime.MustFollow(job.Name, job.Annotations) {
			followed = append(followed, lifetime.Job{Name: job.Name, UID: job.UID, Annotations: job.Annotations, Priority: job.Priority,
				Queues:  []string{h.QueueOf(job.Name)},
				Pending: len(nodes) < len(job.Root.Pods), Started: job.Started,
				Nodes: func() []string { return nodes }, Describe: func() (*translate.Job, error) { return job, nil }})
		}
	}
	cycle.Lifetime.Follow(followed)
	cycle.RefreshHolds()
	return cycle
}

func wantHeld(t *testing.T, h *fakehost.Host, cycle *adapter.Cycle, nodes string) {
	t.Helper()
	var held []string
	for node := range h.ByName {
		if cycle.Lifetime.CheckHolds("team/other", 0, node) != nil {
			held = append(held, node)
		}
	}
	slices.Sort(held)
	if got := strings.Join(held, " "); got != nodes {
		t.Errorf("held are %q, want %q", got, nodes)
	}
}
