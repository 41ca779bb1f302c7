package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	gpuDriver   = "gpu.nvidia.com"
	nicDriver   = "nic.example.com"
	pcieRoot    = "resource.kubernetes.io/pcieRoot"
	cliqueLabel = "nvidia.com/gpu.clique"
)

// A draCluster has the test in the place of the drivers, the controller that makes claims, and KAI's binder.
type draCluster struct {
	*cluster
	api     kubernetes.Interface
	roots   map[string]string // by device
	cliques map[string]string // by node

	mutex  sync.Mutex
	clears map[string]int // by claim: how often its allocation has been taken away
}

func withClaims(c *cluster) *draCluster {
	config, err := clientcmd.BuildConfigFromFlags("", c.kubeconfig)
	require.NoError(c.t, err)
	config.QPS, config.Burst = fast, fast
	d := &draCluster{cluster: c, api: kubernetes.NewForConfigOrDie(config), roots: map[string]string{}, cliques: map[string]string{},
		clears: map[string]int{}}
	for _, driver := range []string{gpuDriver, nicDriver} {
		d.createForNow(&resourceapi.DeviceClass{ObjectMeta: metav1.ObjectMeta{Name: driver}, Spec: resourceapi.DeviceClassSpec{
			Selectors: []resourceapi.DeviceSelector{{CEL: &resourceapi.CELDeviceSelector{Expression: fmt.Sprintf("device.driver == %q", driver)}}}}})
	}
	if c.host.name() == "kai" {
		d.createForNow(object("kai.scheduler/v1alpha1", "Topology", "nvlink", fields{"levels": []fields{{"nodeLabel": cliqueLabel}}}))
	}
	c.t.Cleanup(d.removeClaims)
	d.watchClaims()
	return d
}

// createForNow creates an object until the test ends.
func (d *draCluster) createForNow(object client.Object) {
	d.create(object)
	d.t.Cleanup(func() { require.NoError(d.t, client.IgnoreNotFound(d.client.Delete(d.ctx, object))) })
}

func (d *draCluster) claims() []resourceapi.ResourceClaim {
	list, err := d.api.ResourceV1().ResourceClaims(namespace).List(d.ctx, metav1.ListOptions{})
	require.NoError(d.t, err)
	return list.Items
}

func (d *draCluster) removeClaims() {
	for _, claim := range d.claims() {
		require.NoError(d.t, d.client.Patch(d.ctx, &claim, client.RawPatch(types.MergePatchType, []byte(`{"metadata": {"finalizers": null}}`))))
		require.NoError(d.t, d.client.Delete(d.ctx, &claim))
	}
}

func devicesOf(allocation *resourceapi.AllocationResult) (devices []string) {
	if allocation != nil {
		for _, result := range allocation.Devices.Results {
			devices = append(devices, result.Driver+"/"+result.Pool+"/"+result.Device)
		}
	}
	return devices
}

// watchClaims fails the test if a device is in two claims after any write.
func (d *draCluster) watchClaims() {
	watcher, err := d.api.ResourceV1().ResourceClaims(namespace).Watch(d.ctx, metav1.ListOptions{ResourceVersion: "0"})
	require.NoError(d.t, err)
	var watching sync.WaitGroup
	watching.Go(func() {
		held := map[string][]string{}
		for event := range watcher.ResultChan() {
			claim, isClaim := event.Object.(*resourceapi.ResourceClaim)
			if !isClaim {
				continue
			}
			devices := devicesOf(claim.Status.Allocation)
			d.mutex.Lock()
			if len(held[claim.Name]) > 0 && len(devices) == 0 {
				d.clears[claim.Name]++
			}
			d.mutex.Unlock()
			if delete(held, claim.Name); event.Type == watch.Deleted {
				continue
			}
			for other, own := range held {
				assert.False(d.t, slices.ContainsFunc(own, func(device string) bool { return slices.Contains(devices, device) }),
					"%s has %v, and %s has %v", claim.Name, devices, other, own)
			}
			held[claim.Name] = devices
		}
	})
	d.t.Cleanup(func() {
		watcher.Stop()
		watching.Wait()
	})
}

func (d *draCluster) clearsOf(claim string) int {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	return d.clears[claim]
}

