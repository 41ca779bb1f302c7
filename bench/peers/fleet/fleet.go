// Package fleet has the clusters and gangs that every side of a comparison gets, and the referee that
// checks their answers. They have the shape and names of those in gangfit_bench.
package fleet

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
)

// A Level is the label that names a domain.
type Level string

// The levels above the host.
const (
	Block Level = "example.com/block"
	Rack  Level = "example.com/rack"
)

// Hostname is the label of the lowest level.
const Hostname = "kubernetes.io/hostname"

var nodesIn = map[Level]int{Block: 512, Rack: 16}

// Of numbers the domain that has the node.
func (l Level) Of(node int) int { return node / nodesIn[l] }

// Name names that domain.
func (l Level) Name(node int) string {
	return fmt.Sprintf("%s-%d", l[len("example.com/"):], l.Of(node))
}

// A Shape is what a pod requests, or a node has.
type Shape struct{ Cores, MiB, GPUs int64 }

// The size of every node, and the pod that makes one busy.
var (
	NodeSize  = Shape{128, 2048 << 10, 8}
	WholeNode = Shape{96, 1536 << 10, 8}
)

// PodsPerNode is each node's limit.
const PodsPerNode = 110

// NodeName is the reverse of [NodeNumber].
func NodeName(node int) string { return fmt.Sprintf("gpu-worker-%d.cluster.internal", 1_000_000+node) }

// NodeNumber is negative for a name that no node can have.
func NodeNumber(name string) int {
	number, _ := strconv.Atoi(strings.TrimSuffix(strings.TrimPrefix(name, "gpu-worker-"), ".cluster.internal"))
	return number - 1_000_000
}

// Labels returns ten of them.
func Labels(node int) map[string]string {
	return map[string]string{
		Hostname:                           NodeName(node),
		string(Block):                      Block.Name(node),
		string(Rack):                       Rack.Name(node),
		"kubernetes.io/arch":               "amd64",
		"kubernetes.io/os":                 "linux",
		"node.kubernetes.io/instance-type": "gpu-8x-h100",
		"nvidia.com/gpu.product":           "NVIDIA-H100-80GB-HBM3",
		"topology.kubernetes.io/region":    "region-1",
		"topology.kubernetes.io/zone":      "zone-" + strconv.Itoa(Block.Of(node)%3),
		"example.com/node-pool":            "pool-" + strconv.Itoa(Block.Of(node)/8),
	}
}

// A Pod runs on a node, and requests [WholeNode].
type Pod struct {
	Name string
	Node int
}

// A Fleet is a cluster of which 60% is busy at random. Two of one size are equal, and churn alike.
type Fleet struct {
	Nodes   int
	Running []Pod

	idle   []int
	serial int
	random *rand.Rand
}

// New returns a fleet of that many nodes.
func New(nodes int) *Fleet {
	f := &Fleet{Nodes: nodes, random: rand.New(rand.NewPCG(1, 1))}
	for node := range nodes {
		if f.random.IntN(100) < 60 {
			f.Running = append(f.Running, f.newPod(node))
		} else {
			f.idle = append(f.idle, node)
		}
	}
	return f
}

func (f *Fleet) newPod(node int) Pod {
	f.serial++
	return Pod{Name: "job-" + strconv.Itoa(f.serial), Node: node}
}

// A Churn is a batch of 100 changes.
type Churn struct{ Ended, Started []Pod }

// Churn ends 50 pods, and starts 50 on nodes that were idle.
func (f *Fleet) Churn() (batch Churn) {
	for i := range 50 {
		busy, idle := i+f.random.IntN(len(f.Running)-i), i+f.random.IntN(len(f.idle)-i)
		f.Running[i], f.Running[busy] = f.Running[busy], f.Running[i]
		f.idle[i], f.idle[idle] = f.idle[idle], f.idle[i]
		batch.Ended = append(batch.Ended, f.Running[i])
		f.Running[i], f.idle[i] = f.newPod(f.idle[i]), f.Running[i].Node
		batch.Started = append(batch.Started, f.Running[i])
	}
	return batch
}
