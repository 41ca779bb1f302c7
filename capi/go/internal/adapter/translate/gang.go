package translate

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// A groupCopy is one copy of a group of the gang being built, with the job's pods that it stands for.
type groupCopy struct {
	group    gangfit.Group
	children [][]*groupCopy // the copies of each of group.Groups
	leaf     *leaf          // its pending pods, if it is a leaf of those
	members  []*Pod         // its placed pods, if it is a leaf of those
	anchored bool           // there are members at or below it
	needed   bool           // its parent cannot do without it
	mark     podMark        // of its pods, if it is a leaf
	within   []int          // the domain rules that bind all its pods, and that a group above it has to keep
}

// A gangBuilder turns a job's tree of sub-groups into the core's tree of groups.
//
// It works from the bottom up. A sub-group with pods gets a child for each leaf of pending pods and for each
// kind of placed pod. Sibling sub-groups that differ only in name become replicas of one group, which the
// core places far faster. Where a parent needs only some of its unlike children, those go under an extra
// group with that minimum. Each sibling is compared with the kinds found so far, so a level costs siblings
// times kinds.
type gangBuilder struct {
	leaves     *leafSet
	topologies []gangfit.Topology
	spares     int
}

// A scope is the topology rules that a sub-group inherits from its ancestors.
type scope struct {
	topology string
	isNested bool           // it is below the root
	required map[string]int // by topology, the depth of the narrowest level so far
}

// copyOf builds the group of a sub-group. It returns nil if that has neither members nor pods that could be
// placed.
func (b gangBuilder) copyOf(subGroup *SubGroup, inherited scope) *groupCopy {
	rules, own := b.rulesOf(subGroup, inherited)
	c := &groupCopy{group: rules, needed: b.leaves.needed[subGroup]}
	b.addPods(c, subGroup, own)
	b.addSubGroups(c, subGroup, own)
	if len(subGroup.SubGroups) > 0 {
		c.setMaxReplicas(subGroup.growth[""])
	}
	if len(c.children) == 0 {
		return nil
	}
	b.bindDomainRules(c, own, !inherited.isNested)
	if only := c.children[0]; len(subGroup.SubGroups) == 0 && len(c.children) == 1 && len(only[0].children) == 0 &&
		c.group.Groups[0].SpreadPods.Level == "" {
		rules = c.group
		// One group says as much as two, and reads better in a message.
		merged := only[0]
		merged.group.Name, merged.group.Topology = rules.Name, rules.Topology
		merged.group.Required, merged.group.Preferred = rules.Required, rules.Preferred
		if rules.Fabric != "" {
			merged.group.Fabric, merged.group.DeviceResources = rules.Fabric, rules.DeviceResources
		}
		merged.group.SpreadPods, merged.needed, merged.within = rules.SpreadPods, c.needed, c.within
		return merged
	}
	return c
}

// rulesOf returns a group with the sub-group's topology rules, and the scope of its children. It leaves out a
// level that a required one, of the sub-group or an ancestor, already satisfies.
func (b gangBuilder) rulesOf(subGroup *SubGroup, inherited scope) (gangfit.Group, scope) {
	group := gangfit.Group{Name: subGroup.Name, Topology: subGroup.Topology,
		Fabric: subGroup.Fabric.Strength, DeviceResources: subGroup.Fabric.Resources}
	own := scope{cmp.Or(subGroup.Topology, inherited.topology), true, inherited.required}
	narrows := func(key string) bool {
		depth := b.depth(own.topology, key)
		return key != "" && (depth == 0 || depth > own.required[own.topology]) // the core refuses an unknown level by name
	}
	if narrows(subGroup.Required) {
		group.Required = subGroup.Required
		own.required = map[string]int{}
		maps.Copy(own.required, inherited.required)
		own.required[own.topology] = b.depth(own.topology, subGroup.Required)
	}
	if narrows(subGroup.Preferred) {
		group.Preferred = subGroup.Preferred
	}
	return group, own
}

// depth returns the position of a level, counting from 1 at the broadest, or 0 if the level is unknown.
func (b gangBuilder) depth(topology, key string) int {
	for _, known := range b.topologies {
		if known.Name == topology || topology == "" {
			return 1 + slices.IndexFunc(known.Levels, func(level gangfit.Level) bool { return level.Key == key })
		}
	}
	return 0
}

