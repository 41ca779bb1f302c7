package mirror

import (
	"slices"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// A Neighbour is a running gang that shares a together or exclusive key with the gang being planned.
type Neighbour struct {
	Name      string
	Topology  string
	Together  gangfit.Together
	Exclusive gangfit.Exclusive
	Nodes     []string // of its pods; not empty, and a node may repeat
}

// OtherGangsOverlay returns an overlay with the holds, and with a record on each node of each neighbour.
// Those records have names of their own, so they never replace a candidate or a device pod.
func OtherGangsOverlay(holds []gangfit.Hold, neighbours []Neighbour) Overlay {
	changes := gangfit.Changes{Holds: holds}
	for _, neighbour := range neighbours {
		name := "keys of " + neighbour.Name
		nodes := slices.Compact(slices.Sorted(slices.Values(neighbour.Nodes)))
		changes.Gangs = append(changes.Gangs, gangfit.Group{Name: name, Topology: neighbour.Topology, Pods: len(nodes),
			Together: neighbour.Together, Exclusive: neighbour.Exclusive})
		for i, node := range nodes {
			member := Member{ID: name + " on " + node, Node: node, Gang: name, Index: int32(i)}
			changes.Pods = append(changes.Pods, member.Record(noRequests()))
		}
	}
	return Overlay{changes}
}
