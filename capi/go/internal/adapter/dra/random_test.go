package dra

// Random slices and claims, one pod at a time, against Kubernetes' own allocator.

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/dynamic-resource-allocation/cel"
	"k8s.io/dynamic-resource-allocation/structured"

	"github.com/gangfit/gangfit/capi/go/internal/adapter/adaptertest/dratest"
)

const (
	randomWorlds = 300
	podsPerWorld = 8
)

var (
	randomNodes = []string{"n0", "n1", "n2"}
	programs    = cel.NewCache(compiledSelectors, cel.Features{})
)

// A dealer makes the random objects of one world.
type dealer struct {
	*rand.Rand
	*world
	partitioned bool // its GPUs have partitions
	named       []*resourceapi.ResourceClaim
}

func (d *dealer) oneIn(n int) bool { return d.IntN(n) == 0 }

func pick[T any](d *dealer, from ...T) T { return from[d.IntN(len(from))] }

func (d *dealer) device(name string) resourceapi.Device {
	device := resourceapi.Device{Name: name,
		Attributes: map[resourceapi.QualifiedName]resourceapi.DeviceAttribute{
			"model": {StringValue: new(pick(d, "a", "a", "b"))}, "numa": {IntValue: new(d.Int64N(2))}},
		Capacity: map[resourceapi.QualifiedName]resourceapi.DeviceCapacity{"memory": {Value: resource.MustParse(pick(d, "40Gi", "80Gi"))}}}
	switch d.IntN(8) {
	case 0: // it has no root
	case 1:
		device.Attributes[dratest.Root] = resourceapi.DeviceAttribute{IntValue: new(int64(0))} // which is not "0"
	default:
		device.Attributes[dratest.Root] = resourceapi.DeviceAttribute{StringValue: new(pick(d, "0", "1"))}
	}
	if d.oneIn(6) {
		device.Taints = []resourceapi.DeviceTaint{{Key: pick(d, "hot", "old"), Value: pick(d, "", "very"),
			Effect: pick(d, resourceapi.DeviceTaintEffectNoSchedule, resourceapi.DeviceTaintEffectNoExecute, resourceapi.DeviceTaintEffectNone)}}
	}
	return device
}

func (d *dealer) addSlice(driver, pool string, devices int) *resourceapi.ResourceSlice {
	slice := &resourceapi.ResourceSlice{Spec: resourceapi.ResourceSliceSpec{Driver: driver,
		Pool: resourceapi.ResourcePool{Name: pool, Generation: 2, ResourceSliceCount: 1}}}
	slice.Name = fmt.Sprint("slice-", len(d.slices))
	for i := range devices {
		slice.Spec.Devices = append(slice.Spec.Devices, d.device(fmt.Sprint("d", i)))
	}
	d.slices = append(d.slices, slice)
	return slice
}

func inRack(rack string) *corev1.NodeSelector {
	return &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
		MatchExpressions: []corev1.NodeSelectorRequirement{{Key: "rack", Operator: corev1.NodeSelectorOpIn, Values: []string{rack}}}}}}
}

func (d *dealer) addSlices() {
	for _, node := range randomNodes {
		d.nodes[node].Labels["rack"] = pick(d, "r0", "r1")
		gpus, nics := d.addSlice(dratest.GPU, node+"/gpus", 2+d.IntN(4)), d.addSlice(dratest.NIC, node+"/nics", d.IntN(4))
		gpus.Spec.NodeName, nics.Spec.NodeName = &node, &node
		if d.partitioned {
			d.addCounters(gpus)
		}
		if d.oneIn(10) { // an older generation, or a pool that lacks a slice
			old := d.addSlice(dratest.NIC, node+"/nics", 3)
			old.Spec.NodeName, old.Spec.Pool.Generation, old.Spec.Pool.ResourceSliceCount = &node, pick[int64](d, 1, 3), 2
		}
	}
	switch network := d.addSlice(dratest.NIC, "network", d.IntN(4)); d.IntN(3) {
	case 0:
		network.Spec.AllNodes = new(true)
	case 1:
		network.Spec.NodeSelector = inRack("r0")
	default:
		network.Spec.PerDeviceNodeSelection = new(true)
		for i := range network.Spec.Devices {
			if device := &network.Spec.Devices[i]; d.oneIn(2) {
				device.NodeName = new(pick(d, randomNodes...))
			} else {
				device.NodeSelector = inRack(pick(d, "r0", "r1"))
			}
		}
	}
}

