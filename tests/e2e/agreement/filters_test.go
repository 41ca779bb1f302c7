package agreement

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var rounds = flag.Uint64("rounds", 1, "how many times as many worlds to compare")

type gangPlan struct {
	Name, Verdict, Reason, Message string
	Pods                           []struct{ Name, Node string }
}

// planOf returns what `gangfit plan` says of the gang "new".
func planOf(t *testing.T, objects []any) gangPlan {
	t.Helper()
	gangs := ask[struct{ Gangs []gangPlan }](t, objects, "plan", "--json").Gangs
	at := slices.IndexFunc(gangs, func(gang gangPlan) bool { return gang.Name == home+"/new" })
	require.GreaterOrEqual(t, at, 0, gangs)
	return gangs[at]
}

// mayBeUndecided returns whether the pod has a rule that gangfit says it does not evaluate.
func mayBeUndecided(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Spec.Volumes, func(each corev1.Volume) bool { return each.Name == "spare" })
}

// admittedByGangfit takes the ticket from each node that gangfit chooses, until it chooses none. It
// also returns that last plan.
func admittedByGangfit(t *testing.T, w *world, objects []any) (admitted []string, last gangPlan) {
	for range len(w.nodes) + 1 {
		if last = planOf(t, objects); last.Verdict != "placed" {
			break
		}
		admitted = append(admitted, last.Pods[0].Node)
		at := slices.IndexFunc(w.nodes, func(node *corev1.Node) bool { return node.Name == last.Pods[0].Node })
		closed := w.nodes[at].DeepCopy()
		delete(closed.Status.Allocatable, ticket)
		objects = slices.Clone(objects)
		objects[at] = closed
	}
	slices.Sort(admitted)
	return admitted, last
}

// A world counts for a rule only if the scheduler's answer is another without that rule.
func TestNodesPassTheSchedulersFilters(t *testing.T) {
	const worldsOfEachRule, attempts = 12, 400
	s, seen := schedulerOfWorlds(t), tally{}
	reference := func(seed uint64, names []string) (*world, []string) {
		w := seeded(seed<<8).plainWorld().with(seed, names)
		return w, s.admitted(created(t, w.pod), w.nodes, w.others(t))
	}
	for i, focus := range rules {
		left := worldsOfEachRule * *rounds
		for attempt := uint64(0); left > 0 && attempt < attempts**rounds; attempt++ {
			seed := attempt*uint64(len(rules)) + uint64(i)
			names := seeded(seed).choose(focus, 4)
			w, want := reference(seed, names)
			_, without := reference(seed, slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == focus.name }))
			if slices.Equal(want, without) {
				continue
			}
			left--
			for _, node := range w.nodes {
				seen.note("admitted under "+focus.name, slices.Contains(want, node.Name))
			}
			// gangfit must merge matchLabelKeys for a draft, and not be misled by a pod that has them merged.
			pod := pick(seeded(seed), w.pod, created(t, w.pod))
			objects := slices.Concat(w.surroundings(pod), []any{pod}, objectsOf(w.others(t)))
			got, last := admittedByGangfit(t, w, objects)
			agrees := slices.Equal(want, got) && last.Verdict == "infeasible"
			if last.Verdict == "undecided" && mayBeUndecided(pod) {
				agrees = !slices.ContainsFunc(got, func(node string) bool { return !slices.Contains(want, node) })
			}
			if !agrees {
				t.Errorf("seed %d, %q: the scheduler admits %v, and gangfit %v before %+v\n%s", seed, names, want, got, last, show(objects))
				left = 0
			}
		}
	}
	for _, each := range rules {
		for _, outcome := range bothWays("admitted under " + each.name) {
			require.Positive(t, seen[outcome], "no node is %s", outcome)
		}
	}
}

// A gangSearch tries every order of a gang's pods, and every node for each.
type gangSearch struct {
	scheduler *scheduler
	nodes     []*corev1.Node
	pods      []*corev1.Pod
	roles     []int    // beside the pods, and equal for those that are alike
	planned   []string // unless nil, the only node to try for each pod
	failed    map[string]bool
}