// equip puts a node in a clique, and gives it a GPU and a NIC on each of those PCIe roots, until the test ends.
func (d *draCluster) equip(node, clique string, gpuRoots, nicRoots []string) {
	label := func(value any) {
		patch, _ := json.Marshal(fields{"metadata": fields{"labels": fields{cliqueLabel: value}}})
		require.NoError(d.t, d.client.Patch(d.ctx, newNode(node), client.RawPatch(types.MergePatchType, patch)))
	}
	label(clique)
	d.t.Cleanup(func() { label(nil) })
	d.cliques[node] = clique
	for driver, roots := range map[string][]string{gpuDriver: gpuRoots, nicDriver: nicRoots} {
		slice := &resourceapi.ResourceSlice{ObjectMeta: metav1.ObjectMeta{Name: node + "-" + driver}, Spec: resourceapi.ResourceSliceSpec{
			Driver: driver, NodeName: &node, Pool: resourceapi.ResourcePool{Name: node, ResourceSliceCount: 1}}}
		for i, root := range roots {
			name := fmt.Sprint("device-", i)
			d.roots[driver+"/"+node+"/"+name] = root
			slice.Spec.Devices = append(slice.Spec.Devices, resourceapi.Device{Name: name,
				Attributes: map[resourceapi.QualifiedName]resourceapi.DeviceAttribute{pcieRoot: {StringValue: &root}}})
		}
		d.createForNow(slice)
	}
}

// submitClaimants submits a gang whose pods each claim a GPU. From the index firstWithNIC on, they claim a NIC on
// its root too. Each claim has its pod's name, and is as if made from a template.
func (d *draCluster) submitClaimants(g gang, firstWithNIC int, inClique bool) {
	for i := range g.pods {
		pod := g.pod(d.host, i)
		pod.Spec.ResourceClaims = []corev1.PodResourceClaim{{Name: "devices", ResourceClaimTemplateName: new("template")}}
		// KAI would otherwise try the pods in the order of their random UIDs. Volcano goes by their indexes.
		metav1.SetMetaDataLabel(&pod.ObjectMeta, "kai.scheduler/task-priority", fmt.Sprint(g.pods-i))
		d.create(pod)
		claim := &resourceapi.ResourceClaim{ObjectMeta: metav1.ObjectMeta{Name: pod.Name,
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(pod, corev1.SchemeGroupVersion.WithKind("Pod"))}}}
		asked := &claim.Spec.Devices
		asked.Requests = []resourceapi.DeviceRequest{{Name: "gpu", Exactly: &resourceapi.ExactDeviceRequest{DeviceClassName: gpuDriver}}}
		if i >= firstWithNIC {
			asked.Requests = append(asked.Requests, resourceapi.DeviceRequest{Name: "nic", Exactly: &resourceapi.ExactDeviceRequest{DeviceClassName: nicDriver}})
			asked.Constraints = []resourceapi.DeviceConstraint{{MatchAttribute: new(resourceapi.FullyQualifiedName(pcieRoot))}}
		}
		d.create(claim)
		before := pod.DeepCopy()
		pod.Status.ResourceClaimStatuses = []corev1.PodResourceClaimStatus{{Name: "devices", ResourceClaimName: &claim.Name}}
		require.NoError(d.t, d.client.Status().Patch(d.ctx, pod, client.MergeFrom(before)))
	}
	group := d.host.podGroup(g)
	if inClique && d.host.name() == "kai" {
		group.Object["spec"].(fields)["topologyConstraint"] = fields{"topology": "nvlink", "requiredTopologyLevel": cliqueLabel}
	} else if inClique {
		group.SetAnnotations(map[string]string{"volcano.sh/device-topology": inOneFabric})
	}
	d.create(group)
}

