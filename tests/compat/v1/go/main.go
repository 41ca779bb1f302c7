// A Go program of release 1.0. It must keep building and running, so never edit it.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	gangfit "github.com/gangfit/gangfit/capi/go"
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

func load(cluster *gangfit.Cluster) {
	changes := gangfit.Changes{
		Topologies:     []gangfit.Topology{{Name: "network", Levels: []gangfit.Level{{Name: "rack", Key: "rack"}}}},
		Pods:           []gangfit.Pod{{Name: "old", Node: "n0", Requests: gangfit.Resources{"cpu": 1000}, State: gangfit.PodRunning}},
		DeviceSettings: &gangfit.DeviceSettings{Providers: []gangfit.DeviceProvider{{Name: "agent", Resources: []string{"x/npu"}}}},
		Now:            time.Unix(60, 0),
	}
	for i := 0; i < 4; i++ {
		changes.Nodes = append(changes.Nodes, gangfit.Node{
			Name:        fmt.Sprint("n", i),
			Labels:      map[string]string{"rack": fmt.Sprint("r", i/2)},
			Allocatable: gangfit.Resources{"cpu": 1000, "x/gpu": 2},
			Taints:      []gangfit.Taint{{Key: "gpu", Effect: gangfit.EffectNoSchedule}},
			Devices:     []gangfit.Device{{ID: "g0", Resource: "x/gpu", Domain: "board"}, {ID: "g1", Resource: "x/gpu", Domain: "board"}},
			Links:       must(gangfit.ParseLinkMatrix("GPU0 GPU1\nGPU0 X NV1\nGPU1 NV1 X", []string{"g0", "g1"})),
		})
	}
	ok(cluster.Update(changes))
	ok(cluster.Publish(gangfit.InventoryUpdate{Provider: "agent", Node: "n0"}))
	ok(cluster.Reconcile("", nil))
}

func ask(ctx context.Context, session *gangfit.Session, gang gangfit.Gang) {
	var plainly gangfit.PlaceOptions
	setup := gangfit.PoolSetup{Pools: []gangfit.Pool{{Name: "p"}}, FairShare: gangfit.FairShare{Resources: map[string]float64{"cpu": 2}}}
	expect(must(session.Measure(ctx, gang, plainly)).Copies == 1, "one such gang fits")
	expect(must(session.RunRound(ctx, setup, []gangfit.GangRequest{{Gang: gang}})).Gangs[0].Pool == "p", "a round")
	expect(must(session.Admit(ctx, setup, gang, plainly))[0].Verdict == gangfit.Placed, "admitted")
	expect(len(must(session.Dump(gang, plainly))) > 0, "a dump")
	gang.Root.Pods, gang.Root.MinPods = 3, nil
	why := must(session.Explain(ctx, gang, plainly))
	expect(why.Plan.Reason == gangfit.ReasonNoDomainFits && why.Plan.Blocker.Fitting == 2, why)
}

func main() {
	ctx := context.Background()
	cluster := must(gangfit.NewCluster())
	load(cluster)
	gang := gangfit.Gang{Priority: 1, Root: gangfit.Group{
		Name: "train", Pods: 2, MinPods: gangfit.AtLeast(2), Required: "rack",
		Requests:     gangfit.Resources{"cpu": 1000, "x/gpu": 2},
		Tolerations:  []gangfit.Toleration{{Key: "gpu", Operator: gangfit.TolerationExists}},
		DeviceDomain: gangfit.RuleRequired,
	}}
	session := must(cluster.OpenSession())
	ask(ctx, session, gang)

	options := gangfit.PlaceOptions{Masks: []gangfit.NodeMask{{Deny: []string{"n1"}}}, SharePolicy: gangfit.PolicyBinpack}
	plan := must(session.Place(ctx, gang, options))
	expect(plan.Optimal && len(plan.Pods[1].Devices) == 2, plan)
	var before gangfit.CheckpointID = must(session.Checkpoint())
	ok(session.Apply(gang, plan))
	expect(errors.Is(session.Apply(gang, plan), gangfit.ErrFailedPrecondition), "a plan is applied once")
	ok(session.Release("train"))
	ok(session.Update(gangfit.Changes{RemovedPods: []string{"old"}}))
	ok(session.Rollback(before))
	ok(session.Check(gang, plan, options))

	held := must(cluster.Reserve(gang, plan, []string{"train-0", "train-1"}, options))
	ok(cluster.Advance(held, gangfit.StepCommit))
	expect(must(cluster.Stats()).Reserved == 2, "two pods are reserved")
	expect(must(cluster.Devices()).Unsettled[0].State == gangfit.StateBinding, "binding")

	pod := gangfit.WirePod{Limits: []gangfit.Resources{{"volcano.sh/vgpu-number": 1}}}
	expect(len(must(gangfit.VolcanoVGPU.ReadRequest(pod, nil))) == 1, "a request is read")
	ok(session.Close())
	ok(cluster.Close())
	fmt.Println("placed on", plan.Pods[0].Node, "and", plan.Pods[1].Node)
}
