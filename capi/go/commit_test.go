package gangfit_test

import (
	"context"
	"strings"
	"testing"
	"time"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

var wholeNode = gangfit.Resources{"gpu": 8}

// crowded has one rack of two nodes, and the pod "old" on the second.
func crowded() gangfit.Changes {
	changes := racks(2)
	changes.Now, changes.Pods = noon, []gangfit.Pod{{Name: "old", Node: "n1", Requests: wholeNode}}
	return changes
}

// draining has one rack of three nodes. The pod on the second is leaving, and that on the third could be evicted.
func draining() gangfit.Changes {
	changes := racks(3)
	changes.Pods = []gangfit.Pod{
		{Name: "leaving", Node: "n1", Requests: wholeNode, State: gangfit.PodReleasing},
		{Name: "old", Node: "n2", Requests: wholeNode},
	}
	return changes
}

func urgent() gangfit.Gang {
	gang := rackGang("urgent", 2)
	gang.Priority, gang.Preempt = 5, true
	return gang
}

func commit(t *testing.T, cluster *gangfit.Cluster, gang gangfit.Gang, options gangfit.PlaceOptions) gangfit.Commitment {
	t.Helper()
	plan := place(t, openSession(t, cluster), gang, options)
	commitment, err := cluster.Commit(gang, plan, podNames(plan), options)
	must(t, err)
	return commitment
}

func runRound(t *testing.T, cluster *gangfit.Cluster, gangs []gangfit.GangRequest) (gangfit.Round, map[string][]string) {
	t.Helper()
	round, err := openSession(t, cluster).RunRound(context.Background(), lending(), gangs)
	must(t, err)
	names := map[string][]string{}
	for _, plan := range round.Gangs {
		names[plan.Gang] = podNames(plan.Plan)
	}
	return round, names
}

func TestACommitSaysWhatToEvictAndWhatWaits(t *testing.T) {
	cluster, _ := open(t, crowded())
	got := commit(t, cluster, urgent(), gangfit.PlaceOptions{Candidates: &[]gangfit.Candidate{{Pod: "old"}}})
	first := gangfit.Pod{Name: "urgent-0", Node: "n0", Requests: wholeNode, Gang: "urgent", Priority: 5, Started: noon.UnixNano()}
	second := first
	second.Name, second.Node, second.Index = "urgent-1", "n1", 1
	wantEqual(t, got, gangfit.Commitment{
		Gang: "urgent", Reservation: got.Reservation,
		Pods:      []gangfit.CommittedPod{{Pod: first}, {Pod: second, WaitsFor: []string{"old"}}},
		Evictions: []gangfit.Eviction{{"old", "n1", gangfit.EvictionCandidate}},
	})

	status := stats(t, cluster)
	wantEqual(t, status.Reservations, []gangfit.ReservationStatus{{ID: got.Reservation, Gang: "urgent", Pods: []gangfit.ReservedPod{
		{Name: "urgent-0", Node: "n0"}, {Name: "urgent-1", Node: "n1", WaitsFor: []string{"old"}},
	}}})
	wantEqual(t, status.Gangs, []gangfit.KnownGang{{Name: "urgent", Pods: 2, Reserved: true, Priority: 5}})
	wantEqual(t, status.Victims, []string{"old"})

	must(t, cluster.Update(gangfit.Changes{RemovedPods: []string{"old"}, Pods: []gangfit.Pod{first, second}}))
	status = stats(t, cluster)
	wantEqual(t, []int{status.Pods, status.Reserved, len(status.Reservations), len(status.Victims)}, []int{2, 0, 0, 0})
}

func TestAGangWaitsForReleasingRoomAndHoldsIt(t *testing.T) {
	cluster, session := open(t, draining())
	plan := place(t, session, urgent(), defaults)
	if plan.Verdict != gangfit.Waiting || plan.Reason != gangfit.ReasonWaitingForRoom || plan.Hold == nil {
		t.Fatalf("got %+v", plan)
	}
	wantEqual(t, commit(t, cluster, urgent(), defaults), gangfit.Commitment{Gang: "urgent"})
	wantEqual(t, stats(t, cluster).Holds, []gangfit.Hold{*plan.Hold})
}

func TestADisruptionBudgetBarsAVictimUntilItIsRemoved(t *testing.T) {
	changes := crowded()
	changes.DisruptionBudgets = []gangfit.DisruptionBudget{{Name: "web", Pods: []string{"old"}}}
	cluster, session := open(t, changes)
	wantEqual(t, place(t, session, urgent(), defaults).Verdict, gangfit.Infeasible)

	must(t, session.Update(gangfit.Changes{RemovedDisruptionBudgets: []string{"web"}}))
	plan := place(t, session, urgent(), defaults)
	wantEqual(t, len(plan.Evictions), 1)
	_, err := cluster.Commit(urgent(), plan, podNames(plan), defaults)
	wantError(t, err, gangfit.ErrAborted, "web")
}

func TestAReservationLapsesOnlyUnderATimeoutThatIsNotRenewed(t *testing.T) {
	changes := racks(1)
	changes.Now, changes.DeviceSettings = noon, &gangfit.DeviceSettings{}
	cluster, _ := open(t, changes)
	commit(t, cluster, rackGang("g", 1), defaults)
	must(t, cluster.Update(gangfit.Changes{Now: noon.AddDate(0, 6, 0)}))
	wantEqual(t, stats(t, cluster).Reservations[0].Pods, []gangfit.ReservedPod{{Name: "g-0", Node: "n0"}})
	wantError(t, cluster.Update(gangfit.Changes{Now: noon.AddDate(2, 0, 0)}), gangfit.ErrInvalidArgument, "366")

	changes.DeviceSettings.HoldTimeout = time.Minute
	cluster, _ = open(t, changes)
	id := commit(t, cluster, rackGang("g", 1), defaults).Reservation
	must(t, cluster.Update(gangfit.Changes{Now: noon.Add(30 * time.Second)}))
	must(t, cluster.Advance(id, gangfit.StepRenew))
	deadline := noon.Add(90 * time.Second)
	wantEqual(t, stats(t, cluster).Reservations[0].Pods[0].Deadline, deadline)
	must(t, cluster.Update(gangfit.Changes{Now: deadline}))
	wantError(t, cluster.Advance(id, gangfit.StepRenew), gangfit.ErrAborted, "")
}

func TestEveryFieldOfAPodToReportComesBack(t *testing.T) {
	gang := fullGang()
	uses := []gangfit.DeviceUse{{ID: "g0", Start: pointerTo[int32](2), Template: "t"}, {ID: "g1"}}
	plan := gangfit.PoolPlan{Pool: "lent", Priority: -4, Plan: gangfit.Plan{
		Gang: "llm", Verdict: gangfit.Placed, Guest: true,
		Pods: []gangfit.PlacedPod{{Group: "router", Node: "n1"}, {"decode[1]/worker", 3, "n0", uses}},
	}}
	pod, err := gangfit.PodToReport(gang, plan, 1, "w")
	must(t, err)
	leaf := gang.Root.Groups[0].Groups[0]
	leaf.Shares[1].Count = 1
	wantEqual(t, pod, gangfit.Pod{
		Name: "w", Node: "n0", Requests: leaf.Requests, Gang: "llm", Group: "decode[1]/worker", Index: 3,
		Devices: uses, Shares: leaf.Shares, Priority: -4, NotPreemptible: true, Queue: "q", Pool: "lent", Guest: true,
	})
	for _, index := range []int{-1, 2} {
		_, err = gangfit.PodToReport(gang, plan, index, "w")
		wantError(t, err, gangfit.ErrInvalidArgument, "")
	}
}

func TestPlaceKeepsAGangToItsPoolsOnceTheyAreKnown(t *testing.T) {
	changes := racks(1, 1)
	changes.Nodes[1].Pool, changes.PoolSetup = "guest", pointerTo(lending())
	_, session := open(t, changes)
	gang := rackGang("g", 1)
	gang.Pools, gang.NotPreemptible = []string{"guest"}, true
	wantEqual(t, nodesOf(place(t, session, gang, defaults)), "n1")
}

func TestARoundIsCommittedOnceWithItsDevicesAndVictims(t *testing.T) {
	changes := crowded()
	changes.Pods[0].Pool = "guest"
	changes.Nodes[0].Allocatable["nic"], changes.Nodes[1].Allocatable["nic"] = 1, 1
	changes.Nodes[0].Devices = []gangfit.Device{{ID: "e0", Resource: "nic"}}
	changes.Holds = []gangfit.Hold{{Gang: "owner", Nodes: []string{"n0"}, Until: noon.Add(time.Hour), Pool: "home"}}
	cluster, _ := open(t, changes)
	owner := rackGang("owner", 2)
	owner.Root.Requests["nic"], owner.Queue = 1, "a"
	gangs := []gangfit.GangRequest{{Gang: owner}, {Gang: rackGang("huge", 3)}}
	round, names := runRound(t, cluster, gangs)
	wantEqual(t, round.Gangs[0].EarlierHold, &changes.Holds[0])

	_, err := cluster.CommitRound(lending(), gangs, round, nil)
	wantError(t, err, gangfit.ErrInvalidArgument, "")
	got, err := cluster.CommitRound(lending(), gangs, round, names)
	must(t, err)
	wantEqual(t, len(got), 1)
	wantEqual(t, got[0].Evictions, []gangfit.Eviction{{"old", "n1", gangfit.EvictionBorrowed}})
	wantEqual(t, got[0].Pods[0], gangfit.CommittedPod{Pod: gangfit.Pod{
		Name: "owner-0", Node: "n0", Requests: owner.Root.Requests, Gang: "owner", Devices: []gangfit.DeviceUse{{ID: "e0"}},
		Queue: "a", Pool: "home", Started: noon.UnixNano(),
	}})
	wantEqual(t, got[0].Pods[1].WaitsFor, []string{"old"})
	wantEqual(t, stats(t, cluster).Gangs, []gangfit.KnownGang{{Name: "owner", Pods: 2, Reserved: true, Queue: "a", Pool: "home"}})

	_, err = cluster.CommitRound(lending(), gangs, round, names)
	wantError(t, err, gangfit.ErrAborted, "")
}

func TestARoundThatCountsOnReleasingRoomSaysSoAndCommits(t *testing.T) {
	cluster, _ := open(t, draining())
	gangs := []gangfit.GangRequest{{Gang: urgent()}}
	round, names := runRound(t, cluster, gangs)
	if !round.Gangs[0].NeedsReleasing {
		t.Fatalf("got %+v", round.Gangs[0])
	}
	got, err := cluster.CommitRound(lending(), gangs, round, names)
	must(t, err)
	wantEqual(t, got[0].Pods[1].WaitsFor, []string{"leaving"})
}

func TestNoFaultStopsARound(t *testing.T) {
	changes := racks(3)
	changes.Nodes[2].Pool = "gone"
	changes.Pods = []gangfit.Pod{{Name: "orphan", Node: "n1", Queue: "gone"}}
	cluster, session := open(t, changes)
	gangs := []gangfit.GangRequest{
		{Gang: rackGang("core", 1)}, {Gang: rackGang("encoder", 1)}, {Gang: rackGang("shim", 1)}, {Gang: rackGang("\xff", 1)},
		{Gang: rackGang("sound", 1)},
	}
	gangs[0].Gang.Queue, gangs[1].Gang.Root.Fabric, gangs[2].Options.Hints = "gone", "soft", []string{"\xff"}
	round, names := runRound(t, cluster, gangs)

	want := []gangfit.RoundFault{
		{gangfit.FaultGang, "core", "unknown queue"}, {gangfit.FaultGang, "encoder", `"soft" is no gangfit.DeviceRule`},
		{gangfit.FaultGang, "shim", "not UTF-8"}, {gangfit.FaultGang, "", "requests[3]"},
		{gangfit.FaultNode, "n2", "unknown pool"}, {gangfit.FaultPod, "orphan", "unknown queue"},
	}
	if len(round.Faults) != len(want) {
		t.Fatalf("got %+v", round.Faults)
	}
	for i, fault := range round.Faults {
		if fault.Kind != want[i].Kind || fault.Name != want[i].Name || !strings.Contains(fault.Message, want[i].Message) {
			t.Errorf("got %+v, want %+v", fault, want[i])
		}
	}
	for _, plan := range round.Gangs[1:] {
		if plan.Reason != gangfit.ReasonInvalidGang || strings.Contains(plan.Message, "-1") {
			t.Errorf("got %+v", plan)
		}
	}
	got, err := cluster.CommitRound(lending(), gangs, round, names)
	must(t, err)
	wantEqual(t, []any{len(got), got[0].Gang}, []any{1, "sound"})

	_, err = session.Admit(context.Background(), lending(), gangs[1].Gang, defaults)
	wantError(t, err, gangfit.ErrInvalidArgument, `"soft" is no gangfit.DeviceRule`)
}

func TestADumpedRoundHasItsPoolsAndGangs(t *testing.T) {
	_, session := open(t, racks(1))
	dump, err := session.DumpRound(lending(), []gangfit.GangRequest{{Gang: rackGang("a", 1)}, {Gang: rackGang("b", 1)}})
	must(t, err)
	scenario := parse(t, dump).(map[string]any)
	for key, count := range map[string]int{"nodes": 1, "pools": 2, "queues": 2, "gangs": 2} {
		wantEqual(t, len(scenario[key].([]any)), count)
	}
}
