package volcano

import (
	"context"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"volcano.sh/volcano/pkg/scheduler/framework"

	"github.com/gangfit/gangfit/capi/go/internal/adapter"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/adaptertest/dratest"
)

// newClaimWorld has one rack, whose nodes each have a GPU on each of those roots.
func newClaimWorld(t *testing.T, nodes int, roots ...string) *world {
	w := newWorld(t, map[string][]int{"b0.r0": make([]int, nodes)})
	for _, node := range w.nodes {
		w.slices = append(w.slices, dratest.Slice(dratest.GPU, node.Name, roots...))
	}
	return w
}

// claimFor gives each pod a claim of its own name, and returns the last.
func (w *world) claimFor(gpus, nics int64, pods ...*corev1.Pod) (claim *resourceapi.ResourceClaim) {
	for _, pod := range pods {
		claim = dratest.Claim(pod.Name, gpus, nics)
		dratest.Use(pod, "devices", claim)
		w.claims = append(w.claims, claim)
	}
	return claim
}

// addHolder runs a pod that has claimed those GPUs of a node.
func (w *world) addHolder(name, node string, gpus ...string) *corev1.Pod {
	w.addRunning(name, 1, 0, node)
	pod := w.pod(name + "-0")
	dratest.Allocate(w.claimFor(int64(len(gpus)), 0, pod), pod, node, gpus...)
	return pod
}

// written returns a claim as the last session has left it.
func (w *world) written(name string) resourceapi.ResourceClaimStatus {
	claim, err := w.client.ResourceV1().ResourceClaims("ns").Get(context.Background(), name, metav1.GetOptions{})
	if err != nil {
		w.t.Fatal(err)
	}
	return claim.Status
}

func (w *world) claimed(name string) []string { return dratest.Devices(w.written(name).Allocation) }

func TestAPodThatNeedsNoNICLeavesTheGPUBesideIt(t *testing.T) {
	w := newClaimWorld(t, 1, "a", "b")
	w.slices = append(w.slices, dratest.Slice(dratest.NIC, "b0.r0.0", "a"))
	w.addGroup("job", 2, "hard", rackTier)
	pods := w.addPods("job", "job", 2, 0)
	w.claimFor(1, 0, pods[0])
	w.claimFor(1, 1, pods[1])
	want(t, "stock", len(w.run(stock).bound), 0)

	want(t, "bound", len(w.run(ours).bound), 2)
	want(t, "the first", w.claimed("job-0"), []string{"b0.r0.0/gpu-1"})
	want(t, "the second", w.claimed("job-1"), []string{"b0.r0.0/gpu-0", "b0.r0.0/nic-0"})
	want(t, "enforced", w.count("gangfit_device_ids_enforced"), 1)
}

func TestPlannedAndUnplannedPodsShareNoDevice(t *testing.T) {
	w := newClaimWorld(t, 2, "a", "a", "a")
	w.addHolder("old", "b0.r0.0", "gpu-0")
	w.addGroup("a", 1, "hard", rackTier) // its second pod is added by itself
	w.addGroup("b", 1, "", 0)
	w.addGroup("c", 2, "hard", rackTier)
	w.claimFor(1, 0, slices.Concat(w.addPods("a", "a", 2, 0), w.addPods("b", "b", 1, 0), w.addPods("c", "c", 2, 0))...)
	want(t, "bound", len(w.run(ours).bound), 5)
	var all []string
	for _, claim := range w.claims {
		all = append(all, w.claimed(claim.Name)...)
	}
	want(t, "distinct devices", len(slices.Compact(slices.Sorted(slices.Values(all)))), 6)
}

func TestAGangSharesOneClaim(t *testing.T) {
	w := newClaimWorld(t, 2, "a")
	w.addGroup("job", 2, "hard", rackTier)
	w.claims = append(w.claims, dratest.Claim("both", 1, 0))
	for _, pod := range w.addPods("job", "job", 2, 0) {
		dratest.Use(pod, "devices", w.claims[0])
	}
	got := w.run(ours)
	want(t, "bound", len(got.bound), 2)
	want(t, "the devices", w.claimed("both"), []string{got.bound["job-1"] + "/gpu-0"})
	want(t, "the nodes", got.bound["job-0"], got.bound["job-1"])
}

func TestAHardPolicyOnThePodGroupBindsClaimedDevices(t *testing.T) {
	w := newClaimWorld(t, 4, "a", "b", "b")
	for i, clique := range []string{"x", "y", "z", "y"} {
		w.nodes[i].Labels["nvidia.com/gpu.clique"] = clique
	}
	w.addGroup("job", 2, "", 0).Annotations = map[string]string{policyAnnotation: hardFabric}
	pods := w.addPods("job", "job", 2, 0)
	w.claimFor(2, 0, pods...)
	got := w.run(ours)
	want(t, "nodes", slices.Sorted(maps.Values(got.bound)), []string{"b0.r0.1", "b0.r0.3"})
	want(t, "devices", w.claimed("job-0"), []string{got.bound["job-0"] + "/gpu-1", got.bound["job-0"] + "/gpu-2"})

	runOn(pods[0], "b0.r0.1")
	dratest.Allocate(w.claims[0], pods[0], "b0.r0.1", "gpu-1", "gpu-2")
	want(t, "beside a running pod", w.run(ours).bound, map[string]string{"job-1": "b0.r0.3"})
	w.addHolder("rival", "b0.r0.3", "gpu-1")
	wantText(t, w.run(ours).conditions["job"], "DeviceTopology")
}

