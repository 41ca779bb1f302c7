package mirror

import (
	"cmp"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// A Member is a pod that has its place in a gang already.
type Member struct {
	ID, Node string
	Done     bool // it counts as placed, but is on no node

	Gang  string
	Group string // the path of its leaf below the gang's root
	Index int32  // within that leaf

	Tokens gangfit.Resources // what it takes of those of [Mirror.Token], in an overlay only
}

// Record returns the member as a pod of the core with the given requests.
func (m Member) Record(requests gangfit.Resources) gangfit.Pod {
	record := gangfit.Pod{Name: m.ID, Node: m.Node, Requests: requests, Gang: m.Gang, Group: m.Group, Index: m.Index}
	if m.Done {
		record.State, record.Node = gangfit.PodDone, "(none)"
	}
	return record
}

// memberRecords returns a record for each member, in order. They add no usage, since the cluster counts
// these pods already.
func (m *Mirror) memberRecords(members []Member) []gangfit.Pod {
	records := make([]gangfit.Pod, len(members))
	for i, member := range members {
		records[i] = member.Record(noRequests())
		m.copyDeviceUse(&records[i])
	}
	return records
}

// copyDeviceUse gives a record the requests and device ids of the device pod's record that it replaces,
// if there is one.
func (m *Mirror) copyDeviceUse(record *gangfit.Pod) {
	if replaced, isDevicePod := m.devicePodsOn(record.Node)[record.Name]; isDevicePod {
		record.Requests, record.Devices = replaced.Requests, replaced.Devices
	}
}

// MembersOverlay returns an overlay that tells the core where a gang's members are.
func (m *Mirror) MembersOverlay(members []Member) Overlay {
	records := m.memberRecords(members)
	addTokens(records, members)
	return Overlay{gangfit.Changes{Pods: records}}
}

// WithMembers puts a gang's members in the live cluster while use runs. A reservation needs that, because
// it is checked against the cluster and not against a session.
func (m *Mirror) WithMembers(members []Member, use func() error) (err error) {
	records := m.memberRecords(members)
	var undo gangfit.Changes
	for _, record := range records {
		if replaced, isDevicePod := m.devicePodsOn(record.Node)[record.Name]; isDevicePod {
			undo.Pods = append(undo.Pods, replaced)
		} else {
			undo.RemovedPods = append(undo.RemovedPods, record.Name)
		}
	}
	if err := m.cluster.Update(gangfit.Changes{Pods: records}); err != nil {
		return err
	}
	// The mirror outlives a panic in a vendor's backend, and no sync would remove these records.
	defer func() { err = cmp.Or(m.cluster.Update(undo), err) }()
	return use()
}
