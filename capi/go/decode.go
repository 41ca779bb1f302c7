package gangfit

// #include "capi/gangfit.h"
import "C"

import (
	"encoding/json"
	"fmt"
	"time"
	"unsafe"
)

// recordsOf views an array of the library's. Its stride is ours, as both are compiled together.
func recordsOf[T any](array C.gangfit_array) []T {
	return unsafe.Slice((*T)(array.data), array.count)
}

// takePlan converts and frees a plan. All its names share one copy of the string table.
func takePlan(message *C.gangfit_plan) (Plan, error) {
	defer C.gangfit_plan_free(message)
	table := string(unsafe.Slice((*byte)(unsafe.Pointer(message.strings.data)), message.strings.size))
	str := func(s C.gangfit_string) string { return table[s.offset : s.offset+s.size] }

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
	}
	if pods := recordsOf[C.gangfit_placed_pod](message.pods); len(pods) > 0 {
		plan.Pods = make([]PlacedPod, len(pods))
		records := recordsOf[C.gangfit_device_use](message.device_uses)
		uses := make([]DeviceUse, len(records))
		for i, use := range records {
			uses[i] = DeviceUse{ID: str(use.id), Template: str(use.template_name)}
			if use.flags&C.GANGFIT_USE_HAS_START != 0 {
				start := int32(use.start)
				uses[i].Start = &start
			}
		}
		for i := range pods {
			pod := &pods[i]
			placed := &plan.Pods[i]
			placed.Group, placed.Index, placed.Node = str(pod.group), int32(pod.index), str(pod.node)
			if first, end := pod.devices.first, pod.devices.first+pod.devices.count; first < end {
				// The capacity keeps an append from overwriting the next pod's.
				placed.Devices = uses[first:end:end]
			}
		}
	}
	for _, eviction := range recordsOf[C.gangfit_eviction](message.evictions) {
		plan.Evictions = append(plan.Evictions, Eviction{str(eviction.pod), str(eviction.node), EvictionReason(str(eviction.reason))})
	}
	for _, hold := range recordsOf[C.gangfit_hold](message.holds) {
		plan.Hold = &Hold{Gang: str(hold.gang), Priority: int32(hold.priority), Until: time.Unix(0, int64(hold.until_ns)).UTC(),
			Closed: hold.flags&C.GANGFIT_HOLD_CLOSED != 0}
		for _, node := range recordsOf[C.gangfit_string](message.values)[hold.nodes.first:][:hold.nodes.count] {
			plan.Hold.Nodes = append(plan.Hold.Nodes, str(node))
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
