package e2e

import (
	"flag"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

var streamTable = flag.Bool("stream-table", false, "run five long streams of each kind, and print the table of docs/performance.md")

// withoutEvents spares the API server over a quarter of a stream's writes, which nothing here reads.
func withoutEvents(server *envtest.APIServer) {
	server.Configure().Set("runtime-config", "/v1/events=false")
}

// TestStream plays the same jobs to each host with gangfit and with the host's own topology plugin.
func TestStream(t *testing.T) {
	seeds, steps := uint64(1), 7
	kinds := []streamKind{{name: "queues", withQueues: true}, {name: "both", withQueues: true, withPriorities: true}}
	if *streamTable {
		seeds, steps = 5, 12
		kinds[1] = streamKind{name: "priorities", withPriorities: true}
	}
	for _, h := range []host{volcano{}, kai{}} {
		t.Run(h.name(), func(t *testing.T) {
			t.Parallel()
			c := startClusterOf(t, h, streamRacks, withoutEvents)
			c.installTenants()
			for _, kind := range kinds {
				for _, plugin := range []string{"gangfit", "stock"} {
					var total streamResult
					for seed := uint64(1); seed <= seeds; seed++ {
						t.Run(fmt.Sprintf("%s/%s/%d", kind.name, plugin, seed), func(t *testing.T) {
							total.add(playStream(c.lend(t), kind, plugin == "stock", newWorkload(seed, steps, kind)))
						})
					}
					if *streamTable && total.steps > 0 {
						fmt.Printf("| %s | %s | %s | %s |\n", h.name(), kind.name, plugin, total.cells())
					}
				}
			}
		})
	}
}

// playStream runs one stream under a scheduler of its own, and fails the test on its faults.
func playStream(c *cluster, kind streamKind, stock bool, workload [][]arrival) streamResult {
	c.stock, c.flags = stock, append(c.host.streamFlags(), "--schedule-period=100ms")
	if kind.withPriorities {
		c.actions = c.host.evictingActions()
	}
	s := c.startScheduler(fast)
	result := c.runStream(s.follow(), workload)
	c.t.Log(streamColumns + ": " + result.cells())
	for _, found := range result.faults {
		// The hosts' own plugins do both now and then, which no change to gangfit can mend.
		if stock && (found.kind == gangInPart || found.kind == evictionLoop) {
			c.t.Logf("%s: %s", found.kind, found.detail)
		} else {
			c.t.Errorf("%s: %s", found.kind, found.detail)
		}
	}
	assert.Greater(c.t, result.placedGangs, result.gangs/2, "placed gangs")
	if kind.withPriorities && !stock {
		assert.Positive(c.t, result.evictedPods, "evicted pods")
	}
	assert.Equal(c.t, !stock, len(s.metrics()["gangfit_plans_total"].GetMetric()) > 0, "whether gangfit planned")
	return result
}

const streamColumns = "Racks a gang | Gangs placed | Pods evicted | GPUs in use | Faults"

func (r streamResult) cells() string {
	return fmt.Sprintf("%.2f | %d of %d | %d | %.0f%% | %d", float64(r.wideRacks)/float64(r.wideGangs), r.placedGangs, r.gangs,
		r.evictedPods, 100*float64(r.busyGPUs)/float64(r.steps*streamGPUs), len(r.faults))
}
