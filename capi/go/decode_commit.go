package gangfit

// #include "capi/gangfit.h"
import "C"

// takeCommit converts and frees a commit. It returns the commitments, and all the pods.
func takeCommit(message *C.gangfit_commit) ([]Commitment, []CommittedPod) {
	defer C.gangfit_commit_free(message)
	table := tableOf(message.strings)
	names, uses, evictions := table.names(message.values), table.uses(message.device_uses), table.evictions(message.evictions)
	shares := decodeAll(message.shares, func(record *C.gangfit_share) Share { return table.share(record, names) })
	amounts := recordsOf[C.gangfit_amount](message.amounts)

	pods := decodeAll(message.pods, func(record *C.gangfit_pod) CommittedPod {
		pod := table.newPod(record)
		pod.Requests = table.resources(within(amounts, record.requests))
		pod.Devices, pod.Shares = within(uses, record.devices), within(shares, record.shares)
		return CommittedPod{Pod: pod}
	})
	for i, victims := range recordsOf[C.gangfit_range](message.waits_for) {
		pods[i].WaitsFor = within(names, victims)
	}
	return decodeAll(message.commitments, func(record *C.gangfit_commitment) Commitment {
		return Commitment{
			Gang: table.str(record.gang), Reservation: ReservationID(record.reservation),
			Pods: within(pods, record.pods), Evictions: within(evictions, record.evictions),
		}
	}), pods
}

// newPod converts all but the ranges of a pod that is yet to be bound, and so will be running.
func (t stringTable) newPod(record *C.gangfit_pod) Pod {
	pod := Pod{
		Name: t.str(record.name), Node: t.str(record.node),
		Gang: t.str(record.gang), Group: t.str(record.group), Index: int32(record.index),
		Priority: int32(record.priority), Queue: t.str(record.queue), Pool: t.str(record.pool),
		Started: int64(record.started),

		NotPreemptible: record.flags&C.GANGFIT_POD_NOT_PREEMPTIBLE != 0,
		Guest:          record.flags&C.GANGFIT_POD_GUEST != 0,
		Permanent:      record.flags&C.GANGFIT_POD_PERMANENT != 0,
		Reserved:       record.flags&C.GANGFIT_POD_RESERVED != 0,
	}
	if record.flags&C.GANGFIT_POD_HAS_EVICTION_COST != 0 {
		cost := int32(record.eviction_cost)
		pod.EvictionCost = &cost
	}
	return pod
}

func (t stringTable) resources(amounts []C.gangfit_amount) Resources {
	if len(amounts) == 0 {
		return nil
	}
	resources := make(Resources, len(amounts))
	for _, amount := range amounts {
		resources[t.str(amount.resource)] = int64(amount.value)
	}
	return resources
}

func (t stringTable) share(record *C.gangfit_share, names []string) Share {
	share := Share{
		Resource: t.str(record.resource), Count: int32(record.count), Profile: t.str(record.profile),
		Cores:  int32(record.cores),
		Models: within(names, record.models), DenyModels: within(names, record.deny_models),
		IDs: within(names, record.ids), DenyIDs: within(names, record.deny_ids),
	}
	if record.flags&C.GANGFIT_SHARE_HAS_MEMORY != 0 {
		memory := int64(record.memory)
		share.Memory = &memory
	}
	if record.flags&C.GANGFIT_SHARE_HAS_MEMORY_PERCENT != 0 {
		percent := int32(record.memory_percent)
		share.MemoryPercent = &percent
	}
	return share
}
