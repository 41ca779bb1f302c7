package volcano

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"volcano.sh/volcano/pkg/scheduler/actions/preempt"
	"volcano.sh/volcano/pkg/scheduler/api/devices/config"
	"volcano.sh/volcano/pkg/scheduler/api/devices/nvidia/gpushare"
	"volcano.sh/volcano/pkg/scheduler/api/devices/nvidia/vgpu"
	"volcano.sh/volcano/pkg/scheduler/framework"
	"volcano.sh/volcano/pkg/scheduler/plugins/deviceshare"
)

const cardMemory = 1000

type limits = map[corev1.ResourceName]int

func setAmounts(list corev1.ResourceList, amounts limits) {
	for name, amount := range amounts {
		list[name] = *resource.NewQuantity(int64(amount), resource.DecimalSI)
	}
}

// newSharedWorld takes the cards of each node, by rack. They are registered in both formats, and a vGPU's
// id is like "b0.r1.2/0".
func newSharedWorld(t *testing.T, racks map[string][]int) *deviceWorld {
	w := &deviceWorld{world: newWorld(t, racks), t: t}
	w.arguments = framework.Arguments{"sharing": "vgpu"}
	for _, node := range w.nodes {
		cards, records := int(new(node.Status.Allocatable[gpu]).Value()), ""
		for i := range cards {
			records += fmt.Sprintf("%s/%d,10,%d,NVIDIA-T4,true,hami-core:", node.Name, i, cardMemory)
		}
		node.Annotations = map[string]string{config.VolcanoVGPURegister: records}
		totals := limits{config.VolcanoVGPUNumber: 10 * cards, config.VolcanoVGPUMemory: cardMemory * cards, config.VolcanoVGPUCores: 100 * cards,
			gpushare.VolcanoGPUNumber: cards, gpushare.VolcanoGPUResource: cardMemory * cards}
		setAmounts(node.Status.Allocatable, totals)
		setAmounts(node.Status.Capacity, totals)
	}
	return w
}

func vgpuOf(memory int) limits {
	return limits{config.VolcanoVGPUNumber: 1, config.VolcanoVGPUMemory: memory}
}

// addShared takes no mode for a job with no network topology.
func (w *deviceWorld) addShared(name, mode string, count int, amounts limits) []*corev1.Pod {
	w.addGroup(name, int32(count), mode, rackTier)
	pods := w.addPods(name, name, count, 0)
	for _, pod := range pods {
		resources := &pod.Spec.Containers[0].Resources
		setAmounts(resources.Requests, amounts)
		resources.Limits = maps.Clone(resources.Requests)
	}
	return pods
}

func (w *deviceWorld) addTenant(name, card string, memory int) *corev1.Pod {
	pod := w.addShared(name, "", 1, vgpuOf(memory))[0]
	runOn(pod, strings.Split(card, "/")[0])
	pod.Annotations[vgpu.AssignedIDsAnnotations] = fmt.Sprintf("%s,NVIDIA,%d,0:", card, memory)
	return pod
}

// cardsOf lists those of the pods with this prefix, as Volcano reads them. It also checks that no card
// is overfilled.
func (w *deviceWorld) cardsOf(prefix string) (cards []string) {
	w.t.Helper()
	used := map[string]uint{}
	for _, pod := range w.pods {
		for _, use := range slices.Concat(vgpu.DecodePodDevices(pod.Annotations[vgpu.AssignedIDsAnnotations])...) {
			if used[use.UUID] += use.Usedmem; used[use.UUID] > cardMemory || !strings.HasPrefix(use.UUID, pod.Spec.NodeName+"/") {
				w.t.Errorf("%s on %q has %s, with %d in use", pod.Name, pod.Spec.NodeName, use.UUID, used[use.UUID])
			}
			if strings.HasPrefix(pod.Name, prefix) {
				cards = append(cards, use.UUID)
			}
		}
	}
	slices.Sort(cards)
	return cards
}

