package main

import (
	"flag"
	"fmt"
	"os"
	"reflect"
	"sort"
	"strings"
	"testing"
)

var (
	seed  = flag.Int64("seed", 1, "of the simulation")
	ticks = flag.Int("ticks", 2000, "of ten simulated seconds each")
)

// mustHappen is what a run has to include for its lack of breaches to mean anything.
var mustHappen = []string{
	"done", "cancelled", "rejected", "bind failed", "node lost", "lost pod replaced", "broken job stopped",
	"evicted: Borrowed", "evicted: LowerPriority", "evicted: FairShare", "evicted: WithItsGang",
	"evicted before it ran", "budget used up", "tick with a pod waiting for room",
	"borrowed by pool away", "borrowed by pool synthetic", "fell back", "card shared",
	"queue near its limit", "barred by a limit", "nodes held", "barred by a hold",
	"round aborted", "restart with victims leaving", "restart with binds under way",
}

func TestSimulation(t *testing.T) {
	s := newSimulation(*seed)
	runCleanly(t, s, *ticks)
	t.Logf("seed %d, %d ticks:\n%s", *seed, *ticks, table(s.referee.seen))
	for _, what := range mustHappen {
		if s.referee.seen[what] == 0 {
			t.Errorf("seed %d: the run never had %q", *seed, what)
		}
	}
}

func TestScheduleFromSeveralGoroutines(t *testing.T) {
	s := newSimulation(*seed)
	s.schedule = s.race
	runCleanly(t, s, *ticks/10)
	if s.referee.seen["evicted"] == 0 {
		t.Errorf("seed %d: nothing was evicted", *seed)
	}
}

func TestSeedRepeatsARun(t *testing.T) {
	first, second := newSimulation(*seed), newSimulation(*seed)
	runCleanly(t, first, 100)
	runCleanly(t, second, 100)
	if !reflect.DeepEqual(first.referee.seen, second.referee.seen) {
		t.Errorf("seed %d gave\n%sand then\n%s", *seed, table(first.referee.seen), table(second.referee.seen))
	}
}

func TestManualShowsTheDemonstration(t *testing.T) {
	var out strings.Builder
	if err := demonstrate(&out); err != nil {
		t.Fatal(err)
	}
	manual, err := os.ReadFile("../../docs/batch.md")
	if err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(string(manual), "```\n"+out.String()+"```\n") {
		t.Errorf("docs/batch.md does not show this output:\n%s", &out)
	}
}

func runCleanly(t *testing.T, s *simulation, ticks int) {
	t.Helper()
	err := s.run(ticks)
	for broken, count := range s.referee.breaches {
		t.Errorf("seed %d: %s, %d times; first on %s", *seed, broken, count, s.referee.first[broken])
	}
	if err != nil {
		t.Fatalf("seed %d: %v", *seed, err)
	}
}

func table[Name ~string](counts map[Name]int) string {
	var lines []string
	for name, count := range counts {
		lines = append(lines, fmt.Sprintf("%-34s %7d\n", name, count))
	}
	sort.Strings(lines)
	return strings.Join(lines, "")
}
