package allocationtest_test

// The code that docs/allocation.md shows.

import (
	"testing"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/allocation"
	"github.com/gangfit/gangfit/capi/go/allocation/allocationtest"
)

func TestConformance(t *testing.T) {
	allocationtest.Run(t, func(*testing.T) allocationtest.Backend {
		adapter := allocation.NewMemory(gangfit.DeviceProvider{Name: "vendor", Resources: []string{"gpu"}})
		return allocationtest.Backend{
			Adapter: adapter,
			Facts:   gangfit.InventoryUpdate{Provider: "vendor", Node: "n0"},
			Devices: []string{"gpu0", "gpu1", "gpu2", "gpu3"},
			Start:   func(handoff allocation.Handoff) error { return adapter.Observe(handoff.Assignment) },
			Restart: func() allocation.Adapter { return adapter },
		}
	})
}
