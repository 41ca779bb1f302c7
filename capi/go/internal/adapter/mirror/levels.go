package mirror

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

const (
	maxTopologies = 64 // of the core
	// maxKeyTopologies bounds the topologies that pods' rules can add, since each is a tree of all the nodes.
	maxKeyTopologies = 8
)

// Node returns the host's object for a node and what the core knows of it. The mirror must have the node, and
// neither result may be changed.
func (m *Mirror) Node(name string) (*corev1.Node, *gangfit.Node) {
	sent := m.nodes[name]
	return sent.object, &sent.node
}

// DomainOf returns a node's value for a topology key, and whether it has one. For the hostname, that is its name.
func (m *Mirror) DomainOf(node, key string) (domain string, hasKey bool) {
	sent := m.nodes[node]
	if sent == nil || key == gangfit.HostnameKey {
		return node, sent != nil
	}
	domain, hasKey = sent.object.Labels[key]
	return domain, hasKey
}

// LevelLike returns the key of a level of the named topology that groups the nodes with a label just as that
// label does, or "" if there is none. It costs by the nodes, times the square of the levels.
func (m *Mirror) LevelLike(topology, key string) string {
	at := slices.IndexFunc(m.topologies, func(each gangfit.Topology) bool { return each.Name == topology })
	if at < 0 {
		return ""
	}
	levels := m.topologies[at].Levels
	for i, level := range levels {
		if level.Key == gangfit.HostnameKey || key == gangfit.HostnameKey {
			if level.Key == key {
				return key
			}
		} else if m.groupsAlike(levels[:i+1], key) {
			return level.Key
		}
	}
	return ""
}

// groupsAlike reports whether two nodes with the label have one value for it exactly if they have one path
// down the levels.
func (m *Mirror) groupsAlike(levels []gangfit.Level, key string) bool {
	pathOf, valueOf := map[string]string{}, map[string]string{}
	for _, sent := range m.nodes {
		value, hasKey := sent.object.Labels[key]
		if !hasKey {
			continue
		}
		path := ""
		for _, level := range levels {
			if sent.node.Labels[level.Key] == "" {
				return false
			}
			path += "/" + sent.node.Labels[level.Key]
		}
		knownPath, isKnownValue := pathOf[value]
		if _, isKnownPath := valueOf[path]; isKnownValue != isKnownPath || isKnownValue && knownPath != path {
			return false
		}
		pathOf[value], valueOf[path] = path, value
	}
	return true
}

// TopologyOfKey returns the name of a topology whose only level is the label, and adds that to the cluster if
// it is new. It returns "" if there is no room for one more before the next [Mirror.Sync]. [Mirror.Topologies]
// does not list these.
func (m *Mirror) TopologyOfKey(key string) string {
	added := gangfit.Topology{Name: "label " + key, Levels: []gangfit.Level{{Name: key, Key: key}}}
	if slices.ContainsFunc(m.keyTopologies, func(each gangfit.Topology) bool { return each.Name == added.Name }) {
		return added.Name
	}
	all := slices.Concat(m.topologies, m.keyTopologies, []gangfit.Topology{added})
	if len(m.keyTopologies) >= maxKeyTopologies || len(all) > maxTopologies || m.send(gangfit.Changes{Topologies: all}) != nil {
		return ""
	}
	m.keyTopologies = append(m.keyTopologies, added)
	return added.Name
}

// NodesWithSoftTaints returns the nodes that have a PreferNoSchedule taint, in no fixed order.
func (m *Mirror) NodesWithSoftTaints() []string { return slices.Collect(maps.Keys(m.softlyTainted)) }

// HasSoftTaint reports whether the node has a PreferNoSchedule taint.
func (m *Mirror) HasSoftTaint(node string) bool { return m.softlyTainted[node] }

func (m *Mirror) noteSoftTaints(node *gangfit.Node) {
	delete(m.softlyTainted, node.Name)
	if slices.ContainsFunc(node.Taints, func(taint gangfit.Taint) bool { return taint.Effect == gangfit.EffectPreferNoSchedule }) {
		m.softlyTainted[node.Name] = true
	}
}
