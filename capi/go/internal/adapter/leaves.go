package adapter

import (
	"maps"
	"reflect"
	"slices"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// A leaf is the pending pods of one part that nothing tells apart.
type leaf struct {
	part  *Part
	role  string
	claim string
	rules gangfit.Group
	pods  []*Pod
	least int    // needed if the part gets any new pod
	stem  string // its path in the gang, without copy numbers
}

// leaves sorts a job's pending pods by shape, and shares its minimums out among the shapes.
//
// A gang's minimums each count one shape, and a host's can span several. A loose reading asks of a
// leaf only what the others cannot supply, so it rules out no valid plan. A strict one asks for the
// first pods in the host's order, so every plan is valid. Mostly they are the same.
type leaves struct {
	strict bool
	all    []*leaf
	byPart map[*Part][]*leaf
	needed map[*Part]bool     // must reach its minimum, whatever its parent's
	labels map[*Part][]string // that its nodes must have
}

func newLeaves(job *Job, strict bool) *leaves {
	l := &leaves{strict: strict, byPart: map[*Part][]*leaf{}, needed: map[*Part]bool{}, labels: map[*Part][]string{}}
	l.add(job.Root, nil)

	placed, placedByRole := 0, map[string]int{}
	for pod := range job.Root.AllPods() {
		if !pod.pending() {
			placed++
			placedByRole[pod.Role]++
		}
	}
	for _, role := range slices.Sorted(maps.Keys(job.MinByRole)) {
		ofRole := slices.DeleteFunc(slices.Clone(l.all), func(each *leaf) bool { return each.role != role })
		l.require(ofRole, job.MinByRole[role]-placedByRole[role])
	}
	l.require(l.all, job.MinPods-placed)
	return l
}

func anyPod(*Pod) bool { return true }

func (l *leaves) add(part *Part, nodeLabels []string) {
	if !part.met(anyPod) {
		return // its other pods do not exist yet
	}
	nodeLabels = slices.Concat(nodeLabels, part.NodeLabels)
	slices.Sort(nodeLabels)
	nodeLabels = slices.Compact(nodeLabels)
	l.labels[part] = nodeLabels
	for _, child := range part.Parts {
		l.add(child, nodeLabels)
	}
	lacking := part.MinPods
	for _, pod := range part.Pods {
		if !pod.pending() {
			lacking--
			continue
		}
		own := l.leafOf(part, pod)
		if pod.Needed {
			own.pods = slices.Insert(own.pods, own.least, pod)
			own.least++
			l.needed[part] = true
		} else {
			own.pods = append(own.pods, pod)
		}
	}
	l.share(l.byPart[part], lacking)
}

// rulesOf has only the requests of a placed pod that has not been inspected.
func (l *leaves) rulesOf(part *Part, pod *Pod) gangfit.Group {
	if pod.Object == nil || pod.Done {
		return gangfit.Group{Requests: pod.Requests}
	}
	rules := NodeRules(&pod.Object.Spec)
	rules.NodeAffinity = requireLabels(rules.NodeAffinity, l.labels[part])
	rules.Requests, rules.Shares = pod.Requests, pod.Shares
	rules.DeviceDomain, rules.DeviceResources = pod.DeviceDomain.Strength, pod.DeviceDomain.Resources
	return rules
}

func (l *leaves) leafOf(part *Part, pod *Pod) *leaf {
	rules, claim := l.rulesOf(part, pod), hostClaim(pod.Object)
	if claim != "" {
		rules.SpreadPods = gangfit.Spread{Level: gangfit.HostnameKey, Max: 1}
	}
	for _, known := range slices.Backward(l.byPart[part]) {
		if known.role == pod.Role && known.claim == claim && reflect.DeepEqual(known.rules, rules) {
			return known
		}
	}
	added := &leaf{part: part, role: pod.Role, claim: claim, rules: rules}
	l.all = append(l.all, added)
	l.byPart[part] = append(l.byPart[part], added)
	return added
}

// require shares out a minimum of the whole job, which leaves no choice to the parts it falls on.
func (l *leaves) require(among []*leaf, pods int) {
	for _, each := range raiseToImplied(among, pods) {
		l.needed[each.part] = true
	}
	if !l.strict {
		return
	}
	for _, each := range among {
		if l.needed[each.part] {
			pods -= each.least
		}
	}
	for _, each := range among {
		if pods > 0 && !l.needed[each.part] {
			l.needed[each.part] = true
			for _, sibling := range l.byPart[each.part] {
				if slices.Contains(among, sibling) {
					pods -= sibling.least
				}
			}
		}
		pods -= each.raiseBy(pods)
	}
}

// share shares out the minimum of one part.
func (l *leaves) share(among []*leaf, pods int) {
	raiseToImplied(among, pods)
	if !l.strict {
		return
	}
	for _, each := range among {
		pods -= each.least
	}
	for _, each := range among {
		pods -= each.raiseBy(pods)
	}
}

// raiseToImplied asks of each leaf what the others cannot supply, and returns those that it binds.
func raiseToImplied(among []*leaf, pods int) (bound []*leaf) {
	spare := -pods
	for _, each := range among {
		spare += len(each.pods)
	}
	for _, each := range among {
		if implied := len(each.pods) - spare; implied > 0 {
			each.raiseBy(implied - each.least)
			bound = append(bound, each)
		}
	}
	return bound
}

// raiseBy returns by how much it could.
func (l *leaf) raiseBy(pods int) int {
	pods = max(0, min(pods, len(l.pods)-l.least))
	l.least += pods
	return pods
}
