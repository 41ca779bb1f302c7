package translate

import (
	"maps"
	"slices"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// Restrictions narrow the plans for a job, in ways that a [Request] can put to the core. The zero value has none.
type Restrictions struct {
	Hints []string // nodes to favour

	nodes   map[*Pod][]*nodeSet
	domains []domainRule
}

// A nodeSet is the nodes that some pods must avoid or, with only, the ones that they may use.
type nodeSet struct {
	nodes []string
	only  bool
	rule  string // names the set in a refusal, and plays no part in a plan
	// With rivals, the nodes are those in their domains, and evicting them opens those.
	rivals          []string
	topology, level string // of those domains; empty for the node
}

// A domainRule binds some pods within the domains of a key. A request keeps it for the parts of the gang that
// its tree can single out, so a plan may yet break it.
type domainRule struct {
	pods PodSet
	key  string
	most int // of the pods in one domain; 0 keeps them all in one domain instead
	// With the hostname and a most of 1, these pods may share a node with each other, but not with one of pods.
	shunned PodSet
}

// Deny keeps the pods off the nodes. A refusal says that they are "barred by its" rule, so that is a noun phrase.
func (r *Restrictions) Deny(pods []*Pod, nodes []string, rule string) {
	if len(nodes) > 0 {
		r.addNodeSet(pods, &nodeSet{nodes: nodes, rule: rule})
	}
}

// Confine keeps the pods on the nodes. The rule is as for [Restrictions.Deny].
func (r *Restrictions) Confine(pods []*Pod, nodes []string, rule string) {
	r.addNodeSet(pods, &nodeSet{nodes: nodes, only: true, rule: rule})
}

// avoid keeps the pods out of the domains of the rivals, which must be candidates, unless a plan evicts those.
func (r *Restrictions) avoid(pods []*Pod, rivals []string, topology, level, rule string) {
	r.addNodeSet(pods, &nodeSet{rivals: rivals, topology: topology, level: level, rule: rule})
}

func (r *Restrictions) addNodeSet(pods []*Pod, set *nodeSet) {
	if r.nodes == nil {
		r.nodes = map[*Pod][]*nodeSet{}
	}
	for _, pod := range pods {
		r.nodes[pod] = append(slices.Clip(r.nodes[pod]), set)
	}
}

// With returns these restrictions and the others together. It changes none of them.
func (r Restrictions) With(others ...Restrictions) Restrictions {
	r.nodes = maps.Clone(r.nodes)
	for _, other := range others {
		r.Hints, r.domains = slices.Concat(r.Hints, other.Hints), slices.Concat(r.domains, other.domains)
		for pod, sets := range other.nodes {
			for _, set := range sets {
				r.addNodeSet([]*Pod{pod}, set)
			}
		}
	}
	return r
}

func sameNodeSets(a, b []*nodeSet) bool {
	return slices.EqualFunc(a, b, func(a, b *nodeSet) bool {
		return a == b || a.only == b.only && a.topology == b.topology && a.level == b.level &&
			slices.Equal(a.nodes, b.nodes) && slices.Equal(a.rivals, b.rivals)
	})
}

func (s *nodeSet) mask(group string) gangfit.NodeMask {
	if s.only {
		return gangfit.NodeMask{Group: group, Allow: &s.nodes, Rule: s.rule}
	}
	return gangfit.NodeMask{Group: group, Deny: s.nodes, Avoid: s.rivals, Topology: s.topology, Level: s.level, Rule: s.rule}
}

func setOf(pods []*Pod) PodSet {
	set := make(PodSet, len(pods))
	for _, pod := range pods {
		set[pod] = true
	}
	return set
}

// split returns the pods of s that are in other, and those that are not.
func (s PodSet) split(other PodSet) (inside, outside PodSet) {
	inside, outside = PodSet{}, PodSet{}
	for pod := range s {
		if other[pod] {
			inside[pod] = true
		} else {
			outside[pod] = true
		}
	}
	return inside, outside
}

func (s PodSet) union(other PodSet) PodSet {
	both := maps.Clone(s)
	maps.Copy(both, other)
	return both
}
