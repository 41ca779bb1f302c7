package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type scenario struct {
	name string
	run  func(*testing.T, *cluster)
}

// runScenarios gives each an empty cluster, in which it starts its own scheduler.
func runScenarios(t *testing.T, h host, own ...scenario) {
	c := startCluster(t, h)
	common := []scenario{
		{"places", placesGangsWithinTheirConstraints},
		{"explains", explainsAndDumpsAGangThatCannotFit},
		{"returns", returnsAPodToItsRack},
		{"restarts", overfillsNothingAfterAKill},
		{"holds", startsALargeGangDespiteSmallOnes},
		{"grows", scalesAndRollsInsideOneBlock},
		{"claims", alignsClaimsInOneClique},
		{"claim-binds", givesNoDeviceTwiceThroughFailedBindsAndAKill},
	}
	for _, each := range append(common, own...) {
		t.Run(each.name, func(t *testing.T) { each.run(t, c.lend(t)) })
	}
}

func placesGangsWithinTheirConstraints(_ *testing.T, c *cluster) {
	for r := range racks {
		c.occupy(r, r%7) // racks have 2 to 8 free nodes
	}
	gangs := []gang{
		{name: "in-rack", within: rack, pods: 14, gpus: 4},
		{name: "in-block", within: block, pods: 20, gpus: 8},
		{name: "in-parts", within: block, pods: 15, gpus: 8, parts: 3},
	}
	s := c.startScheduler(fast)
	c.submit(gangs...)
	c.awaitPlaced(gangs...)
	s.checkPlanned("placed", len(gangs))
}

func explainsAndDumpsAGangThatCannotFit(t *testing.T, c *cluster) {
	wide := gang{name: "wide", within: rack, pods: nodesPerRack + 1, gpus: gpusPerNode}
	c.submit(wide)
	s := c.startScheduler(fast)
	said := c.awaitRefusal(wide, "NoDomainFits")

	dump := filepath.Join(s.dumpDir, namespace+"_wide.json")
	assert.NoFileExists(t, dump)
	require.NoError(t, c.client.Patch(c.ctx, c.host.podGroup(wide), annotation("gangfit.github.io/dump", "1")))
	c.await("the dump", func() bool {
		text, _ := os.ReadFile(dump)
		return json.Valid(text)
	})
	reason, message := replay(t, dump)
	assert.Contains(t, said, reason+": "+message)
	s.checkPlanned("infeasible", 2)
}

// replay returns what the command says of the one gang in a dump, which must not fit.
func replay(t *testing.T, dump string) (reason, message string) {
	plan := exec.Command(onPath(t, "gangfit"), "plan", "--json", dump)
	plan.Stderr = os.Stderr
	output, err := plan.Output()
	require.EqualError(t, err, "exit status 1")
	var report struct {
		Gangs []struct{ Reason, Message string }
	}
	require.NoError(t, json.Unmarshal(output, &report))
	require.Len(t, report.Gangs, 1)
	require.NotEmpty(t, report.Gangs[0].Message)
	return report.Gangs[0].Reason, report.Gangs[0].Message
}

func returnsAPodToItsRack(t *testing.T, c *cluster) {
	gangs := []gang{
		{name: "flat", within: rack, pods: 5, gpus: gpusPerNode},
		{name: "parted", within: block, pods: 10, gpus: gpusPerNode, parts: 2},
	}
	s := c.startScheduler(fast)
	c.submit(gangs...)
	before := c.awaitPlaced(gangs...)

	// Every rack that the gangs do not use, in their own blocks too, is left room for just one pod.
	used := map[string]bool{}
	for _, node := range before {
		used[rack.around(node)] = true
	}
	for r := range racks {
		if !used[rack.around(nodeName(r, 0))] {
			c.occupy(r, nodesPerRack-1)
		}
	}
	for _, g := range gangs {
		c.recreate(g, 0)
	}
	after := c.awaitPlaced(gangs...)
	for _, g := range gangs {
		assert.Equal(t, rack.around(before[g.podName(0)]), rack.around(after[g.podName(0)]), "the rack of %s", g.podName(0))
	}

	loner := gang{name: "loner", within: rack, pods: 1, gpus: gpusPerNode}
	c.submit(loner)
	assert.NotContains(t, used, rack.around(c.awaitPlaced(loner)[loner.podName(0)]),
		"a pod with no ties takes a tighter rack")
	s.checkPlanned("placed", 2*len(gangs)+1)
}

func overfillsNothingAfterAKill(t *testing.T, c *cluster) {
	// Each gang needs a whole rack, so none can take the rest of one that is half bound. With a
	// quarter of the GPUs unusable, no quota holds back the gangs that are too many.
	const podsPerRack = 2 * nodesPerRack
	const room = racks * podsPerRack
	var gangs []gang
	for i := range racks + 2 {
		gangs = append(gangs, gang{name: fmt.Sprint("gang", i), within: rack, pods: podsPerRack, gpus: 3, parts: i % 2 * 2})
	}
	c.submit(gangs...)

	// A slow scheduler binds a few pods at a time. A kill that falls between two gangs is repeated.
	placed := 0
	for placed%podsPerRack == 0 {
		s := c.startScheduler(slow)
		c.await("a gang to be half bound", func() bool { return len(c.host.placements(c))%podsPerRack != 0 })
		s.kill()
		placed = len(c.host.placements(c))
	}
	t.Logf("killed with %d of %d pods placed", placed, room)

	s := c.startScheduler(fast)
	c.await("the racks to fill", func() bool { return len(c.host.placements(c)) >= room })
	// Once this is placed, a later session has had its chance to overfill.
	last := gang{name: "last", within: rack, pods: 1, gpus: 1}
	c.submit(last)
	c.awaitPlaced(last)
	assert.Len(t, c.audit(gangs...), room+last.pods)
	s.checkPlanned("placed", (room-placed)/podsPerRack)
}
