package agreement

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

var (
	labelKeys = []string{"zone", "Zone", "example.com/zone", "a_b.c-d",
		strings.Repeat("p", 253) + "/" + strings.Repeat("k", 63)}
	badKeys = []string{"", "a b", "-a", "a.", "/a", "a/", "a/b/c", "Example.com/a", "a..b/c", "a_b/c", "a-.b/c",
		"é", "@namespace", strings.Repeat("k", 64), strings.Repeat("p", 254) + "/k"}
	labelValues = []string{"", "a", "A", "true", "null", "0", "7", "007", "10", "1.5", "1e1", "0x10", "1_0",
		"9223372036854775807", "9223372036854775808", strings.Repeat("v", 63)}
	badValues = []string{"-1", "+7", " 7", "7 ", "a b", "a,A", "a/b", "é", "@varies", strings.Repeat("v", 64)}

	setOperators  = []string{"In", "NotIn", "Exists", "DoesNotExist"}
	nodeOperators = append([]string{"Gt", "Lt"}, setOperators...)
)

// labels has about one in n of the keys.
func (r random) labels(n int) map[string]string {
	set := map[string]string{}
	for _, key := range labelKeys {
		if r.oneIn(n) {
			set[key] = pick(r, labelValues...)
		}
	}
	return set
}

func (r random) labelledNodes() []*corev1.Node {
	nodes := newNodes()
	for _, node := range nodes {
		node.Labels = r.labels(1 + r.IntN(2))
	}
	return nodes
}

// requirement has the right form, but about one value in 30 is no label value.
func (r random) requirement(operators []string) corev1.NodeSelectorRequirement {
	rule := corev1.NodeSelectorRequirement{
		Key: pick(r, labelKeys...), Operator: corev1.NodeSelectorOperator(pick(r, operators...)),
	}
	count := map[corev1.NodeSelectorOperator]int{"In": 1 + r.IntN(6), "NotIn": 1 + r.IntN(6), "Gt": 1, "Lt": 1}
	for range count[rule.Operator] {
		values := labelValues
		if r.oneIn(30) {
			values = badValues
		}
		rule.Values = append(rule.Values, pick(r, values...))
	}
	return rule
}

// misshapen is a requirement with a key, an operator or a number of values that Kubernetes takes
// in no selector.
func (r random) misshapen() corev1.NodeSelectorRequirement {
	rule := r.requirement(nodeOperators)
	switch {
	case r.oneIn(2):
		rule.Key = pick(r, badKeys...)
	case r.oneIn(3):
		rule.Operator = pick[corev1.NodeSelectorOperator](r, "", "in", "Equals", "Ge")
	case len(rule.Values) > 0 && r.oneIn(2), strings.HasSuffix(string(rule.Operator), "In"):
		rule.Values = nil
	default:
		rule.Values = append(rule.Values, "7")
	}
	return rule
}

func requiring(terms []corev1.NodeSelectorTerm) *corev1.Affinity {
	return &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{NodeSelectorTerms: terms},
	}}
}

func (r random) nodeSelectorTerms() (terms []corev1.NodeSelectorTerm) {
	for range pick(r, 1, 1, 2, 3) {
		var term corev1.NodeSelectorTerm
		for range pick(r, 0, 1, 1, 1, 2, 3) {
			term.MatchExpressions = append(term.MatchExpressions, r.requirement(nodeOperators))
		}
		terms = append(terms, term)
	}
	return terms
}

// As in the scheduler's filter, a term that cannot be parsed is no error, but matches nothing.
func matchesNode(pod *corev1.Pod, node *corev1.Node) bool {
	matches, _ := nodeaffinity.GetRequiredNodeAffinity(pod).Match(node)
	return matches
}

