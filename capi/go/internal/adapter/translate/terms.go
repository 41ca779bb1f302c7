package translate

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

type termKind int

const (
	repels   termKind = iota // a host port or an anti-affinity
	attracts                 // an affinity
	spreads                  // a hard spread constraint
)

// softSpreadWeight is that of a ScheduleAnyway constraint, which has none of its own. It is the most that a
// preferred term can have.
const softSpreadWeight = 100

// A term is a rule between the pods that carry it and the pods that it matches, within each domain of a key.
// Pods whose specs have the same rule share one term.
type term struct {
	kind    termKind
	key     string
	rule    string // its name in a refusal, as in [gangfit.NodeMask]
	weight  int    // 0 for a hard rule
	matches func(*corev1.Pod) bool

	// These are for a spread.
	maxSkew, minDomains int
	countsNode          func(*corev1.Node) bool

	carriers, matched           PodSet       // of the job, placed or not
	otherCarriers, otherMatched []RunningPod // of other jobs
}

// A PodSet is some pods of one job.
type PodSet map[*Pod]bool

// A termTable parses the rules of pods as kube-scheduler's plugins read them, each distinct rule once.
type termTable struct {
	all             []*term
	bySource        map[string]*term
	namespaceLabels func(namespace string) map[string]string
}

// intern returns the term for a source, which is any text that identifies the rule.
func (t *termTable) intern(source string, parse func() term) *term {
	if t.bySource[source] == nil {
		parsed := parse()
		parsed.carriers, parsed.matched = PodSet{}, PodSet{}
		t.bySource[source], t.all = &parsed, append(t.all, &parsed)
	}
	return t.bySource[source]
}

// encoded returns a text that is equal for equal API objects.
func encoded(object interface{ Marshal() ([]byte, error) }) string {
	bytes, _ := object.Marshal() // it fails only for a buffer that is too small
	return fmt.Sprint(len(bytes), ":", string(bytes))
}

// hasTerms reports whether the pod has a rule, hard or soft, that selects other pods by their labels.
func hasTerms(pod *corev1.Pod) bool {
	affinity := pod.Spec.Affinity
	return len(pod.Spec.TopologySpreadConstraints) > 0 || affinity != nil && (affinity.PodAffinity != nil || affinity.PodAntiAffinity != nil)
}

// termsOf returns all the terms that a pod carries.
func (t *termTable) termsOf(pod *corev1.Pod) []*term {
	terms := t.antiAffinityOf(pod)
	for _, port := range hostPortsOf(pod) {
		terms = append(terms, t.intern(fmt.Sprint("port", port), func() term {
			return term{kind: repels, key: gangfit.HostnameKey, rule: port.rule(), matches: func(other *corev1.Pod) bool {
				return slices.ContainsFunc(hostPortsOf(other), port.clashesWith)
			}}
		}))
	}
	for _, constraint := range pod.Spec.TopologySpreadConstraints {
		terms = append(terms, t.spreadOf(pod, constraint))
	}
	addPreferred := func(kind termKind, preferred []corev1.WeightedPodAffinityTerm) {
		for _, each := range preferred {
			terms = append(terms, t.affinityOf(pod, kind, int(each.Weight), each.PodAffinityTerm.TopologyKey, each.PodAffinityTerm))
		}
	}
	if affinity := pod.Spec.Affinity; affinity != nil && affinity.PodAntiAffinity != nil {
		addPreferred(repels, affinity.PodAntiAffinity.PreferredDuringSchedulingIgnoredDuringExecution)
	}
	if affinity := pod.Spec.Affinity; affinity != nil && affinity.PodAffinity != nil {
		addPreferred(attracts, affinity.PodAffinity.PreferredDuringSchedulingIgnoredDuringExecution)
		// Kubernetes counts a pod for a required affinity only if it matches all of them.
		required := affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution
		for _, each := range required {
			terms = append(terms, t.affinityOf(pod, attracts, 0, each.TopologyKey, required...))
		}
	}
	return terms
}

// antiAffinityOf returns the pod's required anti-affinities, which bind the pods that come after it too.
func (t *termTable) antiAffinityOf(pod *corev1.Pod) (terms []*term) {
	if affinity := pod.Spec.Affinity; affinity != nil && affinity.PodAntiAffinity != nil {
		for _, each := range affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution {
			terms = append(terms, t.affinityOf(pod, repels, 0, each.TopologyKey, each))
		}
	}
	return terms
}

// affinityOf returns a term that matches the pods that all the given ones select.
func (t *termTable) affinityOf(pod *corev1.Pod, kind termKind, weight int, key string, all ...corev1.PodAffinityTerm) *term {
	source := fmt.Sprintln("affinity", kind, weight, key, pod.Namespace)
	for _, each := range all {
		source += encoded(&each)
	}
	return t.intern(source, func() term {
		var tests []func(*corev1.Pod) bool
		for _, each := range all {
			tests = append(tests, t.selects(pod.Namespace, each))
		}
		rule := "pod affinity over " + key
		if kind == repels {
			rule = "pod anti-affinity over " + key
		}
		return term{kind: kind, key: key, rule: rule, weight: weight, matches: func(other *corev1.Pod) bool {
			return !slices.ContainsFunc(tests, func(selects func(*corev1.Pod) bool) bool { return !selects(other) })
		}}
	})
}

