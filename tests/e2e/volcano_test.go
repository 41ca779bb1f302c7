package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func TestVolcano(t *testing.T) {
	runScenarios(t, volcano{},
		scenario{"domains", refusesSixAndTwoDevicesForEight},
		scenario{"fabrics", keepsGangsInOneFabricAcrossAKill},
		scenario{"vgpu", sharesCardsAcrossAKill},
		scenario{"evicts", evictsOnePodFromTheCheapestRack},
		scenario{"stream-checks", findsEachFault},
		scenario{"admission", guardsTheDeviceAnnotations})
}

type volcano struct{}

const (
	volcanoScheduling = "scheduling.volcano.sh/v1beta1"
	volcanoPartLabel  = "example.com/part"
)

func (volcano) name() string { return "volcano" }

func (volcano) crds() (module, folder string) {
	return "volcano.sh/volcano", "config/crd/volcano/bases"
}

func (v volcano) install(c *cluster) {
	hyperNode := func(l level, node string, members []fields) {
		c.create(object("topology.volcano.sh/v1alpha1", "HyperNode", l.around(node),
			fields{"tier": int(l), "tierName": l.String(), "members": members}))
	}
	member := func(kind, name string) fields {
		return fields{"type": kind, "selector": fields{"exactMatch": fields{"name": name}}}
	}
	for first := 0; first < c.racks; first += racksPerBlock {
		var inBlock []fields
		for r := first; r < first+racksPerBlock; r++ {
			var inRack []fields
			for n := range nodesPerRack {
				inRack = append(inRack, member("Node", nodeName(r, n)))
			}
			hyperNode(rack, nodeName(r, 0), inRack)
			inBlock = append(inBlock, member("HyperNode", rack.around(nodeName(r, 0))))
		}
		hyperNode(block, nodeName(first, 0), inBlock)
	}
	v.addQueue(c, "default", 1)
}

// The proportion plugin deals the cluster out by weight.
func (volcano) addQueue(c *cluster, name string, gpus int) {
	queue := object(volcanoScheduling, "Queue", name, fields{"weight": gpus, "reclaimable": true})
	c.create(queue)
	queue.Object["status"] = fields{"state": "Open"} // as Volcano's controller would
	require.NoError(c.t, c.client.Status().Update(c.ctx, queue))
}

func (volcano) stockPlugin() string { return "network-topology-aware" }

func (volcano) streamFlags() []string { return []string{"-v=1", "--vmodule=scheduler=4"} }

func (volcano) evictingActions() string {
	return "enqueue, allocate, gangpreempt, gangreclaim, backfill"
}

// The health check and pprof are off by default.
func (volcano) flags(c *cluster, perSecond int) []string {
	return []string{
		"--kubeconfig=" + c.kubeconfig, "--leader-elect=false", "--enable-metrics", "--cache-dumper=false", "-v=3",
		fmt.Sprint("--kube-api-qps=", perSecond), fmt.Sprint("--kube-api-burst=", perSecond),
	}
}

func (volcano) levelName(l level) string { return l.String() }

func (volcano) podGroup(g gang) *unstructured.Unstructured {
	hard := func(l level) fields { return fields{"mode": "hard", "highestTierAllowed": int(l)} }
	spec := g.spec()
	spec["minMember"] = g.pods
	if g.within != 0 {
		spec["networkTopology"] = hard(g.within)
	} else if g.prefer != 0 {
		spec["networkTopology"] = fields{"mode": "soft", "highestTierAllowed": int(g.prefer)}
	}
	if g.parts > 0 {
		spec["subGroupPolicy"] = []fields{{
			"name":            "parts",
			"labelSelector":   fields{"matchExpressions": []fields{{"key": volcanoPartLabel, "operator": "Exists"}}},
			"matchLabelKeys":  []string{volcanoPartLabel},
			"subGroupSize":    g.pods / g.parts,
			"minSubGroups":    g.parts,
			"networkTopology": hard(rack),
		}}
	}
	return object(volcanoScheduling, "PodGroup", g.name, spec)
}

func (volcano) enrol(pod *corev1.Pod, gang, part string) {
	pod.Spec.SchedulerName = "volcano"
	pod.Annotations = map[string]string{"scheduling.k8s.io/group-name": gang}
	if part != "" {
		pod.Labels = map[string]string{volcanoPartLabel: part}
	}
}

func (volcano) placements(c *cluster) map[string]string {
	nodes := map[string]string{}
	for _, pod := range c.pods() {
		if pod.Spec.SchedulerName == "volcano" && pod.Spec.NodeName != "" {
			nodes[pod.Name] = pod.Spec.NodeName
		}
	}
	return nodes
}

func (volcano) collect(*cluster, ...string) {}

// The condition's own reason is always Volcano's, so the plugin puts its reason in the message.
func (volcano) refusals(podGroup *unstructured.Unstructured) (said []string) {
	for _, condition := range items(podGroup.Object, "status", "conditions") {
		if condition["type"] == "Unschedulable" && condition["status"] == "True" {
			said = append(said, fmt.Sprint(condition["message"]))
		}
	}
	return said
}
