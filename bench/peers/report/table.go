package main

import (
	"fmt"
	"strings"

	"github.com/gangfit/gangfit/bench/peers/result"
)

type work struct {
	peer, gang string
	nodes      int
}

// How many times as fast gangfit should be. Opening a session and KAI's whole session have no goal, since the hosts'
// own work bounds them.
var goals = map[work]float64{
	{"kueue", "rack8", 5120}: 100, {"kueue", "rack8", 65536}: 1000,
	{"kueue", "spill128", 5120}: 100, {"kueue", "spill128", 65536}: 1000,
	{"kueue", "slices128", 5120}: 100, {"kueue", "slices128", 65536}: 1000,
	{"kueue", "headed128", 5120}: 100, {"kueue", "headed128", 65536}: 1000,
	{"kueue", "block1024", 5120}: 30, {"kueue", "block1024", 65536}: 300,
	{"kueue", "NewShape", 5120}:   100,
	{"volcano", "nested18", 5000}: 50,
}

// The most instructions that the plugin may add to a session that has no topology rule, in percent.
const mostOverhead = 5

func goalOf(row result.Row) float64 { return goals[work{row.Peer, row.Gang, row.Nodes}] }

func ratio(row result.Row) float64 { return float64(row.PeerNs) / float64(row.OursNs) }

// isMet counts no speed that was bought by placing fewer gangs.
func isMet(row result.Row) bool { return ratio(row) >= goalOf(row) && row.OursMissed <= row.PeerMissed }

func spellRatio(row result.Row) string {
	text := fmt.Sprintf("%.0f×", ratio(row))
	if ratio(row) < 10 {
		text = fmt.Sprintf("%.1f×", ratio(row))
	}
	if row.Stopped {
		return "over " + text
	}
	return text
}

func spellTime(ns int64) string {
	amount, units := float64(ns)/1000, []string{"µs", "ms", "s"}
	for ; amount >= 999.5 && len(units) > 1; units = units[1:] {
		amount /= 1000
	}
	return fmt.Sprintf("%.3g %s", amount, units[0])
}

// spellTail is empty where the samples are too few for a 99th percentile.
func spellTail(row result.Row) string {
	if row.Samples < 100 {
		return ""
	}
	return spellTime(row.OursP99Ns) + " / " + spellTime(row.PeerP99Ns)
}

func verdict(holds bool) string {
	if holds {
		return "met"
	}
	return "MISSED"
}

// table has ours first in each pair, and under it what does not fit a column.
func table(rows []result.Row) string {
	var text, notes strings.Builder
	text.WriteString("| Peer | Work | Nodes | Samples | Median | p99 | Faster | Goal | Racks | Missed | MiB |\n")
	text.WriteString("|---|---|--:|--:|--:|--:|--:|---|--:|--:|--:|\n")
	worse := 0
	for i, row := range rows {
		goal, racks, peerTime := "", "", spellTime(row.PeerNs)
		if row.Stopped {
			peerTime = "over " + peerTime
		}
		if least := goalOf(row); least > 0 {
			goal = fmt.Sprintf("%.0f×, %s", least, verdict(isMet(row)))
		}
		if row.OursRacks+row.PeerRacks > 0 {
			racks = fmt.Sprintf("%.1f / %.1f", row.OursRacks, row.PeerRacks)
		}
		fmt.Fprintf(&text, "| %s | `%s` | %d | %d | %s / %s | %s | %s | %s | %s | %d / %d | %d / %d |\n",
			row.Peer, row.Gang, row.Nodes, row.Samples, spellTime(row.OursNs), peerTime, spellTail(row),
			spellRatio(row), goal, racks, row.OursMissed, row.PeerMissed, row.OursBytes>>20, row.PeerBytes>>20)
		if i == 0 || rows[i-1].Peer != row.Peer {
			fmt.Fprintf(&notes, "- %s ran with %s.\n", row.Peer, row.BestCase)
		}
		notes.WriteString(notesOn(row))
		worse += row.Worse
	}
	return fmt.Sprintf("%s\nIn each pair, gangfit is first.\n\n%s- %d placements had a worse locality cost than the peer's (goal: 0, %s).\n",
		&text, &notes, worse, verdict(worse == 0))
}

func notesOn(row result.Row) (notes string) {
	if row.Stopped {
		notes += fmt.Sprintf("- %s was stopped on `%s`, so its time is a lower bound.\n", row.Peer, row.Gang)
	}
	if row.PluginNs > 0 {
		notes += fmt.Sprintf("- Of %s's `%s` session with gangfit, %s is the plugin's syncing and planning, and %s the rest.\n",
			row.Peer, row.Gang, spellTime(row.PluginNs), spellTime(row.OursNs-row.PluginNs))
	}
	if row.PeerInstructions > 0 {
		overhead := 100 * (float64(row.OursInstructions)/float64(row.PeerInstructions) - 1)
		notes += fmt.Sprintf("- With gangfit, %s's `%s` session has %+.1f%% instructions (goal: at most %d%%, %s).\n",
			row.Peer, row.Gang, overhead, mostOverhead, verdict(overhead <= mostOverhead && row.OursMissed <= row.PeerMissed))
	}
	return notes
}
