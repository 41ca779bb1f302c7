package e2e

import (
	"cmp"
	"slices"
	"strings"

	"github.com/stretchr/testify/assert"
)

// awaitPlaced returns the placements once every pod of the gangs has a node, and audits them.
func (c *cluster) awaitPlaced(gangs ...gang) map[string]string {
	c.t.Helper()
	c.await("every pod to be placed", func() bool {
		placements := c.host.placements(c)
		return !slices.ContainsFunc(gangs, func(g gang) bool { return g.placed(placements) < g.pods })
	})
	return c.audit(gangs...)
}

// audit checks that no node is overfilled, and that each gang is whole or absent and keeps its
// constraints. GPUs run out before any other resource. It returns the placements.
func (c *cluster) audit(gangs ...gang) map[string]string {
	c.t.Helper()
	placements := c.host.placements(c)
	used := map[string]int64{}
	for _, pod := range c.pods() {
		if node := cmp.Or(pod.Spec.NodeName, placements[pod.Name]); node != "" {
			used[node] += new(pod.Spec.Containers[0].Resources.Requests[gpu]).Value()
		}
	}
	for node, gpus := range used {
		assert.LessOrEqual(c.t, gpus, int64(gpusPerNode), "GPUs in use on %s", node)
	}
	for _, g := range gangs {
		assert.Contains(c.t, []int{0, g.pods}, g.placed(placements), "placed pods of %s", g.name)
		assert.Empty(c.t, g.faults(placements))
	}
	return placements
}

// awaitRefusal returns what the PodGroup's conditions say, once that has the reason.
func (c *cluster) awaitRefusal(g gang, reason string) (said string) {
	c.t.Helper()
	c.await(reason+" in the condition of "+g.name, func() bool {
		said = strings.Join(c.host.refusals(c.podGroup(g)), "\n")
		return strings.Contains(said, reason+": ")
	})
	c.t.Log(said)
	assert.Zero(c.t, g.placed(c.host.placements(c)))
	return said
}
