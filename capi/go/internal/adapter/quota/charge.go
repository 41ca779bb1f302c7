package quota

import (
	"strings"

	corev1 "k8s.io/api/core/v1"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// A charge is what some nodes would add to the holds of one queue. It lists only amounts above 0.
type charge struct {
	account          *account
	ofLimit, ofShare gangfit.Resources
}

func (a *Accounts) chargeFor(q *account, nodes []string) charge {
	sum := charge{q, gangfit.Resources{}, gangfit.Resources{}}
	isLimited := func(resource string) bool { _, found := q.Limit[resource]; return found }
	isShared := func(resource string) bool { return a.weighted || a.shared[resource] }
	for _, node := range nodes {
		allocatable := a.source.Allocatable(node)
		if q.nodes[node] || allocatable == nil {
			continue
		}
		own := gangfit.Resources{}
		for queue, requests := range a.source.PodsOn(node) {
			if a.byName[queue].isWithin(q) {
				add(own, requests, 1)
			}
		}
		addRest := func(to gangfit.Resources, resources []string) {
			for _, resource := range resources {
				if rest := allocatable[resource] - own[resource]; rest > 0 {
					to[resource] += rest
				}
			}
		}
		addRest(sum.ofLimit, countedIn(allocatable, isLimited))
		addRest(sum.ofShare, countedIn(allocatable, isShared))
	}
	return sum
}

// countedIn returns the resources in which a rule counts a node: its devices if the rule names any, and
// otherwise its CPU and memory. A quota for eight nodes' GPUs seldom covers all their CPU, and must still
// be enough to hold them.
func countedIn(allocatable gangfit.Resources, isNamed func(resource string) bool) (resources []string) {
	for resource, amount := range allocatable {
		if amount > 0 && isDevice(resource) && isNamed(resource) {
			resources = append(resources, resource)
		}
	}
	if resources == nil {
		return []string{string(corev1.ResourceCPU), string(corev1.ResourceMemory)}
	}
	return resources
}

func isDevice(resource string) bool {
	switch corev1.ResourceName(resource) {
	case corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourcePods, corev1.ResourceEphemeralStorage:
		return false
	}
	return !strings.HasPrefix(resource, corev1.ResourceHugePagesPrefix) &&
		!strings.HasPrefix(resource, corev1.ResourceAttachableVolumesPrefix)
}

// LeastDemand returns a lower bound on the requests of any plan that meets the group.
func LeastDemand(group *gangfit.Group) gangfit.Resources {
	least := func(minimum *int, all int) int64 {
		if minimum != nil {
			return int64(*minimum)
		}
		return int64(all)
	}
	one := gangfit.Resources{}
	add(one, group.Requests, least(group.MinPods, group.Pods))
	if least(group.MinGroups, len(group.Groups)) == int64(len(group.Groups)) { // a choice may avoid any resource
		for i := range group.Groups {
			add(one, LeastDemand(&group.Groups[i]), 1)
		}
	}
	all := gangfit.Resources{}
	add(all, one, least(group.MinReplicas, max(group.Replicas, 1)))
	return all
}
