package claims

import (
	"context"
	"time"

	"k8s.io/klog/v2"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/mirror"
)

// CatchUp publishes the inventories, settles the ledger with its backend and releases abandoned reservations.
// Call it after each full sync. A backend that fails is logged and counted, and is no error.
func (l *Ledger) CatchUp(source mirror.Source, timeout time.Duration) error {
	l.publishInventories(timeout)
	l.forgetUnbound()
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	sweepErr := l.allocator.Sweep(ctx)
	l.noteSweep(sweepErr)
	status, err := l.mirror.Cluster().Devices()
	if err == nil && l.releaseUnbound(ctx, status.Unsettled) {
		status, err = l.mirror.Cluster().Devices()
	}
	if err != nil {
		return err
	}
	l.metrics.set(status)
	if l.enforced {
		return nil
	}
	if l.enforced = status.Providers[0].Enforced; l.enforced {
		l.metrics.recoveries.WithLabelValues("succeeded").Inc()
		return l.mirror.Sync(source, l.mirror.Topologies()) // the pods' ids are known now
	}
	if sweepErr != nil {
		l.metrics.recoveries.WithLabelValues("failed").Inc()
	}
	return nil
}

func (l *Ledger) noteSweep(err error) {
	if err == nil {
		l.sweepError = ""
		return
	}
	l.metrics.sweepErrors.Inc()
	if err.Error() != l.sweepError {
		l.sweepError = err.Error()
		klog.ErrorS(err, "gangfit could not settle device ids with their backend")
	}
}

// releaseUnbound releases the ids of pods that the host's snapshot lacks, and reports whether there were any.
// The snapshot has every pod that is on its way to a node, so these will never come. The core would wait for
// them until its deadlines, or for ever if they are in doubt.
func (l *Ledger) releaseUnbound(ctx context.Context, unsettled []gangfit.Allocation) (found bool) {
	for _, entry := range unsettled {
		if !l.mirror.HasDevicePod(entry.Node, entry.Pod) && entry.State != gangfit.StateReleasing {
			record, _ := l.allocator.Lookup(entry.Pod)
			l.release(ctx, record.Token, entry.Pod)
			found = true
		}
	}
	return found
}

// forgetUnbound drops the unbound pods that the host has not listed as binding since the last call.
func (l *Ledger) forgetUnbound() {
	for pod, mark := range l.unbound.Range {
		if !l.unbound.CompareAndSwap(pod, true, false) {
			l.unbound.CompareAndDelete(pod, mark)
		}
	}
}
