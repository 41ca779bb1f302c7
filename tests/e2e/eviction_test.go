package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Every rack has two pods in the way, but one has only one.
func evictsOnePodFromTheCheapestRack(t *testing.T, c *cluster) {
	const cheap = racks - 4
	var victim gang
	for r := range racks {
		old := gang{name: fmt.Sprint("old", r), within: rack, pods: 2, gpus: 1}
		if r == cheap {
			old.pods = 1
			victim = old
		}
		c.create(c.host.podGroup(old))
		for i := range old.pods {
			pod := old.pod(c.host, i)
			pod.Spec.NodeName = nodeName(r, i)
			c.create(pod)
		}
	}
	urgent := gang{name: "urgent", within: rack, pods: nodesPerRack, gpus: gpusPerNode, priority: "urgent"}
	c.create(&schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: urgent.priority}, Value: 100})
	c.submit(urgent)
	c.actions = c.host.evictingActions()
	c.startScheduler(fast)

	nominated := map[string]string{}
	leaving := func() (names []string) {
		for _, pod := range c.pods() {
			if node := pod.Status.NominatedNodeName; node != "" {
				nominated[pod.Name] = node
			}
			if pod.DeletionTimestamp != nil {
				names = append(names, pod.Name)
			}
		}
		return names
	}
	c.await("an eviction and the nominations", func() bool { return len(leaving()) > 0 && len(nominated) == urgent.pods })
	// No kubelet ends the victim. Once this is placed, a later session has had its chance to evict again.
	later := gang{name: "later", within: rack, pods: 1, gpus: 1}
	c.submit(later)
	c.await("a later session", func() bool { return later.placed(c.host.placements(c)) == later.pods })
	require.Equal(t, []string{victim.podName(0)}, leaving())

	require.NoError(t, c.client.Delete(c.ctx, victim.pod(c.host, 0), client.GracePeriodSeconds(0)))
	placed := c.awaitPlaced(urgent)
	for i := range urgent.pods {
		assert.Equal(t, rack.around(nodeName(cheap, 0)), rack.around(placed[urgent.podName(i)]))
	}
	assert.Empty(t, leaving())
}
