package kai

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/actions/common"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/common_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/podgroup_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/cache"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/conf"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/framework"
	kaifake "github.com/kai-scheduler/api/client/clientset/versioned/fake"
	queues "github.com/kai-scheduler/api/scheduling/v2"
	"github.com/kai-scheduler/api/scheduling/v2alpha2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/fake"
	toolscache "k8s.io/client-go/tools/cache"

	"github.com/gangfit/gangfit/capi/go/internal/adapter/adaptertest"
)

// A busyWorld has KAI's real cache on fake clients, for many sessions. Its racks have 16 nodes, and
// its blocks 32 racks.
type busyWorld struct {
	*world
	cache        cache.Cache
	clearActions func()
	objects      []*corev1.Node
	running      []*corev1.Pod
	serial       int
}

func amounts(cpus, gpus, pods int) corev1.ResourceList {
	list := corev1.ResourceList{}
	for name, amount := range map[corev1.ResourceName]int{"cpu": cpus, "nvidia.com/gpu": gpus, "pods": pods} {
		if amount > 0 {
			list[name] = *resource.NewQuantity(int64(amount), resource.DecimalSI)
		}
	}
	return list
}

func meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: "ns", Name: name, UID: types.UID(name)}
}

func newPod(name, group, node string, requests corev1.ResourceList) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: meta(name), Status: corev1.PodStatus{Phase: corev1.PodPending}, Spec: corev1.PodSpec{
		NodeName: node, Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: requests}}},
	}}
	pod.Annotations = map[string]string{"pod-group-name": group}
	if node != "" {
		pod.Status.Phase = corev1.PodRunning
	}
	return pod
}

// newBusyWorld also makes pending gangs of whole-node pods in one rack, of these sizes by name.
func newBusyWorld(t testing.TB, nodes, podsPerNode int, gangs map[string]int) *busyWorld {
	w := &busyWorld{world: newWorld(t, nil)}
	unlimited := queues.QueueResource{Quota: -1, Limit: -1, OverQuotaWeight: 1}
	kaiObjects := []runtime.Object{topologies()[0], &queues.Queue{ObjectMeta: metav1.ObjectMeta{Name: "a"},
		Spec: queues.QueueSpec{Resources: &queues.QueueResources{GPU: unlimited, CPU: unlimited, Memory: unlimited}}}}
	var objects []runtime.Object
	addGroup := func(name string, pods int, rule v2alpha2.TopologyConstraint) {
		kaiObjects = append(kaiObjects, &v2alpha2.PodGroup{ObjectMeta: meta(name),
			Spec: v2alpha2.PodGroupSpec{Queue: "a", MinMember: new(int32(pods)), TopologyConstraint: rule}})
	}
	for i := range nodes {
		node := &corev1.Node{Status: corev1.NodeStatus{Allocatable: amounts(128, 8, 110)}}
		node.Name, node.Labels = fmt.Sprint("n", i), map[string]string{"block": fmt.Sprint(i / 512), "rack": fmt.Sprint(i / 16)}
		w.objects, objects = append(w.objects, node), append(objects, node)
		addGroup("web-"+node.Name, 1, v2alpha2.TopologyConstraint{})
		for p := range podsPerNode {
			pod := newPod(fmt.Sprint(node.Name, "-", p), "web-"+node.Name, node.Name, amounts(1, 0, 0))
			w.running, objects = append(w.running, pod), append(objects, pod)
		}
	}
	for name, pods := range gangs {
		addGroup(name, pods, v2alpha2.TopologyConstraint{Topology: "network", RequiredTopologyLevel: "rack"})
		for p := range pods {
			objects = append(objects, newPod(fmt.Sprint(name, p), name, "", amounts(1, 8, 0)))
		}
	}
	client, kaiClient := fake.NewSimpleClientset(objects...), kaifake.NewSimpleClientset(kaiObjects...)
	w.clearActions = func() { client.ClearActions(); kaiClient.ClearActions() }
	var err error
	w.cache, err = cache.New(&cache.SchedulerCacheParams{
		KubeClient: client, KAISchedulerClient: kaiClient, DiscoveryClient: client.Discovery(),
		NodePoolParams: &conf.SchedulingNodePoolParams{}, FullHierarchyFairness: true,
		NumOfStatusRecordingWorkers: 1, StuckInReleasingThreshold: time.Minute,
	})
	if err != nil {
		t.Fatal(err)
	}
	w.cache.Run(t.Context().Done())
	w.cache.WaitForCacheSync(t.Context().Done())
	return w
}

