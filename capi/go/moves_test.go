package gangfit_test

import (
	"context"
	"encoding/json"
	"fmt"
	"testing"
	"time"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// addMover runs a gang of one pod, NAME-0, that may move.
func addMover(changes *gangfit.Changes, name, node string, gpus int64) gangfit.GangRequest {
	requests := gangfit.Resources{"gpu": gpus}
	changes.Pods = append(changes.Pods, gangfit.Pod{Name: name + "-0", Node: node, Gang: name, Requests: requests})
	return gangfit.GangRequest{Gang: gangfit.Gang{Root: gangfit.Group{Name: name, Pods: 1, Requests: requests, Moves: gangfit.MovesWhole}}}
}

// needsAChain has "large" on all of n0, "small" on half of n1, and a lone pod on half of n2.
func needsAChain() (gangfit.Changes, []gangfit.GangRequest) {
	changes := racks(3)
	changes.Pods = []gangfit.Pod{{Name: "lone", Node: "n2", Requests: gangfit.Resources{"gpu": 4}}}
	gangs := []gangfit.GangRequest{addMover(&changes, "large", "n0", 8), addMover(&changes, "small", "n1", 4)}
	return changes, gangs
}

func stepOf(gang, from, to string) gangfit.MoveStep {
	return gangfit.MoveStep{Gang: gang, Pods: []gangfit.MovedPod{{Pod: gang + "-0", From: from, To: to}}}
}

var emptyN0 = gangfit.MoveGoal{Empty: []string{"n0"}}

// planMoves also checks a plan that it finds.
func planMoves(t testing.TB, s *gangfit.Session, goal gangfit.MoveGoal, gangs []gangfit.GangRequest) gangfit.MovePlan {
	t.Helper()
	plan, err := s.PlanMoves(context.Background(), goal, gangs, gangfit.MoveOptions{})
	must(t, err)
	if plan.Verdict == gangfit.MovePlanned {
		must(t, s.CheckMoves(goal, gangs, plan))
	}
	return plan
}

func TestAChainEmptiesANode(t *testing.T) {
	changes, gangs := needsAChain()
	_, session := open(t, changes)
	plan := planMoves(t, session, emptyN0, gangs)
	if plan.Work <= 0 {
		t.Errorf("Work is %d", plan.Work)
	}
	wantEqual(t, plan, gangfit.MovePlan{
		Verdict: gangfit.MovePlanned, Work: plan.Work, Cost: 2, Optimal: true,
		Steps: []gangfit.MoveStep{stepOf("small", "n1", "n2"), stepOf("large", "n0", "n1")},
	})
}

func TestAFreeGoalWithNoCountAsksForOneDomain(t *testing.T) {
	changes, gangs := needsAChain()
	_, session := open(t, changes)
	goal := gangfit.MoveGoal{Free: gangfit.FreeDomains{Level: "host", Resource: "gpu"}}
	wantEqual(t, planMoves(t, session, goal, gangs).Steps, []gangfit.MoveStep{stepOf("small", "n1", "n2")})
	goal.Free.Count = 2
	wantEqual(t, planMoves(t, session, goal, gangs).Verdict, gangfit.MoveInfeasible)
}

func TestAFittedGangAndTheRemedyComeBackWithTheirDevices(t *testing.T) {
	changes := racks(2)
	for i := range changes.Nodes {
		changes.Nodes[i].Allocatable = gangfit.Resources{"gpu": 2}
		changes.Nodes[i].Devices = []gangfit.Device{{ID: "g0", Resource: "gpu"}, {ID: "g1", Resource: "gpu"}}
	}
	changes.Pods = []gangfit.Pod{{Name: "lone", Node: "n1", Requests: gangfit.Resources{"gpu": 1}}}
	running := []gangfit.GangRequest{addMover(&changes, "small", "n0", 1)}
	for i := range changes.Pods {
		changes.Pods[i].Devices = []gangfit.DeviceUse{{ID: "g0"}}
	}
	_, session := open(t, changes)
	pending := gangfit.Gang{Root: gangfit.Group{Name: "new", Pods: 1, Requests: gangfit.Resources{"gpu": 2}}}
	steps := []gangfit.MoveStep{stepOf("small", "n0", "n1")}
	steps[0].Pods[0].Devices = []gangfit.DeviceUse{{ID: "g1"}}
	pods := []gangfit.PlacedPod{{Node: "n0", Devices: []gangfit.DeviceUse{{ID: "g0"}, {ID: "g1"}}}}

	plan := planMoves(t, session, gangfit.MoveGoal{Fit: "new"}, append(running, gangfit.GangRequest{Gang: pending}))
	wantEqual(t, []any{plan.Steps, plan.Fitted.Gang, plan.Fitted.Pods}, []any{steps, "new", pods})

	explanation, err := session.ExplainWithMoves(context.Background(), pending, defaults, running)
	must(t, err)
	var moves []any
	for _, remedy := range explanation.Remedies {
		if remedy.Kind == gangfit.RemedyMove {
			moves = append(moves, remedy.Steps, remedy.Plan.Pods)
		}
	}
	wantEqual(t, moves, []any{steps, pods})
}

func TestMoveReasonsAreSpeltAsInTheCore(t *testing.T) {
	changes, gangs := needsAChain()
	_, session := open(t, changes)
	wantRefusal := func(goal gangfit.MoveGoal, reason gangfit.MoveReason) {
		t.Helper()
		plan := planMoves(t, session, goal, gangs)
		wantEqual(t, []any{plan.Verdict, plan.Reason, plan.Message != ""}, []any{gangfit.MoveInfeasible, reason, true})
	}
	wantRefusal(gangfit.MoveGoal{Empty: []string{"n2"}}, gangfit.MoveReasonUnmovable)
	wantRefusal(gangfit.MoveGoal{Empty: []string{"n0"}, MaxCost: pointerTo[int64](0)}, gangfit.MoveReasonMaxCost)
	gangs[1].Options.Masks = []gangfit.NodeMask{{Deny: []string{"n2"}}}
	wantRefusal(emptyN0, gangfit.MoveReasonNoRoom)
	must(t, session.Update(gangfit.Changes{DisruptionBudgets: []gangfit.DisruptionBudget{{Name: "none", Pods: []string{"large-0"}}}}))
	wantRefusal(emptyN0, gangfit.MoveReasonDisruptionBudget)
}

func TestAMalformedGangStaysUnlessItIsTheGoal(t *testing.T) {
	changes, gangs := needsAChain()
	_, session := open(t, changes)
	gangs[0].Gang.Root.Moves = "often"
	wantEqual(t, planMoves(t, session, emptyN0, gangs).Reason, gangfit.MoveReasonUnmovable)
	for words, goal := range map[string]gangfit.MoveGoal{
		`"often" is no gangfit.Moves`: {Fit: "large"},
		"nowhere":                     {Empty: []string{"nowhere"}},
		"not UTF-8":                   {Fit: "\xff"},
		"goal":                        {},
	} {
		_, err := session.PlanMoves(context.Background(), goal, gangs, gangfit.MoveOptions{})
		wantError(t, err, gangfit.ErrInvalidArgument, words)
	}
}

func TestCheckMovesNamesTheStepThatNoLongerFits(t *testing.T) {
	changes, gangs := needsAChain()
	_, session := open(t, changes)
	plan := planMoves(t, session, emptyN0, gangs)
	must(t, session.Update(gangfit.Changes{Pods: []gangfit.Pod{{Name: "late", Node: "n1", Requests: gangfit.Resources{"gpu": 1}}}}))
	wantError(t, session.CheckMoves(emptyN0, gangs, plan), gangfit.ErrFailedPrecondition, "step 2")
}

func TestASpentBudgetForMovesIsNoError(t *testing.T) {
	changes, gangs := needsAChain()
	_, session := open(t, changes)
	plan, err := session.PlanMoves(context.Background(), emptyN0, gangs, gangfit.MoveOptions{Budget: 1})
	must(t, err)
	wantEqual(t, []any{plan.Verdict, plan.Reason}, []any{gangfit.MoveUndecided, gangfit.MoveReasonPlanningBudgetExceeded})
}

func TestTheContextEndsAnEndlessSearchForMoves(t *testing.T) {
	changes, gang := hardPacking()
	_, session := open(t, changes)
	expect := func(ctx context.Context, want error) {
		t.Helper()
		plan, err := session.PlanMoves(ctx, gangfit.MoveGoal{Fit: "hard"}, []gangfit.GangRequest{{Gang: gang}},
			gangfit.MoveOptions{Budget: endless.Budget})
		wantError(t, err, want, "")
		wantEqual(t, plan.Verdict, gangfit.MoveUndecided)
	}
	ctx, cancel := context.WithCancel(context.Background())
	expect(cancelledOnWatch{ctx, cancel}, context.Canceled)
	expect(ctx, context.Canceled)
	expect(silentDeadline{context.Background(), time.Now().Add(50 * time.Millisecond)}, context.DeadlineExceeded)
}

func TestEveryFieldOfAGoalReachesTheDump(t *testing.T) {
	changes, gangs := needsAChain()
	_, session := open(t, changes)
	for want, goal := range map[string]gangfit.MoveGoal{
		`{"fit": "large", "maxCost": 0, "budget": 77}`:                             {Fit: "large", MaxCost: pointerTo[int64](0)},
		`{"empty": ["n0", "n1"], "budget": 77}`:                                    {Empty: []string{"n0", "n1"}},
		`{"free": {"level": "host", "count": 2, "resource": "gpu"}, "budget": 77}`: {Free: gangfit.FreeDomains{Level: "host", Count: 2, Resource: "gpu"}},
	} {
		dump, err := session.DumpMoves(goal, gangs, gangfit.MoveOptions{Budget: 77})
		must(t, err)
		var scenario struct {
			Goal  json.RawMessage
			Gangs []struct{ Name, Moves string }
		}
		must(t, json.Unmarshal(dump, &scenario))
		wantEqual(t, parse(t, scenario.Goal), parse(t, []byte(want)))
		wantEqual(t, fmt.Sprint(scenario.Gangs), "[{large whole} {small whole}]")
	}
}

// BenchmarkPlanMoves empties one node, so its time is mostly that of taking in the running gangs.
func BenchmarkPlanMoves(b *testing.B) {
	for _, count := range []int{1000, 10000} {
		changes := racks(count)
		var gangs []gangfit.GangRequest
		for _, node := range changes.Nodes {
			gangs = append(gangs, addMover(&changes, "on-"+node.Name, node.Name, 4))
		}
		_, session := open(b, changes)
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			for i := 0; i < b.N; i++ {
				plan, err := session.PlanMoves(context.Background(), emptyN0, gangs, gangfit.MoveOptions{})
				must(b, err)
				wantEqual(b, len(plan.Steps), 1)
			}
		})
	}
}
