package translate

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// softTaintWeight is above that of any preferred term, as kube-scheduler weighs taints by half as much again.
const softTaintWeight = 150

// A Preference is one soft rule of some of a job's pods. The core has no such rules, so a search tries it as a
// hard one, at the lowest limit that costs nothing else.
type Preference struct {
	Weight int
	// Widens means that it asks for more domains above the node.
	Widens bool
	// Measure returns how often a placement goes against the rule, and the lowest limit that it keeps to.
	Measure func(Placement) (misses, limit int)
	// LimitsBelow returns the limits below one that a placement might keep to, rising.
	LimitsBelow func(limit int) []int
	// Within returns restrictions that keep to a limit. They may leave some pods where the placement has them.
	Within func(limit int, placement Placement) Restrictions
	// BestNodes, unless nil, returns the nodes to favour when only some of the pods can keep the rule.
	BestNodes func() []string
}

// Preferences returns the soft rules of the job's pending pods, heaviest first. It returns none, at the cost of
// a look at each pod, if the job has no soft rule and the placement is on no PreferNoSchedule taint.
func (r *PodRules) Preferences(placement Placement) []Preference {
	all := r.nodeAffinityPreferences()
	for _, each := range r.soft {
		all = append(all, r.termPreferences(each)...)
	}
	isTainted := len(all) > 0 // following those could lead onto a taint
	for _, node := range placement {
		isTainted = isTainted || r.mirror.HasSoftTaint(node)
	}
	if isTainted {
		all = append(all, r.taintPreferences()...)
	}
	slices.SortStableFunc(all, func(a, b Preference) int { return b.Weight - a.Weight })
	return all
}

func (r *PodRules) nodeAffinityPreferences() (all []Preference) {
	var terms []corev1.PreferredSchedulingTerm
	var podsByTerm map[string][]*Pod
	for pod := range r.job.Root.AllPods() {
		if !pod.IsPending() || pod.Object.Spec.Affinity == nil || pod.Object.Spec.Affinity.NodeAffinity == nil {
			continue
		}
		for _, each := range pod.Object.Spec.Affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution {
			if podsByTerm == nil {
				podsByTerm = map[string][]*Pod{}
			}
			source := encoded(&each)
			if podsByTerm[source] == nil {
				terms = append(terms, each)
			}
			podsByTerm[source] = append(podsByTerm[source], pod)
		}
	}
	for _, each := range terms {
		if parsed, err := nodeaffinity.NewPreferredSchedulingTerms([]corev1.PreferredSchedulingTerm{each}); err == nil {
			all = append(all, r.nodePreference(int(each.Weight), podsByTerm[encoded(&each)], func(node string) int {
				object, _ := r.mirror.Node(node)
				return countIf(parsed.Score(object) == 0)
			}))
		}
	}
	return all
}

// taintPreferences returns a preference for each key of a PreferNoSchedule taint, and for each set of pods that
// tolerate the same of those taints.
func (r *PodRules) taintPreferences() (all []Preference) {
	nodesByKey := map[string][]*corev1.Node{}
	for _, node := range r.mirror.NodesWithSoftTaints() {
		object, _ := r.mirror.Node(node)
		for _, taint := range object.Spec.Taints {
			if taint.Effect == corev1.TaintEffectPreferNoSchedule {
				nodesByKey[taint.Key] = append(nodesByKey[taint.Key], object)
			}
		}
	}
	if len(nodesByKey) == 0 {
		return nil
	}
	byTolerations := map[string][]*Pod{}
	for _, pod := range r.job.PendingInOrder() {
		source := encoded(&corev1.PodSpec{Tolerations: pod.Object.Spec.Tolerations})
		byTolerations[source] = append(byTolerations[source], pod)
	}
	for _, key := range slices.Sorted(maps.Keys(nodesByKey)) {
		counts := func(taint *corev1.Taint) bool {
			return taint.Key == key && taint.Effect == corev1.TaintEffectPreferNoSchedule
		}
		for _, source := range slices.Sorted(maps.Keys(byTolerations)) {
			pods := byTolerations[source]
			all = append(all, r.nodePreference(softTaintWeight, pods, func(node string) int {
				object, _ := r.mirror.Node(node)
				return countIf(hasUntoleratedTaint(pods[0].Object, object, counts))
			}))
		}
	}
	return all
}

// termPreferences splits a preferred affinity or anti-affinity into its parts: towards the pods that run,
// among the pending pods that both carry and match it, and between those that only do one of the two.
func (r *PodRules) termPreferences(t *term) (all []Preference) {
	carriers, matched := setOf(r.freePods(t.carriers)), setOf(r.freePods(t.matched))
	if len(carriers) == 0 {
		return nil
	}
	running := map[string]int{} // by domain
	for node := range r.nodesOf(t.matched, t.otherMatched) {
		if domain, hasKey := r.mirror.DomainOf(node, t.key); hasKey {
			running[domain]++
		}
	}
	if len(running) > 0 {
		all = append(all, r.nodePreference(t.weight, r.freePods(carriers), func(node string) int {
			domain, hasKey := r.mirror.DomainOf(node, t.key)
			if t.kind == attracts {
				return countIf(!hasKey || running[domain] == 0)
			}
			return countIf(hasKey) * running[domain]
		}))
	}
	both, onlyCarry := carriers.split(matched)
	_, onlyMatch := matched.split(carriers)
	if len(both) > 1 && t.kind == repels {
		all = append(all, r.crowdPreference(t, both))
	} else if len(both) > 1 {
		all = append(all, r.gatherPreference(t, both))
	}
	if len(onlyCarry) > 0 && len(matched) > 0 {
		all = append(all, r.pairPreference(t, onlyCarry, matched))
	}
	if len(both) > 0 && len(onlyMatch) > 0 {
		all = append(all, r.pairPreference(t, both, onlyMatch))
	}
	for i := range all {
		all[i].Widens = t.kind == repels && t.key != gangfit.HostnameKey
	}
	return all
}

