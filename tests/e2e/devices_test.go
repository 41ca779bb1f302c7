package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	inventoryAnnotation = "topology.volcano.sh/device-inventory"
	idsAnnotation       = "gangfit.github.io/device-ids"

	inOneDomain = `{"requirements": [{"resource": {"extendedResourceName": "nvidia.com/gpu"}, "mode": "hard"}]}`
	inOneFabric = `{"requirements": [{"resource": {"extendedResourceName": "nvidia.com/gpu"}, "mode": "hard"}], "fabric": {"mode": "hard"}}`
)

var withDevices = fields{"deviceResources": string(gpu), "deviceIds": "annotation", "deviceMaxAge": "1h"}

// publish gives a node local domains of these sizes until the test ends. An id is like "<node>/d0/3".
func (c *cluster) publish(node string, sizes []int, fabrics ...fields) {
	var devices, domains []fields
	for d, size := range sizes {
		domain := fmt.Sprint("d", d)
		var ids []string
		for i := range size {
			ids = append(ids, fmt.Sprintf("%s/%s/%d", node, domain, i))
			devices = append(devices, fields{"id": ids[i], "resourceName": gpu, "localDomain": domain, "health": "Healthy"})
		}
		domains = append(domains, fields{"id": domain, "devices": ids})
	}
	text, err := json.Marshal(fields{"apiVersion": "topology.volcano.sh/v1alpha1", "generation": 1, "observedAt": time.Now(),
		"devices": devices, "localDomains": domains, "fabrics": fabrics})
	require.NoError(c.t, err)
	require.NoError(c.t, c.client.Patch(c.ctx, newNode(node), annotation(inventoryAnnotation, string(text))))
	c.t.Cleanup(func() {
		require.NoError(c.t, c.client.Patch(c.ctx, newNode(node), annotation(inventoryAnnotation, nil)))
	})
}

func (c *cluster) publishFabric(name string, nodes ...string) {
	var members []fields
	for _, node := range nodes {
		members = append(members, fields{"node": node, "localDomains": []string{"d0"}})
	}
	c.publish(nodes[0], []int{gpusPerNode}, fields{"id": name, "ownerNode": nodes[0], "members": members, "interconnect": "NVLink"})
	for _, node := range nodes[1:] {
		c.publish(node, []int{gpusPerNode})
	}
}

// submitWith submits a gang that has a device policy and no network topology.
func (c *cluster) submitWith(policy string, g gang) {
	group := c.host.podGroup(g)
	delete(group.Object["spec"].(fields), "networkTopology")
	c.create(group)
	for i := range g.pods {
		c.create(withPolicy(g.pod(c.host, i), policy))
	}
}

func withPolicy(pod *corev1.Pod, policy string) *corev1.Pod {
	pod.Annotations["volcano.sh/device-topology"] = policy
	return pod
}

// awaitIDs returns the gang's device ids once it is bound. It checks that every bound pod has as many
// as it asks for, on its own node, and shares none.
func (c *cluster) awaitIDs(g gang) (own []string) {
	c.t.Helper()
	c.await("every pod of "+g.name+" to be bound", func() bool { return g.placed(c.host.placements(c)) == g.pods })
	owners := map[string]string{}
	for _, pod := range c.pods() {
		if pod.Spec.NodeName == "" {
			continue
		}
		var ids []string
		require.NoError(c.t, json.Unmarshal([]byte(pod.Annotations[idsAnnotation]), &ids), "the ids of %s", pod.Name)
		assert.Len(c.t, ids, int(new(pod.Spec.Containers[0].Resources.Requests[gpu]).Value()))
		for _, id := range ids {
			assert.True(c.t, strings.HasPrefix(id, pod.Spec.NodeName+"/"), "%s is on %s with %s", pod.Name, pod.Spec.NodeName, id)
			assert.Empty(c.t, owners[id], "%s has %s too", pod.Name, id)
			owners[id] = pod.Name
		}
		if strings.HasPrefix(pod.Name, g.name+"-") {
			own = append(own, ids...)
		}
	}
	return own
}

func refusesSixAndTwoDevicesForEight(t *testing.T, c *cluster) {
	split := nodeName(0, 0)
	c.publish(split, []int{6, 2})
	eight, six := gang{name: "eight", pods: 1, gpus: 8}, gang{name: "six", pods: 1, gpus: 6}
	c.submitWith(inOneDomain, eight)
	c.arguments = withDevices
	s := c.startScheduler(fast)
	assert.NotContains(t, c.awaitRefusal(eight, "DeviceTopologyDomainFragmented"), split+"/d")

	c.submitWith(inOneDomain, six)
	for _, id := range c.awaitIDs(six) {
		assert.Contains(t, id, "/d0/")
	}
	s.checkPlanned("infeasible", 1)
}

func keepsGangsInOneFabricAcrossAKill(t *testing.T, c *cluster) {
	// Each fabric reaches over racks, so no network rule could stand in for it.
	small, large := []string{nodeName(0, 0), nodeName(1, 0)}, []string{nodeName(0, 1), nodeName(1, 1), nodeName(7, 0)}
	c.publishFabric("small", small...)
	c.publishFabric("large", large...)
	wantWithin := func(fabric []string, ids []string) {
		for _, id := range ids {
			assert.Contains(t, fabric, strings.Split(id, "/")[0])
		}
	}
	c.arguments = withDevices
	s := c.startScheduler(fast)
	first := gang{name: "first", pods: 6, gpus: 3}
	c.submitWith(inOneFabric, first)
	wantWithin(large, c.awaitIDs(first))
	s.kill()

	// The new scheduler must find the two devices that are left on each node of the large fabric.
	s = c.startScheduler(fast)
	second, third := gang{name: "second", pods: 2, gpus: 8}, gang{name: "third", pods: 3, gpus: 2}
	c.submitWith(inOneFabric, second)
	wantWithin(small, c.awaitIDs(second))
	c.submitWith(inOneFabric, third)
	wantWithin(large, c.awaitIDs(third))

	require.NoError(t, c.client.Delete(c.ctx, second.pod(c.host, 0), client.GracePeriodSeconds(0)))
	require.NoError(t, c.client.Delete(c.ctx, first.pod(c.host, 0), client.GracePeriodSeconds(0)))
	c.create(withPolicy(first.pod(c.host, 0), inOneFabric))
	wantWithin(large, c.awaitIDs(first))
	s.checkPlanned("placed", 3)
}
