package gangfit_test

import (
	"testing"
	"time"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

func TestAHoldAndItsGuestGoThereAndBack(t *testing.T) {
	changes := racks(2)
	changes.Pods = []gangfit.Pod{{Name: "old", Node: "n0", Requests: gangfit.Resources{"gpu": 1}}}
	_, session := open(t, changes)
	large := rackGang("large", 2)
	large.HoldUntil = time.Unix(60, 7).UTC()
	pending := place(t, session, large, defaults)
	wantEqual(t, pending.Hold, &gangfit.Hold{Gang: "large", Nodes: []string{"n0", "n1"}, Until: large.HoldUntil})
	must(t, session.Update(gangfit.Changes{Holds: []gangfit.Hold{*pending.Hold}}))

	small := rackGang("small", 1)
	visit := place(t, session, small, defaults)
	must(t, session.Check(small, visit, defaults))
	visit.Guest = false
	wantError(t, session.Check(small, visit, defaults), gangfit.ErrFailedPrecondition, "held")
	small.NotPreemptible = true
	barred := place(t, session, small, defaults)
	wantEqual(t, barred.Reason, gangfit.ReasonHeld)
	wantEqual(t, barred.Blocker.RuledOut, []gangfit.RuledOut{{Cause: gangfit.CauseHeld, Nodes: 2}})

	guest := gangfit.Pod{Name: "guest", Node: "n1", Requests: small.Root.Requests, Guest: true}
	must(t, session.Update(gangfit.Changes{RemovedPods: []string{"old"}, Pods: []gangfit.Pod{guest}}))
	plan := place(t, session, large, defaults)
	wantEqual(t, plan.Evictions, []gangfit.Eviction{{"guest", "n1", gangfit.EvictionGuest}})
	wantEqual(t, plan.Hold.Closed, true)
	must(t, session.Check(large, plan, defaults))
}

func TestAGangWaitsForLocalityAndIsRepaired(t *testing.T) {
	changes := racks(1, 2)
	changes.Pods = []gangfit.Pod{{Name: "g-0", Node: "n0", Gang: "g", Requests: gangfit.Resources{"gpu": 8}}}
	_, session := open(t, changes)
	gang := rackGang("g", 2)
	gang.Repair = true
	wantEqual(t, place(t, session, gang, defaults).Evictions, []gangfit.Eviction{{"g-0", "n0", gangfit.EvictionMoved}})

	must(t, session.Update(gangfit.Changes{RemovedPods: []string{"g-0"}}))
	patient := rackGang("patient", 2)
	patient.Root.Required, patient.Root.Preferred = "", "rack"
	patient.Wait = gangfit.Wait{Score: 0.9, Until: time.Unix(60, 0)}
	plan := place(t, session, patient, gangfit.PlaceOptions{Masks: []gangfit.NodeMask{{Deny: []string{"n2"}}}})
	wantEqual(t, []any{plan.Verdict, plan.Reason, plan.Score}, []any{gangfit.Waiting, gangfit.ReasonWaitingForLocality, 0.5})
}
