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
// messages cross by value, to small C functions such as those in cluster.go and session.go.
type encoder struct {
	err error // the first fault; the messages are then not to be used

	text         []byte
	names        []C.gangfit_string
	labels       []C.gangfit_label
	amounts      []C.gangfit_amount
	taints       []C.gangfit_taint
	devices      []C.gangfit_device
	links        []C.gangfit_device_link
	uses         []C.gangfit_device_use
	trusts       []C.gangfit_device_trust
	shares       []C.gangfit_share
	nodes        []C.gangfit_node
	pods         []C.gangfit_pod
	groups       []C.gangfit_group
	terms        []C.gangfit_affinity_term
	requirements []C.gangfit_label_requirement
	tolerations  []C.gangfit_toleration
	masks        []C.gangfit_node_mask
	placed       []C.gangfit_placed_pod
	cost         []C.int64_t
	gangs        []C.gangfit_range
	fallbacks    []C.gangfit_fallback
	candidates   []C.gangfit_candidate
	evictions    []C.gangfit_eviction
	holds        []C.gangfit_hold
	budgets      []C.gangfit_disruption_budget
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
		holds: e.holds[:0], budgets: e.budgets[:0],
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

var effects = map[TaintEffect]C.uint32_t{
	EffectNoSchedule:       C.GANGFIT_EFFECT_NO_SCHEDULE,
	EffectPreferNoSchedule: C.GANGFIT_EFFECT_PREFER_NO_SCHEDULE,
	EffectNoExecute:        C.GANGFIT_EFFECT_NO_EXECUTE,
}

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

// wholeText appends a string that crosses on its own, and not as part of a message.
func (e *encoder) wholeText(s string) C.gangfit_text {
	size := e.str(s).size
	return C.gangfit_text{data: (*C.char)(arrayOf(e.text[len(e.text)-int(size):]).data), size: C.size_t(size)}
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

func (e *encoder) useRange(uses []DeviceUse) C.gangfit_range {
	for _, use := range uses {
		record := C.gangfit_device_use{
			id: e.str(use.ID), template_name: e.str(use.Template),
			request: e.str(use.Request), shared_claim: e.str(use.SharedClaim),
		}
		if use.Start != nil {
			record.start, record.flags = C.int32_t(*use.Start), C.GANGFIT_USE_HAS_START
		}
		e.uses = append(e.uses, record)
	}
	return last(e.uses, len(uses))
}

// nanos is 0 for the zero time. Unlike UnixNano, it cannot wrap.
func nanos(t time.Time) C.int64_t {
	if t.IsZero() {
		return 0
	}
	return C.int64_t(t.Sub(time.Unix(0, 0)))
}

func (e *encoder) hold(hold *Hold) {
	record := C.gangfit_hold{gang: e.str(hold.Gang), nodes: e.nameRange(hold.Nodes), until_ns: nanos(hold.Until),
		priority: C.int32_t(hold.Priority), pool: e.str(hold.Pool)}
	if hold.Closed {
		record.flags = C.GANGFIT_HOLD_CLOSED
	}
	e.holds = append(e.holds, record)
}
