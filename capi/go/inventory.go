package gangfit

/*
#include "capi/gangfit.h"

// It takes the message by value; encode.go says why.
static const gangfit_error* cluster_publish(gangfit_cluster* cluster, gangfit_inventory_update inventory) {
  return gangfit_cluster_publish(cluster, &inventory);
}
*/
import "C"

import "time"

// InventoryAnnotation is the Node annotation that carries the Document of an [InventoryUpdate].
const InventoryAnnotation = "topology.volcano.sh/device-inventory"

// A DeviceProvider is the one source of facts about the devices of some resources. No Node may list
// those itself.
type DeviceProvider struct {
	Name      string   `json:"name"`
	Resources []string `json:"resources"`
}

// DeviceSettings govern published facts and the ledger. A duration of 0 has its default.
type DeviceSettings struct {
	Providers    []DeviceProvider `json:"providers,omitempty"`
	MaxAge       time.Duration    `json:"maxAgeNs,omitempty"`       // of facts, before they are stale: 2 minutes
	MaxClockSkew time.Duration    `json:"maxClockSkewNs,omitempty"` // of facts observed in the future: 1 minute
	// A fabric loses only the member that is stale, gone or changed, and not all its members.
	KeepPartialFabrics bool          `json:"keepPartialFabrics,omitempty"`
	HoldTimeout        time.Duration `json:"holdTimeoutNs,omitempty"`    // of a reservation, until StepCommit: never
	BindTimeout        time.Duration `json:"bindTimeoutNs,omitempty"`    // of a pod with device ids: 2 minutes
	ReleaseTimeout     time.Duration `json:"releaseTimeoutNs,omitempty"` // likewise
}

// An InventoryUpdate is all that one provider knows of one node.
type InventoryUpdate struct {
	Provider string
	Node     string
	// Of the Node that the facts came with.
	UID             string
	ResourceVersion string
	// In the JSON of InventoryAnnotation. Empty clears the node's facts.
	Document string
}

// A ProviderStatus counts what one provider has published.
type ProviderStatus struct {
	Name               string        `json:"name"`
	Enforced           bool          `json:"enforced"`     // its backend has reported through Reconcile
	PendingNodes       int           `json:"pendingNodes"` // with one of its resources, and no valid update yet
	FreshNodes         int           `json:"freshNodes"`
	StaleNodes         int           `json:"staleNodes"`
	Age                time.Duration `json:"ageNs"` // of its oldest facts
	HealthyDevices     int           `json:"healthyDevices"`
	UnhealthyDevices   int           `json:"unhealthyDevices"`
	Tombstones         int           `json:"tombstones"` // devices in use that keep an outdated membership
	AvailableFabrics   int           `json:"availableFabrics"`
	UnavailableFabrics int           `json:"unavailableFabrics"`
}

// Publish replaces or clears one provider's facts about one node. Malformed facts are
// [ErrInvalidArgument]. It returns [ErrAborted] if the node is unknown, or has another UID or resource
// version by now, and [ErrFailedPrecondition] if the facts clash with earlier ones or another node's,
// or were observed in the future. The last valid facts then stay.
func (c *Cluster) Publish(update InventoryUpdate) error {
	e := newEncoder()
	defer e.recycle()
	message := C.gangfit_inventory_update{
		size:             C.sizeof_gangfit_inventory_update,
		provider:         e.str(update.Provider),
		node:             e.str(update.Node),
		uid:              e.str(update.UID),
		resource_version: e.str(update.ResourceVersion),
		document:         e.str(update.Document),
	}
	message.strings = e.table()
	return c.call(e.err, func(handle *C.gangfit_cluster) *C.gangfit_error {
		return C.cluster_publish(handle, message)
	})
}

// A DeviceRequirement selects the pods that request a resource: each has its devices in one local
// domain.
type DeviceRequirement struct {
	Resource string     `json:"resource"`
	Rule     DeviceRule `json:"rule"`
}

// A DevicePolicy is Volcano's deviceTopology.
type DevicePolicy struct {
	Requirements []DeviceRequirement `json:"requirements"` // at least one; with Fabric, exactly one
	Fabric       DeviceRule          `json:"fabric"`
}

// ParseDevicePolicy reads and checks the value of the pod annotation volcano.sh/device-topology. An
// [ErrInvalidArgument] names the fault.
func ParseDevicePolicy(text string) (policy DevicePolicy, err error) {
	err = parse(C.GANGFIT_TEXT_DEVICE_POLICY, text, &policy)
	return policy, err
}
