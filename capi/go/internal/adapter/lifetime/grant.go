package lifetime

import (
	"cmp"
	"fmt"
	"slices"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// setRequest replaces the nodes that a job asks for, and grants all requests anew if those have changed. A
// nil or empty request ends the job's present one.
func (c *Cycle) setRequest(h *holdState, priority int32, request *HoldRequest) {
	old := h.request
	if request == nil || len(request.Nodes)+len(request.Spares) == 0 {
		if old != nil {
			h.endRequest(c.state.now())
			c.grant()
		}
		return
	}
	if h.request, h.priority = request, priority; h.queue == "" {
		h.queue = c.options.Host.QueueOf(h.name)
	}
	if old == nil || old.Evicted != request.Evicted || !slices.Equal(old.Nodes, request.Nodes) || !slices.Equal(old.Spares, request.Spares) {
		c.grant()
	} else if h.hold != nil {
		h.hold.Until = request.Until
	}
}

// byUrgency orders jobs by priority, and then the longest waiting first.
func byUrgency(a, b *holdState) int {
	return cmp.Or(cmp.Compare(b.priority, a.priority), a.waitingSince.Compare(b.waitingSince), cmp.Compare(a.name, b.name))
}

// grant turns the requests into holds, as far as quota allows.
//
// It starts from nothing each time, so a hold gives way as soon as its queue has used the quota for pods, or
// another queue asks for its own share. The nodes that jobs need to start come first, by urgency, and then the
// spares. It costs by the requested nodes and their pods.
func (c *Cycle) grant() {
	var asking []*holdState
	for _, h := range c.state.jobs {
		if c.forMoves[h.name] != nil {
			h.hold, h.shortfall = nil, nil
		}
	}
	for h := range c.holders() {
		if h.request != nil {
			asking = append(asking, h)
		}
	}
	slices.SortFunc(asking, byUrgency)
	granted := map[*holdState][]string{}
	if len(asking) > 0 {
		c.accounts().ReleaseAll()
	}
	for _, h := range asking {
		granted[h], h.shortfall = c.grantNeeded(h)
	}
	c.grantSpares(asking, granted)
	for _, h := range asking {
		if h.hold = nil; len(granted[h]) > 0 {
			h.hold = &gangfit.Hold{Gang: h.name, Priority: h.priority, Nodes: sorted(granted[h]), Until: h.request.Until, Closed: true}
		}
	}
	c.indexHolds()
}

// grantNeeded returns the nodes that a job gets of those that it needs to start, and why not the rest. Unless
// pods have been evicted from them, it gets all or none, since a part would idle to no end.
func (c *Cycle) grantNeeded(h *holdState) (nodes []string, shortfall error) {
	if len(h.request.Nodes) == 0 {
		return nil, nil
	}
	if err := c.accounts().CheckDemand(h.queue, h.request.Demand); err != nil {
		return nil, err
	}
	if shortfall = c.accounts().Hold(h.queue, h.request.Nodes); shortfall == nil {
		return slices.Clone(h.request.Nodes), nil
	}
	for _, node := range h.request.Nodes {
		if h.request.Evicted && c.accounts().Hold(h.queue, []string{node}) == nil {
			nodes = append(nodes, node)
		}
	}
	return nodes, shortfall
}

// grantSpares adds spares to granted, up to the most that the cluster may have. The queues take turns, and so
// do the jobs of each, so that neither a large request nor many small ones can take them all.
func (c *Cycle) grantSpares(asking []*holdState, granted map[*holdState][]string) {
	type spare struct {
		holder *holdState
		node   string
		turn   int
	}
	var spares []spare
	for _, h := range asking {
		for turn, node := range slices.Concat(h.splitSpares()) {
			spares = append(spares, spare{h, node, turn})
		}
	}
	byTurn := func(a, b spare) int { return a.turn - b.turn }
	slices.SortStableFunc(spares, byTurn)
	turns := map[string]int{} // by queue
	for i, each := range spares {
		spares[i].turn = turns[each.holder.queue]
		turns[each.holder.queue]++
	}
	slices.SortStableFunc(spares, byTurn)

	taken := map[string]bool{}
	for _, each := range spares {
		h := each.holder
		if most := c.options.MaxSpares(); len(taken) >= most && !taken[each.node] {
			h.shortfall = cmp.Or(h.shortfall, fmt.Errorf("the scheduler's maxSpares allows %d in the whole cluster", most))
		} else if err := c.accounts().Hold(h.queue, []string{each.node}); err != nil {
			h.shortfall = cmp.Or(h.shortfall, err)
		} else {
			granted[h], taken[each.node] = append(granted[h], each.node), true
		}
	}
}

// splitSpares returns the requested spares that the job holds, and then the others.
func (h *holdState) splitSpares() (held, others []string) {
	for _, node := range h.request.Spares {
		if h.hold != nil && slices.Contains(h.hold.Nodes, node) {
			held = append(held, node)
		} else {
			others = append(others, node)
		}
	}
	return held, others
}

func sorted(nodes []string) []string { return slices.Compact(slices.Sorted(slices.Values(nodes))) }
