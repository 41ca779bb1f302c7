package kai

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/common_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/pod_status"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/podgroup_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/podgroup_info/subgroup_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/topology_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/conf"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/conf_util"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/framework"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/test_utils"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/test_utils/dra_fake"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/test_utils/jobs_fake"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/test_utils/nodes_fake"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/test_utils/tasks_fake"
	"github.com/kai-scheduler/api/kai/v1alpha1"
	"github.com/kai-scheduler/api/scheduling/v2alpha2"
	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/mock/gomock"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/gangfit/gangfit/capi/go/internal/adapter"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/adaptertest"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/adaptertest/dratest"
)

func TestMain(m *testing.M) {
	test_utils.InitTestingInfrastructure()
	os.Exit(m.Run())
}

// What stands in the place of the topology plugin in KAI's default configuration.
var (
	withStock = []string{stockPlugin}
	withOurs  = []string{Name}
	withBoth  = []string{stockPlugin, Name}
)

// A world has nodes named like "b0.r1.2", with the block and rack. Its topology "network" has those
// levels, and "power" has the level "feed".
type world struct {
	t         testing.TB
	nodes     map[string]nodes_fake.TestNodeBasic
	jobs      []*job
	arguments map[string]string
	limit     float64           // of the GPUs of queue "a"; 0 for none
	editPods  func(*corev1.Pod) // unless nil, for what KAI's harness cannot set
	dra       dra_fake.TestDRAObjects
	registry  *prometheus.Registry
	planner   *adapter.Planner
	client    kubernetes.Interface // of the last session with slices

	marksEvictedPods bool // as with --update-pod-eviction-condition
}

// newWorld takes the GPUs of each node, by rack names such as "b0.r1".
func newWorld(t testing.TB, racks map[string][]int) *world {
	w := &world{t: t, nodes: map[string]nodes_fake.TestNodeBasic{}, registry: prometheus.NewRegistry()}
	w.planner = adapter.NewPlanner(w.registry, time.Now)
	framework.RegisterPluginBuilder(Name, builder(w.planner))
	t.Cleanup(w.planner.Close)
	for rack, nodes := range racks {
		for i, gpus := range nodes {
			name := fmt.Sprint(rack, ".", i)
			block, within, _ := strings.Cut(rack, ".")
			w.nodes[name] = nodes_fake.TestNodeBasic{GPUs: gpus,
				Labels: map[string]string{"block": block, "rack": within, corev1.LabelHostname: name}}
		}
	}
	return w
}

func topologies() []*v1alpha1.Topology {
	topology := func(name string, labels ...string) *v1alpha1.Topology {
		topology := &v1alpha1.Topology{ObjectMeta: metav1.ObjectMeta{Name: name}}
		for _, label := range labels {
			topology.Spec.Levels = append(topology.Spec.Levels, v1alpha1.TopologyLevel{NodeLabel: label})
		}
		return topology
	}
	return []*v1alpha1.Topology{topology("network", "block", "rack"), topology("power", "feed")}
}

type rule = *topology_info.TopologyConstraintInfo

func required(level string) rule {
	return &topology_info.TopologyConstraintInfo{Topology: "network", RequiredLevel: level}
}

// A group has groups or pods. Its minimum counts those, and 0 stands for all.
type group struct {
	name       string
	rule       rule
	least      int32
	groups     []group
	pods, gpus int
	on         []string // the nodes of its first pods, which are running
	edit       func(*tasks_fake.TestTaskBasic)
}

type job struct {
	group
	queue    string
	priority int32
	fraction float64 // of a GPU, for each pod
	memory   uint64  // MiB of a GPU, likewise
	cards    *uint64 // from which it takes that much

	annotations, labels map[string]string // of its PodGroup
	owner               string            // the kind of its pods' controller
	tolerations         []corev1.Toleration
	preemptibility      v2alpha2.Preemptibility
}

func (w *world) add(root group) *job {
	w.jobs = append(w.jobs, &job{group: root, queue: "a", priority: 50})
	return w.jobs[len(w.jobs)-1]
}

func (g group) addTo(parent *subgroup_info.SubGroupSet, job *jobs_fake.TestJobBasic) {
	if g.pods == 0 {
		set := g.set(g.name, job)
		parent.AddSubGroup(set)
		return
	}
	least := g.least
	if least == 0 {
		least = int32(g.pods)
	}
	parent.AddPodSet(subgroup_info.NewPodSet(g.name, least, g.rule))
	for i := range g.pods {
		task := &tasks_fake.TestTaskBasic{SubGroupName: g.name, State: pod_status.Pending}
		if job.RequiredGPUsPerTask == 0 && job.RequiredGpuMemory == 0 {
			task.RequiredGPUs = new(int64(g.gpus))
		}
		if i < len(g.on) {
			task.State, task.NodeName = pod_status.Running, g.on[i]
		}
		if g.edit != nil {
			g.edit(task)
		}
		job.Tasks = append(job.Tasks, task)
	}
}

func (g group) set(name string, job *jobs_fake.TestJobBasic) *subgroup_info.SubGroupSet {
	set := subgroup_info.NewSubGroupSet(name, g.rule)
	if g.pods > 0 {
		g.name, g.rule = podgroup_info.DefaultSubGroup, nil
		g.addTo(set, job)
	} else if g.least > 0 {
		set.SetMinSubGroup(&g.least)
	}
	for _, child := range g.groups {
		child.addTo(set, job)
	}
	return set
}

