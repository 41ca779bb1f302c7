package fleet

import (
	"reflect"
	"strings"
	"testing"
)

func TestTheRefereeNamesEachBrokenRule(t *testing.T) {
	gang := Gang{Name: "g", Required: Block, Roles: []Role{{"pair", 2, 2, WholeNode, Rack}}}
	referee := (&Fleet{Nodes: 1024, Running: []Pod{{"busy", 5}}}).Referee()
	for want, placement := range map[string]Placement{
		"3 of its 4":        {0, 1, 16},
		"does not exist":    {0, 1, 16, NodeNumber("stranger")},
		"example.com/block": {0, 1, 512, 513},
		"example.com/rack":  {0, 1, 15, 16},
		NodeName(5):         {0, 5, 16, 17},
		NodeName(16):        {0, 1, 16, 16},
	} {
		if err := referee.Check(gang, placement); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want %q", placement, err, want)
		}
	}
	sound := Placement{0, 1, 16, 17}
	if err := referee.Check(gang, sound); err != nil {
		t.Error(err)
	}
	if referee.Add(gang, sound); referee.Check(gang, sound) == nil {
		t.Error("the same room was given twice")
	}
}

func TestFleetsChurnAlikeAndKeepOnePodANode(t *testing.T) {
	a, b := New(512), New(512)
	for range 20 {
		if !reflect.DeepEqual(a.Churn(), b.Churn()) {
			t.Fatal("two fleets of one size differ")
		}
	}
	busy := map[int]bool{}
	for _, pod := range a.Running {
		busy[pod.Node] = true
	}
	if len(busy) != len(New(512).Running) {
		t.Errorf("%d nodes are busy", len(busy))
	}
}
