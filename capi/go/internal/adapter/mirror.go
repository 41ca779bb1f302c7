package adapter

import (
	"iter"
	"maps"
	"reflect"
	"time"

	corev1 "k8s.io/api/core/v1"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// A Source is a host's session, as it is at each call.
type Source interface {
	// Topologies is called once, before the others.
	Topologies() ([]gangfit.Topology, error)
	Nodes() iter.Seq[string]
	// Read fills in a node whose maps are empty, and reports whether there is one of that name.
	Read(name string, node *Node) bool
	// Permanent lists the pods that stay on a node and of which [IsPermanent] holds. It is called only to choose a hold.
	Permanent(node string) []Candidate
}

// A Node is one node of a host. Its usage comes as totals, so a sync does not cost by the pods.
type Node struct {
	Object  *corev1.Node      // never changed in place
	Domains map[string]string // more labels; replace this map, do not fill it
	Closed  bool              // takes no pod, whatever it tolerates

	Allocatable gangfit.Resources
	Idle        gangfit.Resources // free now
	Future      gangfit.Resources // free once its releasing pods have left and its pipelined ones come

	// The devices that pods may share, under a resource that no pod requests. Replace this slice, do
	// not fill it.
	Cards   []gangfit.Device
	Tenants []Tenant // of those; append to it
}

// sentNode is what the cluster was told of a node.
type sentNode struct {
	object          *corev1.Node
	domains         map[string]string
	closed          bool
	node            gangfit.Node
	used, releasing gangfit.Resources // empty, or with "pods"
	round           int               // of the last sync that saw it
	facts           sentFacts
	tenants         map[string]Tenant // by name
}

// A mirror keeps a gangfit.Cluster equal to a host's nodes, by sending the differences.
type mirror struct {
	cluster    *gangfit.Cluster
	topologies []gangfit.Topology
	nodes      map[string]*sentNode
	releasing  int // records with releasing room
	round      int
	now        func() time.Time
	devices    *devices // nil while device topology is off

	read   Node
	totals gangfit.Resources
}

func newMirror(now func() time.Time) (*mirror, error) {
	cluster, err := gangfit.NewCluster()
	return &mirror{
		cluster: cluster,
		now:     now,
		nodes:   map[string]*sentNode{},
		read:    Node{Allocatable: gangfit.Resources{}, Idle: gangfit.Resources{}, Future: gangfit.Resources{}},
		totals:  gangfit.Resources{},
	}, err
}

// sync compares every node. After an error the mirror is of no further use.
func (m *mirror) sync(source Source, topologies []gangfit.Topology) error {
	var changes gangfit.Changes
	if !reflect.DeepEqual(topologies, m.topologies) {
		m.topologies = topologies
		changes.Topologies = append([]gangfit.Topology{}, topologies...)
	}
	if m.devices != nil {
		m.devices.strays = source.(DeviceSource).Strays(m.devices.config.Resources)
	}
	m.round++
	seen := 0
	for name := range source.Nodes() {
		if m.compare(source, name, &changes) {
			seen++
		}
	}
	if seen < len(m.nodes) {
		for name, sent := range m.nodes {
			if sent.round != m.round {
				m.remove(name, sent, &changes)
			}
		}
	}
	if m.devices != nil {
		m.compareStrays(&changes)
	}
	return m.send(changes)
}

func (m *mirror) send(changes gangfit.Changes) error {
	changes.Now = m.now()
	return m.cluster.Update(changes)
}

// refresh is as sync, for some nodes.
func (m *mirror) refresh(source Source, names iter.Seq[string]) error {
	var changes gangfit.Changes
	for name := range names {
		m.compare(source, name, &changes)
	}
	return m.send(changes)
}

func (m *mirror) compare(source Source, name string, changes *gangfit.Changes) bool {
	read := &m.read
	clear(read.Allocatable)
	clear(read.Idle)
	clear(read.Future)
	read.Cards, read.Tenants = nil, read.Tenants[:0]
	if !source.Read(name, read) {
		return false
	}
	sent := m.nodes[name]
	if sent == nil {
		sent = &sentNode{}
		m.nodes[name] = sent
	}
	sent.round = m.round
	if sent.object != read.Object || sent.closed != read.Closed || !maps.Equal(sent.domains, read.Domains) ||
		!maps.Equal(sent.node.Allocatable, read.Allocatable) || !sameCards(sent.node.Devices, read.Cards) {
		sent.object, sent.domains, sent.closed = read.Object, read.Domains, read.Closed
		// Most new objects differ only in a heartbeat.
		node := convertNode(name, read)
		if m.devices != nil {
			node.UID, node.ResourceVersion = string(read.Object.UID), read.Object.ResourceVersion
		}
		if !reflect.DeepEqual(node, sent.node) {
			sent.node = node
			changes.Nodes = append(changes.Nodes, node)
		}
	}
	if m.devices != nil {
		m.compareHolders(source, name, changes)
	}
	m.setTenants(name, sent, read.Tenants, changes)
	m.setUsage(name, sent, read.Allocatable, read.Future, read.Idle, changes)
	return true
}

func convertNode(name string, read *Node) gangfit.Node {
	labels := map[string]string{}
	maps.Copy(labels, read.Object.Labels)
	maps.Copy(labels, read.Domains)
	return gangfit.Node{
		Name:          name,
		Labels:        labels,
		Allocatable:   maps.Clone(read.Allocatable),
		Taints:        taints(read.Object),
		Unschedulable: read.Closed,
		Devices:       read.Cards,
	}
}

func totalsName(state gangfit.PodState, node string) string { return string(state) + " on " + node }

// setUsage keeps two records on the node: all the pods that stay, and all those that leave.
func (m *mirror) setUsage(name string, sent *sentNode, allocatable, future, idle gangfit.Resources,
	changes *gangfit.Changes) {
	record := func(state gangfit.PodState, last *gangfit.Resources, from, to gangfit.Resources) {
		clear(m.totals)
		for resource := range allocatable {
			if amount := from[resource] - to[resource]; amount > 0 {
				m.totals[resource] = amount
			}
		}
		if len(m.totals) > 0 {
			m.totals[podsResource] += 0
		}
		if maps.Equal(m.totals, *last) {
			return
		}
		*last = maps.Clone(m.totals)
		pod := gangfit.Pod{Name: totalsName(state, name), Node: name, State: state, Requests: *last}
		if len(*last) == 0 {
			changes.RemovedPods = append(changes.RemovedPods, pod.Name)
		} else {
			changes.Pods = append(changes.Pods, pod)
		}
	}
	record(gangfit.PodRunning, &sent.used, allocatable, future)
	m.releasing -= min(len(sent.releasing), 1)
	record(gangfit.PodReleasing, &sent.releasing, future, idle)
	m.releasing += min(len(sent.releasing), 1)
}

func (m *mirror) remove(name string, sent *sentNode, changes *gangfit.Changes) {
	m.setTenants(name, sent, nil, changes)
	m.setUsage(name, sent, nil, nil, nil, changes)
	changes.RemovedNodes = append(changes.RemovedNodes, name)
	delete(m.nodes, name)
}

// hasRoom counts releasing room if asked to.
func (m *mirror) hasRoom(demand map[string]gangfit.Resources, useReleasing bool) bool {
	for name, amounts := range demand {
		sent := m.nodes[name]
		if sent == nil {
			return false
		}
		for resource, amount := range amounts {
			free := sent.node.Allocatable[resource] - sent.used[resource]
			if !useReleasing {
				free -= sent.releasing[resource]
			}
			if amount+m.held(name, resource, useReleasing) > free {
				return false
			}
		}
	}
	return true
}

// drift counts the records in which the mirror, or its cluster, differs from a fresh one.
func (m *mirror) drift(fresh *mirror) (int, error) {
	drift := max(0, len(m.nodes)-len(fresh.nodes))
	for name, want := range fresh.nodes {
		sent := m.nodes[name]
		if sent == nil || !reflect.DeepEqual(sent.node, want.node) || !maps.Equal(sent.used, want.used) ||
			!maps.Equal(sent.releasing, want.releasing) || !sameHolders(m, fresh, name) ||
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
