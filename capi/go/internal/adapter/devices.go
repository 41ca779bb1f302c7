package adapter

import (
	"context"
	"sync"
	"time"

	"k8s.io/klog/v2"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/allocation"
)

// DeviceProvider is the name under which the Nodes' annotations are published.
const DeviceProvider = "node-annotation"

// Other plugins may delay a bind for minutes, and each session releases the holds that are abandoned.
const holdTimeout = 15 * time.Minute

// devices is the part of a mirror that device topology adds. It lives as long as the cluster.
type devices struct {
	config    DeviceConfig
	metrics   *deviceMetrics
	now       func() time.Time
	allocator *allocation.Allocator
	memory    *allocation.Memory // the backend, if ids go by annotation
	enforced  bool
	complaint string // the last sweep's error

	holders map[string]map[string]gangfit.Pod // as sent, by node and ID
	// While a pod is being given ids, it is left out, with all tentative holders that have none. They
	// would leave their node with only counts.
	assigning string
	// The IDs of pods whose bind was refused or has failed. The host may have them as binding for a while
	// yet, and they too are left out.
	unbound sync.Map
	strays  map[string][]Holder // at the last full sync
}

func (p *Planner) newDevices(cluster *gangfit.Cluster, config DeviceConfig) (*devices, error) {
	d := &devices{config: config, metrics: p.deviceMetrics(), now: p.now, holders: map[string]map[string]gangfit.Pod{}}
	provider, backend := gangfit.DeviceProvider{Name: DeviceProvider, Resources: config.Resources}, p.Backend
	if config.dryRun {
		backend = nil
	}
	if config.IDsByAnnotation {
		d.memory = allocation.NewMemory(provider)
		backend = d.memory
	}
	d.allocator = allocation.NewAllocator(cluster, provider, backend)
	return d, cluster.Update(gangfit.Changes{DeviceSettings: &gangfit.DeviceSettings{
		Providers: []gangfit.DeviceProvider{provider}, MaxAge: config.MaxAge, KeepPartialFabrics: config.KeepPartialFabrics,
		HoldTimeout: holdTimeout,
	}})
}

// idsOf believes a pod's annotation only if the operator has said that the nodes do.
func (d *devices) idsOf(holder Holder, node string) []gangfit.DeviceUse {
	record, known := d.allocator.Lookup(holder.ID)
	known = known && record.Node == node
	if d.memory != nil && holder.Stage >= Bound && !record.Confirmed {
		ids := annotatedIDs(holder)
		// Once the ledger has recovered, nothing would release a record that it does not know.
		if len(ids) > 0 && (known || !d.enforced) {
			if err := d.memory.Observe(allocation.Assignment{Pod: holder.ID, Node: node, Devices: ids}); err != nil {
				klog.V(3).InfoS("gangfit cannot confirm a pod's device ids", "pod", klog.KObj(holder.Object), "err", err)
			}
		}
		if !known || len(ids) > 0 {
			return ids
		}
	}
	if !known {
		return nil
	}
	return record.Devices
}

// catchUp follows each full sync, with the facts and the ledger. A backend that fails is no error.
func (m *mirror) catchUp(source Source, timeout time.Duration) error {
	d := m.devices
	m.publish(timeout)
	d.forgetUnbound()
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	sweepError := d.allocator.Sweep(ctx)
	d.noteSweep(sweepError)
	status, err := m.cluster.Devices()
	if err == nil && d.releaseUnbound(ctx, status.Unsettled) {
		status, err = m.cluster.Devices()
	}
	if err != nil {
		return err
	}
	d.metrics.set(status)
	if d.enforced {
		return nil
	}
	if d.enforced = status.Providers[0].Enforced; d.enforced {
		d.metrics.recoveries.WithLabelValues("succeeded").Inc()
		return m.sync(source, m.topologies) // the holders' ids are known now
	}
	if sweepError != nil {
		d.metrics.recoveries.WithLabelValues("failed").Inc()
	}
	return nil
}

// forgetUnbound drops the pods that have not been marked since its last call.
func (d *devices) forgetUnbound() {
	for pod, leftOut := range d.unbound.Range {
		if !d.unbound.CompareAndSwap(pod, true, false) {
			d.unbound.CompareAndDelete(pod, leftOut)
		}
	}
}

// isUnbound also marks the pod as still there.
func (d *devices) isUnbound(holder Holder) bool {
	_, found := d.unbound.Load(holder.ID)
	if found = found && holder.Stage == Binding; found {
		d.unbound.Store(holder.ID, true)
	}
	return found
}

func (d *devices) noteSweep(err error) {
	if err == nil {
		d.complaint = ""
		return
	}
	d.metrics.sweepErrors.Inc()
	if err.Error() != d.complaint {
		d.complaint = err.Error()
		klog.ErrorS(err, "gangfit could not settle device ids with their backend")
	}
}

// releaseUnbound gives up the ids of pods that the host's snapshot lacks, which has every pod that is
// on its way to a node. The ledger would wait for them until its deadlines, or for ever if in doubt.
func (d *devices) releaseUnbound(ctx context.Context, unsettled []gangfit.Allocation) (found bool) {
	for _, entry := range unsettled {
		if _, there := d.holders[entry.Node][entry.Pod]; !there && entry.State != gangfit.StateReleasing {
			record, _ := d.allocator.Lookup(entry.Pod)
			d.release(ctx, record.Token, entry.Pod)
			found = true
		}
	}
	return found
}

// release may be called from any goroutine.
func (d *devices) release(ctx context.Context, token allocation.Token, pod string) {
	if err := d.allocator.Release(ctx, token, pod); err != nil {
		klog.V(3).InfoS("gangfit could not release a pod's devices yet", "uid", pod, "err", err)
	}
}
