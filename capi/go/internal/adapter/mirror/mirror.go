package mirror

import (
	"iter"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// A Mirror owns a cluster of the core, and remembers what it has sent to it.
type Mirror struct {
	cluster          *gangfit.Cluster
	now              func() time.Time
	topologies       []gangfit.Topology
	keyTopologies    []gangfit.Topology // see TopologyOfKey
	tokens           int                // on each node; see Token
	nodes            map[string]*sentNode
	softlyTainted    map[string]bool // the nodes with a PreferNoSchedule taint
	devices          *deviceRecords  // nil while device topology is off
	releasingRecords int
	syncNumber       int // counts the calls of Sync

	// These are reused for every node, so that a node that has not changed costs no allocation.
	scratchNode   Node
	scratchTotals gangfit.Resources
}

// A sentNode is what the cluster was last told of a node.
type sentNode struct {
	object          *corev1.Node
	domains         map[string]string
	madeUpLabels    map[string]string
	unschedulable   bool
	node            gangfit.Node
	used, releasing gangfit.Resources // the two totals; each is empty or lists "pods"
	tenants         map[string]Tenant // by name
	syncNumber      int               // of the last Sync that saw the node
}

// New returns the mirror of an empty cluster, whose clock follows now. Close it when done.
func New(now func() time.Time) (*Mirror, error) {
	cluster, err := gangfit.NewCluster()
	if err != nil {
		return nil, err
	}
	return &Mirror{
		cluster:       cluster,
		now:           now,
		nodes:         map[string]*sentNode{},
		softlyTainted: map[string]bool{},
		scratchNode:   Node{Allocatable: gangfit.Resources{}, Idle: gangfit.Resources{}, FutureIdle: gangfit.Resources{}},
		scratchTotals: gangfit.Resources{},
	}, nil
}

// Close frees the cluster.
func (m *Mirror) Close() { m.cluster.Close() }

// Cluster returns the live cluster, for its ledger and counters. Only the mirror may send it nodes and pods.
func (m *Mirror) Cluster() *gangfit.Cluster { return m.cluster }

// Topologies returns the topologies of the last sync.
func (m *Mirror) Topologies() []gangfit.Topology { return m.topologies }

// Nodes yields the name of every node, in no fixed order.
func (m *Mirror) Nodes() iter.Seq[string] { return maps.Keys(m.nodes) }

// HasNode reports whether the host listed the node at the last sync.
func (m *Mirror) HasNode(name string) bool { return m.nodes[name] != nil }

// HasCards reports whether the node has devices that pods may share or claim.
func (m *Mirror) HasCards(node string) bool {
	return m.HasNode(node) && len(m.nodes[node].node.Devices) > 0
}

// HasReleasingRoom reports whether any pod is leaving its node.
func (m *Mirror) HasReleasingRoom() bool { return m.releasingRecords > 0 }
