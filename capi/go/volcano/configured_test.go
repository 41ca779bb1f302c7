package volcano

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"volcano.sh/volcano/pkg/scheduler/api/devices/nvidia/vgpu"
)

// registerNPUs gives a node that many Ascend chips, with ids like "b0.r0.0/0".
func registerNPUs(node *corev1.Node, chip string, count, memory int) {
	var cards []string
	for i := range count {
		cards = append(cards, fmt.Sprintf(`{"id": "%s/%d", "count": 7, "devmem": %d, "type": %q, "health": true}`, node.Name, i, memory, chip))
	}
	node.Annotations["hami.io/node-register-"+chip] = "[" + strings.Join(cards, ",") + "]"
	setAmounts(node.Status.Allocatable, limits{corev1.ResourceName("huawei.com/" + chip): 7 * count})
}

func newAscendWorld(t *testing.T) *deviceWorld {
	ignoreUnlistedResources()
	w := newSharedWorld(t, map[string][]int{"b0.r0": {0}})
	w.arguments["sharing"] = "ascend"
	registerNPUs(w.nodes[0], "Ascend310P", 1, 21527)
	return w
}

// recordUnder schedules one more pod in a cluster that has that ConfigMap, and returns its annotations.
func (w *deviceWorld) recordUnder(namespace, name, text string, amounts limits) map[string]string {
	pod := w.addShared(fmt.Sprint("job", len(w.pods)), "", 1, amounts)[0]
	a := w.newAPIServer()
	_, err := a.CoreV1().ConfigMaps(namespace).Create(w.t.Context(),
		&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: map[string]string{"device-config.yaml": text}}, metav1.CreateOptions{})
	want(w.t, "create", err, nil)
	w.extension.shares.configReadAt = time.Time{}
	for _, bind := range w.plannedBinds(a) {
		runOn(pod, theNode)
		maps.Copy(pod.Annotations, bind.TaskInfo.Pod.Annotations)
	}
	if pod.Spec.NodeName == "" {
		w.remove(pod.Name)
	}
	return pod.Annotations
}

func TestAscendChipsOfSeveralKindsAreShared(t *testing.T) {
	w := newAscendWorld(t)
	w.nodes = append(w.nodes, newNode("other", 0))
	w.nodes[1].Annotations = map[string]string{}
	registerNPUs(w.nodes[1], "Ascend910B3", 1, 65536)
	small := w.addShared("small", "hard", 3, limits{ascendCount: 1, ascendMemory: 4000})
	large := w.addShared("large", "", 1, limits{"huawei.com/Ascend910B3": 1})[0]
	want(t, "pending", len(w.schedule(ours)), 0)
	for _, pod := range small {
		want(t, "record", pod.Annotations["hami.io/Ascend310P-devices-allocated"], "b0.r0.0/0,Ascend310P,6144,0:;")
		want(t, "template", pod.Annotations[ascendCount], `[{"UUID":"b0.r0.0/0","temp":"vir02"}]`)
	}
	want(t, "whole", large.Annotations["hami.io/Ascend910B3-devices-allocated"], "other/0,Ascend910B3,65536,0:;")

	w.addShared("late", "", 1, limits{ascendCount: 1, ascendMemory: 4000})
	w.addShared("tiny", "", 1, limits{ascendCount: 1, ascendMemory: 1})
	wantText(t, w.schedule(ours)["late"], "InsufficientCapacity")
	want(t, "in what is left", w.nodesOf("tiny"), []string{theNode})
	want(t, "fallbacks", w.count("gangfit_fallbacks_total"), 0)
}

func TestEveryPodOfAPlannedAscendGangGetsItsOwnAllocation(t *testing.T) {
	planned := pluginCases["ascend"]
	planned.binds = plannedGang("ascend", limits{ascendCount: 1, ascendMemory: 3000})
	planned.check(t, func() *deviceWorld { return newAscendWorld(t) })
}

