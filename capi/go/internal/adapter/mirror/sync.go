package mirror

import (
	"iter"
	"maps"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// Sync brings the cluster up to date with all of the host's nodes. After an error the mirror is of no further
// use.
//
// Hosts give a snapshot and no list of changes, so it compares each node with what it last sent and sends the
// differences in one batch. It costs one comparison for each node, device pod and tenant.
func (m *Mirror) Sync(source Source, topologies []gangfit.Topology) error {
	changes := gangfit.Changes{TemplateTables: tablesOf(source)}
	if !reflect.DeepEqual(topologies, m.topologies) || len(m.keyTopologies) >= maxKeyTopologies {
		m.topologies, m.keyTopologies = topologies, nil
		changes.Topologies = append([]gangfit.Topology{}, topologies...)
	}
	if m.devices != nil {
		m.devices.orphans = source.(DeviceSource).OrphanedDevicePods(m.devices.resources)
	}
	m.syncNumber++
	seen := 0
	for name := range source.Nodes() {
		if m.compare(source, name, &changes) {
			seen++
		}
	}
	if seen < len(m.nodes) {
		for name, sent := range m.nodes {
			if sent.syncNumber != m.syncNumber {
				m.remove(name, sent, &changes)
			}
		}
	}
	if m.devices != nil {
		m.compareOrphans(&changes)
	}
	return m.send(changes)
}

func (m *Mirror) send(changes gangfit.Changes) error {
	changes.Now = m.now()
	return m.cluster.Update(changes)
}

// SyncNodes is as [Mirror.Sync] for the named nodes alone. It removes no node.
func (m *Mirror) SyncNodes(source Source, names iter.Seq[string]) error {
	var changes gangfit.Changes
	for name := range names {
		m.compare(source, name, &changes)
	}
	return m.send(changes)
}

// compare adds one node's differences to changes, and reports whether the host has that node.
func (m *Mirror) compare(source Source, name string, changes *gangfit.Changes) bool {
	read := &m.scratchNode
	clear(read.Allocatable)
	clear(read.Idle)
	clear(read.FutureIdle)
	read.Cards, read.Counters, read.Tenants, read.MadeUpLabels = nil, nil, read.Tenants[:0], nil
	if !source.Read(name, read) {
		return false
	}
	sent := m.nodes[name]
	if sent == nil {
		sent = &sentNode{}
		m.nodes[name] = sent
	}
	sent.syncNumber = m.syncNumber
	if sent.object != read.Object || sent.unschedulable != read.Unschedulable || !maps.Equal(sent.domains, read.Domains) ||
		!maps.Equal(sent.node.Allocatable, read.Allocatable) || !sameCards(sent.node.Devices, read.Cards) ||
		!maps.Equal(sent.node.Counters, read.Counters) || !maps.Equal(sent.madeUpLabels, read.MadeUpLabels) {
		sent.object, sent.domains, sent.madeUpLabels, sent.unschedulable = read.Object, read.Domains, read.MadeUpLabels, read.Unschedulable
		// Most new objects differ only in a heartbeat.
		node := convertNode(name, read)
		if m.devices != nil {
			node.UID, node.ResourceVersion = string(read.Object.UID), read.Object.ResourceVersion
		}
		if !reflect.DeepEqual(node, sent.node) {
			sent.node = node
			changes.Nodes = append(changes.Nodes, m.withTokens(node))
			m.noteSoftTaints(&node)
		}
	}
	if m.devices != nil {
		m.compareDevicePods(source, name, changes)
	}
	m.setTenants(name, sent, read.Tenants, changes)
	m.setTotals(name, sent, read.Allocatable, read.FutureIdle, read.Idle, changes)
	return true
}

func (m *Mirror) remove(name string, sent *sentNode, changes *gangfit.Changes) {
	m.setTenants(name, sent, nil, changes)
	m.setTotals(name, sent, nil, nil, nil, changes)
	changes.RemovedNodes = append(changes.RemovedNodes, name)
	delete(m.nodes, name)
	delete(m.softlyTainted, name)
}

func convertNode(name string, read *Node) gangfit.Node {
	labels := map[string]string{}
	maps.Copy(labels, read.Object.Labels)
	maps.Copy(labels, read.Domains)
	maps.Copy(labels, read.MadeUpLabels)
	return gangfit.Node{
		Name:          name,
		Labels:        labels,
		Allocatable:   maps.Clone(read.Allocatable),
		Taints:        taintsOf(read.Object),
		Unschedulable: read.Unschedulable,
		Devices:       read.Cards,
		Counters:      read.Counters,
	}
}

// taintsOf returns the node's taints, with one for a cordon, since a pod may tolerate that.
func taintsOf(node *corev1.Node) []gangfit.Taint {
	var converted []gangfit.Taint
	isCordon := func(taint corev1.Taint) bool { return taint.Key == corev1.TaintNodeUnschedulable }
	if node.Spec.Unschedulable && !slices.ContainsFunc(node.Spec.Taints, isCordon) {
		converted = append(converted, gangfit.Taint{Key: corev1.TaintNodeUnschedulable})
	}
	for _, taint := range node.Spec.Taints {
		converted = append(converted,
			gangfit.Taint{Key: taint.Key, Value: taint.Value, Effect: gangfit.TaintEffect(taint.Effect)})
	}
	return converted
}

// Drift counts the records in which the mirror or its cluster differs from fresh, which has just been loaded
// from the same source.
func (m *Mirror) Drift(fresh *Mirror) (int, error) {
	drift := max(0, len(m.nodes)-len(fresh.nodes))
	for name, want := range fresh.nodes {
		sent := m.nodes[name]
		if sent == nil || !reflect.DeepEqual(sent.node, want.node) || !maps.Equal(sent.used, want.used) ||
			!maps.Equal(sent.releasing, want.releasing) || !sameDevicePods(m, fresh, name) ||
			!maps.EqualFunc(sent.tenants, want.tenants, Tenant.equal) {
			drift++
		}
	}
	have, err := m.cluster.Stats()
	if err != nil {
		return 0, err
	}
	want, err := fresh.cluster.Stats()
	distance := func(a, b int) int { return max(a-b, b-a) }
	return max(drift, distance(have.Nodes, want.Nodes)+distance(have.Pods, want.Pods)), err
}
