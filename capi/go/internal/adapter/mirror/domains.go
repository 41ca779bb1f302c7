package mirror

import (
	"slices"
	"strings"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// NodesSharingDomains returns, in order, the nodes that agree with one of the given nodes in the labels of all
// these levels. It costs by the nodes of the cluster, unless a level is the host.
func (m *Mirror) NodesSharingDomains(nodes []string, levels []gangfit.Level) (sharing []string) {
	if slices.ContainsFunc(levels, func(level gangfit.Level) bool { return level.Key == gangfit.HostnameKey }) {
		return slices.Compact(slices.Sorted(slices.Values(nodes)))
	}
	domainOf := func(sent *sentNode) string {
		var path strings.Builder
		for _, level := range levels {
			path.WriteString(sent.node.Labels[level.Key] + "\x00")
		}
		return path.String()
	}
	domains := map[string]bool{}
	for _, node := range nodes {
		if sent := m.nodes[node]; sent != nil {
			domains[domainOf(sent)] = true
		}
	}
	for node, sent := range m.nodes {
		if domains[domainOf(sent)] {
			sharing = append(sharing, node)
		}
	}
	slices.Sort(sharing)
	return sharing
}
