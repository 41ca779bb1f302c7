package adapter

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/gangfit/gangfit/capi/go/internal/adapter/lifetime"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/mirror"
)

// A Host is one session of a scheduler, as a plugin shows it to the adapter.
type Host interface {
	mirror.Source
	lifetime.Host
	// HasQueue reports whether there is a queue of that name.
	HasQueue(name string) bool
	// FindPod returns a pod of the job with that namespace/name, or nil if it has gone.
	FindPod(job string, uid types.UID) *corev1.Pod
	// Scheduler describes the process. It is called only in the first session.
	Scheduler() Scheduler
}

// A Scheduler is what the adapter needs to use the API server by itself.
type Scheduler struct {
	Client kubernetes.Interface
	// Name tells the scheduler from others in its namespace, and is the same for all its replicas.
	Name               string
	PodGroupAPIVersion string
}
