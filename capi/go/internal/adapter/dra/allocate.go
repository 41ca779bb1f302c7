package dra

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/dynamic-resource-allocation/structured"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// pinAttribute numbers the request that a device is planned for, on the copies that the allocator sees.
const pinAttribute = "gangfit.github.io/request"

// An Allocation is what one claim of a pod is to be bound with.
type Allocation struct {
	PodClaim string // the name by which the pod knows the claim
	Claim    *resourceapi.ResourceClaim
	Result   *resourceapi.AllocationResult
	IsNew    bool // the claim does not have it yet
}

// A Planned is a pod, its node, and the devices that a plan has for its claims.
type Planned struct {
	Pod     *corev1.Pod
	Node    *corev1.Node
	Devices []gangfit.DeviceUse

	Replace   bool // the host has just made its own allocations for the pod, which do not count
	Pipelined bool // the pod will not be bound in this session, so others may still have its devices
}

// Allocate returns an allocation for each of a pod's claims, and changes nothing. Kubernetes' allocator builds the
// new ones, from slices in which it can choose only the planned device for each request. So it checks the
// selectors, constraints, taints and counters once more, and that each device is free in the host's tracker.
func (in *Inventory) Allocate(planned Planned) (_ []Allocation, err error) {
	defer func() { // the host's event handlers call this, and a panic there would stop all scheduling
		if panicked := recover(); panicked != nil {
			err = fmt.Errorf("panic: %v", panicked)
		}
	}()
	host := in.host()
	if host == nil || !in.poolsRead {
		return nil, errors.New("its claims were not planned in this session")
	}
	claims, err := host.claimsOf(planned.Pod)
	taken := sets.New[structured.DeviceID]()
	if err == nil && !planned.Pipelined {
		taken, err = host.takenDevices()
	}
	if err != nil {
		return nil, err
	}
	allocations, pins := make([]Allocation, len(claims)), pins{devices: map[*device]int64{}}
	var open []*resourceapi.ResourceClaim
	for i, claim := range claims {
		own, result := usesOf(claim, planned.Devices), host.allocationOf(claim.ResourceClaim)
		if inFlight := host.InFlight(claim.ResourceClaim); planned.Replace && inFlight != nil {
			result = inFlight
		} else if planned.Replace && len(own) > 0 && len(claim.Status.ReservedFor) <= 1 {
			for _, d := range in.devicesOf(claim.Status.Allocation) {
				taken.Delete(d.id)
			}
			result = nil
		}
		allocations[i] = Allocation{claim.name, claim.ResourceClaim, result, result == nil || claim.Status.Allocation == nil}
		if result == nil {
			open = append(open, pins.add(in, claim.ResourceClaim, own))
		} else if result.NodeSelector != nil && !newReach(nil, result.NodeSelector, nil).has(planned.Node) {
			return nil, fmt.Errorf("claim %s has been allocated for other nodes", claim.Name)
		}
	}
	results, err := in.runAllocator(host, planned.Node, open, pins, taken)
	if err != nil {
		return nil, err
	}
	for i := range allocations {
		if allocations[i].Result == nil {
			allocations[i].Result, results = &results[0], results[1:]
		}
	}
	return allocations, nil
}

// usesOf returns the planned devices of one claim, by the names of its requests.
func usesOf(claim podClaim, all []gangfit.DeviceUse) map[string][]gangfit.DeviceUse {
	own := map[string][]gangfit.DeviceUse{}
	for _, use := range all {
		if name, isOwn := strings.CutPrefix(use.Request, prefixOf(claim, use.SharedClaim != "")); isOwn && !strings.Contains(name, ":") {
			own[name] = append(own[name], use)
		}
	}
	return own
}

// planned returns the device of a plan, or nil if it has gone. Only a pool's name may have slashes.
func (in *Inventory) planned(use gangfit.DeviceUse) *device {
	driver, rest, _ := strings.Cut(use.ID, "/")
	last := strings.LastIndex(rest, "/")
	return in.find(driver, rest[:max(last, 0)], rest[last+1:])
}

