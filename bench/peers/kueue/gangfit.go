package main

import (
	"context"
	"fmt"
	"time"

	"github.com/gangfit/gangfit/bench/peers/fleet"
	"github.com/gangfit/gangfit/bench/peers/objects"
	gangfit "github.com/gangfit/gangfit/capi/go"
)

type gangfitSide struct {
	cluster *gangfit.Cluster
	session *gangfit.Session
}

func amounts(shape fleet.Shape) gangfit.Resources {
	return gangfit.Resources{"cpu": shape.Cores * 1000, "memory": shape.MiB << 20, objects.GPU: shape.GPUs}
}

func changesOf(churn fleet.Churn) (changes gangfit.Changes) {
	for _, pod := range churn.Ended {
		changes.RemovedPods = append(changes.RemovedPods, "training/"+pod.Name)
	}
	for _, pod := range churn.Started {
		changes.Pods = append(changes.Pods,
			gangfit.Pod{Name: "training/" + pod.Name, Node: fleet.NodeName(pod.Node), Requests: amounts(fleet.WholeNode)})
	}
	return changes
}

func loadGangfit(f *fleet.Fleet) contestant {
	changes := changesOf(fleet.Churn{Started: f.Running})
	changes.Topologies = []gangfit.Topology{{Name: "network", Levels: []gangfit.Level{
		{Name: "block", Key: string(fleet.Block)}, {Name: "rack", Key: string(fleet.Rack)}, {Name: "host", Key: fleet.Hostname}}}}
	room := amounts(fleet.NodeSize)
	room["pods"] = fleet.PodsPerNode
	for node := range f.Nodes {
		changes.Nodes = append(changes.Nodes, gangfit.Node{Name: fleet.NodeName(node), Labels: fleet.Labels(node), Allocatable: room})
	}
	cluster, err := gangfit.NewCluster()
	must(err)
	must(cluster.Update(changes))
	return &gangfitSide{cluster: cluster}
}

func (g *gangfitSide) open(churn fleet.Churn) time.Duration {
	changes := changesOf(churn)
	start := time.Now()
	must(g.session.Close())
	must(g.cluster.Update(changes))
	session, err := g.cluster.OpenSession()
	took := time.Since(start)
	must(err)
	g.session = session
	return took
}

func (g *gangfitSide) place(gang fleet.Gang) (placement fleet.Placement, took time.Duration) {
	var root gangfit.Group
	for _, role := range gang.Roles {
		root.Groups = append(root.Groups, gangfit.Group{Name: role.Name, Replicas: role.Copies, Pods: role.Pods,
			Required: string(role.Required), Requests: amounts(role.Shape)})
	}
	if role := gang.Roles[0]; len(gang.Roles) == 1 && role.Required == "" {
		root = gangfit.Group{Pods: role.Pods, Requests: amounts(role.Shape)}
	}
	root.Name, root.Required, root.Preferred = gang.Name, string(gang.Required), string(gang.Preferred)
	start := time.Now()
	plan, err := g.session.Place(context.Background(), gangfit.Gang{Root: root}, gangfit.PlaceOptions{})
	took = time.Since(start)
	must(err)
	for _, pod := range plan.Pods {
		placement = append(placement, fleet.NodeNumber(pod.Node))
	}
	return placement, took
}

// Each of these gangs' pods fills its node, so the node names it.
func placedName(node int) string { return fmt.Sprint("placed-on-", node) }

func (g *gangfitSide) add(gang fleet.Gang, placement fleet.Placement) {
	var changes gangfit.Changes
	members := gang.Members()
	for i, node := range placement {
		changes.Pods = append(changes.Pods, gangfit.Pod{Name: placedName(node), Node: fleet.NodeName(node), Requests: amounts(members[i].Shape)})
	}
	must(g.session.Update(changes))
}

func (g *gangfitSide) remove(_ fleet.Gang, placement fleet.Placement) {
	var changes gangfit.Changes
	for _, node := range placement {
		changes.RemovedPods = append(changes.RemovedPods, placedName(node))
	}
	must(g.session.Update(changes))
}
