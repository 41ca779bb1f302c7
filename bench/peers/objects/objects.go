// Package objects turns a fleet into Kubernetes objects.
package objects

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/gangfit/gangfit/bench/peers/fleet"
)

// GPU names the resource.
const GPU = "nvidia.com/gpu"

// Resources leaves out GPUs where there are none.
func Resources(shape fleet.Shape) corev1.ResourceList {
	list := corev1.ResourceList{
		corev1.ResourceCPU:    *resource.NewQuantity(shape.Cores, resource.DecimalSI),
		corev1.ResourceMemory: *resource.NewQuantity(shape.MiB<<20, resource.BinarySI),
	}
	if shape.GPUs > 0 {
		list[GPU] = *resource.NewQuantity(shape.GPUs, resource.DecimalSI)
	}
	return list
}

// Meta is for an object of the one namespace. Its name is its uid.
func Meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: "training", Name: name, UID: types.UID(name)}
}

// Node returns one that is ready.
func Node(number int) *corev1.Node {
	room := Resources(fleet.NodeSize)
	room[corev1.ResourcePods] = *resource.NewQuantity(fleet.PodsPerNode, resource.DecimalSI)
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: fleet.NodeName(number), Labels: fleet.Labels(number)},
		Status: corev1.NodeStatus{Capacity: room, Allocatable: room,
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
	}
}

// Pending returns a pod with no node, whose labels and annotations can be added to.
func Pending(name string, shape fleet.Shape) *corev1.Pod {
	container := corev1.Container{Name: "main", Resources: corev1.ResourceRequirements{Requests: Resources(shape)}}
	pod := &corev1.Pod{
		ObjectMeta: Meta(name),
		Spec:       corev1.PodSpec{Containers: []corev1.Container{container}},
		Status:     corev1.PodStatus{Phase: corev1.PodPending},
	}
	pod.Labels, pod.Annotations = map[string]string{}, map[string]string{}
	return pod
}

// Running is as Pending, on its node.
func Running(running fleet.Pod) *corev1.Pod {
	pod := Pending(running.Name, fleet.WholeNode)
	pod.Spec.NodeName, pod.Status.Phase = fleet.NodeName(running.Node), corev1.PodRunning
	return pod
}
