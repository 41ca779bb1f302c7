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

func TestMembersLeaveTheClusterAfterAPanic(t *testing.T) {
	m, err := mirror.New(time.Now)
	if err != nil {
		t.Fatal(err)
	}
	defer m.Close()
	fakehost.WantEqual(t, m.Sync(fakehost.New(t, []int64{8}), nil), nil)
	pods := func() int {
		stats, err := m.Cluster().Stats()
		fakehost.WantEqual(t, err, nil)
		return int(stats.Pods)
	}
	before := pods()
	defer func() {
		fakehost.WantEqual(t, recover(), any(before+1))
		fakehost.WantEqual(t, pods(), before)
	}()
	t.Error(m.WithMembers([]mirror.Member{{ID: "member", Node: "r0-0", Gang: "job"}}, func() error { panic(pods()) }))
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
