package kai_test

// What release 1.1 promises to a scheduler that includes this plugin. This file may follow KAI's own API, but
// the names of gangfit in it never change.

import (
	"slices"
	"strings"
	"testing"

	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/actions/allocate"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/common_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/pod_status"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/conf"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/conf_util"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/framework"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/test_utils"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/test_utils/jobs_fake"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/test_utils/nodes_fake"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/test_utils/tasks_fake"
	"github.com/kai-scheduler/api/kai/v1alpha1"
	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/mock/gomock"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/gangfit/gangfit/capi/go/kai"
)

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

// annotating stands before the plugin, and gives the PodGroups the annotations that KAI's harness cannot.
type annotating struct {
	framework.Plugin
	annotations map[string]string
}

func (a annotating) OnSessionOpen(session *framework.Session) {
	for _, job := range session.ClusterInfo.PodGroupInfos {
		job.PodGroup.Annotations = a.annotations
	}
	a.Plugin.OnSessionOpen(session)
}

// allocatePair runs one session for a gang of two whole-node pods, on the racks r0 of one node and r1 of three.
// It returns the racks of the pods that are bound.
func allocatePair(t *testing.T, arguments, annotations map[string]string) (racks []string) {
	t.Helper()
	kai.Register()
	build, isRegistered := framework.GetPluginBuilder("gangfit")
	config, err := conf_util.GetDefaultSchedulerConf()
	if !isRegistered || err != nil {
		t.Fatal("there is no plugin or no configuration: ", err)
	}
	var plugin framework.Plugin
	framework.RegisterPluginBuilder(kai.Name, func(arguments framework.PluginArguments) framework.Plugin {
		plugin = annotating{build(arguments), annotations}
		return plugin
	})
	options := slices.DeleteFunc(config.Tiers[0].Plugins, func(option conf.PluginOption) bool {
		return option.Name == "topology" || option.Name == "snapshot"
	})
	config.Tiers[0].Plugins = append(options, conf.PluginOption{Name: kai.Name, Arguments: arguments})
	config.ScenarioSearchBudgets = nil // the harness writes them in a form that it cannot read

	nodes := map[string]nodes_fake.TestNodeBasic{}
	for _, name := range []string{"r0-0", "r1-0", "r1-1", "r1-2"} {
		labels := map[string]string{"rack": strings.Split(name, "-")[0], corev1.LabelHostname: name}
		nodes[name] = nodes_fake.TestNodeBasic{GPUs: 8, Labels: labels}
	}
	session := test_utils.BuildSession(test_utils.TestTopologyBasic{
		Nodes:  nodes,
		Queues: []test_utils.TestQueueBasic{{Name: "q", DeservedGPUs: 32}},
		Jobs: []*jobs_fake.TestJobBasic{{Name: "pair", Namespace: "ns", QueueName: "q", RequiredGPUsPerTask: 8,
			Tasks: []*tasks_fake.TestTaskBasic{{State: pod_status.Pending}, {State: pod_status.Pending}}}},
		Topologies: []*v1alpha1.Topology{{ObjectMeta: metav1.ObjectMeta{Name: "network"},
			Spec: v1alpha1.TopologySpec{Levels: []v1alpha1.TopologyLevel{{NodeLabel: "rack"}}}}},
		Mocks: &test_utils.TestMock{SchedulerConf: config, CacheRequirements: &test_utils.CacheMocking{NumberOfCacheBinds: 2}},
	}, gomock.NewController(t))
	allocate.New().Execute(session)
	plugin.OnSessionClose(session) // the harness does not
	for _, task := range session.ClusterInfo.PodGroupInfos[common_info.NewPodGroupID("ns", "pair")].PodStatusIndex[pod_status.Binding] {
		racks = append(racks, strings.Split(task.NodeName, "-")[0])
	}
	return racks
}

func TestCompatV1_1ArgumentsAnnotationsAndMetrics(t *testing.T) {
	arguments := map[string]string{
		"shadow": "false", "queues": "q", "timeout": "1m", "budget": "1000000", "holdAfter": "1m", "holdFor": "10m",
		"keepDisruptionBudgets": "false", "sharePolicy": "binpack", "resyncPeriod": "10m", "dumpDir": t.TempDir(),
		"maxSpares": "1", "allow.spares": "q", "crossNamespaceKeys": "wider",
		"moves": "shadow", "moveAfter": "5m", "maxMovesPerHour": "16", "moveQuietTime": "6h", "moveTimeout": "10m",
		"planClaims": "true", "claimDomainAttribute": "example.com/root", "claimFabricLabel": "clique",
	}
	annotations := map[string]string{
		"gangfit.github.io/together":  `{"level": "rack", "key": "llm"}`,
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
