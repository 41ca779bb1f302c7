package agreement

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Node i has 2^(lowestBit+i) bytes, so the bits of the memory that is free to a pod tell exactly
// which nodes admit it. The smallest node has room for every pod of a test.
const (
	nodeCount = 48
	lowestBit = 12
)

func newNodes() (nodes []*corev1.Node) {
	for i := range nodeCount {
		nodes = append(nodes, &corev1.Node{
			TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Node"},
			ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("node-", i)},
			Status: corev1.NodeStatus{Allocatable: corev1.ResourceList{
				corev1.ResourceMemory: *resource.NewQuantity(1<<(lowestBit+i), resource.BinarySI),
			}},
		})
	}
	return nodes
}

// newProbe returns a pending pod that asks for one byte.
func newProbe(i int) *corev1.Pod {
	pod := newPod(fmt.Sprint("probe-", i))
	pod.Spec.Containers = []corev1.Container{{Name: "main", Resources: corev1.ResourceRequirements{
		Requests: corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("1")},
	}}}
	return pod
}

// requireAdmission checks that gangfit counts for each probe just the nodes for which `admits`
// holds, and places it on one of those if there is any. It returns the probes' ignored rules.
func requireAdmission(t *testing.T, nodes []*corev1.Node, running, probes []*corev1.Pod,
	admits func(probe *corev1.Pod, node int) bool) (ignored [][]string) {
	t.Helper()
	type gang struct {
		Name    string
		Leaves  []struct{ Free corev1.ResourceList }
		Pods    []struct{ Node string }
		Ignored []string
	}
	objects := slices.Concat(objectsOf(nodes), objectsOf(running), objectsOf(probes))
	capacities := ask[struct{ Gangs []gang }](t, objects, "capacity", "--json").Gangs
	plans := ask[struct{ Gangs []gang }](t, objects, "plan", "--json").Gangs
	require.Equal(t, []int{len(probes), len(probes)}, []int{len(capacities), len(plans)})
	// A pod whose affinity finds no node has its turn after the others.
	turns := map[string]gang{}
	for _, plan := range plans {
		turns[plan.Name] = plan
	}
	for i, probe := range probes {
		plan := turns[probe.Name]
		require.Equal(t, []string{probe.Name, probe.Name}, []string{capacities[i].Name, plan.Name})
		free := capacities[i].Leaves[0].Free.Memory().Value()
		var admitting []string
		for n, node := range nodes {
			want := admits(probe, n)
			if got := free>>(lowestBit+n)&1 == 1; got != want {
				t.Fatalf("Kubernetes admits: %t, gangfit: %t\n%s\n%s\n%s", want, got, show(probe), show(node),
					show(slices.DeleteFunc(slices.Clone(running), func(pod *corev1.Pod) bool { return pod.Spec.NodeName != node.Name })))
			}
			if want {
				admitting = append(admitting, node.Name)
			}
		}
		require.Len(t, plan.Pods, min(1, len(admitting)), show(probe))
		for _, placed := range plan.Pods {
			require.Contains(t, admitting, placed.Node, show(probe))
		}
		ignored = append(ignored, plan.Ignored)
	}
	return ignored
}
