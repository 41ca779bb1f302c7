package allocation_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/allocation"
)

const devicesPerNode = 4

var (
	ctx      = context.Background()
	provider = gangfit.DeviceProvider{Name: "vendor", Resources: []string{"example.com/gpu"}}
	nodes    = []string{"n0", "n1"}
	errDown  = errors.New("the backend is down")
)

type fault int

const (
	works     fault = iota
	refuses         // before it acts
	losesWord       // after it has acted
)

// A flaky backend asks faultOf what to do with each call.
type flaky struct {
	*allocation.Memory
	faultOf func(call string) fault
}

func (f *flaky) do(call string, act func() error) error {
	outcome := f.faultOf(call)
	if outcome == refuses {
		return errDown
	}
	if err := act(); outcome == works {
		return err
	}
	return errDown
}

func (f *flaky) Validate(context.Context, gangfit.InventoryUpdate) error {
	return f.do("Validate", func() error { return nil })
}

func (f *flaky) Reserve(ctx context.Context, reservation allocation.Reservation) error {
	return f.do("Reserve", func() error { return f.Memory.Reserve(ctx, reservation) })
}

func (f *flaky) Prepare(ctx context.Context, token allocation.Token, pod string) (allocation.Handoff, error) {
	handoff, err := f.Memory.Prepare(ctx, token, pod)
	return handoff, f.do("Prepare", func() error { return err })
}

func (f *flaky) Confirm(ctx context.Context, token allocation.Token, pod string) (bool, error) {
	confirmed, err := f.Memory.Confirm(ctx, token, pod)
	return confirmed, f.do("Confirm", func() error { return err })
}

func (f *flaky) Release(ctx context.Context, token allocation.Token, pod string) error {
	return f.do("Release", func() error { return f.Memory.Release(ctx, token, pod) })
}

func (f *flaky) ReleaseAll(ctx context.Context, token allocation.Token) error {
	return f.do("ReleaseAll", func() error { return f.Memory.ReleaseAll(ctx, token) })
}

func (f *flaky) Recover(ctx context.Context) ([]allocation.Record, error) {
	records, err := f.Memory.Recover(ctx)
	return records, f.do("Recover", func() error { return err })
}

// A host has a backend and running pods that outlive its restarts.
type host struct {
	*allocation.Allocator
	t       *testing.T
	cluster *gangfit.Cluster
	backend *flaky
	faults  map[string]fault
	running map[string]allocation.Assignment
	now     time.Time
}

func newHost(t *testing.T) *host {
	h := &host{t: t, faults: map[string]fault{}, running: map[string]allocation.Assignment{}, now: time.Unix(1e9, 0)}
	h.backend = &flaky{allocation.NewMemory(provider), func(call string) fault { return h.faults[call] }}
	t.Cleanup(func() { h.cluster.Close() })
	h.restart(h.backend)
	h.must(h.Sweep(ctx))
	return h
}

