package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"volcano.sh/volcano/pkg/scheduler/api/devices/config"
	"volcano.sh/volcano/pkg/scheduler/api/devices/nvidia/vgpu"
)

const cardMemory = 16000

// register does for a node what the vGPU device plugin would, until the test ends. An id is like "<node>/0".
func (c *cluster) register(node string, cards int) {
	set := func(records, number, memory, cores any) {
		totals := fields{config.VolcanoVGPUNumber: number, config.VolcanoVGPUMemory: memory, config.VolcanoVGPUCores: cores}
		patch, err := json.Marshal(fields{"status": fields{"capacity": totals, "allocatable": totals}})
		require.NoError(c.t, err)
		require.NoError(c.t, c.client.Status().Patch(c.ctx, newNode(node), client.RawPatch(types.MergePatchType, patch)))
		require.NoError(c.t, c.client.Patch(c.ctx, newNode(node), annotation(config.VolcanoVGPURegister, records)))
	}
	var records strings.Builder
	for i := range cards {
		fmt.Fprintf(&records, "%s/%d,10,%d,NVIDIA-Tesla T4,true,hami-core:", node, i, cardMemory)
	}
	set(records.String(), 10*cards, cardMemory*cards, 100*cards)
	c.t.Cleanup(func() { set(nil, nil, nil, nil) })
}

// submitShared gives a gang that is within no level no network topology.
func (c *cluster) submitShared(g gang, memory int64) {
	group := c.host.podGroup(g)
	if g.within == 0 {
		delete(group.Object["spec"].(fields), "networkTopology")
	}
	c.create(group)
	for i := range g.pods {
		pod := g.pod(c.host, i)
		maps.Copy(pod.Spec.Containers[0].Resources.Limits, corev1.ResourceList{
			config.VolcanoVGPUNumber: resource.MustParse("1"),
			config.VolcanoVGPUMemory: *resource.NewQuantity(memory, resource.DecimalSI),
		})
		c.create(pod)
	}
}

// serveBoundPods does for each bound pod what the vGPU device plugin would, so that the next may be bound to its node.
func (c *cluster) serveBoundPods() {
	waiting := map[string]string{} // by node
	for _, pod := range c.pods() {
		if pod.Spec.NodeName == "" || pod.Annotations[vgpu.DeviceBindPhase] == "success" {
			continue
		}
		assert.Empty(c.t, waiting[pod.Spec.NodeName], "the device plugin could take that pod for %s", pod.Name)
		waiting[pod.Spec.NodeName] = pod.Name
		assert.Equal(c.t, pod.Annotations[vgpu.AssignedIDsAnnotations], pod.Annotations[vgpu.AssignedIDsToAllocateAnnotations])
		assert.Equal(c.t, "allocating", pod.Annotations[vgpu.DeviceBindPhase])
		served := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}}
		require.NoError(c.t, c.client.Patch(c.ctx, served, annotation(vgpu.DeviceBindPhase, "success")))
		require.NoError(c.t, c.client.Patch(c.ctx, served, annotation(vgpu.AssignedIDsToAllocateAnnotations, "")))
		require.NoError(c.t, c.client.Patch(c.ctx, newNode(pod.Spec.NodeName), annotation(vgpu.DeviceName, nil)))
	}
}

// awaitCards returns the memory in use on each card once the gang is bound, as Volcano's decoder reads it.
func (c *cluster) awaitCards(g gang) map[string]uint {
	c.t.Helper()
	c.await("every pod of "+g.name+" to be bound", func() bool {
		done := g.placed(c.host.placements(c)) == g.pods
		c.serveBoundPods()
		return done
	})
	used := map[string]uint{}
	for _, pod := range c.pods() {
		if pod.Spec.NodeName == "" {
			continue
		}
		uses := slices.Concat(vgpu.DecodePodDevices(pod.Annotations[vgpu.AssignedIDsAnnotations])...)
		require.Len(c.t, uses, 1, "the cards of %s", pod.Name)
		assert.True(c.t, strings.HasPrefix(uses[0].UUID, pod.Spec.NodeName+"/"), "%s is on %s with %v", pod.Name, pod.Spec.NodeName, uses)
		assert.Equal(c.t, pod.Spec.NodeName, pod.Annotations[vgpu.AssignedNodeAnnotations])
		used[uses[0].UUID] += uses[0].Usedmem
	}
	return used
}

func sharesCardsAcrossAKill(t *testing.T, c *cluster) {
	small, large := nodeName(0, 0), []string{nodeName(1, 0), nodeName(1, 1)}
	c.register(small, 1)
	c.register(large[0], 2)
	c.register(large[1], 1)
	c.arguments = fields{"sharing": "vgpu"}
	s := c.startScheduler(fast)
	inRack := gang{name: "in-rack", within: rack, pods: 6}
	c.submitShared(inRack, 6000)
	assert.Equal(t, map[string]uint{large[0] + "/0": 12000, large[0] + "/1": 12000, large[1] + "/0": 12000}, c.awaitCards(inRack))
	s.kill()

	// The new scheduler must find what is left on each card.
	s = c.startScheduler(fast)
	plain := gang{name: "plain", pods: 7}
	c.submitShared(plain, 4000)
	assert.Equal(t, map[string]uint{small + "/0": cardMemory, large[0] + "/0": cardMemory, large[0] + "/1": cardMemory, large[1] + "/0": cardMemory},
		c.awaitCards(plain))
	s.checkPlanned("placed", 1)
}
