package gangfit

import "time"

// A TolerationOperator is spelt as in Kubernetes.
type TolerationOperator string

// The operators of a toleration.
const (
	TolerationEqual  TolerationOperator = "Equal"
	TolerationExists TolerationOperator = "Exists"
)

// A Toleration lets a pod onto a tainted node, as in Kubernetes.
type Toleration struct {
	Key      string             // empty matches every key
	Operator TolerationOperator // empty means TolerationEqual
	Value    string
	Effect   TaintEffect // empty matches every effect
}

// A LabelOperator is spelt as in Kubernetes.
type LabelOperator string

// The operators of a label requirement.
const (
	LabelIn           LabelOperator = "In"
	LabelNotIn        LabelOperator = "NotIn"
	LabelExists       LabelOperator = "Exists"
	LabelDoesNotExist LabelOperator = "DoesNotExist"
	LabelGt           LabelOperator = "Gt"
	LabelLt           LabelOperator = "Lt"
)

// A LabelRequirement tests one label of a node.
type LabelRequirement struct {
	Key      string
	Operator LabelOperator // empty means LabelIn
	Values   []string
}

// An AffinityTerm matches if all its requirements do. An empty term matches no node.
type AffinityTerm []LabelRequirement

// A Spread caps what one domain of a level takes. The zero value is no rule.
type Spread struct {
	Level string // by name or key
	Max   int    // 0 means 1
}

// Exclusive keeps pods of two owners under one key out of each other's domains. The zero value is no rule.
type Exclusive struct {
	Level string // by name or key
	Key   string
	Owner string // empty for the gang's name
}

// Together keeps the pods of all gangs with one key in one domain. The zero value is no rule.
type Together struct {
	Level string // by name or key
	Key   string
}

// Wait declines a plan whose score is lower, while the cluster's clock is before Until. The zero value is
// no wait.
type Wait struct {
	Score float64 // in (0, 1]
	Until time.Time
}

// A DeviceRule says how firmly a group asks for connected devices. The zero value is no rule.
type DeviceRule string

// The strengths of a device rule.
const (
	RulePreferred DeviceRule = "preferred"
	RuleRequired  DeviceRule = "required"
)

// Moves says which running pods [Session.PlanMoves] may restart elsewhere. A unit's pods move together.
type Moves string

// The ways in which a group moves.
const (
	MovesNever  Moves = ""       // the default
	MovesWhole  Moves = "whole"  // each copy's running pods are one unit; the outermost such group counts
	MovesSingly Moves = "singly" // leaves only: each running pod is a unit
)

// AtLeast returns a minimum for a Group.
func AtLeast(n int) *int { return &n }

// A Group is a leaf, with Pods, or an inner group, with Groups. A nil minimum means all. Every
// field but Replicas, MinReplicas and SpreadReplicas applies to each copy on its own.
type Group struct {
	Name string // unique among siblings; below the root it has no '/', '[' or ']'

	Replicas    int // not on the root; 0 means 1
	MinReplicas *int
	Pods        int
	MinPods     *int
	MinGroups   *int

	Topology       string // inherited; at the root it defaults to the cluster's first
	Required       string // a level, by name or key: all pods lie in one domain of it
	Preferred      string // a level: use as few domains as possible, down to this one
	SpreadPods     Spread // at most Max pods in one domain
	SpreadReplicas Spread // at most Max copies have a pod in one domain

	// Leaves only, as in Kubernetes.
	Requests     Resources
	NodeSelector map[string]string
	NodeAffinity []AffinityTerm // if there are terms, one of them must match
	Tolerations  []Toleration

	Shares []Share // leaves only: one for each container that has any

	DeviceDomain DeviceRule // leaves only: each pod's devices of one resource lie in one local domain
	Fabric       DeviceRule // all devices of all its pods are in one fabric
	// The resources that those two bind. Empty: all that any node lists devices for.
	DeviceResources []string

	Exclusive Exclusive // binds the pods of all its copies
	Together  Together  // only on the root

	// What Replicas and Pods may grow to, or 0. The pods go where the most of that would fit.
	MaxReplicas int
	MaxPods     int
	Spares      int // leaves only: nodes to hold for each copy, within its rules

	Groups []Group

	Claims []DeviceClaim // leaves only: of each pod

	Moves Moves
}

// A Fallback is a way to run on more nodes, at a priority that is no higher than the gang's own.
type Fallback struct {
	Tolerations []Toleration // added to every leaf's
	Priority    int32
}

// A Gang is a tree of groups that is placed together or not at all.
type Gang struct {
	Root     Group // its name is the gang's
	Priority int32 // higher goes first where several gangs are planned together
	// To reach its minimum, [Session.Place] may evict other preemptible pods of a lower priority.
	Preempt bool

	NotPreemptible bool // and so it is never a guest, and neither borrows nor falls back

	Queue string // empty for the first
	// None means all. Until the cluster has a Changes.PoolSetup, Place takes no pool to lend.
	Pools []string
	Away  []Fallback // tried only in a round

	// Until then, a plan that finds no room names nodes to hold. It is also when any other hold of the plan ends.
	HoldUntil time.Time
	Wait      Wait // only while it has neither a running pod nor a hold
	Repair    bool // it may move its own pods if lost ones cannot be replaced
}

// A Candidate is a running pod that the host lets a gang evict.
type Candidate struct {
	Pod  string
	Rank int32  // in place of its priority: lower goes first
	Cost *int32 // in place of its eviction cost; nil means 1
}

// A NodeMask keeps pods off nodes, for rules that only the host knows. Unknown names match nothing.
type NodeMask struct {
	// The group whose leaves it binds in every copy, as in "decode/worker". Empty: the whole gang.
	Group string
	Deny  []string
	// Unless nil, every other node is denied. It is a pointer so that a list to which nothing was
	// appended allows no node, and not all.
	Allow *[]string
	// What it stands for, as in "hostPort 80/TCP". A refusal names it.
	Rule string

	// Pods of other gangs that close their domains for as long as they are there, as a host port or
	// an anti-affinity does. So the gang may evict one to open its domain.
	Avoid    []string
	Topology string // of Level; empty for the cluster's first
	Level    string // of those domains, by name or key; empty for the node
}

// PlaceOptions steer one placement. The zero value has the defaults.
type PlaceOptions struct {
	Masks []NodeMask
	// Nodes to favour, such as those of an earlier placement. They never cost a pod or locality.
	Hints []string
	// Ranks nodes and devices for pods with shares, and for all pods once the host has sent a Mix.
	SharePolicy SharePolicy
	// Plan on the room that releasing pods still take. Without it, a gang counts on that room only to
	// evict less.
	UseReleasing bool
	// The most work to spend, in the units of Plan.Work. 0 picks a default by the gang's size.
	Budget int64
	// Unless nil, the gang may evict just these, whatever the priorities and Preempt say. Passed over are
	// unknown pods, the gang's own, and those that are not running or not preemptible.
	Candidates *[]Candidate
}
