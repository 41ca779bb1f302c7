package adapter

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// outline returns a running job's minimums as a gang, and its members, which hold nothing. A job
// that is below its minimum already has none, so its pods go singly.
//
// It is the gang that would place the running pods anew, read strictly, so whatever meets it meets the
// host's minimums too. With spare, the gang has one more member, which can never go and so keeps it met.
func outline(running *Job, spare bool) (gangfit.Group, []gangfit.Pod) {
	nodes := map[string]string{} // by pod
	job := &Job{Name: running.Name, Root: unplace(running.Root, running.MinByRole, nodes), MinByRole: map[string]int{}}
	// A minimum of the whole job singles out the first parts, so it is kept only if it says something.
	if job.Root.fewest(anyPod) < running.MinPods {
		job.MinPods = running.MinPods
	}
	for role, least := range running.MinByRole {
		if job.Root.fewest(func(pod *Pod) bool { return pod.Role == role }) < least {
			job.MinByRole[role] = least
		}
	}
	if !job.met(anyPod) || len(nodes) == 0 || len(nodes) == 1 && !spare {
		return gangfit.Group{}, nil
	}
	const keeperName = "keeper"
	keeper := &Pod{ID: keeperName + " of " + job.Name}
	for _, node := range nodes {
		keeper.Node = max(keeper.Node, node)
	}
	if spare {
		job.Root = &Part{MinParts: 2, Parts: []*Part{job.Root, {Name: keeperName, Pods: []*Pod{keeper}}}}
		if job.MinPods > 0 {
			job.MinPods++
		}
	}
	r := newRequest(job, nil, true)
	for path, leaf := range r.leaves {
		for index, pod := range leaf.pods {
			r.members = append(r.members, gangfit.Pod{Name: pod.ID, Node: nodes[pod.ID],
				Requests: gangfit.Resources{podsResource: 0}, Gang: job.Name, Group: path, Index: int32(index)})
		}
	}
	return r.gang.Root, r.members
}

var noRules corev1.Pod

// unplace copies a part with no rules but its minimums. Its placed pods become pending ones that differ
// only in the roles that have a minimum, and their nodes are noted. Its pending pods are left out.
func unplace(part *Part, minByRole map[string]int, nodes map[string]string) *Part {
	bare := &Part{Name: part.Name, MinParts: part.MinParts, MinPods: part.MinPods}
	for _, child := range part.Parts {
		below := unplace(child, minByRole, nodes)
		if !below.met(anyPod) {
			// Its pods still count for the job. Without minimums it is always met, which must not help its parent.
			below = &Part{Name: below.Name, Pods: slices.Collect(below.AllPods())}
			bare.MinParts++
		}
		bare.Parts = append(bare.Parts, below)
	}
	for _, pod := range part.Pods {
		if pod.pending() {
			continue
		}
		anew := &Pod{ID: pod.ID, Done: pod.Done, Object: &noRules}
		if minByRole[pod.Role] > 0 {
			anew.Role = pod.Role
		}
		if !pod.Done {
			nodes[pod.ID] = pod.Node
		}
		bare.Pods = append(bare.Pods, anew)
	}
	return bare
}

// fewest is how many of the pods that count the part has at the least, while it is met.
func (p *Part) fewest(counts func(*Pod) bool) int {
	pods := p.MinPods
	for _, pod := range p.Pods {
		if !counts(pod) {
			pods--
		}
	}
	pods = max(pods, 0)
	var children []int
	for _, child := range p.Parts {
		children = append(children, child.fewest(counts))
	}
	slices.Sort(children)
	for _, each := range children[:min(p.MinParts, len(children))] {
		pods += each
	}
	return pods
}
