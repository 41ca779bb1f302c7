package planning_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/adaptertest"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/adaptertest/fakehost"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/mirror"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/planning"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

func podsWith(stem string, count int, gpus int64, rules ...adaptertest.PodRule) (pods []*translate.Pod) {
	for i := range count {
		pod := fakehost.NewPod(fmt.Sprint(stem, i), gpus)
		adaptertest.Apply([]*corev1.Pod{pod.Object}, rules...)
		pods = append(pods, pod)
	}
	return pods
}

func jobOf(pods ...[]*translate.Pod) *translate.Job {
	root := &translate.SubGroup{Pods: slices.Concat(pods...), Preferred: "rack"}
	return &translate.Job{Name: "team/job", Root: root, MinPods: len(root.Pods), RefusedNodes: fakehost.AcceptAll}
}

func mirrorOf(t *testing.T, host *fakehost.Host) *mirror.Mirror {
	cluster, err := mirror.New(time.Now)
	if err != nil {
		t.Fatal(err)
	}
	topologies, _ := host.Topologies()
	if err := cluster.Sync(host, topologies); err != nil {
		t.Fatal(err)
	}
	return cluster
}

// randomJobWithRules returns a job of up to five pods of two roles, some of which may run, beside a pod of another job.
func randomJobWithRules(random *rand.Rand, nodes []string) (*translate.Job, []*translate.Pod) {
	rulesOf := func(role string) []adaptertest.PodRule {
		return adaptertest.RandomPodRules(random, role, true, "rack", "feed")
	}
	a, b := podsWith("a", 1+random.IntN(3), 2, rulesOf("a")...), podsWith("b", random.IntN(3), 2<<random.IntN(2), rulesOf("b")...)
	job := jobOf(a, b)
	if random.IntN(4) == 0 && len(a) > 1 {
		a[0].Node = nodes[random.IntN(len(nodes))]
	}
	job.Root.Required = []string{"", "", "rack"}[random.IntN(3)]
	if all := job.Root.Pods; random.IntN(3) == 0 {
		job.Root.Pods, job.Root.MinSubGroups = nil, 2
		for _, half := range [][]*translate.Pod{all[:len(all)/2], all[len(all)/2:]} {
			job.Root.SubGroups = append(job.Root.SubGroups,
				&translate.SubGroup{Pods: half, MinPods: len(half), Required: []string{"", "rack"}[random.IntN(2)]})
		}
	} else if random.IntN(3) == 0 {
		job.MinPods = 1 + random.IntN(job.MinPods)
	}
	if random.IntN(2) == 0 {
		other := podsWith("other", 1, 0, rulesOf("a")...)[0]
		job.RunningPods = slices.Values([]translate.RunningPod{{ID: other.ID, Node: nodes[random.IntN(len(nodes))], Object: other.Object}})
	}
	return job, slices.Concat(a, b)
}

// The hosts' tests compare an Occupancy with the hosts' own predicates. Here it is the judge of a search.
func TestRandomPodRulesAgreeWithBruteForce(t *testing.T) {
	const seeds = 3000
	seen, missed := map[planning.Action]int{}, 0
	for seed := range uint64(seeds) {
		random := rand.New(rand.NewPCG(seed, 1))
		idle := func() int64 { return []int64{0, 4, 8, 8}[random.IntN(4)] }
		host := fakehost.New(t, []int64{idle(), idle()}, []int64{idle(), idle()}, []int64{idle()})
		nodes := slices.Sorted(maps.Keys(host.ByName))
		for _, node := range nodes {
			if feed := random.IntN(7); feed > 0 {
				host.ByName[node].Object.Labels["feed"] = fmt.Sprint(feed % 2)
			}
		}
		job, pods := randomJobWithRules(random, nodes)
		decision := fakehost.Decide(host.Open(), job)
		host.Planner.Close()
		seen[decision.Action]++

		cluster := mirrorOf(t, host)
		rules, m := translate.NewPodRules(job, cluster, translate.Leaving{}), &model{host: host, job: job, pods: pods, nodes: map[string]string{}}
		m.alsoValid = func() bool {
			occupancy := rules.NewOccupancy(nil)
			for _, pod := range job.PendingInOrder() {
				if node := m.nodes[pod.ID]; node != "" {
					if !occupancy.Allows(pod, node) {
						return false
					}
					occupancy.Add(pod, node)
				}
			}
			return true
		}
		switch {
		case decision.Action == planning.Steer:
			if m.nodes = decision.Placement; !m.valid() {
				t.Errorf("seed %d: %v breaks a rule", seed, decision.Placement)
			}
		case decision.Reason == planning.InternalError, decision.Reason == planning.InvalidGang:
			t.Errorf("seed %d: %+v", seed, decision)
		case !m.anyValid(job.PendingInOrder()):
		case decision.Action == planning.Wait:
			t.Errorf("seed %d: %q, but %v is valid", seed, decision.Message, m.nodes)
		default:
			missed++
			t.Logf("seed %d: %q, but %v is valid", seed, decision.Message, m.nodes)
		}
		cluster.Close()
	}
	if t.Log(seen, missed); seen[planning.Steer] < seeds/3 || seen[planning.Wait] < seeds/10 || missed > seeds/100 {
		t.Errorf("the answers are %v, and %d jobs that fit fell back", seen, missed)
	}
}

