package translate

import (
	"cmp"
	"fmt"
	"slices"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/mirror"
)

// podMarks are restrictions by pod, as a gang is built from them. A nil one marks no pod.
//
// A rule of the core binds all the pods below a group. So a domain rule goes on the highest groups whose pods it
// all binds, and siblings that it binds get a group of their own. A rule for single nodes that this cannot
// keep whole becomes a [mirror.Mirror.Token], which any pods can request.
type podMarks struct {
	rules   *PodRules
	nodes   map[*Pod][]*nodeSet
	domains []domainRule // those that groups keep, smallest first
	within  map[*Pod][]int
	tokens  map[*Pod]gangfit.Resources
}

// A podMark is what sets a pod apart from others with the same requests and node rules.
type podMark struct {
	class  *podClass
	nodes  []*nodeSet
	within []int // its domain rules, by rising index
}

func (r *PodRules) newPodMarks(restrictions Restrictions) *podMarks {
	if !r.HasHardRules() && len(restrictions.nodes)+len(restrictions.domains) == 0 {
		return nil
	}
	m := &podMarks{rules: r, nodes: restrictions.nodes, within: map[*Pod][]int{}, tokens: map[*Pod]gangfit.Resources{}}
	tokens := 0
	for _, rule := range restrictions.domains {
		if rule.key == gangfit.HostnameKey && rule.most > 0 && (len(rule.shunned) > 0 || !r.job.Root.hasBranchFor(rule.pods)) {
			if token := r.mirror.Token(tokens); token != "" {
				tokens++
				m.request(rule.pods, token, mirror.WholeToken/int64(rule.most))
				m.request(rule.shunned, token, 1)
				continue
			}
		}
		// A cap that the pods cannot exceed still tells the core how much room they need to grow.
		if len(rule.pods) > max(rule.most, 1) || rule.most == 1 {
			m.domains = append(m.domains, rule)
		}
	}
	slices.SortStableFunc(m.domains, func(a, b domainRule) int { return len(a.pods) - len(b.pods) })
	for i, rule := range m.domains {
		for pod := range rule.pods {
			m.within[pod] = append(m.within[pod], i)
		}
	}
	return m
}

func (m *podMarks) request(pods PodSet, token string, amount int64) {
	for pod := range pods {
		if m.tokens[pod] == nil {
			m.tokens[pod] = gangfit.Resources{}
		}
		m.tokens[pod][token] = amount
	}
}

func (m *podMarks) of(pod *Pod) podMark {
	if m == nil {
		return podMark{}
	}
	return podMark{m.rules.classOf[pod], m.nodes[pod], m.within[pod]}
}

func (m *podMarks) tokensOf(pod *Pod) gangfit.Resources {
	if m == nil {
		return nil
	}
	return m.tokens[pod]
}

func (m podMark) equal(other podMark) bool {
	return m.class == other.class && slices.Equal(m.within, other.within) && sameNodeSets(m.nodes, other.nodes)
}

// hasBranchFor reports whether the pods, if any is below g, are just those of one sub-group, or some of the
// pods of one that has no children.
func (g *SubGroup) hasBranchFor(pods PodSet) bool {
	inside, all := 0, 0
	for pod := range g.AllPods() {
		if all++; pods[pod] {
			inside++
		}
	}
	return inside == len(pods) && (inside == all || len(g.SubGroups) == 0 ||
		slices.ContainsFunc(g.SubGroups, func(child *SubGroup) bool { return child.hasBranchFor(pods) }))
}

// pods returns the job's pods at or below c.
func (c *groupCopy) pods() []*Pod {
	pods := slices.Clone(c.members)
	if c.leaf != nil {
		pods = append(pods, c.leaf.pods...)
	}
	for _, copies := range c.children {
		for _, one := range copies {
			pods = append(pods, one.pods()...)
		}
	}
	return pods
}

// bindDomainRules has groups keep the domain rules that bind children of c. It leaves to the parent, in
// c.within, a rule that binds all of c and more.
func (b gangBuilder) bindDomainRules(c *groupCopy, own scope, isRoot bool) {
	marks := b.leaves.marks
	if marks == nil {
		return
	}
	var open []int
	for i, copies := range c.children {
		open = append(open, copies[0].within...)
		b.spreadReplicas(&c.group.Groups[i], copies, own)
	}
	slices.Sort(open)
	for _, index := range slices.Compact(open) {
		var bound []int // of the children
		for i, copies := range c.children {
			if slices.Contains(copies[0].within, index) {
				bound = append(bound, i)
			}
		}
		rule, bindsAll := marks.domains[index], len(bound) == len(c.children)
		switch {
		case len(bound) == 0:
		case bindsAll && !isRoot && len(c.pods()) < len(rule.pods):
			c.within = append(c.within, index)
		case bindsAll && b.setRule(&c.group, rule, own, isRoot):
		case c.group.MinGroups == nil:
			b.bindChildren(c, bound, rule, own)
		default: // c needs only some of its children, which one group over several would not count right
			for _, i := range bound {
				b.bindChildren(c, []int{i}, rule, own)
			}
		}
	}
}

