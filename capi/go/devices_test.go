package gangfit_test

import (
	"fmt"
	"testing"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// splitNode has g0 to g5 in one local domain, which is in a fabric, and g6 and g7 in another.
func splitNode() gangfit.Changes {
	changes := racks(1)
	for i := 0; i < 8; i++ {
		device := gangfit.Device{ID: fmt.Sprint("g", i), Resource: "gpu", Domain: "right"}
		if i < 6 {
			device.Domain, device.Fabrics = "left", []string{"east"}
		}
		changes.Nodes[0].Devices = append(changes.Nodes[0].Devices, device)
	}
	return changes
}

func deviceGang(pods int, gpus int64, domain, fabric gangfit.DeviceRule) gangfit.Gang {
	return gangfit.Gang{Root: gangfit.Group{
		Name: "g", Pods: pods, Requests: gangfit.Resources{"gpu": gpus},
		DeviceDomain: domain, Fabric: fabric,
	}}
}

func TestAPlansDevicesCrossBothWays(t *testing.T) {
	_, session := open(t, splitNode())
	gang := deviceGang(2, 3, gangfit.RuleRequired, "")
	plan := place(t, session, gang, defaults)
	wantEqual(t, plan.Pods, []gangfit.PlacedPod{
		{Index: 0, Node: "n0", Devices: []gangfit.DeviceUse{{ID: "g0"}, {ID: "g1"}, {ID: "g2"}}},
		{Index: 1, Node: "n0", Devices: []gangfit.DeviceUse{{ID: "g3"}, {ID: "g4"}, {ID: "g5"}}},
	})
	_ = append(plan.Pods[0].Devices, gangfit.DeviceUse{ID: "other"})
	must(t, session.Check(gang, plan, defaults))
	plan.Pods[1].Devices[0].ID = "g0"
	wantError(t, session.Check(gang, plan, defaults), gangfit.ErrFailedPrecondition, "g0")
}

func TestAPlanKeepsNothingOfTheLastOne(t *testing.T) {
	nested := func(replicas int) gangfit.Gang {
		return gangfit.Gang{Root: gangfit.Group{Name: "nested", Groups: []gangfit.Group{
			{Name: "worker", Replicas: replicas, Pods: 2, Requests: gangfit.Resources{"gpu": 1}},
		}}}
	}
	plain := gangfit.Gang{Root: gangfit.Group{Name: "plain", Pods: 2}}
	_, used := open(t, splitNode())
	for _, gang := range []gangfit.Gang{nested(3), plain, nested(4), nested(5), plain} {
		_, fresh := open(t, splitNode())
		wantEqual(t, place(t, used, gang, defaults), place(t, fresh, gang, defaults))
	}
}

func TestDeviceReasonsAreSpeltAsInTheCore(t *testing.T) {
	changes := splitNode()
	_, session := open(t, changes)
	split := place(t, session, deviceGang(1, 8, gangfit.RuleRequired, ""), defaults)
	wantEqual(t, split.Reason, gangfit.ReasonDomainFragmented)
	wantEqual(t, split.Blocker.RuledOut, []gangfit.RuledOut{{Cause: gangfit.CauseDevices, Nodes: 1}})
	apart := place(t, session, deviceGang(1, 8, "", gangfit.RuleRequired), defaults)
	wantEqual(t, apart.Reason, gangfit.ReasonFabricUnavailable)

	changes.Nodes[0].Devices[0].Unhealthy = true
	_, session = open(t, changes)
	wantEqual(t, place(t, session, deviceGang(1, 8, "", ""), defaults).Reason, gangfit.ReasonDeviceUnhealthy)
}

func TestALinkMatrixIsRead(t *testing.T) {
	const matrix = "\tGPU0\tGPU1\nGPU0\t X \tNV2\nGPU1\tNV2\t X \n"
	links, err := gangfit.ParseLinkMatrix(matrix, []string{"x", "y"})
	must(t, err)
	wantEqual(t, links, []gangfit.DeviceLink{{A: "x", B: "y", Score: 200}})
	_, err = gangfit.ParseLinkMatrix("", nil)
	wantError(t, err, gangfit.ErrInvalidArgument, "GPU")
}

func TestASharesPlanNamesItsPartitionAndHoldsIt(t *testing.T) {
	cluster, session := open(t, gangfit.Changes{Nodes: []gangfit.Node{{
		Name: "n0", Devices: []gangfit.Device{{ID: "g0", Resource: "gpu", Partitions: "a100-40"}},
	}}})
	half := func(name string) gangfit.Gang {
		return gangfit.Gang{Root: gangfit.Group{Name: name, Pods: 1, Shares: []gangfit.Share{{Resource: "gpu", Profile: "4g.20gb"}}}}
	}
	first, second := place(t, session, half("a"), defaults), place(t, session, half("b"), defaults)
	wantEqual(t, first.Pods[0].Devices, []gangfit.DeviceUse{{ID: "g0", Start: pointerTo[int32](0)}})
	must(t, hold(cluster, half("a"), first))
	wantError(t, hold(cluster, half("b"), second), gangfit.ErrAborted, "too little left")
}
