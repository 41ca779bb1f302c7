package dra

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/dynamic-resource-allocation/resourceclaim"
	"k8s.io/dynamic-resource-allocation/structured"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/mirror"
)

const (
	// A claim stays allocated for a moment after its pod has gone. Its devices count as releasing for at most this
	// long, so that no further victims are chosen in their place.
	releaseLag = time.Minute
	// runningRequest names the request of every device that is in use. The core only needs it to have a name.
	runningRequest = "allocated"
)

// takenDevices returns the devices that claims have, or will once the binds under way are done.
func (h *Host) takenDevices() (taken sets.Set[structured.DeviceID], err error) {
	const tries = 100 // the tracker fails if a claim changes while it reads
	for range tries {
		if taken, err = h.Claims.ListAllAllocatedDevices(); err == nil {
			break
		}
	}
	return taken, err
}

func (h *Host) allocationOf(claim *resourceapi.ResourceClaim) *resourceapi.AllocationResult {
	if claim.Status.Allocation != nil {
		return claim.Status.Allocation
	}
	return h.InFlight(claim)
}

// A podClaim is a claim under the name by which a pod knows it.
type podClaim struct {
	name string
	*resourceapi.ResourceClaim
}

// claimsOf returns the pod's claims. After an error it returns those that it could look up.
func (h *Host) claimsOf(pod *corev1.Pod) (claims []podClaim, fault error) {
	for i := range pod.Spec.ResourceClaims {
		name, mustBeOwned, err := resourceclaim.Name(pod, &pod.Spec.ResourceClaims[i])
		var claim *resourceapi.ResourceClaim
		if err == nil && name != nil {
			claim, err = h.Claims.Get(pod.Namespace, *name)
		}
		if err == nil && claim != nil && mustBeOwned {
			err = resourceclaim.IsForPod(pod, claim)
		}
		if fault = cmp.Or(fault, err); err == nil && claim != nil {
			claims = append(claims, podClaim{pod.Spec.ResourceClaims[i].Name, claim})
		}
	}
	return claims, fault
}

// readUsage brings the tenants up to date. It costs by the taken devices, and by the pods of the nodes that have
// changed since the last call of the session. The devices of the kept claims count as those of no pod, since the job
// that is being planned keeps them whichever of their pods leave.
func (in *Inventory) readUsage(host *Host, kept sets.Set[types.UID]) (err error) {
	if !kept.Equal(in.kept) {
		in.kept, in.usageRead, in.staleNodes = kept, false, sets.KeySet(in.nodes)
	}
	if in.usageRead {
		return nil
	}
	for name := range in.staleNodes {
		if view := in.nodes[name]; view != nil {
			in.readPods(host, view)
		}
	}
	clear(in.staleNodes)
	if in.taken, err = host.takenDevices(); err != nil {
		return err
	}
	maps.DeleteFunc(in.leavingSince, func(id structured.DeviceID, seen time.Time) bool {
		return !in.taken.Has(id) || in.holders[id] == 0 && in.lastUsed.Sub(seen) > releaseLag
	})
	ofNoPod := map[string][]*device{}
	for id := range in.taken {
		if in.holders[id] > 0 {
			continue
		}
		if d := in.find(id.Driver.String(), id.Pool.String(), id.Device.String()); d != nil {
			node := in.firstNodeOf(d)
			ofNoPod[node] = append(ofNoPod[node], d)
		}
	}
	for name, view := range in.nodes {
		in.setTenants(name, &view.ofNoPod, in.tenantsOfNoPod(ofNoPod[name]))
	}
	in.usageRead = true
	return nil
}

