package adaptertest

import (
	"fmt"
	"math/rand/v2"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// A PodRule adds one scheduling rule to a pod. Selectors are written as for kubectl.
type PodRule func(*corev1.Pod)

func selectorOf(text string) *metav1.LabelSelector {
	requirements, err := labels.ParseToRequirements(text)
	if err != nil {
		panic(err)
	}
	selector := &metav1.LabelSelector{}
	for _, each := range requirements {
		operator := map[string]metav1.LabelSelectorOperator{"=": "In", "in": "In", "!=": "NotIn", "exists": "Exists"}[string(each.Operator())]
		selector.MatchExpressions = append(selector.MatchExpressions,
			metav1.LabelSelectorRequirement{Key: each.Key(), Operator: operator, Values: each.ValuesUnsorted()})
	}
	return selector
}

func affinityOf(pod *corev1.Pod) *corev1.Affinity {
	if pod.Spec.Affinity == nil {
		pod.Spec.Affinity = &corev1.Affinity{}
	}
	return pod.Spec.Affinity
}

// Labelled gives the pod a label.
func Labelled(key, value string) PodRule {
	return func(pod *corev1.Pod) { pod.Labels = labels.Merge(pod.Labels, labels.Set{key: value}) }
}

// HostPort has the pod take a port of its node, at one address or at all if that is empty.
func HostPort(address string, port int32) PodRule {
	return func(pod *corev1.Pod) {
		pod.Spec.Containers = append(pod.Spec.Containers, corev1.Container{Ports: []corev1.ContainerPort{{HostIP: address, HostPort: port}}})
	}
}

// Apart is an anti-affinity, which is required if the weight is 0.
func Apart(key, selector string, weight int32) PodRule {
	return func(pod *corev1.Pod) {
		if affinityOf(pod).PodAntiAffinity == nil {
			pod.Spec.Affinity.PodAntiAffinity = &corev1.PodAntiAffinity{}
		}
		addTerm((*corev1.PodAffinity)(pod.Spec.Affinity.PodAntiAffinity), key, selector, weight)
	}
}

// Near is an affinity, which is required if the weight is 0.
func Near(key, selector string, weight int32) PodRule {
	return func(pod *corev1.Pod) {
		if affinityOf(pod).PodAffinity == nil {
			pod.Spec.Affinity.PodAffinity = &corev1.PodAffinity{}
		}
		addTerm(pod.Spec.Affinity.PodAffinity, key, selector, weight)
	}
}

func addTerm(to *corev1.PodAffinity, key, selector string, weight int32) {
	term := corev1.PodAffinityTerm{TopologyKey: key, LabelSelector: selectorOf(selector)}
	if weight == 0 {
		to.RequiredDuringSchedulingIgnoredDuringExecution = append(to.RequiredDuringSchedulingIgnoredDuringExecution, term)
	} else {
		to.PreferredDuringSchedulingIgnoredDuringExecution = append(to.PreferredDuringSchedulingIgnoredDuringExecution,
			corev1.WeightedPodAffinityTerm{Weight: weight, PodAffinityTerm: term})
	}
}

// Spread is a spread constraint.
func Spread(key, selector string, maxSkew int32, otherwise corev1.UnsatisfiableConstraintAction) PodRule {
	return func(pod *corev1.Pod) {
		pod.Spec.TopologySpreadConstraints = append(pod.Spec.TopologySpreadConstraints, corev1.TopologySpreadConstraint{
			TopologyKey: key, LabelSelector: selectorOf(selector), MaxSkew: maxSkew, WhenUnsatisfiable: otherwise})
	}
}

// PrefersLabel is a preferred node affinity for the nodes that have a label.
func PrefersLabel(key string, weight int32) PodRule {
	return func(pod *corev1.Pod) {
		if affinityOf(pod).NodeAffinity == nil {
			pod.Spec.Affinity.NodeAffinity = &corev1.NodeAffinity{}
		}
		terms := &pod.Spec.Affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution
		*terms = append(*terms, corev1.PreferredSchedulingTerm{Weight: weight, Preference: corev1.NodeSelectorTerm{
			MatchExpressions: []corev1.NodeSelectorRequirement{{Key: key, Operator: corev1.NodeSelectorOpExists}}}})
	}
}

// LocalVolume returns a volume on one node, the claim that is bound to it, and a rule that has a pod use that.
func LocalVolume(namespace, node string) (*corev1.PersistentVolume, *corev1.PersistentVolumeClaim, PodRule) {
	name := "disk-" + node
	volume := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: name}}
	volume.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
		MatchExpressions: []corev1.NodeSelectorRequirement{{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{node}}}}}}}
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name,
		Annotations: map[string]string{"pv.kubernetes.io/bind-completed": "yes"}}}
	claim.Spec.VolumeName, claim.Status.Phase = name, corev1.ClaimBound
	return volume, claim, func(pod *corev1.Pod) {
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: name,
			VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name}}})
	}
}

// RandomPodRules returns the label "role" with the given value, and up to two hard rules about the roles "a" and "b"
// at the hostname and the keys. Only with spread are spread constraints among them.
func RandomPodRules(random *rand.Rand, role string, spread bool, keys ...string) []PodRule {
	rules := []PodRule{Labelled("role", role)}
	keys = append([]string{corev1.LabelHostname}, keys...)
	for range random.IntN(3) {
		key := keys[random.IntN(len(keys))]
		selector := []string{"role", "role=" + role, "role=" + role, "role=a", "role!=" + role + ",role"}[random.IntN(5)]
		switch kind := random.IntN(7); {
		case kind == 0:
			rules = append(rules, HostPort([]string{"", "10.0.0.1", "10.0.0.2"}[random.IntN(3)], 80))
		case kind == 1:
			rules = append(rules, Near(key, fmt.Sprint("role in (a,", role, ")"), 0))
		case kind >= 4 && spread:
			// The API server refuses two constraints of one kind on one key.
			return append(rules, Spread(key, selector, 1+random.Int32N(2), corev1.DoNotSchedule))
		default:
			rules = append(rules, Apart(key, selector, 0))
		}
	}
	return rules
}

// Apply gives each of the pods the rules.
func Apply(pods []*corev1.Pod, rules ...PodRule) {
	for _, pod := range pods {
		for _, rule := range rules {
			rule(pod)
		}
	}
}
