package gangfit

// #include "capi/gangfit.h"
import "C"

var (
	tolerationOperators = map[TolerationOperator]C.uint32_t{
		TolerationEqual:  C.GANGFIT_TOLERATION_EQUAL,
		TolerationExists: C.GANGFIT_TOLERATION_EXISTS,
	}
	labelOperators = map[LabelOperator]C.uint32_t{
		LabelIn:           C.GANGFIT_LABEL_IN,
		LabelNotIn:        C.GANGFIT_LABEL_NOT_IN,
		LabelExists:       C.GANGFIT_LABEL_EXISTS,
		LabelDoesNotExist: C.GANGFIT_LABEL_DOES_NOT_EXIST,
		LabelGt:           C.GANGFIT_LABEL_GT,
		LabelLt:           C.GANGFIT_LABEL_LT,
	}
	deviceRules = map[DeviceRule]C.uint32_t{
		RulePreferred: C.GANGFIT_RULE_PREFERRED,
		RuleRequired:  C.GANGFIT_RULE_REQUIRED,
	}
	moveRules = map[Moves]C.uint32_t{
		MovesWhole:  C.GANGFIT_MOVES_WHOLE,
		MovesSingly: C.GANGFIT_MOVES_SINGLY,
	}
)

func (e *encoder) termRange(terms []AffinityTerm) C.gangfit_range {
	for _, term := range terms {
		for _, requirement := range term {
			e.requirements = append(e.requirements, C.gangfit_label_requirement{
				key:    e.str(requirement.Key),
				values: e.nameRange(requirement.Values),
				op:     enum(e, labelOperators, requirement.Operator),
			})
		}
		e.terms = append(e.terms, C.gangfit_affinity_term{requirements: last(e.requirements, len(term))})
	}
	return last(e.terms, len(terms))
}

func (e *encoder) tolerationRange(tolerations []Toleration) C.gangfit_range {
	for _, toleration := range tolerations {
		e.tolerations = append(e.tolerations, C.gangfit_toleration{
			key:    e.str(toleration.Key),
			value:  e.str(toleration.Value),
			op:     enum(e, tolerationOperators, toleration.Operator),
			effect: enum(e, effects, toleration.Effect),
		})
	}
	return last(e.tolerations, len(tolerations))
}

func (e *encoder) spread(spread Spread) C.gangfit_spread {
	return C.gangfit_spread{level: e.str(spread.Level), max: C.int64_t(spread.Max)}
}

// group appends a group and then all below it. Parents count from the root's place.
func (e *encoder) group(group *Group, root, parent, depth int) {
	if depth > maxDepth {
		e.refuse("group %q is past the limit on a gang's depth", group.Name)
	}
	if e.err != nil {
		return
	}
	record := C.gangfit_group{
		name:             e.str(group.Name),
		parent:           C.uint32_t(parent),
		replicas:         C.int64_t(group.Replicas),
		pods:             C.int64_t(group.Pods),
		topology:         e.str(group.Topology),
		required:         e.str(group.Required),
		preferred:        e.str(group.Preferred),
		spread_pods:      e.spread(group.SpreadPods),
		spread_replicas:  e.spread(group.SpreadReplicas),
		requests:         e.amountRange(group.Requests),
		node_selector:    e.labelRange(group.NodeSelector),
		node_affinity:    e.termRange(group.NodeAffinity),
		tolerations:      e.tolerationRange(group.Tolerations),
		device_domain:    enum(e, deviceRules, group.DeviceDomain),
		fabric:           enum(e, deviceRules, group.Fabric),
		device_resources: e.nameRange(group.DeviceResources),
		shares:           e.shareRange(group.Shares),
		exclusive_level:  e.str(group.Exclusive.Level),
		exclusive_key:    e.str(group.Exclusive.Key),
		exclusive_owner:  e.str(group.Exclusive.Owner),
		together_level:   e.str(group.Together.Level),
		together_key:     e.str(group.Together.Key),
		max_replicas:     C.int64_t(group.MaxReplicas),
		max_pods:         C.int64_t(group.MaxPods),
		spares:           C.int64_t(group.Spares),
		claims_json:      e.claims(group.Claims),
		moves:            C.uint64_t(enum(e, moveRules, group.Moves)),
	}
	minimum := func(value *int, flag C.uint32_t) C.int64_t {
		if value == nil {
			return 0
		}
		record.flags |= flag
		return C.int64_t(*value)
	}
	record.min_replicas = minimum(group.MinReplicas, C.GANGFIT_GROUP_HAS_MIN_REPLICAS)
	record.min_pods = minimum(group.MinPods, C.GANGFIT_GROUP_HAS_MIN_PODS)
	record.min_groups = minimum(group.MinGroups, C.GANGFIT_GROUP_HAS_MIN_GROUPS)

	index := len(e.groups) - root
	e.groups = append(e.groups, record)
	for i := range group.Groups {
		e.group(&group.Groups[i], root, index, depth+1)
	}
}

