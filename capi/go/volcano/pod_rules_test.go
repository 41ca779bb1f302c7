package volcano

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"volcano.sh/volcano/pkg/scheduler/api"
	"volcano.sh/volcano/pkg/scheduler/framework"
	"volcano.sh/volcano/pkg/scheduler/plugins/predicates"

	"github.com/gangfit/gangfit/capi/go/internal/adapter/adaptertest"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/mirror"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

const hostKey = corev1.LabelHostname

// newLabelledWorld has one block of 4 racks of 4 nodes. The label "rack" follows the HyperNodes, and "feed" cuts
// across them, as the last digit of a node's name.
func newLabelledWorld(t *testing.T) *world {
	full := []int{8, 8, 8, 8}
	w := newWorld(t, map[string][]int{"b0.r0": full, "b0.r1": full, "b0.r2": full, "b0.r3": full})
	slices.SortFunc(w.nodes, func(a, b *corev1.Node) int { return strings.Compare(a.Name, b.Name) })
	for _, node := range w.nodes {
		node.Labels["rack"], node.Labels["feed"] = domainOf(node.Name, rackTier), node.Name[len(node.Name)-1:]
	}
	return w
}

// countsBy returns how many of the pods with a prefix are in each domain of a key that has any, rising.
func (w *world) countsBy(key string, nodes map[string]string, prefix string) []int {
	counts := map[string]int{}
	for _, node := range w.nodes {
		for pod, name := range nodes {
			if name == node.Name && strings.HasPrefix(pod, prefix) {
				counts[node.Labels[key]]++
			}
		}
	}
	return slices.Sorted(maps.Values(counts))
}

func (w *world) wantFirstPlan() {
	w.t.Helper()
	if replans, fallbacks := w.count("gangfit_replans_total"), w.count("gangfit_fallbacks_total"); replans+fallbacks > 0 {
		w.t.Errorf("%d plans were refused, and %d gangs fell back", replans, fallbacks)
	}
}

// A prelude is the allocate action with something to do first.
type prelude struct {
	framework.Action
	first func(*framework.Session)
}

func (p prelude) Execute(session *framework.Session) {
	p.first(session)
	p.Action.Execute(session)
}

// runWithVolumes runs allocate and gangpreempt with a local volume on each of the nodes, and a claim for each of
// the pods, which is bound to that volume or else waits for its pod. It returns the nodes by status and pod.
func (w *world) runWithVolumes(bound bool, pods []*corev1.Pod, nodes ...string) map[api.TaskStatus]map[string]string {
	predicates.ResetVolumeBindingPluginForTest() // it keeps the first session's volumes
	var volumes []*corev1.PersistentVolume
	var claims []*corev1.PersistentVolumeClaim
	class := &storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{Name: "local"}, VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer)}
	for i, node := range nodes {
		volume, claim, use := adaptertest.LocalVolume("ns", node)
		volume.ResourceVersion, claim.ResourceVersion = "1", "1"
		if use(pods[i]); !bound {
			volume.Spec.StorageClassName, volume.Status.Phase = class.Name, corev1.VolumeAvailable
			claim.Spec.StorageClassName, claim.Spec.VolumeName, claim.Annotations = &class.Name, "", nil
		}
		volumes, claims = append(volumes, volume), append(claims, claim)
	}
	test := w.harness()
	test.PVs, test.PVCs, test.SCs = volumes, claims, []*storagev1.StorageClass{class}
	session := test.RegisterSession(w.tiers(ours), nil)
	defer test.Close()
	time.Sleep(200 * time.Millisecond) // Volcano copies the volumes in the background, and does not say when it is done
	test.Run([]framework.Action{w.extension, w.extension.gangPreempt()})
	byStatus := map[api.TaskStatus]map[string]string{api.Binding: {}, api.Pipelined: {}, api.Releasing: {}}
	for _, job := range session.Jobs {
		for status, nodes := range byStatus {
			for _, task := range job.TaskStatusIndex[status] {
				nodes[task.Name] = task.NodeName
			}
		}
	}
	return byStatus
}