// addCounters makes the devices overlapping partitions of two cards.
func (d *dealer) addCounters(devices *resourceapi.ResourceSlice) {
	amounts := func(slots int) map[string]resourceapi.Counter {
		return map[string]resourceapi.Counter{"memory": {Value: resource.MustParse(fmt.Sprint(10*slots, "Gi"))},
			"cores": {Value: resource.MustParse(fmt.Sprint(250*slots, "m"))}}
	}
	sets := d.addSlice(dratest.GPU, devices.Spec.Pool.Name, 0)
	sets.Spec.NodeName, sets.Spec.Pool.ResourceSliceCount, devices.Spec.Pool.ResourceSliceCount = devices.Spec.NodeName, 2, 2
	sets.Spec.SharedCounters = []resourceapi.CounterSet{{Name: "card0", Counters: amounts(4)}, {Name: "card1", Counters: amounts(4)}}
	for i := range devices.Spec.Devices {
		devices.Spec.Devices[i].ConsumesCounters = []resourceapi.DeviceCounterConsumption{
			{CounterSet: pick(d, "card0", "card0", "card1"), Counters: amounts(1 + d.IntN(4))}}
	}
}

func (d *dealer) subRequest(name string, mayBeAll bool) resourceapi.DeviceSubRequest {
	request := resourceapi.DeviceSubRequest{Name: name, DeviceClassName: pick(d, dratest.GPU, dratest.NIC),
		AllocationMode: resourceapi.DeviceAllocationModeExactCount, Count: pick[int64](d, 1, 1, 1, 2)}
	own := fmt.Sprintf("device.attributes[%q]", request.DeviceClassName)
	if d.oneIn(2) {
		request.Selectors = dratest.Selectors(pick(d, own+`.model == "a"`, own+`.numa == 1 || `+own+`.model != "a"`,
			fmt.Sprintf(`device.capacity[%q].memory.compareTo(quantity("50Gi")) > 0`, request.DeviceClassName),
			`"pcieRoot" in device.attributes["resource.kubernetes.io"]`))
	}
	if d.oneIn(3) {
		request.Tolerations = []resourceapi.DeviceToleration{pick(d, resourceapi.DeviceToleration{Operator: resourceapi.DeviceTolerationOpExists},
			resourceapi.DeviceToleration{Key: "hot", Operator: resourceapi.DeviceTolerationOpEqual, Value: "very"},
			resourceapi.DeviceToleration{Key: "old", Operator: resourceapi.DeviceTolerationOpExists, Effect: resourceapi.DeviceTaintEffectNoExecute})}
	}
	// Kubernetes' allocator cannot give all of some partitions.
	if mayBeAll && d.oneIn(5) && !d.partitioned && request.DeviceClassName == dratest.GPU {
		request.AllocationMode, request.Count = resourceapi.DeviceAllocationModeAll, 0
	}
	return request
}

// claim returns a new claim. Kubernetes' allocator stops with an error, and does not look further, where a request for
// all devices breaks a constraint. So no claim has both. Nor is such a request a later alternative, for which that
// allocator takes the devices that match the one before.
func (d *dealer) claim(name string) *resourceapi.ResourceClaim {
	claim, constrained := dratest.Claim(name, 0, 0), d.oneIn(2)
	var names []string
	for i := range 1 + d.IntN(2) {
		request := resourceapi.DeviceRequest{Name: fmt.Sprint("r", i)}
		if names = append(names, request.Name); d.oneIn(3) {
			request.FirstAvailable = []resourceapi.DeviceSubRequest{d.subRequest("first", !constrained), d.subRequest("second", false)}
			names[i] += pick(d, "", "", "/first")
		} else {
			sub := d.subRequest("", !constrained)
			request.Exactly = &resourceapi.ExactDeviceRequest{DeviceClassName: sub.DeviceClassName, Selectors: sub.Selectors,
				AllocationMode: sub.AllocationMode, Count: sub.Count, Tolerations: sub.Tolerations}
		}
		claim.Spec.Devices.Requests = append(claim.Spec.Devices.Requests, request)
	}
	if constrained {
		claim.Spec.Devices.Constraints = []resourceapi.DeviceConstraint{{Requests: pick(d, nil, names, names[:1]),
			MatchAttribute: new(pick[resourceapi.FullyQualifiedName](d, dratest.Root, dratest.Root, dratest.GPU+"/numa"))}}
	}
	return claim
}

