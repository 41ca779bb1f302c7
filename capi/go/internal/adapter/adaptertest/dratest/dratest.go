// Package dratest builds the objects of dynamic resource allocation for tests.
package dratest

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// The drivers, each of which has a class of the same name.
const (
	GPU = "gpu.nvidia.com"
	NIC = "nic.example.com"
)

// Root is the attribute on which GPUs and NICs are aligned.
const Root = "resource.kubernetes.io/pcieRoot"

// Selectors returns a selector for each CEL expression.
func Selectors(expressions ...string) (selectors []resourceapi.DeviceSelector) {
	for _, expression := range expressions {
		selectors = append(selectors, resourceapi.DeviceSelector{CEL: &resourceapi.CELDeviceSelector{Expression: expression}})
	}
	return selectors
}

// Classes returns the class of each driver.
func Classes() (classes []*resourceapi.DeviceClass) {
	for _, driver := range []string{GPU, NIC} {
		classes = append(classes, &resourceapi.DeviceClass{ObjectMeta: metav1.ObjectMeta{Name: driver, ResourceVersion: "1"},
			Spec: resourceapi.DeviceClassSpec{Selectors: Selectors(fmt.Sprintf("device.driver == %q", driver))}})
	}
	return classes
}

// Slice returns a node's whole pool of one driver, with a device such as "gpu-0" on each of the roots.
func Slice(driver, node string, roots ...string) *resourceapi.ResourceSlice {
	slice := &resourceapi.ResourceSlice{ObjectMeta: metav1.ObjectMeta{Name: node + "-" + driver, ResourceVersion: "1"},
		Spec: resourceapi.ResourceSliceSpec{Driver: driver, NodeName: &node, Pool: resourceapi.ResourcePool{Name: node, ResourceSliceCount: 1}}}
	for i, root := range roots {
		slice.Spec.Devices = append(slice.Spec.Devices, resourceapi.Device{Name: fmt.Sprint(driver[:3], "-", i),
			Attributes: map[resourceapi.QualifiedName]resourceapi.DeviceAttribute{Root: {StringValue: &root}}})
	}
	return slice
}

// Claim returns a claim in the namespace "ns". If it asks for both kinds, they must all be on one root.
func Claim(name string, gpus, nics int64) *resourceapi.ResourceClaim {
	claim := &resourceapi.ResourceClaim{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: name, UID: types.UID("claim-" + name), ResourceVersion: "1"}}
	ask := func(class string, count int64) {
		if count > 0 {
			claim.Spec.Devices.Requests = append(claim.Spec.Devices.Requests, resourceapi.DeviceRequest{Name: class[:3],
				Exactly: &resourceapi.ExactDeviceRequest{DeviceClassName: class, AllocationMode: resourceapi.DeviceAllocationModeExactCount, Count: count}})
		}
	}
	ask(GPU, gpus)
	ask(NIC, nics)
	if gpus > 0 && nics > 0 {
		claim.Spec.Devices.Constraints = []resourceapi.DeviceConstraint{{MatchAttribute: new(resourceapi.FullyQualifiedName(Root))}}
	}
	return claim
}

// Use adds the claim to the pod, which knows it by that name.
func Use(pod *corev1.Pod, name string, claim *resourceapi.ResourceClaim) {
	pod.Spec.ResourceClaims = append(pod.Spec.ResourceClaims, corev1.PodResourceClaim{Name: name, ResourceClaimName: &claim.Name})
}

// Allocate gives the claim GPUs of a node, and reserves it for the pod.
func Allocate(claim *resourceapi.ResourceClaim, pod *corev1.Pod, node string, gpus ...string) {
	claim.Status.Allocation = &resourceapi.AllocationResult{NodeSelector: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
		MatchFields: []corev1.NodeSelectorRequirement{{Key: "metadata.name", Operator: corev1.NodeSelectorOpIn, Values: []string{node}}}}}}}
	for _, gpu := range gpus {
		claim.Status.Allocation.Devices.Results = append(claim.Status.Allocation.Devices.Results,
			resourceapi.DeviceRequestAllocationResult{Request: "gpu", Driver: GPU, Pool: node, Device: gpu})
	}
	claim.Status.ReservedFor = []resourceapi.ResourceClaimConsumerReference{{Resource: "pods", Name: pod.Name, UID: pod.UID}}
}

// Devices lists those of an allocation, which may be nil, in order and as "pool/device".
func Devices(allocation *resourceapi.AllocationResult) (devices []string) {
	if allocation != nil {
		for _, result := range allocation.Devices.Results {
			devices = append(devices, result.Pool+"/"+result.Device)
		}
	}
	slices.Sort(devices)
	return devices
}
