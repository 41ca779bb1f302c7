package gangfit

// #include "capi/gangfit.h"
import "C"

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"sync"
	"time"
	"unsafe"
)

// An encoder builds the messages of one call, in pointer-free slices that later calls reuse.
//
// A message points into those slices, and cgo forbids passing Go memory that holds Go pointers. So
// messages cross by value, to the small C functions in cluster.go and session.go.
type encoder struct {
	err error // the first fault; the messages are then not to be used

	text         []byte
	names        []C.gangfit_string
	labels       []C.gangfit_label
	amounts      []C.gangfit_amount
	taints       []C.gangfit_taint
	devices      []C.gangfit_device
	links        []C.gangfit_link
	uses         []C.gangfit_device_use
	trusts       []C.gangfit_device_trust
	shares       []C.gangfit_share
	nodes        []C.gangfit_node
	pods         []C.gangfit_pod
	groups       []C.gangfit_group
	terms        []C.gangfit_term
	requirements []C.gangfit_requirement
	tolerations  []C.gangfit_toleration
	masks        []C.gangfit_mask
	placed       []C.gangfit_placed_pod
	cost         []C.int64_t
	gangs        []C.gangfit_range
	fallbacks    []C.gangfit_fallback
	candidates   []C.gangfit_candidate
	evictions    []C.gangfit_eviction
	holds        []C.gangfit_hold
}

const (
	// An encoder that has held more text, as for the first load of a cluster, is not kept.
	maxPooledText = 1 << 20
	// Only stops a Groups slice that contains itself. The library's own limit is lower.
	maxDepth = 64
)

var encoders = sync.Pool{New: func() any { return new(encoder) }}

func newEncoder() *encoder { return encoders.Get().(*encoder) }

func (e *encoder) recycle() {
	if len(e.text) > maxPooledText {
		return
	}
	*e = encoder{
		text: e.text[:0], names: e.names[:0], labels: e.labels[:0], amounts: e.amounts[:0],
		taints: e.taints[:0], nodes: e.nodes[:0], pods: e.pods[:0], groups: e.groups[:0],
		terms: e.terms[:0], requirements: e.requirements[:0], tolerations: e.tolerations[:0],
		masks: e.masks[:0], placed: e.placed[:0], cost: e.cost[:0],
		devices: e.devices[:0], links: e.links[:0], uses: e.uses[:0], trusts: e.trusts[:0], shares: e.shares[:0],
		gangs: e.gangs[:0], fallbacks: e.fallbacks[:0], candidates: e.candidates[:0], evictions: e.evictions[:0],
		holds: e.holds[:0],
	}
	encoders.Put(e)
}

func (e *encoder) refuse(format string, args ...any) {
	if e.err == nil {
		e.err = fmt.Errorf("%w: %s", ErrInvalidArgument, fmt.Sprintf(format, args...))
	}
}

func arrayOf[T any](records []T) C.gangfit_array {
	if len(records) == 0 {
		return C.gangfit_array{}
	}
	return C.gangfit_array{
		data:   unsafe.Pointer(&records[0]),
		count:  C.size_t(len(records)),
		stride: C.size_t(unsafe.Sizeof(records[0])),
	}
}

// last is the range of the count records that were just appended.
func last[T any](records []T, count int) C.gangfit_range {
	return C.gangfit_range{first: C.uint32_t(len(records) - count), count: C.uint32_t(count)}
}

