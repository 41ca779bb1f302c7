package dra

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

// settledNodes are the only ones for a pod that asks for all devices.
var settledNodes = &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
	MatchExpressions: []corev1.NodeSelectorRequirement{{Key: unsettledLabel, Operator: corev1.NodeSelectorOpDoesNotExist}}}}}

// A request is an exact request of a claim, or one alternative.
type request struct {
	name string // "gpu", or "gpu/large"
	resourceapi.ExactDeviceRequest
}

func (r request) stem() string {
	stem, _, _ := strings.Cut(r.name, "/")
	return stem
}

// requestsOf returns the claim's requests and alternatives, in order.
func requestsOf(claim *resourceapi.ResourceClaim) (requests []request) {
	for _, each := range claim.Spec.Devices.Requests {
		if each.Exactly != nil {
			requests = append(requests, request{each.Name, *each.Exactly})
		}
		for _, sub := range each.FirstAvailable {
			requests = append(requests, request{each.Name + "/" + sub.Name, resourceapi.ExactDeviceRequest{
				DeviceClassName: sub.DeviceClassName, Selectors: sub.Selectors, AllocationMode: sub.AllocationMode,
				Count: sub.Count, Tolerations: sub.Tolerations, Capacity: sub.Capacity}})
		}
	}
	return requests
}

func sharedName(claim *resourceapi.ResourceClaim) string { return claim.Namespace + "/" + claim.Name }

// prefixOf returns what the core's names of a claim's requests begin with. Pods whose claims come from the same
// templates get the same names, and so are alike. No name in Kubernetes has a colon.
func prefixOf(claim podClaim, isShared bool) string {
	if isShared {
		return "shared:" + claim.Name + ":"
	}
	return claim.name + ":"
}

func (j *jobClaims) convertClaim(c *claimant, claim podClaim, isShared bool) (converted gangfit.DeviceClaim, err error) {
	requests, prefix := requestsOf(claim.ResourceClaim), prefixOf(claim, isShared)
	if err := j.checkSupported(claim.ResourceClaim, requests); err != nil {
		return converted, err
	}
	selectors := make([]*selector, len(requests))
	for i, each := range requests {
		class, err := j.host.Classes.Get(each.DeviceClassName)
		if err != nil {
			return converted, translate.UnsupportedError(err.Error())
		}
		if selectors[i], err = j.selectorFor(claim.Namespace, class.Spec.Selectors, each.Selectors); err != nil {
			return converted, err
		}
		j.selected.Insert(selectors[i].attribute)
		one, err := convertRequest(each, selectors[i])
		if err != nil {
			return converted, err
		}
		if one.Name = prefix + each.name; one.All && !slices.Contains(c.nodes, settledNodes) {
			c.nodes = append(c.nodes, settledNodes)
		}
		converted.Requests = append(converted.Requests, one)
	}
	for _, constraint := range claim.Spec.Devices.Constraints {
		converted.Constraints = append(converted.Constraints, j.convertConstraint(constraint, prefix))
	}
	if isShared {
		converted.SharedAs = sharedName(claim.ResourceClaim)
		return converted, nil
	}
	return converted, j.bindRules(c, requests, selectors, converted.Requests)
}

func (j *jobClaims) checkSupported(claim *resourceapi.ResourceClaim, requests []request) error {
	most, total := map[string]int64{}, int64(0) // by stem
	for _, each := range requests {
		switch {
		case isTrue(each.AdminAccess):
			return translate.UnsupportedError("it asks for admin access")
		case each.Capacity != nil:
			return translate.UnsupportedError("it asks for consumable capacity")
		case each.name != each.stem() && !j.features.PrioritizedList:
			return translate.UnsupportedError("it has alternatives, which the host has off")
		}
		most[each.stem()] = max(most[each.stem()], min(each.Count, resourceapi.AllocationResultsMaxSize+1))
	}
	for _, count := range most {
		total += count
	}
	if len(requests) == 0 || len(most) < len(claim.Spec.Devices.Requests) {
		return translate.UnsupportedError("it has no request, or one of an unknown kind")
	}
	if total > resourceapi.AllocationResultsMaxSize {
		return translate.UnsupportedError("it may ask for more devices than one claim can have")
	}
	for _, constraint := range claim.Spec.Devices.Constraints {
		if constraint.MatchAttribute == nil && (constraint.DistinctAttribute == nil || !j.features.ConsumableCapacity) {
			return translate.UnsupportedError("it has a constraint that the host does not know")
		}
	}
	return nil
}

