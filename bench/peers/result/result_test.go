package result

import (
	"testing"
	"time"

	"github.com/gangfit/gangfit/bench/peers/fleet"
)

func TestCompareCountsMissedAndWorsePlacements(t *testing.T) {
	// Two racks of one block cost less than two blocks, and more than one rack.
	ours := Side{Times: []time.Duration{9, 1, 5}, Placements: []fleet.Placement{{0, 16}, {0, 16}, nil}}
	peer := Side{Times: []time.Duration{20, 30}, Placements: []fleet.Placement{{0, 512}, {0, 1}, {0, 1}}}
	want := Row{OursNs: 5, OursP99Ns: 9, PeerNs: 20, PeerP99Ns: 30, OursRacks: 2, PeerRacks: 4.0 / 3, OursMissed: 1, Samples: 2, Worse: 2}
	if got := (Row{}).Compare(fleet.Spill128, ours, peer); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
