package e2e

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	blocks        = 5
	racksPerBlock = 5
	racks         = blocks * racksPerBlock
	nodesPerRack  = 8
	gpusPerNode   = 8

	gpu corev1.ResourceName = "nvidia.com/gpu"
)

// A level's value is its tier, and how many parts of a node's name lie below it.
type level int

const (
	rack level = iota + 1
	block
)

func (l level) String() string { return [...]string{rack: "rack", block: "block"}[l] }

func (l level) label() string { return "example.com/" + l.String() }

// around returns the domain of a node: b1-r7-n3 is in rack b1-r7 and block b1.
func (l level) around(node string) string {
	path := strings.Split(node, "-")
	return strings.Join(path[:len(path)-int(l)], "-")
}

func nodeName(rack, index int) string {
	return fmt.Sprintf("b%d-r%d-n%d", rack/racksPerBlock, rack, index)
}

func newNode(name string) *corev1.Node {
	room := corev1.ResourceList{
		corev1.ResourceCPU:    resource.MustParse("64"),
		corev1.ResourceMemory: resource.MustParse("512Gi"),
		corev1.ResourcePods:   resource.MustParse("110"),
		gpu:                   *resource.NewQuantity(gpusPerNode, resource.DecimalSI),
	}
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{
			corev1.LabelHostname: name, rack.label(): rack.around(name), block.label(): block.around(name),
		}},
		Status: corev1.NodeStatus{Capacity: room, Allocatable: room,
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
	}
}

func newPod(name string, gpus int64) *corev1.Pod {
	requests := corev1.ResourceList{
		corev1.ResourceCPU:    resource.MustParse("4"),
		corev1.ResourceMemory: resource.MustParse("16Gi"),
		gpu:                   *resource.NewQuantity(gpus, resource.DecimalSI),
	}
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: corev1.PodSpec{Containers: []corev1.Container{{
			Name: "main", Image: "never-pulled",
			Resources: corev1.ResourceRequirements{Requests: requests, Limits: requests},
		}}},
	}
}