func countByRack(decision planning.Decision) []int {
	byRack := map[string]int{}
	for _, node := range decision.Placement {
		byRack[fakehost.RackOf(node)]++
	}
	return slices.Sorted(maps.Values(byRack))
}

func TestALargeSpreadTakesOnePlan(t *testing.T) {
	host := fakehost.New(t, slices.Repeat([][]int64{slices.Repeat([]int64{8}, 100)}, 7)...)
	job := jobOf(podsWith("p", 500, 8, adaptertest.Labelled("job", "j"), adaptertest.Spread("rack", "job", 1, corev1.DoNotSchedule)))
	fakehost.WantEqual(t, fmt.Sprint(countByRack(fakehost.Decide(host.Open("timeout", "1m"), job))), "[71 71 71 71 72 72 72]")
	fakehost.WantEqual(t, host.Count("gangfit_replans_total"), 0)
}

func TestAnElasticGangGetsAsManyPodsAsItsSpreadAllows(t *testing.T) {
	host := fakehost.New(t, []int64{8}, []int64{8, 8, 8, 8}, []int64{8, 8, 8, 8})
	job := jobOf(podsWith("p", 9, 8, adaptertest.Labelled("job", "j"), adaptertest.Spread("rack", "job", 1, corev1.DoNotSchedule)))
	job.MinPods = 3
	fakehost.WantEqual(t, fmt.Sprint(countByRack(fakehost.Decide(host.Open(), job))), "[1 2 2]")
}

// jobOfShards returns a job that needs all its sub-groups, each with the pods that podsOf names after it.
func jobOfShards(shards int, required string, podsOf func(name string) []*translate.Pod) *translate.Job {
	job := jobOf()
	for i := range shards {
		name := fmt.Sprint("shard-", i)
		pods := podsOf(name + "-")
		job.Root.SubGroups = append(job.Root.SubGroups, &translate.SubGroup{Name: name, Pods: pods, MinPods: len(pods), Required: required})
	}
	job.Root.MinSubGroups = shards
	return job
}

func TestRulesAcrossManySubGroupsAreKept(t *testing.T) {
	host, inJob := fakehost.New(t, slices.Repeat([][]int64{{8, 8, 8, 8}}, 12)...), adaptertest.Labelled("job", "j")
	leadersApart := jobOfShards(12, "rack", func(name string) []*translate.Pod {
		return slices.Concat(podsWith(name+"leader", 1, 1, inJob, adaptertest.Apart("rack", "job", 0)), podsWith(name, 2, 2))
	})
	spread := jobOfShards(6, "", func(name string) []*translate.Pod {
		return podsWith(name, 5, 1, inJob, adaptertest.Spread("rack", "job", 1, corev1.DoNotSchedule))
	})
	fakehost.WantEqual(t, fmt.Sprint(countByRack(fakehost.Decide(host.Open("timeout", "1m"), leadersApart))), "[3 3 3 3 3 3 3 3 3 3 3 3]")
	fakehost.WantEqual(t, host.Count("gangfit_replans_total"), 0)
	fakehost.WantEqual(t, fmt.Sprint(countByRack(fakehost.Decide(host.Open("timeout", "1m"), spread))), "[2 2 2 2 2 2 3 3 3 3 3 3]")
}

func TestHundredsOfPodsEachGoToTheirVolume(t *testing.T) {
	host := fakehost.New(t, slices.Repeat([][]int64{slices.Repeat([]int64{8}, 32)}, 16)...)
	job, selectors := jobOf(), map[*corev1.Pod][]*corev1.NodeSelector{}
	for name, node := range host.ByName {
		node.Object.Labels[gangfit.HostnameKey] = name
		volume, _, use := adaptertest.LocalVolume("", name)
		pod := fakehost.NewPod(name, 8)
		use(pod.Object)
		job.Root.Pods, selectors[pod.Object] = append(job.Root.Pods, pod), []*corev1.NodeSelector{volume.Spec.NodeAffinity.Required}
	}
	job.MinPods, job.VolumeNodes = len(job.Root.Pods), func(pod *corev1.Pod) []*corev1.NodeSelector { return selectors[pod] }
	decision := fakehost.Decide(host.Open("timeout", "1m"), job)
	if at := slices.IndexFunc(job.Root.Pods, func(pod *translate.Pod) bool { return decision.Placement[pod.ID] != pod.ID }); at >= 0 {
		t.Errorf("pod %s is on %q: %s", job.Root.Pods[at].ID, decision.Placement[job.Root.Pods[at].ID], decision.Message)
	}
}

