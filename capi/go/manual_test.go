package gangfit_test

// The code that docs/go.md and docs/wire.md show.

import (
	"context"
	"log"
	"strings"
	"testing"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

func placeAsInTheManual(ctx context.Context, session *gangfit.Session, placed *gangfit.Plan) error {
	gang := gangfit.Gang{Root: gangfit.Group{
		Name: "llm", Required: "block",
		Groups: []gangfit.Group{
			{Name: "router", Pods: 1, Requests: gangfit.Resources{"cpu": 4000}},
			{
				Name: "decode", Replicas: 4, MinReplicas: gangfit.AtLeast(2), Required: "rack",
				Pods: 4, Requests: gangfit.Resources{"nvidia.com/gpu": 8},
			},
		},
	}}
	plan, err := session.Place(ctx, gang, gangfit.PlaceOptions{})
	if err != nil {
		return err
	}
	if plan.Verdict != gangfit.Placed {
		log.Println(plan.Reason, plan.Message) // not an error: the gang stays pending
	}
	*placed = plan
	return nil
}

func TestTheManualsGangGetsAsManyCopiesAsFit(t *testing.T) {
	changes := racks(4, 4, 4, 3)
	changes.Topologies[0].Levels = []gangfit.Level{{Name: "block", Key: "block"}, {Name: "rack", Key: "rack"}}
	for i := range changes.Nodes {
		changes.Nodes[i].Labels["block"] = "b"
		changes.Nodes[i].Allocatable = gangfit.Resources{"cpu": 4000, "nvidia.com/gpu": 8}
	}
	_, session := open(t, changes)
	var plan gangfit.Plan
	must(t, placeAsInTheManual(context.Background(), session, &plan))
	wantEqual(t, len(plan.Pods), 13)
}

func TestTheManualsWorkersGetBothDevicesOfANode(t *testing.T) {
	const topoOutput = "\tGPU0\tGPU1\nGPU0\t X \tNV2\nGPU1\tNV2\t X \n"
	var err error
	node := gangfit.Node{Allocatable: gangfit.Resources{"nvidia.com/gpu": 2}}
	node.Devices = []gangfit.Device{
		{ID: "gpu0", Resource: "nvidia.com/gpu", Domain: "board", Fabrics: []string{"east"}},
		{ID: "gpu1", Resource: "nvidia.com/gpu", Domain: "board", Fabrics: []string{"east"}},
	}
	node.Links, err = gangfit.ParseLinkMatrix(topoOutput, []string{"gpu0", "gpu1"})
	must(t, err)

	workers := gangfit.Group{
		Name: "worker", Pods: 16, Requests: gangfit.Resources{"nvidia.com/gpu": 2},
		DeviceDomain: gangfit.RuleRequired, Fabric: gangfit.RulePreferred,
	}

	changes := racks(16)
	for i := range changes.Nodes {
		node.Name = changes.Nodes[i].Name
		changes.Nodes[i] = node
	}
	_, session := open(t, changes)
	plan := place(t, session, gangfit.Gang{Root: workers}, defaults)
	wantEqual(t, len(plan.Pods), 16)
	wantEqual(t, plan.Pods[15].Devices, []gangfit.DeviceUse{{ID: "gpu0"}, {ID: "gpu1"}})
}

func TestTheManualsRegistrationIsRefusedByItsRecord(t *testing.T) {
	node := struct{ Annotations annotations }{annotations{vgpuRegister: "GPU-1,10,lots,NVIDIA-A10,true:"}}
	cards, err := gangfit.VolcanoVGPU.ReadRegistration(gangfit.WireNode{Annotations: node.Annotations})
	wantEqual(t, len(cards), 0)
	wantError(t, err, gangfit.ErrInvalidArgument,
		`volcano.sh/node-vgpu-register: record "GPU-1,10,lots,NVIDIA-A10,true": "lots" is not a whole number`)
}

func drainAsInTheManual(ctx context.Context, session *gangfit.Session, running []gangfit.GangRequest, log *log.Logger) error {
	goal := gangfit.MoveGoal{Empty: []string{"n0"}}
	plan, err := session.PlanMoves(ctx, goal, running, gangfit.MoveOptions{})
	if err != nil {
		return err
	}
	if plan.Verdict != gangfit.MovePlanned {
		log.Println(plan.Reason, plan.Message) // names what cannot move
	}
	for _, step := range plan.Steps {
		for _, pod := range step.Pods {
			log.Println("restart", pod.Pod, "on", pod.To)
		}
	}
	return nil
}

func TestTheManualsNodeIsDrainedInOrder(t *testing.T) {
	changes, running := needsAChain()
	_, session := open(t, changes)
	var output strings.Builder
	must(t, drainAsInTheManual(context.Background(), session, running, log.New(&output, "", 0)))
	wantEqual(t, output.String(), "restart small-0 on n2\nrestart large-0 on n1\n")
}
