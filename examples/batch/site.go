package main

import (
	"fmt"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// The site that the demonstration and the tests simulate.
const (
	gpu          = "nvidia.com/gpu"
	rackLabel    = "example.com/rack"
	servingTaint = "example.com/serving"
	cardsPerNode = 4
)

var siteTopology = gangfit.Topology{Name: "network", Levels: []gangfit.Level{
	{Name: "rack", Key: rackLabel}, {Name: "host", Key: gangfit.HostnameKey},
}}

var researchWeight = 2.0

var siteSetup = gangfit.PoolSetup{
	Pools: []gangfit.Pool{
		{Name: "home"},
		{Name: "away", AwayPools: []string{"home"}},
		{Name: "synthetic", AwayPools: []string{"home", "away"}}, // it has no nodes of its own
	},
	Queues: []gangfit.Queue{
		{Name: "research", Weight: &researchWeight},
		{Name: "product", Limits: map[string]float64{gpu: 0.75}},
		{Name: "students", Limits: map[string]float64{gpu: 0.45}},
	},
}

// siteNodes returns racks a, b and s of pool home, and rack c of pool away. Rack s is tainted, so
// that only a job's fallback runs there.
func siteNodes() []gangfit.Node {
	var nodes []gangfit.Node
	for _, name := range []string{"a1", "a2", "a3", "b1", "b2", "b3", "s1", "c1", "c2"} {
		node := gangfit.Node{
			Name: name, Pool: "home", Labels: map[string]string{rackLabel: name[:1]},
			Allocatable: gangfit.Resources{"cpu": 32000, gpu: cardsPerNode},
		}
		switch name[0] {
		case 'c':
			node.Pool = "away"
		case 's':
			node.Taints = []gangfit.Taint{{Key: servingTaint}}
		}
		for i := 0; i < cardsPerNode; i++ {
			node.Devices = append(node.Devices, gangfit.Device{ID: fmt.Sprint("gpu", i), Resource: gpu, Memory: 100 << 30})
		}
		nodes = append(nodes, node)
	}
	return nodes
}

// wholeCardJob returns a rigid job whose pods each take that many cards.
func wholeCardJob(name, queue, pool string, pods int, cards int64) gangfit.Gang {
	return gangfit.Gang{Queue: queue, Pools: []string{pool}, Root: gangfit.Group{
		Name: name, Pods: pods, Requests: gangfit.Resources{"cpu": 6000 * cards, gpu: cards},
	}}
}

// sharedCardJob returns a rigid job whose pods each take a part of one card.
func sharedCardJob(name, queue, pool string, pods int, percent int32) gangfit.Gang {
	return gangfit.Gang{Queue: queue, Pools: []string{pool}, Root: gangfit.Group{
		Name: name, Pods: pods, Requests: gangfit.Resources{"cpu": 4000},
		Shares: []gangfit.Share{{Resource: gpu, MemoryPercent: &percent}},
	}}
}
