package agreement

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Two differences are deliberate, and no world has them. To gangfit a node that is not Ready is
// unschedulable whatever its taints, and the topology key kubernetes.io/hostname is the node itself
// whatever its labels.
const (
	nodesOfAWorld = 5
	home          = "home" // the namespace of the pods to place
	zoneKey       = corev1.LabelTopologyZone
	rackKey       = "example.com/rack" // its values recur in each zone
	// A node without this resource takes no pod to place, and counts as before for every other rule.
	ticket corev1.ResourceName = "example.com/ticket"
)

var (
	places        = []string{"a", "b", "c"}
	otherZoneKeys = []string{corev1.LabelFailureDomainBetaZone, corev1.LabelTopologyRegion, corev1.LabelFailureDomainBetaRegion}
	namespaces    = []*corev1.Namespace{newNamespace(home, "red"), newNamespace("near", "red"), newNamespace("far", "blue")}
)

func newNamespace(name, team string) *corev1.Namespace {
	return &corev1.Namespace{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Namespace"},
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelMetadataName: name, "team": team}},
	}
}

// A world is a small cluster and a pod to place in it. Its pods are as their authors wrote them.
type world struct {
	nodes      []*corev1.Node
	running    []*corev1.Pod
	nominated  []*corev1.Pod
	pod        *corev1.Pod
	relabelled bool // the running pods have changed their versions since they were created
}

// some returns one or two of the choices.
func (r random) some(choices []string) (chosen []string) {
	for _, i := range r.Perm(len(choices))[:1+r.IntN(2)] {
		chosen = append(chosen, choices[i])
	}
	return chosen
}

func (r random) nodeName() string { return fmt.Sprint("n", r.IntN(nodesOfAWorld)) }

func (r random) topologyKey() string { return pick(r, zoneKey, zoneKey, rackKey, corev1.LabelHostname) }

func (r random) plainPod(name, namespace string) *corev1.Pod {
	pod := newPod(name)
	pod.Namespace, pod.Labels = namespace, map[string]string{"app": pick(r, "web", "db")}
	if !r.oneIn(5) {
		pod.Labels["version"] = pick(r, "v1", "v2")
	}
	pod.Spec = corev1.PodSpec{
		PreemptionPolicy: new(corev1.PreemptNever),
		Affinity:         &corev1.Affinity{PodAffinity: &corev1.PodAffinity{}, PodAntiAffinity: &corev1.PodAntiAffinity{}},
		Containers: []corev1.Container{{Name: "main", Image: "never-pulled", Resources: corev1.ResourceRequirements{
			Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1")}, Limits: corev1.ResourceList{},
		}}},
	}
	return pod
}

func (r random) podToPlace(name string) *corev1.Pod {
	pod := r.plainPod(name, home)
	pod.Spec.Containers[0].Resources.Limits[ticket] = resource.MustParse("1")
	return pod
}

func (r random) plainWorld() *world {
	w := &world{pod: r.podToPlace("new")}
	for i := range nodesOfAWorld {
		name := fmt.Sprint("n", i)
		w.nodes = append(w.nodes, &corev1.Node{
			TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Node"},
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{
				corev1.LabelHostname: name, zoneKey: pick(r, places...), rackKey: pick(r, places...),
			}},
			Status: corev1.NodeStatus{Allocatable: corev1.ResourceList{
				corev1.ResourceCPU:  resource.MustParse(pick(r, "3", "4", "8")),
				corev1.ResourcePods: resource.MustParse(pick(r, "3", "110", "110", "110")),
				ticket:              resource.MustParse("110"),
			}},
		})
	}
	for i := range 1 + r.IntN(8) {
		pod := r.plainPod(fmt.Sprint("running-", i), pick(r, home, home, home, "near", "far"))
		pod.Spec.NodeName, pod.Status.Phase = r.nodeName(), corev1.PodRunning
		w.running = append(w.running, pod)
	}
	return w
}

