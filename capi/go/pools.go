package gangfit

// A Pool is a set of nodes that gangs are scheduled in. It may have none of its own.
type Pool struct {
	Name      string   `json:"name"`
	AwayPools []string `json:"awayPools"` // its lenders, which are listed before it
}

// A Queue gets a fair share of each pool.
type Queue struct {
	Name   string   `json:"name"`
	Weight *float64 `json:"weight"` // positive; nil means 1
	// By resource: the fraction of a pool's size that it may use.
	Limits map[string]float64 `json:"limits"`
}

// FairShare tunes how queues share a pool.
type FairShare struct {
	// What a queue runs within this much of its share is safe from queues of equal priority. Nil means 1.
	ProtectedFraction *float64 `json:"protectedFraction"`
	// Multipliers of cost. One that is not listed is 1, but that of "pods" is 0.
	Resources map[string]float64 `json:"resources"`
}

// A PoolSetup declares the pools and queues. An empty list stands for one, named "default".
// docs/pools.md has the rules.
type PoolSetup struct {
	Pools     []Pool // in the order in which they are scheduled
	Queues    []Queue
	FairShare FairShare
}

// A GangRequest is one gang of a round or of a move plan.
type GangRequest struct {
	Gang    Gang
	Options PlaceOptions // with no Candidates
}

// A PoolPlan is what a gang gets in one pool.
type PoolPlan struct {
	Plan
	Pool     string // in a round, empty if the gang gets no pod
	Priority int32  // that its pods run at: its own, or a fallback's
	Borrowed int    // those of them that are on a lender's nodes
	// It counts on the room of pods that were releasing before the round, so as to evict less.
	NeedsReleasing bool
	// The gang's hold when the round began. [Cluster.CommitRound] replaces no other.
	EarlierHold *Hold
}

// A QueueUsage is one queue's part of one pool. The last three are fractions of the pool.
type QueueUsage struct {
	Queue  string
	Used   Resources
	Cost   float64 // of its running pods
	Demand float64 // of those and its pending ones
	Share  float64
}

// A PoolUsage is a pool's size and who uses it.
type PoolUsage struct {
	Pool   string
	Size   Resources
	Queues []QueueUsage // those with any pod there, running or pending
}

// A FaultKind says what sort of object a RoundFault is about. There will be more.
type FaultKind string

// The kinds of fault.
const (
	FaultGang FaultKind = "gang" // it is malformed, or names an unknown queue or pool, and gets no pods
	FaultPod  FaultKind = "pod"  // it names an unknown queue or pool, and takes room but counts for no queue
	FaultNode FaultKind = "node" // it names an unknown pool, and takes no pods
)

// A RoundFault is an object that a round could not use as it is. The round goes on for all others.
type RoundFault struct {
	Kind    FaultKind
	Name    string
	Message string // one sentence for a person; its wording may change
}

// A Round is the answer of [Session.RunRound].
type Round struct {
	// The gangs that lacked pods, ask for spares or are faulty: those that got pods in the order placed, and
	// then the others.
	Gangs  []PoolPlan
	Pools  []PoolUsage  // once it is carried out
	Faults []RoundFault // gangs in the order given, then nodes and pods by name
}