func TestHardRulesAmongLikePodsAreKeptByTheFirstPlan(t *testing.T) {
	for name, c := range map[string]struct {
		pods   int
		rule   adaptertest.PodRule
		key    string
		counts []int
	}{
		"host port":           {4, adaptertest.HostPort("", 80), hostKey, []int{1, 1, 1, 1}},
		"one a rack":          {4, adaptertest.Apart("rack", "job", 0), "rack", []int{1, 1, 1, 1}},
		"one a feed":          {3, adaptertest.Apart("feed", "job", 0), "feed", []int{1, 1, 1}},
		"all on one feed":     {12, adaptertest.Near("feed", "job", 0), "feed", []int{12}},
		"even spread":         {8, adaptertest.Spread("rack", "job", 1, corev1.DoNotSchedule), "rack", []int{2, 2, 2, 2}},
		"uneven spread":       {10, adaptertest.Spread("feed", "job", 1, corev1.DoNotSchedule), "feed", []int{2, 2, 3, 3}},
		"spread with a skew":  {6, adaptertest.Spread("rack", "job", 3, corev1.DoNotSchedule), "rack", []int{3, 3}},
		"spread on the hosts": {5, adaptertest.Spread(hostKey, "job", 1, corev1.DoNotSchedule), hostKey, []int{1, 1, 1, 1, 1}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newLabelledWorld(t)
			annotateGroup(w.addGroup("job", int32(c.pods), "hard", blockTier), "together", `{"level": "tier-2 HyperNode", "key": "k"}`)
			adaptertest.Apply(w.addPods("job", "job", c.pods, 2, "job", "j"), c.rule)
			want(t, "pods by domain", w.countsBy(c.key, w.run(ours).bound, ""), c.counts)
			w.wantFirstPlan()
		})
	}
}

func TestHardRulesAmongUnlikePodsAreKeptByTheFirstPlan(t *testing.T) {
	for key, rule := range map[string]adaptertest.PodRule{hostKey: adaptertest.HostPort("", 80), "rack": adaptertest.Apart("rack", "job", 0), "feed": adaptertest.Apart("feed", "job", 0)} {
		w := newLabelledWorld(t)
		w.addGroup("job", 6, "hard", blockTier, policy("prefill", blockTier, 1, 2), policy("decode", rackTier, 1, 2))
		w.addPods("job", "router", 2, 1)
		for _, copy := range []string{"0", "1"} {
			adaptertest.Apply(w.addPods("job", "serve-p"+copy, 1, 2, "job", "j", "prefill", copy), rule)
			adaptertest.Apply(w.addPods("job", "serve-d"+copy, 1, 1, "job", "j", "decode", copy), rule)
		}
		got := w.run(ours)
		want(t, key, w.countsBy(key, got.bound, "serve"), []int{1, 1, 1, 1})
		want(t, "bound", len(got.bound), 6)
		w.wantFirstPlan()
	}
}

func TestALeaderKeepsItsWorkersOffItsNodeAndInItsFeed(t *testing.T) {
	w := newLabelledWorld(t)
	w.addGroup("job", 5, "hard", blockTier)
	adaptertest.Apply(w.addPods("job", "head", 1, 1, "role", "head"), adaptertest.Apart(hostKey, "role=worker", 0))
	adaptertest.Apply(w.addPods("job", "worker", 4, 1, "role", "worker"), adaptertest.Near("feed", "role=head", 0))
	got := w.run(ours)
	want(t, "by host", w.countsBy(hostKey, got.bound, ""), []int{1, 4})
	want(t, "by feed", w.countsBy("feed", got.bound, ""), []int{5})
	w.wantFirstPlan()
}

func TestSubGroupsThatRepelEachOtherGetARackEach(t *testing.T) {
	w := newLabelledWorld(t)
	w.addGroup("job", 6, "hard", blockTier, policy("shard", rackTier, 2, 3))
	for _, shard := range []string{"0", "1", "2"} {
		adaptertest.Apply(w.addPods("job", "shard"+shard, 2, 1, "shard", shard), adaptertest.Apart("rack", "shard,shard!="+shard, 0))
	}
	want(t, "by rack", w.countsBy("rack", w.run(ours).bound, ""), []int{2, 2, 2})
	w.wantFirstPlan()
}

