package translate

import (
	"fmt"
	"iter"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/gangfit/gangfit/capi/go/internal/adapter/mirror"
)

// PodRules are the rules between the pods of one job, and between them and the pods that run: host ports, pod
// affinity and anti-affinity, and spread constraints. They are valid until the mirror's next sync.
//
// They serve a search in three ways. [PodRules.Readings] puts as much of the hard rules as it can in the core's
// terms, an [Occupancy] checks a plan against all of them, and [PodRules.Preferences] lists the soft ones.
type PodRules struct {
	job     *Job
	mirror  *mirror.Mirror
	leaving Leaving
	pods    []*Pod // the pending ones in the host's order and then the members, less any whose object is unknown
	hard    []*term
	soft    []*term
	classOf map[*Pod]*podClass // empty if there is no hard term
	classes []*podClass

	// These are worked out when first needed.
	levelsOf  map[[2]string]string
	conflicts map[string]conflictGraph
	kinds     *podKinds
}

// Leaving says which running pods a plan might not have to reckon with.
type Leaving struct {
	Members bool                 // the job's own pods may move
	Other   func(id string) bool // unless nil, whether a pod of another job may go
	Evicts  bool                 // those pods are the plan's candidates
}

// A podClass is the pods that carry the same hard terms, and are matched by the same.
type podClass struct {
	pods               []*Pod
	carries, matchedBy []*term
}

// NewPodRules reads the rules of a job's pods. For a job with none it costs one look at each pod. Otherwise it
// costs by the job's pods times its distinct terms and, unless it has only host ports and evicts nothing, by the
// cluster's pods too.
func NewPodRules(job *Job, cluster *mirror.Mirror, leaving Leaving) *PodRules {
	r := &PodRules{job: job, mirror: cluster, leaving: leaving}
	selectsPods, hasPorts := false, false
	for pod := range job.Root.AllPods() {
		if pod.Object != nil {
			selectsPods, hasPorts = selectsPods || hasTerms(pod.Object), hasPorts || len(hostPortsOf(pod.Object)) > 0
		}
	}
	if !selectsPods && !hasPorts {
		return r
	}
	table := &termTable{bySource: map[string]*term{}, namespaceLabels: job.NamespaceLabels}
	if table.namespaceLabels == nil {
		table.namespaceLabels = func(string) map[string]string { return nil }
	}
	objects := r.readOwnPods(table)
	if (selectsPods || leaving.Evicts) && job.RunningPods != nil {
		r.readOtherPods(table)
	}
	for _, each := range table.all {
		for _, pod := range r.pods {
			if each.matches(objects[pod]) {
				each.matched[pod] = true
			}
		}
		if each.weight > 0 {
			r.soft = append(r.soft, each)
		} else if len(each.carriers)+len(each.matched) > 0 {
			r.hard = append(r.hard, each)
		}
	}
	r.sortIntoClasses()
	return r
}

// readOwnPods adds the terms of the job's pods, and returns each pod's object.
func (r *PodRules) readOwnPods(table *termTable) map[*Pod]*corev1.Pod {
	objects := map[*Pod]*corev1.Pod{}
	members := slices.DeleteFunc(slices.Collect(r.job.Root.AllPods()), func(pod *Pod) bool { return pod.Node == "" || pod.Done })
	for _, pod := range slices.Concat(r.job.PendingInOrder(), members) {
		object := pod.Object
		if object == nil && r.job.InspectPod != nil {
			object, _ = r.job.InspectPod(pod)
		}
		if object == nil {
			continue
		}
		r.pods, objects[pod] = append(r.pods, pod), object
		for _, each := range table.termsOf(object) {
			each.carriers[pod] = true
		}
	}
	return objects
}

// readOtherPods notes the running pods that the job's terms match, and adds their own anti-affinities.
func (r *PodRules) readOtherPods(table *termTable) {
	isOwn := map[string]bool{}
	for _, pod := range r.pods {
		isOwn[pod.ID] = true
	}
	ownTerms := slices.Clone(table.all)
	for other := range r.job.RunningPods {
		if isOwn[other.ID] {
			continue
		}
		for _, each := range ownTerms {
			if each.matches(other.Object) {
				each.otherMatched = append(each.otherMatched, other)
			}
		}
		for _, each := range table.antiAffinityOf(other.Object) {
			each.otherCarriers = append(each.otherCarriers, other)
		}
	}
}

