package kai

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/common_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/pod_status"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/framework"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/test_utils/tasks_fake"
	corev1 "k8s.io/api/core/v1"

	"github.com/gangfit/gangfit/capi/go/internal/adapter/adaptertest"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/mirror"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

const hostKey = corev1.LabelHostname

// A labelledWorld has one block of 4 racks of 4 nodes. The label "zone", which is in no topology, cuts across the
// racks as the last digit of a node's name. It is a plugin too, to give a session what KAI's harness cannot.
type labelledWorld struct {
	*world
	edits []func(*framework.Session)
}

func newLabelledWorld(t *testing.T) *labelledWorld {
	full := []int{8, 8, 8, 8}
	w := &labelledWorld{world: newWorld(t, map[string][]int{"b0.r0": full, "b0.r1": full, "b0.r2": full, "b0.r3": full})}
	for name, node := range w.nodes {
		node.Labels["zone"] = name[len(name)-1:]
	}
	return w
}

func (w *labelledWorld) Name() string { return "edits" }

func (w *labelledWorld) OnSessionClose(*framework.Session) {}

func (w *labelledWorld) OnSessionOpen(session *framework.Session) {
	for _, edit := range w.edits {
		edit(session)
	}
}

func (w *labelledWorld) runOurs(actions ...string) outcome {
	framework.RegisterPluginBuilder(w.Name(), func(framework.PluginArguments) framework.Plugin { return w })
	return w.run([]string{w.Name(), Name}, actions...)
}

// editPods passes edit the pods of a job whose sub-group has a prefix, by name.
func (w *labelledWorld) editPods(job, prefix string, edit func(*framework.Session, []*corev1.Pod)) {
	w.edits = append(w.edits, func(session *framework.Session) {
		var pods []*corev1.Pod
		for _, task := range session.ClusterInfo.PodGroupInfos[common_info.NewPodGroupID("ns", job)].GetAllPodsMap() {
			if !strings.HasPrefix(task.SubGroupName, prefix) {
				continue
			}
			if pods = append(pods, task.Pod); task.NodeName != "" {
				node := session.ClusterInfo.Nodes[task.NodeName].PodAffinityInfo
				want(w.t.(*testing.T), "error", node.RemovePod(task.Pod), nil)
				defer node.AddPod(task.Pod)
			}
		}
		slices.SortFunc(pods, func(a, b *corev1.Pod) int { return strings.Compare(a.Name, b.Name) })
		edit(session, pods)
	})
}

func (w *labelledWorld) give(job, prefix string, rules ...adaptertest.PodRule) {
	w.editPods(job, prefix, func(_ *framework.Session, pods []*corev1.Pod) { adaptertest.Apply(pods, rules...) })
}

// addLocalVolumes binds each pod of "job" to a volume on one of the nodes.
func (w *labelledWorld) addLocalVolumes(nodes ...string) {
	w.editPods("job", "", func(session *framework.Session, pods []*corev1.Pod) {
		informers := session.Cache.KubeInformerFactory().Core().V1()
		for i, node := range nodes {
			volume, claim, use := adaptertest.LocalVolume("ns", node)
			if use(pods[i]); informers.PersistentVolumes().Informer().GetStore().Add(volume) != nil ||
				informers.PersistentVolumeClaims().Informer().GetStore().Add(claim) != nil {
				w.t.Error("the volume was not stored")
			}
		}
	})
}

// countsBy returns how many of the nodes are in each domain of a key that has any, rising.
func (w *labelledWorld) countsBy(key string, nodes []string) []int {
	counts := map[string]int{}
	for _, node := range nodes {
		counts[w.nodes[node].Labels[key]]++
	}
	return slices.Sorted(maps.Values(counts))
}

func (w *labelledWorld) wantFirstPlan() {
	w.t.Helper()
	if replans, fallbacks := w.count("gangfit_replans_total"), w.count("gangfit_fallbacks_total"); replans+fallbacks > 0 {
		w.t.Errorf("%d plans were refused, and %d gangs fell back", replans, fallbacks)
	}
}

func inFewRacksOfABlock() rule {
	constraint := required("block")
	constraint.PreferredLevel = "rack"
	return constraint
}

