package gangfit

// A Verdict is the outcome of a search.
type Verdict string

// The verdicts.
const (
	Placed     Verdict = "placed"     // the root is met
	Infeasible Verdict = "infeasible" // proved: no valid plan exists
	Undecided  Verdict = "undecided"  // the search stopped with neither a plan nor a proof
	Waiting    Verdict = "waiting"    // it fits, but not yet: it declines the plan, or the room is not free
)

// A Reason says why a gang is not placed. There will be more.
type Reason string

// The first of these that applies is given.
const (
	ReasonAnchorConflict           Reason = "AnchorConflict"                         // running members break a Required
	ReasonNoEligibleNode           Reason = "NoEligibleNode"                         // a needed leaf is barred everywhere
	ReasonInsufficientCapacity     Reason = "InsufficientCapacity"                   // no fit even with no topology or device rule
	ReasonAssignmentNotEnforceable Reason = "DeviceTopologyAssignmentNotEnforceable" // it might fit were planned ids enforced
	ReasonDeviceDataStale          Reason = "DeviceTopologyStale"                    // it might fit were stale facts fresh
	ReasonDeviceDataNotReady       Reason = "DeviceTopologyDataNotReady"             // it might fit on nodes whose facts are not ready
	ReasonDeviceUnhealthy          Reason = "DeviceTopologyDeviceUnhealthy"          // it would fit were every device healthy
	ReasonFabricUnavailable        Reason = "DeviceTopologyFabricUnavailable"        // it would fit without Fabric
	ReasonDomainFragmented         Reason = "DeviceTopologyDomainFragmented"         // it would fit without either device rule
	ReasonNoDomainFits             Reason = "NoDomainFits"                           // the topology rules leave no room
	ReasonPlanningBudgetExceeded   Reason = "PlanningBudgetExceeded"                 // goes with Undecided
	ReasonQueueLimit               Reason = "QueueLimit"                             // in a round: a limit barred every attempt
	ReasonFairShare                Reason = "FairShare"                              // in a round: only pods of its priority are in the way
	ReasonHeld                     Reason = "Held"                                   // it would fit on nodes that are held for other gangs
	ReasonWaitingForLocality       Reason = "WaitingForLocality"                     // goes with Waiting
	ReasonWaitingForRoom           Reason = "WaitingForRoom"                         // likewise: pods are leaving the room that it needs
	ReasonInvalidGang              Reason = "InvalidGang"                            // in a round, with Undecided: see Round.Faults
)

// A Cause says why a node takes no pod of a leaf. There will be more.
type Cause string

// The first of these that applies is given.
const (
	CauseOtherPool            Cause = "OtherPool"
	CauseUnschedulable        Cause = "Unschedulable"
	CauseNodeSelector         Cause = "NodeSelector"
	CauseNodeAffinity         Cause = "NodeAffinity"
	CauseTaint                Cause = "Taint"
	CauseMissingLevelLabel    Cause = "MissingLevelLabel"
	CauseMasked               Cause = "Masked"
	CauseNotTogether          Cause = "NotTogether" // outside the domain of the gangs that share its key
	CauseExclusive            Cause = "Exclusive"   // in a domain that another owner has
	CauseHeld                 Cause = "Held"
	CauseOutsideAnchor        Cause = "OutsideAnchor" // not in the domain of the running members
	CauseInsufficientResource Cause = "InsufficientResource"
	CauseDevices              Cause = "Devices" // it has the amounts, but not devices that will do
)

// RuledOut counts the nodes that one cause bars.
type RuledOut struct {
	Cause    Cause  `json:"cause"`
	Resource string `json:"resource"` // for CauseInsufficientResource
	Nodes    int    `json:"nodes"`
	Key      string `json:"key"` // of the taint or label that bars them, or the mask's Rule; may be empty
}

// A Blocker is the part of an infeasible gang that blocks it, and its nearest miss.
type Blocker struct {
	Group   string `json:"group"`   // its path; empty for the root
	Level   string `json:"level"`   // the level that it must stay within, if any
	Domain  string `json:"domain"`  // the best domain of that level, as in "b0/r1", if any
	Needed  int    `json:"needed"`  // new pods that the group needs
	Fitting int    `json:"fitting"` // the most of them that were found to fit

	// The nodes that take no pod of Leaf, a leaf of the group, by cause. Each counts once.
	Leaf      string     `json:"leaf"`
	RuledOut  []RuledOut `json:"ruledOut"`
	OpenNodes int        `json:"openNodes"` // all the others
}

// A PlacedPod is a new member of a gang and its node.
type PlacedPod struct {
	Group string // as in "decode[2]/worker"; a group of one copy has no "[0]"
	Index int32
	Node  string
	// By resource name, then in the node's order. None where the node gives only counts.
	Devices []DeviceUse
}

// An EvictionReason says why a pod is evicted. There will be more.
type EvictionReason string

// With all but the last, the plan needs the pod's room.
const (
	EvictionLowerPriority EvictionReason = "LowerPriority"
	EvictionCandidate     EvictionReason = "Candidate"   // the host offered it
	EvictionBorrowed      EvictionReason = "Borrowed"    // it runs for another pool on this pool's node
	EvictionFairShare     EvictionReason = "FairShare"   // its queue has more than its share
	EvictionGuest         EvictionReason = "Guest"       // it yields to the gang's hold
	EvictionMoved         EvictionReason = "Moved"       // it is the gang's own, and the plan has a pod in its place
	EvictionWithItsGang   EvictionReason = "WithItsGang" // its gang, or its copy, would be left in part
)

// An Eviction is a pod that must go before a plan's pods fit.
type Eviction struct {
	Pod    string
	Node   string
	Reason EvictionReason
}

// A Plan is the answer for one gang. It is a plain value that holds no C memory.
type Plan struct {
	Gang    string
	Verdict Verdict
	Lacking int   // pods that the gang lacked of its full size before this plan
	Work    int64 // budget spent

	// When placed.
	Pods      []PlacedPod // the new ones, by group and index
	Evictions []Eviction  // by name
	// Proved: no plan evicts less, or as little with more pods, or as many with better devices or cost.
	Optimal bool
	// By level, broadest first: the domains beyond one that each copy with a preference uses.
	Cost []int64
	// In (0, 1]: the fewest domains that those copies could use on the empty cluster, over those
	// that they use. A waiting plan has that of the plan that it declines.
	Score float64

	// Otherwise.
	Reason  Reason
	Message string  // one sentence for a person; its wording may change
	Blocker Blocker // when infeasible

	Guest bool // it is placed on held nodes, so report its pods as guests
	// What the gang should hold from now on. [Cluster.Commit] sees to that. Otherwise send it in
	// Changes.Holds, or if it is nil remove the gang's.
	Hold *Hold
}
