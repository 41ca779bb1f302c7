package volcano

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"volcano.sh/volcano/pkg/scheduler/api"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/allocation"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

var (
	hardDomain = devicePolicy("hard", "")
	hardFabric = devicePolicy("hard", "hard")
)

func TestSixAndTwoDevicesAreNotEight(t *testing.T) {
	w := newDeviceWorld(t, map[string][]int{"split": {6, 2}})
	w.addJob("eight", 1, 8, hardDomain)
	w.addJob("six", 1, 6, hardDomain)
	refusal := w.schedule(ours)["eight"]
	wantText(t, refusal, "DeviceTopologyDomainFragmented: ")
	want(t, "ids in the message", strings.Contains(refusal, "split/d"), false)
	want(t, "six", w.domainsOf("six"), times(6, "split/d0"))
	want(t, "an annotation counts as enforcing", w.count("gangfit_device_ids_enforced"), 0)

	w.remove("six")
	annotate(w.pods, devicePolicy("soft", ""))
	w.schedule(ours)
	want(t, "if soft", len(w.domainsOf("eight")), 8)
}

func TestWithNoEnforcementOnlyTheNodeCanKeepARule(t *testing.T) {
	w := newDeviceWorld(t, map[string][]int{"split": {6, 2}, "whole": {8}})
	delete(w.arguments, "deviceIds")
	w.addJob("a", 1, 6, hardDomain)
	w.addJob("b", 1, 6, hardDomain)
	wantText(t, w.schedule(ours)["b"], "DeviceTopologyAssignmentNotEnforceable: ")
	want(t, "nodes", w.nodesOf(""), []string{"whole"})
	want(t, "ids", w.domainsOf(""), nil)
	want(t, "enforced", w.count("gangfit_device_ids_enforced"), 0)
}

func twoFabrics(t *testing.T) *deviceWorld {
	w := newDeviceWorld(t, map[string][]int{"a0": {4}, "a1": {4}, "b0": {4}, "b1": {4}, "b2": {4}})
	w.join("a", "a0", "a1")
	w.join("b", "b0", "b1", "b2")
	return w
}

func TestAGangAndItsReplacementsKeepToOneFabric(t *testing.T) {
	for _, enforced := range []bool{true, false} {
		w := twoFabrics(t)
		if !enforced {
			delete(w.arguments, "deviceIds")
		}
		w.addJob("job", 3, 4, hardFabric)
		w.addPods("job", "launcher", 1, 0)
		w.groups[0].Spec.MinMember++
		w.schedule(ours)
		want(t, "nodes", w.nodesOf("job"), []string{"b0", "b1", "b2"})
		want(t, "launchers", len(w.nodesOf("launcher")), 1)

		lost := w.pod("job-0").Spec.NodeName
		w.remove("job-0")
		w.planner.Close() // the running pods alone must say which fabric it is
		annotate(w.addPods("job", "job-again", 1, 4), hardFabric)
		runOn(w.addJob("squatter", 1, 4, "")[0], lost)
		wantText(t, w.schedule(ours)["job"], "DeviceTopologyFabricUnavailable: ")
		w.remove("squatter")
		w.schedule(ours)
		want(t, "the replacement", w.nodesOf("job-again"), []string{lost})
		want(t, "ids", len(w.domainsOf("job")) == 12, enforced)
	}
}

func TestEachSubJobHasAFabricOfItsOwn(t *testing.T) {
	w := twoFabrics(t)
	w.addGroup("job", 5, "", 0, policy("copy", rackTier, 2, 2)).Spec.SubGroupPolicy[0].NetworkTopology = nil
	annotate(w.addPods("job", "large", 3, 4, "copy", "0"), hardFabric)
	annotate(w.addPods("job", "small", 2, 4, "copy", "1"), hardFabric)
	w.schedule(ours)
	want(t, "large", w.nodesOf("large"), []string{"b0", "b1", "b2"})
	want(t, "small", w.nodesOf("small"), []string{"a0", "a1"})
	want(t, "ids", len(w.domainsOf("")), 20)
}

func TestPlainPodsGetIDsAndLeaveTheirNodeExact(t *testing.T) {
	w := newDeviceWorld(t, map[string][]int{"n": {4, 4}})
	w.addJob("plain", 3, 1, "")[0].Annotations[translate.DeviceIDsAnnotation] = `["n/d1/3"]`
	w.schedule(ours)
	want(t, "plain", w.domainsOf("plain"), times(3, "n/d0"))
	w.addJob("hard", 1, 4, hardDomain)
	w.schedule(ours)
	want(t, "hard", w.domainsOf("hard"), times(4, "n/d1"))
}