var (
	effects = map[TaintEffect]C.uint32_t{
		NoSchedule:       C.GANGFIT_EFFECT_NO_SCHEDULE,
		PreferNoSchedule: C.GANGFIT_EFFECT_PREFER_NO_SCHEDULE,
		NoExecute:        C.GANGFIT_EFFECT_NO_EXECUTE,
	}
	podStates = map[PodState]C.uint32_t{
		Running:   C.GANGFIT_POD_RUNNING,
		Releasing: C.GANGFIT_POD_RELEASING,
		Done:      C.GANGFIT_POD_DONE,
	}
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
		DevicePreferred: C.GANGFIT_RULE_PREFERRED,
		DeviceRequired:  C.GANGFIT_RULE_REQUIRED,
	}
	trusts = map[DeviceTrust]C.uint32_t{
		TrustUnenforced: C.GANGFIT_TRUST_UNENFORCED,
		TrustStale:      C.GANGFIT_TRUST_STALE,
		TrustNotReady:   C.GANGFIT_TRUST_NOT_READY,
	}
	verdicts = map[Verdict]C.uint32_t{
		Placed:     C.GANGFIT_PLACED,
		Infeasible: C.GANGFIT_INFEASIBLE,
		Undecided:  C.GANGFIT_UNDECIDED,
		Waiting:    C.GANGFIT_WAITING,
	}
)

// enum gives the constant for a name. The empty name is 0, the default of every enum.
func enum[T ~string](e *encoder, constants map[T]C.uint32_t, name T) C.uint32_t {
	constant, known := constants[name]
	if !known && name != "" {
		e.refuse("%q is no %T", name, name)
	}
	return constant
}

// table is the string table so far. It stays valid when more is appended.
func (e *encoder) table() C.gangfit_text {
	return C.gangfit_text{data: (*C.char)(arrayOf(e.text).data), size: C.size_t(len(e.text))}
}

// str appends without looking for an equal string: hashing costs more than the copy saves.
func (e *encoder) str(s string) C.gangfit_string {
	offset := len(e.text)
	if uint64(offset)+uint64(len(s)) > math.MaxUint32 {
		e.refuse("the strings of one call are past the limit of 4 GiB")
		return C.gangfit_string{}
	}
	e.text = append(e.text, s...)
	return C.gangfit_string{offset: C.uint32_t(offset), size: C.uint32_t(len(s))}
}

func (e *encoder) nameRange(names []string) C.gangfit_range {
	for _, name := range names {
		e.names = append(e.names, e.str(name))
	}
	return last(e.names, len(names))
}

func (e *encoder) nameArray(names []string) C.gangfit_array {
	first := e.nameRange(names).first
	return arrayOf(e.names[first:])
}

func (e *encoder) labelRange(labels map[string]string) C.gangfit_range {
	for key, value := range labels {
		e.labels = append(e.labels, C.gangfit_label{key: e.str(key), value: e.str(value)})
	}
	return last(e.labels, len(labels))
}

func (e *encoder) amountRange(amounts Resources) C.gangfit_range {
	for name, value := range amounts {
		e.amounts = append(e.amounts, C.gangfit_amount{resource: e.str(name), value: C.int64_t(value)})
	}
	return last(e.amounts, len(amounts))
}

// document appends a value as JSON.
func (e *encoder) document(name string, value any) C.gangfit_string {
	document, err := json.Marshal(value)
	if err != nil {
		e.refuse("%s: %v", name, err)
	}
	// Package json replaces bad bytes, and would so change a name unnoticed.
	if bytes.Contains(bytes.ReplaceAll(document, []byte(`\\`), nil), []byte(`\ufffd`)) {
		e.refuse("%s: a string is not UTF-8", name)
	}
	return e.str(string(document))
}

func (e *encoder) deviceRange(devices []Device) C.gangfit_range {
	for i := range devices {
		device := &devices[i]
		record := C.gangfit_device{
			id:         e.str(device.ID),
			resource:   e.str(device.Resource),
			domain:     e.str(device.Domain),
			fabrics:    e.nameRange(device.Fabrics),
			model:      e.str(device.Model),
			memory:     C.int64_t(device.Memory),
			slots:      C.int32_t(device.Slots),
			partitions: e.str(device.Partitions),
			templates:  e.str(device.Templates),
		}
		if device.Unhealthy {
			record.flags = C.GANGFIT_DEVICE_UNHEALTHY
		}
		e.devices = append(e.devices, record)
	}
	return last(e.devices, len(devices))
}

