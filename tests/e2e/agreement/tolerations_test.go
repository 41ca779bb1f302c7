package agreement

import (
	"cmp"
	"slices"
	"testing"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
)

var (
	taintKeys   = []string{"team", "Team", "example.com/team", corev1.TaintNodeNotReady}
	taintValues = []string{"", "a", "A", "7", "07"}
	effects     = []corev1.TaintEffect{
		corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute,
	}
)

func (r random) tolerations() (tolerations []corev1.Toleration) {
	for range pick(r, 0, 1, 1, 1, 2, 4, 8) {
		toleration := corev1.Toleration{Operator: pick(r, "", corev1.TolerationOpEqual, corev1.TolerationOpExists)}
		if !r.oneIn(8) {
			toleration.Key = pick(r, taintKeys...)
		}
		if toleration.Operator != corev1.TolerationOpExists {
			toleration.Value = pick(r, taintValues...)
		}
		if !r.oneIn(3) {
			toleration.Effect = pick(r, effects...)
		}
		if toleration.Effect == corev1.TaintEffectNoExecute && r.oneIn(2) {
			seconds := pick[int64](r, -1, 0, 300)
			toleration.TolerationSeconds = &seconds
		}
		tolerations = append(tolerations, toleration)
	}
	return tolerations
}

// passesTaintFilter is the scheduler's TaintToleration filter.
func passesTaintFilter(taints []corev1.Taint, tolerations []corev1.Toleration) bool {
	const comparisonOperators = false // the default of the gate TaintTolerationComparisonOperators
	bars := func(taint *corev1.Taint) bool { return taint.Effect != corev1.TaintEffectPreferNoSchedule }
	_, isBarred := scheduling.FindMatchingUntoleratedTaint(logr.Discard(), taints, tolerations, bars, comparisonOperators)
	return !isBarred
}

func TestTolerations(t *testing.T) {
	t.Parallel()
	r, seen := seeded(9), tally{}
	nodes := newNodes()
	for _, node := range nodes {
		for _, key := range r.Perm(len(taintKeys))[:pick(r, 0, 1, 1, 1, 2, 3)] {
			node.Spec.Taints = append(node.Spec.Taints,
				corev1.Taint{Key: taintKeys[key], Value: pick(r, taintValues...), Effect: pick(r, effects...)})
		}
	}
	var probes []*corev1.Pod
	for i := range 1500 {
		probe := newProbe(i)
		probe.Spec.Tolerations = r.tolerations()
		probes = append(probes, probe)
	}
	ignored := requireAdmission(t, nodes, nil, probes, func(probe *corev1.Pod, node int) bool {
		taints, tolerations := nodes[node].Spec.Taints, probe.Spec.Tolerations
		passes := passesTaintFilter(taints, tolerations)
		if len(taints) == 1 {
			seen.note(string(taints[0].Effect), passes)
		}
		if len(tolerations) == 1 && !passesTaintFilter(taints, nil) {
			seen.note(cmp.Or(string(tolerations[0].Operator), "the default operator"), passes)
			if tolerations[0].Key == "" {
				seen.note("any key", passes)
			}
			if tolerations[0].Effect == "" {
				seen.note("any effect", passes)
			}
		}
		return passes
	})
	require.Empty(t, slices.Concat(ignored...))
	seen.requireEach(t, append(bothWays("NoSchedule", "NoExecute", "Equal", "Exists", "the default operator",
		"any key", "any effect"), "PreferNoSchedule")...)
}

// The API server refuses these too: Lt and Gt while their gate is off, and the others always.
func TestUnsupportedTolerationsAreRefused(t *testing.T) {
	t.Parallel()
	r := seeded(10)
	for _, bad := range []struct {
		toleration corev1.Toleration
		cause      string
	}{
		{corev1.Toleration{Key: "team", Operator: corev1.TolerationOpLt, Value: "7"}, `"Lt"`},
		{corev1.Toleration{Key: "team", Operator: corev1.TolerationOpGt, Value: "7"}, `"Gt"`},
		{corev1.Toleration{Key: "team", Operator: "exists"}, `"exists"`},
		{corev1.Toleration{Key: "team", Operator: corev1.TolerationOpExists, Value: "a"}, "Exists and a value"},
		{corev1.Toleration{Key: "team", Effect: "NoScheduleNoAdmit"}, `"NoScheduleNoAdmit"`},
	} {
		probe := newProbe(0)
		probe.Spec.Tolerations = append(r.tolerations(), bad.toleration)
		requireRefused(t, probe, bad.cause)
	}
}
