package grove_test

import (
	"fmt"
	"testing"

	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/actions/allocate"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/common_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/pod_status"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/podgroup_info/subgroup_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/conf"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/conf_util"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/test_utils"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/test_utils/jobs_fake"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/test_utils/nodes_fake"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/test_utils/tasks_fake"
	kaiv1 "github.com/kai-scheduler/api/kai/v1alpha1"
	"github.com/kai-scheduler/api/scheduling/v2alpha2"
	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/mock/gomock"
	"k8s.io/utils/ptr"

	"github.com/gangfit/gangfit/capi/go/grove"
	"github.com/gangfit/gangfit/capi/go/kai"
)

// kaiPodGroup has the shape that Grove's KAI backend gives a PodGang: a config is a sub-group that
// needs all its children, and a podgroup is a leaf.
func kaiPodGroup(gang *typedPodGang) *v2alpha2.PodGroup {
	convert := func(constraint *typedConstraint) *v2alpha2.TopologyConstraint {
		if constraint == nil {
			return nil
		}
		return &v2alpha2.TopologyConstraint{
			Topology:               gang.Annotations["grove.io/topology-name"],
			RequiredTopologyLevel:  ptr.Deref(constraint.Pack.Required, ""),
			PreferredTopologyLevel: ptr.Deref(constraint.Pack.Preferred, ""),
		}
	}
	spec := v2alpha2.PodGroupSpec{MinMember: new(int32), TopologyConstraint: *convert(gang.Spec.Constraint)}
	parents := map[string]*string{}
	for _, config := range gang.Spec.Configs {
		spec.SubGroups = append(spec.SubGroups, v2alpha2.SubGroup{
			Name: config.Name, MinSubGroup: new(int32(len(config.PodGroups))), TopologyConstraint: convert(config.Constraint),
		})
		for _, child := range config.PodGroups {
			parents[child] = &config.Name
		}
	}
	for _, group := range gang.Spec.PodGroups {
		*spec.MinMember += group.Min
		spec.SubGroups = append(spec.SubGroups, v2alpha2.SubGroup{
			Name: group.Name, Parent: parents[group.Name], MinMember: &group.Min, TopologyConstraint: convert(group.Constraint),
		})
	}
	return &v2alpha2.PodGroup{ObjectMeta: gang.ObjectMeta, Spec: spec}
}

// kaiJob also returns the Pods' names, in the order of its tasks.
func kaiJob(t *testing.T, gang *typedPodGang) (job *jobs_fake.TestJobBasic, pods []string) {
	t.Helper()
	root, err := subgroup_info.FromPodGroup(kaiPodGroup(gang))
	must(t, err)
	job = &jobs_fake.TestJobBasic{
		Name: gang.Name, Namespace: gang.Namespace, QueueName: "queue", RequiredGPUsPerTask: 1, RootSubGroupSet: root,
	}
	for _, group := range gang.Spec.PodGroups {
		for _, pod := range group.Pods {
			job.Tasks = append(job.Tasks, &tasks_fake.TestTaskBasic{SubGroupName: group.Name, State: pod_status.Pending})
			pods = append(pods, pod.Name)
		}
	}
	return job, pods
}

func gangfitInPlaceOfTopology(t *testing.T) *conf.SchedulerConfiguration {
	t.Helper()
	config, err := conf_util.GetDefaultSchedulerConf()
	must(t, err)
	for _, tier := range config.Tiers {
		for i, plugin := range tier.Plugins {
			if plugin.Name == "topology" {
				// A busy machine must not turn the plan into a fallback.
				tier.Plugins[i] = conf.PluginOption{Name: kai.Name, Arguments: map[string]string{"timeout": "1m"}}
			}
		}
	}
	config.ScenarioSearchBudgets = nil // the harness writes them in a form that it cannot read
	return config
}

// counted sums the counters of that name which have all the labels.
func counted(t *testing.T, name string, labels map[string]string) (sum float64) {
	t.Helper()
	families, err := prometheus.DefaultGatherer.Gather()
	must(t, err)
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			matches := 0
			for _, label := range metric.GetLabel() {
				if value, asked := labels[label.GetName()]; asked && value == label.GetValue() {
					matches++
				}
			}
			if family.GetName() == name && matches == len(labels) {
				sum += metric.GetCounter().GetValue()
			}
		}
	}
	return sum
}

func TestTheKAIPluginPlacesAThreeLevelPodGang(t *testing.T) {
	test_utils.InitTestingInfrastructure()
	kai.Register()
	env, _ := serving(t)
	topology, err := grove.KAITopology(&env.Bindings[1])
	must(t, err)
	job, pods := kaiJob(t, typed(t, podGang(t)))
	nodes := map[string]nodes_fake.TestNodeBasic{}
	for name, count := range gpus {
		nodes[name] = nodes_fake.TestNodeBasic{GPUs: count, Labels: labelsOf(name)}
	}
	session := test_utils.BuildSession(test_utils.TestTopologyBasic{
		Jobs:       []*jobs_fake.TestJobBasic{job},
		Nodes:      nodes,
		Queues:     []test_utils.TestQueueBasic{{Name: "queue", DeservedGPUs: float64(len(pods))}},
		Topologies: []*kaiv1.Topology{topology},
		Mocks: &test_utils.TestMock{
			SchedulerConf:     gangfitInPlaceOfTopology(t),
			CacheRequirements: &test_utils.CacheMocking{NumberOfCacheBinds: len(pods)},
		},
	}, gomock.NewController(t))

	steered := map[string]string{"mode": "active", "verdict": "placed"}
	before := counted(t, "gangfit_plans_total", steered)
	allocate.New().Execute(session)
	equal(t, "plans that steered", counted(t, "gangfit_plans_total", steered)-before, 1)
	equal(t, "fallbacks", counted(t, "gangfit_fallbacks_total", nil), 0)

	nodeOf := map[string]string{}
	for _, info := range session.ClusterInfo.PodGroupInfos {
		for i, pod := range pods {
			// The harness names a task after its job and position.
			task := info.PodStatusIndex[pod_status.Binding][common_info.PodID(fmt.Sprint(job.Name, "-", i))]
			if task != nil {
				nodeOf[pod] = task.NodeName
			}
		}
	}
	checkDomains(t, nodeOf)
}