func (e *encoder) linkRange(links []DeviceLink) C.gangfit_range {
	for _, link := range links {
		e.links = append(e.links, C.gangfit_link{
			a: e.str(link.A), b: e.str(link.B), score: C.int32_t(link.Score),
		})
	}
	return last(e.links, len(links))
}

func (e *encoder) useRange(uses []DeviceUse) C.gangfit_range {
	for _, use := range uses {
		record := C.gangfit_device_use{id: e.str(use.ID), template_name: e.str(use.Template)}
		if use.Start != nil {
			record.start, record.flags = C.int32_t(*use.Start), C.GANGFIT_USE_HAS_START
		}
		e.uses = append(e.uses, record)
	}
	return last(e.uses, len(uses))
}

func (e *encoder) node(node *Node) {
	for _, taint := range node.Taints {
		e.taints = append(e.taints, C.gangfit_taint{
			key: e.str(taint.Key), value: e.str(taint.Value), effect: enum(e, effects, taint.Effect),
		})
	}
	for resource, trust := range node.DeviceTrust {
		e.trusts = append(e.trusts, C.gangfit_device_trust{resource: e.str(resource), trust: enum(e, trusts, trust)})
	}
	record := C.gangfit_node{
		name:             e.str(node.Name),
		labels:           e.labelRange(node.Labels),
		allocatable:      e.amountRange(node.Allocatable),
		used:             e.amountRange(node.Used),
		taints:           last(e.taints, len(node.Taints)),
		devices:          e.deviceRange(node.Devices),
		links:            e.linkRange(node.Links),
		device_trust:     last(e.trusts, len(node.DeviceTrust)),
		uid:              e.str(node.UID),
		resource_version: e.str(node.ResourceVersion),
		pool:             e.str(node.Pool),
	}
	if node.Unschedulable {
		record.flags = C.GANGFIT_NODE_UNSCHEDULABLE
	}
	e.nodes = append(e.nodes, record)
}

func (e *encoder) pod(pod *Pod) {
	record := C.gangfit_pod{
		name:     e.str(pod.Name),
		node:     e.str(pod.Node),
		requests: e.amountRange(pod.Requests),
		gang:     e.str(pod.Gang),
		group:    e.str(pod.Group),
		index:    C.int32_t(pod.Index),
		state:    enum(e, podStates, pod.State),
		devices:  e.useRange(pod.Devices),
		shares:   e.shareRange(pod.Shares),
		priority: C.int32_t(pod.Priority),
		queue:    e.str(pod.Queue),
		pool:     e.str(pod.Pool),
		started:  C.int64_t(pod.Started),
	}
	if pod.NotPreemptible {
		record.flags |= C.GANGFIT_POD_NOT_PREEMPTIBLE
	}
	if pod.Permanent {
		record.flags |= C.GANGFIT_POD_PERMANENT
	}
	if pod.Guest {
		record.flags |= C.GANGFIT_POD_GUEST
	}
	if pod.EvictionCost != nil {
		record.flags |= C.GANGFIT_POD_HAS_EVICTION_COST
		record.eviction_cost = C.int32_t(*pod.EvictionCost)
	}
	e.pods = append(e.pods, record)
}

// nanos is 0 for the zero time. Unlike UnixNano, it cannot wrap.
func nanos(t time.Time) C.int64_t {
	if t.IsZero() {
		return 0
	}
	return C.int64_t(t.Sub(time.Unix(0, 0)))
}

func (e *encoder) hold(hold *Hold) {
	record := C.gangfit_hold{gang: e.str(hold.Gang), nodes: e.nameRange(hold.Nodes), until_ns: nanos(hold.Until), priority: C.int32_t(hold.Priority)}
	if hold.Closed {
		record.flags = C.GANGFIT_HOLD_CLOSED
	}
	e.holds = append(e.holds, record)
}