func convertRequest(from request, s *selector) (gangfit.DeviceRequest, error) {
	converted := gangfit.DeviceRequest{Selector: []gangfit.LabelRequirement{{Key: s.attribute, Operator: gangfit.LabelExists}}}
	switch from.AllocationMode {
	case resourceapi.DeviceAllocationModeExactCount:
		converted.Count = int32(from.Count)
	case resourceapi.DeviceAllocationModeAll:
		if s.summary.anyCounters { // Kubernetes' allocator cannot check such an allocation
			return converted, translate.UnsupportedError("it asks for all devices, and some consume counters")
		}
		converted.All = true
	default:
		return converted, translate.UnsupportedError("it has an unknown allocation mode")
	}
	for _, toleration := range from.Tolerations {
		if toleration.Effect == "" || bars(toleration.Effect) {
			converted.Tolerations = append(converted.Tolerations, gangfit.Toleration{Key: toleration.Key, Value: toleration.Value,
				Operator: gangfit.TolerationOperator(toleration.Operator), Effect: gangfit.TaintEffect(toleration.Effect)})
		}
	}
	return converted, nil
}

func (j *jobClaims) convertConstraint(from resourceapi.DeviceConstraint, prefix string) (converted gangfit.DeviceConstraint) {
	if converted.Distinct = from.MatchAttribute == nil; converted.Distinct {
		converted.Attribute = string(*from.DistinctAttribute)
	} else {
		converted.Attribute = string(*from.MatchAttribute)
	}
	for _, name := range from.Requests {
		converted.Requests = append(converted.Requests, prefix+name)
	}
	j.wantsChanged = j.wantsChanged || j.attributes[converted.Attribute].IsZero()
	j.attributes[converted.Attribute] = j.lastUsed
	return converted
}

// A boundResource is a resource as a device rule names it, and the one that stands for it in the core.
type boundResource struct{ named, inCore string }

// bindRules gives a resource to each request that a device rule of the pod binds, and to its alternatives.
func (j *jobClaims) bindRules(c *claimant, requests []request, selectors []*selector, converted []gangfit.DeviceRequest) error {
	for _, resource := range slices.Concat(c.DeviceDomain.Resources, c.subGroup.Fabric.Resources) {
		for _, first := range requests {
			if !j.host.standsFor(first.DeviceClassName, resource) {
				continue
			}
			all := summary{drivers: sets.New[string]()}
			for i, each := range requests {
				if each.stem() == first.stem() {
					all.add(*selectors[i].summary)
				}
			}
			if len(all.drivers) > 1 || all.anyRemote {
				return translate.UnsupportedError("a device policy binds only the devices of one driver that are each on one node")
			}
			driver, _ := all.drivers.PopAny() // with none, no device matches anyway
			for i, each := range requests {
				if each.stem() == first.stem() {
					converted[i].Resource = resourceOf(driver)
				}
			}
			c.bound = append(c.bound, boundResource{resource, resourceOf(driver)})
		}
	}
	return nil
}

// standsFor reports whether a device policy that names the resource means the devices of the class.
func (h *Host) standsFor(className, resource string) bool {
	// By custom the class gpu.nvidia.com has nvidia.com/gpu. Its field says so only where the API server keeps that.
	if kind, vendor, _ := strings.Cut(className, "."); resource == vendor+"/"+kind || resource == resourceapi.ResourceDeviceClassPrefix+className {
		return true
	}
	class, err := h.Classes.Get(className)
	return err == nil && class.Spec.ExtendedResourceName != nil && *class.Spec.ExtendedResourceName == resource
}

func (h *Host) asksFor(claim *resourceapi.ResourceClaim, resource string) bool {
	return slices.ContainsFunc(requestsOf(claim), func(each request) bool { return h.standsFor(each.DeviceClassName, resource) })
}

// MayClaim reports whether a claim of the pod asks for devices that a device policy means by the resource. It is
// also true while a claim is missing, so that the pod cannot slip past a policy. The host may be nil.
func (h *Host) MayClaim(pod *corev1.Pod, resource string) bool {
	if h == nil {
		return false
	}
	claims, err := h.claimsOf(pod)
	return err != nil || slices.ContainsFunc(claims, func(claim podClaim) bool { return h.asksFor(claim.ResourceClaim, resource) })
}