func (r random) nodeTerms() (terms []corev1.NodeSelectorTerm) {
	for range 1 + r.IntN(2) {
		rule := corev1.NodeSelectorRequirement{
			Key: pick(r, zoneKey, rackKey), Operator: pick[corev1.NodeSelectorOperator](r, "In", "In", "NotIn", "Exists", "DoesNotExist"),
		}
		if rule.Operator == "In" || rule.Operator == "NotIn" {
			rule.Values = r.some(places)
		}
		terms = append(terms, corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{rule}})
	}
	return terms
}

func (r random) nodeFields() []corev1.NodeSelectorRequirement {
	return []corev1.NodeSelectorRequirement{{
		Key: metav1.ObjectNameField, Operator: pick[corev1.NodeSelectorOperator](r, "In", "NotIn"), Values: []string{r.nodeName()},
	}}
}

func (r random) podSelector() *metav1.LabelSelector {
	switch r.IntN(12) {
	case 0:
		return pick(r, nil, &metav1.LabelSelector{})
	case 1, 2:
		return &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{pick(r,
			metav1.LabelSelectorRequirement{Key: "app", Operator: "Exists"},
			metav1.LabelSelectorRequirement{Key: "app", Operator: "NotIn", Values: []string{"db"}})}}
	}
	return &metav1.LabelSelector{MatchLabels: map[string]string{"app": pick(r, "web", "db")}}
}

func (r random) podTerms() (terms []corev1.PodAffinityTerm) {
	for range pick(r, 1, 1, 1, 2) {
		terms = append(terms, corev1.PodAffinityTerm{TopologyKey: r.topologyKey(), LabelSelector: r.podSelector()})
	}
	return terms
}

func attractions(pod *corev1.Pod) *[]corev1.PodAffinityTerm {
	return &pod.Spec.Affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution
}

func repulsions(pod *corev1.Pod) *[]corev1.PodAffinityTerm {
	return &pod.Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution
}

// A change adds one rule to a world.
type change = func(r random, w *world)

// A rule's change comes after those that it needs, and copes with their absence.
type rule struct {
	name   string
	needs  []string
	change change
}

func onSomeNodes(edit func(random, *corev1.Node)) change {
	return func(r random, w *world) {
		for _, node := range w.nodes {
			if r.oneIn(3) {
				edit(r, node)
			}
		}
	}
}

func (w *world) pods() []*corev1.Pod {
	return slices.Concat([]*corev1.Pod{w.pod}, w.running, w.nominated)
}

func onPorts(edit func(random, *corev1.ContainerPort)) change {
	return func(r random, w *world) {
		for _, pod := range w.pods() {
			for i := range pod.Spec.Containers[0].Ports {
				edit(r, &pod.Spec.Containers[0].Ports[i])
			}
		}
	}
}

func onTerms(edit func(random, *corev1.PodAffinityTerm)) change {
	return func(r random, w *world) {
		for _, pod := range w.pods() {
			for _, terms := range [][]corev1.PodAffinityTerm{*attractions(pod), *repulsions(pod)} {
				for i := range terms {
					edit(r, &terms[i])
				}
			}
		}
	}
}

func onSpreads(edit func(random, *corev1.TopologySpreadConstraint)) change {
	return func(r random, w *world) {
		for i := range w.pod.Spec.TopologySpreadConstraints {
			edit(r, &w.pod.Spec.TopologySpreadConstraints[i])
		}
	}
}

func addSpread(r random, w *world) {
	key, spreads := r.topologyKey(), &w.pod.Spec.TopologySpreadConstraints
	if !slices.ContainsFunc(*spreads, func(other corev1.TopologySpreadConstraint) bool { return other.TopologyKey == key }) {
		*spreads = append(*spreads, corev1.TopologySpreadConstraint{
			TopologyKey: key, MaxSkew: pick[int32](r, 1, 1, 2), WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: r.podSelector(),
		})
	}
}

func addClaim(kind string) change {
	return func(r random, w *world) {
		w.pod.Spec.Volumes = append(w.pod.Spec.Volumes, corev1.Volume{Name: kind, VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claimName(kind, r.IntN(claimsOfEachKind))},
		}})
	}
}

