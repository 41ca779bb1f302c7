package volcano_test

// What release 1.1 promises to a scheduler that includes this plugin. This file may follow Volcano's own API,
// but the names of gangfit in it never change.

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"volcano.sh/apis/pkg/apis/scheduling/v1beta1"
	"volcano.sh/apis/pkg/apis/topology/v1alpha1"
	"volcano.sh/volcano/pkg/scheduler/api"
	"volcano.sh/volcano/pkg/scheduler/conf"
	"volcano.sh/volcano/pkg/scheduler/framework"
	"volcano.sh/volcano/pkg/scheduler/plugins"
	"volcano.sh/volcano/pkg/scheduler/plugins/gang"
	"volcano.sh/volcano/pkg/scheduler/plugins/predicates"
	"volcano.sh/volcano/pkg/scheduler/uthelper"
	"volcano.sh/volcano/pkg/scheduler/util"

	"github.com/gangfit/gangfit/capi/go/allocation"
	"github.com/gangfit/gangfit/capi/go/volcano"
)

var _ func(allocation.Adapter) = volcano.RegisterWithAdapter

// exported sums the series of the default registry that have the name and all these labels, each like "mode=active".
func exported(t *testing.T, name string, labels ...string) (sum float64) {
	t.Helper()
	families, err := prometheus.DefaultGatherer.Gather()
	if err != nil {
		t.Fatal(err)
	}
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			lacking := sets.New(labels...)
			for _, label := range metric.GetLabel() {
				lacking.Delete(label.GetName() + "=" + label.GetValue())
			}
			if family.GetName() == name && lacking.Len() == 0 {
				sum += metric.GetCounter().GetValue() + metric.GetGauge().GetValue()
			}
		}
	}
	return sum
}

// allocatePair runs one session for a gang of two whole-node pods, on the racks r0 of one node and r1 of three.
// It returns the racks of the pods that are bound.
func allocatePair(t *testing.T, arguments framework.Arguments, annotations map[string]string) (racks []string) {
	t.Helper()
	volcano.Register()
	group := util.BuildPodGroup("pair", "ns", "q", 2, nil, v1beta1.PodGroupInqueue)
	group.Annotations = annotations
	test := uthelper.TestCommonStruct{
		Plugins:             map[string]framework.PluginBuilder{gang.PluginName: gang.New, predicates.PluginName: predicates.New},
		Queues:              []*v1beta1.Queue{util.BuildQueue("q", 1, nil)},
		PodGroups:           []*v1beta1.PodGroup{group},
		HyperNodes:          map[string]sets.Set[string]{"r0": sets.New("r0-0"), "r1": sets.New("r1-0", "r1-1", "r1-2")},
		HyperNodesSetByTier: map[int]sets.Set[string]{1: sets.New("r0", "r1")},
		HyperNodesMap:       map[string]*api.HyperNodeInfo{},
		MinimalBindCheck:    true,
	}
	for rack, nodes := range test.HyperNodes {
		var members []api.MemberConfig
		for node := range nodes {
			room := api.BuildResourceList("8", "8Gi", api.ScalarResource{Name: "pods", Value: "10"})
			test.Nodes = append(test.Nodes, util.BuildNode(node, room, map[string]string{corev1.LabelHostname: node}))
			members = append(members, api.MemberConfig{Name: node, Type: v1alpha1.MemberTypeNode, Selector: "exact"})
		}
		test.HyperNodesMap[rack] = api.NewHyperNodeInfo(api.BuildHyperNode(rack, 1, members))
	}
	for i := range 2 {
		test.Pods = append(test.Pods, util.BuildPod("ns", fmt.Sprint("pair-", i), "", corev1.PodPending,
			api.BuildResourceList("8", "1Gi"), "pair", nil, nil))
	}
	options := []conf.PluginOption{{Name: gang.PluginName}, {Name: predicates.PluginName}, {Name: "gangfit", Arguments: arguments}}
	for i := range options {
		plugins.ApplyPluginConfDefaults(&options[i])
	}
	session := test.RegisterSession([]conf.Tier{{Plugins: options}}, nil)
	defer test.Close()
	allocate, _ := framework.GetAction("allocate")
	test.Run([]framework.Action{allocate})
	for _, task := range session.Jobs["ns/pair"].TaskStatusIndex[api.Binding] {
		racks = append(racks, strings.Split(task.NodeName, "-")[0])
	}
	test.ExpectBindsNum = len(racks)
	if err := test.CheckBind(0); err != nil {
		t.Error(err)
	}
	return racks
}

func TestCompatV1_1Names(t *testing.T) {
	if volcano.Name != "gangfit" || volcano.DeviceProvider != "node-annotation" {
		t.Errorf("the plugin is %q, and its provider %q", volcano.Name, volcano.DeviceProvider)
	}
}

func TestCompatV1_1ArgumentsAnnotationsAndMetrics(t *testing.T) {
	// Volcano's configuration is YAML, so a value need not be a string.
	arguments := framework.Arguments{
		"shadow": false, "queues": []any{"q"}, "timeout": "1m", "budget": 1000000, "holdAfter": "1m", "holdFor": "10m",
		"keepDisruptionBudgets": "false", "sharePolicy": "binpack", "resyncPeriod": "10m", "dumpDir": t.TempDir(),
		"maxSpares": 1, "allow.spares": "q", "crossNamespaceKeys": "wider",
		"moves": "shadow", "moveAfter": "5m", "maxMovesPerHour": 16, "moveQuietTime": "6h", "moveTimeout": "10m",
		"planClaims": true, "claimDomainAttribute": "example.com/root", "claimFabricLabel": "clique",
		"deviceResources": "nvidia.com/gpu", "deviceIds": "annotation", "deviceMaxAge": "2m",
		"deviceKeepPartialFabrics": true, "sharing": "vgpu",
	}
	annotations := map[string]string{
		"gangfit.github.io/together":  `{"level": "gangfit.github.io/tier-1", "key": "llm"}`,
		"gangfit.github.io/exclusive": `{"level": "kubernetes.io/hostname", "key": "quiet"}`,
		"gangfit.github.io/wait":      `{"score": 0.5, "for": "30m"}`,
		"gangfit.github.io/max-size":  "2",
		"gangfit.github.io/repair":    "true",
		"gangfit.github.io/spares":    "1",
		"gangfit.github.io/moves":     "whole",
	}
	plans := func(label string) float64 { return exported(t, "gangfit_plans_total", "mode=active", label) }

	before := plans("verdict=placed")
	if racks := allocatePair(t, arguments, annotations); !slices.Equal(racks, []string{"r1", "r1"}) {
		t.Errorf("the gang is bound in the racks %v", racks)
	}
	placed, held := plans("verdict=placed")-before, exported(t, "gangfit_queue_held_nodes", "queue=q")
	if mistakes := exported(t, "gangfit_config_errors"); placed != 1 || held != 1 || mistakes != 0 {
		t.Errorf("there are %v plans, %v held nodes and %v mistakes", placed, held, mistakes)
	}

	arguments["misspelt"], annotations["gangfit.github.io/misspelt"] = "1", "1"
	before = plans("reason=InvalidAnnotation")
	if racks := allocatePair(t, arguments, annotations); len(racks) > 0 || plans("reason=InvalidAnnotation") == before {
		t.Errorf("an unknown annotation is not refused, and the gang is bound in the racks %v", racks)
	}
	if exported(t, "gangfit_config_errors", "cause=arguments") != 1 {
		t.Error("an unknown argument is not reported")
	}
}
