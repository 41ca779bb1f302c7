package gangfit_test

import (
	"fmt"
	"testing"
	"time"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

// provided has one node, whose GPUs come from a provider. No two durations are the same.
func provided() gangfit.Changes {
	return gangfit.Changes{
		DeviceSettings: &gangfit.DeviceSettings{
			Providers: []gangfit.DeviceProvider{{Name: "agent", Resources: []string{"gpu"}}},
			MaxAge:    time.Hour, MaxClockSkew: time.Second, KeepPartialFabrics: true,
			HoldTimeout: 2 * time.Second, BindTimeout: 3 * time.Second, ReleaseTimeout: 4 * time.Second,
		},
		Now:   noon,
		Nodes: []gangfit.Node{{Name: "n0", UID: "u0", ResourceVersion: "7", Allocatable: gangfit.Resources{"gpu": 3}}},
	}
}

// facts has two GPUs on an island and an unhealthy one apart. Their fabric lacks its other member.
func facts(observed time.Time) gangfit.InventoryUpdate {
	return gangfit.InventoryUpdate{Provider: "agent", Node: "n0", UID: "u0", ResourceVersion: "7",
		Document: fmt.Sprintf(`{"apiVersion": "topology.volcano.sh/v1alpha1", "generation": 1, "observedAt": %q,
			"devices": [{"id": "a", "resourceName": "gpu", "health": "Healthy"},
			            {"id": "b", "resourceName": "gpu", "health": "Healthy"},
			            {"id": "c", "resourceName": "gpu", "health": "Hot"}],
			"localDomains": [{"id": "left", "devices": ["a", "b"]}],
			"fabrics": [{"id": "f", "ownerNode": "n0", "members": [
			  {"node": "n0", "localDomains": ["left"]}, {"node": "n1", "localDomains": ["left"]}]}]}`,
			observed.Format(time.RFC3339))}
}

var pair = gangfit.Gang{Root: gangfit.Group{
	Name: "pair", Pods: 1, Requests: gangfit.Resources{"gpu": 2}, DeviceDomain: gangfit.RuleRequired,
}}

func devices(t *testing.T, cluster *gangfit.Cluster) gangfit.DeviceStatus {
	t.Helper()
	status, err := cluster.Devices()
	must(t, err)
	return status
}

func TestFactsDecideTheReason(t *testing.T) {
	cluster, _ := open(t, provided())
	reason := func() gangfit.Reason { return place(t, openSession(t, cluster), pair, defaults).Reason }
	wantEqual(t, reason(), gangfit.ReasonDeviceDataNotReady)
	wantEqual(t, devices(t, cluster).Providers, []gangfit.ProviderStatus{{Name: "agent", PendingNodes: 1}})

	must(t, cluster.Publish(facts(noon.Add(-time.Minute))))
	wantEqual(t, reason(), gangfit.ReasonAssignmentNotEnforceable)
	must(t, cluster.Reconcile("agent", nil))
	wantEqual(t, reason(), gangfit.Reason(""))
	wantEqual(t, devices(t, cluster).Providers, []gangfit.ProviderStatus{{
		Name: "agent", Enforced: true, FreshNodes: 1, Age: time.Minute,
		HealthyDevices: 2, UnhealthyDevices: 1, AvailableFabrics: 1,
	}})

	must(t, cluster.Update(gangfit.Changes{Now: noon.Add(58 * time.Minute)}))
	wantEqual(t, reason(), gangfit.Reason(""))
	must(t, cluster.Update(gangfit.Changes{Now: noon.Add(time.Hour)}))
	wantEqual(t, reason(), gangfit.ReasonDeviceDataStale)
	status := devices(t, cluster).Providers[0]
	wantEqual(t, [2]int{status.StaleNodes, status.UnavailableFabrics}, [2]int{1, 1})
}

func TestRefusedFactsHaveTheirKindOfError(t *testing.T) {
	cluster, _ := open(t, provided())
	wantError(t, cluster.Publish(facts(noon.Add(2*time.Second))), gangfit.ErrFailedPrecondition, "future")
	update := facts(noon)
	update.ResourceVersion = "6"
	wantError(t, cluster.Publish(update), gangfit.ErrAborted, "resource version")
	update.UID = "u1"
	wantError(t, cluster.Publish(update), gangfit.ErrAborted, "UID")
	update.Document = "{"
	wantError(t, cluster.Publish(update), gangfit.ErrInvalidArgument, "JSON")
	wantError(t, cluster.Update(provided()), gangfit.ErrFailedPrecondition, "first node")
	wantError(t, cluster.Reconcile("agent", []gangfit.Allocation{{Pod: "\xff"}}), gangfit.ErrInvalidArgument, "UTF-8")
	wantError(t, cluster.Advance(1, ""), gangfit.ErrInvalidArgument, "step")
}

func TestAPodGoesThroughTheLedger(t *testing.T) {
	cluster, _ := open(t, provided())
	must(t, cluster.Publish(facts(noon)))
	must(t, cluster.Reconcile("agent", nil))
	plan := place(t, openSession(t, cluster), pair, defaults)
	now, id := noon, gangfit.ReservationID(0)
	entry := gangfit.Allocation{Pod: "p", Node: "n0", Devices: []gangfit.DeviceUse{{ID: "a"}, {ID: "b"}}}
	reserve := func() {
		var err error
		id, err = cluster.Reserve(pair, plan, []string{"p"}, defaults)
		must(t, err)
	}
	after := func(seconds time.Duration, state gangfit.AllocationState) {
		t.Helper()
		now = now.Add(seconds * time.Second)
		must(t, cluster.Update(gangfit.Changes{Now: now}))
		want := []gangfit.Allocation{}
		if state != "" {
			want = append(want, gangfit.Allocation{entry.Pod, entry.Node, entry.Devices, state, id})
		}
		wantEqual(t, devices(t, cluster).Unsettled, want)
	}

	reserve()
	after(1, gangfit.StateHeld)
	after(1, "")
	wantError(t, cluster.Advance(id, gangfit.StepCommit), gangfit.ErrAborted, "no pod left")

	reserve()
	must(t, cluster.Advance(id, gangfit.StepCommit, "p"))
	after(2, gangfit.StateBinding)
	after(1, gangfit.StateUnreconciled)
	must(t, cluster.Reconcile("agent", []gangfit.Allocation{entry}))
	after(3, gangfit.StateReleasing)
	must(t, cluster.Advance(id, gangfit.StepFreed))
	after(0, "")

	reserve()
	must(t, cluster.Advance(id, gangfit.StepCommit))
	must(t, cluster.Advance(id, gangfit.StepConfirm))
	wantEqual(t, devices(t, cluster).Allocated, 1)
	must(t, cluster.Advance(id, gangfit.StepRelease))
	after(0, gangfit.StateReleasing)
	must(t, cluster.Advance(id, gangfit.StepDoubt))
	after(0, gangfit.StateUnreconciled)
	must(t, cluster.Reconcile("agent", []gangfit.Allocation{{Pod: "p"}}))
	after(0, "")
}

func TestParseDevicePolicy(t *testing.T) {
	policy, err := gangfit.ParseDevicePolicy(
		`{"requirements": [{"resource": {"extendedResourceName": "gpu"}, "mode": "hard"}], "fabric": {"mode": "soft"}}`)
	must(t, err)
	wantEqual(t, policy, gangfit.DevicePolicy{
		Requirements: []gangfit.DeviceRequirement{{"gpu", gangfit.RuleRequired}}, Fabric: gangfit.RulePreferred,
	})
	_, err = gangfit.ParseDevicePolicy(`{}`)
	wantError(t, err, gangfit.ErrInvalidArgument, "no requirement")
}
