package adapter

import gangfit "github.com/gangfit/gangfit/capi/go"

// A Placement has the node of each pod of a job, by ID: those that are planned, and those that were
// placed already.
type Placement map[string]string

func (p Placement) counts(pod *Pod) bool { return !pod.pending() || p[pod.ID] != "" }

// Meets reports whether the part reaches its minimum.
func (p Placement) Meets(part *Part) bool { return part.met(p.counts) }

// Reaches reports whether the job reaches every minimum.
func (p Placement) Reaches(job *Job) bool { return job.met(p.counts) }

// completes reports whether the job reaches every minimum, with nothing placed in part.
func (p Placement) completes(job *Job) bool { return p.Reaches(job) && p.isWhole(job.Root) }

func (p Placement) isWhole(part *Part) bool {
	if p.newPods(part) == 0 {
		return true
	}
	for _, child := range part.Parts {
		if !p.isWhole(child) {
			return false
		}
	}
	return p.Meets(part)
}

func (p Placement) newPods(part *Part) int {
	count := 0
	for pod := range part.AllPods() {
		if pod.pending() && p[pod.ID] != "" {
			count++
		}
	}
	return count
}

// continues reports whether the job has kept to this placement so far, and the rest of it is still
// of use. Hosts add the pods above a minimum one at a time, and ask again for each.
func (p Placement) continues(job *Job) bool {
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
	return known == len(p) && p.newPods(job.Root) > 0
}

// demand sums the pending pods by node.
func (p Placement) demand(job *Job) map[string]gangfit.Resources {
	byNode := map[string]gangfit.Resources{}
	for pod := range job.Root.AllPods() {
		node := p[pod.ID]
		if !pod.pending() || node == "" {
			continue
		}
		if byNode[node] == nil {
			byNode[node] = gangfit.Resources{}
		}
		byNode[node][podsResource]++
		for name, amount := range pod.Requests {
			byNode[node][name] += amount
		}
	}
	return byNode
}
