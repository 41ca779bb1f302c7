package gangfit

import "time"

// Resources are amounts by name, never negative: "cpu" in thousandths, all others in whole units.
type Resources map[string]int64

// HostnameKey, as a level's key, always means the node itself, whatever its labels say.
const HostnameKey = "kubernetes.io/hostname"

// A Level is one tier of a topology.
type Level struct {
	Name string `json:"name"` // "rack"
	Key  string `json:"key"`  // the node label that names a domain of this level
}

// A Topology is a hierarchy of node labels. A domain is its whole label path, so "r0" under two
// blocks is two racks.
type Topology struct {
	Name   string  `json:"name"`
	Levels []Level `json:"levels,omitempty"` // broadest first
}

// A TaintEffect is spelt as in Kubernetes.
type TaintEffect string

// The effects of a taint.
const (
	EffectNoSchedule       TaintEffect = "NoSchedule"
	EffectPreferNoSchedule TaintEffect = "PreferNoSchedule" // bars nothing
	EffectNoExecute        TaintEffect = "NoExecute"
)

// A Taint keeps the pods that do not tolerate it off a node.
type Taint struct {
	Key    string
	Value  string
	Effect TaintEffect // empty means EffectNoSchedule
}

// A Device is one accelerator, NIC or the like. A pod that requests its resource gets such devices
// by id.
type Device struct {
	ID        string   `json:"id"` // unique on its node
	Resource  string   `json:"resource"`
	Domain    string   `json:"domain"`  // its interconnect island on this node, if any
	Fabrics   []string `json:"fabrics"` // that join it to other nodes; the same for a whole domain
	Unhealthy bool     `json:"-"`

	// For shares.
	Model  string `json:"model"`
	Memory int64  `json:"memory"`
	Slots  int32  `json:"slots"` // the most tenants; 0 means 10
	// At most one of these names a table: one of Changes, or a built-in one of docs/sharing.md.
	Partitions string `json:"partitions"`
	Templates  string `json:"templates"`

	// For claims, which get the devices that have attributes. Those need no Resource. On a node, the devices
	// of one resource either all have attributes or none has, and the first kind takes no shares.
	Attributes map[string]string `json:"attributes,omitempty"`
	Taints     []Taint           `json:"taints,omitempty"`
	Consumes   Resources         `json:"consumes,omitempty"` // of its node's Counters, while it is in use
	// It is one device on every node that lists it so under this id. It has no Resource, and consumes nothing.
	Remote bool `json:"remote,omitempty"`
}

// A DeviceLink says how close two devices of one node are. A pair that is not listed has score 0.
type DeviceLink struct {
	A     string `json:"a"` // the id of one device
	B     string `json:"b"`
	Score int32  `json:"score"` // higher is closer; not negative
}

// A DeviceUse is a device that a pod has, whole or in part. Of each resource, a pod lists its whole
// devices first, and then those of each share in turn.
type DeviceUse struct {
	ID       string `json:"id"`
	Start    *int32 `json:"start,omitempty"`    // a partition's first slot, or an instance's place in its layout
	Template string `json:"template,omitempty"` // the name of the size or the layout

	Request     string `json:"request,omitempty"`     // the name of the claim's request that it serves, if any
	SharedClaim string `json:"sharedClaim,omitempty"` // that claim's SharedAs
}

// A DeviceTrust says how far a node's devices of one resource can be relied on. The zero value is
// fully; any other gives no ids.
type DeviceTrust string

// The doubts about a node's devices.
const (
	// TrustUnenforced means that nothing makes a pod take its planned ids. A rule is met only if any
	// choice keeps it.
	TrustUnenforced DeviceTrust = "unenforced"
	// TrustStale means that no device rule is met.
	TrustStale DeviceTrust = "stale"
	// TrustNotReady is likewise: the facts are missing, or have more devices than are allocatable.
	TrustNotReady DeviceTrust = "notReady"
)

// A Node is a machine that takes pods.
type Node struct {
	Name   string
	Labels map[string]string
	// A resource that is not listed is 0, except "pods": without it there is no pod limit.
	Allocatable Resources
	// Taken by pods that are not reported one by one, for hosts that know only totals.
	Used          Resources
	Taints        []Taint
	Unschedulable bool
	Devices       []Device // of a resource with none listed, a pod gets only a count
	Links         []DeviceLink
	DeviceTrust   map[string]DeviceTrust // by resource

	// Opaque, and read only by [Cluster.Publish]. Under a new UID, the node's facts start again.
	UID             string
	ResourceVersion string

	Pool string // empty for the first

	// What its devices consume, all in whole units. The names are its own, and are no resources.
	Counters Resources
}

// A PodState says what a bound pod takes and counts for.
type PodState string

// The states of a pod.
const (
	PodRunning   PodState = "running"
	PodReleasing PodState = "releasing" // still has its resources, but is no member of its gang
	PodDone      PodState = "done"      // a member that counts as placed, but takes no room
)

