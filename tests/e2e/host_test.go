package e2e

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// A host is all that the scenarios need to know of one scheduler.
type host interface {
	// name is that of its folder in capi/go, its configuration in examples/hosts and its binary.
	name() string
	// crds names its Go module, and the folder of CRDs in that.
	crds() (module, folder string)
	// install declares the topology and a queue without limits.
	install(c *cluster)
	// addQueue declares a queue that deserves so many GPUs, and may borrow more.
	addQueue(c *cluster, name string, gpus int)
	// stockPlugin is the host's own plugin for topology.
	stockPlugin() string
	// streamFlags make the scheduler log the end of each session, and little else.
	streamFlags() []string
	// evictingActions is empty if the shipped actions evict for priority and fair share.
	evictingActions() string
	// flags cap the API requests, and keep every listener besides --listen-address on loopback or off.
	flags(c *cluster, perSecond int) []string

	// levelName is how an annotation names the level.
	levelName(l level) string
	podGroup(g gang) *unstructured.Unstructured
	// enrol gives the pod to the scheduler, as a member of its gang and part.
	enrol(pod *corev1.Pod, gang, part string)
	// placements has the node of each pod that has one, by the pod's name.
	placements(c *cluster) map[string]string
	// collect deletes what the garbage collector would after these pods, or all if none is named.
	collect(c *cluster, pods ...string)
	// refusals has what the PodGroup's conditions say, with reasons as "Reason: message".
	refusals(podGroup *unstructured.Unstructured) []string
}

type fields = map[string]any

func object(apiVersion, kind, name string, spec fields) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: fields{
		"apiVersion": apiVersion, "kind": kind, "metadata": fields{"name": name}, "spec": spec,
	}}
}

// items returns the objects in the list at a path, uncopied, or nothing if there is none.
func items(from fields, path ...string) []fields {
	value, _, _ := unstructured.NestedFieldNoCopy(from, path...)
	list, _ := value.([]any)
	var found []fields
	for _, item := range list {
		found = append(found, item.(fields))
	}
	return found
}