func (e *encoder) changes(changes *Changes) C.gangfit_changes {
	for i := range changes.Holds {
		e.hold(&changes.Holds[i])
	}
	for i := range changes.Nodes {
		e.node(&changes.Nodes[i])
	}
	for i := range changes.Pods {
		e.pod(&changes.Pods[i])
	}
	for i := range changes.Gangs {
		first := len(e.groups)
		e.group(&changes.Gangs[i], first, 0, 1)
		e.gangs = append(e.gangs, last(e.groups, len(e.groups)-first))
	}
	message := C.gangfit_changes{
		gangs:         arrayOf(e.gangs),
		groups:        arrayOf(e.groups),
		removed_gangs: e.nameArray(changes.RemovedGangs),
		holds:         arrayOf(e.holds),
		removed_holds: e.nameArray(changes.RemovedHolds),
		now_ns:        nanos(changes.Now),
		size:          C.sizeof_gangfit_changes,
		nodes:         arrayOf(e.nodes),
		pods:          arrayOf(e.pods),
		removed_nodes: e.nameArray(changes.RemovedNodes),
		removed_pods:  e.nameArray(changes.RemovedPods),
		labels:        arrayOf(e.labels),
		amounts:       arrayOf(e.amounts),
		taints:        arrayOf(e.taints),
		device_trust:  arrayOf(e.trusts),
		devices:       arrayOf(e.devices),
		fabrics:       arrayOf(e.names),
		shares:        arrayOf(e.shares),
		values:        arrayOf(e.names),
		sharing_json:  e.tablesAndMix(changes),
		links:         arrayOf(e.links),
		device_uses:   arrayOf(e.uses),
	}
	if changes.Topologies != nil {
		message.topologies_json = e.document("topologies", map[string]any{"format": "gangfit/v1", "topologies": changes.Topologies})
	}
	if changes.DeviceSettings != nil {
		message.device_settings_json = e.document("device settings", changes.DeviceSettings)
	}

	message.strings = e.table()
	return message
}

func (e *encoder) termRange(terms []AffinityTerm) C.gangfit_range {
	for _, term := range terms {
		for _, requirement := range term {
			e.requirements = append(e.requirements, C.gangfit_requirement{
				key:    e.str(requirement.Key),
				values: e.nameRange(requirement.Values),
				op:     enum(e, labelOperators, requirement.Operator),
			})
		}
		e.terms = append(e.terms, C.gangfit_term{requirements: last(e.requirements, len(term))})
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

func (e *encoder) options(options *PlaceOptions) C.gangfit_options {
	for _, mask := range options.Masks {
		record := C.gangfit_mask{group: e.str(mask.Group), deny: e.nameRange(mask.Deny)}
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
	return C.gangfit_options{
		size:         C.sizeof_gangfit_options,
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

func (e *encoder) plan(plan *Plan) C.gangfit_plan {
	for _, pod := range plan.Pods {
		e.placed = append(e.placed, C.gangfit_placed_pod{
			group: e.str(pod.Group), node: e.str(pod.Node), index: C.int32_t(pod.Index),
			devices: e.useRange(pod.Devices),
		})
	}
	for _, entry := range plan.Cost {
		e.cost = append(e.cost, C.int64_t(entry))
	}
	for _, eviction := range plan.Evictions {
		e.evictions = append(e.evictions, C.gangfit_eviction{pod: e.str(eviction.Pod), node: e.str(eviction.Node)})
	}
	if plan.Hold != nil {
		e.hold(plan.Hold)
	}
	message := C.gangfit_plan{
		holds:       arrayOf(e.holds),
		values:      arrayOf(e.names),
		size:        C.sizeof_gangfit_plan,
		pods:        arrayOf(e.placed),
		device_uses: arrayOf(e.uses),
		cost:        arrayOf(e.cost),
		evictions:   arrayOf(e.evictions),
		gang:        e.str(plan.Gang),
		verdict:     enum(e, verdicts, plan.Verdict),
		lacking:     C.int64_t(plan.Lacking),
		work:        C.int64_t(plan.Work),
		score:       C.double(plan.Score),
	}
	if plan.Optimal {
		message.flags |= C.GANGFIT_PLAN_OPTIMAL
	}
	if plan.Guest {
		message.flags |= C.GANGFIT_PLAN_GUEST
	}
	message.strings = e.table()
	return message
}
