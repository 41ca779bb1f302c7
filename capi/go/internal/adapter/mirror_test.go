package adapter

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/adaptertest"
)

func TestOnlyDifferencesAreSent(t *testing.T) {
	host := newHost(t, []int64{8, 8, 8})
	wantEqual(t, host.open().Sync(), nil)
	host.nodes["r0-0"].object = host.nodes["r0-0"].object.DeepCopy() // a heartbeat
	host.nodes["r0-1"].idle = 3
	host.add("r0-2", 8)
	host.nodes["r0-2"].object.Labels["new"] = "label"

	var changes gangfit.Changes
	for name := range host.nodes {
		host.planner.mirror.compare(host, name, &changes)
	}
	if len(changes.Nodes) != 1 || changes.Nodes[0].Name != "r0-2" || len(changes.Pods) != 1 || changes.Pods[0].Node != "r0-1" {
		t.Errorf("got %+v", changes)
	}
}

func TestAResyncFindsAndMendsDrift(t *testing.T) {
	host := newHost(t, []int64{8}, []int64{8})
	wantOutcome(t, decide(host.open(), inOneRack(2)), Wait, gangfit.ReasonNoDomainFits)
	host.nodes["r1-0"].object.Labels["rack"] = "r0" // in place, which a sync does not look for
	wantOutcome(t, decide(host.open(), inOneRack(2)), Wait, gangfit.ReasonNoDomainFits)
	host.now = host.now.Add(time.Hour)
	wantNodes(t, decide(host.open(), inOneRack(2)), "r0-0", "r1-0")
	wantEqual(t, host.count("gangfit_drift_total"), 1)
	wantEqual(t, host.count("gangfit_resyncs_total"), 2)
}

func TestChurnLeavesNoDriftAndNoLeak(t *testing.T) {
	const nodes = 60
	host, random := newHost(t), rand.New(rand.NewPCG(1, 0))
	name := func(serial int) string { return fmt.Sprintf("r%d-%d", serial/4, serial) }
	for serial := range nodes {
		host.add(name(serial), 8)
	}
	adaptertest.CheckNoLeak(t, host.planner.Stats, func(serial int) {
		host.now = host.now.Add(6 * time.Second)
		delete(host.nodes, name(serial))
		host.add(name(serial+nodes), 8)
		cycle := host.open()
		for i := range 3 {
			changed := name(serial + 1 + random.IntN(nodes))
			host.nodes[changed].idle, host.nodes[changed].releasing = 4*random.Int64N(2), 4*random.Int64N(2)
			cycle.Touch(changed)
			job := inOneRack(2 + i*2)
			job.Name = fmt.Sprint("job-", serial, "-", i)
			job.Root.Pods[0].Node = changed
			decide(cycle, job)
		}
	})
	wantEqual(t, host.count("gangfit_drift_total"), 0)
	wantEqual(t, host.count("gangfit_resyncs_total"), 12)
	wantEqual(t, host.count("gangfit_fallbacks_total"), 0)
	wantEqual(t, len(host.planner.histories) < 200, true)
}
