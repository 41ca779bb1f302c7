package claims

import (
	"context"
	"sync"
	"time"

	"k8s.io/klog/v2"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/allocation"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/mirror"
)

// Provider is the name under which the nodes' inventory annotations are published.
const Provider = "node-annotation"

// reservationTimeout is long, because other plugins may delay a bind for minutes. Abandoned reservations do
// not wait for it: each session releases them. A lapse is safe, since every bind begins with [Claim.Prepare].
const reservationTimeout = 15 * time.Minute

// A Config is the plugin's arguments for device topology, which docs/volcano.md describes.
type Config struct {
	Resources          []string // none turns device topology off
	MaxAge             time.Duration
	KeepPartialFabrics bool
	IDsByAnnotation    bool // the operator asserts that the nodes honour [translate.DeviceIDsAnnotation]
	DryRun             bool // the vendor's backend is left alone
}

// A Ledger knows which pod has which devices in one mirror's cluster.
type Ledger struct {
	config            Config
	mirror            *mirror.Mirror
	metrics           *Metrics
	now               func() time.Time
	allocator         *allocation.Allocator
	annotationBackend *allocation.Memory        // nil unless ids go by annotation
	inventories       map[string]*sentInventory // by node
	enforced          bool                      // the backend has recovered, so planned ids will be honoured
	sweepError        string                    // of the last sweep; empty if that succeeded

	assigning string // the pod to which Assign is giving ids, if any
	// unbound has the IDs of pods whose bind was refused or has failed. The host may list them as binding
	// for a while yet. The value says whether it has done so since the last call of forgetUnbound.
	unbound sync.Map
}

// NewLedger turns device topology on in a mirror that has not been synced yet. The backend is the vendor's,
// and may be nil.
func NewLedger(m *mirror.Mirror, config Config, backend allocation.Adapter, metrics *Metrics, now func() time.Time) (*Ledger, error) {
	l := &Ledger{config: config, mirror: m, metrics: metrics, now: now, inventories: map[string]*sentInventory{}}
	provider := gangfit.DeviceProvider{Name: Provider, Resources: config.Resources}
	if config.DryRun {
		backend = nil
	}
	if config.IDsByAnnotation {
		l.annotationBackend = allocation.NewMemory(provider)
		backend = l.annotationBackend
	}
	l.allocator = allocation.NewAllocator(m.Cluster(), provider, backend)
	m.TrackDevices(config.Resources, l)
	return l, m.Cluster().Update(gangfit.Changes{DeviceSettings: &gangfit.DeviceSettings{
		Providers: []gangfit.DeviceProvider{provider}, MaxAge: config.MaxAge, KeepPartialFabrics: config.KeepPartialFabrics,
		HoldTimeout: reservationTimeout,
	}})
}

// DevicesOf implements [mirror.DeviceLedger]. A pod whose bind has failed does not count. Nor, during
// [Ledger.Assign], does the pod being assigned or any tentative pod without ids, since one such pod would
// leave the core knowing only how many of the node's devices are free.
func (l *Ledger) DevicesOf(pod mirror.DevicePod, node string) (devices []gangfit.DeviceUse, counts bool) {
	if l.isUnbound(pod) {
		return nil, false
	}
	devices = l.idsOf(pod, node)
	awaitsIDs := l.assigning == pod.ID || l.assigning != "" && pod.Stage == mirror.Tentative && len(devices) == 0
	return devices, !awaitsIDs
}

// idsOf returns a pod's devices from the allocator. Where ids go by annotation it reads that of a bound pod,
// and reports it to the backend as confirmed.
func (l *Ledger) idsOf(pod mirror.DevicePod, node string) []gangfit.DeviceUse {
	record, known := l.allocator.Lookup(pod.ID)
	known = known && record.Node == node
	if l.annotationBackend != nil && pod.Stage >= mirror.Bound && !record.Confirmed {
		ids := annotatedIDs(pod)
		// Once the ledger has recovered, nothing would release a record that it does not know.
		if len(ids) > 0 && (known || !l.enforced) {
			if err := l.annotationBackend.Observe(allocation.Assignment{Pod: pod.ID, Node: node, Devices: ids}); err != nil {
				klog.V(3).InfoS("gangfit cannot confirm a pod's device ids", "pod", klog.KObj(pod.Object), "err", err)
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

// isUnbound reports whether the host lists the pod as binding although its bind has failed. If so, it also
// keeps the pod from being forgotten.
func (l *Ledger) isUnbound(pod mirror.DevicePod) bool {
	_, found := l.unbound.Load(pod.ID)
	if found = found && pod.Stage == mirror.Binding; found {
		l.unbound.Store(pod.ID, true)
	}
	return found
}

// release gives up a pod's devices, and logs a failure. It may be called from any goroutine.
func (l *Ledger) release(ctx context.Context, token allocation.Token, pod string) {
	if err := l.allocator.Release(ctx, token, pod); err != nil {
		klog.V(3).InfoS("gangfit could not release a pod's devices yet", "uid", pod, "err", err)
	}
}
