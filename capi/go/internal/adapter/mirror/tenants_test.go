package mirror

import (
	"reflect"
	"slices"
	"testing"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

func TestAPodThatMayGoTakesItsTenantAlong(t *testing.T) {
	shared := Tenant{Name: "shared", WireHolding: gangfit.WireHolding{Shares: []gangfit.Share{{Resource: "card"}},
		Devices: []gangfit.DeviceUse{{ID: "a", Start: new(int32(2)), Template: "group1"}}}}
	claimed := Tenant{Name: "claimed", WireHolding: gangfit.WireHolding{Devices: []gangfit.DeviceUse{{ID: "b"}}}}
	m := &Mirror{nodes: map[string]*sentNode{"n": {tenants: map[string]Tenant{"shared": shared, "claimed": claimed, "other": {}}}}}
	pods := []PodUsage{{ID: "shared", Node: "n"}, {ID: "claimed", Node: "n"}}
	members := []Member{{ID: "shared", Node: "n", Gang: "g"}, {ID: "claimed", Node: "n", Gang: "g", Index: 1}}
	singly, _ := m.CandidatesOverlay([]VictimGang{{Candidates: pods}})
	inGang, _ := m.CandidatesOverlay([]VictimGang{{Members: members, Candidates: pods}})
	for name, overlay := range map[string]Overlay{
		"single victims": singly, "a gang of victims": inGang,
		"members":        m.DrainOverlay(members, map[string]gangfit.Resources{"shared": nil, "claimed": nil}, nil),
		"permanent pods": m.DrainOverlay(nil, nil, map[string][]PodUsage{"n": pods}),
	} {
		for i, tenant := range []Tenant{shared, claimed} {
			record := overlay.changes.Pods[i]
			if record.Name != tenant.Name || !reflect.DeepEqual(gangfit.WireHolding{Shares: record.Shares, Devices: record.Devices}, tenant.WireHolding) {
				t.Errorf("%s: got %+v", name, record)
			}
		}
		if removed := overlay.changes.RemovedPods; !slices.Equal(removed, []string{"shares of shared on n", "shares of claimed on n"}) {
			t.Errorf("%s: removes %q", name, removed)
		}
	}
}
