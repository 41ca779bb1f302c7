package translate

import (
	"iter"
	"slices"

	corev1 "k8s.io/api/core/v1"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// A Job is a gang as a host sees it: named pods under minimums that overlap.
type Job struct {
	Name         string // namespace/name
	UID          string
	Priority     int32
	Annotations  map[string]string
	Root         *SubGroup
	MinPods      int            // of the whole job
	MinByRole    map[string]int // the minimum of each role
	AllowedNodes *[]string      // unless nil, the only nodes that new pods may take

	IdleOnly       bool // never plan on releasing room
	HostPicksCards bool // the host ignores planned cards, so later shares of a plan may not fit
	Started        bool // it has its minimum, so it neither holds, waits for locality nor is repaired
	Simulated      bool // the host is only simulating, so no hold or repair follows

	// RefusedNodes runs the host's predicates for the pod, and returns the nodes that fail them. An error
	// means that the pod can go nowhere. For a placed pod they judge a pending copy of it.
	RefusedNodes func(pod *Pod, nodes []string) ([]string, error)
	// AssumePod has the host's predicates see a pending pod on a node until undo. Call it right after
	// RefusedNodes has accepted that node, and undo in reverse order. Without it each pod is judged alone.
	AssumePod func(pod *Pod, node string) (undo func(), err error)
	// RunningPods yields the pods that are on a node and not leaving it, those of this job included.
	RunningPods iter.Seq[RunningPod]
	// NamespaceLabels returns the labels of a namespace.
	NamespaceLabels func(namespace string) map[string]string
	// VolumeNodes returns where each bound volume of a pod that has claims can be used.
	VolumeNodes func(pod *corev1.Pod) []*corev1.NodeSelector
	// InspectPod returns the object and requests that a placed pod would have if it were pending. It is nil
	// if those do not describe the job's pods in full, as with shares or a device policy.
	InspectPod func(pod *Pod) (*corev1.Pod, gangfit.Resources)
	// EvictOwnPods evicts pods of this job at once, by ID.
	EvictOwnPods func(pods []string) error
	// MarksEvictedPods means that EvictOwnPods gives each pod the condition DisruptionTarget.
	MarksEvictedPods bool

	spares int // spare nodes for each sub-group that has pods
}

// A RunningPod is any pod that has a node.
type RunningPod struct {
	ID, Node string
	Object   *corev1.Pod
}

// A SubGroup is a job's root or a group below it. It has either SubGroups or Pods, in the order in which the
// host would take them. It gets new pods only if it reaches its minimum.
type SubGroup struct {
	Name                string
	Topology            string
	Required, Preferred string   // level keys
	NodeLabels          []string // its pods take only nodes that have all these
	Fabric              DeviceRule

	SubGroups    []*SubGroup
	MinSubGroups int
	Pods         []*Pod
	MinPods      int

	growth map[string]int // how many more pods or children it may get, by role; "" is any role
}

// A Pod is a member of a job, placed or not.
type Pod struct {
	ID   string
	Role string
	Node string // if it is placed
	Done bool   // counts as placed, and is on no node

	// A placed pod lists only what a fabric rule binds, unless it has been inspected.
	Requests gangfit.Resources

	// With ClaimsPlanned, these two say all that its ResourceClaims ask for. Otherwise only the host knows.
	ClaimsPlanned bool
	Claims        []gangfit.DeviceClaim  // those that a plan gives devices to
	ClaimNodes    []*corev1.NodeSelector // its node must meet each, as where a claim has its devices already

	// These are set for a pending pod.
	Object       *corev1.Pod
	Shares       []gangfit.Share
	DeviceDomain DeviceRule
	Needed       bool   // it must be placed, whatever the minimums say
	Hint         string // a node to favour
	Turn         int    // the host takes the pods of a lower turn first, whatever their sub-groups
}

// A DeviceRule binds the devices of some resources. The zero value is no rule.
type DeviceRule struct {
	Strength  gangfit.DeviceRule
	Resources []string
}

// IsPending reports whether the pod still needs a node.
func (p *Pod) IsPending() bool { return p.Node == "" && !p.Done }

// NeedsHostsClaims reports whether a pending pod claims a volume, or a device that no plan chooses.
func (p *Pod) NeedsHostsClaims() bool {
	return HasClaims(p.Object) && (!p.ClaimsPlanned || hasVolumeClaims(p.Object))
}

// AllPods yields the sub-group's own pods, and then those of every sub-group below it.
func (g *SubGroup) AllPods() iter.Seq[*Pod] {
	return func(yield func(*Pod) bool) {
		for _, pod := range g.Pods {
			if !yield(pod) {
				return
			}
		}
		for _, child := range g.SubGroups {
			for pod := range child.AllPods() {
				if !yield(pod) {
					return
				}
			}
		}
	}
}

// IsMet reports whether the sub-group reaches its minimum with the pods for which counts is true.
func (g *SubGroup) IsMet(counts func(*Pod) bool) bool {
	pods, subGroups := 0, 0
	for _, pod := range g.Pods {
		if counts(pod) {
			pods++
		}
	}
	for _, child := range g.SubGroups {
		if child.IsMet(counts) {
			subGroups++
		}
	}
	return pods >= g.MinPods && subGroups >= g.MinSubGroups
}

// IsMet reports whether the job reaches every minimum, and has every needed pod, with the pods for which
// counts is true.
func (j *Job) IsMet(counts func(*Pod) bool) bool {
	total, byRole := 0, map[string]int{}
	for pod := range j.Root.AllPods() {
		if counts(pod) {
			total++
			byRole[pod.Role]++
		} else if pod.Needed {
			return false
		}
	}
	for role, minimum := range j.MinByRole {
		if byRole[role] < minimum {
			return false
		}
	}
	return total >= j.MinPods && j.Root.IsMet(counts)
}

// PendingInOrder returns the pending pods in the order in which the host will place them.
func (j *Job) PendingInOrder() []*Pod {
	pods := slices.DeleteFunc(slices.Collect(j.Root.AllPods()), func(pod *Pod) bool { return !pod.IsPending() })
	slices.SortStableFunc(pods, func(a, b *Pod) int {
		if a.Needed != b.Needed {
			return countIf(b.Needed) - countIf(a.Needed)
		}
		return a.Turn - b.Turn
	})
	return pods
}

// AnyPod counts every pod. With it, IsMet tells whether enough pods exist.
func AnyPod(*Pod) bool { return true }

// HasShares reports whether any pod of the job asks for a share of a device.
func (j *Job) HasShares() bool {
	for pod := range j.Root.AllPods() {
		if len(pod.Shares) > 0 {
			return true
		}
	}
	return false
}
