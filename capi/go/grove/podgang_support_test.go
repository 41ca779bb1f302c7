package grove_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

const gpu = "nvidia.com/gpu"

// The GPUs of nodes called <block>-<rack>-<host>. Every pod takes one. Each block has enough for
// testdata/podgang.yaml, but a fails on the rule for hosts, and b on that for racks.
var gpus = map[string]int{
	"a-1-1": 2, "a-1-2": 1, "a-2-1": 1, "a-2-2": 1, "a-2-3": 1, "a-3-1": 1,
	"b-1-1": 5, "b-2-1": 1, "b-3-1": 1,
	"c-1-1": 2, "c-1-2": 1, "c-2-1": 2, "c-2-2": 1, "c-3-1": 1, "c-3-2": 1,
}

func labelsOf(node string) map[string]string {
	parts := strings.Split(node, "-")
	return map[string]string{"example.com/block": parts[0], "example.com/rack": parts[1], gangfit.HostnameKey: node}
}

func nodesWith(gpus map[string]int) (nodes []gangfit.Node) {
	for name, count := range gpus {
		nodes = append(nodes, gangfit.Node{Name: name, Labels: labelsOf(name), Allocatable: gangfit.Resources{gpu: int64(count)}})
	}
	return nodes
}

func podGang(t *testing.T, edits ...string) *unstructured.Unstructured {
	t.Helper()
	return decode[*unstructured.Unstructured](t, edit(t, read(t, "testdata", "podgang.yaml"), edits...))
}

type podsByName map[string]*corev1.Pod

func gangPods() podsByName {
	pods := podsByName{}
	for _, name := range strings.Fields("router-a leader-0-a worker-0-a worker-0-b leader-1-a worker-1-a worker-1-b") {
		pods.add(name)
	}
	return pods
}

func (p podsByName) add(name string) *corev1.Pod {
	p[name] = &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "ml", Name: name, Labels: map[string]string{}},
		Spec: corev1.PodSpec{Containers: []corev1.Container{{
			Name:      "main",
			Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{gpu: resource.MustParse("1")}},
		}}},
	}
	return p[name]
}

func (p podsByName) list() []*corev1.Pod { return slices.Collect(maps.Values(p)) }

// checkDomains takes the node of each pod of testdata/podgang.yaml.
func checkDomains(t *testing.T, nodeOf map[string]string) {
	t.Helper()
	equal(t, "placed pods", slices.Sorted(maps.Keys(nodeOf)), slices.Sorted(maps.Keys(gangPods())))
	domains := func(depth int, pods ...string) []string {
		found := sets.New[string]()
		for _, pod := range pods {
			found.Insert(strings.Join(strings.Split(nodeOf[pod]+"--", "-")[:depth], "-"))
		}
		return sets.List(found)
	}
	equal(t, "blocks", domains(1, slices.Collect(maps.Keys(nodeOf))...), []string{"c"})
	for _, n := range []string{"0", "1"} {
		workers := []string{"worker-" + n + "-a", "worker-" + n + "-b"}
		equal(t, "racks of decode-"+n, len(domains(2, append(workers, "leader-"+n+"-a")...)), 1)
		equal(t, "hosts of worker-"+n, len(domains(3, workers...)), 1)
	}
}

// A typedPodGang stands in for Grove's type, with the same JSON names and optional fields.
type typedPodGang struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              struct {
		PriorityClass string           `json:"priorityClassName,omitempty"`
		Constraint    *typedConstraint `json:"topologyConstraint,omitempty"`
		Configs       []struct {
			Name       string           `json:"name"`
			PodGroups  []string         `json:"podGroupNames"`
			Constraint *typedConstraint `json:"topologyConstraint,omitempty"`
		} `json:"topologyConstraintGroupConfigs,omitempty"`
		PodGroups []struct {
			Name string `json:"name"`
			Min  int32  `json:"minReplicas"`
			Pods []struct {
				Namespace string `json:"namespace"`
				Name      string `json:"name"`
			} `json:"podReferences"`
			Constraint *typedConstraint `json:"topologyConstraint,omitempty"`
		} `json:"podgroups"`
	} `json:"spec"`
}

type typedConstraint struct {
	Pack *struct {
		Required  *string `json:"required,omitempty"`
		Preferred *string `json:"preferred,omitempty"`
	} `json:"packConstraint,omitempty"`
}

func (*typedPodGang) DeepCopyObject() runtime.Object { panic("not needed") }

func typed(t *testing.T, object *unstructured.Unstructured) *typedPodGang {
	t.Helper()
	gang := &typedPodGang{}
	must(t, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, gang))
	gang.TypeMeta = metav1.TypeMeta{} // as from a typed client
	return gang
}