// completes returns whether the filters let all pods be bound that have no node in chosen yet.
func (g *gangSearch) completes(others []*corev1.Pod, chosen []string) bool {
	if !slices.Contains(chosen, "") {
		return true
	}
	var bound []string
	for i, node := range chosen {
		bound = append(bound, fmt.Sprint(g.roles[i], node))
	}
	slices.Sort(bound)
	state := strings.Join(bound, " ")
	if g.failed[state] {
		return false
	}
	for i, pod := range g.pods {
		if chosen[i] != "" {
			continue
		}
		for _, node := range g.scheduler.admitted(pod, g.nodes, others) {
			if g.planned != nil && g.planned[i] != node {
				continue
			}
			placed, next := *pod, slices.Clone(chosen)
			placed.Spec.NodeName, next[i] = node, node
			if g.completes(append(slices.Clip(others), &placed), next) {
				return true
			}
		}
	}
	g.failed[state] = true
	return false
}

func deploymentOf(pod *corev1.Pod, replicas int) any {
	return &appsv1.Deployment{
		TypeMeta:   metav1.TypeMeta{APIVersion: "apps/v1", Kind: "Deployment"},
		ObjectMeta: metav1.ObjectMeta{Name: "new", Namespace: home},
		Spec: appsv1.DeploymentSpec{
			Replicas: new(int32(replicas)),
			Selector: &metav1.LabelSelector{MatchLabels: pod.Labels},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: pod.Labels}, Spec: pod.Spec},
		},
	}
}

func podGroupOf(size int) any {
	return map[string]any{
		"apiVersion": "scheduling.x-k8s.io/v1alpha1", "kind": "PodGroup",
		"metadata": map[string]any{"name": "new", "namespace": home}, "spec": map[string]any{"minMember": size},
	}
}

// A gang is a Deployment, or a pod group of one or two roles. It may be undecided, but seldom.
func TestGangsPassTheSchedulersFilters(t *testing.T) {
	const gangsOfEachRule = 60
	names := []string{"spread", "a second spread", "minDomains", "pod affinity", "pod anti-affinity", "the first pod of a set", "host ports"}
	focuses := slices.DeleteFunc(slices.Clone(rules), func(each rule) bool { return !slices.Contains(names, each.name) })
	s, seen := schedulerOfWorlds(t), tally{}
	gangs := gangsOfEachRule * uint64(len(names)) * *rounds
	for seed := range gangs {
		r, focus := seeded(seed), focuses[seed%uint64(len(focuses))]
		chosen := r.choose(focus, 2)
		w := r.plainWorld().with(2*seed, chosen)
		drafts, size, isGroup := []*corev1.Pod{w.pod}, 2+r.IntN(4), r.oneIn(2)
		if isGroup && r.oneIn(2) {
			second := r.choose(pick(r, focuses...), 1)
			w.pod = r.podToPlace("new")
			drafts, chosen = append(drafts, w.with(2*seed+1, second).pod), append(chosen, second...)
		}
		w.pod.Labels["owner"] = "new" // so that a Deployment adopts no running pod
		search := gangSearch{scheduler: s, nodes: w.nodes, failed: map[string]bool{}}
		for i := range size {
			role := pick(r, 0, len(drafts)-1)
			draft := drafts[role].DeepCopy()
			draft.Name = fmt.Sprint("new-", i)
			if isGroup {
				draft.Labels["scheduling.x-k8s.io/pod-group"] = "new"
			}
			search.pods, search.roles = append(search.pods, created(t, draft)), append(search.roles, role)
		}
		gang := []any{deploymentOf(w.pod, size)}
		if isGroup {
			gang = append(objectsOf(search.pods), podGroupOf(size))
		}
		others := w.others(t)
		objects := slices.Concat(w.surroundings(drafts...), gang, objectsOf(others))

		plan := planOf(t, objects)
		seen[plan.Verdict]++
		if plan.Verdict == "undecided" {
			require.Equal(t, "RuleNotEvaluated", plan.Reason, "seed %d: %s", seed, plan.Message)
			continue
		}
		isPlaced := plan.Verdict == "placed"
		seen.note("placed under "+focus.name, isPlaced)
		if isPlaced {
			require.Len(t, plan.Pods, size, "seed %d", seed)
			search.planned = make([]string, size)
			for i, placed := range plan.Pods {
				if isGroup {
					i = slices.IndexFunc(search.pods, func(pod *corev1.Pod) bool { return home+"/"+pod.Name == placed.Name })
				}
				search.planned[i] = placed.Node
			}
		}
		if search.completes(others, make([]string, size)) != isPlaced {
			t.Errorf("seed %d, %q: the scheduler's filters refute %+v\n%s", seed, chosen, plan, show(objects))
		}
	}
	var outcomes []string
	for _, name := range names {
		outcomes = append(outcomes, bothWays("placed under "+name)...)
	}
	seen.requireEach(t, outcomes...)
	require.Less(t, seen["undecided"], int(gangs)/6)
}