func TestNodeSelectorsAndAffinity(t *testing.T) {
	t.Parallel()
	r, seen := seeded(4), tally{}
	nodes := r.labelledNodes()
	var probes []*corev1.Pod
	features := map[*corev1.Pod]string{}
	for i := range 2000 {
		probe := newProbe(i)
		probes = append(probes, probe)
		if r.oneIn(4) {
			probe.Spec.NodeSelector = r.labels(4)
			if r.oneIn(2) {
				features[probe] = "nodeSelector"
				continue
			}
		}
		terms := r.nodeSelectorTerms()
		probe.Spec.Affinity = requiring(terms)
		_, err := nodeaffinity.NewNodeSelector(&corev1.NodeSelector{NodeSelectorTerms: terms})
		switch first := terms[0].MatchExpressions; {
		case err != nil:
			features[probe] = "an unparsable term"
		case len(first) == 0:
			features[probe] = "an empty term"
		case len(terms) == 1 && len(first) == 1:
			features[probe] = string(first[0].Operator)
		default:
			features[probe] = "several requirements"
		}
	}
	ignored := requireAdmission(t, nodes, nil, probes, func(probe *corev1.Pod, node int) bool {
		matches := matchesNode(probe, nodes[node])
		seen.note(features[probe], matches)
		return matches
	})
	require.Empty(t, slices.Concat(ignored...))
	seen.requireEach(t, bothWays(append([]string{"nodeSelector", "an unparsable term", "an empty term",
		"several requirements"}, nodeOperators...)...)...)
}

// gangfit takes matchFields to hold on every node, and lists them as ignored.
func TestMatchFields(t *testing.T) {
	t.Parallel()
	r, seen := seeded(5), tally{}
	nodes := r.labelledNodes()
	var probes []*corev1.Pod
	for i := range 200 {
		probe, terms := newProbe(i), r.nodeSelectorTerms()
		probe.Spec.Affinity = requiring(terms)
		term := &terms[r.IntN(len(terms))]
		term.MatchFields = r.nodeFields()
		term.MatchFields[0].Values[0] = pick(r, nodes...).Name
		probes = append(probes, probe)
	}
	ignored := requireAdmission(t, nodes, nil, probes, func(probe *corev1.Pod, node int) bool {
		matches := matchesNode(probe, nodes[node])
		seen.note("admitted", matches)
		return matches
	})
	require.Empty(t, slices.Concat(ignored...))
	seen.requireEach(t, bothWays("admitted")...)
}

// The API server refuses these pods, whatever their other terms.
func TestMisshapenNodeAffinityIsRefused(t *testing.T) {
	t.Parallel()
	r := seeded(6)
	probe := newProbe(0)
	probe.Spec.Affinity = requiring([]corev1.NodeSelectorTerm{})
	requireRefused(t, probe, "nodeSelectorTerms")
	for range 150 {
		term := corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{r.misshapen()}}
		_, err := nodeaffinity.NewNodeSelector(&corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{term}})
		require.Error(t, err, show(term))
		probe.Spec.Affinity = requiring(append(r.nodeSelectorTerms(), term))
		requireRefused(t, probe, "matchExpressions")
	}
}

// labelSelector is invalid about one time in five.
func (r random) labelSelector() *metav1.LabelSelector {
	selector := &metav1.LabelSelector{MatchLabels: r.labels(20)}
	if r.oneIn(40) {
		selector.MatchLabels[pick(r, badKeys...)] = "a"
	} else if r.oneIn(40) {
		selector.MatchLabels["zone"] = pick(r, badValues...)
	}
	for range pick(r, 0, 1, 1, 1, 2, 3) {
		rule := r.requirement(setOperators)
		if r.oneIn(12) {
			rule = pick(r, r.misshapen(), r.requirement([]string{"Gt", "Lt"}))
		}
		selector.MatchExpressions = append(selector.MatchExpressions, metav1.LabelSelectorRequirement{
			Key: rule.Key, Operator: metav1.LabelSelectorOperator(rule.Operator), Values: rule.Values,
		})
	}
	return selector
}

