package translate

import "slices"

// An Occupancy follows a plan pod by pod, and tells which nodes the hard [PodRules] leave to the next one. It
// answers as kube-scheduler's filters would, also where a host skips one or does not see the latest pods.
type Occupancy struct {
	rules   *PodRules
	tallies map[*term]*tally
}

// A tally counts the pods of one term by domain.
type tally struct {
	carriers, matched map[string]int
	// These are for a spread: how many of its domains have each count, and the lowest count.
	domainsWith map[int]int
	lowest      int
}

// NewOccupancy starts from the pods that run, less those that are gone, by ID. It costs by the pods that the
// terms match, and by the nodes for each spread constraint.
func (r *PodRules) NewOccupancy(gone []string) *Occupancy {
	o := &Occupancy{rules: r, tallies: map[*term]*tally{}}
	isGone := map[string]bool{}
	for _, id := range gone {
		isGone[id] = true
	}
	for _, each := range r.hard {
		counts := &tally{carriers: map[string]int{}, matched: map[string]int{}}
		o.tallies[each] = counts
		if each.kind == spreads {
			counts.matched = r.spreadDomains(each)
			counts.domainsWith = map[int]int{0: len(counts.matched)}
		}
		for _, other := range each.otherCarriers {
			if !isGone[other.ID] {
				o.addCarrier(each, other.Node)
			}
		}
		for _, other := range each.otherMatched {
			if !isGone[other.ID] {
				o.addMatched(each, other.Node)
			}
		}
	}
	for _, pod := range r.pods {
		if !pod.IsPending() && !isGone[pod.ID] {
			o.Add(pod, pod.Node)
		}
	}
	return o
}

// Add puts a pod of the job on a node.
func (o *Occupancy) Add(pod *Pod, node string) {
	if class := o.rules.classOf[pod]; class != nil {
		for _, each := range class.carries {
			o.addCarrier(each, node)
		}
		for _, each := range class.matchedBy {
			o.addMatched(each, node)
		}
	}
}

func (o *Occupancy) addCarrier(t *term, node string) {
	if domain, hasKey := o.rules.mirror.DomainOf(node, t.key); hasKey {
		o.tallies[t].carriers[domain]++
	}
}

func (o *Occupancy) addMatched(t *term, node string) {
	domain, counts := o.rules.countedDomain(t, node)
	if !counts {
		return
	}
	tally := o.tallies[t]
	before := tally.matched[domain]
	tally.matched[domain]++
	if t.kind == spreads {
		tally.domainsWith[before]--
		tally.domainsWith[before+1]++
		if tally.domainsWith[tally.lowest] == 0 && len(tally.matched) >= t.minDomains {
			tally.lowest++
		}
	}
}

// Allows reports whether the pod may be the next to go on the node.
func (o *Occupancy) Allows(pod *Pod, node string) bool {
	class := o.rules.classOf[pod]
	if class == nil {
		return true
	}
	isRepelled := func(t *term) bool {
		domain, hasKey := o.rules.mirror.DomainOf(node, t.key)
		return t.kind == repels && hasKey && o.tallies[t].carriers[domain] > 0
	}
	return !slices.ContainsFunc(class.matchedBy, isRepelled) &&
		!slices.ContainsFunc(class.carries, func(t *term) bool { return !o.keeps(t, pod, node) })
}

// keeps reports whether a pod that carries the term would keep it on the node.
func (o *Occupancy) keeps(t *term, pod *Pod, node string) bool {
	domain, hasKey := o.rules.mirror.DomainOf(node, t.key)
	tally := o.tallies[t]
	switch {
	case !hasKey:
		return t.kind == repels
	case t.kind == repels:
		return tally.matched[domain] == 0
	case t.kind == attracts:
		// The first of the pods that attract each other may go anywhere.
		return tally.matched[domain] > 0 || len(tally.matched) == 0 && t.matched[pod]
	case t.matched[pod]:
		return tally.matched[domain]+1-tally.lowest <= t.maxSkew
	default:
		return tally.matched[domain]-tally.lowest <= t.maxSkew
	}
}

// countedDomain returns a node's domain for a term, and whether the term counts the pods on that node.
func (r *PodRules) countedDomain(t *term, node string) (domain string, counts bool) {
	if domain, counts = r.mirror.DomainOf(node, t.key); counts && t.kind == spreads {
		object, _ := r.mirror.Node(node)
		counts = t.countsNode(object)
	}
	return domain, counts
}

// spreadDomains returns a count of zero for each domain over which a constraint spreads.
func (r *PodRules) spreadDomains(t *term) map[string]int {
	domains := map[string]int{}
	for node := range r.mirror.Nodes() {
		if domain, counts := r.countedDomain(t, node); counts {
			domains[domain] = 0
		}
	}
	return domains
}
