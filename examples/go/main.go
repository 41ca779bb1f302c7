// A minimal host: it plans a gang, refuses one of the chosen nodes, plans again and reserves.
package main

import (
	"context"
	"fmt"
	"log"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// hostAccepts stands for the host's own predicates: volumes, ports and so on.
func hostAccepts(node string) bool { return node != "n1" }

// twoRacks is r0, with the nodes n0 and n1, and r1, with n2 and n3.
func twoRacks() gangfit.Changes {
	changes := gangfit.Changes{Topologies: []gangfit.Topology{
		{Name: "network", Levels: []gangfit.Level{{Name: "rack", Key: "example.com/rack"}}},
	}}
	for i := 0; i < 4; i++ {
		changes.Nodes = append(changes.Nodes, gangfit.Node{
			Name:        fmt.Sprint("n", i),
			Labels:      map[string]string{"example.com/rack": fmt.Sprint("r", i/2)},
			Allocatable: gangfit.Resources{"nvidia.com/gpu": 8},
		})
	}
	return changes
}

// schedule is one cycle. Predicates are slow, so they run only on the nodes that a plan chose.
func schedule(ctx context.Context, cluster *gangfit.Cluster, gang gangfit.Gang) error {
	session, err := cluster.OpenSession()
	if err != nil {
		return err
	}
	defer session.Close()

	var denied []string
	for {
		options := gangfit.PlaceOptions{Masks: []gangfit.NodeMask{{Deny: denied}}}
		plan, err := session.Place(ctx, gang, options)
		if err != nil {
			return err
		}
		if plan.Verdict != gangfit.Placed {
			return fmt.Errorf("%s stays pending: %s", plan.Gang, plan.Message)
		}

		accepted := true
		var names []string
		for _, pod := range plan.Pods {
			name := fmt.Sprint(plan.Gang, pod.Group, "-", pod.Index)
			names = append(names, name)
			if hostAccepts(pod.Node) {
				fmt.Println(name, "on", pod.Node+": accepted")
			} else {
				fmt.Println(name, "on", pod.Node+": refused")
				denied, accepted = append(denied, pod.Node), false
			}
		}
		if accepted {
			// ErrAborted would mean that another session took the room first. After this, bind.
			_, err = cluster.Reserve(gang, plan, names, gangfit.PlaceOptions{})
			return err
		}
	}
}

func run() error {
	cluster, err := gangfit.NewCluster()
	if err != nil {
		return err
	}
	defer cluster.Close()
	if err := cluster.Update(twoRacks()); err != nil {
		return err
	}
	gang := gangfit.Gang{Root: gangfit.Group{
		Name: "train", Pods: 2, Required: "rack", Requests: gangfit.Resources{"nvidia.com/gpu": 8},
	}}
	if err := schedule(context.Background(), cluster, gang); err != nil {
		return err
	}
	fmt.Println("reserved")
	return nil
}

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}
