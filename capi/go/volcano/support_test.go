package volcano

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes"
	"volcano.sh/apis/pkg/apis/scheduling"
	"volcano.sh/apis/pkg/apis/scheduling/v1beta1"
	"volcano.sh/apis/pkg/apis/topology/v1alpha1"
	"volcano.sh/volcano/cmd/scheduler/app/options"
	"volcano.sh/volcano/pkg/scheduler/actions/allocate"
	"volcano.sh/volcano/pkg/scheduler/api"
	"volcano.sh/volcano/pkg/scheduler/conf"
	"volcano.sh/volcano/pkg/scheduler/framework"
	"volcano.sh/volcano/pkg/scheduler/plugins"
	"volcano.sh/volcano/pkg/scheduler/plugins/capacity"
	"volcano.sh/volcano/pkg/scheduler/plugins/conformance"
	"volcano.sh/volcano/pkg/scheduler/plugins/deviceshare"
	"volcano.sh/volcano/pkg/scheduler/plugins/gang"
	topologyaware "volcano.sh/volcano/pkg/scheduler/plugins/network-topology-aware"
	"volcano.sh/volcano/pkg/scheduler/plugins/predicates"
	"volcano.sh/volcano/pkg/scheduler/plugins/priority"
	"volcano.sh/volcano/pkg/scheduler/plugins/proportion"
	"volcano.sh/volcano/pkg/scheduler/uthelper"
	"volcano.sh/volcano/pkg/scheduler/util"

	"github.com/gangfit/gangfit/capi/go/internal/adapter"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/adaptertest"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/adaptertest/dratest"
)

func TestMain(m *testing.M) {
	options.Default()
	os.Exit(m.Run())
}

const (
	rackTier  = 1
	blockTier = 2
)

// The plugins that a session has besides priority, gang, conformance, predicates and its sharer.
var (
	stock = []string{stockPlugin}
	ours  = []string{Name, stockPlugin}
	alone = []string{Name}
)

// A world is the objects of a cluster. Its nodes are named like "b0.r1.2", with the block and rack.
type world struct {
	t          testing.TB
	nodes      []*corev1.Node
	pods       []*corev1.Pod
	groups     []*v1beta1.PodGroup
	queue      *v1beta1.Queue
	others     []*v1beta1.Queue
	sharer     string // the plugin that shares the cluster among the queues
	isReversed bool   // the plugins are listed last to first
	actions    []conf.Configuration
	hyperNodes map[string][]string // by name, the nodes under each
	arguments  framework.Arguments
	registry   *prometheus.Registry
	planner    *adapter.Planner
	extension  *extension

	slices []*resourceapi.ResourceSlice
	claims []*resourceapi.ResourceClaim
	client kubernetes.Interface // of the last session
}

// newWorld takes the GPUs of each node, by rack names such as "b0.r1".
func newWorld(t testing.TB, racks map[string][]int) *world {
	w := &world{t: t, sharer: proportion.PluginName, queue: util.BuildQueue("q", 1, nil), hyperNodes: map[string][]string{}, registry: prometheus.NewRegistry()}
	w.planner = adapter.NewPlanner(w.registry, time.Now)
	w.extension = &extension{planner: w.planner, Action: allocate.New()}
	t.Cleanup(w.planner.Close)
	for rack, nodes := range racks {
		for i, gpus := range nodes {
			name := fmt.Sprint(rack, ".", i)
			w.nodes = append(w.nodes, newNode(name, gpus))
			for _, tier := range []int{rackTier, blockTier} {
				w.hyperNodes[domainOf(name, tier)] = append(w.hyperNodes[domainOf(name, tier)], name)
			}
		}
	}
	return w
}

func newNode(name string, gpus int) *corev1.Node {
	room := api.BuildResourceListWithGPU("128", "1Ti", fmt.Sprint(gpus), api.ScalarResource{Name: "pods", Value: "110"})
	return util.BuildNode(name, room, map[string]string{corev1.LabelHostname: name})
}

func domainOf(node string, tier int) string {
	return strings.Join(strings.Split(node, ".")[:3-tier], ".")
}

// addGroup takes no mode for a group with no networkTopology.
func (w *world) addGroup(name string, minMember int32, mode string, tier int, policies ...v1beta1.SubGroupPolicySpec) *v1beta1.PodGroup {
	group := util.BuildPodGroupWithSubGroupPolicy(name, "ns", "", "q", minMember, nil, v1beta1.PodGroupInqueue, mode, tier, policies)
	w.groups = append(w.groups, group)
	return group
}

// policy takes the pods with the label `name`, one sub-group for each of its values.
func policy(name string, tier int, size, least int32) v1beta1.SubGroupPolicySpec {
	return util.BuildSubGroupPolicyWithMinSubGroups(name, []string{name}, "hard", tier, size, least)
}

// addPods names them "<stem>-<n>", and takes labels as keys and values in turn.
func (w *world) addPods(group, stem string, count, gpus int, labels ...string) []*corev1.Pod {
	for i := range count {
		byKey := map[string]string{"volcano.sh/task-spec": stem}
		for pair := range slices.Chunk(labels, 2) {
			byKey[pair[0]] = pair[1]
		}
		w.pods = append(w.pods, util.BuildPod("ns", fmt.Sprint(stem, "-", i), "", corev1.PodPending,
			api.BuildResourceListWithGPU("1", "1Gi", fmt.Sprint(gpus)), group, byKey, nil))
	}
	return w.pods[len(w.pods)-count:]
}

func (w *world) pod(name string) *corev1.Pod {
	return w.pods[slices.IndexFunc(w.pods, func(pod *corev1.Pod) bool { return pod.Name == name })]
}

