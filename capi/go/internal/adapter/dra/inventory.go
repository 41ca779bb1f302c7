package dra

import (
	"errors"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes"
	"k8s.io/dynamic-resource-allocation/cel"
	"k8s.io/dynamic-resource-allocation/structured"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/mirror"
)

const (
	// forgetAfter is how long a selector, an attribute or the whole inventory outlasts its last use.
	forgetAfter = 10 * time.Minute
	// compiledSelectors is how many CEL programs are cached.
	compiledSelectors = 256
	// refusalPause is how long claims are left to the host once the core has refused the devices. Each refusal costs
	// a full load of the mirror.
	refusalPause = time.Minute
)

// A Tracker is the part of kube-scheduler's ResourceClaimTracker that this package uses. Both hosts have one.
type Tracker interface {
	Get(namespace, name string) (*resourceapi.ResourceClaim, error)
	ListAllAllocatedDevices() (sets.Set[structured.DeviceID], error)
	SignalClaimPendingAllocation(uid types.UID, claim *resourceapi.ResourceClaim) error
	RemoveClaimPendingAllocation(uid types.UID) bool
	AssumeClaimAfterAPICall(claim *resourceapi.ResourceClaim) error
}

// A Host is one session of a scheduler that allocates claims.
type Host struct {
	Client   kubernetes.Interface
	Features structured.Features // those of the host's own allocator
	Claims   Tracker
	Classes  structured.DeviceClassLister
	// Slices returns every ResourceSlice, with the taints of any rules.
	Slices func() ([]*resourceapi.ResourceSlice, error)
	Nodes  iter.Seq[*corev1.Node]
	// PodsOn yields the pods on a node, in any order.
	PodsOn func(node string) iter.Seq[PlacedPod]
	// InFlight returns the allocation that a bind has yet to write to the claim, or nil.
	InFlight func(claim *resourceapi.ResourceClaim) *resourceapi.AllocationResult
	// IsSettling, unless nil, reports whether a failed bind of a pending pod is still being undone.
	IsSettling func(pod types.UID) bool
}

// A PlacedPod is a pod that has a node, if only in the host's session.
type PlacedPod struct {
	ID      string
	Object  *corev1.Pod
	Leaving bool
}

// A Config is the plugin's arguments for claims, which docs/dra.md describes.
type Config struct {
	Off             bool   // the host allocates every claim
	DomainAttribute string // of a device; its value is the device's local domain
	FabricLabel     string // of a node; its value is the fabric of the node's devices
}

// A Session is what an [Inventory] needs for one cycle.
type Session struct {
	Config
	// Host returns nil if the host allocates no claims. It returns the same value throughout a cycle.
	Host    func() *Host
	Timeout time.Duration // for evaluating one namespace's selectors, and for clearing abandoned allocations
	DryRun  bool          // nothing is written to the API server
	// Resync has the mirror read these nodes anew.
	Resync func(nodes iter.Seq[string]) error
	// Reload has the mirror read every node anew, after an error of Resync.
	Reload func()
}

// An Inventory is the devices of a cluster's ResourceSlices, and who has them.
type Inventory struct {
	now       func() time.Time
	fallbacks prometheus.Counter

	session    Session
	poolsRead  bool             // in this session
	usageRead  bool             // since a pod with claims last came or went
	staleNodes sets.Set[string] // whose pods have changed since they were read

	kept sets.Set[types.UID] // the allocated claims that the last job's pending pods will join

	swept      bool                     // for abandoned allocations, in this session
	cleared    sets.Set[types.UID]      // the claims that the sweep has cleared
	evaluating map[string]time.Duration // by namespace, the time that its selectors have taken in this session

	refusal      error // the core's last, of the devices
	refusedUntil time.Time

	state
}

// state is what an inventory keeps between sessions. It is all derived from the cluster.
type state struct {
	config   Config
	features structured.Features
	programs *cel.Cache
	lastUsed time.Time

	selectors      map[string]*selector // by their expressions
	selectorsMade  int
	attributes     map[string]time.Time // that constraints name, with their last use
	wantsChanged   bool                 // one of those two has since the nodes' devices were listed
	pools          map[poolKey]*pool
	spanningPools  []*pool // with devices that are not tied to one node
	nodes          map[string]*nodeView
	holders        map[structured.DeviceID]int       // how many pods have each device
	leavingSince   map[structured.DeviceID]time.Time // when each was last seen with a pod that was leaving
	taken          sets.Set[structured.DeviceID]     // at the last reading of the usage
	changedNodes   sets.Set[string]                  // that the mirror has yet to read
	abandoned      map[claimVersion]time.Time        // when each was first seen
	fallbackLogged map[string]time.Time              // by job and reason
}