func TestAHardPolicyFailsClosedWhereClaimsAreNotPlanned(t *testing.T) {
	for reason, edit := range map[string]func(*world){
		"admin access":          func(w *world) { w.claims[0].Spec.Devices.Requests[0].Exactly.AdminAccess = new(true) },
		"selects no pod":        func(w *world) { w.arguments = framework.Arguments{"planClaims": false} },
		"ResourceClaimNotReady": func(w *world) { w.claims[0].DeletionTimestamp = new(metav1.Now()) },
	} {
		w := newClaimWorld(t, 1, "a")
		w.addGroup("job", 1, "", 0).Annotations = map[string]string{policyAnnotation: hardDomain}
		w.claimFor(1, 0, w.addPods("job", "job", 1, 0)...)
		edit(w)
		got := w.run(ours)
		want(t, "bound", len(got.bound), 0)
		wantText(t, got.conditions["job"], reason)
	}
}

func TestVolcanoAllocatesTheClaimsThatAreNotPlanned(t *testing.T) {
	for name, arguments := range map[string]framework.Arguments{"admin": nil, "off": {"planClaims": false}, "shadow": {"shadow": true}} {
		t.Run(name, func(t *testing.T) {
			w := newClaimWorld(t, 1, "a")
			w.arguments = arguments
			w.addGroup("job", 1, "hard", rackTier)
			claim := w.claimFor(1, 0, w.addPods("job", "job", 1, 0)...)
			claim.Spec.Devices.Requests[0].Exactly.AdminAccess = new(name == "admin")
			want(t, "bound", len(w.run(ours).bound), 1)
			want(t, "devices", w.claimed("job-0"), []string{"b0.r0.0/gpu-0"})
			want(t, "it is counted", w.count("gangfit_claim_fallbacks_total") > 0, name == "admin")
			want(t, "it is enforced", w.count("gangfit_device_ids_enforced") > 0, name == "admin")
		})
	}
}

func TestNothingIsEvictedForTheDevicesOfAClaimThatTheGangJoins(t *testing.T) {
	w := newClaimWorld(t, 1, "a")
	w.addHolder("old", "b0.r0.0", "gpu-0")
	pod := w.addUrgent(1, 0)[0]
	dratest.Use(pod, "joined", w.claims[0])
	w.claimFor(1, 0, pod)
	want(t, "evicted", w.evict().evicted, nil)
}

func TestAGangEvictsForClaimedDevicesOnce(t *testing.T) {
	w := newClaimWorld(t, 2, "a", "a")
	w.addHolder("one", "b0.r0.0", "gpu-0")
	w.addHolder("two", "b0.r0.0", "gpu-1")
	victim := w.addHolder("both", "b0.r0.1", "gpu-0", "gpu-1")
	w.claimFor(2, 0, w.addUrgent(1, 0)...)
	want(t, "evicted", w.evict().evicted, []string{"both-0"})

	victim.DeletionTimestamp = new(metav1.Now())
	got := w.evict()
	want(t, "evicted while it leaves", got.evicted, nil)
	want(t, "bound while it leaves", len(got.bound), 0)
	want(t, "pipelined", got.pipelined, map[string]string{"job-0": "b0.r0.1"})
}

func TestListingThePluginBeforePredicatesIsAFault(t *testing.T) {
	for _, isReversed := range []bool{false, true} {
		w := newClaimWorld(t, 1, "a")
		w.isReversed, w.arguments = isReversed, framework.Arguments{"keepDisruptionBudgets": false}
		w.run(alone)
		want(t, "it is shown", w.count("gangfit_config_errors", "setup") > 0, isReversed)
	}
}

func TestAnAbandonedAllocationIsClearedThoughItsGangIsNeverTried(t *testing.T) {
	w, now := newClaimWorld(t, 1, "a"), time.Now()
	w.extension.planner = adapter.NewPlanner(prometheus.NewRegistry(), func() time.Time { return now })
	t.Cleanup(w.extension.planner.Close)
	w.addGroup("job", 2, "hard", rackTier) // it lacks a pod
	pod := w.addPods("job", "job", 1, 0)[0]
	dratest.Allocate(w.claimFor(1, 0, pod), pod, "b0.r0.0", "gpu-0")
	w.run(ours)
	want(t, "at first", w.claimed("job-0"), []string{"b0.r0.0/gpu-0"})
	now = now.Add(time.Minute)
	w.run(ours)
	want(t, "later", w.claimed("job-0"), nil)
}