// A Pod is bound to a node. If the node is unknown, the pod is kept aside until it appears.
type Pod struct {
	Name string // unique in the cluster
	Node string
	// It takes one of "pods" unless they are listed. So a host that knows only totals can send one
	// record for many pods, and records for members that take nothing more.
	Requests Resources
	State    PodState // empty means PodRunning

	// Which member of which gang it is, if any.
	Gang  string
	Group string // the path below the root, as in "decode[2]/worker"
	Index int32

	// While pods use more of a listed resource than these name, their node gives only counts.
	Devices []DeviceUse
	Shares  []Share

	Priority       int32
	NotPreemptible bool
	EvictionCost   *int32 // not negative; nil means 1

	// Where they are empty, a member has the queue and the pool that its gang was reserved in.
	Queue   string // otherwise the first
	Pool    string // otherwise its node's
	Started int64  // on any clock: lower is older, and ties go by name

	Guest     bool // its plan was a guest's, so it yields to the gang that holds its node
	Permanent bool // it never ends, as a DaemonSet's, so no hold waits for it
	Reserved  bool // it is not bound yet, so only its pool's lender may evict it
}

// A DisruptionBudget limits how many of some pods may be evicted. A pod may be in several, and unknown
// names match nothing.
type DisruptionBudget struct {
	Name string
	Pods []string
	// How many more may go. Applying or committing a plan takes its victims off this number.
	Allowed int
}

// A Hold keeps nodes for one gang. Gangs of no higher priority get no new pod on them, except as guests.
// Unknown names match nothing.
type Hold struct {
	Gang     string
	Priority int32
	Nodes    []string
	Until    time.Time // by the cluster's clock
	Closed   bool      // to guests too
	// The pool that the gang is to run in; empty for each node's own. On a borrowed node the hold never
	// binds the lender. It binds the gangs of any other pool, whatever their priority.
	Pool string
}

// Changes are one batch, applied whole or not at all. Removals go first, and an unknown name among
// them is no error. A node or pod replaces the one of its name.
type Changes struct {
	// Unless nil, these replace all topologies. An empty slice stands for one topology with the
	// single level "host".
	Topologies   []Topology
	Nodes        []Node
	Pods         []Pod
	RemovedNodes []string // their pods are kept aside
	RemovedPods  []string

	DeviceSettings *DeviceSettings // only until the cluster has had a node
	// Unless zero, it moves the cluster's clock, which starts at 1970 and never goes back. Facts go stale,
	// holds and waits end, and the ledger's deadlines pass only by this. Once it is past the year 2000, one
	// batch may move it by at most 366 days.
	Now time.Time

	// Added to those that the cluster has, which cannot change.
	PartitionTables map[string]PartitionTable
	TemplateTables  map[string]TemplateTable
	// Unless nil, it replaces the requests to expect. While there are none, they are those of the
	// cluster's pods.
	Mix []MixEntry

	// The roots of gangs that run, so that eviction leaves none in part: a member of a gang that is not
	// known goes singly. Their Exclusive and Together bind others only once they are sent here. Those,
	// Topology, names, counts and minimums are all that is kept. Each replaces that of its name.
	Gangs        []Group
	RemovedGangs []string

	Holds        []Hold   // each replaces that of its gang
	RemovedHolds []string // by gang

	DisruptionBudgets        []DisruptionBudget // each replaces that of its name
	RemovedDisruptionBudgets []string

	// Unless nil, it replaces the pools that Place, Check and Commit keep a gang to. A round is given its own.
	PoolSetup *PoolSetup
}

// A KnownGang is one whose minimums the cluster knows, from Changes.Gangs or from a reservation.
type KnownGang struct {
	Name string `json:"name"`
	Pods int    `json:"pods"` // its members: reserved, running or done
	// Whether a reservation has recorded the rest. That lasts until the gang's last pod has gone.
	Reserved bool   `json:"reserved"`
	Queue    string `json:"queue"`
	Pool     string `json:"pool"`
	Priority int32  `json:"priority"`
}

// ClusterStats say what a cluster has, for monitoring and for finding leaks.
type ClusterStats struct {
	Nodes        int      `json:"nodes"`
	Pods         int      `json:"pods"`     // reported ones, strays included
	Reserved     int      `json:"reserved"` // reserved pods that no reported pod has replaced yet
	OpenSessions int      `json:"openSessions"`
	FullCopies   int      `json:"fullCopies"` // sessions so far that had to copy the whole cluster
	StrayPods    []string `json:"strayPods"`  // kept aside because their node is unknown, by name

	Reservations []ReservationStatus `json:"reservations"` // those with a pod to bind, oldest first
	Holds        []Hold              `json:"holds"`        // by gang
	Gangs        []KnownGang         `json:"gangs"`        // by name
	// The pods that a commit has marked, and that the host has not reported as leaving yet, by name.
	Victims []string `json:"victims"`
}
