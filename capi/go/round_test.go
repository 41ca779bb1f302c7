package gangfit_test

import (
	"context"
	"testing"
	"time"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

func TestEvictionsComeBackAndAreApplied(t *testing.T) {
	changes := racks(1, 1)
	whole := gangfit.Resources{"gpu": 8}
	changes.Pods = []gangfit.Pod{
		{Name: "dear", Node: "n0", Requests: whole, EvictionCost: pointerTo[int32](2)},
		{Name: "cheap", Node: "n1", Requests: whole},
	}
	_, session := open(t, changes)
	gang := rackGang("urgent", 1)
	offered := gangfit.PlaceOptions{Candidates: &[]gangfit.Candidate{{Pod: "dear"}, {Pod: "cheap", Rank: 1}}}
	wantEqual(t, place(t, session, gang, offered).Evictions, []gangfit.Eviction{{"dear", "n0", gangfit.EvictionCandidate}})

	gang.Priority, gang.Preempt = 1, true
	plan := place(t, session, gang, defaults)
	wantEqual(t, plan.Evictions, []gangfit.Eviction{{"cheap", "n1", gangfit.EvictionLowerPriority}})
	must(t, session.Check(gang, plan, defaults))
	must(t, session.Apply(gang, plan))
	wantError(t, session.Check(gang, plan, defaults), gangfit.ErrFailedPrecondition, `"cheap" is not running`)
}

func lending() gangfit.PoolSetup {
	return gangfit.PoolSetup{
		Pools:     []gangfit.Pool{{Name: "home"}, {Name: "guest", AwayPools: []string{"home"}}},
		Queues:    []gangfit.Queue{{Name: "a", Weight: pointerTo(3.0)}, {Name: "b", Limits: map[string]float64{"gpu": 0.5}}},
		FairShare: gangfit.FairShare{ProtectedFraction: pointerTo(0.5), Resources: map[string]float64{"cpu": 0}},
	}
}

func TestARoundComesBackWhole(t *testing.T) {
	changes := racks(2)
	changes.Nodes[0].Allocatable["cpu"] = 1500
	changes.Pods = []gangfit.Pod{{Name: "lodger", Node: "n0", Pool: "guest", Requests: gangfit.Resources{"gpu": 8}}}
	_, session := open(t, changes)
	greedy := rackGang("greedy", 2)
	greedy.Queue, greedy.Pools = "b", []string{"home"}
	round, err := session.RunRound(context.Background(), lending(), []gangfit.GangRequest{{Gang: greedy}, {Gang: rackGang("owner", 2)}})
	must(t, err)

	owner := round.Gangs[0]
	wantEqual(t, owner, gangfit.PoolPlan{Pool: "home", Plan: gangfit.Plan{
		Gang: "owner", Verdict: gangfit.Placed, Lacking: 2, Work: owner.Work, Optimal: true, Cost: []int64{0, 0}, Score: 1,
		Pods:      []gangfit.PlacedPod{{"", 0, "n0", nil}, {"", 1, "n1", nil}},
		Evictions: []gangfit.Eviction{{"lodger", "n0", gangfit.EvictionBorrowed}},
		Hold:      &gangfit.Hold{Gang: "owner", Nodes: []string{"n0", "n1"}, Until: time.Unix(600, 0).UTC(), Closed: true, Pool: "home"},
	}})
	wantEqual(t, round.Gangs[1].Reason, gangfit.ReasonQueueLimit)
	wantEqual(t, round.Pools[0], gangfit.PoolUsage{Pool: "home", Size: gangfit.Resources{"cpu": 1500, "gpu": 16}, Queues: []gangfit.QueueUsage{
		{"a", gangfit.Resources{"gpu": 16, "pods": 2}, 1, 1, 0.75}, {"b", gangfit.Resources{}, 0, 1, 0.25},
	}})
}

func TestAdmitAnswersForEachPool(t *testing.T) {
	changes := racks(2)
	changes.Nodes[0].Unschedulable = true
	_, session := open(t, changes)
	gang := rackGang("g", 2)
	plans, err := session.Admit(context.Background(), lending(), gang, defaults)
	must(t, err)
	wantEqual(t, []int{len(plans[0].Pods), plans[0].Borrowed, plans[1].Borrowed}, []int{2, 0, 2})

	gang.NotPreemptible = true
	plans, err = session.Admit(context.Background(), lending(), gang, defaults)
	must(t, err)
	wantEqual(t, plans[1].Blocker.RuledOut, []gangfit.RuledOut{{Cause: gangfit.CauseOtherPool, Nodes: 2}})

	gang.Queue = "c"
	_, err = session.Admit(context.Background(), lending(), gang, defaults)
	wantError(t, err, gangfit.ErrInvalidArgument, `unknown queue "c"`)
	ended, cancel := context.WithCancel(context.Background())
	cancel()
	_, err = session.RunRound(ended, lending(), nil)
	wantError(t, err, context.Canceled, "")
}
