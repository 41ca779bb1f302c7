package dra

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/adaptertest"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/adaptertest/dratest"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/planning"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

// newPair returns an open world whose node "n" has two GPUs.
func newPair(t *testing.T) *world {
	w := newWorld(t, "n")
	w.slices = append(w.slices, dratest.Slice(dratest.GPU, "n", "0", "1"))
	w.open()
	return w
}

func (w *world) stored(name string) *resourceapi.ResourceClaim {
	claim, err := w.client.ResourceV1().ResourceClaims("ns").Get(context.Background(), name, metav1.GetOptions{})
	w.must(err)
	return claim
}

func wantWait(t *testing.T, err error, reason gangfit.Reason, part string) {
	t.Helper()
	if decision := planning.Failure(err); decision.Action != planning.Wait || decision.Reason != reason || !strings.Contains(decision.Message, part) {
		t.Errorf("got %+v, want to wait with %s and %q", decision, reason, part)
	}
}

func TestWhatTheCoreCannotSayIsLeftToTheHost(t *testing.T) {
	type request = *resourceapi.ExactDeviceRequest
	for why, edit := range map[string]func(request, *resourceapi.ResourceSlice){
		"admin access":                 func(r request, _ *resourceapi.ResourceSlice) { r.AdminAccess = new(true) },
		"asks for consumable capacity": func(r request, _ *resourceapi.ResourceSlice) { r.Capacity = &resourceapi.CapacityRequirements{} },
		"has consumable capacity":      func(_ request, s *resourceapi.ResourceSlice) { s.Spec.Devices[1].AllowMultipleAllocations = new(true) },
		"more devices than one claim":  func(r request, _ *resourceapi.ResourceSlice) { r.Count = 33 },
		"unknown allocation mode":      func(r request, _ *resourceapi.ResourceSlice) { r.AllocationMode = "Some" },
		"a selector fails": func(r request, _ *resourceapi.ResourceSlice) {
			r.Selectors = dratest.Selectors(`device.attributes["example.com"].missing`)
		},
		"several nodes share": func(_ request, s *resourceapi.ResourceSlice) {
			one := map[string]resourceapi.Counter{"c": {Value: resource.MustParse("1")}}
			s.Spec.NodeName, s.Spec.AllNodes, s.Spec.SharedCounters = nil, new(true), []resourceapi.CounterSet{{Name: "set", Counters: one}}
			s.Spec.Devices[0].ConsumesCounters = []resourceapi.DeviceCounterConsumption{{CounterSet: "set", Counters: one}}
		},
	} {
		t.Run(why, func(t *testing.T) {
			w, claim := newPair(t), dratest.Claim("a", 1, 0)
			edit(claim.Spec.Devices.Requests[0].Exactly, w.slices[0])
			job, err := w.describe(1, w.addPod("a", claim))
			w.must(err)
			pod := job.Root.Pods[0]
			want(t, "the host must judge it", pod.NeedsHostsClaims(), true)
			want(t, "fallbacks", adaptertest.Count(t, w.registry, "fallbacks"), 1)

			pod.DeviceDomain = translate.DeviceRule{Strength: gangfit.RuleRequired, Resources: []string{"nvidia.com/gpu"}}
			wantWait(t, w.inventory.Describe(job, nil, ""), planning.UnsupportedPodRequest, why)
		})
	}
}

func TestAPodWithoutItsClaimIsLeftOutOrAwaited(t *testing.T) {
	w := newPair(t)
	pods := []*corev1.Pod{w.addPod("a", dratest.Claim("a", 1, 0)), w.addPod("b", dratest.Claim("b", 1, 0))}
	delete(w.tracker.claims, "b")
	_, err := w.describe(2, pods...)
	wantWait(t, err, planning.ClaimNotReady, "pod b")
	job, err := w.describe(1, pods...)
	w.must(err)
	want(t, "planned pods", len(w.place(job, "n")), 1)
}

func TestLikePodsAreOneLeaf(t *testing.T) {
	w := newPair(t)
	job, err := w.describe(2, w.addPod("a", dratest.Claim("a", 1, 0)), w.addPod("b", dratest.Claim("b", 1, 0)))
	w.must(err)
	root := translate.NewRequest(job, w.mirror.Topologies(), true).Gang.Root
	want(t, "groups", len(root.Groups), 0)
	want(t, "pods", int(root.Pods), 2)
}