func TestAPodWithUnusableIDsLeavesItsNodeWithCounts(t *testing.T) {
	for _, annotation := range []string{``, `{`, `["n/d0/0", "n/d0/0"]`, `["n/d0/0", ""]`, `["n/d0/0", "n/d0/1", "n/d0/2"]`} {
		w := newDeviceWorld(t, map[string][]int{"n": {4, 4}})
		other := w.addJob("other", 1, 2, "")[0]
		runOn(other, "n")
		other.Annotations[translate.DeviceIDsAnnotation] = annotation
		w.addJob("hard", 1, 2, hardDomain)
		w.addJob("plain", 1, 1, "")[0].Annotations[translate.DeviceIDsAnnotation] = `["n/d1/3"]`
		wantText(t, w.schedule(ours)["hard"], "DeviceTopology")
		want(t, "the ids that a pod brought", w.pod("plain-0").Annotations[translate.DeviceIDsAnnotation], "[]")
	}
}

func TestTheLedgerFollowsPodsThroughResyncsAndRestarts(t *testing.T) {
	w := newDeviceWorld(t, map[string][]int{"n": {4, 4}})
	w.arguments["resyncPeriod"] = "1ns"
	w.addJob("first", 2, 2, hardDomain)
	w.schedule(ours)
	w.schedule(ours)
	want(t, "allocated", w.ledger(gangfit.StateAllocated), 2)
	want(t, "recoveries", w.count("gangfit_device_recoveries_total", "succeeded"), 1)

	w.planner.Close()
	w.addJob("second", 2, 2, hardDomain)
	w.schedule(ours)
	want(t, "ids", len(w.domainsOf("")), 8)
	want(t, "recoveries", w.count("gangfit_device_recoveries_total", "succeeded"), 2)

	w.pod("first-0").DeletionTimestamp = &metav1.Time{Time: time.Now()}
	w.addJob("third", 1, 2, hardDomain)
	wantText(t, w.schedule(ours)["third"], "InsufficientCapacity: ")
	w.remove("first-0")
	w.schedule(ours)
	want(t, "ids", len(w.domainsOf("")), 8)

	w.nodes = nil // its pods live on
	w.schedule(ours)
	want(t, "kept", w.ledger(gangfit.StateAllocated), 4)
	w.remove("")
	w.schedule(ours)
	want(t, "left", w.count("gangfit_device_allocations"), 0)
	want(t, "drift", w.count("gangfit_drift_total"), 0)
}

func TestIDsThatAreNotBoundAreFreed(t *testing.T) {
	w := newDeviceWorld(t, map[string][]int{"n": {4, 4}})
	w.addJob("job", 2, 4, hardDomain)
	w.queue.Spec.Capability = api.BuildResourceListWithGPU("100", "1Ti", "4")
	w.schedule(ours)
	want(t, "over quota", w.count("gangfit_device_rollbacks_total", "unused"), 2)

	w.queue.Spec.Capability, w.failedBind = nil, "job-1"
	w.schedule(ours)
	w.schedule(ours) // the first was Volcano's turn
	want(t, "after a failed bind", len(w.domainsOf("job")), 4)
	w.failedBind = ""
	w.schedule(ours)
	want(t, "at last", w.domainsOf("job"), slices.Concat(times(4, "n/d0"), times(4, "n/d1")))
}

func TestSurplusPodsGetIDsOneByOne(t *testing.T) {
	w := twoFabrics(t)
	w.addGroup("job", 2, "", 0)
	annotate(w.addPods("job", "job", 8, 2), hardFabric)
	w.schedule(ours)
	want(t, "ids", w.domainsOf("job"), slices.Concat(times(4, "b0/d0"), times(4, "b1/d0"), times(4, "b2/d0")))
	want(t, "plans, with the one that finds no more room", w.count("gangfit_plans_total"), 2)
}

func TestSurplusPodsReserveNoIDsAgainstOtherJobs(t *testing.T) {
	for _, policy := range []string{"", hardDomain} {
		w := newDeviceWorld(t, map[string][]int{"n": {4, 4}})
		w.addGroup("elastic", 1, "", 0)
		annotate(w.addPods("elastic", "elastic", 4, 2), hardDomain)
		w.addJob("other", 1, 2, policy)
		w.schedule(ours) // a job that is ready gives way to one that is not
		want(t, "other", len(w.domainsOf("other")), 2)
		want(t, "elastic", len(w.domainsOf("elastic")), 6)
	}
}

func TestRefusedFactsAreCountedOnceAndAClashIsTriedAgain(t *testing.T) {
	w := newDeviceWorld(t, map[string][]int{"old": {4}, "new": {4}})
	moved := w.facts["old"]
	delete(w.facts, "new")
	w.schedule(ours)
	w.facts["new"], w.facts["old"] = moved, object{"apiVersion": "v0"}
	w.addJob("job", 1, 4, hardDomain)[0].Spec.NodeSelector = map[string]string{corev1.LabelHostname: "new"}
	for range 3 {
		w.schedule(ours)
	}
	want(t, "nodes", w.nodesOf("job"), nil)
	want(t, "invalid", w.count("gangfit_device_inventory_errors_total", "invalid"), 1)
	want(t, "clashes", w.count("gangfit_device_inventory_errors_total", "clash"), 1)
	want(t, "devices", w.count("gangfit_devices", "healthy"), 4)

	delete(w.facts, "old")
	w.schedule(ours)
	w.schedule(ours)
	want(t, "after the clear", w.nodesOf("job"), []string{"new"})
}