// nominate adds a pending pod that comes after the pod to place, with the same priority or a lower one.
// It fits no node yet, or else gangfit would place it and then try a pod that is drawn to it again.
func (r random) nominate(w *world, namespace string) *corev1.Pod {
	pod := r.plainPod(fmt.Sprint("nominated-", len(w.nominated)), namespace)
	pod.Spec.Priority, pod.Status.NominatedNodeName = new(pick[int32](r, 0, 0, -1)), r.nodeName()
	pod.Spec.NodeSelector = map[string]string{rackKey: "none"}
	w.nominated = append(w.nominated, pod)
	return pod
}

func (r random) hostPorts() []corev1.ContainerPort {
	return []corev1.ContainerPort{{ContainerPort: 8080, HostPort: pick[int32](r, 80, 80, 80, 443)}}
}

var rules = []rule{
	{name: "nodeSelector", change: func(r random, w *world) {
		w.pod.Spec.NodeSelector = map[string]string{pick(r, zoneKey, rackKey): pick(r, places...)}
	}},
	{name: "node affinity", change: func(r random, w *world) {
		w.pod.Spec.Affinity.NodeAffinity = requiring(r.nodeTerms()).NodeAffinity
	}},
	{name: "matchFields", change: func(r random, w *world) {
		terms := append(r.nodeTerms()[1:], corev1.NodeSelectorTerm{})
		terms[0].MatchFields, terms[len(terms)-1].MatchFields = r.nodeFields(), r.nodeFields()
		w.pod.Spec.Affinity.NodeAffinity = requiring(terms).NodeAffinity
	}},
	{name: "taints", change: onSomeNodes(func(r random, node *corev1.Node) {
		node.Spec.Taints = []corev1.Taint{{
			Key: "team", Value: pick(r, "red", "blue"), Effect: pick[corev1.TaintEffect](r, "NoSchedule", "NoExecute", "PreferNoSchedule"),
		}}
	})},
	{name: "tolerations", needs: []string{"taints"}, change: func(r random, w *world) {
		w.pod.Spec.Tolerations = []corev1.Toleration{pick(r, corev1.Toleration{Key: "team", Value: "red"},
			corev1.Toleration{Key: "team", Operator: "Exists", Effect: "NoSchedule"}, corev1.Toleration{Operator: "Exists"})}
	}},
	{name: "cordons", change: onSomeNodes(func(r random, node *corev1.Node) {
		node.Spec.Unschedulable = true
		if !r.oneIn(3) { // A controller adds the taint a moment later.
			node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: "NoSchedule"})
		}
	})},
	{name: "a cordon's toleration", needs: []string{"cordons"}, change: func(r random, w *world) {
		w.pod.Spec.Tolerations = append(w.pod.Spec.Tolerations, corev1.Toleration{
			Key: corev1.TaintNodeUnschedulable, Operator: "Exists", Effect: pick[corev1.TaintEffect](r, "", "NoSchedule", "NoExecute"),
		})
	}},
	{name: "resources", change: func(r random, w *world) {
		w.pod.Spec.Containers[0].Resources.Requests[corev1.ResourceCPU] = resource.MustParse(pick(r, "2", "2001m", "3"))
	}},

	{name: "host ports", change: func(r random, w *world) {
		for _, pod := range w.pods() {
			if pod == w.pod || r.oneIn(2) {
				pod.Spec.Containers[0].Ports = r.hostPorts()
			}
		}
	}},
	{name: "hostIP", needs: []string{"host ports"}, change: onPorts(func(r random, port *corev1.ContainerPort) {
		port.HostIP = pick(r, "0.0.0.0", "192.0.2.1", "192.0.2.2", "::")
	})},
	{name: "protocol", needs: []string{"host ports"}, change: onPorts(func(r random, port *corev1.ContainerPort) {
		port.Protocol = pick[corev1.Protocol](r, "TCP", "UDP", "SCTP")
	})},

	{name: "pod affinity", change: func(r random, w *world) { *attractions(w.pod) = r.podTerms() }},
	{name: "pod anti-affinity", change: func(r random, w *world) { *repulsions(w.pod) = r.podTerms() }},
	{name: "a running pod's anti-affinity", change: func(r random, w *world) {
		for _, pod := range w.running {
			if r.oneIn(3) {
				*repulsions(pod) = r.podTerms()
			}
		}
	}},
	{name: "affinity to a new set", change: func(r random, w *world) {
		*attractions(w.pod) = []corev1.PodAffinityTerm{{
			TopologyKey: r.topologyKey(), LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"set": "new"}},
		}}
		if r.oneIn(3) {
			w.running[0].Labels["set"] = "new"
		}
	}},
	{name: "the first pod of a set", needs: []string{"affinity to a new set"}, change: func(_ random, w *world) {
		w.pod.Labels["set"] = "new"
	}},
	{name: "namespaces", needs: []string{"pod anti-affinity"}, change: onTerms(func(r random, term *corev1.PodAffinityTerm) {
		term.Namespaces = r.some([]string{home, "near", "far"})
	})},
	{name: "namespaceSelector", needs: []string{"pod affinity"}, change: onTerms(func(r random, term *corev1.PodAffinityTerm) {
		term.NamespaceSelector = &metav1.LabelSelector{MatchLabels: pick(r, nil, map[string]string{"team": "red"},
			map[string]string{"team": "blue"}, map[string]string{corev1.LabelMetadataName: "near"})}
	})},
	{name: "matchLabelKeys", needs: []string{"pod affinity"}, change: onTerms(func(_ random, term *corev1.PodAffinityTerm) {
		if term.LabelSelector != nil {
			term.MatchLabelKeys = []string{"version"}
		}
	})},
	{name: "mismatchLabelKeys", needs: []string{"pod anti-affinity"}, change: onTerms(func(_ random, term *corev1.PodAffinityTerm) {
		if term.LabelSelector != nil {
			term.MatchLabelKeys, term.MismatchLabelKeys = nil, []string{"version"}
		}
	})},
	{name: "labels changed after the merge", needs: []string{"a running pod's anti-affinity", "matchLabelKeys", "pod anti-affinity"},
		change: func(_ random, w *world) { w.relabelled = true }},

	{name: "spread", change: addSpread},
	{name: "a second spread", needs: []string{"spread"}, change: addSpread},
	{name: "minDomains", needs: []string{"spread"}, change: onSpreads(func(r random, spread *corev1.TopologySpreadConstraint) {
		spread.MinDomains = new(2 + r.Int32N(4))
	})},
	{name: "nodeAffinityPolicy", needs: []string{"spread", "node affinity"}, change: onSpreads(func(r random, spread *corev1.TopologySpreadConstraint) {
		spread.NodeAffinityPolicy = new(pick[corev1.NodeInclusionPolicy](r, "Ignore", "Ignore", "Honor"))
	})},
	{name: "nodeTaintsPolicy", needs: []string{"spread", "taints"}, change: onSpreads(func(r random, spread *corev1.TopologySpreadConstraint) {
		spread.NodeTaintsPolicy = new(pick[corev1.NodeInclusionPolicy](r, "Honor", "Honor", "Ignore"))
	})},
	{name: "a spread's matchLabelKeys", needs: []string{"spread"}, change: onSpreads(func(_ random, spread *corev1.TopologySpreadConstraint) {
		if spread.LabelSelector != nil {
			spread.MatchLabelKeys = []string{"version"}
		}
	})},

	{name: "nodes without an affinity's label", needs: []string{"pod affinity"}, change: dropLabels},
	{name: "nodes without an anti-affinity's label", needs: []string{"pod anti-affinity"}, change: dropLabels},
	{name: "nodes without a spread's label", needs: []string{"spread"}, change: dropLabels},
	{name: "terminating pods", needs: []string{"spread"}, change: func(r random, w *world) {
		for _, pod := range w.running {
			if r.oneIn(2) {
				pod.DeletionTimestamp = &metav1.Time{Time: time.Unix(1e9, 0)}
			}
		}
	}},

	{name: "a volume's node affinity", change: addClaim("affine")},
	{name: "a volume's zone labels", change: addClaim("zonal")},
	{name: "other zone labels on nodes", needs: []string{"a volume's zone labels"}, change: onSomeNodes(func(r random, node *corev1.Node) {
		for _, key := range r.some(otherZoneKeys) {
			node.Labels[key] = pick(r, places...)
		}
	})},
	{name: "allowedTopologies", change: addClaim("unbound")},
	{name: "a claim's selected node", change: addClaim("selected")},
	{name: "a class with a spare volume", change: addClaim("spare")},

	// Known difference: the scheduler also counts a nominated pod in the spread constraints of others,
	// on its node alone, and gangfit does not. So these pods are in namespaces that no spread counts.
	{name: "a nominated pod's requests", change: func(r random, w *world) {
		r.nominate(w, "near").Spec.Containers[0].Resources.Requests[corev1.ResourceCPU] = resource.MustParse("3")
	}},
	{name: "a nominated pod's ports", needs: []string{"host ports"}, change: func(r random, w *world) {
		r.nominate(w, "far").Spec.Containers[0].Ports = r.hostPorts()
	}},
	{name: "a nominated pod's labels", needs: []string{"pod anti-affinity", "namespaces"}, change: func(r random, w *world) {
		r.nominate(w, "far")
	}},
	{name: "a nominated pod's anti-affinity", needs: []string{"a running pod's anti-affinity"}, change: func(r random, w *world) {
		terms := r.podTerms()
		terms[0].Namespaces = []string{home}
		*repulsions(r.nominate(w, "near")) = terms
	}},
}