func TestChangedSlicesReachTheNextSession(t *testing.T) {
	w := newPair(t)
	pod := w.addPod("a", dratest.Claim("a", 3, 0))
	for gpus, roots := range [][]string{{}, {"0"}, {"0", "0"}, {"0", "0", "0"}} {
		w.slices[0] = dratest.Slice(dratest.GPU, "n", roots...)
		w.open()
		job, err := w.describe(1, pod)
		w.must(err)
		want(t, fmt.Sprint("it fits on ", gpus), w.place(job, "n") != nil, gpus == 3)
	}
	w.now = w.now.Add(2 * forgetAfter)
	w.open()
	want(t, "an unused inventory has devices", w.mirror.HasCards("n"), false)
}

func TestADeviceIsReleasingUntilItsClaimIsCleared(t *testing.T) {
	w, held := newPair(t), dratest.Claim("old", 1, 0)
	old, pod := w.addPod("old", held), w.addPod("a", dratest.Claim("a", 2, 0))
	dratest.Allocate(held, old, "n", "gpu-0")
	for _, step := range []struct {
		pods      []PlacedPod
		isLate    bool
		releasing bool
	}{
		{pods: []PlacedPod{{ID: "old", Object: old}}},
		{pods: []PlacedPod{{ID: "old", Object: old, Leaving: true}}, releasing: true},
		{releasing: true},
		{isLate: true},
	} {
		if w.placed["n"] = step.pods; step.isLate {
			w.now = w.now.Add(2 * releaseLag)
		}
		w.open()
		job, err := w.describe(1, pod)
		w.must(err)
		want(t, "it fits", w.place(job, "n") != nil, false)
		want(t, "releasing room", w.mirror.HasReleasingRoom(), step.releasing)
	}
}

func TestAnAbandonedAllocationIsFirstUsedAndThenCleared(t *testing.T) {
	for _, isBound := range []bool{false, true} {
		w, claim := newWorld(t, "n", "other"), dratest.Claim("a", 1, 0)
		w.slices = append(w.slices, dratest.Slice(dratest.GPU, "n", "0"), dratest.Slice(dratest.GPU, "other", "0"))
		dratest.Allocate(claim, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "a", UID: "a"}}, "n", "gpu-0")
		pod := w.addPod("a", claim)
		w.openAndClear(pod)
		job, err := w.describe(1, pod)
		w.must(err)
		want(t, "it fits elsewhere", w.place(job, "other") != nil, false)
		allocations, err := w.inventory.Allocate(w.place(job, "n")["a"])
		w.must(err)
		want(t, "its devices", dratest.Devices(allocations[0].Result), []string{"n/gpu-0"})

		if isBound { // which the host has yet to see
			bound := pod.DeepCopy()
			bound.Spec.NodeName = "n"
			_, err = w.client.CoreV1().Pods("ns").Update(context.Background(), bound, metav1.UpdateOptions{})
			w.must(err)
		}
		w.now = w.now.Add(abandonAfter)
		w.openAndClear(pod)
		_, err = w.describe(1, pod)
		want(t, "it waits", errors.As(err, new(translate.WaitError)), !isBound)
		want(t, "the allocation stays", w.stored("a").Status.Allocation != nil, isBound)
	}
}

func TestAnAllocationThatNoPodHasReservedStays(t *testing.T) {
	w, claim := newPair(t), dratest.Claim("a", 1, 0)
	dratest.Allocate(claim, &corev1.Pod{}, "n", "gpu-1")
	claim.Status.ReservedFor = nil
	pod := w.addPod("a", claim)
	for range 2 {
		w.now = w.now.Add(abandonAfter)
		w.openAndClear(pod)
		_, err := w.describe(1, pod)
		w.must(err)
	}
	want(t, "its devices", dratest.Devices(w.stored("a").Status.Allocation), []string{"n/gpu-1"})
}

func TestAClaimOfAPodThatOnlyASimulationHasEvictedStays(t *testing.T) {
	w, claim := newPair(t), dratest.Claim("both", 1, 0)
	dratest.Allocate(claim, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "a", UID: "a"}}, "n", "gpu-0")
	claim.Status.ReservedFor = append(claim.Status.ReservedFor, resourceapi.ResourceClaimConsumerReference{Name: "victim", UID: "victim"})
	pod := w.addPod("a", claim)
	claim.Status.ReservedFor = claim.Status.ReservedFor[:1] // in the host's copy alone
	for range 2 {
		w.now = w.now.Add(abandonAfter)
		w.openAndClear(pod)
	}
	want(t, "its pods", len(w.stored("both").Status.ReservedFor), 2)
}

