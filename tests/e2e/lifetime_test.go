package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// All want one full rack, whose nodes come free a few at a time. The host tries the oldest job first.
func startsALargeGangDespiteSmallOnes(t *testing.T, c *cluster) {
	only := rack.around(nodeName(0, 0))
	var stream []gang
	arrive := func() {
		stream = append(stream, gang{name: fmt.Sprint("early", len(stream)), pods: 1, gpus: gpusPerNode, rack: only})
		c.submit(stream[len(stream)-1])
	}
	c.occupy(0, nodesPerRack)
	arrive()
	large := gang{name: "large", within: rack, pods: nodesPerRack, gpus: gpusPerNode, rack: only}
	c.submit(large)
	c.arguments = fields{"holdAfter": "1ms"}
	s := c.startScheduler(fast)
	c.awaitRefusal(large, "InsufficientCapacity")
	c.await("the hold", func() bool {
		return s.metrics()["gangfit_held_nodes"].GetMetric()[0].GetGauge().GetValue() == nodesPerRack
	})

	for n := range nodesPerRack {
		require.NoError(t, c.client.Delete(c.ctx, newPod("other-"+nodeName(0, n), 0), client.GracePeriodSeconds(0)))
		if n%3 != 0 {
			continue
		}
		arrive()
		// Once this is placed, a session has had its chance to give the free nodes away.
		later := gang{name: fmt.Sprint("later", n), within: rack, pods: 1, gpus: 1}
		c.submit(later)
		placed := c.awaitPlaced(later)
		for _, small := range stream {
			require.Zero(t, small.placed(placed), "placed pods of %s", small.name)
		}
	}
	c.awaitPlaced(large)

	c.remove(large)
	c.awaitPlaced(stream...)
	s.checkPlanned("placed", 1)
}

// The first block has just the room for one version at its first size, so it fits most tightly.
func scalesAndRollsInsideOneBlock(t *testing.T, c *cluster) {
	const size = nodesPerRack / 2
	c.occupy(0, nodesPerRack-size)
	for r := 1; r < racksPerBlock; r++ {
		c.occupy(r, nodesPerRack)
	}
	const together = `{"level": "%s", "key": "llm"}`
	version := func(name string) gang {
		return gang{name: name, within: block, pods: size, gpus: gpusPerNode,
			annotations: map[string]string{"gangfit.github.io/together": fmt.Sprintf(together, c.host.levelName(block))}}
	}
	blockOf := func(g gang) string { return block.around(c.awaitPlaced(g)[g.podName(0)]) }
	scaleUp := func(g *gang) {
		for g.pods = size; g.pods < 2*size; g.pods++ {
			c.create(g.pod(c.host, g.pods))
		}
	}
	tight := block.around(nodeName(0, 0))

	old, next := version("v1"), version("v2")
	old.annotations["gangfit.github.io/max-size"] = fmt.Sprint(3 * size)
	s := c.startScheduler(fast)
	c.submit(old)
	home := blockOf(old)
	require.NotEqual(t, tight, home)
	scaleUp(&old)
	c.submit(next)
	assert.Equal(t, home, blockOf(old))
	assert.Equal(t, home, blockOf(next))

	c.remove(old)
	scaleUp(&next)
	plain := gang{name: "plain", within: block, pods: size, gpus: gpusPerNode}
	c.submit(plain)
	assert.Equal(t, home, blockOf(next))
	assert.Equal(t, tight, blockOf(plain), "a gang with no annotation")
	s.checkPlanned("placed", 5)
}
