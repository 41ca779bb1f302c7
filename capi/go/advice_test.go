package gangfit_test

import (
	"context"
	"testing"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

func TestEveryFieldOfAnExplanationComesBack(t *testing.T) {
	changes := racks(3, 2)
	changes.Nodes[0].Unschedulable = true
	_, session := open(t, changes)
	gang := rackGang("g", 3)
	explanation, err := session.Explain(context.Background(), gang, defaults)
	must(t, err)
	wantEqual(t, explanation.Plan, place(t, session, gang, defaults))
	wantEqual(t, explanation.NearMisses[1], gangfit.NearMiss{Level: "rack", Domain: "r1", Needed: 3, Fitting: 2, Nodes: []string{"n3", "n4"}})
	var kinds []gangfit.RemedyKind
	for _, remedy := range explanation.Remedies {
		kinds = append(kinds, remedy.Kind)
	}
	wantEqual(t, kinds, []gangfit.RemedyKind{gangfit.RemedyLevel, gangfit.RemedyFewerPods, gangfit.RemedyUncordon})
	wantEqual(t, explanation.Remedies[1].Count, 2)
	uncordon := explanation.Remedies[2]
	wantEqual(t, []any{uncordon.Nodes, uncordon.Plan.Gang, nodesOf(uncordon.Plan)}, []any{[]string{"n0"}, "g", "n0 n1 n2"})
}

func TestEveryFieldOfACapacityComesBack(t *testing.T) {
	_, session := open(t, racks(3, 1))
	capacity, err := session.Measure(context.Background(), rackGang("g", 2), defaults)
	must(t, err)
	capacity.Leaves[0].Levels = capacity.Leaves[0].Levels[:2]
	wantEqual(t, capacity, gangfit.Capacity{Gang: "g", Copies: 1, Exact: true, Leaves: []gangfit.LeafCapacity{{
		Pods: 2, Requests: gangfit.Resources{"gpu": 8}, Free: gangfit.Resources{"gpu": 32},
		Levels: []gangfit.LevelCapacity{{"", 1, 1, 4, 4, ""}, {"rack", 2, 1, 2, 3, "r0"}},
	}}})
}
