package mirror

import (
	"iter"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// A Source is a host's scheduling session. Each call reads the session as it is at that moment.
type Source interface {
	// Topologies returns the cluster's topologies. It is called once a session, before Nodes and Read.
	Topologies() ([]gangfit.Topology, error)
	// Nodes yields the name of every node.
	Nodes() iter.Seq[string]
	// Read fills in node, whose resource maps are empty, and reports whether there is a node of that name.
	Read(name string, node *Node) bool
	// PermanentPods returns the pods on a node that satisfy [IsPermanent] and are not leaving. It is called
	// only when a gang chooses nodes to hold.
	PermanentPods(node string) []PodUsage
}

// A Node is one node as a host reports it. Its usage comes as totals, so the cost of a sync does not grow
// with the number of pods.
type Node struct {
	Object        *corev1.Node      // never changed in place, since a sync compares the pointer
	Domains       map[string]string // further topology labels; replace this map, do not fill it
	MadeUpLabels  map[string]string // for node affinities that gangfit adds; replace this map too
	Unschedulable bool              // the node takes no pod, whatever the pod tolerates

	Allocatable gangfit.Resources
	Idle        gangfit.Resources // free now
	FutureIdle  gangfit.Resources // free once its releasing pods have left and its pipelined ones have come

	// Cards are the devices that pods may share or claim, under a resource that no pod requests. Replace
	// this slice, do not fill it.
	Cards    []gangfit.Device
	Counters gangfit.Resources // that the cards consume; replace this map, do not fill it
	Tenants  []Tenant          // of the cards; append to this slice
}

// A PodUsage is what one running pod adds to its node's totals.
type PodUsage struct {
	ID, Node string
	Requests gangfit.Resources
}

// IsPermanent reports whether the pod is a DaemonSet's or a static one, and so never ends.
func IsPermanent(pod *corev1.Pod) bool {
	_, isMirror := pod.Annotations[corev1.MirrorPodAnnotationKey]
	return isMirror || slices.ContainsFunc(pod.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.Kind == "DaemonSet" })
}