func (e *encoder) gang(gang *Gang) C.gangfit_gang {
	e.group(&gang.Root, 0, 0, 1)
	for _, fallback := range gang.Away {
		e.fallbacks = append(e.fallbacks, C.gangfit_fallback{tolerations: e.tolerationRange(fallback.Tolerations), priority: C.int32_t(fallback.Priority)})
	}
	queue, pools := e.str(gang.Queue), e.nameRange(gang.Pools)
	var flags C.uint32_t
	if gang.Preempt {
		flags |= C.GANGFIT_GANG_PREEMPT
	}
	if gang.NotPreemptible {
		flags |= C.GANGFIT_GANG_NOT_PREEMPTIBLE
	}
	if gang.Repair {
		flags |= C.GANGFIT_GANG_REPAIR
	}
	return C.gangfit_gang{
		hold_until_ns: nanos(gang.HoldUntil),
		wait_until_ns: nanos(gang.Wait.Until),
		wait_score:    C.double(gang.Wait.Score),
		size:          C.sizeof_gangfit_gang,
		strings:       e.table(),
		groups:        arrayOf(e.groups),
		amounts:       arrayOf(e.amounts),
		labels:        arrayOf(e.labels),
		terms:         arrayOf(e.terms),
		requirements:  arrayOf(e.requirements),
		values:        arrayOf(e.names),
		tolerations:   arrayOf(e.tolerations),
		priority:      C.int32_t(gang.Priority),
		flags:         flags,
		queue:         queue,
		pools:         pools,
		away:          arrayOf(e.fallbacks),
		shares:        arrayOf(e.shares),
	}
}

func (e *encoder) options(options *PlaceOptions) C.gangfit_place_options {
	for _, mask := range options.Masks {
		record := C.gangfit_node_mask{
			group: e.str(mask.Group), deny: e.nameRange(mask.Deny), rule: e.str(mask.Rule),
			avoid: e.nameRange(mask.Avoid), topology: e.str(mask.Topology), level: e.str(mask.Level),
		}
		if mask.Allow != nil {
			record.allow = e.nameRange(*mask.Allow)
			record.flags = C.GANGFIT_MASK_HAS_ALLOW
		}
		e.masks = append(e.masks, record)
	}
	hints := e.nameRange(options.Hints)
	var flags C.uint64_t
	if options.UseReleasing {
		flags |= C.GANGFIT_OPTIONS_USE_RELEASING
	}
	if options.Candidates != nil {
		flags |= C.GANGFIT_OPTIONS_HAS_CANDIDATES
		for _, candidate := range *options.Candidates {
			record := C.gangfit_candidate{pod: e.str(candidate.Pod), rank: C.int32_t(candidate.Rank)}
			if candidate.Cost != nil {
				record.cost, record.flags = C.int32_t(*candidate.Cost), C.GANGFIT_CANDIDATE_HAS_COST
			}
			e.candidates = append(e.candidates, record)
		}
	}
	return C.gangfit_place_options{
		size:         C.sizeof_gangfit_place_options,
		strings:      e.table(),
		masks:        arrayOf(e.masks),
		nodes:        arrayOf(e.names),
		hints:        hints,
		budget:       C.int64_t(options.Budget),
		share_policy: C.uint64_t(enum(e, sharePolicies, options.SharePolicy)),
		flags:        flags,
		candidates:   arrayOf(e.candidates),
	}
}
