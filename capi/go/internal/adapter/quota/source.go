package quota

import (
	"iter"
	"math"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// Unbounded, as a deserved amount, gives a queue a claim to whatever its jobs ask for.
const Unbounded = math.MaxInt64

// A Queue is one of the host's queues, in the units of the nodes' resources.
type Queue struct {
	Name, Parent string
	Limit        gangfit.Resources // a resource that is not listed has no limit
	Guaranteed   gangfit.Resources // kept for it even while it asks for less
	Deserved     gangfit.Resources // due to it as far as it asks for it
	Weight       float64           // unless 0, it also deserves a part of the cluster in proportion to this

	// These are the requests of its own jobs, without those of the queues below it. Leaving pods do not count.
	Used, Pending gangfit.Resources
}

// A Source is a host's session, as far as quota goes.
type Source interface {
	// Queues returns every queue. It may cost by the session's jobs.
	Queues() []Queue
	// Capacity returns the sum of what all nodes can allocate.
	Capacity() gangfit.Resources
	// Allocatable returns what a node can allocate, or nil if the host does not list it.
	Allocatable(node string) gangfit.Resources
	// PodsOn yields the queue and the requests of each pod on a node that counts in [Queue.Used].
	PodsOn(node string) iter.Seq2[string, gangfit.Resources]
}
