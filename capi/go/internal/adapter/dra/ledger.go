package dra

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/retry"
	"k8s.io/klog/v2"
)

// writeTimeout bounds the writes for one pod. No session waits for them.
const writeTimeout = 30 * time.Second

// conflicts allows for all the pods of a gang adding themselves to one claim at once.
var conflicts = wait.Backoff{Steps: resourceapi.ResourceClaimReservedForMaxSize, Duration: 10 * time.Millisecond, Factor: 1, Jitter: 4}

// A Ledger keeps the planned allocations from the session in which a pod gets its node until the pod's bind has
// ended one way or the other. All that time their devices are taken in the host's tracker, so neither a later plan
// nor the host's own allocator gives them out. The zero value is empty.
type Ledger struct {
	grants  map[types.UID]*Grant   // by pod
	byClaim map[types.UID][]*Grant // those with a new allocation for it
}

// A Grant is the allocations of one pod's claims, on their way to its bind. It outlives its cycle.
type Grant struct {
	Job string // for the host to find the pod by

	pod          *corev1.Pod
	allocations  []Allocation
	tracker      Tracker
	client       kubernetes.Interface
	isTaken      bool                // for a bind; only the session uses this
	preallocated sets.Set[types.UID] // the claims that had an allocation and no pod, as an administrator's may

	mutex   sync.Mutex // is held during writes
	void    bool       // it may no longer be written
	inDoubt bool       // its writes could not be undone
}

// Reserve takes the devices of a pod's allocations, in place of any that it had in this session.
func (l *Ledger) Reserve(host *Host, job string, pod *corev1.Pod, allocations []Allocation) error {
	if l.Release(pod.UID); l.Has(pod.UID) {
		return errors.New("its last bind is still being undone")
	}
	if l.grants == nil {
		l.grants, l.byClaim = map[types.UID]*Grant{}, map[types.UID][]*Grant{}
	}
	g := &Grant{Job: job, pod: pod, allocations: allocations, tracker: host.Claims, client: host.Client, preallocated: sets.New[types.UID]()}
	l.grants[pod.UID] = g
	for _, each := range allocations {
		if !each.IsNew {
			if l.isPreallocated(each.Claim) {
				g.preallocated.Insert(each.Claim.UID)
			}
			continue
		}
		l.byClaim[each.Claim.UID] = append(l.byClaim[each.Claim.UID], g)
		pending := *each.Claim
		pending.Status.Allocation = each.Result
		if err := g.tracker.SignalClaimPendingAllocation(g.key(each), &pending); err != nil {
			l.drop(g)
			return err
		}
	}
	return nil
}

// isPreallocated reports whether an allocated claim has no pod, or had none before the binds that are under way.
func (l *Ledger) isPreallocated(claim *resourceapi.ResourceClaim) bool {
	return !slices.ContainsFunc(claim.Status.ReservedFor, func(holder resourceapi.ResourceClaimConsumerReference) bool {
		return !l.Has(holder.UID) || !l.grants[holder.UID].preallocated.Has(claim.UID)
	})
}

// key names an allocation in the tracker. Under the claim's own UID, the host would refuse the claim's other pods.
func (g *Grant) key(allocation Allocation) types.UID { return g.pod.UID + "/" + allocation.Claim.UID }

// Has reports whether the pod has a grant.
func (l *Ledger) Has(pod types.UID) bool { return l.grants[pod] != nil }

// InFlight implements [Host.InFlight].
func (l *Ledger) InFlight(claim *resourceapi.ResourceClaim) *resourceapi.AllocationResult {
	for _, g := range l.byClaim[claim.UID] {
		for _, each := range g.allocations {
			if each.Claim.UID == claim.UID {
				return each.Result
			}
		}
	}
	return nil
}

// Release frees the devices of a pod that the host has taken off its node again, unless its bind has begun.
func (l *Ledger) Release(pod types.UID) {
	if g := l.grants[pod]; g != nil && !g.isTaken {
		l.drop(g)
	}
}

// Take returns the pod's grant for its bind, or nil if it has none.
func (l *Ledger) Take(pod types.UID) *Grant {
	g := l.grants[pod]
	if g != nil {
		g.isTaken = true
	}
	return g
}

// Sweep ends the grants of pods that are not being bound. A grant whose writes could not be undone keeps its
// devices, and is tried again in the background. Call it as each session opens and closes.
func (l *Ledger) Sweep(isBinding func(job string, pod types.UID) bool) {
	for pod, g := range l.grants {
		if g.isTaken && isBinding(g.Job, pod) || !g.mutex.TryLock() {
			continue
		}
		if g.void = true; g.inDoubt {
			go func() {
				defer g.mutex.Unlock()
				g.undo()
			}()
			continue
		}
		g.mutex.Unlock()
		l.drop(g)
	}
}