// nodePreference is for the nodes with the fewest misses. Its limit is the misses of one pod.
func (r *PodRules) nodePreference(weight int, pods []*Pod, missesOn func(node string) int) Preference {
	var byMisses map[int][]string
	nodesByMisses := func() map[int][]string {
		if byMisses == nil {
			byMisses = map[int][]string{}
			for _, node := range slices.Sorted(r.mirror.Nodes()) {
				misses := missesOn(node)
				byMisses[misses] = append(byMisses[misses], node)
			}
		}
		return byMisses
	}
	limits := func() []int { return slices.Sorted(maps.Keys(nodesByMisses())) }
	return Preference{
		Weight: weight,
		Measure: func(placement Placement) (misses, limit int) {
			for _, pod := range pods {
				if node := placement[pod.ID]; node != "" {
					own := missesOn(node)
					misses, limit = misses+own, max(limit, own)
				}
			}
			return misses, limit
		},
		LimitsBelow: func(limit int) []int {
			return slices.DeleteFunc(limits(), func(each int) bool { return each >= limit })
		},
		Within: func(limit int, _ Placement) (within Restrictions) {
			var denied []string
			for _, each := range limits() {
				if each > limit {
					denied = append(denied, byMisses[each]...)
				}
			}
			within.Deny(pods, denied, "preference for other nodes")
			return within
		},
		BestNodes: func() []string { return nodesByMisses()[limits()[0]] },
	}
}

// countByDomain counts the pods of a set in each domain of a key under a placement.
func (r *PodRules) countByDomain(pods PodSet, key string, placement Placement) map[string]int {
	counts := map[string]int{}
	for pod := range pods {
		if domain, hasKey := r.mirror.DomainOf(placement[pod.ID], key); hasKey {
			counts[domain]++
		}
	}
	return counts
}

// crowdPreference is for few of the pods in one domain. Its limit is that number, and each pair is a miss.
func (r *PodRules) crowdPreference(t *term, pods PodSet) Preference {
	return Preference{
		Weight: t.weight,
		Measure: func(placement Placement) (misses, limit int) {
			for _, count := range r.countByDomain(pods, t.key, placement) {
				misses, limit = misses+count*(count-1)/2, max(limit, count)
			}
			return misses, max(limit, 1)
		},
		LimitsBelow: func(limit int) (limits []int) {
			for each := 1; each < limit; each++ {
				limits = append(limits, each)
			}
			return limits
		},
		Within: func(limit int, _ Placement) Restrictions {
			return Restrictions{domains: []domainRule{{pods: pods, key: t.key, most: limit}}}
		},
	}
}

// gatherPreference is for all the pods in one domain. Each that is outside the fullest is a miss.
func (r *PodRules) gatherPreference(t *term, pods PodSet) Preference {
	return allOrNothing(t.weight, func(placement Placement) int {
		total, fullest := 0, 0
		for _, count := range r.countByDomain(pods, t.key, placement) {
			total, fullest = total+count, max(fullest, count)
		}
		return total - fullest
	}, func(Placement) Restrictions {
		return Restrictions{domains: []domainRule{{pods: pods, key: t.key}}}
	})
}

// pairPreference is for the carriers in the domains of the matched pods, or out of them. The smaller of the two
// sets stays in its domains, and the other goes by those.
func (r *PodRules) pairPreference(t *term, carriers, matched PodSet) Preference {
	return allOrNothing(t.weight, func(placement Placement) (misses int) {
		occupied := r.countByDomain(matched, t.key, placement)
		for domain, count := range r.countByDomain(carriers, t.key, placement) {
			misses += count * countIf(occupied[domain] > 0 == (t.kind == repels))
		}
		return misses
	}, func(placement Placement) (within Restrictions) {
		staying, moving := matched, carriers
		if len(carriers) < len(matched) && t.kind == repels {
			staying, moving = carriers, matched
		}
		occupied := r.countByDomain(staying, t.key, placement)
		nodes := r.nodesWhere(t.key, func(domain string) bool { return occupied[domain] > 0 })
		switch {
		case t.kind == attracts && len(occupied) <= 1:
			within.domains = []domainRule{{pods: staying.union(moving), key: t.key}}
		case t.kind == attracts:
			within.Confine(r.freePods(staying.union(moving)), nodes, t.rule)
		case t.key == gangfit.HostnameKey && len(staying) == 1:
			within.domains = []domainRule{{pods: staying, key: t.key, most: 1, shunned: moving}}
		default:
			within.Confine(r.freePods(staying), nodes, t.rule)
			within.Deny(r.freePods(moving), nodes, t.rule)
		}
		return within
	})
}

// allOrNothing returns a preference whose limit is 0 if it is kept, and else 1.
func allOrNothing(weight int, missesOf func(Placement) int, keep func(Placement) Restrictions) Preference {
	return Preference{
		Weight: weight,
		Measure: func(placement Placement) (misses, limit int) {
			misses = missesOf(placement)
			return misses, min(misses, 1)
		},
		LimitsBelow: func(limit int) []int { return []int{0}[:limit] },
		Within: func(limit int, placement Placement) Restrictions {
			if limit > 0 {
				return Restrictions{}
			}
			return keep(placement)
		},
	}
}

func countIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}
