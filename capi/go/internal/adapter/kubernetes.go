package adapter

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

const podsResource = string(corev1.ResourcePods)

// NodeRules returns a leaf with the pod's selector, required node affinity and tolerations. What
// gangfit cannot test is left open, so the leaf admits every node that the pod does.
func NodeRules(spec *corev1.PodSpec) gangfit.Group {
	leaf := gangfit.Group{NodeAffinity: nodeAffinity(spec.Affinity)}
	if len(spec.NodeSelector) > 0 {
		leaf.NodeSelector = spec.NodeSelector
	}
	for _, toleration := range spec.Tolerations {
		converted := gangfit.Toleration{
			Key:      toleration.Key,
			Operator: gangfit.TolerationExists,
			Effect:   gangfit.TaintEffect(toleration.Effect),
		}
		if toleration.Operator == "" || toleration.Operator == corev1.TolerationOpEqual {
			converted.Operator, converted.Value = gangfit.TolerationEqual, toleration.Value
		}
		leaf.Tolerations = append(leaf.Tolerations, converted)
	}
	return leaf
}

func nodeAffinity(affinity *corev1.Affinity) []gangfit.AffinityTerm {
	if affinity == nil || affinity.NodeAffinity == nil ||
		affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		return nil
	}
	var terms []gangfit.AffinityTerm
	for _, term := range affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms {
		if len(term.MatchExpressions) == 0 && len(term.MatchFields) > 0 {
			return nil
		}
		converted := gangfit.AffinityTerm{}
		for _, requirement := range term.MatchExpressions {
			converted = append(converted, gangfit.LabelRequirement{
				Key:      requirement.Key,
				Operator: gangfit.LabelOperator(requirement.Operator),
				Values:   requirement.Values,
			})
		}
		terms = append(terms, converted)
	}
	return terms
}

// requireLabels narrows a node affinity to the nodes that have all the labels.
func requireLabels(terms []gangfit.AffinityTerm, keys []string) []gangfit.AffinityTerm {
	if len(keys) > 0 && len(terms) == 0 {
		terms = []gangfit.AffinityTerm{nil}
	}
	for i, term := range terms {
		if term != nil && len(term) == 0 {
			continue // matches no node, and must stay so
		}
		for _, key := range keys {
			terms[i] = append(terms[i], gangfit.LabelRequirement{Key: key, Operator: gangfit.LabelExists})
		}
	}
	return terms
}

// needsOwnHost reports whether two pods like this one cannot share a node. The host's predicates,
// asked about one pod at a time, would not tell.
func needsOwnHost(pod *corev1.Pod) bool {
	for _, container := range pod.Spec.Containers {
		if slices.ContainsFunc(container.Ports, func(port corev1.ContainerPort) bool { return port.HostPort > 0 }) {
			return true
		}
	}
	affinity := pod.Spec.Affinity
	if affinity == nil || affinity.PodAntiAffinity == nil {
		return false
	}
	repelsItself := func(term corev1.PodAffinityTerm) bool {
		ownNamespace := slices.Contains(term.Namespaces, pod.Namespace) ||
			len(term.Namespaces) == 0 && term.NamespaceSelector == nil
		selector, err := metav1.LabelSelectorAsSelector(term.LabelSelector)
		return term.TopologyKey == gangfit.HostnameKey && ownNamespace && err == nil &&
			selector.Matches(labels.Set(pod.Labels))
	}
	return slices.ContainsFunc(affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution, repelsItself)
}

func taints(node *corev1.Node) []gangfit.Taint {
	var converted []gangfit.Taint
	for _, taint := range node.Spec.Taints {
		converted = append(converted,
			gangfit.Taint{Key: taint.Key, Value: taint.Value, Effect: gangfit.TaintEffect(taint.Effect)})
	}
	return converted
}
