package adapter_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/adaptertest"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/adaptertest/fakehost"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/planning"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

func TestMissedNodesAreAvoidedUntilTheHostTakesOver(t *testing.T) {
	host := fakehost.New(t, slices.Repeat([]int64{8}, 8))
	job := fakehost.InOneRack(1)
	for i := range adapter.MaxMisses + 1 {
		cycle := host.Open()
		fakehost.WantNodes(t, fakehost.Decide(cycle, job), fmt.Sprint("r0-", i))
		cycle.NoteMissedNode(job.Name, fmt.Sprint("r0-", i))
	}
	fakehost.WantOutcome(t, fakehost.Decide(host.Open(), job), planning.FallBack, planning.HostRefused)
	host.Now = host.Now.Add(2 * adapter.ForgetMissAfter)
	fakehost.WantNodes(t, fakehost.Decide(host.Open(), job), "r0-0")
}

func TestAGangThatGrowsPodByPodIsPlannedOnce(t *testing.T) {
	host := fakehost.New(t, []int64{8}, []int64{8, 8, 8, 8})
	job := fakehost.InOneRack(3)
	job.MinPods = 1
	cycle := host.Open()
	for _, pod := range job.Root.Pods[:2] {
		pod.Node = fakehost.Decide(cycle, job).Placement[pod.ID]
		host.ByName[pod.Node].Idle = 0
		cycle.MarkNodeChanged(pod.Node)
	}
	fakehost.WantNodes(t, fakehost.Decide(cycle, job), "r1-0", "r1-1", "r1-2")
	fakehost.WantEqual(t, host.Count("gangfit_plans_total"), 1)

	host.ByName["r1-2"].Idle = 0
	cycle.MarkNodeChanged("r1-2")
	fakehost.WantNodes(t, fakehost.Decide(cycle, job), "r1-0", "r1-1", "r1-3")
}

func TestACyclePlansAgainOnceTheCauseOfAFailedSyncIsRemoved(t *testing.T) {
	host := fakehost.New(t, []int64{8})
	cycle := host.Open()
	fakehost.WantEqual(t, cycle.Sync(), nil)
	host.ByName["r0-1"] = &fakehost.Node{} // with no object
	cycle.MarkNodeChanged("r0-1")
	fakehost.WantEqual(t, cycle.Sync() != nil, true)
	delete(host.ByName, "r0-1")
	cycle.ReloadAfterError()
	fakehost.WantNodes(t, fakehost.Decide(cycle, fakehost.InOneRack(1)), "r0-0")
}

func TestAPanicInASyncIsAnErrorAndTheNextSessionLoadsAnew(t *testing.T) {
	host := fakehost.New(t, []int64{8})
	fakehost.WantNodes(t, fakehost.Decide(host.Open(), fakehost.InOneRack(1)), "r0-0")
	host.ByName["r0-1"] = &fakehost.Node{} // with no object
	fakehost.WantOutcome(t, fakehost.Decide(host.Open(), fakehost.InOneRack(1)), planning.FallBack, planning.InternalError)
	host.Add("r0-1", 8)
	fakehost.WantNodes(t, fakehost.Decide(host.Open(), fakehost.InOneRack(2)), "r0-0", "r0-1")
	fakehost.WantEqual(t, host.Count("gangfit_resyncs_total"), 2)
}

func TestWhatCannotBeSettledFallsBack(t *testing.T) {
	host := fakehost.New(t, []int64{8, 8})
	fakehost.WantOutcome(t, fakehost.Decide(host.Open("timeout", "1ns"), fakehost.InOneRack(2)), planning.FallBack, gangfit.ReasonPlanningBudgetExceeded)
	fakehost.WantOutcome(t, fakehost.Decide(host.Open("budget", "1"), fakehost.InOneRack(2)), planning.FallBack, gangfit.ReasonPlanningBudgetExceeded)
	fakehost.WantOutcome(t, host.Open().Decide("job", func() (*translate.Job, error) { panic("a bug") }), planning.FallBack, planning.InternalError)

	job := fakehost.InOneRack(2)
	job.Root.Required = "row"
	fakehost.WantOutcome(t, fakehost.Decide(host.Open(), job), planning.FallBack, planning.InvalidGang)
	job = fakehost.InOneRack(2)
	job.Root.Pods[0].Node = "not-ready"
	fakehost.WantOutcome(t, fakehost.Decide(host.Open(), job), planning.FallBack, planning.Unsupported)
	fakehost.WantEqual(t, host.Count("gangfit_fallbacks_total"), 5)
}

