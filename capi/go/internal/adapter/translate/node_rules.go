package translate

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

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

// hostConflictOf names a host port or an anti-affinity selector that the pod must have to itself on its node,
// or returns "". Two pods with the same conflict cannot share a node, which the host's predicates do not
// reveal when asked about one pod at a time.
func hostConflictOf(pod *corev1.Pod) string {
	for _, container := range pod.Spec.Containers {
		for _, port := range container.Ports {
			if port.HostPort > 0 {
				return fmt.Sprint("port ", port.Protocol, " ", port.HostIP, ":", port.HostPort)
			}
		}
	}
	if pod.Spec.Affinity == nil || pod.Spec.Affinity.PodAntiAffinity == nil {
		return ""
	}
	for _, term := range pod.Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution {
		ownNamespace := slices.Contains(term.Namespaces, pod.Namespace) ||
			len(term.Namespaces) == 0 && term.NamespaceSelector == nil
		selector, err := metav1.LabelSelectorAsSelector(term.LabelSelector)
		if term.TopologyKey == gangfit.HostnameKey && ownNamespace && err == nil &&
			selector.Matches(labels.Set(pod.Labels)) {
			return "labels " + selector.String()
		}
	}
	return ""
}