func (t *termTable) selects(ownNamespace string, source corev1.PodAffinityTerm) func(*corev1.Pod) bool {
	pods, namespaces := selectorOf(source.LabelSelector), selectorOf(source.NamespaceSelector)
	if len(source.Namespaces) == 0 && source.NamespaceSelector == nil {
		source.Namespaces = []string{ownNamespace}
	}
	return func(pod *corev1.Pod) bool {
		if slices.Contains(source.Namespaces, pod.Namespace) {
			return pods.Matches(labels.Set(pod.Labels))
		}
		return source.NamespaceSelector != nil && pods.Matches(labels.Set(pod.Labels)) &&
			namespaces.Matches(labels.Set(t.namespaceLabels(pod.Namespace)))
	}
}

// selectorOf returns a selector that matches nothing if the source is nil or malformed. The host refuses a
// pod with a malformed one.
func selectorOf(source *metav1.LabelSelector) labels.Selector {
	selector, err := metav1.LabelSelectorAsSelector(source)
	if err != nil {
		return labels.Nothing()
	}
	return selector
}

// spreadOf returns the term of a spread constraint. One that is only a wish becomes a preferred anti-affinity.
func (t *termTable) spreadOf(pod *corev1.Pod, constraint corev1.TopologySpreadConstraint) *term {
	selector := selectorOf(constraint.LabelSelector)
	for _, key := range constraint.MatchLabelKeys {
		if value, hasLabel := pod.Labels[key]; hasLabel {
			if same, err := labels.NewRequirement(key, selection.Equals, []string{value}); err == nil {
				selector = selector.Add(*same)
			}
		}
	}
	parsed := term{kind: repels, key: constraint.TopologyKey, weight: softSpreadWeight, matches: func(other *corev1.Pod) bool {
		return other.Namespace == pod.Namespace && !selector.Empty() && selector.Matches(labels.Set(other.Labels))
	}}
	parsed.rule = "spread constraint over " + constraint.TopologyKey
	source := fmt.Sprintln("spread", pod.Namespace, selector, encoded(&constraint))
	if constraint.WhenUnsatisfiable != corev1.DoNotSchedule {
		return t.intern(source, func() term { return parsed })
	}
	var keys []string
	for _, each := range pod.Spec.TopologySpreadConstraints {
		if each.WhenUnsatisfiable == corev1.DoNotSchedule {
			keys = append(keys, each.TopologyKey)
		}
	}
	honoursAffinity := constraint.NodeAffinityPolicy == nil || *constraint.NodeAffinityPolicy == corev1.NodeInclusionPolicyHonor
	honoursTaints := constraint.NodeTaintsPolicy != nil && *constraint.NodeTaintsPolicy == corev1.NodeInclusionPolicyHonor
	nodeRules := NodeRules(&pod.Spec)
	if !honoursTaints {
		nodeRules.Tolerations = nil
	}
	return t.intern(fmt.Sprint(source, keys, nodeRules.NodeSelector, nodeRules.NodeAffinity, nodeRules.Tolerations), func() term {
		parsed.kind, parsed.weight, parsed.maxSkew = spreads, 0, int(constraint.MaxSkew)
		if constraint.MinDomains != nil {
			parsed.minDomains = int(*constraint.MinDomains)
		}
		affinity := nodeaffinity.GetRequiredNodeAffinity(pod)
		parsed.countsNode = func(node *corev1.Node) bool {
			lacks := func(key string) bool { _, hasKey := node.Labels[key]; return !hasKey && key != gangfit.HostnameKey }
			isSelected, _ := affinity.Match(node) // a malformed term selects nothing
			return !slices.ContainsFunc(keys, lacks) && (isSelected || !honoursAffinity) && (!honoursTaints || toleratesNode(pod, node))
		}
		return parsed
	})
}

// toleratesNode reports whether the pod tolerates all the taints of the node that keep pods off.
func toleratesNode(pod *corev1.Pod, node *corev1.Node) bool {
	return !hasUntoleratedTaint(pod, node, func(taint *corev1.Taint) bool { return taint.Effect != corev1.TaintEffectPreferNoSchedule })
}

func hasUntoleratedTaint(pod *corev1.Pod, node *corev1.Node, counts func(*corev1.Taint) bool) bool {
	_, found := corev1helpers.FindMatchingUntoleratedTaint(klog.Background(), node.Spec.Taints, pod.Spec.Tolerations, counts, true)
	return found
}

const anyAddress = "0.0.0.0"

type hostPort struct {
	protocol corev1.Protocol
	address  string
	number   int32
}

func (p hostPort) rule() string { return fmt.Sprintf("hostPort %d/%s", p.number, p.protocol) }

func (p hostPort) clashesWith(other hostPort) bool {
	return p.protocol == other.protocol && p.number == other.number &&
		(p.address == other.address || p.address == anyAddress || other.address == anyAddress)
}

// hostPortsOf returns the host ports of the containers that run for as long as the pod does.
func hostPortsOf(pod *corev1.Pod) (ports []hostPort) {
	add := func(container *corev1.Container) {
		for _, port := range container.Ports {
			if port.HostPort > 0 {
				ports = append(ports, hostPort{cmp.Or(port.Protocol, corev1.ProtocolTCP), cmp.Or(port.HostIP, anyAddress), port.HostPort})
			}
		}
	}
	for i := range pod.Spec.InitContainers {
		if sidecar := &pod.Spec.InitContainers[i]; sidecar.RestartPolicy != nil && *sidecar.RestartPolicy == corev1.ContainerRestartPolicyAlways {
			add(sidecar)
		}
	}
	for i := range pod.Spec.Containers {
		add(&pod.Spec.Containers[i])
	}
	return ports
}