func TestARuleThatOnlyTheHostKnowsIsLearntInOneSearch(t *testing.T) {
	host := fakehost.New(t, []int64{8, 8, 8, 8})
	job := jobOf(podsWith("p", 4, 1, func(pod *corev1.Pod) { pod.Spec.ResourceClaims = []corev1.PodResourceClaim{{Name: "nic"}} }))
	taken := map[string]bool{}
	job.RefusedNodes = func(_ *translate.Pod, nodes []string) ([]string, error) {
		return slices.DeleteFunc(slices.Clone(nodes), func(node string) bool { return !taken[node] }), nil
	}
	job.AssumePod = func(_ *translate.Pod, node string) (func(), error) {
		taken[node] = true
		return func() { delete(taken, node) }, nil
	}
	fakehost.WantNodes(t, fakehost.Decide(host.Open(), job), "r0-0", "r0-1", "r0-2", "r0-3")
	fakehost.WantEqual(t, len(taken), 0)
}

func TestEachPodIsLearntToHaveItsOwnNodes(t *testing.T) {
	host := fakehost.New(t, slices.Repeat([]int64{8}, 50), slices.Repeat([]int64{8}, 50))
	job := jobOf(podsWith("r1-", 50, 8, func(pod *corev1.Pod) { pod.Spec.ResourceClaims = []corev1.PodResourceClaim{{Name: "own"}} }))
	job.RefusedNodes = func(pod *translate.Pod, nodes []string) ([]string, error) {
		return slices.DeleteFunc(slices.Clone(nodes), func(node string) bool { return node == pod.ID }), nil
	}
	decision := fakehost.Decide(host.Open(), job)
	for _, pod := range job.Root.Pods {
		fakehost.WantEqual(t, decision.Placement[pod.ID], pod.ID)
	}
}

func TestAGangWithoutRulesIsPlannedOnceAndJudgedAlone(t *testing.T) {
	host := fakehost.New(t, []int64{8, 8}, []int64{8, 8, 8})
	host.ByName["r1-0"].Object.Spec.Taints = []corev1.Taint{{Key: "worn", Effect: corev1.TaintEffectPreferNoSchedule}}
	job, asked := fakehost.InOneRack(2), 0
	job.RefusedNodes = func(_ *translate.Pod, nodes []string) ([]string, error) { asked += len(nodes); return nil, nil }
	job.RunningPods = func(func(translate.RunningPod) bool) { t.Error("it read the cluster's pods") }
	job.AssumePod = func(*translate.Pod, string) (func(), error) { t.Error("it assumed a pod"); return func() {}, nil }
	fakehost.WantNodes(t, fakehost.Decide(host.Open(), job), "r0-0", "r0-1")
	fakehost.WantEqual(t, asked, 2)
}

func TestRandomPreferencesCostNoPodAndNoRack(t *testing.T) {
	improved := 0
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 2))
		idle := func() []int64 { return []int64{4 * random.Int64N(3), 4 * random.Int64N(3), 4 * random.Int64N(3)} }
		host := fakehost.New(t, idle(), idle(), idle())
		for _, node := range slices.Sorted(maps.Keys(host.ByName)) {
			if random.IntN(2) == 0 {
				host.ByName[node].Object.Labels["fast"] = "yes"
			}
		}
		size := 2 + random.IntN(8)
		decide := func(rules ...adaptertest.PodRule) (decision planning.Decision, misses int) {
			job := jobOf(podsWith("p", size, 2, append(rules, adaptertest.Labelled("job", "j"))...))
			job.MinPods = 1
			decision = fakehost.Decide(host.Open(), job)
			onNode := map[string]int{}
			for _, node := range decision.Placement {
				if misses += 10 * onNode[node]; host.ByName[node].Object.Labels["fast"] == "" {
					misses += 30
				}
				onNode[node]++
			}
			return decision, misses
		}
		plain, before := decide()
		soft, after := decide(adaptertest.PrefersLabel("fast", 30), adaptertest.Apart(gangfit.HostnameKey, "job", 10))
		host.Planner.Close()
		if len(soft.Placement) != len(plain.Placement) || len(countByRack(soft)) != len(countByRack(plain)) || after > before {
			t.Errorf("seed %d: %v in place of %v", seed, soft.Placement, plain.Placement)
		}
		if after < before {
			improved++
		}
	}
	if improved < 200 {
		t.Errorf("only %d plans were improved", improved)
	}
}

