package fakehost

import (
	"iter"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/fake"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/quota"
)

// Tenancy is a host's queues and its API server. Besides its Tenants, a host has a queue with no name and no
// limit. A job is in the queue that is named like its namespace, or else in that one.
type Tenancy struct {
	Tenants []quota.Queue
	Client  *fake.Clientset
	Pods    map[types.UID]*corev1.Pod // those that FindPod finds
}

func (t *Tenancy) Queues() []quota.Queue { return append([]quota.Queue{{}}, t.Tenants...) }

func (t *Tenancy) HasQueue(name string) bool {
	return slices.ContainsFunc(t.Tenants, func(queue quota.Queue) bool { return queue.Name == name })
}

func (t *Tenancy) QueueOf(job string) string {
	if namespace, _, _ := strings.Cut(job, "/"); t.HasQueue(namespace) {
		return namespace
	}
	return ""
}

func (t *Tenancy) FindPod(_ string, uid types.UID) *corev1.Pod { return t.Pods[uid] }

func (t *Tenancy) Scheduler() adapter.Scheduler {
	return adapter.Scheduler{Client: t.Client, Name: "fake"}
}

// PodsOn yields nothing: the pods on the nodes are in no queue.
func (*Tenancy) PodsOn(string) iter.Seq2[string, gangfit.Resources] {
	return func(func(string, gangfit.Resources) bool) {}
}

func (h *Host) Capacity() gangfit.Resources {
	return gangfit.Resources{"gpu": 8 * int64(len(h.ByName))}
}

func (h *Host) Allocatable(node string) gangfit.Resources {
	if h.ByName[node] == nil {
		return nil
	}
	return gangfit.Resources{"gpu": 8}
}
