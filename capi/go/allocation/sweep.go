package allocation

import (
	"context"
	"errors"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// Sweep does what is due. Call it every second or so, after reporting the pods and the time.
//
// The first that succeeds recovers the backend's records, and so has the provider enforced. From
// then on it confirms binding pods, frees releasing ones, releases at the backend the pods that the
// ledger has dropped, and asks the backend about unreconciled pods and, after it has refused a
// reservation, about records that the ledger lacks. It goes on past an error, and
// returns the first; the next sweep tries again.
func (a *Allocator) Sweep(ctx context.Context) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.adapter == nil {
		return nil
	}
	var surprise error
	if !a.recovered || a.surprised {
		if surprise = a.adopt(ctx); !a.recovered {
			return surprise
		}
	}
	status, err := a.cluster.Devices()
	if err != nil {
		return err
	}
	listed := map[string]bool{}
	var doubted []string
	for _, entry := range status.Unsettled {
		listed[entry.Pod] = true
		switch c := a.claims[entry.Pod]; {
		case c != nil && c.abandoned: // released below
		case entry.State == gangfit.StateUnreconciled:
			doubted = append(doubted, entry.Pod)
		case entry.State == gangfit.StateReleasing:
			err = firstError(err, a.finishRelease(ctx, entry))
		case entry.State == gangfit.StateBinding && c != nil:
			err = firstError(err, a.confirm(ctx, c))
		}
	}
	for _, c := range a.claims {
		if c.abandoned || c.held && !listed[c.Pod] {
			err = firstError(err, a.free(ctx, c))
		}
	}
	return firstError(err, a.settle(ctx, doubted), surprise)
}

// adopt enters the backend's records of pods that have no claim.
func (a *Allocator) adopt(ctx context.Context) error {
	records, err := a.adapter.Recover(ctx)
	if err != nil {
		return err
	}
	var unknown []Record
	var observed []gangfit.Allocation
	for _, record := range records {
		if a.claims[record.Pod] == nil {
			unknown, observed = append(unknown, record), append(observed, record.observed())
		}
	}
	if err := a.cluster.Reconcile(a.provider, observed); err != nil {
		return err
	}
	for _, record := range unknown {
		a.claims[record.Pod] = &claim{Record: record}
	}
	a.recovered, a.surprised = true, false
	return nil
}

func (r Record) observed() gangfit.Allocation {
	if r.Confirmed {
		return r.in(gangfit.StateAllocated)
	}
	return r.in(gangfit.StateUnreconciled)
}

func (a *Allocator) confirm(ctx context.Context, c *claim) error {
	confirmed, err := a.adapter.Confirm(ctx, c.Token, c.Pod)
	if errors.Is(err, ErrNotFound) {
		return firstError(err, a.advance(c.reservation, gangfit.StepDoubt, c.Pod))
	}
	if err != nil || !confirmed {
		return err
	}
	c.Confirmed = true
	return a.advance(c.reservation, gangfit.StepConfirm, c.Pod)
}

// finishRelease leaves the pod releasing if the backend fails, until the ledger's deadline.
func (a *Allocator) finishRelease(ctx context.Context, entry gangfit.Allocation) error {
	if c := a.claims[entry.Pod]; c != nil {
		if err := a.adapter.Release(ctx, c.Token, c.Pod); err != nil {
			return err
		}
		delete(a.claims, c.Pod)
	}
	return a.advance(entry.Reservation, gangfit.StepFreed, entry.Pod)
}

// settle takes pods that were listed before it asks: an older answer could miss a newer reservation.
func (a *Allocator) settle(ctx context.Context, pods []string) error {
	if len(pods) == 0 {
		return nil
	}
	records, err := a.adapter.Recover(ctx)
	if err != nil {
		return err
	}
	byPod := make(map[string]Record, len(records))
	for _, record := range records {
		byPod[record.Pod] = record
	}
	var observed []gangfit.Allocation
	for _, pod := range pods {
		record, found := byPod[pod]
		if !found {
			delete(a.claims, pod)
			observed = append(observed, gangfit.Allocation{Pod: pod})
			continue
		}
		if c := a.claims[pod]; c != nil && c.Token == record.Token {
			c.Record = record
		} else {
			a.claims[pod] = &claim{Record: record}
		}
		observed = append(observed, record.observed())
	}
	return a.cluster.Reconcile(a.provider, observed)
}
