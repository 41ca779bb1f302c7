// Package fakehost is a small scheduler host, through which the tests of the adapter's packages run whole cycles.
package fakehost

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
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/fake"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/adaptertest"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/mirror"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/planning"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/store"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

// A Node is a machine with 8 GPUs.
type Node struct {
	Object          *corev1.Node
	Idle, Releasing int64 // of 8 GPUs
	Permanent       int64 // of the GPUs in use, those of a pod that never ends
}

// A Host is a [mirror.Source] with a planner and a clock. Its nodes are named like "r1-0", in one topology of
// racks and hosts.
type Host struct {
	t        *testing.T
	ByName   map[string]*Node
	registry *prometheus.Registry
	Planner  *adapter.Planner
	Now      time.Time
	Tenancy
}

// New takes the idle GPUs of each node, by rack.
func New(t *testing.T, racks ...[]int64) *Host {
	h := &Host{t: t, ByName: map[string]*Node{}, Now: time.Unix(1e9, 0)}
	for rack, nodes := range racks {
		for i, idle := range nodes {
			h.Add(fmt.Sprintf("r%d-%d", rack, i), idle)
		}
	}
	h.Client, h.Pods = fake.NewClientset(), map[types.UID]*corev1.Pod{}
	h.restart()
	return h
}

// RestartOnceSaved waits until the stored state has the text, and then replaces the planner and its metrics
// as a new process would.
func (h *Host) RestartOnceSaved(text string) {
	h.t.Helper()
	adaptertest.Await(h.t, "the state to have "+text, func() bool {
		stored, err := h.Client.CoreV1().ConfigMaps("").List(h.t.Context(), metav1.ListOptions{})
		return err == nil && len(stored.Items) == 1 && strings.Contains(stored.Items[0].Data[store.Key], text)
	})
	h.restart()
}

func (h *Host) restart() {
	if h.Planner != nil {
		h.Planner.Close()
	}
	h.registry = prometheus.NewRegistry()
	h.Planner = adapter.NewPlanner(h.registry, func() time.Time { return h.Now })
	h.t.Cleanup(h.Planner.Close)
}

// RackOf returns "r1" for "r1-0".
func RackOf(node string) string { return strings.Split(node, "-")[0] }

// Add adds or replaces a node with that many idle GPUs.
func (h *Host) Add(name string, idle int64) {
	labels := map[string]string{"rack": RackOf(name)}
	h.ByName[name] = &Node{Object: &corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: labels}}, Idle: idle}
}

func (h *Host) Topologies() ([]gangfit.Topology, error) {
	levels := []gangfit.Level{{Name: "rack", Key: "rack"}, {Name: "host", Key: gangfit.HostnameKey}}
	return []gangfit.Topology{{Name: "network", Levels: levels}}, nil
}

func (h *Host) Nodes() iter.Seq[string] { return maps.Keys(h.ByName) }

func (h *Host) Read(name string, node *mirror.Node) bool {
	fake := h.ByName[name]
	if fake != nil {
		node.Object = fake.Object
		node.Allocatable["gpu"], node.Idle["gpu"], node.FutureIdle["gpu"] = 8, fake.Idle, fake.Idle+fake.Releasing
		node.Allocatable["pods"], node.Idle["pods"], node.FutureIdle["pods"] = 110, 100, 100
	}
	return fake != nil
}

func (h *Host) PermanentPods(node string) []mirror.PodUsage {
	if gpus := h.ByName[node].Permanent; gpus > 0 {
		return []mirror.PodUsage{{ID: "daemon on " + node, Node: node, Requests: gangfit.Resources{"gpu": gpus}}}
	}
	return nil
}

// Open starts a cycle. It takes the plugin's arguments as keys and values in turn.
func (h *Host) Open(arguments ...string) *adapter.Cycle {
	byKey := map[string]string{}
	for pair := range slices.Chunk(arguments, 2) {
		byKey[pair[0]] = pair[1]
	}
	return h.Planner.Open(h, byKey)
}

// Count is [adaptertest.Count] on the planner's metrics.
func (h *Host) Count(name string, values ...string) int {
	return adaptertest.Count(h.t, h.registry, name, values...)
}

// Decide plans a job that is described already.
func Decide(cycle *adapter.Cycle, job *translate.Job) planning.Decision {
	return cycle.Decide(job.Name, func() (*translate.Job, error) { return job, nil })
}

// NewPod returns a pending pod that requests whole GPUs.
func NewPod(id string, gpus int64) *translate.Pod {
	return &translate.Pod{ID: id, Object: &corev1.Pod{}, Requests: gangfit.Resources{"gpu": gpus}}
}

// AcceptAll stands for predicates that refuse no node.
func AcceptAll(*translate.Pod, []string) ([]string, error) { return nil, nil }

// InOneRack returns a job of whole-node pods that needs them all in one rack.
func InOneRack(pods int) *translate.Job {
	job := &translate.Job{Name: "team/job", Root: &translate.SubGroup{Required: "rack"}, MinPods: pods, RefusedNodes: AcceptAll}
	for i := range pods {
		job.Root.Pods = append(job.Root.Pods, NewPod(fmt.Sprint("p", i), 8))
	}
	return job
}

// WantNodes fails the test unless the decision steers pods to exactly these nodes, in sorted order.
func WantNodes(t *testing.T, decision planning.Decision, nodes ...string) {
	t.Helper()
	if got := slices.Sorted(maps.Values(decision.Placement)); decision.Action != planning.Steer || !slices.Equal(got, nodes) {
		t.Errorf("got %+v, want the nodes %v", decision, nodes)
	}
}

// WantOutcome fails the test unless the decision has this action and reason.
func WantOutcome(t *testing.T, decision planning.Decision, action planning.Action, reason gangfit.Reason) {
	t.Helper()
	if decision.Action != action || decision.Reason != reason {
		t.Errorf("got %+v, want action %d for the reason %q", decision, action, reason)
	}
}

// WantEqual fails the test unless the values are equal.
func WantEqual[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}
