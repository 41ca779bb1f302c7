package allocation

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// An Allocator keeps a cluster's ledger and a backend in step. It must be the only caller of that
// cluster's Reserve, Advance and Reconcile. The host still reports pods, by UID, and the time.
// So a cluster has one enforced provider, and its nodes list no devices themselves.
//
// It is safe for concurrent use. Calls other than Prepare take turns at the backend, so give each a
// context with a deadline.
type Allocator struct {
	cluster   *gangfit.Cluster
	provider  string
	adapter   Adapter // nil unless it can enforce the provider's ids
	namespace string

	mu        sync.Mutex
	recovered bool
	surprised bool              // the backend may have records that the ledger lacks
	claims    map[string]*claim // by pod: all that the backend may have
}

type claim struct {
	Record
	digest      string                // empty if it was recovered
	reservation gangfit.ReservationID // 0 if it was recovered
	held        bool                  // not committed, so the ledger may drop it unasked
	abandoned   bool                  // its release has failed, and must be repeated
}

// NewAllocator takes one of the cluster's providers. That stays unenforced until the first
// [Allocator.Sweep], and for good unless the adapter has exact ids for all its resources.
func NewAllocator(cluster *gangfit.Cluster, provider gangfit.DeviceProvider, adapter Adapter) *Allocator {
	a := &Allocator{cluster: cluster, provider: provider.Name, claims: map[string]*claim{}}
	if adapter == nil {
		return a
	}
	if capabilities := adapter.Capabilities(); capabilities.enforce(provider) {
		a.adapter, a.namespace = adapter, capabilities.Namespace
	}
	return a
}

func (c Capabilities) enforce(provider gangfit.DeviceProvider) bool {
	understood := map[string]bool{}
	for _, resource := range c.Resources {
		understood[resource] = true
	}
	for _, resource := range provider.Resources {
		if !understood[resource] {
			return false
		}
	}
	return c.ExactIDs && c.Provider == provider.Name
}

// Publish is [gangfit.Cluster.Publish] for facts that the adapter accepts. It cannot refuse a clear.
func (a *Allocator) Publish(ctx context.Context, update gangfit.InventoryUpdate) error {
	if a.adapter != nil && update.Provider == a.provider && update.Document != "" {
		if err := a.adapter.Validate(ctx, update); err != nil {
			return fmt.Errorf("the backend refuses the facts: %w", err)
		}
	}
	return a.cluster.Publish(update)
}

// Reserve takes all the plan's ids or none, first in the ledger and then at the backend. Its
// arguments are those of [gangfit.Cluster.Reserve], with pod UIDs for names; the cluster must not have
// been told of those pods yet. Pods with no ids are checked and not reserved. If there are only such, the
// token is empty.
func (a *Allocator) Reserve(ctx context.Context, gang gangfit.Gang, plan gangfit.Plan, pods []string,
	options gangfit.PlaceOptions) (Token, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	id, err := a.cluster.Reserve(gang, plan, pods, options)
	if err != nil {
		return "", asConflict(err)
	}
	assignments, err := a.keepOnlyIDs(id, plan, pods)
	if err == nil && len(assignments) == 0 {
		return "", nil
	}
	var reservation Reservation
	if err == nil {
		reservation, err = a.makeWayFor(ctx, assignments)
	}
	if err != nil {
		return "", firstError(err, a.advance(id, gangfit.StepRelease))
	}
	err = a.adapter.Reserve(ctx, reservation)
	if err != nil {
		a.surprised = true // by another's record, or by this one if it lands late
		var cancel context.CancelFunc
		ctx, cancel = forUndo(ctx)
		defer cancel()
	}
	// Only a conflict says that the backend has taken nothing.
	if err != nil && (errors.Is(err, ErrConflict) || a.adapter.ReleaseAll(ctx, reservation.Token) == nil) {
		return "", firstError(err, a.advance(id, gangfit.StepRelease))
	}
	for _, assignment := range assignments {
		c := &claim{Record: Record{Token: reservation.Token, Assignment: assignment},
			digest: reservation.Digest, reservation: id, held: true}
		a.claims[c.Pod] = c
		if err != nil {
			err = firstError(err, a.abandon(c))
		}
	}
	if err != nil {
		return "", err
	}
	return reservation.Token, nil
}

func (a *Allocator) keepOnlyIDs(id gangfit.ReservationID, plan gangfit.Plan, pods []string) ([]Assignment, error) {
	var assignments []Assignment
	var others []string
	for i, planned := range plan.Pods {
		if len(planned.Devices) == 0 {
			others = append(others, pods[i])
		} else {
			assignments = append(assignments, Assignment{pods[i], planned.Node, planned.Devices}.clone())
		}
	}
	if len(others) == 0 {
		return assignments, nil
	}
	return assignments, a.advance(id, gangfit.StepRelease, others...)
}

