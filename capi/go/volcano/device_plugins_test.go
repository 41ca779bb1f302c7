package volcano

import (
	"context"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"
	"volcano.sh/volcano/pkg/scheduler/api"
	"volcano.sh/volcano/pkg/scheduler/api/devices/config"
	"volcano.sh/volcano/pkg/scheduler/api/devices/nvidia/gpushare"
	"volcano.sh/volcano/pkg/scheduler/cache"
	"volcano.sh/volcano/pkg/scheduler/framework"
	"volcano.sh/volcano/pkg/scheduler/uthelper"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// These tests restate how each device plugin finds its pod and uses up its records. The names are spelt out, and
// not taken from the code under test.

const (
	theNode        = "b0.r0.0"
	vgpuToAllocate = "volcano.sh/devices-to-allocate"
	vgpuTime       = "volcano.sh/vgpu-time"
	ascendCount    = "huawei.com/Ascend310P"
	ascendMemory   = "huawei.com/Ascend310P-memory"
)

// An apiServer is the objects that the scheduler, a kubelet and a device plugin share.
type apiServer struct {
	t *testing.T
	kubernetes.Interface
}

func (a apiServer) pods() []corev1.Pod {
	list, err := a.CoreV1().Pods("ns").List(context.Background(), metav1.ListOptions{})
	if err != nil {
		a.t.Error(err)
	}
	slices.SortFunc(list.Items, func(x, y corev1.Pod) int { return strings.Compare(x.Name, y.Name) })
	return list.Items
}

func (a apiServer) node() *corev1.Node {
	node, err := a.CoreV1().Nodes().Get(context.Background(), theNode, metav1.GetOptions{})
	if err != nil {
		a.t.Error(err)
	}
	return node
}

func (a apiServer) patchPod(name, patch string) {
	if _, err := a.CoreV1().Pods("ns").Patch(context.Background(), name, types.MergePatchType, []byte(patch), metav1.PatchOptions{}); err != nil {
		a.t.Error(err)
	}
}

func (a apiServer) annotatePod(name, key, value string) {
	a.patchPod(name, fmt.Sprintf(`{"metadata": {"annotations": {%q: %q}}}`, key, value))
}

// annotateNode takes the value in JSON.
func (a apiServer) annotateNode(key, value string) {
	patch := fmt.Appendf(nil, `{"metadata": {"annotations": {%q: %s}}}`, key, value)
	if _, err := a.CoreV1().Nodes().Patch(context.Background(), theNode, types.MergePatchType, patch, metav1.PatchOptions{}); err != nil {
		a.t.Error(err)
	}
}

func (a apiServer) bind(pod *corev1.Pod) {
	bound := pod.DeepCopy()
	bound.Spec.NodeName = theNode
	if _, err := a.CoreV1().Pods("ns").Update(context.Background(), bound, metav1.UpdateOptions{}); err != nil {
		a.t.Error(err)
	}
}

// A devicePlugin answers a kubelet that asks for that many devices for one container, without saying whose. It
// returns the pod and the container that it takes the call to be for.
type devicePlugin func(a apiServer, devices int) (pod, container string)

// oldest returns the pod with the least number in that annotation. Of equals it takes the last.
func oldest(pods []corev1.Pod, key string) (found *corev1.Pod) {
	least := uint64(math.MaxUint64)
	for i, pod := range pods {
		if stamp, err := strconv.ParseUint(pod.Annotations[key], 10, 64); err == nil && stamp <= least {
			found, least = &pods[i], stamp
		}
	}
	return found
}

// useNextList empties the first place of the annotation that has records. It returns that place, or -1, and
// whether it was the last.
func useNextList(a apiServer, pod *corev1.Pod, key string) (place int, wasLast bool) {
	lists := strings.Split(pod.Annotations[key], ";")
	if place = slices.IndexFunc(lists, func(list string) bool { return list != "" }); place >= 0 {
		lists[place] = ""
		a.annotatePod(pod.Name, key, strings.Join(lists, ";"))
	}
	return place, strings.Join(lists, "") == ""
}

// vgpuPlugin takes the pod of its node with the oldest vgpu-time, in any phase. From v1.12 on it looks only at
// those with as many records left as the kubelet asks for.
func vgpuPlugin(matchesCount bool) devicePlugin {
	return func(a apiServer, devices int) (string, string) {
		pod := oldest(slices.DeleteFunc(a.pods(), func(pod corev1.Pod) bool {
			return pod.Annotations["volcano.sh/vgpu-node"] != theNode || matchesCount && strings.Count(pod.Annotations[vgpuToAllocate], ":") != devices
		}), vgpuTime)
		if pod == nil {
			return "", ""
		}
		place, wasLast := useNextList(a, pod, vgpuToAllocate)
		if place < 0 {
			return pod.Name, ""
		}
		if wasLast {
			a.annotatePod(pod.Name, vgpuTime, fmt.Sprint(uint64(math.MaxUint64)))
			a.annotateNode("hamivgpu", "null")
		}
		return pod.Name, pod.Spec.Containers[place].Name
	}
}

// gpusharePlugin takes the pending pod of its node with the oldest predicate-time, among those that it has not
// marked and that ask for that much.
func gpusharePlugin(a apiServer, devices int) (string, string) {
	defer a.annotateNode("gpu", "null")
	pod := oldest(slices.DeleteFunc(a.pods(), func(pod corev1.Pod) bool {
		asked := pod.Spec.Containers[0].Resources.Limits[gpushare.VolcanoGPUResource]
		return pod.Spec.NodeName != theNode || pod.Status.Phase != corev1.PodPending ||
			pod.Annotations["volcano.sh/gpu-assigned"] == "true" || int(asked.Value()) != devices
	}), "volcano.sh/predicate-time")
	if pod == nil {
		return "", ""
	}
	a.annotatePod(pod.Name, "volcano.sh/gpu-assigned", "true")
	return pod.Name, pod.Spec.Containers[0].Name
}

// hamiPlugin, for NVIDIA or Ascend, takes the pod that the node's lock names. With no lock it takes the first
// pending pod that was bound with an allocation, even one that it has served. Init containers have the first places.
func hamiPlugin(toAllocate string) devicePlugin {
	return func(a apiServer, _ int) (string, string) {
		lock, pods := strings.Split(a.node().Annotations["hami.io/mutex.lock"], ","), a.pods()
		at := slices.IndexFunc(pods, func(pod corev1.Pod) bool {
			if _, err := time.Parse(time.RFC3339, lock[0]); err == nil && len(lock) == 3 {
				return pod.Namespace == lock[1] && pod.Name == lock[2]
			}
			return pod.Status.Phase == corev1.PodPending && pod.Annotations["hami.io/bind-time"] != "" && pod.Annotations["hami.io/vgpu-node"] == theNode
		})
		if at < 0 {
			return "", ""
		}
		pod := &pods[at]
		place, wasLast := useNextList(a, pod, toAllocate)
		if place < 0 {
			return pod.Name, ""
		}
		if wasLast && strings.HasSuffix(a.node().Annotations["hami.io/mutex.lock"], ",ns,"+pod.Name) {
			a.annotateNode("hami.io/mutex.lock", "null")
		}
		return pod.Name, slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers)[place].Name
	}
}

