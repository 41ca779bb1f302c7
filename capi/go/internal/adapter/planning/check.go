package planning

import (
	"fmt"
	"slices"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

// A check takes the pods of the last plan through the pod rules and the host's predicates.
//
// If the pods can bear on each other, it takes them in the host's order, each with those before it in place.
// It lets like pods swap their planned nodes, since a spread constraint holds only in some orders. It costs one
// predicate call for each pod, and a scan of the nodes for the first refused pod of each leaf.
type check struct {
	*run
	victims []string
	scan    bool // a refused pod is tried on every node, to learn all its refusals at once

	accepted []gangfit.PlacedPod
	refusals []*refusal // by leaf copy, in the order in which they came
}

// A refusal is the first refused pod of a leaf copy.
type refusal struct {
	planned gangfit.PlacedPod
	pod     *translate.Pod
	byHost  bool     // rather than by the pod rules
	nodes   []string // those known to refuse it, with the pods before it in place
}

func (r *refusal) rule() string {
	if r.byHost {
		return RulePredicates
	}
	return ruleBetweenPods
}

// checkPlan checks the last plan. The victims must be off their nodes in the host's session.
func (r *run) checkPlan(victims []string, scan bool) (*check, error) {
	c := &check{run: r, victims: victims, scan: scan}
	var undos []func()
	defer func() {
		for _, undo := range slices.Backward(undos) {
			undo()
		}
	}()
	occupancy, turns := r.podRules.NewOccupancy(victims), c.turns()
	for k, planned := range turns {
		pod := r.Request.PodOf(*planned)
		allowed := occupancy.Allows(pod, planned.Node) || swapForAllowedNode(occupancy, pod, turns[k:])
		byHost := false
		// The host can judge a pod that moves only once its controller has made it anew.
		if allowed && pod.IsPending() {
			refused, err := c.refusedNodes(pod, planned.Node)
			if err != nil {
				return nil, err
			}
			if byHost = len(refused) > 0; !byHost && r.podsInteract && r.Job.AssumePod != nil {
				undo, err := r.Job.AssumePod(pod, planned.Node)
				if byHost = err != nil; !byHost {
					undos = append(undos, undo)
				}
			}
		}
		if allowed && !byHost {
			occupancy.Add(pod, planned.Node)
			c.accepted = append(c.accepted, *planned)
		} else if err := c.noteRefusal(*planned, byHost, occupancy); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// turns returns the plan's pods in the order in which to check them. Those that move come first.
func (c *check) turns() []*gangfit.PlacedPod {
	turns := make([]*gangfit.PlacedPod, len(c.Plan.Pods))
	for i := range turns {
		turns[i] = &c.Plan.Pods[i]
	}
	if c.podsInteract {
		turnOf := map[*translate.Pod]int{}
		for i, pod := range c.Job.PendingInOrder() {
			turnOf[pod] = i + 1
		}
		slices.SortStableFunc(turns, func(a, b *gangfit.PlacedPod) int { return turnOf[c.Request.PodOf(*a)] - turnOf[c.Request.PodOf(*b)] })
	}
	return turns
}

// swapForAllowedNode gives the first of the turns the node of a later one of its leaf copy that allows its pod.
// It reports whether there was one.
func swapForAllowedNode(occupancy *translate.Occupancy, pod *translate.Pod, turns []*gangfit.PlacedPod) bool {
	own := turns[0]
	for _, other := range turns[1:] {
		if other.Group == own.Group && occupancy.Allows(pod, other.Node) {
			own.Node, own.Devices, other.Node, other.Devices = other.Node, other.Devices, own.Node, own.Devices
			return true
		}
	}
	return false
}

func (c *check) noteRefusal(planned gangfit.PlacedPod, byHost bool, occupancy *translate.Occupancy) (err error) {
	at := slices.IndexFunc(c.refusals, func(known *refusal) bool { return known.planned.Group == planned.Group })
	if at >= 0 {
		if known := c.refusals[at]; !c.scan && known.byHost == byHost {
			known.nodes = append(known.nodes, planned.Node)
		}
		return nil
	}
	added := &refusal{planned, c.Request.PodOf(planned), byHost, []string{planned.Node}}
	c.refusals = append(c.refusals, added)
	if !c.scan {
		return nil
	}
	if byHost {
		added.nodes, err = c.refusedNodes(added.pod, c.allNodes()...)
	}
	for _, node := range c.allNodes() {
		if node == planned.Node || !occupancy.Allows(added.pod, node) {
			added.nodes = append(added.nodes, node)
		}
	}
	slices.Sort(added.nodes)
	added.nodes = slices.Compact(added.nodes)
	return err
}

func (c *check) refusedNodes(pod *translate.Pod, nodes ...string) ([]string, error) {
	refused, err := c.Job.RefusedNodes(pod, nodes)
	if err != nil {
		return nil, fmt.Errorf("the host refuses pod %s: %w", pod.Object.Name, err)
	}
	return refused, nil
}

// learnOwnRefusals adds to the run's restrictions the refusals that owe nothing to the plan's other pods, and
// reports whether there were any. The victims must still be off their nodes.
func (c *check) learnOwnRefusals() (learnt bool, err error) {
	alone := c.podRules.NewOccupancy(c.victims)
	for _, each := range c.refusals {
		nodes := each.nodes
		if c.podsInteract {
			if nodes, err = c.refusedAlone(each.pod, each.byHost, alone, []string{each.planned.Node}); len(nodes) > 0 {
				nodes, err = c.refusedAlone(each.pod, each.byHost, alone, each.nodes)
			}
		}
		if err == nil && len(nodes) > 0 {
			learnt, err = true, c.denyToLikePods(each, nodes, alone)
		}
		if err != nil {
			return false, err
		}
	}
	return learnt, nil
}

// refusedAlone returns those of the nodes that refuse a pod whatever else of the plan is in place.
func (c *check) refusedAlone(pod *translate.Pod, askHost bool, alone *translate.Occupancy, nodes []string) (refused []string, err error) {
	var allowed []string
	for _, node := range nodes {
		if alone.Allows(pod, node) {
			allowed = append(allowed, node)
		} else if !c.podRules.WaitsForOthers(pod) {
			refused = append(refused, node)
		}
	}
	if askHost && len(allowed) > 0 {
		allowed, err = c.refusedNodes(pod, allowed...)
		refused = append(refused, allowed...)
	}
	return refused, err
}

// denyToLikePods denies the nodes to a refused pod, and to the pods with its requests and rules. One that has
// claims or pod rules of its own may fare otherwise, so it is first tried on one refused and one other node,
// and is scanned by itself if the answers differ.
func (c *check) denyToLikePods(first *refusal, nodes []string, alone *translate.Occupancy) error {
	isDenied := map[string]bool{}
	for _, node := range nodes {
		isDenied[node] = true
	}
	probes := []string{first.planned.Node}
	if at := slices.IndexFunc(c.allNodes(), func(node string) bool { return !isDenied[node] }); c.scan && at >= 0 {
		probes = append(probes, c.allNodes()[at])
	}
	var alike []*translate.Pod
	for _, pod := range c.Request.PodsLike(first.planned) {
		hasClaims := first.byHost && (translate.HasClaims(first.pod.Object) || translate.HasClaims(pod.Object))
		if pod == first.pod || !hasClaims && c.podRules.AreAlike(pod, first.pod) {
			alike = append(alike, pod)
			continue
		}
		refused, err := c.refusedAlone(pod, first.byHost, alone, probes)
		if slices.Equal(refused, probes[:1]) {
			alike = append(alike, pod)
		} else if err == nil && c.scan && c.ctx.Err() == nil {
			refused, err = c.refusedAlone(pod, first.byHost, alone, c.allNodes())
			c.learnt.Deny([]*translate.Pod{pod}, refused, first.rule())
		}
		if err != nil {
			return err
		}
	}
	c.learnt.Deny(alike, nodes, first.rule())
	return nil
}

// pins returns restrictions that keep each accepted pod on its node, and the refused ones off the nodes that
// those pods close to them.
func (c *check) pins() (pins translate.Restrictions) {
	isPinned, byNode := map[*translate.Pod]bool{}, map[string][]*translate.Pod{}
	final := c.podRules.NewOccupancy(c.victims)
	for _, planned := range c.accepted {
		pod := c.Request.PodOf(planned)
		isPinned[pod], byNode[planned.Node] = true, append(byNode[planned.Node], pod)
		final.Add(pod, planned.Node)
	}
	for node, pods := range byNode {
		pins.Confine(pods, []string{node}, rulePartialPlan)
	}
	for _, each := range c.refusals {
		pods := []*translate.Pod{each.pod}
		// What a spread leaves open changes with each pod. Any other rule treats like pods the same.
		if !c.podRules.IsSpread(each.pod) {
			pods = slices.DeleteFunc(slices.Clone(c.Request.PodsLike(each.planned)), func(pod *translate.Pod) bool {
				return isPinned[pod] || !c.podRules.AreAlike(pod, each.pod)
			})
		}
		pins.Deny(pods, each.nodes, each.rule())
		if !c.podRules.WaitsForOthers(each.pod) {
			closed := slices.DeleteFunc(slices.Clone(c.allNodes()), func(node string) bool { return final.Allows(each.pod, node) })
			pins.Deny(pods, closed, ruleBetweenPods)
		}
	}
	return pins
}

// detour returns restrictions under which the plan cannot start as it did, for when its pins have led nowhere.
func (c *check) detour() (detour translate.Restrictions) {
	if len(c.accepted) > 0 {
		first := c.accepted[0]
		detour.Deny(c.Request.PodsLike(first), []string{first.Node}, rulePartialPlan)
	}
	return detour
}
