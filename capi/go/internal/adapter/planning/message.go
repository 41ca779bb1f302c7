package planning

import (
	"fmt"
	"slices"
	"strings"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// These name the masks that stand for no single rule of a pod. The core says that nodes are "barred by its" rule.
const (
	// RulePredicates is for the nodes that the host's predicates have refused.
	RulePredicates = "scheduler's predicates"
	// RuleOtherGangs is for [Constraints.ClosedNodes].
	RuleOtherGangs = "clash with the holds or exclusive keys of other gangs"

	ruleAllowedNodes    = "scheduler's choice of nodes"
	ruleEarlierRefusals = "scheduler's earlier refusals"
	ruleBetweenPods     = "host ports, pod affinities or spread constraints"
	rulePartialPlan     = "partial plan"
)

// refusalMessage returns why the last plan placed nothing, in the terms of the job's own rules.
func (r *run) refusalMessage() string {
	blocker, keys := &r.Plan.Blocker, r.podRules.SpreadKeys()
	isMasked := slices.ContainsFunc(blocker.RuledOut, func(nodes gangfit.RuledOut) bool { return nodes.Cause == gangfit.CauseMasked })
	if len(keys) == 0 || r.Plan.Verdict != gangfit.Infeasible || r.Plan.Reason == gangfit.ReasonNoEligibleNode && !isMasked {
		if r.podRules.HasHardRules() {
			return withBarringRules(r.Plan.Message, blocker.RuledOut)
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

// withBarringRules adds to the core's message, which names at most one cause, the rule of each mask that it lacks.
func withBarringRules(message string, ruledOut []gangfit.RuledOut) string {
	for _, nodes := range ruledOut {
		if nodes.Cause == gangfit.CauseMasked && !strings.Contains(message, nodes.Key) {
			message += "; some nodes are barred by its " + nodes.Key
		}
	}
	return message
}

// JoinAtMost joins the first few items of a list for a message, and counts the rest, as in "a, b and 3 more".
func JoinAtMost(items []string, most int, separator string) string {
	text := strings.Join(items[:min(len(items), most)], separator)
	if len(items) > most {
		text += fmt.Sprintf(" and %d more", len(items)-most)
	}
	return text
}
