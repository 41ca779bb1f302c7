package translate

import (
	"maps"
	"slices"

	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// maxSingledOut is the most pods of a class that each get a rule of their own, to keep another class off their nodes.
const maxSingledOut = 4

// maxCoverSteps bounds the work of covering one graph, which no timeout interrupts.
const maxCoverSteps = 10_000_000

const errTangled UnsupportedError = "its pods have too many distinct anti-affinities and host ports to plan"

// A conflictGraph says which classes of a job's pods may not share a domain of one key.
//
// The core cannot keep two given pods apart, but it can cap a set of pods at one a domain. So the edges are
// covered greedily by cliques, in which any two pods conflict. On a single node a clique can also shut out
// further pods that do not conflict with each other. Any edge that is left is found when a plan is checked.
// Each clique costs its classes times all the classes in steps.
type conflictGraph map[[2]*podClass]bool

// conflictGraphs returns a graph for each key that has an edge.
func (r *PodRules) conflictGraphs() map[string]conflictGraph {
	if r.conflicts != nil {
		return r.conflicts
	}
	r.conflicts = map[string]conflictGraph{}
	matchedBy := map[*term][]*podClass{}
	for _, class := range r.classes {
		for _, each := range class.matchedBy {
			matchedBy[each] = append(matchedBy[each], class)
		}
	}
	for _, a := range r.classes {
		for _, each := range a.carries {
			for _, b := range matchedBy[each] {
				if each.kind != repels {
					break
				}
				if r.conflicts[each.key] == nil {
					r.conflicts[each.key] = conflictGraph{}
				}
				r.conflicts[each.key][[2]*podClass{a, b}], r.conflicts[each.key][[2]*podClass{b, a}] = true, true
			}
		}
	}
	return r.conflicts
}

func (g conflictGraph) joins(a, b *podClass) bool { return g[[2]*podClass{a, b}] }

func (g conflictGraph) joinsAll(a *podClass, others []*podClass) bool {
	return !slices.ContainsFunc(others, func(b *podClass) bool { return !g.joins(a, b) })
}

// isClique reports whether no two pods of the class may share a domain.
func (g conflictGraph) isClique(class *podClass) bool {
	return len(class.pods) == 1 || g.joins(class, class)
}

// addConflicts adds the rules that keep the job's conflicting pods apart.
func (r *PodRules) addConflicts(certain, assumed *Restrictions) error {
	graphs := r.conflictGraphs()
	for _, key := range slices.Sorted(maps.Keys(graphs)) {
		rules, err := graphs[key].cover(r.classes, key)
		if err != nil {
			return err
		}
		for _, rule := range rules {
			// Kubernetes lets any number of them onto the nodes that lack the key, and the core lets none.
			if r.mayLackKey(rule.pods, key) {
				assumed.domains = append(assumed.domains, rule)
			} else {
				certain.domains = append(certain.domains, rule)
			}
		}
	}
	return nil
}

// cover returns rules for the graph's edges, or an error if that takes more than [maxCoverSteps].
func (g conflictGraph) cover(classes []*podClass, key string) (rules []domainRule, err error) {
	covered, steps := conflictGraph{}, 0
	for _, a := range classes {
		for _, b := range classes {
			if !g.joins(a, b) || covered.joins(a, b) {
				continue
			}
			if steps > maxCoverSteps {
				return nil, errTangled
			}
			var clique, shunned []*podClass
			switch {
			case g.isClique(a) && g.isClique(b):
				clique = g.grow(slices.Compact([]*podClass{a, b}), nil, classes)
			case key != gangfit.HostnameKey || g.isClique(b):
				continue
			case g.isClique(a):
				clique = g.grow([]*podClass{a}, []*podClass{b}, classes)
				shunned = slices.DeleteFunc(slices.Clone(classes), func(c *podClass) bool { return g.isClique(c) || !g.joinsAll(c, clique) })
			case len(a.pods) <= min(len(b.pods), maxSingledOut):
				for _, pod := range a.pods {
					rules = append(rules, domainRule{pods: PodSet{pod: true}, key: key, most: 1, shunned: setOf(b.pods)})
				}
				covered[[2]*podClass{b, a}] = true
				steps += len(a.pods) * len(classes)
				continue
			default:
				continue
			}
			for _, c := range clique {
				for _, d := range slices.Concat(clique, shunned) {
					covered[[2]*podClass{c, d}], covered[[2]*podClass{d, c}] = true, true
				}
			}
			steps += len(clique) * len(classes)
			rules = append(rules, domainRule{pods: podsOf(clique), key: key, most: 1, shunned: podsOf(shunned)})
		}
	}
	return rules, nil
}

// grow adds to a clique each class that keeps it one, and that conflicts with the shunned classes too.
func (g conflictGraph) grow(clique, shunned, classes []*podClass) []*podClass {
	for _, c := range classes {
		if g.isClique(c) && !slices.Contains(clique, c) && g.joinsAll(c, clique) && g.joinsAll(c, shunned) {
			clique = append(clique, c)
		}
	}
	return clique
}

func podsOf(classes []*podClass) PodSet {
	pods := PodSet{}
	for _, class := range classes {
		maps.Copy(pods, setOf(class.pods))
	}
	return pods
}

// classesOf returns the distinct classes of the pods.
func (r *PodRules) classesOf(pods []*Pod) (classes []*podClass) {
	for _, pod := range pods {
		if class := r.classOf[pod]; !slices.Contains(classes, class) {
			classes = append(classes, class)
		}
	}
	return classes
}

// separates reports whether, of every two of the groups, each class of one conflicts with each of the other. With
// someSuffice, one such pair is enough.
func (g conflictGraph) separates(groups [][]*podClass, someSuffice bool) bool {
	for i, own := range groups {
		for _, other := range groups[:i] {
			conflicts := 0
			for _, a := range own {
				for _, b := range other {
					conflicts += countIf(g.joins(a, b))
				}
			}
			if conflicts == 0 || !someSuffice && conflicts < len(own)*len(other) {
				return false
			}
		}
	}
	return true
}

// mayLackKey reports whether one of the pods might run on a node that has no value for the key.
func (r *PodRules) mayLackKey(pods PodSet, key string) bool {
	if key == gangfit.HostnameKey {
		return false
	}
	var unlabelled []string
	for name := range r.mirror.Nodes() {
		_, hasKey := r.mirror.DomainOf(name, key)
		if _, node := r.mirror.Node(name); !hasKey && r.job.Root.admitsLabels(node.Labels) {
			unlabelled = append(unlabelled, name)
		}
	}
	for pod := range pods {
		if len(unlabelled) > 0 && r.isFree(pod) && pod.Object != nil && r.mightRunOn(pod, unlabelled) {
			return true
		}
	}
	return false
}

// admitsLabels reports whether a node has the labels that the sub-group's own topology rules ask for.
func (g *SubGroup) admitsLabels(labels map[string]string) bool {
	lacks := func(key string) bool { _, has := labels[key]; return !has && key != "" && key != gangfit.HostnameKey }
	return !lacks(g.Required) && !slices.ContainsFunc(g.NodeLabels, lacks)
}

// mightRunOn reports whether one of the nodes would take the pod if it were empty.
func (r *PodRules) mightRunOn(pod *Pod, nodes []string) bool {
	affinity := nodeaffinity.GetRequiredNodeAffinity(pod.Object)
	return slices.ContainsFunc(nodes, func(name string) bool {
		object, node := r.mirror.Node(name)
		for resource, amount := range pod.Requests {
			if amount > node.Allocatable[resource] {
				return false
			}
		}
		isSelected, _ := affinity.Match(object)
		return isSelected && toleratesNode(pod.Object, object)
	})
}
