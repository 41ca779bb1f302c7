package volcano

import (
	"fmt"
	"slices"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/record"
	"volcano.sh/volcano/pkg/scheduler/api"
	"volcano.sh/volcano/pkg/scheduler/cache"
	"volcano.sh/volcano/pkg/scheduler/framework"
	"volcano.sh/volcano/pkg/scheduler/uthelper"
	"volcano.sh/volcano/pkg/scheduler/util"

	"github.com/gangfit/gangfit/capi/go/internal/adapter/adaptertest"
)

// A busyWorld has one cache for many sessions. Its racks have 16 nodes, and its blocks 32 racks.
type busyWorld struct {
	*world
	cache   *cache.SchedulerCache
	running []*corev1.Pod
	serial  int
}

func newBusyWorld(t testing.TB, nodes, podsPerNode int, addGangs func(*world)) *busyWorld {
	racks := map[string][]int{}
	for first := 0; first < nodes; first += 16 {
		racks[fmt.Sprintf("b%d.r%d", first/512, first/16)] = slices.Repeat([]int{8}, min(16, nodes-first))
	}
	w := &busyWorld{world: newWorld(t, racks)}
	for i, node := range w.nodes {
		w.addGroup(fmt.Sprint("web", i), 1, "", 0)
		for _, pod := range w.addPods(fmt.Sprint("web", i), fmt.Sprint("web", i), podsPerNode, 0) {
			runOn(pod, node.Name)
		}
	}
	running := len(w.pods)
	addGangs(w.world)
	test := w.harness()
	w.running = test.Pods[:running]
	uthelper.RegisterPlugins(test.Plugins)
	t.Cleanup(framework.CleanupPluginBuilders)

	w.cache = w.newCache(test)
	return w
}

// newCache returns one that does not run, so it binds nothing.
func (w *world) newCache(test *uthelper.TestCommonStruct) *cache.SchedulerCache {
	filled := cache.NewCustomMockSchedulerCache("test", util.NewFakeBinder(0), util.NewFakeEvictor(16),
		&util.FakeStatusUpdater{}, nil, &record.FakeRecorder{})
	for _, node := range test.Nodes {
		if err := filled.AddOrUpdateNode(node); err != nil {
			w.t.Fatal(err)
		}
	}
	for _, pod := range test.Pods {
		filled.AddPod(pod)
	}
	for _, group := range test.PodGroups {
		filled.AddPodGroupV1beta1(group)
	}
	for _, class := range test.PriClass {
		filled.AddPriorityClass(class)
	}
	filled.AddQueueV1beta1(w.queue)
	for name, hyperNode := range test.HyperNodesMap {
		if hyperNode.Tier() == rackTier {
			hyperNode.Parent = domainOf(name+".0", blockTier)
			test.HyperNodesMap[hyperNode.Parent].Children.Insert(name)
		}
	}
	ready := &atomic.Bool{}
	ready.Store(true)
	filled.HyperNodesInfo = api.NewHyperNodesInfoWithCache(test.HyperNodesMap, test.HyperNodesSetByTier, test.HyperNodes, ready)
	return filled
}

func (w *busyWorld) setNode(node *corev1.Node) {
	if err := w.cache.AddOrUpdateNode(node); err != nil {
		w.t.Fatal(err)
	}
}

// churn replaces some pods by ones of another size, and relabels a tenth as many nodes.
func (w *busyWorld) churn(pods int) {
	for i := range pods {
		w.serial++
		at := w.serial * 7919 % len(w.running)
		w.cache.DeletePod(w.running[at])
		pod := w.running[at].DeepCopy()
		pod.Name, pod.UID = fmt.Sprint("new-", w.serial), types.UID(fmt.Sprint("new-", w.serial))
		pod.Spec.Containers[0].Resources.Requests = api.BuildResourceList(fmt.Sprint(1+w.serial%3), "1Gi")
		w.running[at] = pod
		w.cache.AddPod(pod)
		if i%10 == 0 {
			node := w.nodes[w.serial%len(w.nodes)].DeepCopy()
			node.Labels["revision"] = fmt.Sprint(w.serial)
			w.setNode(node)
		}
	}
}

func TestAThousandSessionsLeakNothing(t *testing.T) {
	w := newBusyWorld(t, 32, 2, func(w *world) {
		// The quota stops the first after it is planned and partly allocated, so both stay pending.
		w.queue.Spec.Capability = api.BuildResourceListWithGPU("1000", "1Ti", "16")
		w.addGroup("steered", 4, "hard", blockTier, policy("copy", rackTier, 2, 2))
		w.addPods("steered", "a", 2, 8, "copy", "0")
		w.addPods("steered", "b", 2, 8, "copy", "1")
		w.addGroup("too-large", 17, "hard", rackTier)
		w.addPods("too-large", "c", 17, 8)
	})
	adaptertest.CheckNoLeak(t, w.planner.Stats, func(serial int) {
		w.churn(3)
		w.arguments = framework.Arguments{}
		if serial%100 == 50 {
			w.arguments["resyncPeriod"] = "1ns"
		}
		session := framework.OpenSession(w.cache, w.tiers(ours), nil)
		w.extension.Execute(session)
		framework.CloseSession(session)
	})
	want(t, "placed", w.count("gangfit_plans_total", "placed"), 1200)
	want(t, "infeasible", w.count("gangfit_plans_total", "infeasible"), 1200)
	want(t, "resyncs", w.count("gangfit_resyncs_total"), 13)
	want(t, "drift", w.count("gangfit_drift_total"), 0)
}

// 5,000 nodes and 150,000 pods, of which 1,000 change between sessions.
func BenchmarkSync(b *testing.B) {
	w := newBusyWorld(b, 5000, 30, func(*world) {})
	var session *framework.Session
	adaptertest.BenchmarkSync(b, adaptertest.Host{
		Churn:    func() { w.churn(1000) },
		Snapshot: func() { w.cache.Snapshot() },
		Open:     func() { session = framework.OpenSession(w.cache, nil, nil) },
		Sync:     func() error { return w.planner.Open(&source{session: session}, nil).Sync() },
	})
}