// readPods makes a tenant of each pod on the node that has devices there.
func (in *Inventory) readPods(host *Host, view *nodeView) {
	for _, id := range view.held {
		in.holders[id]--
	}
	view.held = nil
	var tenants []mirror.Tenant
	for pod := range host.PodsOn(view.object.Name) {
		claims, _ := host.claimsOf(pod.Object) // the devices of a claim that it misses count as those of no pod
		tenant := mirror.Tenant{Name: pod.ID, Leaving: pod.Leaving}
		for _, claim := range claims {
			for _, d := range in.devicesOf(host.allocationOf(claim.ResourceClaim)) {
				isRepeated := slices.ContainsFunc(tenant.Devices, func(use gangfit.DeviceUse) bool { return use.ID == d.coreID })
				if delete(in.leavingSince, d.id); isRepeated || in.kept.Has(claim.UID) || !d.reach.has(view.object) {
					continue
				}
				use := gangfit.DeviceUse{ID: d.coreID, Request: runningRequest}
				if len(claim.Status.ReservedFor) > 1 {
					use.SharedClaim = sharedName(claim.ResourceClaim)
				}
				tenant.Devices, view.held = append(tenant.Devices, use), append(view.held, d.id)
				in.holders[d.id]++
				if pod.Leaving {
					in.leavingSince[d.id] = in.lastUsed
				}
			}
		}
		if len(tenant.Devices) > 0 {
			tenants = append(tenants, tenant)
		}
	}
	slices.SortFunc(tenants, func(a, b mirror.Tenant) int { return cmp.Compare(a.Name, b.Name) })
	in.setTenants(view.object.Name, &view.ofPods, tenants)
}

// devicesOf returns the known devices that an allocation, which may be nil, keeps from other claims.
func (in *Inventory) devicesOf(allocation *resourceapi.AllocationResult) (devices []*device) {
	if allocation == nil {
		return nil
	}
	for _, result := range allocation.Devices.Results {
		if d := in.find(result.Driver, result.Pool, result.Device); d != nil && !isTrue(result.AdminAccess) && result.ShareID == nil {
			devices = append(devices, d)
		}
	}
	return devices
}

// firstNodeOf returns a node that reaches the device. One use anywhere takes a remote device from all.
func (in *Inventory) firstNodeOf(d *device) string {
	first := d.reach.node
	if first == "" {
		for name, view := range in.nodes {
			if (first == "" || name < first) && d.reach.has(view.object) {
				first = name
			}
		}
	}
	return first
}

// tenantsOfNoPod returns a tenant for the devices that are coming free, and one for the others, if there are any.
func (in *Inventory) tenantsOfNoPod(devices []*device) []mirror.Tenant {
	if len(devices) == 0 {
		return nil
	}
	slices.SortFunc(devices, func(a, b *device) int { return cmp.Compare(a.coreID, b.coreID) })
	tenants := []mirror.Tenant{{Name: "claims of no pod"}, {Name: "claims of pods that have left", Leaving: true}}
	for _, d := range devices {
		tenant := &tenants[0]
		if _, isLeaving := in.leavingSince[d.id]; isLeaving {
			tenant = &tenants[1]
		}
		tenant.Devices = append(tenant.Devices, gangfit.DeviceUse{ID: d.coreID, Request: runningRequest})
	}
	return slices.DeleteFunc(tenants, func(tenant mirror.Tenant) bool { return len(tenant.Devices) == 0 })
}

func (in *Inventory) setTenants(node string, known *[]mirror.Tenant, tenants []mirror.Tenant) {
	if len(*known)+len(tenants) > 0 && !reflect.DeepEqual(*known, tenants) {
		*known = tenants
		in.changedNodes.Insert(node)
	}
}

// AreFree reports whether none of the planned devices was taken at the last call of [Inventory.Describe].
func (in *Inventory) AreFree(uses []gangfit.DeviceUse) bool {
	return in.noneTaken(uses, in.taken)
}

// AreFreeFor reports whether the host's tracker has each of a pod's planned devices as free now, or as allocated to
// a claim of that pod. It costs by the taken devices.
func (in *Inventory) AreFreeFor(pod *corev1.Pod, uses []gangfit.DeviceUse) bool {
	host := in.host()
	taken, err := host.takenDevices()
	claims, _ := host.claimsOf(pod) // a missing claim has no devices
	for _, claim := range claims {
		for _, d := range in.devicesOf(host.allocationOf(claim.ResourceClaim)) {
			taken.Delete(d.id)
		}
	}
	return err == nil && in.noneTaken(uses, taken)
}

// noneTaken reports whether each planned device still exists, and is not among the taken ones.
func (in *Inventory) noneTaken(uses []gangfit.DeviceUse, taken sets.Set[structured.DeviceID]) bool {
	return !slices.ContainsFunc(uses, func(use gangfit.DeviceUse) bool {
		d := in.planned(use)
		return d == nil || taken.Has(d.id)
	})
}