func (d *dealer) pod(name string) *corev1.Pod {
	claims := []*resourceapi.ResourceClaim{d.claim(name)}
	if d.oneIn(3) && len(d.named) > 0 {
		claims = append(claims, pick(d, d.named...))
	} else if d.oneIn(4) {
		claims = append(claims, d.claim(name+"-more"))
	}
	d.named = append(d.named, claims[0])
	return d.addPod(name, claims...)
}

// kubernetesFits reports whether kube-scheduler's filter would let the pod onto the node, if it saw those slices.
func (w *world) kubernetesFits(pod *corev1.Pod, node string, shown []*resourceapi.ResourceSlice) bool {
	claims, err := w.host().claimsOf(pod)
	w.must(err)
	var open []*resourceapi.ResourceClaim
	for _, claim := range claims {
		if allocation := claim.Status.Allocation; allocation == nil {
			open = append(open, claim.ResourceClaim)
		} else if matches, _ := structured.NodeMatches(w.features, w.nodes[node], "", allocation.NodeSelector == nil, allocation.NodeSelector); !matches {
			return false
		}
	}
	taken, _ := w.tracker.ListAllAllocatedDevices()
	allocator, err := structured.NewAllocator(context.Background(), w.features, structured.AllocatedState{AllocatedDevices: taken}, w.classes, shown, programs)
	w.must(err)
	results, err := allocator.Allocate(context.Background(), w.nodes[node], open)
	if err != nil && !strings.Contains(err.Error(), "is currently being updated") {
		w.t.Fatal(err)
	}
	return len(results) == len(open)
}

// only returns the slices with only the devices that keep accepts, and those that are taken.
func (w *world) only(keep func(id string) bool) (shown []*resourceapi.ResourceSlice) {
	taken, _ := w.tracker.ListAllAllocatedDevices()
	for _, slice := range w.slices {
		slice = slice.DeepCopy()
		slice.Spec.Devices = slices.DeleteFunc(slice.Spec.Devices, func(device resourceapi.Device) bool {
			id := structured.MakeDeviceID(slice.Spec.Driver, slice.Spec.Pool.Name, device.Name)
			return !taken.Has(id) && !keep(id.String())
		})
		shown = append(shown, slice)
	}
	return shown
}

// edited returns copies of the slices with a change to every device.
func (w *world) edited(edit func(*resourceapi.Device)) (shown []*resourceapi.ResourceSlice) {
	for _, slice := range w.slices {
		slice = slice.DeepCopy()
		for i := range slice.Spec.Devices {
			edit(&slice.Spec.Devices[i])
		}
		shown = append(shown, slice)
	}
	return shown
}