func TestHardRulesAmongLikePodsAreKeptByTheFirstPlan(t *testing.T) {
	for name, c := range map[string]struct {
		pods   int
		rule   adaptertest.PodRule
		key    string
		counts []int
	}{
		"host port":          {4, adaptertest.HostPort("", 80), hostKey, []int{1, 1, 1, 1}},
		"one a rack":         {4, adaptertest.Apart("rack", "job", 0), "rack", []int{1, 1, 1, 1}},
		"one a zone":         {3, adaptertest.Apart("zone", "job", 0), "zone", []int{1, 1, 1}},
		"all in one zone":    {12, adaptertest.Near("zone", "job", 0), "zone", []int{12}},
		"even spread":        {8, adaptertest.Spread("rack", "job", 1, corev1.DoNotSchedule), "rack", []int{2, 2, 2, 2}},
		"uneven spread":      {10, adaptertest.Spread("zone", "job", 1, corev1.DoNotSchedule), "zone", []int{2, 2, 3, 3}},
		"spread with a skew": {6, adaptertest.Spread("rack", "job", 3, corev1.DoNotSchedule), "rack", []int{3, 3}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newLabelledWorld(t)
			w.add(group{name: "job", rule: inFewRacksOfABlock(), pods: c.pods, gpus: 2}).annotations =
				map[string]string{"gangfit.github.io/together": `{"level": "block", "key": "k"}`}
			w.give("job", "", adaptertest.Labelled("job", "j"), c.rule)
			want(t, "pods by domain", w.countsBy(c.key, w.runOurs().bound("")), c.counts)
			w.wantFirstPlan()
		})
	}
}

func TestHardRulesAmongUnlikePodsAreKeptByTheFirstPlan(t *testing.T) {
	for key, rule := range map[string]adaptertest.PodRule{hostKey: adaptertest.HostPort("", 80), "rack": adaptertest.Apart("rack", "job", 0), "zone": adaptertest.Apart("zone", "job", 0)} {
		w := newLabelledWorld(t)
		w.add(group{name: "job", rule: required("block"), groups: []group{
			{name: "router", pods: 2, gpus: 1}, {name: "serve-decode", pods: 2, gpus: 1}, {name: "serve-prefill", pods: 2, gpus: 2}}})
		w.give("job", "serve", adaptertest.Labelled("job", "j"), rule)
		got := w.runOurs()
		want(t, key, w.countsBy(key, got.bound("serve")), []int{1, 1, 1, 1})
		want(t, "bound", len(got.bound("")), 6)
		w.wantFirstPlan()
	}
}

func TestAnElasticGangGrowsOnlyAsFarAsItsSpreadAllows(t *testing.T) {
	w := newLabelledWorld(t)
	w.add(group{name: "old", pods: 3, gpus: 8, on: []string{"b0.r0.0", "b0.r0.1", "b0.r0.2"}})
	w.add(group{name: "job", rule: required("block"), least: 2, pods: 12, gpus: 8})
	w.give("job", "", adaptertest.Labelled("job", "j"), adaptertest.Spread("rack", "job", 1, corev1.DoNotSchedule))
	want(t, "by rack", w.countsBy("rack", w.runOurs().bound("")), []int{1, 2, 2, 2})
}

func TestAGangWithAHardSpreadIsNotLeftToKAI(t *testing.T) {
	for when, bound := range map[corev1.UnsatisfiableConstraintAction]int{corev1.DoNotSchedule: 0, corev1.ScheduleAnyway: 4} {
		w := newLabelledWorld(t)
		w.arguments = map[string]string{"budget": "1"}
		w.add(group{name: "job", rule: required("block"), pods: 4, gpus: 8})
		w.give("job", "", adaptertest.Labelled("job", "j"), adaptertest.Spread("rack", "job", 1, when))
		want(t, string(when), len(w.runOurs().bound("")), bound)
	}
}

func TestLocalVolumesAreKeptByTheFirstPlan(t *testing.T) {
	w := newLabelledWorld(t)
	w.add(group{name: "job", rule: required("rack"), pods: 3, gpus: 8})
	w.addLocalVolumes("b0.r2.3", "b0.r2.0", "b0.r2.2")
	want(t, "bound", w.runOurs().bound(""), []string{"b0.r2.0", "b0.r2.2", "b0.r2.3"})
	w.wantFirstPlan()
}