// makeWayFor releases the pods' earlier reservations, which the ledger has dropped since the last sweep.
func (a *Allocator) makeWayFor(ctx context.Context, assignments []Assignment) (Reservation, error) {
	if !a.recovered {
		return Reservation{}, errUnenforced
	}
	for _, assignment := range assignments {
		if old := a.claims[assignment.Pod]; old != nil {
			if err := a.adapter.Release(ctx, old.Token, old.Pod); err != nil {
				return Reservation{}, err
			}
			delete(a.claims, old.Pod)
		}
	}
	return newReservation(a.namespace, assignments)
}

// Prepare commits one pod, just before its bind, and returns its hand-off. It may be repeated. If
// the first call fails, the pod is released; after a failed bind, call [Allocator.Release].
func (a *Allocator) Prepare(ctx context.Context, token Token, pod string) (Handoff, error) {
	committed, err := a.commit(token, pod)
	var handoff Handoff
	if err == nil {
		handoff, err = a.adapter.Prepare(ctx, token, pod) // unlocked, as a gang's pods bind together
	}
	if err == nil && (handoff.Token != token || handoff.Digest != committed.digest || !handoff.equal(committed.Assignment)) {
		err = fmt.Errorf("the backend's hand-off for pod %s is not what was reserved", pod)
	}
	if err == nil {
		return handoff, nil
	}
	if committed.held { // or else an earlier hand-off may be in use
		ctx, cancel := forUndo(ctx)
		defer cancel()
		err = firstError(err, a.Release(ctx, token, pod))
	}
	return Handoff{}, err
}

// commit returns the claim as it was before.
func (a *Allocator) commit(token Token, pod string) (claim, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	c := a.claims[pod]
	if c == nil || c.Token != token || c.abandoned || c.reservation == 0 {
		return claim{}, fmt.Errorf("%w: pod %s", ErrNotFound, pod)
	}
	before := *c
	err := a.cluster.Advance(c.reservation, gangfit.StepCommit, pod)
	c.held = c.held && err != nil
	return before, asConflict(err)
}

// forUndo gives an undo some time of its own, if the call that it undoes has used up the caller's.
func forUndo(ctx context.Context) (context.Context, context.CancelFunc) {
	if ctx.Err() == nil {
		return ctx, func() {}
	}
	return context.WithTimeout(context.Background(), time.Second)
}

// Release gives up pods that will not start: those that were not bound after all, and unreconciled
// ones that the host knows to be gone. It passes over a pod that the token does not have. If the
// backend fails, the ids are unreconciled until a sweep has released them.
func (a *Allocator) Release(ctx context.Context, token Token, pods ...string) (err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, pod := range pods {
		if c := a.claims[pod]; c != nil && c.Token == token {
			err = firstError(err, a.free(ctx, c))
		}
	}
	return err
}

// Lookup returns what the backend has for a pod, as far as the allocator knows.
func (a *Allocator) Lookup(pod string) (record Record, found bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if c := a.claims[pod]; c != nil {
		return Record{c.Token, c.clone(), c.Confirmed}, true
	}
	return Record{}, false
}

// free asks the backend first, so that the ledger has the ids for as long as the backend may.
func (a *Allocator) free(ctx context.Context, c *claim) error {
	if err := a.adapter.Release(ctx, c.Token, c.Pod); err != nil {
		return firstError(err, a.abandon(c))
	}
	delete(a.claims, c.Pod)
	return firstError(
		a.advance(c.reservation, gangfit.StepRelease, c.Pod),
		a.advance(c.reservation, gangfit.StepFreed, c.Pod),
		a.cluster.Reconcile(a.provider, []gangfit.Allocation{{Pod: c.Pod}})) // if it was unreconciled
}

func (a *Allocator) abandon(c *claim) error {
	c.abandoned = true
	return firstError(
		a.advance(c.reservation, gangfit.StepDoubt, c.Pod),
		// The ledger may have dropped the reservation already.
		a.cluster.Reconcile(a.provider, []gangfit.Allocation{c.in(gangfit.StateUnreconciled)}))
}

// advance accepts that the host's updates and the clock may have moved the pods on meanwhile.
func (a *Allocator) advance(id gangfit.ReservationID, step gangfit.LedgerStep, pods ...string) error {
	err := a.cluster.Advance(id, step, pods...)
	if errors.Is(err, gangfit.ErrFailedPrecondition) || errors.Is(err, gangfit.ErrAborted) {
		return nil
	}
	return err
}

func asConflict(err error) error {
	if errors.Is(err, gangfit.ErrAborted) || errors.Is(err, gangfit.ErrFailedPrecondition) {
		return fmt.Errorf("%w: %v", ErrConflict, err)
	}
	return err
}
