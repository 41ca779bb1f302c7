package kai

import (
	"fmt"
	"slices"
	"testing"
	"time"

	featuregates "github.com/kai-scheduler/KAI-scheduler/pkg/common/feature_gates"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/pod_status"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/test_utils/dra_fake"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/test_utils/tasks_fake"
	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/gangfit/gangfit/capi/go/internal/adapter"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/adaptertest/dratest"
)

// KAI does not count the devices of this class by itself, since its name lacks "gpu".
const linkClass = "links"

// newClaimWorld has one rack, whose nodes have so many devices each.
func newClaimWorld(t *testing.T, devices ...int) *world {
	featuregates.SetDynamicResourcesEnabledForTest(true)
	t.Cleanup(func() { featuregates.SetDynamicResourcesEnabledForTest(false) })
	w := newWorld(t, map[string][]int{"b0.r0": slices.Repeat([]int{8}, len(devices))})
	w.dra.DeviceClasses = []string{linkClass}
	for i, count := range devices {
		node := fmt.Sprint("b0.r0.", i)
		w.dra.ResourceSlices = append(w.dra.ResourceSlices, &dra_fake.TestResourceSlice{Name: node, NodeName: node, Count: count})
	}
	return w
}

// claiming returns an edit that gives a group's pods the named claim, which it makes.
func (w *world) claiming(name string, count int64) func(*tasks_fake.TestTaskBasic) {
	w.dra.ResourceClaims = append(w.dra.ResourceClaims, &dra_fake.TestResourceClaim{Name: name, Namespace: "ns", DeviceClassName: linkClass, Count: count})
	return func(task *tasks_fake.TestTaskBasic) { task.ResourceClaimNames = []string{name} }
}

// addHolder runs a pod of a low priority that has claimed those devices of a node.
func (w *world) addHolder(name, node string, devices ...string) {
	w.add(group{name: name, pods: 1, gpus: 1, on: []string{node}, edit: w.claiming(name, int64(len(devices)))}).priority = 10
	claim, pod := &resourceapi.ResourceClaim{}, &corev1.Pod{}
	pod.Name, pod.UID = name+"-0", types.UID(name+"-0")
	dratest.Allocate(claim, pod, node, devices...)
	w.dra.ResourceClaims[len(w.dra.ResourceClaims)-1].ClaimStatus = &claim.Status
}

// claimed lists the devices that KAI would put in the BindRequests of "job", once for each pod.
func (o outcome) claimed() (devices []string) {
	for _, task := range o["job"].GetAllPodsMap() {
		for _, each := range task.ResourceClaimInfo {
			devices = append(devices, dratest.Devices(each.Allocation)...)
		}
	}
	return slices.Sorted(slices.Values(devices))
}

func TestClaimsArePlannedWithTheirGang(t *testing.T) {
	w := newClaimWorld(t, 3, 1)
	w.addHolder("old", "b0.r0.0", "1")
	w.add(group{name: "job", rule: required("rack"), groups: []group{
		{name: "a", pods: 1, gpus: 1, edit: w.claiming("small", 1)}, {name: "b", pods: 1, gpus: 1, edit: w.claiming("large", 2)}}})
	want(t, "devices", w.run(withOurs).claimed(), []string{"b0.r0.0/0", "b0.r0.0/2", "b0.r0.1/0"})
	want(t, "fallbacks", w.count("gangfit_claim_fallbacks_total"), 0)
	want(t, "replans", w.count("gangfit_replans_total"), 0)
	want(t, "enforced", w.count("gangfit_device_ids_enforced"), 1)
}

func TestAGangSharesOneClaim(t *testing.T) {
	w := newClaimWorld(t, 1, 2)
	w.add(group{name: "job", rule: required("rack"), pods: 2, gpus: 1, edit: w.claiming("both", 2)})
	want(t, "devices", w.run(withOurs).claimed(), []string{"b0.r0.1/0", "b0.r0.1/0", "b0.r0.1/1", "b0.r0.1/1"})
}

func TestAGangEvictsTheFewestForClaimedDevices(t *testing.T) {
	w := newClaimWorld(t, 2, 2)
	w.addHolder("one", "b0.r0.0", "0")
	w.addHolder("two", "b0.r0.0", "1")
	w.addHolder("both", "b0.r0.1", "0", "1")
	w.add(group{name: "job", rule: required("rack"), pods: 1, gpus: 1, edit: w.claiming("own", 2)})
	got := w.run(withOurs, "preempt")
	want(t, "evicted", got.nodes("both", pod_status.Releasing, ""), []string{"b0.r0.1"})
	want(t, "pipelined", got.nodes("job", pod_status.Pipelined, ""), []string{"b0.r0.1"})
	want(t, "victims", w.count("gangfit_victims_total"), 1)
}

func TestAGangIsPipelinedWhileAPlannedDeviceIsTaken(t *testing.T) {
	w := newClaimWorld(t, 2)
	w.addHolder("old", "b0.r0.0", "0")
	holder, claiming := w.jobs[0], w.jobs[0].edit
	holder.edit = func(task *tasks_fake.TestTaskBasic) { claiming(task); task.State = pod_status.Releasing }
	w.add(group{name: "job", rule: required("rack"), groups: []group{
		{name: "a", pods: 1, gpus: 1, edit: w.claiming("first", 1)}, {name: "b", pods: 1, gpus: 1, edit: w.claiming("second", 1)}}})
	got := w.run(withOurs)
	want(t, "bound", got.bound(""), nil)
	want(t, "pipelined", got.nodes("job", pod_status.Pipelined, ""), []string{"b0.r0.0", "b0.r0.0"})
	want(t, "fallbacks", w.count("gangfit_claim_fallbacks_total"), 0)
}

func TestAnAbandonedAllocationIsClearedThoughItsGangIsOverQuota(t *testing.T) {
	w, now := newClaimWorld(t, 1), time.Now()
	w.planner = adapter.NewPlanner(prometheus.NewRegistry(), func() time.Time { return now })
	t.Cleanup(w.planner.Close)
	w.addHolder("job", "b0.r0.0", "0")
	w.limit, w.jobs[0].on, w.jobs[0].gpus, w.jobs[0].rule = 1, nil, 2, required("rack")
	for _, isAllocated := range []bool{true, false} {
		w.run(withOurs)
		claim, err := w.client.ResourceV1().ResourceClaims("ns").Get(t.Context(), "job", metav1.GetOptions{})
		want(t, "it is allocated", err != nil || claim.Status.Allocation != nil, isAllocated)
		now = now.Add(time.Minute)
	}
}
