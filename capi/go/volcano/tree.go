package volcano

import (
	"fmt"
	"maps"
	"slices"

	"volcano.sh/volcano/pkg/scheduler/api"
	"volcano.sh/volcano/pkg/scheduler/framework"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

// A tree is a session's HyperNodes as a topology of labels, with a level for each tier.
//
// A node's label for a tier is its highest HyperNode of that tier or below, which is what a hard
// limit means to Volcano. With none, it lacks the label and cannot serve under that limit.
type tree struct {
	hyperNodes api.HyperNodeInfoMap
	top        *api.HyperNodeInfo
	tiers      []int                         // rising, without the top's
	lowest     map[string]*api.HyperNodeInfo // by node; none if it is only under the top
	labels     map[string]map[string]string  // by HyperNode: those of the nodes directly under it
}

func tierKey(tier int) string { return fmt.Sprintf("gangfit.github.io/tier-%d", tier) }

// newTree reads the session's HyperNodes, or returns an error if they form no tree. It costs by the nodes and
// HyperNodes, times the tiers.
func newTree(session *framework.Session) (*tree, error) {
	t := &tree{
		hyperNodes: session.HyperNodes,
		top:        session.HyperNodes[framework.ClusterTopHyperNode],
		lowest:     make(map[string]*api.HyperNodeInfo, len(session.Nodes)),
		labels:     map[string]map[string]string{},
	}
	byTier := map[int][]*api.HyperNodeInfo{}
	for _, hyperNode := range t.hyperNodes {
		if hyperNode == t.top {
			continue
		}
		if parent := t.hyperNodes[hyperNode.Parent]; parent == nil || parent.Tier() <= hyperNode.Tier() {
			return nil, translate.UnsupportedError(
				fmt.Sprintf("HyperNode %s is not of a lower tier than its parent", hyperNode.Name))
		}
		byTier[hyperNode.Tier()] = append(byTier[hyperNode.Tier()], hyperNode)
	}
	t.tiers = slices.Sorted(maps.Keys(byTier))
	for _, tier := range t.tiers {
		for _, hyperNode := range byTier[tier] {
			t.labels[hyperNode.Name] = t.labelsUnder(hyperNode)
			for node := range session.RealNodesSet[hyperNode.Name] {
				if lowest := t.lowest[node]; lowest == nil {
					t.lowest[node] = hyperNode
				} else if t.highestWithin(lowest, tier) != hyperNode {
					return nil, translate.UnsupportedError(fmt.Sprintf(
						"node %s is in both HyperNode %s and %s", node, min(lowest.Name, hyperNode.Name),
						max(lowest.Name, hyperNode.Name)))
				}
			}
		}
	}
	return t, nil
}

// highestWithin returns the last HyperNode on the way up from `from` whose tier is at most `tier`.
func (t *tree) highestWithin(from *api.HyperNodeInfo, tier int) *api.HyperNodeInfo {
	for from != t.top && t.hyperNodes[from.Parent].Tier() <= tier {
		from = t.hyperNodes[from.Parent]
	}
	return from
}

func (t *tree) labelsUnder(hyperNode *api.HyperNodeInfo) map[string]string {
	labels := map[string]string{}
	for _, tier := range t.tiers {
		if tier >= hyperNode.Tier() {
			labels[tierKey(tier)] = t.highestWithin(hyperNode, tier).Name
		}
	}
	return labels
}

func (t *tree) labelsOf(node string) map[string]string {
	if lowest := t.lowest[node]; lowest != nil {
		return t.labels[lowest.Name]
	}
	return nil
}

// topology returns a level for each tier, named as the HyperNodes name that tier, and a last one for the
// host.
func (t *tree) topology(tierNames api.HyperNodeTierNameMap) gangfit.Topology {
	names := map[int]string{}
	for name, tier := range tierNames {
		if name != "host" && name > names[tier] {
			names[tier] = name
		}
	}
	topology := gangfit.Topology{Name: "HyperNodes"}
	for _, tier := range slices.Backward(t.tiers) {
		if names[tier] == "" {
			names[tier] = fmt.Sprintf("tier-%d HyperNode", tier)
		}
		topology.Levels = append(topology.Levels, gangfit.Level{Name: names[tier], Key: tierKey(tier)})
	}
	topology.Levels = append(topology.Levels, gangfit.Level{Name: "host", Key: gangfit.HostnameKey})
	return topology
}

// constrain gives a sub-group the levels of a networkTopology whose highest tier is limit. By now Volcano has
// turned a soft limit into a hard one at the top. Under either, the sub-group prefers the lowest tier.
func (t *tree) constrain(subGroup *translate.SubGroup, limit int) error {
	if len(t.tiers) > 0 {
		subGroup.Preferred = tierKey(t.tiers[0])
	}
	if limit >= t.top.Tier() {
		return nil
	}
	within, _ := slices.BinarySearch(t.tiers, limit+1)
	if within == 0 {
		return translate.InfeasibleError(fmt.Sprintf("%s must stay in one HyperNode of tier %d or below, and there is none",
			subGroup.Name, limit))
	}
	subGroup.Required = tierKey(t.tiers[within-1])
	return nil
}

// join returns the lowest HyperNode above a node and `around`, which may be nil.
func (t *tree) join(around *api.HyperNodeInfo, node string) *api.HyperNodeInfo {
	other := t.lowest[node]
	if other == nil {
		return t.top
	}
	for around != nil && around != other {
		if around.Tier() < other.Tier() {
			around = t.hyperNodes[around.Parent]
		} else {
			other = t.hyperNodes[other.Parent]
		}
	}
	return other
}
