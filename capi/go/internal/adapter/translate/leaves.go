package translate

import (
	"maps"
	"reflect"
	"slices"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// A leaf is the pending pods of one sub-group that have the same role, requests and rules.
type leaf struct {
	subGroup *SubGroup
	role     string
	mark     podMark
	rules    gangfit.Group
	pods     []*Pod
	minimum  int    // pods that it needs if its sub-group gets any new pod
	maskPath string // its path in the gang without copy numbers, as a node mask names it
}

// A leafSet sorts a job's pending pods into leaves, and gives each leaf a minimum.
//
// A minimum of the core counts the pods of one leaf, but a host's minimum can span several, so there may be
// no exact translation. There are two readings. The loose one asks of a leaf only what the other leaves
// cannot supply, so it rules out no valid plan but may admit an invalid one. The strict one asks for the
// first pods in the host's order, so every plan is valid but some valid ones are missed. For most jobs they
// are the same.
//
// Each pod is compared with the leaves of its sub-group, latest first, so the cost is at most pods times
// leaves.
type leafSet struct {
	job        *Job
	strict     bool
	marks      *podMarks
	all        []*leaf
	bySubGroup map[*SubGroup][]*leaf
	needed     map[*SubGroup]bool     // sub-groups that must be met, whatever their parents' minimums
	labels     map[*SubGroup][]string // the labels that each sub-group's nodes must have
}

func newLeafSet(job *Job, strict bool, marks *podMarks) *leafSet {
	l := &leafSet{job: job, strict: strict, marks: marks, bySubGroup: map[*SubGroup][]*leaf{}, needed: map[*SubGroup]bool{}, labels: map[*SubGroup][]string{}}
	l.add(job.Root, nil)

	placed, placedByRole := 0, map[string]int{}
	for pod := range job.Root.AllPods() {
		if !pod.IsPending() {
			placed++
			placedByRole[pod.Role]++
		}
	}
	for _, role := range slices.Sorted(maps.Keys(job.MinByRole)) {
		ofRole := slices.DeleteFunc(slices.Clone(l.all), func(each *leaf) bool { return each.role != role })
		l.splitJobMinimum(ofRole, job.MinByRole[role]-placedByRole[role])
	}
	l.splitJobMinimum(l.all, job.MinPods-placed)
	return l
}

func (l *leafSet) add(subGroup *SubGroup, nodeLabels []string) {
	if !subGroup.IsMet(AnyPod) {
		return // its other pods do not exist yet
	}
	nodeLabels = slices.Concat(nodeLabels, subGroup.NodeLabels)
	slices.Sort(nodeLabels)
	nodeLabels = slices.Compact(nodeLabels)
	l.labels[subGroup] = nodeLabels
	for _, child := range subGroup.SubGroups {
		l.add(child, nodeLabels)
	}
	lacking := subGroup.MinPods
	for _, pod := range subGroup.Pods {
		if !pod.IsPending() {
			lacking--
			continue
		}
		own := l.leafOf(subGroup, pod)
		if pod.Needed {
			own.pods = slices.Insert(own.pods, own.minimum, pod)
			own.minimum++
			l.needed[subGroup] = true
		} else {
			own.pods = append(own.pods, pod)
		}
	}
	l.splitSubGroupMinimum(l.bySubGroup[subGroup], lacking)
}

// rulesOf returns a leaf group with the pod's requests and node rules. For a placed pod that has not been
// inspected, it has only the requests and claims.
func (l *leafSet) rulesOf(subGroup *SubGroup, pod *Pod) gangfit.Group {
	requests := pod.Requests
	if tokens := l.marks.tokensOf(pod); tokens != nil {
		requests = maps.Clone(tokens)
		maps.Copy(requests, pod.Requests)
	}
	if pod.Object == nil || pod.Done {
		return gangfit.Group{Requests: requests, Claims: pod.Claims}
	}
	rules := NodeRules(&pod.Object.Spec)
	if l.job.VolumeNodes != nil && HasClaims(pod.Object) {
		for _, selector := range l.job.VolumeNodes(pod.Object) {
			rules.NodeAffinity = requireSelector(rules.NodeAffinity, selector)
		}
	}
	for _, selector := range pod.ClaimNodes {
		rules.NodeAffinity = requireSelector(rules.NodeAffinity, selector)
	}
	rules.NodeAffinity = requireLabels(rules.NodeAffinity, l.labels[subGroup])
	rules.Requests, rules.Shares, rules.Claims = requests, pod.Shares, pod.Claims
	rules.DeviceDomain, rules.DeviceResources = pod.DeviceDomain.Strength, pod.DeviceDomain.Resources
	return rules
}

// leafOf returns the leaf to which a pending pod belongs, and adds one if there is none yet.
func (l *leafSet) leafOf(subGroup *SubGroup, pod *Pod) *leaf {
	rules, mark := l.rulesOf(subGroup, pod), l.marks.of(pod)
	for _, known := range slices.Backward(l.bySubGroup[subGroup]) {
		if known.role == pod.Role && known.mark.equal(mark) && sameAffinity(known.rules.NodeAffinity, rules.NodeAffinity) &&
			reflect.DeepEqual(known.rules, rules) {
			return known
		}
	}
	added := &leaf{subGroup: subGroup, role: pod.Role, mark: mark, rules: rules}
	l.all = append(l.all, added)
	l.bySubGroup[subGroup] = append(l.bySubGroup[subGroup], added)
	return added
}

// splitJobMinimum divides a minimum of the whole job, or of a role, among leaves. The sub-groups of the
// leaves on which it falls become needed.
func (l *leafSet) splitJobMinimum(among []*leaf, pods int) {
	for _, each := range raiseToImplied(among, pods) {
		l.needed[each.subGroup] = true
	}
	if !l.strict {
		return
	}
	for _, each := range among {
		if l.needed[each.subGroup] {
			pods -= each.minimum
		}
	}
	for _, each := range among {
		if pods > 0 && !l.needed[each.subGroup] {
			l.needed[each.subGroup] = true
			for _, sibling := range l.bySubGroup[each.subGroup] {
				if slices.Contains(among, sibling) {
					pods -= sibling.minimum
				}
			}
		}
		pods -= each.raiseMinimum(pods)
	}
}

// splitSubGroupMinimum divides the minimum of one sub-group among its leaves.
func (l *leafSet) splitSubGroupMinimum(among []*leaf, pods int) {
	raiseToImplied(among, pods)
	if !l.strict {
		return
	}
	for _, each := range among {
		pods -= each.minimum
	}
	for _, each := range among {
		pods -= each.raiseMinimum(pods)
	}
}

// raiseToImplied raises each leaf's minimum to the number of the pods that the other leaves cannot supply. It
// returns the leaves for which that is above zero.
func raiseToImplied(among []*leaf, pods int) (bound []*leaf) {
	surplus := -pods
	for _, each := range among {
		surplus += len(each.pods)
	}
	for _, each := range among {
		if implied := len(each.pods) - surplus; implied > 0 {
			each.raiseMinimum(implied - each.minimum)
			bound = append(bound, each)
		}
	}
	return bound
}

// raiseMinimum raises the leaf's minimum by up to pods, as far as it has pods, and returns the increase.
func (l *leaf) raiseMinimum(pods int) int {
	pods = max(0, min(pods, len(l.pods)-l.minimum))
	l.minimum += pods
	return pods
}
