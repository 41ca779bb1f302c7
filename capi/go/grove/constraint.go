package grove

import (
	"fmt"

	"github.com/ai-dynamo/grove/operator/api/common/constants"
	grovev1 "github.com/ai-dynamo/grove/operator/api/core/v1alpha1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// A scope is what a constraint of a PodCliqueSet inherits.
type scope struct {
	named               bool // it or an ancestor has a topologyName
	required, preferred int  // the ranks of the narrowest levels so far
}

// firstTopology returns the first topology name in Grove's order: the set, its scaling groups, its cliques.
func firstTopology(template *grovev1.PodCliqueSetTemplateSpec) string {
	constraints := []*grovev1.TopologyConstraint{template.TopologyConstraint}
	for _, config := range template.PodCliqueScalingGroupConfigs {
		constraints = append(constraints, config.TopologyConstraint)
	}
	for _, clique := range template.Cliques {
		if clique != nil {
			constraints = append(constraints, clique.TopologyConstraint)
		}
	}
	for _, constraint := range constraints {
		if constraint != nil && constraint.TopologyName != "" {
			return constraint.TopologyName
		}
	}
	return ""
}

// constrain checks and applies the constraint of the item at owner, and returns its children's scope.
func (r *setReader) constrain(group *gangfit.Group, path string, constraint *grovev1.TopologyConstraint,
	owner *field.Path, parent scope,
) scope {
	if constraint == nil {
		return parent
	}
	at := owner.Child("topologyConstraint")
	r.checkForm(constraint, at)
	r.checkAdmission(constraint, at, parent)
	wanted := pack{string(constraint.RequiredDomain()), string(constraint.PreferredDomain())}
	return scope{
		named:     parent.named || constraint.TopologyName != "",
		required:  r.levels.constrain(group, path, wanted, parent.required),
		preferred: max(parent.preferred, r.levels.rank(wanted.Preferred)),
	}
}

// checkForm records the faults that no change to the cluster can have caused.
func (r *setReader) checkForm(constraint *grovev1.TopologyConstraint, at *field.Path) {
	switch pack := constraint.Pack; {
	case pack == nil && constraint.PackDomain == "":
		r.refuse(field.Required(at, "needs pack"))
	case pack != nil && pack.RequiredDomain == "" && pack.PreferredDomain == "":
		r.refuse(field.Required(at.Child("pack"), "needs required or preferred"))
	case pack != nil && pack.RequiredDomain != "" && constraint.PackDomain != "":
		r.refuse(field.Forbidden(at.Child("packDomain"), "cannot be set beside pack.required"))
	}
	if name := constraint.TopologyName; name != "" && name != r.topology {
		r.refuse(field.Invalid(at.Child("topologyName"), name,
			fmt.Sprintf("differs from %q; a PodCliqueSet has one topology", r.topology)))
	}
}

// checkAdmission records the faults for which Grove refuses a new set, but which it tolerates in an existing
// one.
func (r *setReader) checkAdmission(constraint *grovev1.TopologyConstraint, at *field.Path, parent scope) {
	if constraint.PackDomain != "" {
		r.refuseIfNew(field.Forbidden(at.Child("packDomain"), "is only for sets that exist; use pack.required"))
	}
	switch outage := r.levels.outage; {
	case outage.reason == constants.ConditionReasonTopologyAwareSchedulingDisabled:
		r.refuseIfNew(field.Forbidden(at, outage.message))
	case constraint.TopologyName == "" && !parent.named:
		r.refuseIfNew(field.Required(at.Child("topologyName"), "is neither set nor inherited"))
	case outage.reason != "" && constraint.TopologyName == r.topology:
		r.refuseIfNew(field.NotFound(at.Child("topologyName"), r.topology))
	case outage.reason == "" && constraint.Pack != nil:
		required, preferred := constraint.Pack.RequiredDomain, constraint.Pack.PreferredDomain
		requiredRank := r.checkDomain(required, at.Child("pack", "required"), parent.required)
		preferredRank := r.checkDomain(preferred, at.Child("pack", "preferred"), parent.preferred)
		if 0 <= preferredRank && preferredRank < requiredRank {
			r.warnings = append(r.warnings, fmt.Sprintf("%s: %q is broader than the required %q, so it adds nothing",
				at.Child("pack", "preferred"), preferred, required))
		}
	}
}

// checkDomain records a domain that is unknown or broader than its parent's, and returns its rank.
func (r *setReader) checkDomain(domain grovev1.TopologyDomain, at *field.Path, parentRank int) int {
	rank := r.levels.rank(string(domain))
	switch {
	case domain == "":
	case rank < 0:
		r.refuseIfNew(field.NotSupported(at, domain, r.levels.workloadNames))
	case rank < parentRank:
		r.refuseIfNew(field.Invalid(at, domain, fmt.Sprintf("is broader than its parent's %q", r.levels.workloadNames[parentRank])))
	}
	return rank
}

func (r *setReader) refuseIfNew(fault *field.Error) { r.inadmissible = append(r.inadmissible, fault) }
