// Package result is what a comparison measures, and its form in compare.json.
package result

import (
	"encoding/json"
	"os"
	"slices"
	"time"

	"github.com/gangfit/gangfit/bench/peers/fleet"
)

// Patience is how long a peer's run may take.
const Patience = 2 * time.Minute

// A Row compares one piece of work. Times are medians, racks are means over the placed gangs, and a
// missed gang is one that was not placed.
type Row struct {
	Peer  string `json:"peer"`
	Gang  string `json:"gang"`
	Nodes int    `json:"nodes"`

	OursNs     int64   `json:"ours_ns"`
	PeerNs     int64   `json:"peer_ns"`
	OursP99Ns  int64   `json:"ours_p99_ns"`
	PeerP99Ns  int64   `json:"peer_p99_ns"`
	OursRacks  float64 `json:"ours_racks"`
	PeerRacks  float64 `json:"peer_racks"`
	OursMissed int     `json:"ours_missed"`
	PeerMissed int     `json:"peer_missed"`
	OursBytes  int64   `json:"ours_bytes"`
	PeerBytes  int64   `json:"peer_bytes"`

	Samples  int    `json:"samples"`   // of the side that has fewer
	BestCase string `json:"best_case"` // how the peer was set up
	// The peer ran out of [Patience], so its time is a lower bound, and its racks are of the gangs until then.
	Stopped bool `json:"peer_stopped"`
	// Placements of a gang with a preference that cost more than the peer's on the same state.
	Worse int `json:"ours_worse"`

	// Of sessions only.
	PluginNs         int64 `json:"plugin_ns,omitempty"` // the part of OursNs that gangfit's own metrics count
	OursInstructions int64 `json:"ours_instructions,omitempty"`
	PeerInstructions int64 `json:"peer_instructions,omitempty"`
}

// A Side collects what one contestant did.
type Side struct {
	Times      []time.Duration
	Placements []fleet.Placement
	Bytes      int64
}

// Percentile is by nearest rank.
func Percentile(times []time.Duration, percent int) int64 {
	return int64(slices.Sorted(slices.Values(times))[(len(times)*percent+99)/100-1])
}

func (s Side) racksAndMissed() (racks float64, missed int) {
	for _, placement := range s.Placements {
		racks += float64(placement.Domains(fleet.Rack))
		if len(placement) == 0 {
			missed++
		}
	}
	return racks / float64(max(1, len(s.Placements)-missed)), missed
}

// Compare fills in the figures. If the gang has a preference, the sides must have met the same states in turn.
func (r Row) Compare(gang fleet.Gang, ours, peer Side) Row {
	r.OursNs, r.OursP99Ns, r.OursBytes = Percentile(ours.Times, 50), Percentile(ours.Times, 99), ours.Bytes
	r.PeerNs, r.PeerP99Ns, r.PeerBytes = Percentile(peer.Times, 50), Percentile(peer.Times, 99), peer.Bytes
	r.OursRacks, r.OursMissed = ours.racksAndMissed()
	r.PeerRacks, r.PeerMissed = peer.racksAndMissed()
	r.Samples = min(len(ours.Times), len(peer.Times))
	for i := range min(len(ours.Placements), len(peer.Placements)) {
		own, other := ours.Placements[i], peer.Placements[i]
		if gang.Preferred != "" && len(other) > 0 && (len(own) == 0 || slices.Compare(gang.Cost(own), gang.Cost(other)) > 0) {
			r.Worse++
		}
	}
	return r
}

// Print writes rows to standard output, for the report to read.
func Print(rows []Row) error { return json.NewEncoder(os.Stdout).Encode(rows) }