// NewInventory returns an empty inventory, which counts in fallbacks each job whose claims it leaves to the host.
func NewInventory(now func() time.Time, fallbacks prometheus.Counter) *Inventory {
	in := &Inventory{now: now, fallbacks: fallbacks}
	in.reset()
	return in
}

func (in *Inventory) reset() {
	in.poolsRead, in.usageRead, in.staleNodes = false, false, sets.New[string]()
	in.state = state{config: in.session.Config,
		selectors: map[string]*selector{}, attributes: map[string]time.Time{}, nodes: map[string]*nodeView{},
		holders: map[structured.DeviceID]int{}, leavingSince: map[structured.DeviceID]time.Time{}, changedNodes: sets.New[string](),
		abandoned: map[claimVersion]time.Time{}, fallbackLogged: map[string]time.Time{}}
}

// Open starts a cycle. Call it before the cycle's first sync.
func (in *Inventory) Open(session Session) {
	in.session, in.poolsRead, in.usageRead = session, false, false
	in.swept, in.cleared, in.evaluating = false, sets.New[types.UID](), map[string]time.Duration{}
	now := in.now()
	isOld := func(used time.Time) bool { return now.Sub(used) > forgetAfter }
	if session.Config != in.config || !in.lastUsed.IsZero() && isOld(in.lastUsed) {
		in.reset()
	}
	wants := len(in.selectors) + len(in.attributes)
	maps.DeleteFunc(in.selectors, func(_ string, s *selector) bool { return isOld(s.lastUsed) })
	maps.DeleteFunc(in.attributes, func(_ string, used time.Time) bool { return isOld(used) })
	in.wantsChanged = in.wantsChanged || len(in.selectors)+len(in.attributes) < wants
	maps.DeleteFunc(in.abandoned, func(_ claimVersion, seen time.Time) bool { return isOld(seen) })
	maps.DeleteFunc(in.fallbackLogged, func(_ string, logged time.Time) bool { return isOld(logged) })
}

// Close ends the cycle, and lets the host's snapshot go.
func (in *Inventory) Close() { in.session = Session{} }

// host returns nil if claims are not planned in this cycle.
func (in *Inventory) host() *Host {
	if in == nil || in.session.Host == nil {
		return nil
	}
	return in.session.Host()
}

// Enforces reports whether planned ids become the allocations of claims, and the cluster has devices for any.
func (in *Inventory) Enforces() bool {
	host := in.host()
	if host == nil || in.session.DryRun {
		return false
	}
	all, _ := host.Slices()
	return len(all) > 0
}

// NotePodMoved says that the host has put a pod on the node or taken it off, if only in a dry run.
func (in *Inventory) NotePodMoved(pod *corev1.Pod, node string) {
	if in != nil && in.poolsRead && len(pod.Spec.ResourceClaims) > 0 {
		in.usageRead = false
		in.staleNodes.Insert(node)
	}
}

// Read adds a node's claimable devices and their users to what the host has read of it. They are as of the last
// call of [Inventory.Describe], and no other job looks at them.
func (in *Inventory) Read(name string, node *mirror.Node) {
	if in == nil || in.nodes[name] == nil {
		return
	}
	view := in.nodes[name]
	node.Counters, node.MadeUpLabels = view.counters, view.labels
	if len(node.Cards) == 0 {
		node.Cards = view.devices
	} else {
		node.Cards = slices.Concat(node.Cards, view.devices)
	}
	ofShares := len(node.Tenants)
	for _, tenant := range view.ofPods {
		// A pod with both shares and claims is one tenant.
		if at := slices.IndexFunc(node.Tenants[:ofShares], func(other mirror.Tenant) bool { return other.Name == tenant.Name }); at >= 0 {
			node.Tenants[at].Devices = slices.Concat(node.Tenants[at].Devices, tenant.Devices)
		} else {
			node.Tenants = append(node.Tenants, tenant)
		}
	}
	node.Tenants = append(node.Tenants, view.ofNoPod...)
}

// resync sends the nodes that have changed. After an error the inventory starts afresh and the mirror is loaded
// without its devices, so that a device which the core refuses cannot keep the jobs without claims from being planned.
func (in *Inventory) resync() error {
	if len(in.changedNodes) == 0 {
		return nil
	}
	err := in.session.Resync(maps.Keys(in.changedNodes))
	if clear(in.changedNodes); err == nil {
		return nil
	}
	if errors.Is(err, gangfit.ErrInvalidArgument) {
		in.refusal, in.refusedUntil = err, in.now().Add(refusalPause)
	}
	in.reset()
	in.session.Reload()
	return err
}