func TestAGangWithTooManyDistinctConflictsIsLeftToTheHost(t *testing.T) {
	for count, reason := range map[int]gangfit.Reason{16: "", 400: planning.Unsupported} {
		var pods []*translate.Pod
		for i := range count {
			// Each pod has a rule of its own against the other half, so no three of them form a clique.
			pods = append(pods, podsWith(fmt.Sprint("p", i, "-"), 1, 0, adaptertest.Labelled("half", fmt.Sprint(i%2)),
				adaptertest.Apart(gangfit.HostnameKey, fmt.Sprint("half=", 1-i%2, ",id!=", i), 0))...)
		}
		decision := fakehost.Decide(fakehost.New(t, slices.Repeat([]int64{8}, 8)).Open(), jobOf(pods))
		fakehost.WantEqual(t, decision.Reason, reason)
	}
}

func TestARefusalNamesTheSpreadConstraintAndNotItsLayers(t *testing.T) {
	host := fakehost.New(t, []int64{8, 8, 8, 8, 8}, []int64{8, 0})
	job := jobOf(podsWith("p", 5, 8, adaptertest.Labelled("job", "j"), adaptertest.Spread("rack", "job", 1, corev1.DoNotSchedule)))
	fakehost.WantEqual(t, fakehost.Decide(host.Open(), job).Message,
		"team/job does not fit under its spread constraint over rack (there is too little free gpu on 1 of its eligible nodes)")
}

func TestARefusalNamesTheRuleThatBarsTheNodes(t *testing.T) {
	besideRunning := func(own, others adaptertest.PodRule) func(*translate.Job) {
		return func(job *translate.Job) {
			own(job.Root.Pods[0].Object)
			other := podsWith("other", 1, 0, others)[0]
			job.RunningPods = slices.Values([]translate.RunningPod{{ID: other.ID, Node: "r0-0", Object: other.Object}})
		}
	}
	isDatabase := adaptertest.Labelled("role", "db")
	for rule, edit := range map[string]func(*translate.Job){
		"hostPort 80/TCP": func(job *translate.Job) {
			job.Root.Pods, job.MinPods = podsWith("p", 2, 1, adaptertest.HostPort("", 80)), 2
			job.Root.Pods[0].Node = "r0-0"
		},
		"pod anti-affinity over rack": besideRunning(adaptertest.Apart("rack", "role=db", 0), isDatabase),
		"pod affinity over rack":      besideRunning(adaptertest.Near("rack", "role=web", 0), isDatabase),
		"clash with the pod anti-affinity over rack of another pod": func(job *translate.Job) {
			// Only a job with terms of its own has the running pods read.
			besideRunning(isDatabase, adaptertest.Apart("rack", "role=db", 0))(job)
			adaptertest.Apart("rack", "role=web", 0)(job.Root.Pods[0].Object)
		},
		"scheduler's choice of nodes": func(job *translate.Job) { job.AllowedNodes = new([]string{}) },
		"scheduler's predicates": func(job *translate.Job) {
			job.RefusedNodes = func(_ *translate.Pod, nodes []string) ([]string, error) { return nodes, nil }
		},
	} {
		job := jobOf(podsWith("p", 1, 8))
		edit(job)
		got := fakehost.Decide(fakehost.New(t, []int64{8}).Open(), job).Message
		if !strings.Contains(got, "1 node is barred by its "+rule) || strings.Contains(got, "mask") {
			t.Errorf("%s: got %q", rule, got)
		}
	}
}

func TestARefusalForWantOfADomainAlsoNamesTheRuleThatBarsNodes(t *testing.T) {
	job := jobOf(podsWith("p", 2, 8, adaptertest.Apart("rack", "role=db", 0)))
	job.Root.Required, job.Root.Preferred = "rack", ""
	other := podsWith("other", 1, 0, adaptertest.Labelled("role", "db"))[0]
	job.RunningPods = slices.Values([]translate.RunningPod{{ID: other.ID, Node: "r0-0", Object: other.Object}})
	got := fakehost.Decide(fakehost.New(t, []int64{8, 8}, []int64{8}, []int64{8}).Open(), job).Message
	if !strings.HasSuffix(got, "; some nodes are barred by its pod anti-affinity over rack") {
		t.Errorf("got %q", got)
	}
}
