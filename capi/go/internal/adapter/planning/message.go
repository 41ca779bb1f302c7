package planning

import (
	"fmt"
	"slices"
	"strings"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// refusalMessage returns why the last plan placed nothing, in the terms of the job's own rules.
func (r *run) refusalMessage() string {
	blocker, keys := &r.Plan.Blocker, r.podRules.SpreadKeys()
	isMasked := slices.ContainsFunc(blocker.RuledOut, func(nodes gangfit.RuledOut) bool { return nodes.Cause == gangfit.CauseMasked })
	if len(keys) == 0 || r.Plan.Verdict != gangfit.Infeasible || r.Plan.Reason == gangfit.ReasonNoEligibleNode && !isMasked {
		if isMasked && r.podRules.HasHardRules() {
			return r.Plan.Message + "; its pods' host ports, affinities or spread constraints mask nodes"
		}
		return r.Plan.Message
	}
	// A spread constraint splits the job into groups with masks. The core's message would show those as the job's own.
	message := fmt.Sprintf("%s does not fit under its spread constraint over %s", r.Job.Name, strings.Join(keys, " and "))
	if blocker.Level != "" {
		message += " and its required level " + blocker.Level
	}
	for _, nodes := range blocker.RuledOut {
		if nodes.Cause == gangfit.CauseInsufficientResource {
			return fmt.Sprintf("%s (there is too little free %s on %d of its eligible nodes)", message, nodes.Resource, nodes.Nodes)
		}
	}
	return message
}
