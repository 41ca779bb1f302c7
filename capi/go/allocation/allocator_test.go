package allocation_test

import (
	"context"
	"reflect"
	"sync"
	"testing"
	"time"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/allocation"
)

const empty = "0 allocated"

func TestAPodGoesThroughEveryState(t *testing.T) {
	h := newHost(t)
	token := h.reserve("a", 2)
	handoff := h.prepare(token, "a0")
	if again := h.prepare(token, "a0"); !reflect.DeepEqual(again, handoff) || handoff.Digest == "" || len(handoff.Devices) != 2 {
		t.Errorf("got %+v, and then %+v", handoff, again)
	}
	h.must(h.Sweep(ctx))
	h.want("0 allocated, a0 Binding, a1 Held", 2)
	h.start(handoff)
	h.must(h.Release(ctx, token, "a1"))
	h.must(h.Sweep(ctx))
	h.want("1 allocated", 1)
	if record, _ := h.Lookup("a0"); !reflect.DeepEqual(record, allocation.Record{Token: token, Assignment: handoff.Assignment, Confirmed: true}) {
		t.Errorf("got %+v", record)
	}
	h.end("a0")
	h.want("0 allocated, a0 Releasing", 1)
	h.must(h.Sweep(ctx))
	h.want(empty, 0)
}

func TestOnlyOneOfManyEqualPlansIsReserved(t *testing.T) {
	h := newHost(t)
	names := []string{"a", "b", "c", "d"}
	var proposals []proposal
	for _, name := range names {
		proposals = append(proposals, h.propose(name, 2, 4))
	}
	results := make(chan error)
	for _, p := range proposals {
		go func(p proposal) {
			_, err := h.try(p)
			results <- err
		}(p)
	}
	reasons := map[gangfit.Reason]int{}
	for range names {
		reasons[allocation.ReasonOf(<-results)]++
	}
	if !reflect.DeepEqual(reasons, map[gangfit.Reason]int{"": 1, allocation.ReservationConflict: 3}) {
		t.Errorf("got %v", reasons)
	}
}

func TestTheHoldGoesIfTheBackendRefuses(t *testing.T) {
	h := newHost(t)
	p := h.propose("a", 1, 2)
	h.must(h.backend.Observe(allocation.Assignment{Pod: "unknown", Node: p.plan.Pods[0].Node, Devices: p.plan.Pods[0].Devices}))
	_, err := h.try(p)
	h.wantReason(err, allocation.ReservationConflict)
	h.want(empty, 1)
}

func TestAReservationOfUnknownOutcomeIsUndoneOrDoubted(t *testing.T) {
	h := newHost(t)
	h.faults["Reserve"] = losesWord
	_, err := h.try(h.propose("a", 1, 2))
	h.wantReason(err, gangfit.ReasonAssignmentNotEnforceable)
	h.want(empty, 0)

	h.faults["ReleaseAll"] = refuses
	_, err = h.try(h.propose("a", 1, 2))
	h.wantDown(err)
	h.want("0 allocated, a0 Unreconciled", 1)
	h.must(h.Sweep(ctx))
	h.want(empty, 0)
}

func TestAFailedUndoKeepsTheIDsUntilItSucceeds(t *testing.T) {
	h := newHost(t)
	token := h.reserve("a", 1)
	h.faults["Prepare"], h.faults["Release"] = refuses, refuses
	_, err := h.Prepare(ctx, token, "a0")
	h.wantDown(err)
	h.wantDown(h.Sweep(ctx))
	h.want("0 allocated, a0 Unreconciled", 1)
	h.faults = nil
	_, err = h.Prepare(ctx, token, "a0")
	h.wantReason(err, allocation.ClaimNotFound)
	h.must(h.Sweep(ctx))
	h.want(empty, 0)
}

func TestAnExpiredHoldIsReleasedAtTheBackend(t *testing.T) {
	h := newHost(t)
	old := h.reserve("a", 2)
	h.wait(time.Minute)
	h.want(empty, 2)
	h.must(h.Sweep(ctx))
	h.want(empty, 0)

	h.reserve("a", 1)
	h.wait(time.Minute)
	h.reserve("a", 1) // with no sweep between
	h.must(h.Release(ctx, old, "a0"))
	_, err := h.Prepare(ctx, old, "a0")
	h.wantReason(err, allocation.ClaimNotFound)
	h.want("0 allocated, a0 Held", 1)

	h.wait(time.Minute)
	h.faults["Release"] = refuses
	h.wantDown(h.Sweep(ctx))
	h.want("0 allocated, a0 Unreconciled", 1)
}

func TestADeviceThatFailsBeforeTheBindIsNotHandedOff(t *testing.T) {
	h := newHost(t)
	token := h.reserve("a", 1)
	record, _ := h.Lookup("a0")
	h.faults["Validate"] = refuses
	h.wantDown(h.Publish(ctx, h.facts(record.Node, 3, "Healthy")))
	h.faults = nil
	h.must(h.Publish(ctx, h.facts(record.Node, 2, "Unhealthy")))
	_, err := h.Prepare(ctx, token, "a0")
	h.wantReason(err, allocation.ReservationConflict)
	h.want(empty, 0)
}

type forger struct{ allocation.Adapter }

