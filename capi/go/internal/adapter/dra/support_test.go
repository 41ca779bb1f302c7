package dra

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes/fake"
	"k8s.io/dynamic-resource-allocation/structured"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/adaptertest/dratest"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/mirror"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

// A world is a small host, with an inventory and its mirror.
type world struct {
	t        testing.TB
	now      time.Time
	features structured.Features
	nodes    map[string]*corev1.Node
	slices   []*resourceapi.ResourceSlice
	classes  classes
	tracker  *tracker
	placed   map[string][]PlacedPod
	client   *fake.Clientset
	ledger   Ledger
	timeout  time.Duration

	registry  *prometheus.Registry
	inventory *Inventory
	mirror    *mirror.Mirror
}

type classes []*resourceapi.DeviceClass

func (c classes) List() ([]*resourceapi.DeviceClass, error) { return c, nil }

func (c classes) Get(name string) (*resourceapi.DeviceClass, error) {
	if at := slices.IndexFunc(c, func(class *resourceapi.DeviceClass) bool { return class.Name == name }); at >= 0 {
		return c[at], nil
	}
	return nil, fmt.Errorf("there is no class %s", name)
}

type tracker struct {
	claims  map[string]*resourceapi.ResourceClaim
	pending map[types.UID]*resourceapi.ResourceClaim
}

func (t *tracker) Get(_, name string) (*resourceapi.ResourceClaim, error) {
	if claim := t.claims[name]; claim != nil {
		return claim, nil
	}
	return nil, fmt.Errorf("there is no claim %s", name)
}

func (t *tracker) ListAllAllocatedDevices() (sets.Set[structured.DeviceID], error) {
	taken := sets.New[structured.DeviceID]()
	for _, claim := range slices.Concat(slices.Collect(maps.Values(t.claims)), slices.Collect(maps.Values(t.pending))) {
		for _, result := range cmp.Or(claim.Status.Allocation, &resourceapi.AllocationResult{}).Devices.Results {
			taken.Insert(structured.MakeDeviceID(result.Driver, result.Pool, result.Device))
		}
	}
	return taken, nil
}

func (t *tracker) SignalClaimPendingAllocation(uid types.UID, claim *resourceapi.ResourceClaim) error {
	t.pending[uid] = claim
	return nil
}

func (t *tracker) RemoveClaimPendingAllocation(uid types.UID) bool {
	delete(t.pending, uid)
	return true
}

// AssumeClaimAfterAPICall does nothing, so the tracker is as one whose informer lags.
func (t *tracker) AssumeClaimAfterAPICall(*resourceapi.ResourceClaim) error { return nil }

func newWorld(t testing.TB, nodes ...string) *world {
	w := &world{t: t, now: time.Unix(1e9, 0), nodes: map[string]*corev1.Node{}, classes: dratest.Classes(), placed: map[string][]PlacedPod{},
		features: structured.Features{AdminAccess: true, PrioritizedList: true, PartitionableDevices: true, DeviceTaints: true},
		tracker:  &tracker{claims: map[string]*resourceapi.ResourceClaim{}, pending: map[types.UID]*resourceapi.ResourceClaim{}},
		client:   fake.NewSimpleClientset(), registry: prometheus.NewRegistry(), timeout: time.Minute}
	for _, name := range nodes {
		w.nodes[name] = &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{}}}
	}
	fallbacks, now := prometheus.NewCounter(prometheus.CounterOpts{Name: "fallbacks"}), func() time.Time { return w.now }
	w.registry.MustRegister(fallbacks)
	w.inventory = NewInventory(now, fallbacks)
	var err error
	w.mirror, err = mirror.New(now)
	w.must(err)
	t.Cleanup(w.mirror.Close)
	return w
}

func (w *world) must(err error) {
	if w.t.Helper(); err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) Topologies() ([]gangfit.Topology, error) {
	return []gangfit.Topology{{Name: "t", Levels: []gangfit.Level{{Name: "host", Key: gangfit.HostnameKey}}}}, nil
}