// compare plans the pod on one node, checks the answer, and returns its allocations if it fits.
func (d *dealer) compare(pod *corev1.Pod, node string, seen map[string]int) []Allocation {
	job, err := d.describe(1, pod)
	if d.must(err); !job.Root.Pods[0].ClaimsPlanned {
		d.t.Fatalf("%s: its claims were left to the host", pod.Name)
	}
	planned, fits := d.place(job, node), d.kubernetesFits(pod, node, d.slices)
	if planned == nil {
		if seen["refused"]++; fits {
			d.t.Errorf("%s on %s: only Kubernetes finds an allocation for %+v", pod.Name, node, job.Root.Pods[0].Claims)
		}
		if d.kubernetesFits(pod, node, d.edited(func(device *resourceapi.Device) { device.Taints = nil })) {
			seen["refused for a taint"]++
		}
		if d.partitioned && d.kubernetesFits(pod, node, d.edited(func(device *resourceapi.Device) { device.ConsumesCounters = nil })) {
			seen["refused for a counter"]++
		}
		return nil
	}
	allocations, err := d.inventory.Allocate(planned[pod.Name])
	if err != nil {
		d.t.Fatalf("%s on %s: Kubernetes refuses %v: %v", pod.Name, node, planned[pod.Name].Devices, err)
	}
	ours, written := sets.New[string](), sets.New[string]()
	for _, use := range planned[pod.Name].Devices {
		ours.Insert(use.ID)
	}
	for _, each := range allocations {
		noteFeatures(each, seen)
		for _, result := range each.Result.Devices.Results {
			if each.IsNew {
				written.Insert(result.Driver + "/" + result.Pool + "/" + result.Device)
			}
		}
	}
	if !ours.Equal(written) {
		d.t.Errorf("%s on %s: planned %v, but allocated %v", pod.Name, node, planned[pod.Name].Devices, written)
	}
	// Kubernetes' allocator keeps the counters of a device that it then refuses for a taint or a constraint, and so
	// misses some allocations. It has just accepted this one, counters included.
	if seen["placed"]++; !fits && d.partitioned {
		seen["missed by Kubernetes"]++
	} else if !fits || !d.partitioned && !d.kubernetesFits(pod, node, d.only(ours.Has)) {
		d.t.Errorf("%s on %s: only gangfit finds an allocation for %+v: %v", pod.Name, node, job.Root.Pods[0].Claims, planned[pod.Name].Devices)
	}
	return allocations
}

func noteFeatures(allocation Allocation, seen map[string]int) {
	results := allocation.Result.Devices.Results
	has := func(test func(resourceapi.DeviceRequestAllocationResult) bool) bool {
		return slices.ContainsFunc(results, test)
	}
	for feature, isThere := range map[string]bool{
		"shared":             !allocation.IsNew,
		"aligned":            len(allocation.Claim.Spec.Devices.Constraints) > 0 && len(results) > 1,
		"second alternative": has(func(r resourceapi.DeviceRequestAllocationResult) bool { return strings.HasSuffix(r.Request, "/second") }),
		"network-attached":   has(func(r resourceapi.DeviceRequestAllocationResult) bool { return r.Pool == "network" }),
		"all devices": slices.ContainsFunc(requestsOf(allocation.Claim), func(r request) bool {
			return r.Count == 0 && has(func(result resourceapi.DeviceRequestAllocationResult) bool { return result.Request == r.name })
		}),
	} {
		if isThere {
			seen[feature]++
		}
	}
}

// run binds each pod on the last node that fits it. Half of the pods start a new session.
func (d *dealer) run(seen map[string]int) {
	d.addSlices()
	for i := range podsPerWorld {
		if i == 0 || d.oneIn(2) {
			d.open()
		}
		pod, chosen := d.pod(fmt.Sprint("pod-", i)), ""
		var allocations []Allocation
		for _, at := range d.Perm(len(randomNodes)) {
			if own := d.compare(pod, randomNodes[at], seen); own != nil {
				chosen, allocations = randomNodes[at], own
			}
		}
		for _, each := range allocations {
			each.Claim.Status.Allocation = each.Result
			each.Claim.Status.ReservedFor = append(each.Claim.Status.ReservedFor, resourceapi.ResourceClaimConsumerReference{UID: pod.UID})
		}
		if d.inventory.NotePodMoved(pod, chosen); !d.oneIn(5) { // or else it is a pod that the host does not list
			d.placed[chosen] = append(d.placed[chosen], PlacedPod{ID: pod.Name, Object: pod})
		}
	}
}

func TestItFindsAnAllocationExactlyWhenKubernetesDoes(t *testing.T) {
	seen := map[string]int{}
	for seed := range uint64(randomWorlds) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			d := &dealer{Rand: rand.New(rand.NewPCG(seed, 0)), world: newWorld(t, randomNodes...), partitioned: seed%3 == 0}
			d.run(seen)
		})
	}
	t.Log(seen)
	for _, outcome := range []string{"placed", "refused", "refused for a taint", "refused for a counter", "shared", "aligned",
		"second alternative", "network-attached", "all devices"} {
		if seen[outcome] < randomWorlds/10 {
			t.Errorf("only %d cases were %q", seen[outcome], outcome)
		}
	}
	if seen["missed by Kubernetes"] > seen["placed"]/50 {
		t.Errorf("Kubernetes' allocator missed %d allocations", seen["missed by Kubernetes"])
	}
}