// churn replaces some pods by ones of another size, and relabels a tenth as many nodes. It writes to
// the informers' stores, so that the next snapshot is sure to see it.
func (w *busyWorld) churn(pods int) {
	informers := w.cache.KubeInformerFactory().Core().V1()
	replace := func(store toolscache.Store, old, fresh any) {
		if err := errors.Join(store.Delete(old), store.Add(fresh)); err != nil {
			w.t.Fatal(err)
		}
	}
	for i := range pods {
		w.serial++
		at := w.serial * 7919 % len(w.running)
		old := w.running[at]
		w.running[at] = newPod(fmt.Sprint("new-", w.serial), "web-"+old.Spec.NodeName, old.Spec.NodeName, amounts(1+w.serial%3, 0, 0))
		replace(informers.Pods().Informer().GetStore(), old, w.running[at])
		if i%10 == 0 {
			node := w.objects[w.serial%len(w.objects)].DeepCopy()
			node.Labels["revision"] = fmt.Sprint(w.serial)
			replace(informers.Nodes().Informer().GetStore(), node, node)
		}
	}
	w.clearActions()
}

var mux = http.NewServeMux()

func (w *busyWorld) open(config *conf.SchedulerConfiguration) *framework.Session {
	session, err := framework.OpenSession(w.cache, config, &conf.SchedulerParams{}, "session", mux)
	if err != nil {
		w.t.Fatal(err)
	}
	return session
}

func TestAThousandSessionsLeakNothing(t *testing.T) {
	w := newBusyWorld(t, 32, 2, map[string]int{"fits": 4, "too-large": 17})
	adaptertest.CheckNoLeak(t, w.planner.Stats, func(serial int) {
		w.churn(3)
		w.arguments = map[string]string{}
		if serial%100 == 50 {
			w.arguments["resyncPeriod"] = "1ns"
		}
		session := w.open(w.config(withOurs))
		nodes := slices.Collect(maps.Values(session.ClusterInfo.Nodes))
		statement := session.Statement()
		for _, name := range []string{"fits", "too-large"} {
			job := session.ClusterInfo.PodGroupInfos[common_info.NewPodGroupID("ns", name)]
			want(t, name, common.AllocateJob(session, statement, nodes, job, podgroup_info.RealTaskAllocation), name == "fits")
		}
		statement.Discard()
		framework.CloseSession(session)
	})
	want(t, "placed", w.count("gangfit_plans_total", "placed"), 1200)
	want(t, "infeasible", w.count("gangfit_plans_total", "infeasible"), 1200)
	want(t, "resyncs", w.count("gangfit_resyncs_total"), 13)
	want(t, "drift", w.count("gangfit_drift_total"), 0)
}

// 5,000 nodes and 150,000 pods, of which 1,000 change between sessions.
func BenchmarkSync(b *testing.B) {
	w := newBusyWorld(b, 5000, 30, nil)
	session := &framework.Session{Cache: w.cache}
	adaptertest.BenchmarkSync(b, adaptertest.Host{
		Churn: func() { w.churn(1000) },
		Snapshot: func() {
			var err error
			if session.ClusterInfo, err = w.cache.Snapshot(); err != nil {
				b.Fatal(err)
			}
		},
		Open: func() {},
		Sync: func() error { return w.planner.Open(newSource(session), nil).Sync() },
	})
}
