package adapter

import (
	"cmp"
	"fmt"
	"strings"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// A request is a job in gangfit's terms, with the way back to its pods.
type request struct {
	gang    gangfit.Gang
	members []gangfit.Pod
	leaves  map[string]*leaf // by path
	placed  map[string]*leaf // likewise, those of members
}

func newRequest(job *Job, topologies []gangfit.Topology, strict bool) *request {
	b := gangBuilder{newLeaves(job, strict), topologies, job.spares}
	root := b.vertexOf(job.Root, scope{})
	root.group.Name = job.Name
	r := &request{gang: gangfit.Gang{Root: root.group}, leaves: map[string]*leaf{}, placed: map[string]*leaf{}}
	r.record(root, &root.group, "", "")
	return r
}

// record walks a copy beside the group that names it, which is the first copy's.
func (r *request) record(v *vertex, named *gangfit.Group, path, stem string) {
	if v.leaf != nil {
		v.leaf.stem = stem
		r.leaves[path] = v.leaf
	}
	if len(v.members) > 0 {
		r.placed[path] = &leaf{pods: v.members}
	}
	for index, pod := range v.members {
		// What a member holds is in its node's totals already.
		member := gangfit.Pod{Name: pod.ID, Node: pod.Node, Requests: gangfit.Resources{podsResource: 0},
			Gang: r.gang.Root.Name, Group: path, Index: int32(index)}
		if pod.Done {
			member.State, member.Node = gangfit.PodDone, "(none)"
		}
		r.members = append(r.members, member)
	}
	below := func(parent, name string) string { return strings.TrimPrefix(parent+"/"+name, "/") }
	for i, copies := range v.children {
		child := &named.Groups[i]
		for n, one := range copies {
			step := child.Name
			if len(copies) > 1 {
				step = fmt.Sprintf("%s[%d]", step, n)
			}
			r.record(one, child, below(path, step), below(stem, child.Name))
		}
	}
}

// podOf returns a member if a repair moves it.
func (r *request) podOf(planned gangfit.PlacedPod) *Pod {
	return cmp.Or(r.leaves[planned.Group], r.placed[planned.Group]).pods[planned.Index]
}

func (r *request) placement(plan *gangfit.Plan) Placement {
	placement := Placement{}
	for _, member := range r.members {
		if member.State != gangfit.PodDone {
			placement[member.Name] = member.Node
		}
	}
	for _, planned := range plan.Pods {
		placement[r.podOf(planned).ID] = planned.Node
	}
	return placement
}
