package translate

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/mirror"
)

// A Request is a job as a gang of the core, with the way back from a plan to the job's pods.
type Request struct {
	Gang    gangfit.Gang
	Members []mirror.Member    // the job's placed pods
	Masks   []gangfit.NodeMask // of its restrictions

	leaves map[string]*leaf  // the pending pods, by the path of their group
	placed map[string][]*Pod // the members, likewise
	marks  *podMarks
	masked map[string]bool // the groups that have their masks, by the path without copy numbers
}

// NewRequest translates a job that has at least one member or pod to place.
//
// A host's minimum can span unlike pods, which the core cannot express. With strict, every plan for the gang
// meets the job's minimums, but the gang may not fit where the job would. Without it, the gang fits wherever
// the job would, but a plan must be checked with [Placement.Completes].
func NewRequest(job *Job, topologies []gangfit.Topology, strict bool) *Request {
	return newRequest(job, topologies, strict, nil)
}

// NewRequest is as the function [NewRequest] for the job of these rules, and keeps the restrictions too.
func (r *PodRules) NewRequest(restrictions Restrictions, strict bool) *Request {
	return newRequest(r.job, r.mirror.Topologies(), strict, r.newPodMarks(restrictions))
}

func newRequest(job *Job, topologies []gangfit.Topology, strict bool, marks *podMarks) *Request {
	b := gangBuilder{newLeafSet(job, strict, marks), topologies, job.spares}
	root := b.copyOf(job.Root, scope{})
	root.group.Name = job.Name
	r := &Request{Gang: gangfit.Gang{Root: root.group}, leaves: map[string]*leaf{}, placed: map[string][]*Pod{},
		marks: marks, masked: map[string]bool{}}
	r.indexPods(root, &root.group, "", "")
	return r
}

// indexPods notes the path of every leaf and member at or below c. The names come from named, the group as
// it is in the gang, because all replicas go by the names of the first.
func (r *Request) indexPods(c *groupCopy, named *gangfit.Group, path, maskPath string) {
	if c.leaf != nil {
		c.leaf.maskPath = maskPath
		r.leaves[path] = c.leaf
	}
	if len(c.mark.nodes) > 0 && !r.masked[maskPath] {
		r.masked[maskPath] = true
		for _, set := range c.mark.nodes {
			r.Masks = append(r.Masks, set.mask(maskPath))
		}
	}
	if len(c.members) > 0 {
		r.placed[path] = c.members
	}
	for index, pod := range c.members {
		r.Members = append(r.Members, mirror.Member{ID: pod.ID, Node: pod.Node, Done: pod.Done,
			Gang: r.Gang.Root.Name, Group: path, Index: int32(index), Tokens: r.marks.tokensOf(pod)})
	}
	below := func(parent, name string) string { return strings.TrimPrefix(parent+"/"+name, "/") }
	for i, copies := range c.children {
		child := &named.Groups[i]
		for n, one := range copies {
			step := child.Name
			if len(copies) > 1 {
				step = fmt.Sprintf("%s[%d]", step, n)
			}
			r.indexPods(one, child, below(path, step), below(maskPath, child.Name))
		}
	}
}

// PodOf returns the job's pod that a pod of a plan stands for. That is a pending pod, or a member that a
// repair moves.
func (r *Request) PodOf(planned gangfit.PlacedPod) *Pod {
	if pending := r.leaves[planned.Group]; pending != nil {
		return pending.pods[planned.Index]
	}
	return r.placed[planned.Group][planned.Index]
}

// PodsLike returns the pods that have the same requests and rules as a planned one, in every copy of its group.
func (r *Request) PodsLike(planned gangfit.PlacedPod) (pods []*Pod) {
	own := r.leaves[planned.Group]
	if own == nil {
		return r.placed[planned.Group]
	}
	for _, path := range slices.Sorted(maps.Keys(r.leaves)) {
		if each := r.leaves[path]; each.maskPath == own.maskPath {
			pods = append(pods, each.pods...)
		}
	}
	return pods
}

// DropTokens takes the tokens out of the gang's requests. A reservation must not take them, since they would
// then bind other gangs.
func (r *Request) DropTokens() {
	if r.marks != nil && len(r.marks.tokens) > 0 {
		dropTokens(&r.Gang.Root)
	}
}

func dropTokens(group *gangfit.Group) {
	group.Requests = maps.Clone(group.Requests)
	maps.DeleteFunc(group.Requests, func(resource string, _ int64) bool { return mirror.IsToken(resource) })
	for i := range group.Groups {
		dropTokens(&group.Groups[i])
	}
}

// ClaimedDevices returns the devices of each of the plan's pending pods whose claims are planned, by the pod's ID.
func (r *Request) ClaimedDevices(plan *gangfit.Plan) (devices ClaimedDevices) {
	for _, planned := range plan.Pods {
		if pod := r.PodOf(planned); pod.ClaimsPlanned && pod.IsPending() {
			if devices == nil {
				devices = ClaimedDevices{}
			}
			devices[pod.ID] = slices.DeleteFunc(slices.Clone(planned.Devices), func(use gangfit.DeviceUse) bool { return use.Request == "" })
		}
	}
	return devices
}

// Placement returns the nodes of the members and of the plan's pods.
func (r *Request) Placement(plan *gangfit.Plan) Placement {
	placement := Placement{}
	for _, member := range r.Members {
		if !member.Done {
			placement[member.ID] = member.Node
		}
	}
	for _, planned := range plan.Pods {
		placement[r.PodOf(planned).ID] = planned.Node
	}
	return placement
}