func TestAGangThatItsRulesRuleOutIsProvedNotToFitAndHoldsNodesThatKeepThem(t *testing.T) {
	w := newLabelledWorld(t)
	w.arguments = framework.Arguments{"holdAfter": "1ns"}
	w.addRunning("old", 1, 8, "b0.r3.0", "b0.r3.1", "b0.r3.2", "b0.r3.3")
	w.addGroup("job", 6, "hard", blockTier)
	adaptertest.Apply(w.addPods("job", "job", 6, 8, "job", "j"), adaptertest.Spread("rack", "job", 1, corev1.DoNotSchedule))
	wantText(t, w.run(ours).conditions["job"], "NoDomainFits")
	w.run(ours)
	want(t, "held", w.count("gangfit_held_nodes"), 6)
	for _, pod := range w.pods[:4] {
		w.addPlain("filler-"+pod.Name, 8)
	}
	for i := range 4 {
		w.remove(fmt.Sprint("old-", i))
	}
	want(t, "by rack", w.countsBy("rack", w.run(ours).bound, "job"), []int{1, 1, 2, 2})
	w.wantFirstPlan()
}

func TestARepairKeepsAHostPort(t *testing.T) {
	w := newWorld(t, map[string][]int{"b0.r0": {8, 8}, "b0.r1": {8, 8, 8}})
	annotateGroup(w.addGroup("job", 3, "hard", rackTier), "repair", "true")
	pods := w.addPods("job", "job", 3, 1)
	adaptertest.Apply(pods, adaptertest.HostPort("", 80))
	runOn(pods[0], "b0.r0.0")
	runOn(pods[1], "b0.r0.1")
	want(t, "evicted", w.run(ours).evicted, []string{"job-0", "job-1"})
	want(t, "held", w.count("gangfit_held_nodes"), 3)
}

func TestARepairMovesNoPodAwayFromItsVolume(t *testing.T) {
	w := newWorld(t, map[string][]int{"b0.r0": {8}, "b0.r1": {8, 8}})
	annotateGroup(w.addGroup("job", 2, "hard", rackTier), "repair", "true")
	pods := w.addPods("job", "job", 2, 8)
	runOn(pods[0], "b0.r0.0")
	want(t, "with a volume", len(w.runWithVolumes(true, pods, "b0.r0.0")[api.Releasing]), 0)
	pods[0].Spec.Volumes = nil
	want(t, "without", w.run(ours).evicted, []string{"job-0"})
}

func TestALonePodWithAHostPortGoesWhereItHasHostsToGrowTo(t *testing.T) {
	w := newWorld(t, map[string][]int{"b0.r0": {8}, "b0.r1": {8, 8, 8}})
	annotateGroup(w.addGroup("job", 1, "hard", rackTier), "max-size", "3")
	adaptertest.Apply(w.addPods("job", "job", 1, 1), adaptertest.HostPort("", 80))
	want(t, "rack", w.run(ours).domains("", rackTier), []string{"b0.r1"})
}

func TestGangsThatGetDeviceIDsKeepOnlyTheirOwnPodsApart(t *testing.T) {
	w := newDeviceWorld(t, map[string][]int{"x": {4, 4}, "y": {4, 4}})
	for _, job := range []string{"first", "second"} {
		w.addJob(job, 3, 1, hardDomain)
		pods := w.pods[len(w.pods)-3:]
		adaptertest.Apply(pods[:1], adaptertest.Apart(hostKey, "of="+job, 0))
		adaptertest.Apply(pods[1:], adaptertest.Labelled("of", job))
	}
	want(t, "refusals", w.schedule(ours), map[string]string{})
	want(t, "ids", len(w.domainsOf("")), 6)
	w.wantFirstPlan()
}

func TestBoundLocalVolumesAreKeptByTheFirstPlan(t *testing.T) {
	w := newLabelledWorld(t)
	w.addGroup("job", 3, "hard", rackTier)
	got := w.runWithVolumes(true, w.addPods("job", "job", 3, 8), "b0.r2.3", "b0.r2.0", "b0.r2.2")
	want(t, "bound", got[api.Binding], map[string]string{"job-0": "b0.r2.3", "job-1": "b0.r2.0", "job-2": "b0.r2.2"})
	w.wantFirstPlan()
}

func TestFreeLocalVolumesAreLearntInTheFirstSession(t *testing.T) {
	w := newLabelledWorld(t)
	annotateGroup(w.addGroup("job", 3, "hard", rackTier), "together", `{"level": "tier-2 HyperNode", "key": "k"}`)
	got := w.runWithVolumes(false, w.addPods("job", "job", 3, 1), "b0.r2.3", "b0.r2.0", "b0.r2.2")
	want(t, "bound", slices.Sorted(maps.Values(got[api.Binding])), []string{"b0.r2.0", "b0.r2.2", "b0.r2.3"})
}