func (w *world) Nodes() iter.Seq[string] { return maps.Keys(w.nodes) }

func (w *world) PermanentPods(string) []mirror.PodUsage { return nil }

func (w *world) Read(name string, node *mirror.Node) bool {
	node.Object = w.nodes[name]
	w.inventory.Read(name, node)
	return node.Object != nil
}

func (w *world) host() *Host {
	return &Host{Client: w.client, Features: w.features, Claims: w.tracker, Classes: w.classes, Nodes: maps.Values(w.nodes),
		Slices:   func() ([]*resourceapi.ResourceSlice, error) { return w.slices, nil },
		PodsOn:   func(node string) iter.Seq[PlacedPod] { return slices.Values(w.placed[node]) },
		InFlight: w.ledger.InFlight, IsSettling: w.ledger.Has}
}

// open starts a session.
func (w *world) open() {
	w.inventory.Open(Session{Config: Config{DomainAttribute: dratest.Root, FabricLabel: "clique"}, Host: w.host, Timeout: w.timeout,
		Resync: func(nodes iter.Seq[string]) error { return w.mirror.SyncNodes(w, nodes) }})
	topologies, _ := w.Topologies()
	w.must(w.mirror.Sync(w, topologies))
}

// openAndClear starts a session, and clears the abandoned allocations of a gang of pending pods.
func (w *world) openAndClear(pods ...*corev1.Pod) {
	var gang []GangPod
	for _, pod := range pods {
		gang = append(gang, GangPod{Object: pod, IsPending: true})
	}
	w.open()
	w.inventory.ClearAbandoned(slices.Values([][]GangPod{gang}))
}

// addPod makes a pod with the claims, and stores them all.
func (w *world) addPod(name string, claims ...*resourceapi.ResourceClaim) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: name, UID: types.UID(name)}}
	for i, claim := range claims {
		if dratest.Use(pod, fmt.Sprint("c", i), claim); w.tracker.claims[claim.Name] == nil {
			w.tracker.claims[claim.Name] = claim
			w.must(w.client.Tracker().Add(claim))
		}
	}
	w.must(w.client.Tracker().Add(pod))
	return pod
}

// describe returns a job that needs so many of the pods.
func (w *world) describe(least int, pods ...*corev1.Pod) (*translate.Job, error) {
	job := &translate.Job{Name: "ns/job", MinPods: least, Root: &translate.SubGroup{Name: "job"}}
	for _, pod := range pods {
		job.Root.Pods = append(job.Root.Pods, &translate.Pod{ID: pod.Name, Object: pod})
	}
	return job, w.inventory.Describe(job, nil, "")
}

// place plans the job on any of the nodes, and returns what each pod gets, or nil if it does not fit.
func (w *world) place(job *translate.Job, nodes ...string) map[string]Planned {
	w.t.Helper()
	request := translate.NewRequest(job, w.mirror.Topologies(), true)
	plan, err := w.mirror.Place(context.Background(), request.Gang, gangfit.PlaceOptions{Masks: []gangfit.NodeMask{{Allow: &nodes}}})
	if w.must(err); plan.Verdict == gangfit.Infeasible {
		return nil
	} else if plan.Verdict != gangfit.Placed {
		w.t.Fatalf("the verdict is %s: %s", plan.Verdict, plan.Message)
	}
	planned, devices := map[string]Planned{}, request.ClaimedDevices(&plan)
	for _, each := range plan.Pods {
		pod := request.PodOf(each)
		planned[pod.ID] = Planned{Pod: pod.Object, Node: w.nodes[each.Node], Devices: devices[pod.ID]}
	}
	return planned
}

func want[T any](t *testing.T, what string, got, expected T) {
	if t.Helper(); fmt.Sprint(got) != fmt.Sprint(expected) {
		t.Errorf("%s: got %v, want %v", what, got, expected)
	}
}