// runKubelet admits that many pods, of those that are bound, in a random order. It refuses one of them without
// asking the device plugin. It returns the containers that were given another's allocation, or none.
func runKubelet(a apiServer, seed uint64, plugin devicePlugin, resource corev1.ResourceName, count int) (confused []string) {
	random, seen := rand.New(rand.NewPCG(seed, 0)), map[string]bool{}
	for deadline := time.Now().Add(time.Minute); len(seen) < count; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			return []string{"only these were bound: " + fmt.Sprint(seen)}
		}
		bound := slices.DeleteFunc(a.pods(), func(pod corev1.Pod) bool { return pod.Spec.NodeName == "" || seen[pod.Name] })
		if len(bound) == 0 {
			continue
		}
		pod := bound[random.IntN(len(bound))]
		if seen[pod.Name] = true; len(seen) == 2 {
			a.patchPod(pod.Name, `{"status": {"phase": "Failed"}}`)
			continue
		}
		for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
			if asked := container.Resources.Limits[resource]; !asked.IsZero() {
				if owner, name := plugin(a, int(asked.Value())); owner != pod.Name || name != container.Name {
					confused = append(confused, fmt.Sprintf("%s/%s got %s/%s", pod.Name, container.Name, owner, name))
				}
			}
		}
	}
	return confused
}

// A sharedCache is a cache whose sessions use the test's API server.
type sharedCache struct {
	*bindQueue
	api apiServer
}

func (c sharedCache) Client() kubernetes.Interface { return c.api.Interface }

func (w *deviceWorld) newAPIServer() apiServer {
	client := fake.NewSimpleClientset(w.nodes[0])
	for _, pod := range w.pods {
		want(w.t, "create", client.Tracker().Add(pod), nil)
	}
	return apiServer{t: w.t, Interface: client}
}