func (h *host) must(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

func (h *host) restart(adapter allocation.Adapter) {
	h.cluster.Close()
	var err error
	h.cluster, err = gangfit.NewCluster()
	h.must(err)
	changes := gangfit.Changes{Now: h.now,
		DeviceSettings: &gangfit.DeviceSettings{Providers: []gangfit.DeviceProvider{provider}, MaxAge: 1e4 * time.Hour,
			HoldTimeout: 30 * time.Second}}
	for _, node := range nodes {
		changes.Nodes = append(changes.Nodes, gangfit.Node{Name: node, UID: node, Allocatable: gpus(devicesPerNode)})
	}
	for _, pod := range h.running {
		changes.Pods = append(changes.Pods, reported(pod))
	}
	h.must(h.cluster.Update(changes))
	for _, node := range nodes {
		h.must(h.cluster.Publish(h.facts(node, 1, "Healthy")))
	}
	h.Allocator = allocation.NewAllocator(h.cluster, provider, adapter)
}

func gpus(count int) gangfit.Resources { return gangfit.Resources{provider.Resources[0]: int64(count)} }

func reported(pod allocation.Assignment) gangfit.Pod {
	return gangfit.Pod{Name: pod.Pod, Node: pod.Node, Requests: gpus(len(pod.Devices))}
}

func (h *host) facts(node string, generation int, health string) gangfit.InventoryUpdate {
	var devices []string
	for i := 0; i < devicesPerNode; i++ {
		devices = append(devices, fmt.Sprintf(`{"id": "%s-g%d", "resourceName": %q, "health": %q}`, node, i, provider.Resources[0], health))
	}
	return gangfit.InventoryUpdate{Provider: provider.Name, Node: node, UID: node, Document: fmt.Sprintf(
		`{"apiVersion": "topology.volcano.sh/v1alpha1", "generation": %d, "observedAt": %q, "devices": [%s]}`,
		generation, h.now.Format(time.RFC3339), strings.Join(devices, ","))}
}

// A proposal is a plan that has not been reserved yet.
type proposal struct {
	gang gangfit.Gang
	plan gangfit.Plan
	pods []string
}

func (h *host) propose(name string, pods, devices int) proposal {
	p := proposal{gang: gangfit.Gang{Root: gangfit.Group{Name: name, Pods: pods, Requests: gpus(devices)}}}
	session, err := h.cluster.OpenSession()
	h.must(err)
	defer session.Close()
	p.plan, err = session.Place(ctx, p.gang, gangfit.PlaceOptions{})
	h.must(err)
	for i := range p.plan.Pods {
		p.pods = append(p.pods, fmt.Sprint(name, i))
	}
	return p
}

func (h *host) try(p proposal) (allocation.Token, error) {
	return h.Reserve(ctx, p.gang, p.plan, p.pods, gangfit.PlaceOptions{})
}

// reserve names the pods "<name>0" and so on. Each has two devices.
func (h *host) reserve(name string, pods int) allocation.Token {
	h.t.Helper()
	token, err := h.try(h.propose(name, pods, 2))
	h.must(err)
	return token
}

func (h *host) prepare(token allocation.Token, pod string) allocation.Handoff {
	h.t.Helper()
	handoff, err := h.Prepare(ctx, token, pod)
	h.must(err)
	return handoff
}

func (h *host) start(handoff allocation.Handoff) {
	h.running[handoff.Pod] = handoff.Assignment
	h.must(h.backend.Observe(handoff.Assignment))
	h.must(h.cluster.Update(gangfit.Changes{Pods: []gangfit.Pod{reported(handoff.Assignment)}}))
}

func (h *host) end(pod string) {
	delete(h.running, pod)
	h.must(h.cluster.Update(gangfit.Changes{RemovedPods: []string{pod}}))
}

func (h *host) wait(d time.Duration) {
	h.now = h.now.Add(d)
	h.must(h.cluster.Update(gangfit.Changes{Now: h.now}))
}

// want takes the ledger as in "1 allocated, a1 Held", and the number of the backend's records.
func (h *host) want(ledger string, records int) {
	h.t.Helper()
	status, err := h.cluster.Devices()
	h.must(err)
	got := fmt.Sprint(status.Allocated, " allocated")
	for _, entry := range status.Unsettled {
		got += fmt.Sprintf(", %s %s", entry.Pod, entry.State)
	}
	kept, err := h.backend.Memory.Recover(ctx)
	h.must(err)
	if got != ledger || len(kept) != records {
		h.t.Fatalf("got %q and %d records, want %q and %d", got, len(kept), ledger, records)
	}
}

func (h *host) wantReason(err error, want gangfit.Reason) {
	h.t.Helper()
	if got := allocation.ReasonOf(err); got != want {
		h.t.Fatalf("got the reason %q for %v, want %q", got, err, want)
	}
}

func (h *host) wantDown(err error) {
	h.t.Helper()
	if !errors.Is(err, errDown) {
		h.t.Fatalf("got %v, want %v", err, errDown)
	}
}
