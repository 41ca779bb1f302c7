package translate

import (
	"maps"
	"slices"
)

// A spreading puts one hard spread constraint in the core's terms.
//
// A plan keeps the constraint if, for some floor, every domain ends with at least that many matching pods and
// none that gets a pod ends more than maxSkew above it. The core has caps, but no floors. So the pods are dealt
// into layers, in the host's order. Layer n has a pod for each domain with fewer than n, is confined to those
// domains, and is capped at one in each, which fills them all. The pods that are left above the floor are
// capped at maxSkew. Like layers are merged, so most jobs get two or three. Each costs by the nodes.
type spreading struct {
	rules   *PodRules
	term    *term
	pods    []*Pod         // the matching pods that a plan may give a node, in the host's order
	counts  map[string]int // by domain: the other matching pods
	staying map[string]int // those of them that are sure to stay
	// No floor below the lowest has room for all the pods, and they are too few to reach one above the highest.
	lowest, highest int

	nodes map[string][]string // by domain; filled when first needed
}

func (r *PodRules) newSpreading(t *term) *spreading {
	s := &spreading{rules: r, term: t, pods: r.freePods(t.matched), counts: r.spreadDomains(t), staying: map[string]int{}}
	members := t.matched
	if r.leaving.Members {
		members = nil // they are among the pods
	}
	for node, stays := range r.nodesOf(members, t.otherMatched) {
		if domain, counts := r.countedDomain(t, node); counts {
			if s.counts[domain]++; stays {
				s.staying[domain]++
			}
		}
	}
	if len(s.counts) > 0 && len(s.counts) >= t.minDomains {
		s.lowest = slices.Min(slices.Collect(maps.Values(s.counts)))
		for s.highest = s.lowest; s.podsToReach(s.highest+1) <= len(s.pods); {
			s.highest++
		}
		for s.podsToReach(s.lowest+t.maxSkew) < len(s.pods) {
			s.lowest++
		}
	}
	return s
}

// podsToReach returns how many pods it takes to bring every domain up to a floor.
func (s *spreading) podsToReach(floor int) (pods int) {
	for _, count := range s.counts {
		pods += max(floor-count, 0)
	}
	return pods
}

// nodesBelow returns the nodes of the domains that have fewer than limit pods by the given counts.
func (s *spreading) nodesBelow(limit int, counts map[string]int) []string {
	return s.rules.nodesWhere(s.term.key, func(domain string) bool { return counts[domain] < limit })
}

// addLimits adds the cap and the closed domains that every valid plan keeps to, and reports whether a plan
// within those could still break the constraint for want of layers.
func (s *spreading) addLimits(into *Restrictions) (needsLayers bool) {
	t := s.term
	bound, unmatched := t.carriers.split(t.matched)
	maps.DeleteFunc(bound, func(pod *Pod, _ bool) bool {
		_, counts := s.rules.countedDomain(t, pod.Node)
		return !pod.IsPending() && !counts
	})
	// A domain that takes more leaves too few for the others to reach the floor that it needs.
	total, most := len(s.pods), s.highest+t.maxSkew
	for _, count := range s.counts {
		total += count
	}
	for len(s.counts) > 1 && most > t.maxSkew && (most-t.maxSkew)*(len(s.counts)-1) > total-most {
		most--
	}
	free := s.rules.freePods(bound)
	into.Confine(s.rules.freePods(unmatched), s.nodesBelow(s.highest+t.maxSkew+1, s.staying), t.rule)
	if len(free) == 0 {
		return false
	}
	into.Confine(free, s.nodesBelow(most, s.staying), t.rule)
	if most < len(bound) {
		into.domains = append(into.domains, domainRule{pods: bound, key: t.key, most: most})
	}
	// A repair chooses which members move, so they cannot be dealt beforehand.
	return len(s.counts) > 1 && (most > t.maxSkew || total > len(s.pods)) && !s.rules.leaving.Members
}