// plannedBinds runs a session, and returns the binds that it has committed.
func (w *deviceWorld) plannedBinds(a apiServer) []*cache.BindContext {
	test := w.harness()
	uthelper.RegisterPlugins(test.Plugins)
	defer framework.CleanupPluginBuilders()
	queue := &bindQueue{Cache: w.newCache(test)}
	session := framework.OpenSession(sharedCache{bindQueue: queue, api: a}, w.tiers(ours), nil)
	w.extension.Execute(session)
	framework.CloseSession(session)
	return queue.binds
}

// bindAll binds as Volcano does, each pod on a goroutine and with a context of its own.
func bindAll(a apiServer, binds []*cache.BindContext) (wait func()) {
	var all sync.WaitGroup
	for _, bind := range binds {
		all.Go(func() {
			ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
			defer cancel()
			if err := (binder{}).PreBind(ctx, bind); err != nil {
				a.t.Error(err)
			} else {
				a.bind(bind.TaskInfo.Pod)
			}
		})
	}
	return all.Wait
}

// A pluginCase is a gang of like pods on one node, and the device plugin that serves it.
type pluginCase struct {
	plugin   devicePlugin
	resource corev1.ResourceName // for which the kubelet calls it
	binds    func(w *deviceWorld) (apiServer, []*cache.BindContext)
}

const gangSize = 6

func plannedGang(sharing string, amounts limits) func(w *deviceWorld) (apiServer, []*cache.BindContext) {
	return func(w *deviceWorld) (apiServer, []*cache.BindContext) {
		w.arguments["sharing"] = sharing
		for _, pod := range w.addShared("job", "", gangSize, amounts) {
			pod.Spec.Containers[0].Name = "main"
		}
		a := w.newAPIServer()
		return a, w.plannedBinds(a)
	}
}

// hamiGang binds pods with init containers in a format of HAMi's, as any host of the wire formats would.
func hamiGang(format gangfit.WireFormat, count, memory corev1.ResourceName) func(w *deviceWorld) (apiServer, []*cache.BindContext) {
	asking := func(name string, amount int) corev1.Container {
		container := corev1.Container{Name: name, Resources: corev1.ResourceRequirements{Limits: corev1.ResourceList{}}}
		setAmounts(container.Resources.Limits, limits{count: 1, memory: amount})
		return container
	}
	return func(w *deviceWorld) (a apiServer, binds []*cache.BindContext) {
		for _, pod := range w.addPods("job", "job", gangSize, 0) {
			pod.Spec.InitContainers = []corev1.Container{{Name: "fetch"}, asking("warm", 10)}
			pod.Spec.Containers = []corev1.Container{{Name: "proxy"}, asking("main", 20)}
		}
		a, locks := w.newAPIServer(), &nodeLocks{}
		for _, pod := range w.pods {
			wire := gangfit.WirePod{InitLimits: []gangfit.Resources{nil, {string(count): 1, string(memory): 10}},
				Limits: []gangfit.Resources{nil, {string(count): 1, string(memory): 20}}}
			annotations, err := format.WriteAllocation(wire, gangfit.WireGrant{Node: theNode, Time: time.Now(),
				Registered: []gangfit.Device{{ID: pod.Name, Memory: 1 << 30}}, Devices: []gangfit.DeviceUse{{ID: pod.Name}}})
			want(w.t, "error", err, nil)
			bound := pod.DeepCopy()
			maps.Copy(bound.Annotations, annotations)
			bind := &cache.BindContext{TaskInfo: api.NewTaskInfo(bound)}
			bind.Extensions = map[string]cache.BindContextExtension{Name: bindData{lock: locks.of(a, format, pod, theNode)}}
			binds = append(binds, bind)
		}
		return a, binds
	}
}

var pluginCases = map[string]pluginCase{
	"vgpu 1.11": {plugin: vgpuPlugin(false), resource: config.VolcanoVGPUNumber, binds: plannedGang("vgpu", vgpuOf(600))},
	"vgpu 1.12": {plugin: vgpuPlugin(true), resource: config.VolcanoVGPUNumber, binds: plannedGang("vgpu", vgpuOf(600))},
	"gpushare": {plugin: gpusharePlugin, resource: gpushare.VolcanoGPUResource,
		binds: plannedGang("gpushare", limits{gpushare.VolcanoGPUResource: 600})},
	"hami": {plugin: hamiPlugin("hami.io/vgpu-devices-to-allocate"), resource: gpu, binds: hamiGang(gangfit.HAMiNVIDIA, gpu, "nvidia.com/gpumem")},
	"ascend": {plugin: hamiPlugin("hami.io/Ascend310P-devices-to-allocate"), resource: ascendCount,
		binds: hamiGang("ascend-310p", ascendCount, ascendMemory)},
}

