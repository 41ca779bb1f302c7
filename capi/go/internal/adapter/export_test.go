package adapter

import (
	"fmt"
	"maps"
	"slices"
)

const (
	MaxMisses       = maxMisses
	ForgetMissAfter = forgetMissAfter
)

func (p *Planner) RememberedJobs() int { return len(p.histories) }

// ConfigFaults returns the messages of the faults that are present.
func (p *Planner) ConfigFaults() string {
	return fmt.Sprint(slices.Sorted(maps.Keys(p.faults.byMessage)))
}

func (c *Cycle) ReloadAfterError() { c.reloadAfterError() }
