package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func TestKAI(t *testing.T) { runScenarios(t, kai{}) }

type kai struct{}

const kaiBinding = "scheduling.run.ai/v1alpha2"

func (kai) name() string { return "kai" }

func (kai) crds() (module, folder string) {
	return "github.com/kai-scheduler/KAI-scheduler", "deployments/kai-scheduler/crds"
}

func (kai) install(c *cluster) {
	c.create(object("kai.scheduler/v1alpha1", "Topology", "network", fields{"levels": []fields{
		{"nodeLabel": block.label()}, {"nodeLabel": rack.label()}, {"nodeLabel": corev1.LabelHostname},
	}}))
	unlimited := fields{"quota": -1, "limit": -1, "overQuotaWeight": 1}
	resources := fields{"cpu": unlimited, "memory": unlimited, "gpu": unlimited}
	c.create(object("scheduling.run.ai/v2", "Queue", "all", fields{"resources": resources}))
	c.create(object("scheduling.run.ai/v2", "Queue", "default", fields{"resources": resources, "parentQueue": "all"}))
}

func (kai) addQueue(c *cluster, name string, gpus int) {
	quota := func(amount int) fields { return fields{"quota": amount, "limit": -1, "overQuotaWeight": 1} }
	resources := fields{"cpu": quota(-1), "memory": quota(-1), "gpu": quota(gpus)}
	c.create(object("scheduling.run.ai/v2", "Queue", name, fields{"resources": resources, "parentQueue": "all"}))
}

func (kai) stockPlugin() string { return "topology" }

func (kai) streamFlags() []string { return []string{"--v=1"} }

func (kai) evictingActions() string { return "" }

// The plugin server always binds 127.0.0.1. The profiler would bind every address, but is off by default.
func (kai) flags(_ *cluster, perSecond int) []string {
	return []string{"--plugin-server-port=0", fmt.Sprint("--qps=", perSecond), fmt.Sprint("--burst=", perSecond)}
}

func (kai) levelName(l level) string { return l.label() }

func (kai) podGroup(g gang) *unstructured.Unstructured {
	required := func(l level) fields { return fields{"topology": "network", "requiredTopologyLevel": l.label()} }
	spec := g.spec()
	if g.within != 0 {
		spec["topologyConstraint"] = required(g.within)
	} else if g.prefer != 0 {
		spec["topologyConstraint"] = fields{"topology": "network", "preferredTopologyLevel": g.prefer.label()}
	}
	if g.parts == 0 {
		spec["minMember"] = g.pods
	} else {
		var parts []fields
		for i := range g.parts {
			parts = append(parts,
				fields{"name": g.partOf(i), "minMember": g.pods / g.parts, "topologyConstraint": required(rack)})
		}
		spec["subGroups"], spec["minSubGroup"] = parts, g.parts
	}
	return object("scheduling.run.ai/v2alpha2", "PodGroup", g.name, spec)
}

func (kai) enrol(pod *corev1.Pod, gang, part string) {
	pod.Spec.SchedulerName = "kai-scheduler"
	pod.Annotations = map[string]string{"pod-group-name": gang}
	if part != "" {
		pod.Labels = map[string]string{"kai.scheduler/subgroup-name": part}
	}
}

func (kai) placements(c *cluster) map[string]string {
	var requests unstructured.UnstructuredList
	requests.SetAPIVersion(kaiBinding)
	requests.SetKind("BindRequestList")
	require.NoError(c.t, c.client.List(c.ctx, &requests))
	nodes := map[string]string{}
	for _, request := range requests.Items {
		spec := request.Object["spec"].(fields)
		nodes[spec["podName"].(string)] = spec["selectedNode"].(string)
	}
	return nodes
}

// A BindRequest has its pod's name.
func (kai) collect(c *cluster, pods ...string) {
	if len(pods) == 0 {
		require.NoError(c.t, c.client.DeleteAllOf(c.ctx, object(kaiBinding, "BindRequest", "", nil)))
	}
	for _, pod := range pods {
		require.NoError(c.t, c.client.Delete(c.ctx, object(kaiBinding, "BindRequest", pod, nil)))
	}
}

func (kai) refusals(podGroup *unstructured.Unstructured) (said []string) {
	for _, condition := range items(podGroup.Object, "status", "schedulingConditions") {
		for _, reason := range items(condition, "reasons") {
			said = append(said, fmt.Sprintf("%s: %s", reason["reason"], reason["message"]))
		}
	}
	return said
}
