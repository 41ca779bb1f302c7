package gangfit

// #include "capi/gangfit.h"
import "C"

import "time"

// A ReservationID names the pods that one call reserved for one gang, so that a late message about them
// cannot touch later ones. Each Cluster counts from a random start, so that also holds across a restart.
type ReservationID uint64

// An AllocationState is where a pod's device ids stand. In every state they go to no other pod.
type AllocationState string

// The states of the ledger. StateHeld and HoldTimeout are about reservations, and not about a gang's [Hold].
const (
	StateHeld         AllocationState = "Held"         // reserved; dropped after HoldTimeout, if the host has set one
	StateBinding      AllocationState = "Binding"      // committed; if it has ids, unreconciled after BindTimeout
	StateAllocated    AllocationState = "Allocated"    // confirmed; releasing once its pod is removed or done
	StateReleasing    AllocationState = "Releasing"    // not free yet; unreconciled after ReleaseTimeout
	StateUnreconciled AllocationState = "Unreconciled" // in doubt until Reconcile settles it
)

// A LedgerStep is what the host has done or learnt. Repeating one is no error.
type LedgerStep string

// The steps of [Cluster.Advance].
const (
	// StepCommit says that the bind begins: StateHeld becomes StateBinding.
	StepCommit LedgerStep = "Commit"
	// StepConfirm says that the backend has given the pod its ids: StateBinding becomes StateAllocated.
	StepConfirm LedgerStep = "Confirm"
	// StepRelease gives the pod up, as after a failed bind: StateHeld is dropped, and StateBinding and
	// StateAllocated become StateReleasing.
	StepRelease LedgerStep = "Release"
	// StepFreed says that the backend has freed the ids: StateReleasing is dropped.
	StepFreed LedgerStep = "Freed"
	// StepDoubt says that the backend may or may not have them, as when an undo failed: unreconciled.
	StepDoubt LedgerStep = "Doubt"
	// StepRenew says that the host is still at it: the deadline, if there is one, starts again.
	StepRenew LedgerStep = "Renew"
)

var ledgerSteps = map[LedgerStep]C.uint32_t{
	StepCommit:  C.GANGFIT_STEP_COMMIT,
	StepConfirm: C.GANGFIT_STEP_CONFIRM,
	StepRelease: C.GANGFIT_STEP_RELEASE,
	StepFreed:   C.GANGFIT_STEP_FREED,
	StepDoubt:   C.GANGFIT_STEP_DOUBT,
	StepRenew:   C.GANGFIT_STEP_RENEW,
}

// An Allocation is one pod's entry in the ledger.
type Allocation struct {
	Pod         string          `json:"pod"`
	Node        string          `json:"node,omitempty"`
	Devices     []DeviceUse     `json:"devices,omitempty"`
	State       AllocationState `json:"state,omitempty"` // empty means StateAllocated
	Reservation ReservationID   `json:"reservation,omitempty"`
}

// A ReservedPod has room kept for it, and is not reported yet.
type ReservedPod struct {
	Name     string   `json:"name"`
	Node     string   `json:"node"`
	WaitsFor []string `json:"waitsFor"` // the pods that must still leave before it is bound
	Evicted  bool     `json:"evicted"`  // a later plan has taken its room: give it up
	// When it lapses or falls into doubt, unless renewed. Zero means never.
	Deadline time.Time `json:"deadline"`
}

// A ReservationStatus is what is left of one reservation.
type ReservationStatus struct {
	ID   ReservationID `json:"id"`
	Gang string        `json:"gang"`
	Pods []ReservedPod `json:"pods"` // by name
}

// A DeviceStatus is the state of the providers and of the ledger.
type DeviceStatus struct {
	Providers []ProviderStatus `json:"providers"`
	Allocated int              `json:"allocated"` // pods in that state
	Unsettled []Allocation     `json:"unsettled"` // all the others, by pod
}

// Advance takes one step for some pods of a reservation, or with no names for all that it still has.
// StepCommit returns [ErrAborted] if the reservation has lost a pod or has none left, or if the ids are
// no longer sure to be the pod's alone. StepConfirm and StepFreed return [ErrFailedPrecondition] out of
// turn. A pod with no ids leaves the ledger once it is reported or released. StepCommit and StepRenew
// return ErrAborted for a pod that has lapsed or been evicted. The other steps pass over one that has left.
func (c *Cluster) Advance(reservation ReservationID, step LedgerStep, podNames ...string) error {
	e := newEncoder()
	defer e.recycle()
	code, names := enum(e, ledgerSteps, step), e.nameArray(podNames)
	return c.call(e.err, func(handle *C.gangfit_cluster) *C.gangfit_error {
		return C.gangfit_cluster_advance(handle, C.uint64_t(reservation), code, e.table(), names)
	})
}

// Reconcile takes the word of the backend that enforces a provider's ids, or with an empty name those
// that nodes list themselves. Until the first call its ids count as unenforced. Report the running pods
// first. No devices means that a pod has none. Otherwise its state is StateUnreconciled, or
// StateAllocated, which is releasing if it is not reported on that node. An entry that is not
// unreconciled only gains the ids that it lacks; it is [ErrFailedPrecondition] if that has committed ids
// on another node.
func (c *Cluster) Reconcile(provider string, observed []Allocation) error {
	e := newEncoder()
	defer e.recycle()
	e.document("observed", map[string]any{"provider": provider, "observed": observed})
	return c.call(e.err, func(handle *C.gangfit_cluster) *C.gangfit_error {
		return C.gangfit_cluster_reconcile(handle, e.table())
	})
}

// Devices costs by the nodes that have providers' resources, and by the unsettled pods.
func (c *Cluster) Devices() (status DeviceStatus, err error) {
	err = c.query(&status, func(handle *C.gangfit_cluster, document **C.char) *C.gangfit_error {
		return C.gangfit_cluster_devices(handle, document)
	})
	return status, err
}
