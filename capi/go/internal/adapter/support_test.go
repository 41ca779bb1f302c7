package adapter

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/adaptertest"
)

type fakeNode struct {
	object          *corev1.Node
	idle, releasing int64 // of 8 GPUs
	permanent       int64 // of the others
}

// A fakeHost has nodes named like "r1-0", in one topology of racks and hosts.
type fakeHost struct {
	t        *testing.T
	nodes    map[string]*fakeNode
	registry *prometheus.Registry
	planner  *Planner
	now      time.Time
}

// newHost takes the idle GPUs of each node, by rack.
func newHost(t *testing.T, racks ...[]int64) *fakeHost {
	h := &fakeHost{t: t, nodes: map[string]*fakeNode{}, registry: prometheus.NewRegistry(), now: time.Unix(1e9, 0)}
	for rack, nodes := range racks {
		for i, idle := range nodes {
			h.add(fmt.Sprintf("r%d-%d", rack, i), idle)
		}
	}
	h.planner = NewPlanner(h.registry)
	h.planner.now = func() time.Time { return h.now }
	t.Cleanup(h.planner.Close)
	return h
}

func rackOf(node string) string { return strings.Split(node, "-")[0] }

func (h *fakeHost) add(name string, idle int64) {
	labels := map[string]string{"rack": rackOf(name)}
	h.nodes[name] = &fakeNode{object: &corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: labels}}, idle: idle}
}

func (h *fakeHost) Topologies() ([]gangfit.Topology, error) {
	levels := []gangfit.Level{{Name: "rack", Key: "rack"}, {Name: "host", Key: gangfit.HostnameKey}}
	return []gangfit.Topology{{Name: "network", Levels: levels}}, nil
}

func (h *fakeHost) Nodes() iter.Seq[string] { return maps.Keys(h.nodes) }

func (h *fakeHost) Read(name string, node *Node) bool {
	fake := h.nodes[name]
	if fake != nil {
		node.Object = fake.object
		node.Allocatable["gpu"], node.Idle["gpu"], node.Future["gpu"] = 8, fake.idle, fake.idle+fake.releasing
		node.Allocatable["pods"], node.Idle["pods"], node.Future["pods"] = 110, 100, 100
	}
	return fake != nil
}

func (h *fakeHost) Permanent(node string) []Candidate {
	if gpus := h.nodes[node].permanent; gpus > 0 {
		return []Candidate{{"daemon on " + node, node, gangfit.Resources{"gpu": gpus}}}
	}
	return nil
}

// open takes arguments as keys and values in turn.
func (h *fakeHost) open(arguments ...string) *Cycle {
	byKey := map[string]string{}
	for pair := range slices.Chunk(arguments, 2) {
		byKey[pair[0]] = pair[1]
	}
	return h.planner.Open(h, byKey)
}

func (h *fakeHost) count(name string, values ...string) int {
	return adaptertest.Count(h.t, h.registry, name, values...)
}

func decide(cycle *Cycle, job *Job) Decision {
	return cycle.Decide(job.Name, func() (*Job, error) { return job, nil })
}

func newPod(id string, gpus int64) *Pod {
	return &Pod{ID: id, Object: &corev1.Pod{}, Requests: gangfit.Resources{"gpu": gpus}}
}

func acceptAll(*Pod, []string) ([]string, error) { return nil, nil }

// inOneRack is a job of whole-node pods that needs them all.
func inOneRack(pods int) *Job {
	job := &Job{Name: "team/job", Root: &Part{Required: "rack"}, MinPods: pods, Refused: acceptAll}
	for i := range pods {
		job.Root.Pods = append(job.Root.Pods, newPod(fmt.Sprint("p", i), 8))
	}
	return job
}

func wantNodes(t *testing.T, decision Decision, nodes ...string) {
	t.Helper()
	if got := slices.Sorted(maps.Values(decision.Placement)); decision.Action != Steer || !slices.Equal(got, nodes) {
		t.Errorf("got %+v, want the nodes %v", decision, nodes)
	}
}

func wantOutcome(t *testing.T, decision Decision, action Action, reason gangfit.Reason) {
	t.Helper()
	if decision.Action != action || decision.Reason != reason {
		t.Errorf("got %+v, want action %d for the reason %q", decision, action, reason)
	}
}

func wantEqual[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}
