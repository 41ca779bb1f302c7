package main

import (
	"encoding/xml"
	"strings"
	"testing"

	"github.com/gangfit/gangfit/bench/peers/result"
)

var rows = []result.Row{
	{Peer: "kueue", Gang: "rack8", Nodes: 5120, OursNs: 10_000, PeerNs: 990_000, Worse: 2},
	{Peer: "volcano", Gang: "nested18", Nodes: 5000, OursNs: 1e9, PeerNs: 120e9, PluginNs: 1e8, Stopped: true},
	{Peer: "kai", Gang: "plain", Nodes: 1000, OursNs: 1, PeerNs: 1, OursInstructions: 106, PeerInstructions: 100},
}

func TestTheTableSaysWhatIsMissed(t *testing.T) {
	for _, want := range []string{
		"10 µs / 990 µs", "| 99× | 100×, MISSED |", "1 s / over 120 s |  | over 120× | 50×, met |", "planning, and 900 ms",
		"+6.0% instructions (goal: at most 5%, MISSED)", "2 placements had a worse",
	} {
		if got := table(rows); !strings.Contains(got, want) {
			t.Errorf("%q is not in\n%s", want, got)
		}
	}
}

func TestAFastMissMeetsNoGoal(t *testing.T) {
	got := table([]result.Row{{Peer: "kueue", Gang: "rack8", Nodes: 5120, OursNs: 1, PeerNs: 1000, OursMissed: 1}})
	if !strings.Contains(got, "| 1000× | 100×, MISSED |") {
		t.Error(got)
	}
}

func TestTheChartLabelsEachRowThatHasAGoal(t *testing.T) {
	var svg struct {
		Texts []string `xml:"text"`
	}
	if err := xml.Unmarshal([]byte(chart(rows)), &svg); err != nil {
		t.Fatal(err)
	}
	if got := strings.Join(svg.Texts, "|"); !strings.HasSuffix(got, "kueue, rack8, 5120 nodes|99×|volcano, nested18, 5000 nodes|over 120×") {
		t.Error(got)
	}
}
