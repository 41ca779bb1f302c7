package adapter

import (
	"maps"
	"reflect"

	corev1 "k8s.io/api/core/v1"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// A DeviceSource is a host that has device topology. Both methods list the pods that request any of
// the resources.
type DeviceSource interface {
	Source
	Holders(node string, resources []string) []Holder
	// Strays are the placed pods that Holders leaves out, by node: those of a node that Nodes leaves out, or
	// that has registered anew. They still have their devices.
	Strays(resources []string) map[string][]Holder
}

// A Holder is a pod that has devices on a node. It crosses as a record of its own, named by its ID,
// because the ledger follows pods by name.
type Holder struct {
	ID       string
	Object   *corev1.Pod
	Requests gangfit.Resources // of the resources asked for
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

// compareHolders also takes the holders out of the totals that have just been read.
func (m *mirror) compareHolders(source Source, node string, changes *gangfit.Changes) {
	holders := source.(DeviceSource).Holders(node, m.devices.config.Resources)
	for _, holder := range holders {
		giveBack := func(room gangfit.Resources) {
			room[podsResource]++
			for resource, amount := range holder.Requests {
				room[resource] += amount
			}
		}
		giveBack(m.read.Idle)
		if holder.Stage != Leaving {
			giveBack(m.read.Future)
		}
	}
	m.setHolders(node, append(holders, m.devices.strays[node]...), changes)
}

// compareStrays covers the nodes that the mirror lacks.
func (m *mirror) compareStrays(changes *gangfit.Changes) {
	strays := m.devices.strays
	for node := range m.devices.holders {
		if m.nodes[node] == nil && strays[node] == nil {
			m.setHolders(node, nil, changes)
		}
	}
	for node, holders := range strays {
		if m.nodes[node] == nil {
			m.setHolders(node, holders, changes)
		}
	}
}

func (m *mirror) setHolders(node string, holders []Holder, changes *gangfit.Changes) {
	d := m.devices
	sent := d.holders[node]
	if len(sent) == 0 && len(holders) == 0 {
		return
	}
	records := make(map[string]gangfit.Pod, len(holders))
	for _, holder := range holders {
		if d.isUnbound(holder) {
			continue
		}
		record := gangfit.Pod{Name: holder.ID, Node: node, Requests: holder.Requests, Devices: d.idsOf(holder, node)}
		if d.assigning == holder.ID || d.assigning != "" && holder.Stage == Tentative && len(record.Devices) == 0 {
			continue
		}
		if holder.Stage == Leaving {
			record.State = gangfit.PodReleasing
			m.releasing++
		}
		records[holder.ID] = record
		if old, known := sent[holder.ID]; !known || !sameUse(old, record) || !reflect.DeepEqual(old.Devices, record.Devices) {
			changes.Pods = append(changes.Pods, record)
		}
	}
	for id, old := range sent {
		if old.State == gangfit.PodReleasing {
			m.releasing--
		}
		if _, stays := records[id]; !stays {
			changes.RemovedPods = append(changes.RemovedPods, id)
		}
	}
	if d.holders[node] = records; len(records) == 0 {
		delete(d.holders, node)
	}
}

func sameUse(a, b gangfit.Pod) bool { return a.State == b.State && maps.Equal(a.Requests, b.Requests) }

// sameHolders passes over the ids, which a fresh mirror has not recovered.
func sameHolders(old, fresh *mirror, node string) bool {
	return old.devices == nil || maps.EqualFunc(old.devices.holders[node], fresh.devices.holders[node], sameUse)
}

func (m *mirror) holdersOn(node string) map[string]gangfit.Pod {
	if m.devices == nil {
		return nil
	}
	return m.devices.holders[node]
}

// held is how much of a resource the node's totals leave out.
func (m *mirror) held(node, resource string, useReleasing bool) (amount int64) {
	for _, record := range m.holdersOn(node) {
		if useReleasing && record.State == gangfit.PodReleasing {
			continue
		}
		if amount += record.Requests[resource]; resource == podsResource {
			amount++
		}
	}
	return amount
}

// dress gives members the amounts and ids of the holders' records, which they replace.
func (m *mirror) dress(members []gangfit.Pod) {
	for i, member := range members {
		if record, holds := m.holdersOn(member.Node)[member.Name]; holds {
			members[i].Requests, members[i].Devices = record.Requests, record.Devices
		}
	}
}

// withMembers has a gang's members in the live cluster while use runs.
func (m *mirror) withMembers(members []gangfit.Pod, use func() error) error {
	var undo gangfit.Changes
	for _, member := range members {
		if record, holds := m.holdersOn(member.Node)[member.Name]; holds {
			undo.Pods = append(undo.Pods, record)
		} else {
			undo.RemovedPods = append(undo.RemovedPods, member.Name)
		}
	}
	if err := m.cluster.Update(gangfit.Changes{Pods: members}); err != nil {
		return err
	}
	err := use()
	if undone := m.cluster.Update(undo); undone != nil {
		return undone
	}
	return err
}
