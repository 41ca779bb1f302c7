package gangfit

// #include "capi/gangfit.h"
import "C"

import (
	"encoding/json"
	"fmt"
	"time"
	"unsafe"
)

// recordsOf views an array of the library's. An installed library may be newer and have longer records,
// which are then copied.
func recordsOf[T any](array C.gangfit_array) []T {
	var record T
	if array.count == 0 || uintptr(array.stride) == unsafe.Sizeof(record) {
		return unsafe.Slice((*T)(array.data), array.count)
	}
	records := make([]T, array.count)
	for i := range records {
		records[i] = *(*T)(unsafe.Add(array.data, i*int(array.stride)))
	}
	return records
}

// within returns the records of a range. Its capacity keeps an append from overwriting the next range.
func within[T any](records []T, r C.gangfit_range) []T {
	if r.count == 0 {
		return nil
	}
	return records[r.first : r.first+r.count : r.first+r.count]
}

// A stringTable is one copy of a message's strings, which all the names decoded from it share.
type stringTable string

func tableOf(text C.gangfit_text) stringTable {
	return stringTable(unsafe.Slice((*byte)(unsafe.Pointer(text.data)), text.size))
}

func (t stringTable) str(s C.gangfit_string) string { return string(t[s.offset : s.offset+s.size]) }

// decodeAll converts each record of an array, and returns nil for none.
func decodeAll[Record, T any](array C.gangfit_array, convert func(*Record) T) []T {
	if array.count == 0 {
		return nil
	}
	records := recordsOf[Record](array)
	values := make([]T, len(records))
	for i := range records {
		values[i] = convert(&records[i])
	}
	return values
}

func (t stringTable) names(array C.gangfit_array) []string {
	return decodeAll(array, func(name *C.gangfit_string) string { return t.str(*name) })
}

func (t stringTable) uses(array C.gangfit_array) []DeviceUse {
	return decodeAll(array, func(record *C.gangfit_device_use) DeviceUse {
		use := DeviceUse{
			ID: t.str(record.id), Template: t.str(record.template_name),
			Request: t.str(record.request), SharedClaim: t.str(record.shared_claim),
		}
		if record.flags&C.GANGFIT_USE_HAS_START != 0 {
			start := int32(record.start)
			use.Start = &start
		}
		return use
	})
}

func (t stringTable) evictions(array C.gangfit_array) []Eviction {
	return decodeAll(array, func(record *C.gangfit_eviction) Eviction {
		return Eviction{t.str(record.pod), t.str(record.node), EvictionReason(t.str(record.reason))}
	})
}

// hold converts an array of at most one hold, whose nodes lie in values.
func (t stringTable) hold(holds, values C.gangfit_array) *Hold {
	if holds.count == 0 {
		return nil
	}
	record := &recordsOf[C.gangfit_hold](holds)[0]
	return &Hold{
		Gang: t.str(record.gang), Priority: int32(record.priority), Nodes: within(t.names(values), record.nodes),
		Until: time.Unix(0, int64(record.until_ns)).UTC(), Closed: record.flags&C.GANGFIT_HOLD_CLOSED != 0,
		Pool: t.str(record.pool),
	}
}

// decodePlan converts a plan, given its table.
func decodePlan(message *C.gangfit_plan, table stringTable) (Plan, error) {
	str := table.str
	plan := Plan{
		Gang:    str(message.gang),
		Verdict: Undecided,
		Lacking: int(message.lacking),
		Work:    int64(message.work),
		Optimal: message.flags&C.GANGFIT_PLAN_OPTIMAL != 0,
		Guest:   message.flags&C.GANGFIT_PLAN_GUEST != 0,
		Cost:    append([]int64(nil), recordsOf[int64](message.cost)...),
		Score:   float64(message.score),
		Reason:  Reason(str(message.reason)),
		Message: str(message.message),

		Evictions: table.evictions(message.evictions),
		Hold:      table.hold(message.holds, message.values),
	}
	if pods := recordsOf[C.gangfit_placed_pod](message.pods); len(pods) > 0 {
		plan.Pods = make([]PlacedPod, len(pods))
		uses := table.uses(message.device_uses)
		for i := range pods {
			pod, placed := &pods[i], &plan.Pods[i]
			placed.Group, placed.Index, placed.Node = str(pod.group), int32(pod.index), str(pod.node)
			placed.Devices = within(uses, pod.devices)
		}
	}
	switch message.verdict {
	case C.GANGFIT_WAITING:
		plan.Verdict = Waiting
	case C.GANGFIT_PLACED:
		plan.Verdict = Placed
	case C.GANGFIT_INFEASIBLE:
		var explanation struct {
			Blocker Blocker `json:"blocker"`
		}
		if err := decodeJSON([]byte(str(message.explanation_json)), &explanation); err != nil {
			return Plan{}, err
		}
		plan.Verdict, plan.Blocker = Infeasible, explanation.Blocker
	}
	return plan, nil
}

// takeJSON copies and frees a document.
func takeJSON(document *C.char) []byte {
	defer C.gangfit_json_free(document)
	return []byte(C.GoString(document))
}

func decodeJSON(document []byte, value any) error {
	if err := json.Unmarshal(document, value); err != nil {
		return fmt.Errorf("%w: %v", ErrInternal, err)
	}
	return nil
}