// addPods gives c a child for each leaf of the sub-group's pending pods, and for each kind of its placed
// ones.
func (b gangBuilder) addPods(c *groupCopy, subGroup *SubGroup, own scope) {
	var kinds []*groupCopy
	for _, pending := range b.leaves.bySubGroup[subGroup] {
		group := pending.rules
		group.Name = cmp.Or(pending.role, subGroup.Name)
		group.Pods, group.MinPods = len(pending.pods), gangfit.AtLeast(pending.minimum)
		kinds = append(kinds, &groupCopy{group: group, leaf: pending, mark: pending.mark, within: pending.mark.within})
	}
	// A member anchors a fabric only if its leaf requests the fabric's resource.
	firstPlaced := len(kinds)
	for _, pod := range subGroup.Pods {
		if pod.IsPending() {
			continue
		}
		group, mark := b.leaves.rulesOf(subGroup, pod), b.leaves.marks.of(pod)
		group.Name = "placed"
		at := firstPlaced + slices.IndexFunc(kinds[firstPlaced:], func(kind *groupCopy) bool {
			group.Pods = kind.group.Pods
			return kind.mark.equal(mark) && reflect.DeepEqual(kind.group, group)
		})
		if at < firstPlaced {
			at, kinds = len(kinds), append(kinds, &groupCopy{group: group, anchored: true, mark: mark, within: mark.within})
		}
		kinds[at].members = append(kinds[at].members, pod)
		kinds[at].group.Pods = len(kinds[at].members)
	}
	setMaxPodsAndSpares(kinds, subGroup.growth, b.spares)
	for _, kind := range kinds {
		c.addChild([]*groupCopy{kind}, 1)
	}
}

// addSubGroups gives c the sub-group's children, with minimums that ask for as many of them as it still
// lacks.
func (b gangBuilder) addSubGroups(c *groupCopy, subGroup *SubGroup, own scope) {
	var settled, open []*groupCopy // settled ones are met in every plan, or in none
	lacking := subGroup.MinSubGroups
	for _, child := range subGroup.SubGroups {
		one := b.copyOf(child, own)
		isMet := child.IsMet(func(pod *Pod) bool { return !pod.IsPending() })
		if isMet || one != nil && one.needed {
			lacking--
		}
		switch {
		case one == nil:
		case isMet || one.needed || !child.IsMet(AnyPod):
			settled = append(settled, one)
			c.needed = c.needed || one.needed
		default:
			open = append(open, one)
		}
	}
	if lacking >= len(open) {
		settled, open = append(settled, open...), nil
	}
	for _, copies := range groupIntoReplicas(settled) {
		c.addChild(copies, len(copies))
	}
	if kinds := groupIntoReplicas(open); lacking <= 0 || len(kinds) == 1 {
		for _, copies := range kinds {
			c.addChild(copies, max(lacking, 0))
		}
	} else if len(open) > 0 {
		choice := &groupCopy{group: gangfit.Group{Name: "some", MinGroups: gangfit.AtLeast(lacking)}}
		for _, one := range open {
			choice.addChild([]*groupCopy{one}, 1)
		}
		b.bindDomainRules(choice, own, false)
		c.addChild([]*groupCopy{choice}, 1)
	}
}

// groupIntoReplicas sorts siblings into sets that can be replicas of one group. A sibling with members stays
// alone.
func groupIntoReplicas(siblings []*groupCopy) [][]*groupCopy {
	var kinds [][]*groupCopy
	for _, one := range siblings {
		at := slices.IndexFunc(kinds, func(copies []*groupCopy) bool {
			return !one.anchored && !copies[0].anchored && slices.Equal(one.within, copies[0].within) &&
				equalButForNames(one.group, copies[0].group) && haveSameMasks(one, copies[0])
		})
		if at < 0 {
			kinds = append(kinds, []*groupCopy{one})
		} else {
			kinds[at] = append(kinds[at], one)
		}
	}
	return kinds
}

func equalButForNames(a, b gangfit.Group) bool {
	children := slices.EqualFunc(a.Groups, b.Groups, equalButForNames)
	a.Name, a.Groups, b.Name, b.Groups = "", nil, "", nil
	return children && reflect.DeepEqual(a, b)
}

// haveSameMasks reports whether two copies of equal groups have the same nodes open to each leaf.
func haveSameMasks(a, b *groupCopy) bool {
	return sameNodeSets(a.mark.nodes, b.mark.nodes) &&
		slices.EqualFunc(a.children, b.children, func(a, b []*groupCopy) bool { return haveSameMasks(a[0], b[0]) })
}

// pathCharacters replaces the characters that have a meaning in the core's group paths.
var pathCharacters = strings.NewReplacer("/", "-", "[", "(", "]", ")")

// addChild adds a group whose replicas are copies, of which minimum are needed, under a name that no sibling
// has.
func (c *groupCopy) addChild(copies []*groupCopy, minimum int) {
	group := copies[0].group
	group.Replicas, group.MinReplicas = len(copies), gangfit.AtLeast(minimum)
	name := pathCharacters.Replace(group.Name)
	if len(copies) > 1 {
		name = strings.TrimRight(name, "-0123456789")
	}
	group.Name = c.freeName(cmp.Or(name, "pods"))
	c.group.Groups = append(c.group.Groups, group)
	c.children = append(c.children, copies)
	c.anchored = c.anchored || copies[0].anchored
}

// freeName returns the name, with a number if a child of c has it.
func (c *groupCopy) freeName(name string) string {
	free, numbered, n := name, name+" (", 2
	for i := range c.group.Groups { // so that hundreds of like children do not each try every number
		if strings.HasPrefix(c.group.Groups[i].Name, numbered) {
			n++
		}
	}
	taken := func(child gangfit.Group) bool { return child.Name == free }
	for ; slices.ContainsFunc(c.group.Groups, taken); n++ {
		free = fmt.Sprintf("%s (%d)", name, n)
	}
	return free
}
