// A Go program of release 1.1. It must keep building and running, so never edit it.
package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"reflect"
	"time"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

var (
	ctx     = context.Background()
	plainly gangfit.PlaceOptions
	pools   = gangfit.PoolSetup{Pools: []gangfit.Pool{{Name: "main"}}, Queues: []gangfit.Queue{{Name: "team"}}}
)

func expect(holds bool, what any) {
	if !holds {
		log.Fatal("does not hold: ", what)
	}
}

func ok(err error) { expect(err == nil, err) }

func must[T any](value T, err error) T {
	ok(err)
	return value
}

func cores(count int64) gangfit.Resources { return gangfit.Resources{"cpu": count * 1000} }

// load makes two racks of two nodes, with a pod of web in each rack. That on n2 is the cheaper to lose.
func load(cluster *gangfit.Cluster) {
	dear := int32(5)
	changes := gangfit.Changes{
		Topologies: []gangfit.Topology{{Name: "network", Levels: []gangfit.Level{{Name: "rack", Key: "rack"}}}},
		Pods: []gangfit.Pod{
			{Name: "web-0", Node: "n0", Requests: cores(1), Gang: "web", EvictionCost: &dear},
			{Name: "web-1", Node: "n2", Requests: cores(1), Gang: "web", Index: 1},
		},
		DeviceSettings:    &gangfit.DeviceSettings{HoldTimeout: time.Minute},
		Now:               time.Unix(60, 0),
		DisruptionBudgets: []gangfit.DisruptionBudget{{Name: "web", Pods: []string{"web-0", "web-1"}, Allowed: 1}},
		PoolSetup:         &pools,
	}
	for i := 0; i < 4; i++ {
		changes.Nodes = append(changes.Nodes, gangfit.Node{
			Name: fmt.Sprint("n", i), Labels: map[string]string{"rack": fmt.Sprint("r", i/2)}, Allocatable: cores(2),
		})
	}
	changes.Nodes[1].Counters = gangfit.Resources{"watts": 300}
	changes.Nodes[1].Devices = []gangfit.Device{
		{ID: "gpu0", Attributes: map[string]string{"type": "gpu", "root": "pci0"}},
		{ID: "gpu1", Attributes: map[string]string{"type": "gpu", "root": "pci1"},
			Taints: []gangfit.Taint{{Key: "slow"}}, Consumes: gangfit.Resources{"watts": 300}},
		{ID: "nic0", Attributes: map[string]string{"type": "nic", "root": "pci1"}},
		{ID: "link", Attributes: map[string]string{"type": "link"}, Remote: true},
	}
	ok(cluster.Update(changes))
}

func avoidPods(session *gangfit.Session) {
	gang := gangfit.Gang{Root: gangfit.Group{Name: "backup", Pods: 1}, Priority: 1}
	options := gangfit.PlaceOptions{Masks: []gangfit.NodeMask{
		{Rule: "anti-affinity", Avoid: []string{"web-0", "web-1"}, Topology: "network", Level: "rack"},
	}}
	barred := must(session.Place(ctx, gang, options)).Blocker.RuledOut[0]
	expect(barred.Key == "anti-affinity" && barred.Nodes == 4, barred)
	gang.Preempt = true
	expect(must(session.Place(ctx, gang, options)).Evictions[0].Pod == "web-1", "a victim opens a rack")
}

func claimDevices(session *gangfit.Session) {
	ofType := func(name string) []gangfit.LabelRequirement {
		return []gangfit.LabelRequirement{{Key: "type", Operator: gangfit.LabelIn, Values: []string{name}}}
	}
	aligned := gangfit.DeviceClaim{
		Requests: []gangfit.DeviceRequest{
			{Name: "gpu/new", Selector: ofType("tpu")},
			{Name: "gpu/old", Count: 1, Selector: ofType("gpu"), Tolerations: []gangfit.Toleration{{Key: "slow"}}},
			{Name: "nic", All: true, Selector: ofType("nic")},
		},
		Constraints: []gangfit.DeviceConstraint{
			{Attribute: "root", Requests: []string{"gpu", "nic"}}, {Attribute: "type", Distinct: true},
		},
	}
	shared := gangfit.DeviceClaim{Requests: []gangfit.DeviceRequest{{Name: "link", Selector: ofType("link")}}, SharedAs: "job"}
	gang := gangfit.Gang{Root: gangfit.Group{Name: "infer", Pods: 1, Claims: []gangfit.DeviceClaim{aligned, shared}}}
	served := map[string]string{}
	for _, use := range must(session.Place(ctx, gang, plainly)).Pods[0].Devices {
		served[use.ID] = use.Request + ":" + use.SharedClaim
	}
	expect(reflect.DeepEqual(served, map[string]string{"gpu1": "gpu/old:", "nic0": "nic:", "link": "link:job"}), served)
}