// bindRequests does what KAI's binder would: it writes each new request's allocation to its claim, unless that has one,
// and then binds the pod. The request fails if the API server refuses the bind.
func (d *draCluster) bindRequests() {
	if d.host.name() != "kai" {
		return
	}
	requests := &unstructured.UnstructuredList{Object: fields{"apiVersion": kaiBinding, "kind": "BindRequestList"}}
	require.NoError(d.t, d.client.List(d.ctx, requests))
	for _, request := range requests.Items {
		if phase := fieldAt(request.Object, "status", "phase"); phase == "Succeeded" || phase == "Failed" {
			continue
		}
		pod, err := d.api.CoreV1().Pods(namespace).Get(d.ctx, request.GetName(), metav1.GetOptions{})
		require.NoError(d.t, err)
		var allocation resourceapi.AllocationResult
		planned := items(request.Object, "spec", "resourceClaimAllocations")[0]["allocation"]
		require.NotNil(d.t, planned, "the allocation of %s", pod.Name)
		require.NoError(d.t, runtime.DefaultUnstructuredConverter.FromUnstructured(planned.(fields), &allocation))
		require.NoError(d.t, retry.RetryOnConflict(retry.DefaultRetry, func() error {
			claim, err := d.api.ResourceV1().ResourceClaims(namespace).Get(d.ctx, pod.Name, metav1.GetOptions{})
			if err == nil && claim.Status.Allocation == nil {
				claim.Status.Allocation = &allocation
				claim.Status.ReservedFor = []resourceapi.ResourceClaimConsumerReference{{Resource: "pods", Name: pod.Name, UID: pod.UID}}
				_, err = d.api.ResourceV1().ResourceClaims(namespace).UpdateStatus(d.ctx, claim, metav1.UpdateOptions{})
			}
			return err
		}))
		status := fields{"phase": "Succeeded"}
		if d.bind(pod.Name, fieldAt(request.Object, "spec", "selectedNode").(string)) != nil {
			status = fields{"phase": "Failed", "failedAttempts": 100}
		}
		request.Object["status"] = status
		require.NoError(d.t, d.client.Status().Update(d.ctx, &request))
	}
}

func (d *draCluster) bind(pod, node string, dryRun ...string) error {
	return d.api.CoreV1().Pods(namespace).Bind(d.ctx, &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: pod},
		Target: corev1.ObjectReference{Kind: "Node", Name: node}}, metav1.CreateOptions{DryRun: dryRun})
}

// refuse has the API server deny the writes to a subresource for which the CEL expression holds, until lift.
func (d *draCluster) refuse(name, group, subresource, expression string) (lift func()) {
	const version = "admissionregistration.k8s.io/v1"
	binding := object(version, "ValidatingAdmissionPolicyBinding", name, fields{"policyName": name, "validationActions": []string{"Deny"}})
	d.createForNow(object(version, "ValidatingAdmissionPolicy", name, fields{
		"matchConstraints": fields{"resourceRules": []fields{{"apiGroups": []string{group}, "apiVersions": []string{"v1"},
			"operations": []string{"CREATE", "UPDATE"}, "resources": []string{subresource}}}},
		"validations": []fields{{"expression": "!(" + expression + ")", "message": "the test refuses it"}}}))
	d.createForNow(binding)
	return func() { require.NoError(d.t, d.client.Delete(d.ctx, binding)) }
}

// boundNodes returns the node of each bound pod, once KAI's requests have been served.
func (d *draCluster) boundNodes() map[string]string {
	d.bindRequests()
	nodes := map[string]string{}
	for _, pod := range d.pods() {
		if pod.Spec.NodeName != "" {
			nodes[pod.Name] = pod.Spec.NodeName
		}
	}
	return nodes
}

// awaitClaimed returns the cliques of a gang once it is bound. It checks that each pod's claim is reserved for it, and
// has the devices that it asks for, on its node and on one root.
func (d *draCluster) awaitClaimed(g gang) (cliques []string) {
	d.t.Helper()
	d.await("every pod of "+g.name+" to be bound", func() bool { return g.placed(d.boundNodes()) == g.pods })
	nodes := d.boundNodes()
	for i := range g.pods {
		claim, err := d.api.ResourceV1().ResourceClaims(namespace).Get(d.ctx, g.podName(i), metav1.GetOptions{})
		require.NoError(d.t, err)
		devices := devicesOf(claim.Status.Allocation)
		require.Len(d.t, devices, len(claim.Spec.Devices.Requests), "the devices of %s", claim.Name)
		require.Len(d.t, claim.Status.ReservedFor, 1)
		assert.Equal(d.t, claim.OwnerReferences[0].UID, claim.Status.ReservedFor[0].UID)
		for _, device := range devices {
			assert.Contains(d.t, device, "/"+nodes[claim.Name]+"/")
			assert.Equal(d.t, d.roots[devices[0]], d.roots[device], "the roots of %v", devices)
		}
		cliques = append(cliques, d.cliques[nodes[claim.Name]])
	}
	return slices.Compact(slices.Sorted(slices.Values(cliques)))
}
