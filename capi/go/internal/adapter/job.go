package adapter

import (
	"iter"

	corev1 "k8s.io/api/core/v1"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// A Job is a gang as a host sees it: named pods under minimums that overlap.
type Job struct {
	Name        string // namespace/name
	UID         string
	Priority    int32
	Annotations map[string]string
	Root        *Part
	MinPods     int            // of the whole job
	MinByRole   map[string]int // likewise
	Allow       *[]string      // unless nil, the only nodes that new pods may take

	IdleOnly       bool // never plan on releasing room
	HostPicksCards bool // so a plan's other shares may not fit once the first is placed
	Started        bool // it has its minimum, so it neither holds, waits for locality nor is repaired
	Trial          bool // the host is only simulating, so no hold or repair follows

	// Refused runs the host's predicates, and returns the nodes that fail them. An error says that
	// the pod can go nowhere.
	Refused func(pod *Pod, nodes []string) ([]string, error)
	// Inspect returns what a placed pod would have if it were pending. It is nil if that is not all there is to know.
	Inspect func(pod *Pod) (*corev1.Pod, gangfit.Resources)
	// Evict evicts pods of the job itself, at once.
	Evict func(pods []string) error

	spares int // nodes, for each part with pods
}

// A Part is a sub-group. It has Parts or Pods, in the order in which the host would take them.
// It gets new pods only if it reaches its minimum.
type Part struct {
	Name                string
	Topology            string
	Required, Preferred string   // level keys
	NodeLabels          []string // its pods take only nodes that have all these
	Fabric              DeviceRule

	Parts    []*Part
	MinParts int
	Pods     []*Pod
	MinPods  int

	room map[string]int // how many more pods or parts it may get, by role; "" is any
}

// A Pod is a member of a job, placed or not.
type Pod struct {
	ID   string
	Role string
	Node string // if it is placed
	Done bool   // counts as placed, and is on no node

	// A placed pod lists only what a fabric rule binds, unless it has been inspected.
	Requests gangfit.Resources

	// Of a pending pod.
	Object       *corev1.Pod
	Shares       []gangfit.Share
	DeviceDomain DeviceRule
	Needed       bool   // whatever the minimums say
	Hint         string // a node to favour
}

// A DeviceRule binds the devices of some resources. The zero value is no rule.
type DeviceRule struct {
	Strength  gangfit.DeviceRule
	Resources []string
}

func (p *Pod) pending() bool { return p.Node == "" && !p.Done }

// AllPods yields its own pods, and those of all below it.
func (p *Part) AllPods() iter.Seq[*Pod] {
	return func(yield func(*Pod) bool) {
		for _, pod := range p.Pods {
			if !yield(pod) {
				return
			}
		}
		for _, child := range p.Parts {
			for pod := range child.AllPods() {
				if !yield(pod) {
					return
				}
			}
		}
	}
}

// met reports whether the part reaches its minimum with the pods that count.
func (p *Part) met(counts func(*Pod) bool) bool {
	pods, parts := 0, 0
	for _, pod := range p.Pods {
		if counts(pod) {
			pods++
		}
	}
	for _, child := range p.Parts {
		if child.met(counts) {
			parts++
		}
	}
	return pods >= p.MinPods && parts >= p.MinParts
}

// met is as [Part.met], for every minimum of the job.
func (j *Job) met(counts func(*Pod) bool) bool {
	total, byRole := 0, map[string]int{}
	for pod := range j.Root.AllPods() {
		if counts(pod) {
			total++
			byRole[pod.Role]++
		} else if pod.Needed {
			return false
		}
	}
	for role, least := range j.MinByRole {
		if byRole[role] < least {
			return false
		}
	}
	return total >= j.MinPods && j.Root.met(counts)
}
