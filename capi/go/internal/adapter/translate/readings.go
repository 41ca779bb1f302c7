package translate

import (
	"slices"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// A Reading is the hard [PodRules] as restrictions that the core can keep.
type Reading struct {
	Restrictions
	// AdmitsAll means that it rules out no valid plan, so a job that does not fit under it does not fit at all.
	AdmitsAll bool
	// InOrder means that the job's minimums must be read strictly, as the first pods in the host's order.
	InOrder bool
}

// maxSpreadReadings is how many floors of a spread constraint are tried.
const maxSpreadReadings = 3

// Readings returns the readings to plan with in turn. The last one admits all valid plans, but may admit
// invalid ones too. Any before it assume more than the rules say, so that their plans are valid. Most jobs
// have only one. The error is an [UnsupportedError].
func (r *PodRules) Readings() ([]Reading, error) {
	var certain, assumed Restrictions
	var spreadings []*spreading
	if err := r.addConflicts(&certain, &assumed); err != nil {
		return nil, err
	}
	for _, each := range r.hard {
		switch each.kind {
		case repels:
			r.closeRepelledDomains(each, &certain)
		case attracts:
			r.addAffinity(each, &certain, &assumed)
		case spreads:
			if s := r.newSpreading(each); s.addLimits(&certain) {
				spreadings = append(spreadings, s)
			}
		}
	}
	var readings []Reading
	assumes := len(assumed.domains) > 0
	for step := range maxSpreadReadings {
		reading, isNew := Reading{Restrictions: certain.With(assumed), InOrder: true}, step == 0 && assumes
		for _, s := range spreadings {
			isNew = s.addLayers(step, &reading.Restrictions) || isNew
		}
		if isNew {
			reading.AdmitsAll = !assumes && len(spreadings) == 1 && spreadings[0].layersAreExact()
			readings = append(readings, reading)
		}
		if reading.AdmitsAll {
			return readings, nil
		}
	}
	return append(readings, Reading{Restrictions: certain, AdmitsAll: true}), nil
}

// closeRepelledDomains keeps the job's pods out of the domains in which a pod repels them, unless that pod goes.
func (r *PodRules) closeRepelledDomains(t *term, into *Restrictions) {
	closeTo := func(pods, own PodSet, others []RunningPod, rule string) {
		closed := map[string]bool{}
		for node, stays := range r.nodesOf(own, others) {
			if domain, hasKey := r.mirror.DomainOf(node, t.key); hasKey && stays {
				closed[domain] = true
			}
		}
		if len(closed) > 0 {
			into.Deny(r.freePods(pods), r.nodesWhere(t.key, func(domain string) bool { return closed[domain] }), rule)
		}
		r.avoidCandidates(t, r.freePods(pods), others, rule, into)
	}
	closeTo(t.carriers, t.matched, t.otherMatched, t.rule)
	closeTo(t.matched, t.carriers, t.otherCarriers, "clash with the "+t.rule+" of another pod")
}

// avoidCandidates has the core evict the rivals that it may, wherever it puts the pods beside one. For a key that is
// like no level the core cannot tell where that is, and a check of the plan finds the clash.
func (r *PodRules) avoidCandidates(t *term, pods []*Pod, others []RunningPod, rule string, into *Restrictions) {
	var rivals []string
	for _, other := range others {
		if _, hasKey := r.mirror.DomainOf(other.Node, t.key); hasKey && r.leaving.Evicts && r.leaving.Other(other.ID) {
			rivals = append(rivals, other.ID)
		}
	}
	if len(rivals) == 0 {
		return
	}
	slices.Sort(rivals)
	if t.key == gangfit.HostnameKey {
		into.avoid(pods, rivals, "", "", rule)
		return
	}
	for _, topology := range r.mirror.Topologies() {
		if level := r.levelLike(topology.Name, t.key); level != "" {
			into.avoid(pods, rivals, topology.Name, level, rule)
			return
		}
	}
}

// addAffinity keeps the carriers of a required affinity in the domains that have a matching pod, or with the
// job's own matching pods.
func (r *PodRules) addAffinity(t *term, certain, assumed *Restrictions) {
	carriers, matched := r.freePods(t.carriers), r.freePods(t.matched)
	if len(carriers) == 0 {
		return
	}
	occupied, anyStays := map[string]bool{}, false
	for node, stays := range r.nodesOf(t.matched, t.otherMatched) {
		if domain, hasKey := r.mirror.DomainOf(node, t.key); hasKey {
			occupied[domain], anyStays = true, anyStays || stays
		}
	}
	_, openers := setOf(matched).split(t.carriers) // each may open a domain to the carriers
	together := domainRule{pods: setOf(carriers).union(openers), key: t.key}
	switch {
	case len(matched) == 0, len(openers) == 0 && anyStays:
		certain.Confine(carriers, r.nodesWhere(t.key, func(domain string) bool { return occupied[domain] }), t.rule)
	case len(occupied) == 0 && (len(openers) == 0 || len(matched) == 1):
		certain.domains = append(certain.domains, together)
	case len(openers) == 0 && len(occupied) > 1 && !r.leaving.Members:
		// They could go elsewhere too, but only if every matching pod went first.
	default:
		assumed.domains = append(assumed.domains, together)
	}
}