// addLayers adds the layers for the floor that is some steps above the lowest, or else for the highest. It
// reports whether they differ from those of the step before.
func (s *spreading) addLayers(step int, into *Restrictions) (isNew bool) {
	floor := min(s.lowest+step, s.highest)
	isNew = floor == s.lowest+step && (step == 0 || s.term.maxSkew > 1)
	if step == maxSpreadReadings-1 {
		floor = s.highest
	}
	var layer []*Pod
	depth, width, rest := 0, 0, s.pods
	flush := func(limit int) {
		if limit <= floor && s.rules.cutsSubGroups(layer) {
			s.dealOut(layer, limit, into)
		} else if len(layer) > 0 {
			into.Confine(layer, s.nodesBelow(limit, s.counts), s.term.rule)
			into.domains = append(into.domains, domainRule{pods: setOf(layer), key: s.term.key, most: depth})
		}
		layer, depth = nil, 0
	}
	for level := 1; level <= floor; level++ {
		size := s.podsToReach(level) - s.podsToReach(level-1)
		next := rest[:size]
		if size != width || len(layer) > 0 && !s.rules.areInterchangeable(slices.Concat(layer[:1], layer[len(layer)-size:], next)) {
			flush(level - 1)
		}
		layer, depth, width, rest = append(layer, next...), depth+1, size, rest[size:]
	}
	flush(floor)
	layer, depth = rest, s.term.maxSkew
	flush(floor + s.term.maxSkew)
	return isNew
}

// dealOut gives each pod of one full layer a domain of its own, for a layer that no group of the gang can cap.
func (s *spreading) dealOut(layer []*Pod, level int, into *Restrictions) {
	if s.nodes == nil {
		s.nodes = map[string][]string{}
		for _, node := range s.rules.nodesWhere(s.term.key, func(string) bool { return true }) {
			domain, _ := s.rules.mirror.DomainOf(node, s.term.key)
			s.nodes[domain] = append(s.nodes[domain], node)
		}
	}
	for _, domain := range slices.Sorted(maps.Keys(s.counts)) {
		if s.counts[domain] < level {
			into.Confine(layer[:1], s.nodes[domain], s.term.rule)
			layer = layer[1:]
		}
	}
}

// layersAreExact reports whether the layers rule out no valid plan. They leave no choice of a floor, or of the pods
// for each layer, if the skew is one and the pods are all alike.
func (s *spreading) layersAreExact() bool {
	for domain, count := range s.counts {
		if s.staying[domain] != count {
			return false
		}
	}
	kinds := s.rules.podKinds()
	// A pod has no leaf while its sub-group lacks pods, and would take a place in a layer all the same.
	hasNoLeaf := func(pod *Pod) bool { return kinds.of[pod].leaf == nil }
	return s.term.maxSkew == 1 && len(s.counts) >= s.term.minDomains && kinds.leaves == 1 && !slices.ContainsFunc(s.pods, hasNoLeaf)
}

// podKinds tells which of a job's pending pods can stand in for each other.
type podKinds struct {
	leaves int
	of     map[*Pod]podKind
}

// A podKind is the pods of one leaf that are within its minimum, or those above it.
type podKind struct {
	leaf   *leaf
	needed bool
}

func (r *PodRules) podKinds() *podKinds {
	if r.kinds == nil {
		leaves := newLeafSet(r.job, true, &podMarks{rules: r}).all
		r.kinds = &podKinds{len(leaves), map[*Pod]podKind{}}
		for _, each := range leaves {
			for i, pod := range each.pods {
				r.kinds.of[pod] = podKind{each, i < each.minimum}
			}
		}
	}
	return r.kinds
}

func (r *PodRules) areInterchangeable(pods []*Pod) bool {
	kinds := r.podKinds().of
	return !slices.ContainsFunc(pods, func(pod *Pod) bool { return kinds[pod] != kinds[pods[0]] })
}

// cutsSubGroups reports whether the pods are in several sub-groups, and are only a part of one.
func (r *PodRules) cutsSubGroups(pods []*Pod) bool {
	inside := map[*SubGroup]int{}
	for _, pod := range pods {
		if own := r.podKinds().of[pod].leaf; own != nil {
			inside[own.subGroup]++
		}
	}
	for subGroup, count := range inside {
		if len(inside) > 1 && count < len(subGroup.Pods) {
			return true
		}
	}
	return false
}
