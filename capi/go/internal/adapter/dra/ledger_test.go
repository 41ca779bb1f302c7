package dra

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	clienttesting "k8s.io/client-go/testing"

	"github.com/gangfit/gangfit/capi/go/internal/adapter/adaptertest/dratest"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/planning"
)

// reserve plans the pods as one gang on the node "n", and reserves their devices.
func (w *world) reserve(pods ...*corev1.Pod) {
	job, err := w.describe(len(pods), pods...)
	w.must(err)
	for _, planned := range w.place(job, "n") {
		allocations, err := w.inventory.Allocate(planned)
		w.must(err)
		w.must(w.ledger.Reserve(w.host(), job.Name, planned.Pod, allocations))
	}
}

func (w *world) takenCount() int {
	taken, _ := w.tracker.ListAllAllocatedDevices()
	return len(taken)
}

func (w *world) sweep(isBinding bool) {
	w.ledger.Sweep(func(string, types.UID) bool { return isBinding })
}

func TestDevicesStayTakenUntilTheBindEnds(t *testing.T) {
	w := newPair(t)
	w.reserve(w.addPod("a", dratest.Claim("a", 1, 0)), w.addPod("b", dratest.Claim("b", 1, 0)))
	want(t, "taken", w.takenCount(), 2)
	grant := w.ledger.Take("a")
	w.ledger.Release("a")
	w.sweep(true)
	want(t, "taken once the pod that was never bound is dropped", w.takenCount(), 1)

	w.must(grant.Write(context.Background()))
	want(t, "finalizers", w.stored("a").Finalizers, []string{resourceapi.Finalizer})
	want(t, "reserved", isReservedFor(w.stored("a"), "a"), true)
	grant.RollBack()
	want(t, "the status", w.stored("a").Status, resourceapi.ResourceClaimStatus{})
	w.sweep(false)
	want(t, "taken at the end", w.takenCount(), 0)
	want(t, "a late write fails", grant.Write(context.Background()) != nil, true)
}

func TestASharedClaimIsClearedWithItsLastPod(t *testing.T) {
	w, claim := newPair(t), dratest.Claim("both", 2, 0)
	w.reserve(w.addPod("a", claim), w.addPod("b", claim))
	a, b := w.ledger.Take("a"), w.ledger.Take("b")
	w.must(errors.Join(a.Write(context.Background()), b.Write(context.Background())))
	want(t, "its pods", len(w.stored("both").Status.ReservedFor), 2)
	a.RollBack()
	want(t, "its devices", dratest.Devices(w.stored("both").Status.Allocation), []string{"n/gpu-0", "n/gpu-1"})
	b.RollBack()
	want(t, "it is allocated", w.stored("both").Status.Allocation != nil, false)
}

func TestAFailedBindLeavesAnAdministratorsAllocation(t *testing.T) {
	w, claim := newPair(t), dratest.Claim("both", 1, 0)
	dratest.Allocate(claim, &corev1.Pod{}, "n", "gpu-1")
	claim.Status.ReservedFor = nil
	var grants []*Grant
	for _, name := range []string{"a", "b"} { // the second is planned while the first is being bound
		w.reserve(w.addPod(name, claim))
		grants = append(grants, w.ledger.Take(types.UID(name)))
		w.must(grants[len(grants)-1].Write(context.Background()))
		w.tracker.claims["both"] = w.stored("both")
	}
	for _, grant := range grants {
		grant.RollBack()
	}
	want(t, "its pods", len(w.stored("both").Status.ReservedFor), 0)
	want(t, "its devices", dratest.Devices(w.stored("both").Status.Allocation), []string{"n/gpu-1"})
}

func TestAPodThatWasBoundAfterAllKeepsItsClaim(t *testing.T) {
	w := newPair(t)
	pod := w.addPod("a", dratest.Claim("a", 1, 0))
	w.reserve(pod)
	grant, bound := w.ledger.Take("a"), pod.DeepCopy()
	w.must(grant.Write(context.Background()))
	bound.Spec.NodeName = "n"
	_, err := w.client.CoreV1().Pods("ns").Update(context.Background(), bound, metav1.UpdateOptions{})
	w.must(err)
	grant.RollBack()
	want(t, "it is allocated", w.stored("a").Status.Allocation != nil, true)
}

func TestAClaimThatAnotherHasAllocatedIsNotTouched(t *testing.T) {
	w := newPair(t)
	w.reserve(w.addPod("a", dratest.Claim("a", 2, 0)))
	claim := w.stored("a")
	dratest.Allocate(claim, w.addPod("rival"), "other", "gpu-0", "gpu-1")
	_, err := w.client.ResourceV1().ResourceClaims("ns").UpdateStatus(context.Background(), claim, metav1.UpdateOptions{})
	w.must(err)
	want(t, "the write fails", w.ledger.Take("a").Write(context.Background()) != nil, true)
	want(t, "the status", w.stored("a").Status, claim.Status)
}

func TestDevicesInDoubtStayTakenUntilTheyAreCleared(t *testing.T) {
	w := newPair(t)
	var isDown atomic.Bool
	w.client.PrependReactor("update", "resourceclaims", func(clienttesting.Action) (bool, runtime.Object, error) {
		return isDown.Load(), nil, errors.New("the server is down")
	})
	pod := w.addPod("a", dratest.Claim("a", 1, 0))
	w.reserve(pod)
	grant := w.ledger.Take("a")
	w.must(grant.Write(context.Background()))
	isDown.Store(true)
	grant.RollBack()
	w.sweep(false)
	want(t, "taken", w.takenCount(), 1)
	_, err := w.describe(1, pod)
	wantWait(t, err, planning.ClaimNotReady, "being undone")

	isDown.Store(false)
	for deadline := time.Now().Add(time.Minute); w.ledger.Has("a") && time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		w.sweep(false)
	}
	want(t, "taken at the end", w.takenCount(), 0)
	want(t, "it is allocated", w.stored("a").Status.Allocation != nil, false)
}