func TestAGangWithRulesEvictsOnlyWhatItNeeds(t *testing.T) {
	for name, byRack := range map[string][]int{"spread": {1, 1, 2, 2}, "volumes": {4}} {
		w := newLabelledWorld(t)
		for node := range w.nodes {
			w.add(group{name: "low-" + node, pods: 1, gpus: 8, on: []string{node}})
		}
		urgent := w.add(group{name: "job", rule: required("block"), pods: 4, gpus: 8})
		if urgent.priority = 75; name == "spread" {
			urgent.pods = 6
			w.give("job", "", adaptertest.Labelled("job", "j"), adaptertest.Spread("rack", "job", 1, corev1.DoNotSchedule))
		} else {
			w.addLocalVolumes("b0.r2.3", "b0.r2.0", "b0.r2.2", "b0.r2.1")
		}
		got, evicted := w.runOurs("preempt"), 0
		for job := range got {
			evicted += len(got.nodes(job, pod_status.Releasing, ""))
		}
		want(t, name+" evicted", evicted, urgent.pods)
		want(t, name+" by rack", w.countsBy("rack", got.nodes("job", pod_status.Pipelined, "")), byRack)
	}
}

func TestSoftRulesAreFollowedAmongPlansOfEqualLocality(t *testing.T) {
	for name, c := range map[string]struct {
		pods, gpus int
		rules      []adaptertest.PodRule
		key        string
		counts     []int
	}{
		"node affinity":            {2, 8, []adaptertest.PodRule{adaptertest.PrefersLabel("fast", 1)}, "fast", []int{2}},
		"node affinity in part":    {3, 8, []adaptertest.PodRule{adaptertest.PrefersLabel("fast", 1)}, "fast", []int{1, 2}},
		"anti-affinity in part":    {12, 1, []adaptertest.PodRule{adaptertest.Apart(hostKey, "job", 1)}, hostKey, []int{3, 3, 3, 3}},
		"not at the cost of racks": {4, 1, []adaptertest.PodRule{adaptertest.Apart("rack", "job", 100)}, "rack", []int{4}},
		"spread":                   {4, 1, []adaptertest.PodRule{adaptertest.Spread("zone", "job", 1, corev1.ScheduleAnyway)}, "zone", []int{1, 1, 1, 1}},
		"the heavier wins":         {4, 1, []adaptertest.PodRule{adaptertest.Apart(hostKey, "job", 1), adaptertest.PrefersLabel("fast", 90)}, hostKey, []int{2, 2}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newLabelledWorld(t)
			w.nodes["b0.r2.2"].Labels["fast"], w.nodes["b0.r2.3"].Labels["fast"] = "yes", "yes"
			w.add(group{name: "job", rule: inFewRacksOfABlock(), pods: c.pods, gpus: c.gpus})
			w.give("job", "", append(c.rules, adaptertest.Labelled("job", "j"))...)
			bound := w.runOurs().bound("")
			want(t, "pods by domain", w.countsBy(c.key, bound), c.counts)
			if want(t, "racks", len(racksOf(bound)), 1); c.key == "fast" {
				want(t, "rack", racksOf(bound), []string{"b0.r2"})
			}
		})
	}
}

func TestSoftTaintsAndOtherPodsSteerAGang(t *testing.T) {
	w := newLabelledWorld(t)
	w.edits = append(w.edits, func(session *framework.Session) {
		for _, node := range session.ClusterInfo.Nodes {
			if node.Node.Labels["zone"] < "2" {
				node.Node.Spec.Taints = []corev1.Taint{{Key: "worn", Effect: corev1.TaintEffectPreferNoSchedule}}
			}
		}
	})
	w.add(group{name: "cache", pods: 1, on: []string{"b0.r3.0"}})
	w.add(group{name: "job", rule: required("rack"), pods: 2, gpus: 8})
	w.give("cache", "", adaptertest.Labelled("app", "cache"))
	w.give("job", "", adaptertest.Near("rack", "app=cache", 5))
	want(t, "nodes", w.runOurs().bound(""), []string{"b0.r3.2", "b0.r3.3"})
}