func (f forger) Prepare(ctx context.Context, token allocation.Token, pod string) (allocation.Handoff, error) {
	handoff, err := f.Adapter.Prepare(ctx, token, pod)
	handoff.Devices[0].ID = "another"
	return handoff, err
}

func TestAHandoffOfOtherDevicesIsRefused(t *testing.T) {
	h := newHost(t)
	h.restart(forger{h.backend})
	h.must(h.Sweep(ctx))
	_, err := h.Prepare(ctx, h.reserve("a", 1), "a0")
	h.wantReason(err, gangfit.ReasonAssignmentNotEnforceable)
	h.want(empty, 0)
}

func TestALostConfirmationIsSettledByTheBackend(t *testing.T) {
	h := newHost(t)
	h.start(h.prepare(h.reserve("a", 1), "a0"))
	h.faults["Confirm"] = losesWord
	h.wantDown(h.Sweep(ctx))
	h.wait(time.Hour)
	h.want("0 allocated, a0 Unreconciled", 1)
	h.must(h.Sweep(ctx))
	h.want("1 allocated", 1)
}

func TestARestartRecoversEveryRecord(t *testing.T) {
	h := newHost(t)
	token := h.reserve("a", 4)
	h.start(h.prepare(token, "a0"))
	h.start(h.prepare(token, "a1"))
	late := h.prepare(token, "a2")
	delete(h.running, "a1") // while no scheduler runs
	h.restart(h.backend)
	h.faults["Recover"] = refuses
	h.wantDown(h.Sweep(ctx))
	if p := h.propose("b", 1, 1); len(p.plan.Pods[0].Devices) > 0 {
		t.Errorf("ids were planned before the recovery: %+v", p.plan)
	}
	h.faults = nil
	h.must(h.Sweep(ctx))
	h.want("1 allocated, a2 Unreconciled, a3 Unreconciled", 3)
	h.start(late)
	h.must(h.Release(ctx, token, "a3"))
	h.must(h.Sweep(ctx))
	h.want("2 allocated", 2)
	if h.reserve("a3-again", 1) == token {
		t.Error("a token was used twice")
	}
}

type declaring struct {
	allocation.Adapter
	declared allocation.Capabilities
}

func (d declaring) Capabilities() allocation.Capabilities { return d.declared }

func TestAnAdapterThatCannotEnforceLeavesPlansWithoutIDs(t *testing.T) {
	h := newHost(t)
	for _, adapter := range []allocation.Adapter{
		nil,
		declaring{h.backend, allocation.Capabilities{Provider: provider.Name, Resources: provider.Resources}},
		declaring{h.backend, allocation.Capabilities{Provider: "another", Resources: provider.Resources, ExactIDs: true}},
		declaring{h.backend, allocation.Capabilities{Provider: provider.Name, Resources: []string{"example.com/nic"}, ExactIDs: true}},
	} {
		h.restart(adapter)
		h.must(h.Sweep(ctx))
		if token := h.reserve("a", 2); token != "" {
			t.Errorf("%+v: got the token %q", adapter, token)
		}
		h.want(empty, 0)
	}
}

func TestARecordThatTheLedgerLacksIsAdoptedAfterAConflict(t *testing.T) {
	h := newHost(t)
	p := h.propose("a", 1, 2)
	late := allocation.Assignment{Pod: "late", Node: p.plan.Pods[0].Node, Devices: p.plan.Pods[0].Devices}
	h.must(h.backend.Reserve(ctx, allocation.Reservation{Token: "lost", Pods: []allocation.Assignment{late}}))
	_, err := h.try(p)
	h.wantReason(err, allocation.ReservationConflict)
	h.must(h.Sweep(ctx))
	h.want("0 allocated, late Unreconciled", 1)
	h.reserve("a", 1)
}

func TestThePodsOfAGangArePreparedTogether(t *testing.T) {
	h := newHost(t)
	token := h.reserve("a", 2)
	var arrived sync.WaitGroup
	arrived.Add(2)
	h.backend.faultOf = func(string) fault {
		arrived.Done()
		arrived.Wait()
		return works
	}
	results := make(chan error)
	for _, pod := range []string{"a0", "a1"} {
		go func(pod string) {
			_, err := h.Prepare(ctx, token, pod)
			results <- err
		}(pod)
	}
	h.must(<-results)
	h.must(<-results)
	h.want("0 allocated, a0 Binding, a1 Binding", 2)
}

func TestNoGangOutlivesItsReservedPods(t *testing.T) {
	h := newHost(t)
	wantGangs := func(want int) {
		t.Helper()
		stats, err := h.cluster.Stats()
		h.must(err)
		if len(stats.Gangs) != want {
			t.Fatalf("got the gangs %+v, want %d", stats.Gangs, want)
		}
	}
	token := h.reserve("a", 2)
	h.start(h.prepare(token, "a0")) // reported as a pod of no gang
	wantGangs(1)
	h.must(h.Release(ctx, token, "a1"))
	wantGangs(0)

	h.reserve("lapses", 1)
	h.wait(time.Minute)
	wantGangs(0)

	_, err := h.try(h.propose("no-ids", 1, 0))
	h.must(err)
	wantGangs(0)
}
