package gangfit

// #include "capi/gangfit.h"
import "C"

import "fmt"

var sharePolicies = map[SharePolicy]C.uint32_t{
	PolicyLeastFragmentation: C.GANGFIT_POLICY_LEAST_FRAGMENTATION,
	PolicyBinpack:            C.GANGFIT_POLICY_BINPACK,
	PolicySpread:             C.GANGFIT_POLICY_SPREAD,
}

func (e *encoder) shareRange(shares []Share) C.gangfit_range {
	for i := range shares {
		share := &shares[i]
		record := C.gangfit_share{
			resource:    e.str(share.Resource),
			profile:     e.str(share.Profile),
			count:       C.int32_t(share.Count),
			cores:       C.int32_t(share.Cores),
			models:      e.nameRange(share.Models),
			deny_models: e.nameRange(share.DenyModels),
			ids:         e.nameRange(share.IDs),
			deny_ids:    e.nameRange(share.DenyIDs),
		}
		if share.Memory != nil {
			record.flags |= C.GANGFIT_SHARE_HAS_MEMORY
			record.memory = C.int64_t(*share.Memory)
		}
		if share.MemoryPercent != nil {
			record.flags |= C.GANGFIT_SHARE_HAS_MEMORY_PERCENT
			record.memory_percent = C.int32_t(*share.MemoryPercent)
		}
		e.shares = append(e.shares, record)
	}
	return last(e.shares, len(shares))
}

func (e *encoder) tablesAndMix(changes *Changes) C.gangfit_string {
	if len(changes.PartitionTables)+len(changes.TemplateTables) == 0 && changes.Mix == nil {
		return C.gangfit_string{}
	}
	scenario := map[string]any{
		"format": "gangfit/v1", "partitionTables": changes.PartitionTables, "templateTables": changes.TemplateTables,
	}
	if changes.Mix != nil {
		mix := []any{}
		for _, entry := range changes.Mix {
			if entry.Pods == 0 {
				entry.Pods = 1
			}
			mix = append(mix, map[string]any{
				"share": entry.Share, "cpu": fmt.Sprintf("%dm", entry.CPU), "memory": entry.Memory, "pods": entry.Pods,
			})
		}
		scenario["mix"] = mix
	}
	return e.document("sharing", scenario)
}