// newFullWorld is a labelled world with a victim on each node, and an urgent "job" of whole-node pods.
func newFullWorld(t *testing.T, pods int) (*world, []*corev1.Pod) {
	w := newLabelledWorld(t)
	for _, node := range w.nodes {
		w.addRunning("low-"+node.Name, 1, 8, node.Name)
	}
	w.addGroup("job", int32(pods), "hard", blockTier).Spec.PriorityClassName = "high"
	return w, w.addPods("job", "job", pods, 8, "job", "j")
}

func TestAGangWithASpreadEvictsOnlyWhatItNeeds(t *testing.T) {
	w, pods := newFullWorld(t, 6)
	adaptertest.Apply(pods, adaptertest.Spread("rack", "job", 1, corev1.DoNotSchedule))
	got := w.evict()
	want(t, "evicted", len(got.evicted), 6)
	want(t, "by rack", w.countsBy("rack", got.pipelined, ""), []int{1, 1, 2, 2})
	w.wantFirstPlan()
}

func TestAGangWithLocalVolumesEvictsOnlyWhatItNeeds(t *testing.T) {
	w, pods := newFullWorld(t, 2)
	got := w.runWithVolumes(true, pods, "b0.r2.3", "b0.r2.1")
	want(t, "evicted", slices.Sorted(maps.Values(got[api.Releasing])), []string{"b0.r2.1", "b0.r2.3"})
	want(t, "pipelined", got[api.Pipelined], map[string]string{"job-0": "b0.r2.3", "job-1": "b0.r2.1"})
	w.wantFirstPlan()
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
		"anti-affinity":            {4, 1, []adaptertest.PodRule{adaptertest.Apart(hostKey, "job", 1)}, hostKey, []int{1, 1, 1, 1}},
		"anti-affinity in part":    {12, 1, []adaptertest.PodRule{adaptertest.Apart(hostKey, "job", 1)}, hostKey, []int{3, 3, 3, 3}},
		"not at the cost of racks": {4, 1, []adaptertest.PodRule{adaptertest.Apart("rack", "job", 100)}, "rack", []int{4}},
		"spread":                   {4, 1, []adaptertest.PodRule{adaptertest.Spread("feed", "job", 1, corev1.ScheduleAnyway)}, "feed", []int{1, 1, 1, 1}},
		"the heavier wins":         {4, 1, []adaptertest.PodRule{adaptertest.Apart(hostKey, "job", 1), adaptertest.PrefersLabel("fast", 90)}, hostKey, []int{2, 2}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newLabelledWorld(t)
			w.nodes[10].Labels["fast"], w.nodes[11].Labels["fast"] = "yes", "yes"
			w.addGroup("job", int32(c.pods), "hard", blockTier)
			adaptertest.Apply(w.addPods("job", "job", c.pods, c.gpus, "job", "j"), c.rules...)
			got := w.run(ours)
			want(t, "pods by domain", w.countsBy(c.key, got.bound, ""), c.counts)
			if want(t, "racks", len(got.domains("", rackTier)), 1); c.key == "fast" {
				want(t, "rack", got.domains("", rackTier), []string{"b0.r2"})
			}
		})
	}
}

func TestSoftTaintsAndOtherPodsSteerAGang(t *testing.T) {
	w := newLabelledWorld(t)
	for _, node := range w.nodes {
		if node.Labels["feed"] < "2" {
			node.Spec.Taints = []corev1.Taint{{Key: "worn", Effect: corev1.TaintEffectPreferNoSchedule}}
		}
	}
	w.addRunning("cache", 1, 0, "b0.r3.0")
	w.pod("cache-0").Labels["app"] = "cache"
	w.addGroup("job", 2, "hard", rackTier)
	adaptertest.Apply(w.addPods("job", "job", 2, 8), adaptertest.Near("rack", "app=cache", 5))
	want(t, "nodes", slices.Sorted(maps.Values(w.run(ours).bound)), []string{"b0.r3.2", "b0.r3.3"})
}

