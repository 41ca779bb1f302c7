// A minimal host: it plans a gang, refuses one of the chosen nodes and plans again. Then it commits,
// evicts, and binds each pod once its room is free.
package main

import (
	"context"
	"fmt"
	"log"
	"strings"
	"time"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// hostAccepts stands for the host's own predicates: volumes, ports and so on.
func hostAccepts(node string) bool { return node != "n1" }

// twoRacks is r0, with the nodes n0 and n1, and r1, with n2 and n3. The pod "batch" takes all of n3.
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
	changes.Pods = []gangfit.Pod{{Name: "batch", Node: "n3", Requests: gangfit.Resources{"nvidia.com/gpu": 8}}}
	return changes
}

// schedule is one cycle. Predicates are slow, so they run only on the nodes that a plan chose.
func schedule(ctx context.Context, cluster *gangfit.Cluster, gang gangfit.Gang) (gangfit.Commitment, error) {
	// Holds and waits end by this clock.
	if err := cluster.Update(gangfit.Changes{Now: time.Now()}); err != nil {
		return gangfit.Commitment{}, err
	}
	session, err := cluster.OpenSession()
	if err != nil {
		return gangfit.Commitment{}, err
	}
	defer session.Close()

	var denied []string
	for {
		options := gangfit.PlaceOptions{Masks: []gangfit.NodeMask{{Deny: denied}}}
		plan, err := session.Place(ctx, gang, options)
		if err != nil {
			return gangfit.Commitment{}, err
		}
		if plan.Verdict != gangfit.Placed {
			return gangfit.Commitment{}, fmt.Errorf("%s stays pending: %s", plan.Gang, plan.Message)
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
			// ErrAborted would mean that another session took the room first.
			return cluster.Commit(gang, plan, names, options)
		}
	}
}

// bind stands for the bind, and then reports the pod.
func bind(cluster *gangfit.Cluster, pod gangfit.Pod) error {
	fmt.Println("bind", pod.Name, "to", pod.Node)
	return cluster.Update(gangfit.Changes{Pods: []gangfit.Pod{pod}})
}

// carryOut evicts the victims and binds the pods that wait for none. It returns the others.
func carryOut(cluster *gangfit.Cluster, commitment gangfit.Commitment) (waiting []gangfit.Pod, err error) {
	for _, victim := range commitment.Evictions {
		fmt.Println("evict", victim.Pod)
	}
	for _, each := range commitment.Pods {
		if len(each.WaitsFor) > 0 {
			fmt.Println(each.Pod.Name, "waits for", strings.Join(each.WaitsFor, ", "))
			waiting = append(waiting, each.Pod)
		} else if err := bind(cluster, each.Pod); err != nil {
			return nil, err
		}
	}
	return waiting, nil
}

// afterVictimsLeft binds the pods that waited. That may be minutes later, and their room is kept meanwhile.
func afterVictimsLeft(cluster *gangfit.Cluster, victims []gangfit.Eviction, waiting []gangfit.Pod) error {
	for _, victim := range victims {
		if err := cluster.Update(gangfit.Changes{RemovedPods: []string{victim.Pod}}); err != nil {
			return err
		}
		fmt.Println(victim.Pod, "has left")
	}
	for _, pod := range waiting {
		if err := bind(cluster, pod); err != nil {
			return err
		}
	}
	return nil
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
	gang := gangfit.Gang{Priority: 1, Preempt: true, Root: gangfit.Group{
		Name: "train", Pods: 2, Required: "rack", Requests: gangfit.Resources{"nvidia.com/gpu": 8},
	}}
	commitment, err := schedule(context.Background(), cluster, gang)
	if err != nil {
		return err
	}
	waiting, err := carryOut(cluster, commitment)
	if err != nil {
		return err
	}
	return afterVictimsLeft(cluster, commitment.Evictions, waiting)
}

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}