func TestStaleFactsGiveWayToAnAgentThatHasStartedAgain(t *testing.T) {
	w := newDeviceWorld(t, map[string][]int{"n": {4}})
	w.arguments["deviceMaxAge"] = "1ns"
	w.facts["n"]["generation"] = 9
	w.schedule(ours)
	w.facts["n"]["generation"] = 1
	w.facts["n"]["devices"].([]object)[0]["health"] = "Lost"
	w.schedule(ours)
	w.schedule(ours)
	want(t, "healthy devices", w.count("gangfit_devices", "healthy"), 3)
}

func TestStaleFactsKeepNoHardRule(t *testing.T) {
	w := newDeviceWorld(t, map[string][]int{"n": {4}})
	w.facts["n"]["observedAt"] = time.Now().Add(-2 * time.Hour)
	w.addJob("job", 1, 4, hardDomain)
	wantText(t, w.schedule(ours)["job"], "DeviceTopologyStale: ")
	want(t, "stale nodes", w.count("gangfit_device_nodes", "stale"), 1)
	w.facts["n"]["observedAt"] = time.Now()
	w.schedule(ours)
	want(t, "after a heartbeat", len(w.domainsOf("job")), 4)
}

// A vendor's backend, whose call of one name fails.
type vendor struct {
	*allocation.Memory
	failing string
}

func (v *vendor) Reserve(ctx context.Context, reservation allocation.Reservation) error {
	if v.failing == "Reserve" {
		return errors.Join(allocation.ErrConflict, errors.New(reservation.Pods[0].Devices[0].ID))
	}
	return v.Memory.Reserve(ctx, reservation)
}

func (v *vendor) Recover(ctx context.Context) ([]allocation.Record, error) {
	if v.failing == "Recover" {
		return nil, errors.New("down")
	}
	return v.Memory.Recover(ctx)
}

func (v *vendor) Prepare(ctx context.Context, token allocation.Token, pod string) (allocation.Handoff, error) {
	if v.failing == "Prepare" {
		return allocation.Handoff{}, allocation.ErrNotFound
	}
	handoff, err := v.Memory.Prepare(ctx, token, pod)
	handoff.Annotations = map[string]string{"example.com/token": string(token)}
	return handoff, err
}

func (w *deviceWorld) useVendor(failing string) *vendor {
	delete(w.arguments, "deviceIds")
	backend := &vendor{allocation.NewMemory(gangfit.DeviceProvider{Name: DeviceProvider, Resources: []string{gpu}}), failing}
	w.planner.Backend = backend
	return backend
}

func TestNoPlainPodIsBoundWithoutIDsWhileTheBackendFails(t *testing.T) {
	for _, call := range []string{"Recover", "Reserve"} {
		w := newDeviceWorld(t, map[string][]int{"n": {4}})
		backend := w.useVendor(call)
		w.addJob("plain", 3, 1, "")
		w.schedule(ours)
		want(t, call+" fails", w.nodesOf("plain"), nil)
		backend.failing = ""
		w.schedule(ours)
		want(t, call+" works", w.domainsOf("plain"), times(3, "n/d0"))
		want(t, "enforced", w.count("gangfit_device_ids_enforced"), 1)
	}
}

func TestAVendorsAdapterHasTheLastWord(t *testing.T) {
	w := newDeviceWorld(t, map[string][]int{"n": {4, 4}})
	backend := w.useVendor("Reserve")
	w.addJob("hard", 1, 4, hardDomain)
	w.addJob("plain", 1, 4, "")
	refusals := w.schedule(ours)
	for _, refusal := range []string{refusals["hard"], refusals["plain-0"]} {
		wantText(t, refusal, "DeviceTopologyReservationConflict: ")
		want(t, "ids in the message", strings.Contains(refusal, "n/d"), false)
	}
	backend.failing = "Prepare"
	wantText(t, w.schedule(ours)["hard-0"], "DeviceTopologyClaimNotFound: ")
	backend.failing = ""
	w.schedule(ours)
	want(t, "ids", len(w.domainsOf("")), 8)
	want(t, "its own annotation", w.pod("hard-0").Annotations["example.com/token"] != "", true)

	// It has confirmed neither pod, and one has gone by the restart.
	w.planner.Close()
	w.remove("plain")
	w.schedule(ours)
	want(t, "in doubt", w.ledger(gangfit.StateUnreconciled), 1)
	records, _ := backend.Recover(context.Background())
	want(t, "records", len(records), 1)
}
