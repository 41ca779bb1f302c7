package gangfit

// #include "capi/gangfit.h"
import "C"

var (
	podStates = map[PodState]C.uint32_t{
		PodRunning:   C.GANGFIT_POD_RUNNING,
		PodReleasing: C.GANGFIT_POD_RELEASING,
		PodDone:      C.GANGFIT_POD_DONE,
	}
	trusts = map[DeviceTrust]C.uint32_t{
		TrustUnenforced: C.GANGFIT_TRUST_UNENFORCED,
		TrustStale:      C.GANGFIT_TRUST_STALE,
		TrustNotReady:   C.GANGFIT_TRUST_NOT_READY,
	}
)

func (e *encoder) taintRange(taints []Taint) C.gangfit_range {
	for _, taint := range taints {
		e.taints = append(e.taints, C.gangfit_taint{
			key: e.str(taint.Key), value: e.str(taint.Value), effect: enum(e, effects, taint.Effect),
		})
	}
	return last(e.taints, len(taints))
}

func (e *encoder) deviceRange(devices []Device) C.gangfit_range {
	for i := range devices {
		device := &devices[i]
		record := C.gangfit_device{
			id:         e.str(device.ID),
			resource:   e.str(device.Resource),
			domain:     e.str(device.Domain),
			fabrics:    e.nameRange(device.Fabrics),
			model:      e.str(device.Model),
			memory:     C.int64_t(device.Memory),
			slots:      C.int32_t(device.Slots),
			partitions: e.str(device.Partitions),
			templates:  e.str(device.Templates),
			attributes: e.labelRange(device.Attributes),
			taints:     e.taintRange(device.Taints),
			consumes:   e.amountRange(device.Consumes),
		}
		if device.Unhealthy {
			record.flags |= C.GANGFIT_DEVICE_UNHEALTHY
		}
		if device.Remote {
			record.flags |= C.GANGFIT_DEVICE_REMOTE
		}
		e.devices = append(e.devices, record)
	}
	return last(e.devices, len(devices))
}

func (e *encoder) linkRange(links []DeviceLink) C.gangfit_range {
	for _, link := range links {
		e.links = append(e.links, C.gangfit_device_link{
			a: e.str(link.A), b: e.str(link.B), score: C.int32_t(link.Score),
		})
	}
	return last(e.links, len(links))
}

func (e *encoder) node(node *Node) {
	for resource, trust := range node.DeviceTrust {
		e.trusts = append(e.trusts, C.gangfit_device_trust{resource: e.str(resource), trust: enum(e, trusts, trust)})
	}
	record := C.gangfit_node{
		name:             e.str(node.Name),
		labels:           e.labelRange(node.Labels),
		allocatable:      e.amountRange(node.Allocatable),
		used:             e.amountRange(node.Used),
		taints:           e.taintRange(node.Taints),
		devices:          e.deviceRange(node.Devices),
		links:            e.linkRange(node.Links),
		device_trust:     last(e.trusts, len(node.DeviceTrust)),
		uid:              e.str(node.UID),
		resource_version: e.str(node.ResourceVersion),
		pool:             e.str(node.Pool),
		counters:         e.amountRange(node.Counters),
	}
	if node.Unschedulable {
		record.flags = C.GANGFIT_NODE_UNSCHEDULABLE
	}
	e.nodes = append(e.nodes, record)
}

func (e *encoder) pod(pod *Pod) {
	record := C.gangfit_pod{
		name:     e.str(pod.Name),
		node:     e.str(pod.Node),
		requests: e.amountRange(pod.Requests),
		gang:     e.str(pod.Gang),
		group:    e.str(pod.Group),
		index:    C.int32_t(pod.Index),
		state:    enum(e, podStates, pod.State),
		devices:  e.useRange(pod.Devices),
		shares:   e.shareRange(pod.Shares),
		priority: C.int32_t(pod.Priority),
		queue:    e.str(pod.Queue),
		pool:     e.str(pod.Pool),
		started:  C.int64_t(pod.Started),
	}
	if pod.NotPreemptible {
		record.flags |= C.GANGFIT_POD_NOT_PREEMPTIBLE
	}
	if pod.Permanent {
		record.flags |= C.GANGFIT_POD_PERMANENT
	}
	if pod.Reserved {
		record.flags |= C.GANGFIT_POD_RESERVED
	}
	if pod.Guest {
		record.flags |= C.GANGFIT_POD_GUEST
	}
	if pod.EvictionCost != nil {
		record.flags |= C.GANGFIT_POD_HAS_EVICTION_COST
		record.eviction_cost = C.int32_t(*pod.EvictionCost)
	}
	e.pods = append(e.pods, record)
}

func (e *encoder) poolSetup(setup *PoolSetup) C.gangfit_string {
	return e.document("pool setup", map[string]any{
		"format": "gangfit/v1", "pools": setup.Pools, "queues": setup.Queues, "fairShare": setup.FairShare,
	})
}

func (e *encoder) changes(changes *Changes) C.gangfit_changes {
	for i := range changes.Holds {
		e.hold(&changes.Holds[i])
	}
	for i := range changes.Nodes {
		e.node(&changes.Nodes[i])
	}
	for i := range changes.Pods {
		e.pod(&changes.Pods[i])
	}
	for i := range changes.Gangs {
		first := len(e.groups)
		e.group(&changes.Gangs[i], first, 0, 1)
		e.gangs = append(e.gangs, last(e.groups, len(e.groups)-first))
	}
	for _, budget := range changes.DisruptionBudgets {
		e.budgets = append(e.budgets, C.gangfit_disruption_budget{
			name: e.str(budget.Name), pods: e.nameRange(budget.Pods), allowed: C.int64_t(budget.Allowed),
		})
	}
	message := C.gangfit_changes{
		gangs:         arrayOf(e.gangs),
		groups:        arrayOf(e.groups),
		removed_gangs: e.nameArray(changes.RemovedGangs),
		holds:         arrayOf(e.holds),
		removed_holds: e.nameArray(changes.RemovedHolds),
		now_ns:        nanos(changes.Now),
		size:          C.sizeof_gangfit_changes,
		nodes:         arrayOf(e.nodes),
		pods:          arrayOf(e.pods),
		removed_nodes: e.nameArray(changes.RemovedNodes),
		removed_pods:  e.nameArray(changes.RemovedPods),
		labels:        arrayOf(e.labels),
		amounts:       arrayOf(e.amounts),
		taints:        arrayOf(e.taints),
		device_trust:  arrayOf(e.trusts),
		devices:       arrayOf(e.devices),
		fabrics:       arrayOf(e.names),
		shares:        arrayOf(e.shares),
		values:        arrayOf(e.names),
		sharing_json:  e.tablesAndMix(changes),
		links:         arrayOf(e.links),
		device_uses:   arrayOf(e.uses),

		disruption_budgets:         arrayOf(e.budgets),
		removed_disruption_budgets: e.nameArray(changes.RemovedDisruptionBudgets),
	}
	if changes.PoolSetup != nil {
		message.pool_setup_json = e.poolSetup(changes.PoolSetup)
	}
	if changes.Topologies != nil {
		message.topologies_json = e.document("topologies", map[string]any{"format": "gangfit/v1", "topologies": changes.Topologies})
	}
	if changes.DeviceSettings != nil {
		message.device_settings_json = e.document("device settings", changes.DeviceSettings)
	}

	message.strings = e.table()
	return message
}
