package adapter

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// A vertex is one copy of a group, while the gang is built.
type vertex struct {
	group    gangfit.Group
	children [][]*vertex // the copies of each of group.Groups
	leaf     *leaf
	members  []*Pod
	anchored bool // there are members at or below it
	needed   bool // its parent cannot do without it
}

type gangBuilder struct {
	leaves     *leaves
	topologies []gangfit.Topology
	spares     int
}

// A scope is what a part inherits.
type scope struct {
	topology string
	required map[string]int // by topology, the depth of the narrowest level so far
}

// vertexOf returns nil for a part with neither members nor pods that could be placed.
func (b gangBuilder) vertexOf(part *Part, inherited scope) *vertex {
	rules, own := b.rulesOf(part, inherited)
	v := &vertex{group: rules, needed: b.leaves.needed[part]}
	b.addPods(v, part, own)
	b.addParts(v, part, own)
	if len(part.Parts) > 0 {
		v.enlargeParts(part.room[""])
	}
	if len(v.children) == 0 {
		return nil
	}
	if only := v.children[0]; len(part.Parts) == 0 && len(v.children) == 1 {
		// One group says as much as two, and reads better in a message.
		merged := only[0]
		merged.group.Name, merged.group.Topology = rules.Name, rules.Topology
		merged.group.Required, merged.group.Preferred = rules.Required, rules.Preferred
		if rules.Fabric != "" {
			merged.group.Fabric, merged.group.DeviceResources = rules.Fabric, rules.DeviceResources
		}
		merged.needed = v.needed
		return merged
	}
	return v
}

// rulesOf leaves out the levels that a required one above or beside them already satisfies.
func (b gangBuilder) rulesOf(part *Part, inherited scope) (gangfit.Group, scope) {
	group := gangfit.Group{Name: part.Name, Topology: part.Topology,
		Fabric: part.Fabric.Strength, DeviceResources: part.Fabric.Resources}
	own := scope{cmp.Or(part.Topology, inherited.topology), inherited.required}
	narrows := func(key string) bool {
		depth := b.depth(own.topology, key)
		return key != "" && (depth == 0 || depth > own.required[own.topology]) // 0: for Place to refuse
	}
	if narrows(part.Required) {
		group.Required = part.Required
		own.required = map[string]int{}
		maps.Copy(own.required, inherited.required)
		own.required[own.topology] = b.depth(own.topology, part.Required)
	}
	if narrows(part.Preferred) {
		group.Preferred = part.Preferred
	}
	return group, own
}

// depth counts from 1 at the broadest level. It is 0 for an unknown one.
func (b gangBuilder) depth(topology, key string) int {
	for _, known := range b.topologies {
		if known.Name == topology || topology == "" {
			return 1 + slices.IndexFunc(known.Levels, func(level gangfit.Level) bool { return level.Key == key })
		}
	}
	return 0
}

func (b gangBuilder) addPods(v *vertex, part *Part, own scope) {
	var kinds []*vertex
	for _, pending := range b.leaves.byPart[part] {
		group := pending.rules
		group.Name = cmp.Or(pending.role, part.Name)
		group.Pods, group.MinPods = len(pending.pods), gangfit.AtLeast(pending.least)
		if b.depth(own.topology, group.SpreadPods.Level) == 0 {
			group.SpreadPods = gangfit.Spread{} // no level to say it with
		}
		kinds = append(kinds, &vertex{group: group, leaf: pending})
	}
	// A member anchors a fabric only if its leaf requests the fabric's resource.
	firstPlaced := len(kinds)
	for _, pod := range part.Pods {
		if pod.pending() {
			continue
		}
		group := b.leaves.rulesOf(part, pod)
		group.Name = "placed"
		at := firstPlaced + slices.IndexFunc(kinds[firstPlaced:], func(kind *vertex) bool {
			group.Pods = kind.group.Pods
			return reflect.DeepEqual(kind.group, group)
		})
		if at < firstPlaced {
			at, kinds = len(kinds), append(kinds, &vertex{group: group, anchored: true})
		}
		kinds[at].members = append(kinds[at].members, pod)
		kinds[at].group.Pods = len(kinds[at].members)
	}
	enlargePods(kinds, part.room, b.spares)
	for _, kind := range kinds {
		v.adopt([]*vertex{kind}, 1)
	}
}

func (b gangBuilder) addParts(v *vertex, part *Part, own scope) {
	var settled, open []*vertex // settled ones are met in every plan, or in none
	lacking := part.MinParts
	for _, child := range part.Parts {
		one := b.vertexOf(child, own)
		isMet := child.met(func(pod *Pod) bool { return !pod.pending() })
		if isMet || one != nil && one.needed {
			lacking--
		}
		switch {
		case one == nil:
		case isMet || one.needed || !child.met(anyPod):
			settled = append(settled, one)
			v.needed = v.needed || one.needed
		default:
			open = append(open, one)
		}
	}
	if lacking >= len(open) {
		settled, open = append(settled, open...), nil
	}
	for _, copies := range twins(settled) {
		v.adopt(copies, len(copies))
	}
	if kinds := twins(open); lacking <= 0 || len(kinds) == 1 {
		for _, copies := range kinds {
			v.adopt(copies, max(lacking, 0))
		}
	} else if len(open) > 0 {
		choice := &vertex{group: gangfit.Group{Name: "some", MinGroups: gangfit.AtLeast(lacking)}}
		for _, one := range open {
			choice.adopt([]*vertex{one}, 1)
		}
		v.adopt([]*vertex{choice}, 1)
	}
}

// twins sorts siblings into the replicas that they are, which the solver places far faster.
func twins(siblings []*vertex) [][]*vertex {
	var kinds [][]*vertex
	for _, one := range siblings {
		at := slices.IndexFunc(kinds, func(copies []*vertex) bool {
			return !one.anchored && !copies[0].anchored && alike(one.group, copies[0].group)
		})
		if at < 0 {
			kinds = append(kinds, []*vertex{one})
		} else {
			kinds[at] = append(kinds[at], one)
		}
	}
	return kinds
}

func alike(a, b gangfit.Group) bool {
	children := slices.EqualFunc(a.Groups, b.Groups, alike)
	a.Name, a.Groups, b.Name, b.Groups = "", nil, "", nil
	return children && reflect.DeepEqual(a, b)
}

var pathCharacters = strings.NewReplacer("/", "-", "[", "(", "]", ")")

func (v *vertex) adopt(copies []*vertex, least int) {
	group := copies[0].group
	group.Replicas, group.MinReplicas = len(copies), gangfit.AtLeast(least)
	name := pathCharacters.Replace(group.Name)
	if len(copies) > 1 {
		name = strings.TrimRight(name, "-0123456789")
	}
	name = cmp.Or(name, "pods")
	group.Name = name
	taken := func(sibling gangfit.Group) bool { return sibling.Name == group.Name }
	for n := 2; slices.ContainsFunc(v.group.Groups, taken); n++ {
		group.Name = fmt.Sprintf("%s (%d)", name, n)
	}
	v.group.Groups = append(v.group.Groups, group)
	v.children = append(v.children, copies)
	v.anchored = v.anchored || copies[0].anchored
}
