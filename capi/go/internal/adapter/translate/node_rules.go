package translate

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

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
	return termsOfSelector(affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution)
}

// termsOfSelector returns nil, which admits every node, if a term tests only fields.
func termsOfSelector(selector *corev1.NodeSelector) (terms []gangfit.AffinityTerm) {
	for _, term := range selector.NodeSelectorTerms {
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

// sameAffinity is far quicker than a comparison of whole leaves, which matters where each pod has a volume of its own.
func sameAffinity(a, b []gangfit.AffinityTerm) bool {
	return slices.EqualFunc(a, b, func(a, b gangfit.AffinityTerm) bool {
		return slices.EqualFunc(a, b, func(a, b gangfit.LabelRequirement) bool {
			return a.Key == b.Key && a.Operator == b.Operator && slices.Equal(a.Values, b.Values)
		})
	})
}
