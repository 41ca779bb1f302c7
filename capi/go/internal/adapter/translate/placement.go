package translate

import (
	corev1 "k8s.io/api/core/v1"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// A Placement maps the ID of each planned or already placed pod of a job to its node.
type Placement map[string]string

// ClaimedDevices maps the ID of a planned pod to the devices for its claims. A pod whose claims are all allocated
// already has an entry with none.
type ClaimedDevices map[string][]gangfit.DeviceUse

func (p Placement) counts(pod *Pod) bool { return !pod.IsPending() || p[pod.ID] != "" }

// Meets reports whether the sub-group reaches its minimum under the placement.
func (p Placement) Meets(subGroup *SubGroup) bool { return subGroup.IsMet(p.counts) }

// Reaches reports whether the job reaches every minimum under the placement.
func (p Placement) Reaches(job *Job) bool { return job.IsMet(p.counts) }

// Completes is as [Placement.Reaches], and also requires that every sub-group with a new pod reaches its
// minimum.
func (p Placement) Completes(job *Job) bool { return p.Reaches(job) && p.isWhole(job.Root) }

func (p Placement) isWhole(subGroup *SubGroup) bool {
	if p.NewPods(subGroup) == 0 {
		return true
	}
	for _, child := range subGroup.SubGroups {
		if !p.isWhole(child) {
			return false
		}
	}
	return p.Meets(subGroup)
}

// NewPods counts the pending pods at or below the sub-group that the placement gives a node.
func (p Placement) NewPods(subGroup *SubGroup) int {
	count := 0
	for pod := range subGroup.AllPods() {
		if pod.IsPending() && p[pod.ID] != "" {
			count++
		}
	}
	return count
}

// StillApplies reports whether the job has kept to this placement so far, and some of its pods have yet to
// follow it. Hosts add the pods above a minimum one at a time, and ask again for each.
func (p Placement) StillApplies(job *Job) bool {
	known := 0
	for pod := range job.Root.AllPods() {
		node, planned := p[pod.ID]
		if pod.Node != "" && pod.Node != node || pod.Needed && !planned {
			return false
		}
		if planned {
			known++
		}
	}
	return known == len(p) && p.NewPods(job.Root) > 0
}

// Demand returns, by node, the sum of the requests of the pending pods that are planned there.
func (p Placement) Demand(job *Job) map[string]gangfit.Resources {
	byNode := map[string]gangfit.Resources{}
	for pod := range job.Root.AllPods() {
		node := p[pod.ID]
		if !pod.IsPending() || node == "" {
			continue
		}
		if byNode[node] == nil {
			byNode[node] = gangfit.Resources{}
		}
		byNode[node][string(corev1.ResourcePods)]++
		for name, amount := range pod.Requests {
			byNode[node][name] += amount
		}
	}
	return byNode
}