// compareWithPredicates puts the pods of "job" on random nodes that take them, and compares at each step what the
// pod rules allow with what KAI does. It returns how many nodes both refused.
func compareWithPredicates(t *testing.T, session *framework.Session, random *rand.Rand) (refusals int) {
	cluster, err := mirror.New(time.Now)
	if err != nil {
		t.Fatal(err)
	}
	defer cluster.Close()
	source := newSource(session)
	topologies, _ := source.Topologies()
	job, err := source.describe(session.ClusterInfo.PodGroupInfos[common_info.NewPodGroupID("ns", "job")], nil)
	if err != nil || cluster.Sync(source, topologies) != nil {
		t.Fatal("the job cannot be planned: ", err)
	}
	occupancy, nodes := translate.NewPodRules(job, cluster, translate.Leaving{}).NewOccupancy(nil), slices.Sorted(source.Nodes())
	for _, pod := range job.PendingInOrder() {
		refused, err := job.RefusedNodes(pod, nodes)
		open := slices.DeleteFunc(slices.Clone(nodes), func(node string) bool { return !occupancy.Allows(pod, node) })
		if err != nil || !slices.Equal(slices.Sorted(slices.Values(slices.Concat(open, refused))), nodes) {
			t.Errorf("%s: the rules allow %v, and KAI refuses %v (%v)", pod.Object.Name, open, refused, err)
		}
		if refusals += len(refused); len(open) > 0 {
			node := open[random.IntN(len(open))]
			undo, err := job.AssumePod(pod, node)
			if err != nil {
				t.Fatal(err)
			}
			defer undo()
			occupancy.Add(pod, node)
		}
	}
	return refusals
}

// KAI has no predicate for spread constraints, so there are none here.
func TestRandomPodRulesAgreeWithKAI(t *testing.T) {
	const seeds = 60
	refusals, placed := 0, 0
	for seed := range uint64(seeds) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random, w := rand.New(rand.NewPCG(seed, 0)), newLabelledWorld(t)
			nodes, a, b := slices.Sorted(maps.Keys(w.nodes)), 1+random.IntN(4), 1+random.IntN(3)
			delete(w.nodes[nodes[random.IntN(len(nodes))]].Labels, "zone")
			w.add(group{name: "other", pods: 1, gpus: 1, on: []string{nodes[random.IntN(len(nodes))]}})
			w.add(group{name: "job", rule: required("block"), groups: []group{{name: "a", pods: a, gpus: 2}, {name: "b", pods: b, gpus: 4}}})
			w.give("other", "", adaptertest.RandomPodRules(random, "a", false, "rack", "zone")...)
			w.give("job", "a", adaptertest.RandomPodRules(random, "a", false, "rack", "zone")...)
			w.give("job", "b", adaptertest.RandomPodRules(random, "b", false, "rack", "zone")...)
			// The rules of other pods are read only for a job that has one of its own.
			w.give("job", "", adaptertest.Near(hostKey, "absent", 1))
			w.edits = append(w.edits, func(session *framework.Session) { refusals += compareWithPredicates(t, session, random) })
			got := w.runOurs()
			if w.count("gangfit_plans_total", "active", "placed") > 0 {
				placed++
				want(t, "bound", len(got.bound("")), a+b)
			}
		})
	}
	if refusals < 5*seeds || placed < seeds/2 {
		t.Errorf("only %d nodes were refused, and %d gangs placed", refusals, placed)
	}
}

func TestNoMoreIsEvictedWhileVictimsStillHaveThePort(t *testing.T) {
	w := newLabelledWorld(t)
	for node := range w.nodes {
		w.add(group{name: "low-" + node, pods: 1, gpus: 8, on: []string{node}, edit: func(task *tasks_fake.TestTaskBasic) {
			if node == "b0.r2.1" {
				task.State = pod_status.Releasing
			}
		}})
		w.give("low-"+node, "", adaptertest.HostPort("", 80))
	}
	w.add(group{name: "job", rule: required("rack"), pods: 1, gpus: 8}).priority = 75
	w.give("job", "", adaptertest.HostPort("", 80))
	got := w.runOurs("preempt")
	var leaving []string
	for job := range got {
		leaving = append(leaving, got.nodes(job, pod_status.Releasing, "")...)
	}
	want(t, "leaving", leaving, []string{"b0.r2.1"})
	want(t, "pipelined", got.nodes("job", pod_status.Pipelined, ""), []string{"b0.r2.1"})
}