func (r *PodRules) sortIntoClasses() {
	if len(r.hard) == 0 {
		return
	}
	r.classOf = map[*Pod]*podClass{}
	byTerms := map[string]*podClass{}
	for _, pod := range r.pods {
		class, name := &podClass{}, []byte{}
		for i, each := range r.hard {
			if each.carriers[pod] {
				class.carries, name = append(class.carries, each), fmt.Append(name, "c", i)
			}
			if each.matched[pod] {
				class.matchedBy, name = append(class.matchedBy, each), fmt.Append(name, "m", i)
			}
		}
		if known := byTerms[string(name)]; known != nil {
			class = known
		} else {
			byTerms[string(name)], r.classes = class, append(r.classes, class)
		}
		class.pods, r.classOf[pod] = append(class.pods, pod), class
	}
}

// HasHardRules reports whether any hard rule binds a pod of the job to other pods.
func (r *PodRules) HasHardRules() bool { return len(r.hard) > 0 }

// AreAlike reports whether the hard rules treat two pods the same.
func (r *PodRules) AreAlike(a, b *Pod) bool { return r.classOf[a] == r.classOf[b] }

// WaitsForOthers reports whether a node that refuses the pod may take it once more of the job is in place.
func (r *PodRules) WaitsForOthers(pod *Pod) bool {
	class := r.classOf[pod]
	return class != nil && slices.ContainsFunc(class.carries, func(each *term) bool { return each.kind != repels && len(each.matched) > 0 })
}

// IsSpread reports whether the pod has a hard spread constraint.
func (r *PodRules) IsSpread(pod *Pod) bool {
	class := r.classOf[pod]
	return class != nil && slices.ContainsFunc(class.carries, func(each *term) bool { return each.kind == spreads })
}

// SpreadKeys returns the topology keys of the job's hard spread constraints, sorted.
func (r *PodRules) SpreadKeys() (keys []string) {
	for _, each := range r.hard {
		if each.kind == spreads {
			keys = append(keys, each.key)
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// isFree reports whether a plan may give the pod a node.
func (r *PodRules) isFree(pod *Pod) bool { return pod.IsPending() || r.leaving.Members }

// freePods returns the pods of a set that a plan may give a node, in the host's order.
func (r *PodRules) freePods(set PodSet) (pods []*Pod) {
	for _, pod := range r.pods {
		if set[pod] && r.isFree(pod) {
			pods = append(pods, pod)
		}
	}
	return pods
}

// nodesOf yields the node of each running pod among own and others, and whether it is sure to stay there.
func (r *PodRules) nodesOf(own PodSet, others []RunningPod) iter.Seq2[string, bool] {
	return func(yield func(string, bool) bool) {
		for pod := range own {
			if !pod.IsPending() && !yield(pod.Node, !r.leaving.Members) {
				return
			}
		}
		for _, other := range others {
			if !yield(other.Node, r.leaving.Other == nil || !r.leaving.Other(other.ID)) {
				return
			}
		}
	}
}

// nodesWhere returns the nodes whose domain of a key passes a test. Those without the key never do.
func (r *PodRules) nodesWhere(key string, passes func(domain string) bool) (nodes []string) {
	for node := range r.mirror.Nodes() {
		if domain, hasKey := r.mirror.DomainOf(node, key); hasKey && passes(domain) {
			nodes = append(nodes, node)
		}
	}
	slices.Sort(nodes)
	return nodes
}

// levelLike is [mirror.Mirror.LevelLike], worked out once.
func (r *PodRules) levelLike(topology, key string) string {
	level, isKnown := r.levelsOf[[2]string{topology, key}]
	if !isKnown {
		if r.levelsOf == nil {
			r.levelsOf = map[[2]string]string{}
		}
		level = r.mirror.LevelLike(topology, key)
		r.levelsOf[[2]string{topology, key}] = level
	}
	return level
}