func featureOf(selector *metav1.LabelSelector) string {
	switch rules := selector.MatchExpressions; {
	case len(rules)+len(selector.MatchLabels) == 0:
		return "empty"
	case len(rules) == 0:
		return "matchLabels"
	case len(rules) == 1 && len(selector.MatchLabels) == 0:
		return string(rules[0].Operator)
	}
	return "several requirements"
}

var selectorOutcomes = bothWays(append([]string{"valid", "matchLabels", "several requirements"}, setOperators...)...)

// Each node runs one pod, so a term on the host shows which pods its selector matches.
func TestPodAffinitySelectors(t *testing.T) {
	t.Parallel()
	r, seen := seeded(7), tally{}
	nodes := newNodes()
	var running, probes []*corev1.Pod
	for _, node := range nodes {
		node.Labels = map[string]string{corev1.LabelHostname: node.Name}
		pod := newPod("on-" + node.Name)
		pod.Namespace, pod.Labels, pod.Spec.NodeName = "running", r.labels(1+r.IntN(2)), node.Name
		running = append(running, pod)
	}
	selectors := map[*corev1.Pod]labels.Selector{}
	features := map[*corev1.Pod]string{}
	for i := range 800 {
		probe, selector := newProbe(i), r.labelSelector()
		terms := []corev1.PodAffinityTerm{
			{LabelSelector: selector, TopologyKey: corev1.LabelHostname, Namespaces: []string{"running"}},
		}
		probe.Spec.Affinity = pick(r,
			&corev1.Affinity{PodAffinity: &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: terms}},
			&corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: terms}})
		parsed, err := metav1.LabelSelectorAsSelector(selector)
		seen.note("valid", err == nil)
		if err != nil {
			requireRefused(t, probe, "labelSelector")
			continue
		}
		selectors[probe], features[probe] = parsed, featureOf(selector)
		probes = append(probes, probe)
	}
	ignored := requireAdmission(t, nodes, running, probes, func(probe *corev1.Pod, node int) bool {
		matches := selectors[probe].Matches(labels.Set(running[node].Labels))
		seen.note(features[probe], matches)
		return matches == (probe.Spec.Affinity.PodAffinity != nil)
	})
	require.Empty(t, slices.Concat(ignored...))
	seen.requireEach(t, append([]string{"empty"}, selectorOutcomes...)...)
}

// As in Volcano, an empty labelMatch selects no node, though the empty selector matches all.
func TestHyperNodeSelectors(t *testing.T) {
	t.Parallel()
	r, seen := seeded(8), tally{}
	nodes := r.labelledNodes()
	for range 250 {
		selector := r.labelSelector()
		member := map[string]any{"type": "Node", "selector": map[string]any{"labelMatch": selector}}
		hyperNode := map[string]any{
			"apiVersion": "topology.volcano.sh/v1alpha1", "kind": "HyperNode", "metadata": map[string]any{"name": "rack"},
			"spec": map[string]any{"tier": 1, "members": []any{member}},
		}
		parsed, err := metav1.LabelSelectorAsSelector(selector)
		seen.note("valid", err == nil)
		if err != nil {
			requireRefused(t, hyperNode, "labelMatch")
			continue
		}
		got := byName(ask[scenario](t, append(objectsOf(nodes), hyperNode), "convert").Nodes)
		for _, node := range nodes {
			want := !parsed.Empty() && parsed.Matches(labels.Set(node.Labels))
			seen.note(featureOf(selector), want)
			if isMember := got[node.Name].Labels["gangfit.github.io/tier-1"] == "rack"; isMember != want {
				t.Fatalf("Kubernetes matches: %t, gangfit: %t\n%s\n%s", want, isMember, show(selector), show(node.Labels))
			}
		}
	}
	seen.requireEach(t, append([]string{"not empty"}, selectorOutcomes...)...)
}