// pins tie each planned device to one request.
type pins struct {
	requests int64
	devices  map[*device]int64 // the number of the request, from 1
}

// add returns a copy of the claim whose requests select only their planned devices. It lacks the alternatives
// that the plan has passed over.
func (p *pins) add(in *Inventory, claim *resourceapi.ResourceClaim, uses map[string][]gangfit.DeviceUse) *resourceapi.ResourceClaim {
	pin := func(name string, selectors *[]resourceapi.DeviceSelector) {
		p.requests++
		for _, use := range uses[name] {
			if d := in.planned(use); d != nil {
				p.devices[d] = p.requests
			}
		}
		domain, attribute, _ := strings.Cut(pinAttribute, "/")
		*selectors = slices.Insert(*selectors, 0, resourceapi.DeviceSelector{CEL: &resourceapi.CELDeviceSelector{
			Expression: fmt.Sprintf("device.attributes[%q].%s == %d", domain, attribute, p.requests)}})
	}
	pinned := claim.DeepCopy()
	for i := range pinned.Spec.Devices.Requests {
		each := &pinned.Spec.Devices.Requests[i]
		if each.Exactly != nil {
			pin(each.Name, &each.Exactly.Selectors)
		}
		if len(each.FirstAvailable) > 0 {
			isChosen := func(sub resourceapi.DeviceSubRequest) bool { return len(uses[each.Name+"/"+sub.Name]) > 0 }
			chosen := max(0, slices.IndexFunc(each.FirstAvailable, isChosen)) // with none, the first finds no device
			each.FirstAvailable = each.FirstAvailable[chosen : chosen+1]
			pin(each.Name+"/"+each.FirstAvailable[0].Name, &each.FirstAvailable[0].Selectors)
		}
	}
	return pinned
}

func (in *Inventory) runAllocator(host *Host, node *corev1.Node, claims []*resourceapi.ResourceClaim, pins pins,
	taken sets.Set[structured.DeviceID]) ([]resourceapi.AllocationResult, error) {
	if len(claims) == 0 {
		return nil, nil
	}
	pools := sets.New[*pool]()
	for d := range pins.devices {
		pools.Insert(in.pools[poolKey{d.id.Driver.String(), d.id.Pool.String()}])
	}
	var shown []*resourceapi.ResourceSlice
	for p := range pools {
		shown = append(shown, p.narrowed(pins, taken)...)
	}
	ctx, cancel := context.WithTimeout(context.Background(), in.session.Timeout)
	defer cancel()
	state := structured.AllocatedState{AllocatedDevices: taken, AllocatedSharedDeviceIDs: sets.New[structured.SharedDeviceID](),
		AggregatedCapacity: structured.NewConsumedCapacityCollection()}
	allocator, err := structured.NewAllocator(ctx, host.Features, state, host.Classes, shown, in.programs)
	if err != nil {
		return nil, err
	}
	results, err := allocator.Allocate(ctx, node, claims)
	if err == nil && len(results) != len(claims) {
		err = errors.New("the planned devices are no longer free, or do not suit its claims")
	}
	return results, err
}

// narrowed returns copies of all the pool's slices, since it is incomplete without one. They have the planned
// devices, and the taken ones that consume counters.
func (p *pool) narrowed(pins pins, taken sets.Set[structured.DeviceID]) (shown []*resourceapi.ResourceSlice) {
	for _, slice := range p.slices {
		narrow := *slice
		narrow.Spec.Devices = nil
		for _, spec := range slice.Spec.Devices {
			d := p.devices[spec.Name]
			if d == nil || pins.devices[d] == 0 && (len(spec.ConsumesCounters) == 0 || !taken.Has(d.id)) {
				continue
			}
			attributes := map[resourceapi.QualifiedName]resourceapi.DeviceAttribute{}
			maps.Copy(attributes, spec.Attributes)
			attributes[pinAttribute] = resourceapi.DeviceAttribute{IntValue: new(pins.devices[d])}
			spec.Attributes = attributes
			narrow.Spec.Devices = append(narrow.Spec.Devices, spec)
		}
		shown = append(shown, &narrow)
	}
	return shown
}
