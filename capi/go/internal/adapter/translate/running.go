package translate

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/mirror"
)

// RunningGang returns a running job's minimums as a gang, with its members, so that the core can choose
// victims that leave none of it in part. It returns no members if the job's pods may go singly, as when it is
// below its minimum already.
//
// The result is the gang that would place the running pods anew, read strictly, so whatever meets it meets
// the host's minimums too. With surplusOnly the gang gets one more member, the keeper. That is no candidate,
// so the gang can never go whole and loses only pods above its minimums. It costs as much as [NewRequest].
func RunningGang(running *Job, surplusOnly bool) (gangfit.Group, []mirror.Member) {
	nodes := map[string]string{} // by pod
	job := &Job{Name: running.Name, Root: asPending(running.Root, running.MinByRole, nodes), MinByRole: map[string]int{}}
	// A minimum of the whole job singles out the first sub-groups, so it is kept only if it says something.
	if job.Root.fewestPods(AnyPod) < running.MinPods {
		job.MinPods = running.MinPods
	}
	for role, minimum := range running.MinByRole {
		if job.Root.fewestPods(func(pod *Pod) bool { return pod.Role == role }) < minimum {
			job.MinByRole[role] = minimum
		}
	}
	if !job.IsMet(AnyPod) || len(nodes) == 0 || len(nodes) == 1 && !surplusOnly {
		return gangfit.Group{}, nil
	}
	const keeperName = "keeper"
	keeper := &Pod{ID: keeperName + " of " + job.Name}
	for _, node := range nodes {
		keeper.Node = max(keeper.Node, node)
	}
	if surplusOnly {
		job.Root = &SubGroup{MinSubGroups: 2, SubGroups: []*SubGroup{job.Root, {Name: keeperName, Pods: []*Pod{keeper}}}}
		if job.MinPods > 0 {
			job.MinPods++
		}
	}
	r := NewRequest(job, nil, true)
	for path, leaf := range r.leaves {
		for index, pod := range leaf.pods {
			r.Members = append(r.Members, mirror.Member{ID: pod.ID, Node: nodes[pod.ID], Gang: job.Name, Group: path, Index: int32(index)})
		}
	}
	return r.Gang.Root, r.Members
}

var noRules corev1.Pod

// asPending copies a sub-group with no rules but its minimums. Its placed pods become pending ones that
// differ only in the roles that have a minimum, and their nodes are added to nodes. Its pending pods are left
// out.
func asPending(subGroup *SubGroup, minByRole map[string]int, nodes map[string]string) *SubGroup {
	bare := &SubGroup{Name: subGroup.Name, MinSubGroups: subGroup.MinSubGroups, MinPods: subGroup.MinPods}
	for _, child := range subGroup.SubGroups {
		below := asPending(child, minByRole, nodes)
		if !below.IsMet(AnyPod) {
			// Its pods still count for the job. Without minimums it is always met, which must not help its parent.
			below = &SubGroup{Name: below.Name, Pods: slices.Collect(below.AllPods())}
			bare.MinSubGroups++
		}
		bare.SubGroups = append(bare.SubGroups, below)
	}
	for _, pod := range subGroup.Pods {
		if pod.IsPending() {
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

// fewestPods returns a lower bound on the pods, of those for which counts is true, that the sub-group has
// whenever it is met.
func (g *SubGroup) fewestPods(counts func(*Pod) bool) int {
	pods := g.MinPods
	for _, pod := range g.Pods {
		if !counts(pod) {
			pods--
		}
	}
	pods = max(pods, 0)
	var children []int
	for _, child := range g.SubGroups {
		children = append(children, child.fewestPods(counts))
	}
	slices.Sort(children)
	for _, each := range children[:min(g.MinSubGroups, len(children))] {
		pods += each
	}
	return pods
}