func TestAPreferenceChoosesAmongVictimsAndCostsNone(t *testing.T) {
	w := newWorld(t, map[string][]int{"b0.r0": {8, 8, 8}})
	w.addRunning("a", 1, 8, "b0.r0.0")
	w.addRunning("b", 1, 8, "b0.r0.1")
	w.addRunning("c", 1, 4, "b0.r0.2", "b0.r0.2")
	w.nodes[1].Labels["fast"], w.nodes[2].Labels["faster"] = "yes", "yes"
	adaptertest.Apply(w.addUrgent(1, 8), adaptertest.PrefersLabel("faster", 100), adaptertest.PrefersLabel("fast", 1))
	want(t, "evicted", w.evict().evicted, []string{"b-0"})
}

// compareWithPredicates puts the job's pods on random nodes that take them, and compares at each step what the pod
// rules allow with what Volcano does. It returns how many nodes both refused.
func compareWithPredicates(t *testing.T, source *source, info *api.JobInfo, random *rand.Rand) (refusals int) {
	cluster, err := mirror.New(time.Now)
	if err != nil {
		t.Fatal(err)
	}
	defer cluster.Close()
	topologies, _ := source.Topologies()
	job, err := source.describe(info)
	if err != nil || cluster.Sync(source, topologies) != nil {
		t.Fatal("the job cannot be planned: ", err)
	}
	occupancy, nodes := translate.NewPodRules(job, cluster, translate.Leaving{}).NewOccupancy(nil), slices.Sorted(source.Nodes())
	for _, pod := range job.PendingInOrder() {
		refused, err := job.RefusedNodes(pod, nodes)
		open := slices.DeleteFunc(slices.Clone(nodes), func(node string) bool { return !occupancy.Allows(pod, node) })
		// Volcano does not see the anti-affinity of a pod that it has placed in this session on a node that had none.
		seesAll := !slices.ContainsFunc(job.PendingInOrder(), func(other *translate.Pod) bool {
			return other.Role != pod.Role && other.Object.Spec.Affinity != nil && other.Object.Spec.Affinity.PodAntiAffinity != nil
		})
		if err != nil || slices.ContainsFunc(open, func(node string) bool { return slices.Contains(refused, node) }) ||
			seesAll && len(open)+len(refused) != len(nodes) {
			t.Errorf("%s: the rules allow %v, and Volcano refuses %v (%v)", pod.Object.Name, open, refused, err)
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

func TestRandomPodRulesAgreeWithVolcano(t *testing.T) {
	const seeds = 30
	refusals, placed := 0, 0
	for seed := range uint64(seeds) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random, w := rand.New(rand.NewPCG(seed, 0)), newLabelledWorld(t)
			delete(w.nodes[random.IntN(len(w.nodes))].Labels, "feed")
			w.addRunning("other", 1, 1, w.nodes[random.IntN(len(w.nodes))].Name)
			adaptertest.Apply(w.pods, adaptertest.RandomPodRules(random, "a", true, "rack", "feed")...)
			adaptertest.Apply(w.addPods("job", "a", 1+random.IntN(4), 2), adaptertest.RandomPodRules(random, "a", true, "rack", "feed")...)
			adaptertest.Apply(w.addPods("job", "b", random.IntN(4), 4), adaptertest.RandomPodRules(random, "b", true, "rack", "feed")...)
			// The rules of other pods are read only for a job that has one of its own.
			adaptertest.Apply(w.pods[1:], adaptertest.Near(hostKey, "absent", 1))
			w.addGroup("job", int32(len(w.pods)-1), "hard", blockTier)
			w.extension.Action = prelude{w.extension.Action, func(session *framework.Session) {
				refusals += compareWithPredicates(t, w.extension.plugin.source, session.Jobs["ns/job"], random)
			}}
			got := w.run(ours)
			if w.count("gangfit_plans_total", "active", "placed") > 0 {
				placed++
				want(t, "bound", len(got.bound), len(w.pods)-1)
			}
		})
	}
	if refusals < 5*seeds || placed < seeds/2 {
		t.Errorf("only %d nodes were refused, and %d gangs placed", refusals, placed)
	}
}

func TestNoMoreIsEvictedWhileVictimsStillHaveThePort(t *testing.T) {
	w, _ := newFullWorld(t, 2)
	adaptertest.Apply(w.pods, adaptertest.HostPort("", 80))
	first := w.evict()
	want(t, "evicted", len(first.evicted), 2)
	for _, victim := range first.evicted {
		w.pod(victim).DeletionTimestamp = new(metav1.Now())
	}
	want(t, "evicted next", w.evict().evicted, []string{})
}