func TestASharedGangTakesTheRackWhoseCardsHaveRoom(t *testing.T) {
	w := newSharedWorld(t, map[string][]int{"b0.r0": {3}, "b0.r1": {1, 1}})
	for i := range 3 {
		w.addTenant(fmt.Sprint("old", i), fmt.Sprint("b0.r0.0/", i), 450)
	}
	w.addShared("job", "hard", 2, vgpuOf(600))
	w.schedule(ours)
	want(t, "cards", w.cardsOf("job"), []string{"b0.r1.0/0", "b0.r1.1/0"})
	want(t, "phase", w.pod("job-0").Annotations[vgpu.DeviceBindPhase], "allocating")

	w.addShared("late", "hard", 1, vgpuOf(600))
	wantText(t, w.schedule(ours)["late"], "InsufficientCapacity")
	want(t, "fallbacks", w.count("gangfit_fallbacks_total"), 0)
}

func TestPlainSharedPodsFollowThePolicy(t *testing.T) {
	for policy, cards := range map[string]int{"binpack": 1, "spread": 4} {
		w := newSharedWorld(t, map[string][]int{"b0.r0": {2, 2}})
		w.arguments["sharePolicy"] = policy
		for i := range 4 {
			w.addShared(fmt.Sprint("job", i), "", 1, vgpuOf(250))
		}
		w.schedule(ours)
		want(t, "pods", len(w.cardsOf("job")), 4)
		want(t, policy, len(slices.Compact(w.cardsOf("job"))), cards)
	}
}

func TestPodsThatVolcanoPlacesGetCardsToo(t *testing.T) {
	w := newSharedWorld(t, map[string][]int{"b0.r0": {2, 1}})
	w.arguments["queues"] = "other"
	for i := range 4 {
		w.addShared(fmt.Sprint("job", i), "", 1, vgpuOf(600))
	}
	refusals := w.schedule(ours)
	want(t, "cards", w.cardsOf("job"), []string{"b0.r0.0/0", "b0.r0.0/1", "b0.r0.1/0"})
	want(t, "pending", len(refusals), 1)
	want(t, "plans", w.count("gangfit_plans_total"), 0)
}

func TestABadRecordTakesOnlyItsOwnNodeOutOfUse(t *testing.T) {
	w := newSharedWorld(t, map[string][]int{"b0.r0": {1, 1, 1}})
	w.nodes[0].Annotations[config.VolcanoVGPURegister] += "broken,10:"
	delete(w.addTenant("old", "b0.r0.1/0", 1).Annotations, vgpu.AssignedIDsAnnotations)
	w.addShared("first", "", 1, vgpuOf(600))
	w.addShared("second", "", 1, vgpuOf(600))
	want(t, "pending", len(w.schedule(ours)), 1)
	want(t, "cards", w.cardsOf(""), []string{"b0.r0.2/0"})
}

func TestAFailedBindGivesItsCardsBack(t *testing.T) {
	w := newSharedWorld(t, map[string][]int{"b0.r0": {1}})
	w.addShared("job", "", 1, vgpuOf(600))
	w.failedBind = "job-0"
	w.schedule(ours)
	w.failedBind = ""
	w.schedule(ours)
	want(t, "cards", w.cardsOf("job"), []string{"b0.r0.0/0"})
}

func TestCardsStayTakenUntilTheirAnnotationsAreReported(t *testing.T) {
	w := newSharedWorld(t, map[string][]int{"b0.r0": {2}})
	w.arguments["sharePolicy"] = "binpack"
	first := w.addShared("first", "", 1, vgpuOf(600))[0]
	w.schedule(ours)
	record := first.Annotations[vgpu.AssignedIDsAnnotations]
	delete(first.Annotations, vgpu.AssignedIDsAnnotations)
	first.Status.Phase = corev1.PodPending
	w.addShared("second", "", 1, vgpuOf(600))
	w.schedule(ours)
	first.Annotations[vgpu.AssignedIDsAnnotations] = record
	want(t, "cards", w.cardsOf(""), []string{"b0.r0.0/0", "b0.r0.0/1"})
}

