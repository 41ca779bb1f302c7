package e2e

import (
	"fmt"
	"math/rand/v2"

	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	streamRacks = 2 * racksPerBlock
	streamGPUs  = streamRacks * nodesPerRack * gpusPerNode
	// With this many, the jobs ask on average for about as many GPUs as there are.
	arrivalsPerStep = 6
)

var (
	// streamQueues deserve equal shares. Half of the jobs go to the first, which therefore borrows.
	streamQueues = []string{"research", "product", "batch"}
	// streamPriorities rise, and stay below 100, from which KAI evicts no job.
	streamPriorities = []string{"low", "medium", "high"}
)

// An arrival is a job that ends once it has run for so many steps without a break.
type arrival struct {
	gang
	steps int
}

// installTenants declares the queues and the priority classes of the streams.
func (c *cluster) installTenants() {
	for _, name := range streamQueues {
		c.host.addQueue(c, name, streamGPUs/len(streamQueues))
	}
	for i, name := range streamPriorities {
		c.create(&schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: name}, Value: int32(25 * (i + 1))})
	}
}

// A streamKind says whether the jobs differ in queue and in priority.
type streamKind struct {
	name                       string
	withQueues, withPriorities bool
}

// newWorkload returns the arrivals of each step. A seed gives the same jobs for every kind, and a shorter
// workload is the start of a longer one.
func newWorkload(seed uint64, steps int, kind streamKind) [][]arrival {
	random := rand.New(rand.NewPCG(seed, 0))
	workload := make([][]arrival, steps)
	for step := range workload {
		for i := range arrivalsPerStep {
			job := randomArrival(random)
			job.name = fmt.Sprintf("step%d-job%d", step, i)
			if !kind.withQueues {
				job.queue = ""
			}
			if !kind.withPriorities {
				job.priority = streamPriorities[0]
			}
			workload[step] = append(workload[step], job)
		}
	}
	return workload
}

func randomArrival(random *rand.Rand) arrival {
	between := func(least, most int) int { return least + random.IntN(most-least+1) }
	var g gang
	switch percent := random.IntN(100); {
	case percent < 45:
		g = gang{pods: 1, gpus: 1 << between(0, 2)}
	case percent < 65:
		g = gang{within: rack, pods: between(2, nodesPerRack), gpus: gpusPerNode}
	case percent < 82:
		g = gang{prefer: rack, pods: between(3, 14), gpus: gpusPerNode}
	default:
		parts := between(2, 4)
		g = gang{within: block, parts: parts, pods: parts * between(2, 3), gpus: gpusPerNode >> between(0, 1)}
	}
	g.queue = streamQueues[max(0, between(-1, len(streamQueues)-1))]
	g.priority = streamPriorities[random.IntN(len(streamPriorities))]
	return arrival{g, between(2, 6)}
}