func (w *world) config(placers []string) *conf.SchedulerConfiguration {
	config, err := conf_util.GetDefaultSchedulerConf()
	if err != nil {
		w.t.Fatal(err)
	}
	config.Tiers[0].Plugins = slices.DeleteFunc(config.Tiers[0].Plugins, func(option conf.PluginOption) bool {
		return option.Name == stockPlugin || option.Name == "snapshot"
	})
	for _, name := range placers {
		config.Tiers[0].Plugins = append(config.Tiers[0].Plugins, conf.PluginOption{Name: name, Arguments: w.arguments})
	}
	config.ScenarioSearchBudgets = nil // the harness cannot write them out, and defaults them again
	return config
}

// decorated gives the PodGroups what KAI's harness cannot, before the plugin sees them.
type decorated struct {
	framework.Plugin
	world *world
}

func (d decorated) OnSessionOpen(session *framework.Session) {
	session.SchedulerParams.UpdatePodEvictionCondition = d.world.marksEvictedPods
	for _, job := range d.world.jobs {
		info := session.ClusterInfo.PodGroupInfos[common_info.NewPodGroupID("ns", job.name)]
		info.PodGroup.Annotations, info.PodGroup.Labels = job.annotations, job.labels
		for _, task := range info.GetAllPodsMap() {
			task.Pod.Spec.Tolerations = append(task.Pod.Spec.Tolerations, job.tolerations...)
			if d.world.editPods != nil {
				d.world.editPods(task.Pod)
			}
			if job.owner != "" {
				task.Pod.OwnerReferences = []metav1.OwnerReference{{Kind: job.owner}}
			}
		}
	}
	if len(d.world.dra.ResourceSlices) > 0 { // the harness's driver has a slash in its name, which Kubernetes forbids
		d.world.client = session.Cache.KubeClient()
		all, _ := session.InternalK8sPlugins().SessionDRAManager.ResourceSlices().ListWithDeviceTaintRules()
		for _, slice := range all {
			slice.Spec.Driver = dratest.GPU
		}
	}
	d.Plugin.OnSessionOpen(session)
}

// An outcome is the jobs after one session, by name.
type outcome map[string]*podgroup_info.PodGroupInfo

// run runs the allocate action and then the others, and leaves the world as it was.
func (w *world) run(placers []string, actions ...string) outcome {
	var opened framework.Plugin
	framework.RegisterPluginBuilder(Name, func(arguments framework.PluginArguments) framework.Plugin {
		opened = builder(w.planner)(arguments)
		return decorated{opened, w}
	})
	const plenty = 1000
	test := test_utils.TestTopologyBasic{
		Nodes:          w.nodes,
		Topologies:     topologies(),
		TestDRAObjects: w.dra,
		Queues: []test_utils.TestQueueBasic{
			{Name: "a", DeservedGPUs: plenty, MaxAllowedGPUs: w.limit, GPUOverQuotaWeight: 1}, {Name: "borrower", GPUOverQuotaWeight: 1},
		},
		Mocks: &test_utils.TestMock{
			SchedulerConf: w.config(placers),
			CacheRequirements: &test_utils.CacheMocking{
				NumberOfCacheBinds: plenty, NumberOfCacheEvictions: plenty, NumberOfPipelineActions: plenty,
			},
		},
	}
	for _, job := range w.jobs {
		basic := &jobs_fake.TestJobBasic{Name: job.name, Namespace: "ns", QueueName: job.queue, Priority: job.priority,
			RequiredGPUsPerTask: job.fraction, RequiredGpuMemory: job.memory, RequiredMultiFractionDevicesPerTask: job.cards,
			Preemptibility: job.preemptibility}
		basic.RootSubGroupSet = job.set(subgroup_info.RootSubGroupSetName, basic)
		test.Jobs = append(test.Jobs, basic)
	}
	session := test_utils.BuildSession(test, gomock.NewController(w.t))
	for _, name := range slices.Concat([]string{"allocate"}, actions) {
		action, _ := framework.GetAction(name)
		action.Execute(session)
	}
	if opened != nil {
		opened.OnSessionClose(session) // the harness does not
	}
	jobs := outcome{}
	for _, job := range session.ClusterInfo.PodGroupInfos {
		jobs[job.Name] = job
	}
	return jobs
}

// nodes lists, in order, those of a job's pods that have the status and whose sub-group has the prefix.
func (o outcome) nodes(job string, status pod_status.PodStatus, prefix string) []string {
	var nodes []string
	for _, task := range o[job].GetAllPodsMap() {
		if task.Status == status && strings.HasPrefix(task.SubGroupName, prefix) {
			nodes = append(nodes, task.NodeName)
		}
	}
	slices.Sort(nodes)
	return nodes
}

// bound is as nodes, for the job named "job".
func (o outcome) bound(prefix string) []string { return o.nodes("job", pod_status.Binding, prefix) }

func racksOf(nodes []string) []string {
	var racks []string
	for _, node := range nodes {
		racks = append(racks, node[:strings.LastIndex(node, ".")])
	}
	return slices.Compact(racks)
}

func (o outcome) reasons() []string {
	var reasons []string
	for _, fitError := range o["job"].JobFitErrors {
		reasons = append(reasons, fmt.Sprint(fitError.Reason(), ": ", fitError.DetailedMessage()))
	}
	return reasons
}

func (w *world) count(name string, values ...string) int {
	return adaptertest.Count(w.t, w.registry, name, values...)
}

func want[T any](t *testing.T, what string, got, expected T) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(expected) {
		t.Errorf("%s: got %v, want %v", what, got, expected)
	}
}