func TestShadowModeOnlyReports(t *testing.T) {
	host := fakehost.New(t, []int64{8, 8})
	fakehost.WantOutcome(t, fakehost.Decide(host.Open("shadow", "true"), fakehost.InOneRack(2)), planning.Pass, "")
	fakehost.WantOutcome(t, fakehost.Decide(host.Open("shadow", "true"), fakehost.InOneRack(3)), planning.Pass, "")
	fakehost.WantEqual(t, host.Count("gangfit_plans_total", "shadow", "placed"), 1)
	fakehost.WantEqual(t, host.Count("gangfit_plans_total", "shadow", "infeasible", "InsufficientCapacity"), 1)
}

func TestBadArgumentsAreNamedAndTurnThePluginOff(t *testing.T) {
	for key, value := range map[string]string{"shadw": "true", "shadow": "maybe", "budget": "0", "timeout": "5", "queues": " "} {
		if _, err := adapter.ParseConfig(map[string]string{key: value}); err == nil || !strings.Contains(err.Error(), key) {
			t.Errorf("%s: %s gave %v", key, value, err)
		}
		fakehost.WantEqual(t, fakehost.New(t).Open(key, value).Handles("any"), false)
	}
	cycle := fakehost.New(t).Open("queues", "a, b")
	fakehost.WantEqual(t, cycle.Handles("leaf", "b"), true)
	fakehost.WantEqual(t, cycle.Handles("leaf", "c"), false)
}

func TestAFailedPlacementIsDumpedOnceForEachRequest(t *testing.T) {
	host, folder := fakehost.New(t, []int64{8, 8}), t.TempDir()
	job := fakehost.InOneRack(3)
	dumped := func(request string) bool {
		job.Annotations = map[string]string{translate.DumpAnnotation: request}
		host.Now = host.Now.Add(time.Second)
		fakehost.Decide(host.Open("dumpDir", folder), job)
		path := filepath.Join(folder, "team_job.json")
		text, err := os.ReadFile(path)
		var scenario struct{ Nodes, Gangs []any }
		return err == nil && os.Remove(path) == nil && json.Unmarshal(text, &scenario) == nil &&
			len(scenario.Nodes) == 2 && len(scenario.Gangs) == 1
	}
	if got := []bool{dumped(""), dumped("1"), dumped("1"), dumped("2")}; !slices.Equal(got, []bool{false, true, false, true}) {
		t.Errorf("got %v", got)
	}
}

func TestChurnLeavesNoDriftAndNoLeak(t *testing.T) {
	const nodes = 60
	host, random := fakehost.New(t), rand.New(rand.NewPCG(1, 0))
	name := func(serial int) string { return fmt.Sprintf("r%d-%d", serial/4, serial) }
	for serial := range nodes {
		host.Add(name(serial), 8)
	}
	adaptertest.CheckNoLeak(t, host.Planner.Stats, func(serial int) {
		host.Now = host.Now.Add(6 * time.Second)
		delete(host.ByName, name(serial))
		host.Add(name(serial+nodes), 8)
		cycle := host.Open()
		for i := range 3 {
			changed := name(serial + 1 + random.IntN(nodes))
			host.ByName[changed].Idle, host.ByName[changed].Releasing = 4*random.Int64N(2), 4*random.Int64N(2)
			cycle.MarkNodeChanged(changed)
			job := fakehost.InOneRack(2 + i*2)
			job.Name = fmt.Sprint("job-", serial, "-", i)
			job.Root.Pods[0].Node = changed
			fakehost.Decide(cycle, job)
		}
	})
	fakehost.WantEqual(t, host.Count("gangfit_drift_total"), 0)
	fakehost.WantEqual(t, host.Count("gangfit_resyncs_total"), 12)
	fakehost.WantEqual(t, host.Count("gangfit_fallbacks_total"), 0)
	fakehost.WantEqual(t, host.Planner.RememberedJobs() < 200, true)
}

func TestALeapOfTheClockOnlyReloadsTheCluster(t *testing.T) {
	host, job := fakehost.New(t, []int64{8}), fakehost.InOneRack(1)
	const year = 365 * 24 * time.Hour
	for _, leap := range []time.Duration{0, 2 * year, -2 * year} {
		host.Now = host.Now.Add(leap)
		fakehost.WantNodes(t, fakehost.Decide(host.Open("resyncPeriod", "100000h"), job), "r0-0")
	}
	fakehost.WantEqual(t, host.Count("gangfit_resyncs_total"), 2)
}
