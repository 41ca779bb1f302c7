package gangfit

// #include "capi/gangfit.h"
import "C"

import (
	"encoding/json"
	"strconv"
	"strings"
)

// takeRound converts and frees a round.
func takeRound(message *C.gangfit_round) (round Round, err error) {
	defer C.gangfit_round_free(message)
	for _, record := range recordsOf[C.gangfit_pool_plan](message.plans) {
		table := tableOf(record.plan.strings)
		plan, err := decodePlan(record.plan, table)
		if err != nil {
			return Round{}, err
		}
		round.Gangs = append(round.Gangs, PoolPlan{
			Plan: plan, Pool: table.str(record.pool), Priority: int32(record.priority), Borrowed: int(record.borrowed),
			NeedsReleasing: record.flags&C.GANGFIT_POOL_PLAN_NEEDS_RELEASING != 0,
			EarlierHold:    table.hold(record.earlier_holds, record.plan.values),
		})
	}
	table := tableOf(message.strings)
	round.Faults = decodeAll(message.faults, func(fault *C.gangfit_round_fault) RoundFault {
		return RoundFault{FaultKind(table.str(fault.kind)), table.str(fault.name), table.str(fault.message)}
	})
	round.Pools, err = decodeUsage([]byte(table.str(message.usage_json)))
	return round, err
}

func decodeUsage(document []byte) (pools []PoolUsage, err error) {
	var answer struct {
		Pools []struct {
			Name   string
			Size   resourcesJSON
			Queues []struct {
				Name                string
				Used                resourcesJSON
				Cost, Demand, Share float64
			}
		}
	}
	if err := decodeJSON(document, &answer); err != nil {
		return nil, err
	}
	for _, pool := range answer.Pools {
		usage := PoolUsage{Pool: pool.Name, Size: Resources(pool.Size)}
		for _, queue := range pool.Queues {
			usage.Queues = append(usage.Queues, QueueUsage{queue.Name, Resources(queue.Used), queue.Cost, queue.Demand, queue.Share})
		}
		pools = append(pools, usage)
	}
	return pools, nil
}

// resourcesJSON reads amounts as a scenario has them: cpu is in whole units, or like "1500m".
type resourcesJSON Resources

func (r *resourcesJSON) UnmarshalJSON(document []byte) error {
	var spelt map[string]json.RawMessage
	if err := json.Unmarshal(document, &spelt); err != nil {
		return err
	}
	*r = resourcesJSON{}
	for name, text := range spelt {
		amount, err := strconv.ParseInt(strings.Trim(string(text), `"m`), 10, 64)
		if err != nil {
			return err
		}
		if name == "cpu" && text[0] != '"' {
			amount *= 1000
		}
		(*r)[name] = amount
	}
	return nil
}