func TestMIGInstancesAreNotGivenTwice(t *testing.T) {
	w := newSharedWorld(t, map[string][]int{"b0.r0": {40}}) // for its totals
	w.nodes[0].Annotations[config.VolcanoVGPURegister] = "GPU-a,7,40960,NVIDIA-A100-SXM4-40GB,true,mig:"
	var records []string
	for _, name := range []string{"a", "b", "c"} {
		pod := w.addShared(name, "", 1, vgpuOf(11000))[0]
		w.schedule(ours)
		records = append(records, pod.Annotations[vgpu.AssignedIDsAnnotations])
	}
	want(t, "records", records, []string{"GPU-a[group3-0],NVIDIA,20480,0:", "GPU-a[group3-1],NVIDIA,20480,0:", ""})
}

func TestAPercentageNeedsNoTotal(t *testing.T) {
	ignoreUnlistedResources()
	w := newSharedWorld(t, map[string][]int{"b0.r0": {1}})
	w.schedule(ours)
	w.addShared("job", "", 1, limits{config.VolcanoVGPUNumber: 1, config.VolcanoVGPUMemoryPercentage: 25})
	w.schedule(ours)
	want(t, "record", w.pod("job-0").Annotations[vgpu.AssignedIDsAnnotations], "b0.r0.0/0,NVIDIA,250,0:")
}

func TestGPUSharePodsGetAnIndex(t *testing.T) {
	w := newSharedWorld(t, map[string][]int{"b0.r0": {4}})
	w.arguments["sharing"] = "gpushare"
	w.nodes[0].Annotations[gpushare.UnhealthyGPUIDs] = "0"
	w.addShared("part", "", 1, limits{gpushare.VolcanoGPUResource: 1})
	w.schedule(ours)
	w.addShared("whole", "", 1, limits{gpushare.VolcanoGPUNumber: 2})
	w.schedule(ours)
	indexes := slices.Concat(gpushare.GetGPUIndex(w.pod("part-0")), gpushare.GetGPUIndex(w.pod("whole-0")))
	want(t, "indexes", slices.Sorted(slices.Values(indexes)), []int{1, 2, 3})
}

func TestASharedPodWaitsIfItCanGetNoAllocation(t *testing.T) {
	w := newSharedWorld(t, map[string][]int{"b0.r0": {1}})
	pod := w.addShared("job", "", 1, vgpuOf(1))[0]
	for _, test := range []struct{ key, sharing, policy string }{
		{"sharing", "misspelt", ""}, {"misspelt", "vgpu", ""}, {"sharing", "vgpu", "spread"},
	} {
		clear(w.arguments)
		w.arguments[test.key], pod.Annotations[vgpu.VGPUPodGroupPolicyAnnotation] = test.sharing, test.policy
		want(t, "pending", len(w.schedule(ours)), 1)
		want(t, "nodes", len(w.nodesOf("job")), 0)
	}
}

func TestPreemptEvictsForASharedPod(t *testing.T) {
	w := newSharedWorld(t, map[string][]int{"b0.r0": {1}})
	w.addTenant("old", "b0.r0.0/0", 600)
	w.groups[0].Spec.MinMember = 0
	w.addShared("job", "", 1, vgpuOf(600))[0].Spec.Priority = new(int32(100))
	w.groups[1].Spec.PriorityClassName = "high"
	want(t, "victim", w.schedule(ours, preempt.New())["old"], "leaving")
	want(t, "nodes", len(w.nodesOf("job")), 0)
}

