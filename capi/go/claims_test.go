package gangfit_test

import (
	"context"
	"testing"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// twoRoots has a node on which only g1 and e1 share a PCIe root, and a remote channel.
func twoRoots() gangfit.Changes {
	device := func(id, kind, root string) gangfit.Device {
		return gangfit.Device{ID: id, Attributes: map[string]string{"kind": kind, "root": root}}
	}
	return gangfit.Changes{Nodes: []gangfit.Node{{Name: "n0", Devices: []gangfit.Device{
		device("g0", "gpu", "a"), device("g1", "gpu", "b"), device("e0", "nic", "c"), device("e1", "nic", "b"),
		{ID: "ch", Attributes: map[string]string{"kind": "channel"}, Remote: true},
	}}}}
}

func alignedGang(name string) gangfit.Gang {
	one := func(kind string) gangfit.DeviceRequest {
		return gangfit.DeviceRequest{Name: kind, Selector: []gangfit.LabelRequirement{{Key: "kind", Values: []string{kind}}}}
	}
	return gangfit.Gang{Root: gangfit.Group{Name: name, Pods: 1, Claims: []gangfit.DeviceClaim{
		{Requests: []gangfit.DeviceRequest{one("gpu"), one("nic")}, Constraints: []gangfit.DeviceConstraint{{Attribute: "root"}}},
		{Requests: []gangfit.DeviceRequest{one("channel")}, SharedAs: "domain"},
	}}}
}

func alignedDevices() []gangfit.DeviceUse {
	return []gangfit.DeviceUse{
		{ID: "g1", Request: "gpu"}, {ID: "e1", Request: "nic"}, {ID: "ch", Request: "channel", SharedClaim: "domain"},
	}
}

func TestAClaimGetsAnAlignedGPUAndNIC(t *testing.T) {
	_, session := open(t, twoRoots())
	gang := alignedGang("g")
	plan := place(t, session, gang, defaults)
	wantEqual(t, plan.Pods, []gangfit.PlacedPod{{Node: "n0", Devices: alignedDevices()}})
	must(t, session.Check(gang, plan, defaults))
	plan.Pods[0].Devices[0].ID = "g0"
	wantError(t, session.Check(gang, plan, defaults), gangfit.ErrFailedPrecondition, `constraint on "root"`)
}

func TestClaimedDevicesCrossARoundItsCommitAndTheLedger(t *testing.T) {
	cluster, session := open(t, twoRoots())
	gangs := []gangfit.GangRequest{{Gang: alignedGang("g")}}
	round, err := session.RunRound(context.Background(), gangfit.PoolSetup{}, gangs)
	must(t, err)
	commitments, err := cluster.CommitRound(gangfit.PoolSetup{}, gangs, round, map[string][]string{"g": {"g-0"}})
	must(t, err)
	pod := commitments[0].Pods[0].Pod
	wantEqual(t, pod.Devices, alignedDevices())
	status, err := cluster.Devices()
	must(t, err)
	wantEqual(t, status.Unsettled[0].Devices, alignedDevices())

	must(t, cluster.Update(gangfit.Changes{Pods: []gangfit.Pod{pod}}))
	wantEqual(t, place(t, openSession(t, cluster), alignedGang("next"), defaults).Verdict, gangfit.Infeasible)
}

func TestAMalformedClaimIsRefused(t *testing.T) {
	_, session := open(t, twoRoots())
	for words, request := range map[string]gangfit.DeviceRequest{
		"has no name": {},
		"count is -1": {Name: "r", Count: -1},
		"not UTF-8":   {Name: "\xff"},
		"Near":        {Name: "r", Selector: []gangfit.LabelRequirement{{Key: "k", Operator: "Near"}}},
	} {
		claims := []gangfit.DeviceClaim{{Requests: []gangfit.DeviceRequest{request}}}
		_, err := session.Place(context.Background(), gangfit.Gang{Root: gangfit.Group{Name: "g", Pods: 1, Claims: claims}}, defaults)
		wantError(t, err, gangfit.ErrInvalidArgument, words)
	}
}
