package grove

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ai-dynamo/grove/operator/api/common/constants"
	grovev1 "github.com/ai-dynamo/grove/operator/api/core/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// levels put one workload's constraints on its groups, and drop those that no longer resolve.
type levels struct {
	topology      gangfit.Topology // zero in an outage
	workloadNames []string         // what the workload calls each level
	outage        outage
	found         *findings
	used          bool     // some group has a constraint
	missingLevels []string // levels that the workload uses and the topology lacks
}

// An outage is why no constraint at all resolves. The zero value is none.
type outage struct{ reason, message string }

// A pack is a pair of levels, each of which may be empty.
type pack struct {
	Required  string `json:"required"`
	Preferred string `json:"preferred"`
}

// A PodCliqueSet calls a level by its domain, and a PodGang by its key.
func byDomain(level gangfit.Level) string { return level.Name }
func byKey(level gangfit.Level) string    { return level.Key }

func (e Environment) levels(topology string, nameOfLevel func(gangfit.Level) string, found *findings) (*levels, error) {
	l := &levels{found: found}
	i := slices.IndexFunc(e.Bindings, func(b grovev1.ClusterTopologyBinding) bool { return b.Name == topology })
	switch {
	case e.TopologyDisabled:
		l.outage = outage{constants.ConditionReasonTopologyAwareSchedulingDisabled, "topology-aware scheduling is off"}
	case topology == "":
		l.outage = outage{constants.ConditionReasonTopologyNameMissing, "no constraint names a topology"}
	case i < 0:
		l.outage = outage{constants.ConditionReasonClusterTopologyNotFound, fmt.Sprintf("there is no topology %q", topology)}
	default:
		var err error
		if l.topology, err = Topology(&e.Bindings[i]); err != nil {
			return nil, err
		}
		for _, level := range l.topology.Levels {
			l.workloadNames = append(l.workloadNames, nameOfLevel(level))
		}
	}
	return l, nil
}

// rank returns the position of a level, counting from 0 at the broadest, or -1 if it is unknown.
func (l *levels) rank(level string) int { return slices.Index(l.workloadNames, level) }

// constrain gives a group the wanted levels that resolve. It takes the rank of the narrowest level that the
// group's ancestors require, and returns the same for its children.
func (l *levels) constrain(group *gangfit.Group, path string, wanted pack, within int) int {
	// A child is broader than its parent once a binding's levels are reordered. The parent's rule
	// then implies the child's, which gangfit would refuse.
	if rank := l.resolve(path, "required", wanted.Required); rank >= within {
		group.Required, within = l.topology.Levels[rank].Name, rank
	}
	if rank := l.resolve(path, "preferred", wanted.Preferred); rank >= 0 {
		group.Preferred = l.topology.Levels[rank].Name
	}
	return within
}

// resolve returns a level's rank, or -1 if it is empty or unknown. It records an unknown one as ignored.
func (l *levels) resolve(path, strength, level string) int {
	if level == "" {
		return -1
	}
	l.used = true
	rank := l.rank(level)
	if rank >= 0 {
		return rank
	}
	cause := l.outage.message
	if cause == "" {
		cause = fmt.Sprintf("the topology %q has no such level", l.topology.Name)
		l.missingLevels = append(l.missingLevels, level)
	}
	l.found.ignore(path, fmt.Sprintf("%s %s (%s)", strength, level, cause))
	return -1
}

// condition returns the TopologyLevelsUnavailable condition for the constraints seen so far, or nil where
// Grove removes it.
func (l *levels) condition(generation int64) *metav1.Condition {
	condition := &metav1.Condition{
		Type:               constants.ConditionTopologyLevelsUnavailable,
		Status:             metav1.ConditionFalse,
		Reason:             constants.ConditionReasonAllTopologyLevelsAvailable,
		Message:            "no constraint is dropped",
		ObservedGeneration: generation,
	}
	switch {
	case !l.used && l.outage.reason == constants.ConditionReasonTopologyAwareSchedulingDisabled:
		return nil
	case l.used && l.outage.reason != "":
		condition.Status, condition.Reason = metav1.ConditionUnknown, l.outage.reason
		condition.Message = "all constraints are dropped: " + l.outage.message
	case len(l.missingLevels) > 0:
		slices.Sort(l.missingLevels)
		condition.Status, condition.Reason = metav1.ConditionTrue, constants.ConditionReasonTopologyLevelsUnavailable
		condition.Message = fmt.Sprintf("constraints are dropped on levels that the topology %q lacks: %s",
			l.topology.Name, strings.Join(slices.Compact(l.missingLevels), ", "))
	}
	return condition
}