func TestSharingGivesWayToDeviceshareAndWritesNothingInShadowMode(t *testing.T) {
	for _, shadow := range []bool{false, true} {
		w := newSharedWorld(t, map[string][]int{"b0.r0": {1}})
		w.arguments["shadow"] = shadow
		w.addShared("job", "hard", 1, vgpuOf(1))
		w.schedule(append(slices.Clone(ours), deviceshare.PluginName)) // listed, though the harness does not build it
		want(t, "nodes", w.nodesOf("job"), []string{"b0.r0.0"})
		want(t, "cards", len(w.cardsOf("job")), 0)
	}
}

func TestInShadowModeASharedPodWaitsUnlessDeviceshareIsOn(t *testing.T) {
	w := newSharedWorld(t, map[string][]int{"b0.r0": {1}})
	w.arguments["shadow"] = true
	w.addShared("job", "hard", 1, vgpuOf(1))
	w.schedule(ours)
	want(t, "nodes", len(w.nodesOf("job")), 0)
}

func (w *deviceWorld) addUrgentShared(count, memory int) {
	for _, pod := range w.addShared("job", "hard", count, vgpuOf(memory)) {
		pod.Spec.Priority = new(int32(100))
	}
	w.groups[len(w.groups)-1].Spec.PriorityClassName = "high"
}

// leaving lists the jobs that a session with these actions has pods of on their way out.
func (w *deviceWorld) leaving(then ...framework.Action) (jobs []string) {
	for job, why := range w.schedule(ours, then...) {
		if why == "leaving" {
			jobs = append(jobs, job)
		}
	}
	slices.Sort(jobs)
	return jobs
}

func TestASharedGangEvictsCardByCard(t *testing.T) {
	// The node's totals have room for the pod, so only a search that sees the cards evicts for it.
	w := newSharedWorld(t, map[string][]int{"b0.r0": {3}})
	for i, memory := range []int{300, 300} {
		w.addTenant(fmt.Sprint("small", i), "b0.r0.0/0", memory)
		w.addTenant(fmt.Sprint("other", i), "b0.r0.0/1", memory)
	}
	w.addTenant("large", "b0.r0.0/2", 600)
	w.addUrgentShared(1, 800)
	want(t, "victims", w.leaving(w.extension.gangPreempt()), []string{"large"})
	want(t, "fallbacks", w.count("gangfit_fallbacks_total"), 0)
}

func TestASharedGangKeepsTheCardThatWasFreedForIt(t *testing.T) {
	for _, name := range []string{"gangpreempt", "preempt"} {
		for _, holdAfter := range []string{"", "1ns"} {
			w := newSharedWorld(t, map[string][]int{"b0.r0": {1}, "b0.r1": {1}})
			if holdAfter != "" {
				w.arguments["holdAfter"] = holdAfter
			}
			action := map[string]framework.Action{"gangpreempt": w.extension.gangPreempt(), "preempt": preempt.New()}[name]
			for i, card := range []string{"b0.r0.0/0", "b0.r1.0/0"} {
				w.addTenant(fmt.Sprint("old", i), card, 600)
				w.groups[i].Spec.MinMember = 0
			}
			w.addUrgentShared(1, 700)
			w.groups[2].Spec.NetworkTopology = nil
			victims := w.leaving(action)
			if len(victims) != 1 {
				t.Fatalf("%s evicts %v", name, victims)
			}
			victim := w.pod(victims[0] + "-0")
			victim.DeletionTimestamp = new(metav1.Now())
			if name == "gangpreempt" {
				want(t, "while the victim leaves", w.leaving(action), victims)
			} else {
				w.schedule(ours)
			}
			want(t, "bound early", len(w.nodesOf("job")), 0)

			w.remove(victim.Name)
			w.addShared("early", "", 1, vgpuOf(700))
			w.groups[3].Spec.PriorityClassName = "high"
			w.schedule(ours)
			want(t, name+holdAfter, w.cardsOf("job"), []string{victim.Spec.NodeName + "/0"})
		}
	}
}