// topologyName returns the name of the topology that a group has, if only by default.
func (b gangBuilder) topologyName(own scope) string {
	if own.topology != "" || len(b.topologies) == 0 {
		return own.topology
	}
	return b.topologies[0].Name
}

// setRule has a group keep a rule at a level of its own topology, and reports whether it can.
func (b gangBuilder) setRule(group *gangfit.Group, rule domainRule, own scope, isRoot bool) bool {
	level := b.leaves.marks.rules.levelLike(b.topologyName(own), rule.key)
	depth := b.depth(own.topology, level)
	switch {
	case level == "":
		return false
	case rule.most > 0 && group.SpreadPods.Level == "":
		group.SpreadPods = gangfit.Spread{Level: level, Max: rule.most}
	case rule.most > 0 && group.SpreadPods.Level == level:
		group.SpreadPods.Max = min(group.SpreadPods.Max, rule.most)
	case rule.most == 0 && depth <= own.required[own.topology]: // that keeps it already
	case rule.most == 0 && isRoot && !anyRequires(group.Groups):
		// Anywhere else, the core might refuse the level as broader than one that is required above it.
		if depth > b.depth(own.topology, group.Required) {
			group.Required = level
		}
	default:
		return false
	}
	return true
}

func anyRequires(groups []gangfit.Group) bool {
	return slices.ContainsFunc(groups, func(group gangfit.Group) bool { return group.Required != "" || anyRequires(group.Groups) })
}

// bindChildren has some children of c keep a rule among them. Unless they are one leaf that can keep it by
// itself, they go under a new group, which takes the place of the first.
func (b gangBuilder) bindChildren(c *groupCopy, bound []int, rule domainRule, own scope) {
	first := &c.group.Groups[bound[0]]
	if len(bound) == 1 && first.Replicas == 1 && first.Topology == "" && b.setRule(first, rule, own, false) {
		return
	}
	parent := &groupCopy{within: c.children[bound[0]][0].within}
	if !b.setRule(&parent.group, rule, own, false) {
		topology := b.leaves.marks.rules.mirror.TopologyOfKey(rule.key)
		if topology == "" {
			return
		}
		if parent.group.Topology = topology; rule.most > 0 {
			parent.group.SpreadPods = gangfit.Spread{Level: rule.key, Max: rule.most}
		} else {
			parent.group.Required = rule.key
		}
	}
	for _, i := range bound {
		group, copies := c.group.Groups[i], c.children[i]
		group.Topology = cmp.Or(group.Topology, b.topologyName(own))
		parent.group.Groups, parent.children = append(parent.group.Groups, group), append(parent.children, copies)
		parent.anchored = parent.anchored || copies[0].anchored
		parent.within = slices.DeleteFunc(slices.Clone(parent.within), func(index int) bool { return !slices.Contains(copies[0].within, index) })
	}
	parent.group.Name, parent.group.Replicas = first.Name, 1
	if len(bound) > 1 {
		parent.group.Name = c.freeName(fmt.Sprint(first.Name, " and others"))
	}
	*first, c.children[bound[0]] = parent.group, []*groupCopy{parent}
	for _, i := range slices.Backward(bound[1:]) {
		c.group.Groups, c.children = slices.Delete(c.group.Groups, i, i+1), slices.Delete(c.children, i, i+1)
	}
}

// spreadReplicas keeps the copies of a group apart at the broadest level of its topology at which they conflict.
// They do if all their pods do or, where each copy lies in one domain, if any two pods that they need do.
func (b gangBuilder) spreadReplicas(group *gangfit.Group, copies []*groupCopy, own scope) {
	rules := b.leaves.marks.rules
	if len(copies) < 2 || len(rules.conflictGraphs()) == 0 {
		return
	}
	var all, needed [][]*podClass
	var pods []*Pod
	for _, one := range copies {
		pods = append(pods, one.pods()...)
		all, needed = append(all, rules.classesOf(one.pods())), append(needed, rules.classesOf(one.neededPods()))
	}
	topology := cmp.Or(group.Topology, b.topologyName(own))
	for key, graph := range rules.conflictGraphs() {
		level := rules.levelLike(topology, key)
		depth := b.depth(topology, level)
		if level == "" || group.SpreadReplicas.Level != "" && b.depth(topology, group.SpreadReplicas.Level) <= depth {
			continue
		}
		// Where all the pods conflict, a cap on them says as much and is far quicker to plan.
		isClique := graph.separates([][]*podClass{all[0], all[0]}, false) && graph.separates(all, false)
		areApart := graph.separates(all, false) || depth <= b.depth(topology, group.Required) && graph.separates(needed, true)
		if areApart && !isClique && !rules.mayLackKey(setOf(pods), key) {
			group.SpreadReplicas.Level = level
		}
	}
}

// neededPods returns a pod of each leaf at or below c that gets a pod whenever c does.
func (c *groupCopy) neededPods() (pods []*Pod) {
	if c.leaf != nil && c.leaf.minimum > 0 {
		return c.leaf.pods[:1]
	}
	for i, copies := range c.children {
		if least := c.group.Groups[i].MinReplicas; c.group.MinGroups == nil && (least == nil || *least == len(copies)) {
			for _, one := range copies {
				pods = append(pods, one.neededPods()...)
			}
		}
	}
	return pods
}
