package mirror_test

import (
	"testing"
	"time"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/adaptertest/fakehost"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/mirror"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/planning"
)

func TestOnlyDifferencesAreSent(t *testing.T) {
	host := fakehost.New(t, []int64{8, 8, 8})
	m, err := mirror.New(time.Now)
	if err != nil {
		t.Fatal(err)
	}
	defer m.Close()
	fakehost.WantEqual(t, m.Sync(host, nil), nil)
	host.ByName["r0-0"].Object = host.ByName["r0-0"].Object.DeepCopy() // a heartbeat
	host.ByName["r0-1"].Idle = 3
	host.Add("r0-2", 8)
	host.ByName["r0-2"].Object.Labels["new"] = "label"

	changes := m.PendingChanges(host)
	if len(changes.Nodes) != 1 || changes.Nodes[0].Name != "r0-2" || len(changes.Pods) != 1 || changes.Pods[0].Node != "r0-1" {
		t.Errorf("got %+v", changes)
	}
}

func TestAResyncFindsAndMendsDrift(t *testing.T) {
	host := fakehost.New(t, []int64{8}, []int64{8})
	fakehost.WantOutcome(t, fakehost.Decide(host.Open(), fakehost.InOneRack(2)), planning.Wait, gangfit.ReasonNoDomainFits)
	host.ByName["r1-0"].Object.Labels["rack"] = "r0" // in place, which a sync does not look for
	fakehost.WantOutcome(t, fakehost.Decide(host.Open(), fakehost.InOneRack(2)), planning.Wait, gangfit.ReasonNoDomainFits)
	host.Now = host.Now.Add(time.Hour)
	fakehost.WantNodes(t, fakehost.Decide(host.Open(), fakehost.InOneRack(2)), "r0-0", "r1-0")
	fakehost.WantEqual(t, host.Count("gangfit_drift_total"), 1)
	fakehost.WantEqual(t, host.Count("gangfit_resyncs_total"), 2)
}