func move(session *gangfit.Session, train gangfit.Gang) {
	web := gangfit.Gang{Root: gangfit.Group{Name: "web", Pods: 2, Requests: cores(1), Moves: gangfit.MovesSingly}}
	gangs := []gangfit.GangRequest{{Gang: web}, {Gang: train}}
	goal, options := gangfit.MoveGoal{Fit: "train"}, gangfit.MoveOptions{Budget: 1_000_000}
	plan := must(session.PlanMoves(ctx, goal, gangs, options))
	expect(plan.Verdict == gangfit.MovePlanned && plan.Optimal && plan.Cost == 1 && len(plan.Fitted.Pods) == 2, plan)
	moved := &plan.Steps[0].Pods[0]
	expect(plan.Steps[0].Gang == "web" && moved.Pod == "web-1" && moved.From == "n2", plan)
	ok(session.CheckMoves(goal, gangs, plan))
	moved.To = "n3"
	expect(errors.Is(session.CheckMoves(goal, gangs, plan), gangfit.ErrFailedPrecondition), "n3 is needed")
	expect(bytes.Contains(must(session.DumpMoves(goal, gangs, options)), []byte(`"goal"`)), "a dump has the goal")

	goal = gangfit.MoveGoal{Free: gangfit.FreeDomains{Level: "rack", Count: 1, Resource: "cpu"}}
	expect(must(session.PlanMoves(ctx, goal, gangs, options)).Cost == 1, "a rack comes free")
	most := int64(4)
	plan = must(session.PlanMoves(ctx, gangfit.MoveGoal{Empty: []string{"n0"}, MaxCost: &most}, gangs, options))
	expect(plan.Verdict == gangfit.MoveInfeasible && plan.Reason == gangfit.MoveReasonMaxCost, plan)

	var steps []gangfit.MoveStep
	for _, remedy := range must(session.ExplainWithMoves(ctx, train, plainly, gangs[:1])).Remedies {
		if remedy.Kind == gangfit.RemedyMove {
			steps = remedy.Steps
		}
	}
	expect(len(steps) == 1, "a move is a remedy")
}

func keepBudgets(session *gangfit.Session) {
	all := gangfit.Gang{Root: gangfit.Group{Name: "all", Pods: 4, Requests: cores(2)}, Priority: 1, Preempt: true}
	expect(must(session.Place(ctx, all, plainly)).Verdict == gangfit.Infeasible, "a budget is kept")
	ok(session.Update(gangfit.Changes{RemovedDisruptionBudgets: []string{"web"}}))
	expect(len(must(session.Place(ctx, all, plainly)).Evictions) == 2, "both pods go once it is removed")
}

// commit runs the manual's cycle for a gang that has to evict, and returns the pods that it reports.
func commit(cluster *gangfit.Cluster, train gangfit.Gang) (bound []gangfit.Pod) {
	train.Preempt = true
	session := must(cluster.OpenSession())
	plan := must(session.Place(ctx, train, plainly))
	ok(session.Close())
	var commitment gangfit.Commitment = must(cluster.Commit(train, plan, []string{"train-0", "train-1"}, plainly))
	expect(commitment.Gang == "train" && commitment.Evictions[0].Pod == "web-1", commitment)
	for _, each := range commitment.Pods {
		expect((len(each.WaitsFor) == 1) == (each.Pod.Node == "n2"), each)
		bound = append(bound, each.Pod)
	}
	report := must(gangfit.PodToReport(train, gangfit.PoolPlan{Plan: plan}, 1, "train-1"))
	expect(report.Node == bound[1].Node && report.Gang == "train", report)

	ok(cluster.Update(gangfit.Changes{Now: time.Unix(90, 0)}))
	ok(cluster.Advance(commitment.Reservation, gangfit.StepRenew))
	stats := must(cluster.Stats())
	first, known := stats.Reservations[0].Pods[0], stats.Gangs[0]
	expect(stats.Victims[0] == "web-1" && stats.Reservations[0].ID == commitment.Reservation, stats)
	expect(first.Name == "train-0" && !first.Evicted && first.Deadline.Equal(time.Unix(150, 0)), first)
	expect(known.Name == "train" && known.Reserved && known.Pods == 2 && known.Priority == 1, known)

	ok(cluster.Update(gangfit.Changes{Pods: bound, RemovedPods: []string{"web-1"}}))
	expect(len(must(cluster.Stats()).Reservations) == 0, "reported pods replace their reservations")
	return bound
}

func commitRound(cluster *gangfit.Cluster) {
	gangs := []gangfit.GangRequest{
		{Gang: gangfit.Gang{Root: gangfit.Group{Name: "batch", Pods: 1, Requests: cores(2)}, Queue: "team"}},
		{Gang: gangfit.Gang{Root: gangfit.Group{Name: "lost", Pods: 1}, Queue: "unknown"}},
	}
	session := must(cluster.OpenSession())
	round := must(session.RunRound(ctx, pools, gangs))
	expect(bytes.Contains(must(session.DumpRound(pools, gangs)), []byte(`"queues"`)), "a dump has the setup")
	ok(session.Close())
	expect(round.Faults[0].Kind == gangfit.FaultGang && round.Faults[0].Name == "lost", round)
	expect(round.Gangs[1].Reason == gangfit.ReasonInvalidGang, round)
	expect(!round.Gangs[0].NeedsReleasing && round.Gangs[0].EarlierHold == nil, round)

	names := map[string][]string{"batch": {"batch-0"}}
	pod := must(cluster.CommitRound(pools, gangs, round, names))[0].Pods[0].Pod
	expect(pod.Name == "batch-0" && pod.Node == "n1" && pod.Pool == "main", pod)
	_, err := cluster.CommitRound(pools, gangs, round, names)
	expect(errors.Is(err, gangfit.ErrAborted), "a round is committed once")
}

func main() {
	cluster := must(gangfit.NewCluster())
	load(cluster)
	train := gangfit.Gang{Root: gangfit.Group{Name: "train", Pods: 2, Required: "rack", Requests: cores(2)}, Priority: 1}
	session := must(cluster.OpenSession())
	avoidPods(session)
	claimDevices(session)
	move(session, train)
	keepBudgets(session)
	ok(session.Close())
	bound := commit(cluster, train)
	commitRound(cluster)
	ok(cluster.Close())
	fmt.Println("placed on", bound[0].Node, "and", bound[1].Node)
}