func TestMIGLayoutsComeFromTheDeviceConfigMap(t *testing.T) {
	const text = `
nvidia:
  gpuMemoryFactor: 10
  knownMigGeometries:
  - models: [H100]
    allowedGeometries:
    - group: mixed
      geometries: [{name: 3g.40gb, memory: %d, count: 1}, {name: 1g.10gb, memory: 10000, count: %d}]
`
	w := newMIGWorld(t, "NVIDIA-H100 80GB")
	next := func(text string, memory int) string {
		return w.recordUnder("volcano-system", "volcano-vgpu-device-config", text, vgpuOf(memory))[vgpu.AssignedIDsAnnotations]
	}
	want(t, "with no layouts", next("", 1), "")
	want(t, "large", next(fmt.Sprintf(text, 40000, 2), 1001), "GPU-a[mixed-0],NVIDIA,4000,0:")
	want(t, "after a change", next(fmt.Sprintf(text, 39000, 2), 1000), "GPU-a[mixed-1],NVIDIA,1000,0:")
	want(t, "after a bad change", next(fmt.Sprintf(text, 39000, 65), 1000), "GPU-a[mixed-2],NVIDIA,1000,0:")
	want(t, "once it is full", next("nvidia: [", 1), "")
	want(t, "fallbacks", w.count("gangfit_fallbacks_total"), 0)
}

func TestAscendSizesComeFromTheDeviceConfigMap(t *testing.T) {
	const chips = `[{commonWord: Ascend310P, chipName: 310, templates: [{name: half, memory: 10000, aiCore: 4}]}]`
	for _, text := range []string{"vnpus: " + chips, "vnpus: {configs: " + chips + "}"} {
		w := newAscendWorld(t)
		for _, record := range []string{"b0.r0.0/0,Ascend310P,10000,0:;", "b0.r0.0/0,Ascend310P,10000,0:;", ""} {
			got := w.recordUnder("kube-system", "hami-scheduler-device", text, limits{ascendCount: 1, ascendMemory: 1})
			want(t, "record", got["hami.io/Ascend310P-devices-allocated"], record)
			want(t, "template", strings.Contains(got[ascendCount], `"half"`), record != "")
		}
	}
}

// addPlaced adds a gang for one rack, whose first pods run on those cards.
func (w *deviceWorld) addPlaced(count, memory int, cards ...string) {
	pods := w.addShared("job", "hard", count, vgpuOf(memory))
	for i, card := range cards {
		runOn(pods[i], strings.Split(card, "/")[0])
		pods[i].Annotations[vgpu.AssignedIDsAnnotations] = fmt.Sprintf("%s,NVIDIA,%d,0:", card, memory)
	}
}

func TestASharedGangIsRepairedWhereTheCardsHaveRoom(t *testing.T) {
	// The second rack has the memory in all, but not on two cards.
	w := newSharedWorld(t, map[string][]int{"b0.r0": {1}, "b0.r1": {3}, "b0.r2": {2}})
	w.addTenant("old0", "b0.r1.0/0", 450)
	w.addTenant("old1", "b0.r1.0/1", 450)
	w.addPlaced(2, 600, "b0.r0.0/0")
	annotateGroup(w.groups[2], "repair", "true")
	want(t, "moved", w.leaving(), []string{"job"})
	pod := w.pod("job-0")
	pod.Spec.NodeName, pod.Status.Phase = "", corev1.PodPending
	delete(pod.Annotations, vgpu.AssignedIDsAnnotations)
	w.addShared("early", "", 2, vgpuOf(1000))
	w.schedule(ours)
	want(t, "cards", w.cardsOf("job"), []string{"b0.r2.0/0", "b0.r2.0/1"})
}

func TestASharedGangsSpareHasACardWithRoom(t *testing.T) {
	w := newSharedWorld(t, map[string][]int{"b0.r0": {1, 2, 1}})
	w.addTenant("old0", "b0.r0.1/0", 450)
	w.addTenant("old1", "b0.r0.1/1", 450)
	w.addPlaced(1, 600, "b0.r0.0/0")
	annotateGroup(w.groups[2], "spares", "1")
	w.addShared("other", "", 1, vgpuOf(1000))
	w.schedule(ours)
	want(t, "held", w.count("gangfit_held_nodes"), 1)
	want(t, "on the spare", len(w.nodesOf("other")), 0)
}

func TestASharedGangIsNotRepairedWhileACardIsFreeOrComingFree(t *testing.T) {
	w := newSharedWorld(t, map[string][]int{"b0.r0": {2}, "b0.r1": {2}})
	w.addTenant("lost", "b0.r0.0/1", 600).DeletionTimestamp = new(metav1.Now())
	w.addPlaced(2, 600, "b0.r0.0/0")
	annotateGroup(w.groups[1], "repair", "true")
	want(t, "leaving", w.leaving(), []string{"lost"})
	w.remove("lost")
	want(t, "moved", w.leaving(), nil)
	want(t, "cards", w.cardsOf("job"), []string{"b0.r0.0/0", "b0.r0.0/1"})
}
