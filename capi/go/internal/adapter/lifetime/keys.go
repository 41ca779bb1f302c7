package lifetime

import (
	"fmt"
	"slices"
	"strings"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/mirror"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/planning"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

// addNeighbours adds the job's base gang and the running jobs that share a key with it, each with only the
// keys that it shares. The job's own keys are in the topology of that name.
func (c *Cycle) addNeighbours(own *followed, topology string, topologies []gangfit.Topology, to *planning.Constraints) {
	neighbourOf := func(name, topology string, keys translate.AnnotationRules, nodes []string) (mirror.Neighbour, bool) {
		topology, err := keys.TopologyOfKeys(topology, topologies)
		return mirror.Neighbour{Name: name, Topology: topology, Together: keys.Together, Exclusive: keys.Exclusive, Nodes: nodes},
			err == nil && len(nodes) > 0
	}
	if base := own.Base; base != nil {
		keys := translate.AnnotationRules{Together: own.rules.Together}
		if neighbour, binds := neighbourOf("the base "+base.Name, base.Topology, keys, base.Nodes()); binds {
			to.Neighbours = append(to.Neighbours, neighbour)
		}
	}
	ownPath := pathTo(own.rules.Exclusive.Level, topology, topologies)
	own.otherOwners = nil
	for _, other := range c.withKeys {
		var shared translate.AnnotationRules
		if own.Base == nil && other.rules.Together.Key == own.rules.Together.Key {
			shared.Together = other.rules.Together
		}
		if other.rules.Exclusive.Key == own.rules.Exclusive.Key {
			shared.Exclusive = other.rules.Exclusive
		}
		if other == own || !shared.HasKeys() {
			continue
		}
		neighbour, binds := neighbourOf(other.Name, other.Topology, shared, other.Nodes())
		if !binds {
			continue
		}
		if shared.Exclusive.Key != "" && shared.Exclusive.Owner != own.rules.Exclusive.Owner {
			own.otherOwners = append(own.otherOwners, shared.Exclusive.Owner)
		}
		// Only an exclusive key can be shared across namespaces.
		if !c.options.WiderKeys && namespaceOf(other.Name) != namespaceOf(own.Name) {
			otherPath := pathTo(shared.Exclusive.Level, neighbour.Topology, topologies)
			if !isWithin(ownPath, otherPath) {
				// The core would also apply the job's own level to this neighbour, so the nodes are closed here.
				to.ClosedNodes = append(to.ClosedNodes, c.options.NodesSharingDomains(neighbour.Nodes, slices.Concat(ownPath, otherPath))...)
				continue
			}
			neighbour.Topology, neighbour.Exclusive.Level = topology, own.rules.Exclusive.Level
		}
		to.Neighbours = append(to.Neighbours, neighbour)
	}
}

func namespaceOf(job string) string {
	namespace, _, _ := strings.Cut(job, "/")
	return namespace
}

// pathTo returns the levels of a topology from the broadest down to the named one, or nil if it has no such
// level.
func pathTo(level, topology string, topologies []gangfit.Topology) []gangfit.Level {
	for _, each := range topologies {
		if each.Name == topology {
			return each.Levels[:1+slices.IndexFunc(each.Levels, func(known gangfit.Level) bool { return known.Name == level || known.Key == level })]
		}
	}
	return nil
}

// isWithin reports whether each domain at the end of one path lies within one at the end of the other.
func isWithin(path, other []gangfit.Level) bool {
	has := func(key string) bool {
		return slices.ContainsFunc(path, func(level gangfit.Level) bool { return level.Key == key })
	}
	return has(gangfit.HostnameKey) || !slices.ContainsFunc(other, func(level gangfit.Level) bool { return !has(level.Key) })
}

// nameOwners returns the end of a refusal's message: the other owners of the job's exclusive key, if they may
// have closed any node to it.
func (c *Cycle) nameOwners(job string, plan *gangfit.Plan) string {
	const mostNamed = 3
	own := c.jobNamed(job)
	isClosed := func(nodes gangfit.RuledOut) bool {
		return nodes.Cause == gangfit.CauseExclusive || nodes.Cause == gangfit.CauseMasked && nodes.Key == planning.RuleOtherGangs
	}
	if len(own.otherOwners) == 0 || !slices.ContainsFunc(plan.Blocker.RuledOut, isClosed) {
		return ""
	}
	owners := planning.JoinAtMost(sorted(own.otherOwners), mostNamed, ", ")
	return fmt.Sprintf("; its exclusive key %q is in use by %s", own.rules.Exclusive.Key, owners)
}