func (c pluginCase) check(t *testing.T, newWorld func() *deviceWorld) {
	for seed := range uint64(3) {
		a, binds := c.binds(newWorld())
		want(t, "binds", len(binds), gangSize)
		wait := bindAll(a, binds)
		want(t, fmt.Sprint("confused with seed ", seed), runKubelet(a, seed, c.plugin, c.resource, len(binds)), nil)
		wait()
	}

	// The same pods are confused if they are bound at once, so it is the turns that keep them apart.
	a, binds := c.binds(newWorld())
	for _, bind := range binds {
		a.bind(bind.TaskInfo.Pod)
	}
	if len(runKubelet(a, 0, c.plugin, c.resource, len(binds))) == 0 {
		t.Error("the device plugin's model confuses no pods")
	}
}

func TestEveryPodGetsItsOwnAllocationFromItsDevicePlugin(t *testing.T) {
	for name, each := range pluginCases {
		t.Run(name, func(t *testing.T) {
			each.check(t, func() *deviceWorld { return newSharedWorld(t, map[string][]int{"b0.r0": {gangSize}}) })
		})
	}
}

func TestATurnOutlastsTheSchedulerAndEndsWithItsBind(t *testing.T) {
	w := newSharedWorld(t, map[string][]int{"b0.r0": {gangSize}})
	a, binds := pluginCases["vgpu 1.12"].binds(w)
	lockOf := func(i int, locks *nodeLocks) *nodeLock {
		return locks.of(a, gangfit.VolcanoVGPU, binds[i].TaskInfo.Pod, theNode)
	}
	tryBriefly := func(lock *nodeLock) string {
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		defer cancel()
		return fmt.Sprint(lock.take(ctx))
	}
	want(t, "first", binder{}.PreBind(t.Context(), binds[0]), nil)
	wantText(t, fmt.Sprint(binder{}.PreBind(t.Context(), binds[1])), "same batch")
	wantText(t, tryBriefly(lockOf(1, &nodeLocks{})), "being bound")
	binder{}.PreBindRollBack(t.Context(), binds[0])
	want(t, "after a failed bind", a.node().Annotations, w.nodes[0].Annotations)

	want(t, "second", binder{}.PreBind(t.Context(), binds[1]), nil)
	a.bind(binds[1].TaskInfo.Pod)
	binder{}.PreBindRollBack(t.Context(), binds[1]) // the answer to the bind was lost
	a.annotateNode("hamivgpu", "null")              // the device plugin has failed on some other pod
	wantText(t, tryBriefly(lockOf(2, &nodeLocks{})), "not been served")

	want(t, "delete", a.CoreV1().Pods("ns").Delete(t.Context(), binds[1].TaskInfo.Name, metav1.DeleteOptions{}), nil)
	a.annotateNode("hamivgpu", strconv.Quote(time.Now().Add(-time.Minute).Format(time.RFC3339)))
	wantText(t, tryBriefly(lockOf(2, &nodeLocks{})), "another scheduler")
	a.annotateNode("hamivgpu", strconv.Quote(time.Now().Add(-6*time.Minute).Format(time.RFC3339)))
	want(t, "once that lock is old", tryBriefly(lockOf(2, &nodeLocks{})), "<nil>")
}

func TestATurnIsGivenUpDespiteAConflict(t *testing.T) {
	w, locks := newSharedWorld(t, map[string][]int{"b0.r0": {gangSize}}), &nodeLocks{}
	a, binds := pluginCases["vgpu 1.12"].binds(w)
	lock := locks.of(a, gangfit.VolcanoVGPU, binds[0].TaskInfo.Pod, theNode)
	want(t, "take", lock.take(t.Context()), nil)
	want(t, "gates", len(locks.gates), 0)
	patches := 0
	a.Interface.(*fake.Clientset).PrependReactor("patch", "nodes", func(clienttesting.Action) (bool, runtime.Object, error) {
		patches++
		return patches == 1, nil, apierrors.NewConflict(corev1.Resource("nodes"), theNode, nil)
	})
	lock.giveUp()
	want(t, "annotations", a.node().Annotations, w.nodes[0].Annotations)
}

func TestAPodWaitsIfItsDevicePluginCannotServeIt(t *testing.T) {
	ignoreUnlistedResources()
	w := newSharedWorld(t, map[string][]int{"b0.r0": {2}})
	pod := w.addShared("init", "", 1, vgpuOf(1))[0]
	pod.Spec.InitContainers = slices.Clone(pod.Spec.Containers)
	w.addShared("npu", "", 1, limits{ascendMemory: 1})
	refusals := w.schedule(ours)
	wantText(t, refusals["init"], "init container")
	want(t, "pending", len(refusals), 2)
	want(t, "bound", len(w.nodesOf("")), 0)
}
