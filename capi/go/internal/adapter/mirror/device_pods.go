package mirror

import (
	"iter"
	"maps"
	"reflect"

	corev1 "k8s.io/api/core/v1"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// A DeviceSource is the session of a host that supports device topology.
type DeviceSource interface {
	Source
	// DevicePods returns the pods on a node that request any of the resources.
	DevicePods(node string, resources []string) []DevicePod
	// OrphanedDevicePods returns, by node, the placed pods that DevicePods misses because their node is not
	// listed or has registered anew. They still have their devices.
	OrphanedDevicePods(resources []string) map[string][]DevicePod
}

// A DevicePod is a pod that has whole devices on a node. It gets a record of its own, named by its ID,
// because the core's ledger follows pods by name.
type DevicePod struct {
	ID       string
	Object   *corev1.Pod
	Requests gangfit.Resources // only of the device resources
	Stage    Stage
}

// A Stage is how far a pod has come on its node.
type Stage int

// The stages, in order.
const (
	Tentative Stage = iota // only the host's session has it there
	Binding
	Bound
	Leaving
)

// A DeviceLedger knows which devices each pod has.
type DeviceLedger interface {
	// DevicesOf returns the pod's devices on the node, or none if they are unknown. If counts is false, the
	// cluster is not told of the pod.
	DevicesOf(pod DevicePod, node string) (devices []gangfit.DeviceUse, counts bool)
}

// deviceRecords is the state that device topology adds to a mirror.
type deviceRecords struct {
	resources []string
	ledger    DeviceLedger
	sent      map[string]map[string]gangfit.Pod // by node and pod ID
	orphans   map[string][]DevicePod            // by node, at the last full sync
}

// TrackDevices gives each pod that requests any of the resources a record of its own. Call it before the
// first sync. From then on every source must be a [DeviceSource].
func (m *Mirror) TrackDevices(resources []string, ledger DeviceLedger) {
	m.devices = &deviceRecords{resources: resources, ledger: ledger, sent: map[string]map[string]gangfit.Pod{}}
}

// compareDevicePods adds the changes to a node's device pods, and takes those pods out of the totals in
// scratchNode so that they count once.
func (m *Mirror) compareDevicePods(source Source, node string, changes *gangfit.Changes) {
	pods := source.(DeviceSource).DevicePods(node, m.devices.resources)
	for _, pod := range pods {
		addBack := func(room gangfit.Resources) {
			room[podsResource]++
			for resource, amount := range pod.Requests {
				room[resource] += amount
			}
		}
		addBack(m.scratchNode.Idle)
		if pod.Stage != Leaving {
			addBack(m.scratchNode.FutureIdle)
		}
	}
	m.setDevicePods(node, append(pods, m.devices.orphans[node]...), changes)
}

// compareOrphans adds the changes to the device pods of nodes that the mirror lacks.
func (m *Mirror) compareOrphans(changes *gangfit.Changes) {
	orphans := m.devices.orphans
	for node := range m.devices.sent {
		if m.nodes[node] == nil && orphans[node] == nil {
			m.setDevicePods(node, nil, changes)
		}
	}
	for node, pods := range orphans {
		if m.nodes[node] == nil {
			m.setDevicePods(node, pods, changes)
		}
	}
}

func (m *Mirror) setDevicePods(node string, pods []DevicePod, changes *gangfit.Changes) {
	d := m.devices
	sent := d.sent[node]
	if len(sent) == 0 && len(pods) == 0 {
		return
	}
	records := make(map[string]gangfit.Pod, len(pods))
	for _, pod := range pods {
		ids, counts := d.ledger.DevicesOf(pod, node)
		if !counts {
			continue
		}
		record := gangfit.Pod{Name: pod.ID, Node: node, Requests: pod.Requests, Devices: ids}
		if pod.Stage == Leaving {
			record.State = gangfit.PodReleasing
			m.releasingRecords++
		}
		records[pod.ID] = record
		if old, known := sent[pod.ID]; !known || !sameUse(old, record) || !reflect.DeepEqual(old.Devices, record.Devices) {
			changes.Pods = append(changes.Pods, record)
		}
	}
	for id, old := range sent {
		if old.State == gangfit.PodReleasing {
			m.releasingRecords--
		}
		if _, stays := records[id]; !stays {
			changes.RemovedPods = append(changes.RemovedPods, id)
		}
	}
	if d.sent[node] = records; len(records) == 0 {
		delete(d.sent, node)
	}
}

func sameUse(a, b gangfit.Pod) bool { return a.State == b.State && maps.Equal(a.Requests, b.Requests) }

// sameDevicePods compares a node's device pods but not their ids, which a fresh mirror has yet to recover.
func sameDevicePods(old, fresh *Mirror, node string) bool {
	return old.devices == nil || maps.EqualFunc(old.devices.sent[node], fresh.devices.sent[node], sameUse)
}

func (m *Mirror) devicePodsOn(node string) map[string]gangfit.Pod {
	if m.devices == nil {
		return nil
	}
	return m.devices.sent[node]
}

// usedByDevicePods returns how much of a resource the node's device pods use, which its totals leave out.
func (m *Mirror) usedByDevicePods(node, resource string, useReleasing bool) (amount int64) {
	for _, record := range m.devicePodsOn(node) {
		if useReleasing && record.State == gangfit.PodReleasing {
			continue
		}
		if amount += record.Requests[resource]; resource == podsResource {
			amount++
		}
	}
	return amount
}

// HasDevicePod reports whether the cluster has a record of that device pod on that node.
func (m *Mirror) HasDevicePod(node, id string) bool {
	_, found := m.devicePodsOn(node)[id]
	return found
}

// Inventories yields each node's inventory annotation as of the last sync, with no provider filled in.
func (m *Mirror) Inventories() iter.Seq[gangfit.InventoryUpdate] {
	return func(yield func(gangfit.InventoryUpdate) bool) {
		for name, sent := range m.nodes {
			if !yield(gangfit.InventoryUpdate{Node: name, UID: sent.node.UID, ResourceVersion: sent.node.ResourceVersion,
				Document: sent.object.Annotations[gangfit.InventoryAnnotation]}) {
				return
			}
		}
	}
}
