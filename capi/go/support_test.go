package gangfit_test

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"time"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, err, kind error, words string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), words) {
		t.Errorf("got error %v, want %q with %q", err, kind, words)
	}
}

func wantEqual[T any](t testing.TB, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("\n got %+v\nwant %+v", got, want)
	}
}

// racks has a rack r0, r1... of each size. Its nodes n0, n1... have 8 "gpu" each.
func racks(sizes ...int) gangfit.Changes {
	changes := gangfit.Changes{Topologies: []gangfit.Topology{{
		Name:   "network",
		Levels: []gangfit.Level{{Name: "rack", Key: "rack"}, {Name: "host", Key: gangfit.HostnameKey}},
	}}}
	for rack, size := range sizes {
		for i := 0; i < size; i++ {
			changes.Nodes = append(changes.Nodes, gangfit.Node{
				Name:        fmt.Sprint("n", len(changes.Nodes)),
				Labels:      map[string]string{"rack": fmt.Sprint("r", rack)},
				Allocatable: gangfit.Resources{"gpu": 8},
			})
		}
	}
	return changes
}

// rackGang takes whole nodes of one rack.
func rackGang(name string, pods int) gangfit.Gang {
	return gangfit.Gang{Root: gangfit.Group{
		Name: name, Pods: pods, Required: "rack", Requests: gangfit.Resources{"gpu": 8},
	}}
}

// open gives a cluster and a session on it, for the length of the test.
func open(t testing.TB, changes gangfit.Changes) (*gangfit.Cluster, *gangfit.Session) {
	t.Helper()
	cluster, err := gangfit.NewCluster()
	must(t, err)
	t.Cleanup(func() { must(t, cluster.Close()) })
	must(t, cluster.Update(changes))
	return cluster, openSession(t, cluster)
}

func openSession(t testing.TB, cluster *gangfit.Cluster) *gangfit.Session {
	t.Helper()
	session, err := cluster.OpenSession()
	must(t, err)
	t.Cleanup(func() { must(t, session.Close()) })
	return session
}

var defaults gangfit.PlaceOptions

func place(t testing.TB, s *gangfit.Session, g gangfit.Gang, o gangfit.PlaceOptions) gangfit.Plan {
	t.Helper()
	plan, err := s.Place(context.Background(), g, o)
	must(t, err)
	return plan
}

func stats(t testing.TB, cluster *gangfit.Cluster) gangfit.ClusterStats {
	t.Helper()
	counters, err := cluster.Stats()
	must(t, err)
	return counters
}

// nodesOf gives the plan's nodes, as in "n0 n1".
func nodesOf(plan gangfit.Plan) string {
	var nodes []string
	for _, pod := range plan.Pods {
		nodes = append(nodes, pod.Node)
	}
	return strings.Join(nodes, " ")
}

func podNames(plan gangfit.Plan) []string {
	var names []string
	for i := range plan.Pods {
		names = append(names, fmt.Sprint(plan.Gang, "-", i))
	}
	return names
}

// eventually waits for something that the runtime does in the background. The limit only keeps a
// failure from hanging.
func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for limit := time.Now().Add(time.Minute); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(limit) {
			t.Fatal("still waiting until", what)
		}
		runtime.GC()
	}
}

func hold(cluster *gangfit.Cluster, gang gangfit.Gang, plan gangfit.Plan) error {
	_, err := cluster.Reserve(gang, plan, podNames(plan), defaults)
	return err
}