var dropLabels = onSomeNodes(func(r random, node *corev1.Node) { delete(node.Labels, pick(r, zoneKey, rackKey)) })

// choose returns the names of the rule and of those that it needs, and of a few others.
func (r random) choose(focus rule, others int) []string {
	chosen := append([]string{focus.name}, focus.needs...)
	for range r.IntN(others + 1) {
		other := pick(r, rules...)
		chosen = append(append(chosen, other.name), other.needs...)
	}
	return chosen
}

// with applies the named rules. Each has its own random numbers, so leaving one out changes no other's.
func (w *world) with(seed uint64, names []string) *world {
	for i, each := range rules {
		if slices.Contains(names, each.name) {
			each.change(seeded(seed<<8+uint64(i)+1), w)
		}
	}
	return w
}

// others returns the running and the nominated pods as the API server has them.
func (w *world) others(t *testing.T) (pods []*corev1.Pod) {
	for _, draft := range w.pods()[1:] {
		pod := created(t, draft)
		if w.relabelled && pod.Spec.NodeName != "" {
			pod.Labels["version"] = map[string]string{"v1": "v2", "v2": "v1", "": "v1"}[pod.Labels["version"]]
		}
		pods = append(pods, pod)
	}
	return pods
}

// surroundings returns the nodes, the namespaces and the storage of these pods.
func (w *world) surroundings(pods ...*corev1.Pod) []any {
	claims := map[string]bool{}
	for _, pod := range pods {
		for _, each := range pod.Spec.Volumes {
			claims[each.PersistentVolumeClaim.ClaimName] = true
		}
	}
	objects := append(objectsOf(w.nodes), objectsOf(namespaces)...)
	for _, claim := range slices.Sorted(maps.Keys(claims)) {
		objects = append(objects, objectsOf(storage[claim])...)
	}
	return objects
}

func schedulerOfWorlds(t *testing.T) *scheduler {
	objects := slices.Concat(slices.Collect(maps.Values(storage))...)
	for _, namespace := range namespaces {
		objects = append(objects, runtime.Object(namespace))
	}
	return newScheduler(t, objects)
}