func TestOnlyTheSweepClearsAnAllocation(t *testing.T) {
	w, claim := newPair(t), dratest.Claim("a", 1, 0)
	dratest.Allocate(claim, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "a", UID: "a"}}, "n", "gpu-0")
	pod := w.addPod("a", claim)
	w.openAndClear(pod)
	w.now = w.now.Add(abandonAfter)
	w.open()
	_, err := w.describe(1, pod)
	w.must(err)
	want(t, "it is allocated after a dry run", w.stored("a").Status.Allocation != nil, true)
	w.openAndClear(pod)
	want(t, "it is allocated after the sweep", w.stored("a").Status.Allocation != nil, false)
}

func TestClaimsAreLeftToTheHostForAWhileOnceTheCoreRefusesTheDevices(t *testing.T) {
	w := newPair(t)
	pod, reloads := w.addPod("a", dratest.Claim("a", 1, 0)), 0
	w.inventory.session.Resync = func(iter.Seq[string]) error { return gangfit.ErrInvalidArgument }
	w.inventory.session.Reload = func() { reloads++ }
	_, err := w.describe(1, pod)
	want(t, "the error", err, gangfit.ErrInvalidArgument)
	want(t, "reloads", reloads, 1)
	for _, isPlanned := range []bool{false, true} {
		w.open()
		job, err := w.describe(1, pod)
		w.must(err)
		want(t, "its claims are planned", job.Root.Pods[0].ClaimsPlanned, isPlanned)
		w.now = w.now.Add(refusalPause)
	}
}

func TestADeviceThatWasTakenSinceThePlanIsRefused(t *testing.T) {
	w := newPair(t)
	job, err := w.describe(1, w.addPod("a", dratest.Claim("a", 2, 0)))
	w.must(err)
	planned, rival := w.place(job, "n")["a"], dratest.Claim("rival", 1, 0)
	dratest.Allocate(rival, w.addPod("rival", rival), "n", "gpu-1")
	_, err = w.inventory.Allocate(planned)
	want(t, "it is refused", err != nil, true)
}

func TestAnAllocationHasTheConfigurationAndNoTraceOfItsPins(t *testing.T) {
	w := newPair(t)
	w.classes[0].Spec.Config = []resourceapi.DeviceClassConfiguration{{DeviceConfiguration: resourceapi.DeviceConfiguration{
		Opaque: &resourceapi.OpaqueDeviceConfiguration{Driver: dratest.GPU}}}}
	job, err := w.describe(1, w.addPod("a", dratest.Claim("a", 1, 0)))
	w.must(err)
	allocations, err := w.inventory.Allocate(w.place(job, "n")["a"])
	w.must(err)
	want(t, "configurations", len(allocations[0].Result.Devices.Config), 1)
	want(t, "its node", allocations[0].Result.NodeSelector.NodeSelectorTerms[0].MatchFields[0].Values, []string{"n"})
	want(t, "selectors", len(allocations[0].Claim.Spec.Devices.Requests[0].Exactly.Selectors), 0)
	isPinned := func(device resourceapi.Device) bool { return device.Attributes[pinAttribute].IntValue != nil }
	want(t, "the slice is changed", slices.ContainsFunc(w.slices[0].Spec.Devices, isPinned), false)
}

// BenchmarkSession plans 64 pods with four aligned pairs each on 2,000 nodes, once the selectors are known.
func BenchmarkSession(b *testing.B) {
	var nodes []string
	for i := range 2000 {
		nodes = append(nodes, fmt.Sprint("n", i))
	}
	w, roots := newWorld(b, nodes...), strings.Split("01234567", "")
	for _, node := range nodes {
		w.slices = append(w.slices, dratest.Slice(dratest.GPU, node, roots...), dratest.Slice(dratest.NIC, node, roots...))
	}
	var pods []*corev1.Pod
	for i := range 64 {
		var claims []*resourceapi.ResourceClaim
		for pair := range 4 {
			claims = append(claims, dratest.Claim(fmt.Sprint("p", i, "-", pair), 1, 1))
		}
		pods = append(pods, w.addPod(fmt.Sprint("p", i), claims...))
	}
	session := func() {
		w.open()
		job, err := w.describe(len(pods), pods...)
		w.must(err)
		for _, planned := range w.place(job, nodes...) {
			_, err := w.inventory.Allocate(planned)
			w.must(err)
		}
	}
	for session(); b.Loop(); {
		session()
	}
}