func (l *Ledger) drop(g *Grant) {
	delete(l.grants, g.pod.UID)
	for _, each := range g.allocations {
		g.tracker.RemoveClaimPendingAllocation(g.key(each))
		claim := each.Claim.UID
		if l.byClaim[claim] = slices.DeleteFunc(l.byClaim[claim], func(other *Grant) bool { return other == g }); len(l.byClaim[claim]) == 0 {
			delete(l.byClaim, claim)
		}
	}
}

// Write stores the allocations in the claims, and reserves those for the pod. After an error it undoes what it can.
func (g *Grant) Write(ctx context.Context) error {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if g.void {
		return errors.New("its planned devices are no longer reserved")
	}
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	for _, each := range g.allocations {
		if err := g.update(ctx, each.Claim, func(claim *resourceapi.ResourceClaim) (bool, error) { return g.reserve(ctx, claim, each) }); err != nil {
			g.undo()
			return fmt.Errorf("claim %s: %w", each.Claim.Name, err)
		}
	}
	return nil
}

// RollBack undoes [Grant.Write] for a pod whose bind has failed.
func (g *Grant) RollBack() {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	g.undo()
}

// reserve changes the status of a claim, and reports whether it has. It writes the finalizer at once.
func (g *Grant) reserve(ctx context.Context, claim *resourceapi.ResourceClaim, own Allocation) (bool, error) {
	sameDevice := func(a, b resourceapi.DeviceRequestAllocationResult) bool {
		return a.Driver == b.Driver && a.Pool == b.Pool && a.Device == b.Device
	}
	switch has := claim.Status.Allocation; {
	case claim.UID != own.Claim.UID || claim.DeletionTimestamp != nil:
		return false, errors.New("it has been deleted")
	case has == nil && !own.IsNew, has != nil && !slices.EqualFunc(has.Devices.Results, own.Result.Devices.Results, sameDevice):
		return false, errors.New("its allocation has changed since the plan")
	case has == nil && !slices.Contains(claim.Finalizers, resourceapi.Finalizer):
		claim.Finalizers = append(claim.Finalizers, resourceapi.Finalizer)
		updated, err := g.client.ResourceV1().ResourceClaims(claim.Namespace).Update(ctx, claim, metav1.UpdateOptions{})
		if err != nil {
			return false, err
		}
		*claim = *updated.DeepCopy()
	case isReservedFor(claim, g.pod.UID):
		return false, nil
	}
	if claim.Status.Allocation == nil {
		claim.Status.Allocation = own.Result
	}
	claim.Status.ReservedFor = append(claim.Status.ReservedFor,
		resourceapi.ResourceClaimConsumerReference{Resource: "pods", Name: g.pod.Name, UID: g.pod.UID})
	return true, nil
}

// undo takes the pod off its claims, and clears those that no other pod has, unless they were preallocated. A bind
// can fail with its outcome unknown, so a pod that turns out to be bound keeps them. The mutex must be held.
func (g *Grant) undo() {
	ctx, cancel := context.WithTimeout(context.Background(), writeTimeout)
	defer cancel()
	bound, err := isBound(ctx, g.client, g.pod)
	for _, each := range g.allocations {
		if bound || err != nil {
			break
		}
		if err = g.update(ctx, each.Claim, g.unreserve); apierrors.IsNotFound(err) {
			err = nil
		}
	}
	if g.void, g.inDoubt = true, err != nil; g.inDoubt {
		klog.ErrorS(err, "gangfit could not clear the claims of a pod whose bind has failed", "pod", klog.KObj(g.pod))
	}
}

func (g *Grant) unreserve(claim *resourceapi.ResourceClaim) (bool, error) {
	if !isReservedFor(claim, g.pod.UID) {
		return false, nil
	}
	claim.Status.ReservedFor = slices.DeleteFunc(claim.Status.ReservedFor,
		func(holder resourceapi.ResourceClaimConsumerReference) bool { return holder.UID == g.pod.UID })
	if len(claim.Status.ReservedFor) == 0 && !g.preallocated.Has(claim.UID) {
		claim.Status = resourceapi.ResourceClaimStatus{}
	}
	return true, nil
}

// update reads a claim from the API server, writes its status if change says so, and shows the result to the tracker
// ahead of its informer.
func (g *Grant) update(ctx context.Context, of *resourceapi.ResourceClaim, change func(*resourceapi.ResourceClaim) (bool, error)) error {
	claims := g.client.ResourceV1().ResourceClaims(of.Namespace)
	return retry.RetryOnConflict(conflicts, func() error {
		claim, err := claims.Get(ctx, of.Name, metav1.GetOptions{})
		changed := false
		if err == nil {
			changed, err = change(claim)
		}
		if err == nil && changed {
			claim, err = claims.UpdateStatus(ctx, claim, metav1.UpdateOptions{})
		}
		if err == nil {
			_ = g.tracker.AssumeClaimAfterAPICall(claim) // it fails if the tracker has a newer version
		}
		return err
	})
}
