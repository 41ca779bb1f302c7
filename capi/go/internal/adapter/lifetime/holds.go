package lifetime

import (
	"fmt"
	"slices"
	"time"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// A heldNode is one node of one gang's hold.
type heldNode struct{ gang, node string }

// HasHolds reports whether [Cycle.CheckHolds] can refuse anything.
func (c *Cycle) HasHolds() bool { return len(c.holdsByNode) > 0 }

// CheckHolds returns an error if the node is held against the job, by the rule that the core applies to a
// plan. It is the predicate for all pods, planned or not, and costs a few map look-ups.
func (c *Cycle) CheckHolds(job string, priority int32, node string) error {
	holds := c.holdsByNode[node]
	holdsNode := slices.ContainsFunc(holds, func(hold *gangfit.Hold) bool { return hold.Gang == job })
	for _, hold := range holds {
		binds := hold.Gang != job && (hold.Priority > priority || hold.Priority == priority && !holdsNode)
		if binds && !c.admitted[job][heldNode{hold.Gang, node}] {
			return fmt.Errorf("node(s) held for %s", hold.Gang)
		}
	}
	return nil
}

// Admit implements [planning.Rules]. A plan enters another gang's hold if its job runs there and is below its
// minimum: that gang waits for the job to end, which the job cannot do without its missing pods.
func (c *Cycle) Admit(job string, plan *gangfit.Plan) {
	open := map[heldNode]bool{}
	for _, planned := range plan.Pods {
		for _, hold := range c.holdsByNode[planned.Node] {
			open[heldNode{hold.Gang, planned.Node}] = true
		}
	}
	c.admitted[job] = open
}

// Revoke implements [planning.Rules].
func (c *Cycle) Revoke(job string) { delete(c.admitted, job) }

// newHoldEnd returns when a hold that starts now will end.
func (c *Cycle) newHoldEnd() time.Time { return c.state.now().Add(c.options.HoldFor) }

func (c *Cycle) indexHolds() {
	clear(c.holdsByNode)
	for h := range c.holders() {
		if h.hold == nil {
			continue
		}
		for _, node := range h.hold.Nodes {
			c.holdsByNode[node] = append(c.holdsByNode[node], h.hold)
		}
	}
}

// FreedFor returns the nodes from which pods have been evicted for a job that has yet to start.
func (c *Cycle) FreedFor(job string) []string {
	if request := c.state.requestOf(job); request != nil && request.Evicted {
		return request.Nodes
	}
	return nil
}