func runOn(pod *corev1.Pod, node string) {
	pod.Spec.NodeName, pod.Status.Phase = node, corev1.PodRunning
}

func (w *world) harness() *uthelper.TestCommonStruct {
	test := &uthelper.TestCommonStruct{
		PriClass: []*schedulingv1.PriorityClass{util.BuildPriorityClass("high", 100), util.BuildPriorityClass("middle", 50)},
		Nodes:    w.nodes, Queues: append([]*v1beta1.Queue{w.queue}, w.others...), MinimalBindCheck: true,
		HyperNodes:          map[string]sets.Set[string]{},
		HyperNodesMap:       map[string]*api.HyperNodeInfo{},
		HyperNodesSetByTier: map[int]sets.Set[string]{rackTier: {}, blockTier: {}},
		Plugins: map[string]framework.PluginBuilder{
			gang.PluginName: gang.New, priority.PluginName: priority.New, predicates.PluginName: predicates.New,
			proportion.PluginName: proportion.New, stockPlugin: topologyaware.New, Name: w.extension.build,
			capacity.PluginName: capacity.New, conformance.PluginName: conformance.New,
		},
	}
	test.ResourceSlices, test.ResourceClaims, test.DeviceClasses = w.slices, w.claims, dratest.Classes()
	for _, pod := range w.pods {
		test.Pods = append(test.Pods, pod.DeepCopy())
	}
	for _, group := range w.groups {
		test.PodGroups = append(test.PodGroups, group.DeepCopy())
	}
	for name, nodes := range w.hyperNodes {
		tier := 2 - strings.Count(name, ".")
		var members []api.MemberConfig
		for _, node := range nodes {
			member := api.MemberConfig{Name: node, Type: v1alpha1.MemberTypeNode, Selector: "exact"}
			if tier == blockTier {
				member.Name, member.Type = domainOf(node, rackTier), v1alpha1.MemberTypeHyperNode
			}
			members = append(members, member)
		}
		test.HyperNodesMap[name] = api.NewHyperNodeInfo(api.BuildHyperNode(name, tier, members))
		test.HyperNodes[name] = sets.New(nodes...)
		test.HyperNodesSetByTier[tier].Insert(name)
	}
	return test
}

func (w *world) tiers(placers []string) []conf.Tier {
	var tier conf.Tier
	for _, name := range slices.Concat([]string{"priority", "gang", "conformance", "predicates", w.sharer}, placers) {
		option := conf.PluginOption{Name: name}
		if name == Name {
			option.Arguments = w.arguments
		} else if name == deviceshare.PluginName {
			option.Arguments = framework.Arguments{deviceshare.VGPUEnable: true}
		}
		plugins.ApplyPluginConfDefaults(&option)
		tier.Plugins = append(tier.Plugins, option)
	}
	if w.isReversed {
		slices.Reverse(tier.Plugins)
	}
	return []conf.Tier{tier}
}

// An outcome is what one session did.
type outcome struct {
	bound, pipelined map[string]string // nodes by pod
	conditions       map[string]string // the Unschedulable message, by PodGroup
	nominated        map[string]string
	evicted          []string // sorted
}

// run runs the allocate action and then the others, and leaves the world as it was.
func (w *world) run(placers []string, then ...framework.Action) outcome {
	w.t.Helper()
	test := w.harness()
	session := test.RegisterSession(w.tiers(placers), w.actions)
	jobs := session.Jobs
	w.client = session.KubeClient()
	test.Run(append([]framework.Action{w.extension}, then...))
	result := outcome{map[string]string{}, map[string]string{}, map[string]string{}, map[string]string{}, nil}
	for _, job := range jobs {
		for _, task := range job.TaskStatusIndex[api.Binding] {
			result.bound[task.Name] = task.NodeName
		}
		for _, task := range job.TaskStatusIndex[api.Pipelined] {
			result.pipelined[task.Name] = task.NodeName
			if _, _, node := job.TaskSchedulingReason(task.UID); node != "" {
				result.nominated[task.Name] = node
			}
		}
		for _, task := range job.TaskStatusIndex[api.Releasing] {
			if task.Pod.DeletionTimestamp == nil {
				result.evicted = append(result.evicted, task.Name)
				test.ExpectEvicted = append(test.ExpectEvicted, "ns/"+task.Name)
			}
		}
	}
	slices.Sort(result.evicted)
	if test.ExpectEvictNum = len(result.evicted); test.ExpectEvictNum > 0 {
		if err := test.CheckEvict(0); err != nil {
			w.t.Error(err)
		}
	}
	test.ExpectBindsNum = len(result.bound)
	if err := test.CheckBind(0); err != nil {
		w.t.Error(err)
	}
	test.Close()
	for _, job := range jobs {
		for _, condition := range job.PodGroup.Status.Conditions {
			if condition.Type == scheduling.PodGroupUnschedulableType {
				result.conditions[job.Name] = condition.Message
			}
		}
		for _, task := range job.Tasks {
			if node := task.Pod.Status.NominatedNodeName; node != "" && node != w.pod(task.Name).Status.NominatedNodeName {
				w.t.Errorf("%s is still nominated to %s", task.Name, task.Pod.Status.NominatedNodeName)
			}
		}
	}
	return result
}

// domains lists those of a tier that the bound pods with this prefix use.
func (o outcome) domains(prefix string, tier int) []string {
	used := sets.New[string]()
	for pod, node := range o.bound {
		if strings.HasPrefix(pod, prefix) {
			used.Insert(domainOf(node, tier))
		}
	}
	return sets.List(used)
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

func wantText(t *testing.T, got, part string) {
	t.Helper()
	if !strings.Contains(got, part) {
		t.Errorf("%q lacks %q", got, part)
	}
}
