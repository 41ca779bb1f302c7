package agreement

import (
	"context"
	"slices"
	"testing"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes/fake"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/apis/core"
	coreconversion "k8s.io/kubernetes/pkg/apis/core/v1"
	podregistry "k8s.io/kubernetes/pkg/registry/core/pod"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/latest"
	"k8s.io/kubernetes/pkg/scheduler/backend/cache"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
	frameworkruntime "k8s.io/kubernetes/pkg/scheduler/framework/runtime"
	"k8s.io/kubernetes/pkg/scheduler/metrics"
)

// created returns the pod as the API server's own code stores it, with its defaults and with
// matchLabelKeys merged into its selectors. It fails the test if the server would refuse the pod.
func created(t *testing.T, draft *corev1.Pod) *corev1.Pod {
	t.Helper()
	pod, internal := draft.DeepCopy(), &core.Pod{}
	coreconversion.SetObjectDefaults_Pod(pod)
	require.NoError(t, coreconversion.Convert_v1_Pod_To_core_Pod(pod, internal, nil))
	podregistry.Strategy.PrepareForCreate(t.Context(), internal)
	if faults := podregistry.Strategy.Validate(t.Context(), internal); len(faults) > 0 {
		t.Fatalf("%v\n%s", faults, show(draft))
	}
	require.NoError(t, coreconversion.Convert_core_Pod_To_v1_Pod(internal, pod, nil))
	pod.UID, pod.Status = types.UID(pod.Name), draft.Status
	return pod
}

// A scheduler runs the filter plugins of kube-scheduler's default profile. It is for one goroutine.
type scheduler struct {
	t         *testing.T
	ctx       context.Context
	framework framework.Framework
	snapshot  *cache.Snapshot
	nominator *nominator
}

// A nominator stands for the scheduling queue, of which the filters use only this method.
type nominator struct {
	fwk.PodNominator
	byNode map[string][]fwk.PodInfo
}

func (n *nominator) NominatedPodsForNode(node string) []fwk.PodInfo { return n.byNode[node] }

// newScheduler takes the objects that the plugins list for themselves: all but nodes and pods.
func newScheduler(t *testing.T, objects []runtime.Object) *scheduler {
	metrics.Register()
	defaults, err := latest.Default()
	require.NoError(t, err)
	profile := &defaults.Profiles[0]
	// These need managers of devices and CSI drivers, and no generated pod uses either.
	profile.Plugins.MultiPoint.Enabled = slices.DeleteFunc(profile.Plugins.MultiPoint.Enabled, func(plugin config.Plugin) bool {
		return plugin.Name == names.DynamicResources || plugin.Name == names.NodeVolumeLimits
	})
	s := &scheduler{
		t: t, ctx: klog.NewContext(t.Context(), logr.Discard()), snapshot: cache.NewEmptySnapshot(), nominator: &nominator{},
	}
	client := fake.NewClientset(objects...)
	factory := informers.NewSharedInformerFactory(client, 0)
	s.framework, err = frameworkruntime.NewFramework(s.ctx, plugins.NewInTreeRegistry(), profile,
		frameworkruntime.WithClientSet(client), frameworkruntime.WithInformerFactory(factory),
		frameworkruntime.WithSnapshotSharedLister(s.snapshot), frameworkruntime.WithPodNominator(s.nominator),
		frameworkruntime.WithParallelism(1))
	require.NoError(t, err)
	factory.Start(s.ctx.Done())
	factory.WaitForCacheSync(s.ctx.Done())
	t.Cleanup(factory.Shutdown)
	return s
}

// admitted returns the names of the nodes that pass every filter, in the order of nodes. Each of the
// other pods is bound or nominated.
func (s *scheduler) admitted(pod *corev1.Pod, nodes []*corev1.Node, others []*corev1.Pod) (admitted []string) {
	var bound []*corev1.Pod
	s.nominator.byNode = map[string][]fwk.PodInfo{}
	for _, other := range others {
		if other.Spec.NodeName != "" {
			bound = append(bound, other)
			continue
		}
		info, err := framework.NewPodInfo(other)
		require.NoError(s.t, err)
		node := other.Status.NominatedNodeName
		s.nominator.byNode[node] = append(s.nominator.byNode[node], info)
	}
	*s.snapshot = *cache.NewSnapshot(bound, nodes)

	passes := func(status *fwk.Status) bool {
		require.True(s.t, status.IsSuccess() || status.IsRejected(), status)
		return status.IsSuccess()
	}
	state := framework.NewCycleState()
	candidates, status, _ := s.framework.RunPreFilterPlugins(s.ctx, state, pod)
	if !passes(status) {
		return nil
	}
	for _, node := range nodes {
		info, err := s.snapshot.Get(node.Name)
		require.NoError(s.t, err)
		if (candidates.AllNodes() || candidates.NodeNames.Has(node.Name)) &&
			passes(s.framework.RunFilterPluginsWithNominatedPods(s.ctx, state, pod, info)) {
			admitted = append(admitted, node.Name)
		}
	}
	return admitted
}
