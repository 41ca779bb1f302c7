package gangfit_test

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"reflect"
	"testing"
	"time"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

func pointerTo[T any](value T) *T { return &value }

func fullChanges() gangfit.Changes {
	return gangfit.Changes{
		Topologies: []gangfit.Topology{
			{Name: "network", Levels: []gangfit.Level{{"block", "b"}, {"rack", "r"}}},
			{Name: "power", Levels: []gangfit.Level{{"hall", "h"}, {"feed", "f"}}},
		},
		Nodes: []gangfit.Node{{
			Name:        "n0",
			Labels:      map[string]string{"b": "b0", "r": "r\u00e9\"\n", "empty": ""},
			Allocatable: gangfit.Resources{"cpu": 64500, "memory": 1<<62 + 1},
			Used:        gangfit.Resources{"cpu": 2000},
			Taints: []gangfit.Taint{
				{Key: "t0", Value: "v0"},
				{Key: "t1", Effect: gangfit.EffectNoSchedule},
				{Key: "t2", Effect: gangfit.EffectPreferNoSchedule},
				{Key: "t3", Effect: gangfit.EffectNoExecute},
			},
			Devices: []gangfit.Device{
				{ID: "g1", Resource: "gpu", Domain: "d0", Fabrics: []string{"f1", "f0"}},
				{ID: "g0", Resource: "gpu", Fabrics: []string{"f2"}, Unhealthy: true, Model: "m", Memory: 40, Slots: 3, Partitions: "halves"},
			},
			Links: []gangfit.DeviceLink{{A: "g1", B: "g0", Score: 7}},
		}, {
			Name: "n1", Unschedulable: true, Pool: "spare", Taints: []gangfit.Taint{{Key: "t4"}},
			Devices: []gangfit.Device{{ID: "e0", Resource: "nic", Templates: "sized"},
				{ID: "c0", Resource: "fpga", Attributes: map[string]string{"root": "0", "empty": ""}, Consumes: gangfit.Resources{"cpu": 3},
					Taints: []gangfit.Taint{{Key: "t5", Value: "v5"}, {Key: "t6", Effect: gangfit.EffectNoExecute}}},
				{ID: "r0", Attributes: map[string]string{"kind": "channel"}, Remote: true, Unhealthy: true}},
			Counters:    gangfit.Resources{"cpu": 7},
			DeviceTrust: map[string]gangfit.DeviceTrust{"nic": gangfit.TrustUnenforced, "gpu": gangfit.TrustStale, "npu": gangfit.TrustNotReady},
		}},
		Pods: []gangfit.Pod{
			{Name: "p0", Node: "n0", Requests: gangfit.Resources{"memory": 5},
				Priority: 4, NotPreemptible: true, EvictionCost: pointerTo[int32](0), Queue: "q", Pool: "lent"},
			{Name: "p1", Node: "n0", Started: -1, Reserved: true, State: gangfit.PodRunning, Devices: []gangfit.DeviceUse{{ID: "g1"}, {ID: "gone", Start: pointerTo[int32](0), Template: "t"}},
				Shares: []gangfit.Share{{Resource: "gpu", Profile: "half"}}},
			{Name: "p2", Node: "n1", Guest: true, Permanent: true, State: gangfit.PodReleasing, Devices: []gangfit.DeviceUse{{ID: "e0"}, {ID: "r0", Request: "channel", SharedClaim: "domain"}}},
			{Name: "p3", Node: "n1", State: gangfit.PodDone, Gang: "llm", Group: "decode[1]/worker", Index: 2},
		},
		RemovedNodes:             []string{"old-node"},
		RemovedPods:              []string{"old-pod"},
		RemovedGangs:             []string{"old-gang"},
		RemovedHolds:             []string{"old-hold"},
		Holds:                    []gangfit.Hold{{Gang: "a", Priority: 2, Nodes: []string{"n1", "n0"}, Until: time.Unix(60, 5), Closed: true, Pool: "lent"}},
		DisruptionBudgets:        []gangfit.DisruptionBudget{{Name: "web", Pods: []string{"p0", "p1"}, Allowed: 1}},
		RemovedDisruptionBudgets: []string{"old-budget"},
		PoolSetup: &gangfit.PoolSetup{
			Pools:     []gangfit.Pool{{Name: "spare"}, {Name: "lent", AwayPools: []string{"spare"}}},
			Queues:    []gangfit.Queue{{Name: "q", Weight: pointerTo(2.0), Limits: map[string]float64{"gpu": 0.5}}},
			FairShare: gangfit.FairShare{ProtectedFraction: pointerTo(0.25), Resources: map[string]float64{"cpu": 3}},
		},
		Gangs: []gangfit.Group{{Name: "a", Pods: 2, Topology: "power", Exclusive: gangfit.Exclusive{Level: "feed", Key: "k"}}, {Name: "b", MinGroups: gangfit.AtLeast(1), Groups: []gangfit.Group{
			{Name: "c", Replicas: 3, MinReplicas: gangfit.AtLeast(2), Groups: []gangfit.Group{{Name: "d", Pods: 5, MinPods: gangfit.AtLeast(4)}}}}}},
		PartitionTables: map[string]gangfit.PartitionTable{"halves": {"half": {Size: 2, Starts: []int32{0, 2}}}},
		TemplateTables: map[string]gangfit.TemplateTable{
			"sized": {Sizes: []gangfit.Template{{Name: "t", Memory: 4}}},
			"laid":  {Layouts: []gangfit.Layout{{Name: "l", Instances: []gangfit.Template{{Name: "i", Memory: 5, Count: 2}}}}},
		},
		Mix: []gangfit.MixEntry{{Share: gangfit.Share{Resource: "gpu", Cores: 5}, CPU: 1500, Memory: 6, Pods: 7}},
	}
}

func fullClaims() []gangfit.DeviceClaim {
	return []gangfit.DeviceClaim{{
		Requests: []gangfit.DeviceRequest{
			{Name: "a", Count: 2, Resource: "fpga", Selector: []gangfit.LabelRequirement{
				{Key: "root", Values: []string{"0", "1"}}, {Key: "old", Operator: gangfit.LabelDoesNotExist}}},
			{Name: "b", All: true, Tolerations: []gangfit.Toleration{
				{Key: "t5", Value: "v5"}, {Operator: gangfit.TolerationExists, Effect: gangfit.EffectNoExecute}}},
		},
		Constraints: []gangfit.DeviceConstraint{{Attribute: "root"}, {Attribute: "port", Requests: []string{"a"}, Distinct: true}},
	}, {Requests: []gangfit.DeviceRequest{{Name: "channel"}}, SharedAs: "domain"}}
}

func fullGang() gangfit.Gang {
	worker := gangfit.Group{
		Name: "worker", Pods: 7, MinPods: gangfit.AtLeast(6), Topology: "power",
		SpreadPods:   gangfit.Spread{Level: "feed", Max: 5},
		Requests:     gangfit.Resources{"cpu": 1500, "memory": 9},
		NodeSelector: map[string]string{"b": "b0"},
		NodeAffinity: []gangfit.AffinityTerm{{
			{Key: "a0", Values: []string{"x", "y"}},
			{Key: "a1", Operator: gangfit.LabelIn, Values: []string{"z"}},
			{Key: "a2", Operator: gangfit.LabelNotIn, Values: []string{"w"}},
		}, {}, {
			{Key: "a3", Operator: gangfit.LabelExists},
			{Key: "a4", Operator: gangfit.LabelDoesNotExist},
			{Key: "a5", Operator: gangfit.LabelGt, Values: []string{"1"}},
			{Key: "a6", Operator: gangfit.LabelLt, Values: []string{"2"}},
		}},
		Tolerations: []gangfit.Toleration{
			{Key: "t0", Value: "v0"},
			{Key: "t1", Operator: gangfit.TolerationEqual, Effect: gangfit.EffectNoSchedule},
			{Operator: gangfit.TolerationExists, Effect: gangfit.EffectNoExecute},
		},
		Shares: []gangfit.Share{
			{Resource: "gpu", Count: 2, Memory: pointerTo[int64](0), Cores: 30, Models: []string{"m"}, DenyModels: []string{"n"}},
			{Resource: "gpu", MemoryPercent: pointerTo[int32](25), IDs: []string{"g0"}, DenyIDs: []string{"g1"}},
		},
		DeviceDomain:    gangfit.RuleRequired,
		DeviceResources: []string{"nic", "gpu"},
		Exclusive:       gangfit.Exclusive{Level: "hall", Key: "k", Owner: "team"},
		MaxReplicas:     2, MaxPods: 8, Spares: 3, Moves: gangfit.MovesSingly,
	}
	return gangfit.Gang{Priority: -3, Preempt: true, NotPreemptible: true, Queue: "q", Pools: []string{"lent"},
		HoldUntil: time.Unix(120, 0), Wait: gangfit.Wait{Score: 0.5, Until: time.Unix(180, 0)}, Repair: true,
		Away: []gangfit.Fallback{{Tolerations: []gangfit.Toleration{{Key: "t4"}}, Priority: -4}}, Root: gangfit.Group{
			Name: "llm", Required: "block", MinGroups: gangfit.AtLeast(1), Fabric: gangfit.RulePreferred,
			Together: gangfit.Together{Level: "block", Key: "set"},
			Groups: []gangfit.Group{{
				Name: "decode", Replicas: 4, MinReplicas: gangfit.AtLeast(3), Preferred: "rack", Moves: gangfit.MovesWhole,
				SpreadReplicas: gangfit.Spread{Level: "rack"},
				Groups:         []gangfit.Group{worker, {Name: "leader", Pods: 1, Claims: fullClaims()}},
			}, {Name: "router", Pods: 2, MinPods: gangfit.AtLeast(0)}},
		}}
}

func fullOptions() gangfit.PlaceOptions {
	return gangfit.PlaceOptions{
		Masks: []gangfit.NodeMask{
			{Deny: []string{"n1"}, Rule: "hostPort 80"},
			{Group: "decode/worker", Allow: &[]string{"n0", "n1"}},
			{Group: "router", Allow: new([]string)},
			{Avoid: []string{"db"}, Topology: "power", Level: "feed"},
		},
		Hints:        []string{"n0"},
		UseReleasing: true,
		SharePolicy:  gangfit.PolicySpread,
		Budget:       12345,
		Candidates:   &[]gangfit.Candidate{{Pod: "p0", Rank: -2, Cost: pointerTo[int32](0)}, {Pod: "p1"}},
	}
}

// markFields records for each struct field under value whether it is ever set.
func markFields(value reflect.Value, isSet map[string]bool) {
	switch value.Kind() {
	case reflect.Map:
		for _, key := range value.MapKeys() {
			markFields(value.MapIndex(key), isSet)
		}
	case reflect.Slice:
		for i := 0; i < value.Len(); i++ {
			markFields(value.Index(i), isSet)
		}
	case reflect.Struct:
		for i := 0; i < value.NumField(); i++ {
			if !value.Type().Field(i).IsExported() {
				continue
			}
			name := value.Type().Name() + "." + value.Type().Field(i).Name
			isSet[name] = isSet[name] || !value.Field(i).IsZero()
			markFields(value.Field(i), isSet)
		}
	}
}

func TestTheFullInputsSetEveryField(t *testing.T) {
	isSet := map[string]bool{}
	for _, input := range []any{fullChanges(), provided(), fullGang(), fullOptions()} {
		markFields(reflect.ValueOf(input), isSet)
	}
	for name, set := range isSet {
		if !set {
			t.Errorf("no test carries %s to the core", name)
		}
	}
}

func TestEveryInputFieldReachesTheCore(t *testing.T) {
	cluster, _ := open(t, gangfit.Changes{
		Nodes: []gangfit.Node{{Name: "old-node"}},
		Pods:  []gangfit.Pod{{Name: "old-pod", Node: "n0"}},
		Gangs: []gangfit.Group{{Name: "old-gang", Pods: 1}},
		Holds: []gangfit.Hold{{Gang: "old-hold", Nodes: []string{"n0"}, Until: time.Unix(60, 0)}},

		DisruptionBudgets: []gangfit.DisruptionBudget{{Name: "old-budget", Pods: []string{"p0"}}},
	})
	must(t, cluster.Update(fullChanges()))
	dump, err := openSession(t, cluster).Dump(fullGang(), fullOptions())
	must(t, err)
	expected, err := os.ReadFile("testdata/every_field.json")
	must(t, err)
	wantEqual(t, parse(t, dump), parse(t, expected))
}

// parse keeps numbers as text, since amounts do not fit a float64.
func parse(t *testing.T, document []byte) (value any) {
	decoder := json.NewDecoder(bytes.NewReader(document))
	decoder.UseNumber()
	must(t, decoder.Decode(&value))
	return value
}

func TestEveryFieldOfAPlacedPlanComesBack(t *testing.T) {
	_, session := open(t, gangfit.Changes{
		Topologies: racks().Topologies,
		Nodes:      racks(2, 1).Nodes,
		Pods:       []gangfit.Pod{{Name: "web", Node: "n0", Requests: gangfit.Resources{"gpu": 1}}},
	})
	gang := gangfit.Gang{Root: gangfit.Group{Name: "llm", Groups: []gangfit.Group{{
		Name: "worker", Pods: 3, MinPods: gangfit.AtLeast(2), Preferred: "rack",
		Requests: gangfit.Resources{"gpu": 8},
	}}}}
	plan := place(t, session, gang, defaults)
	if plan.Work <= 0 {
		t.Errorf("Work is %d", plan.Work)
	}
	wantEqual(t, plan, gangfit.Plan{
		Gang: "llm", Verdict: gangfit.Placed, Lacking: 3, Work: plan.Work,
		Pods:    []gangfit.PlacedPod{{"worker", 0, "n1", nil}, {"worker", 1, "n2", nil}},
		Optimal: true, Cost: []int64{1, 0}, Score: 0.5,
	})
}

func TestEveryFieldOfABlockerComesBack(t *testing.T) {
	changes := racks(3, 9)
	for i := range changes.Nodes {
		changes.Nodes[i].Labels["pool"] = "a"
	}
	barred := changes.Nodes[5:]
	barred[0].Unschedulable = true
	barred[1].Labels["pool"] = "b"
	barred[2].Labels["old"] = "true"
	barred[3].Taints = []gangfit.Taint{{Key: "drain"}}
	delete(barred[4].Labels, "rack")
	barred[5].Used = gangfit.Resources{"gpu": 1}
	options := gangfit.PlaceOptions{Masks: []gangfit.NodeMask{{Deny: []string{barred[6].Name}, Rule: "host port"}}}
	_, session := open(t, changes)

	leaf := rackGang("worker", 4).Root
	leaf.NodeSelector = map[string]string{"pool": "a"}
	leaf.NodeAffinity = []gangfit.AffinityTerm{{{Key: "old", Operator: gangfit.LabelDoesNotExist}}}
	gang := gangfit.Gang{Root: gangfit.Group{Name: "llm", Groups: []gangfit.Group{leaf}}}
	plan := place(t, session, gang, options)
	if plan.Verdict != gangfit.Infeasible || plan.Reason != gangfit.ReasonNoDomainFits || plan.Message == "" {
		t.Errorf("got %+v", plan)
	}
	wantEqual(t, plan.Blocker, gangfit.Blocker{
		Group: "worker", Level: "rack", Domain: "r0", Needed: 4, Fitting: 3,
		Leaf: "worker", OpenNodes: 5,
		RuledOut: []gangfit.RuledOut{
			{Cause: gangfit.CauseUnschedulable, Nodes: 1},
			{Cause: gangfit.CauseNodeSelector, Nodes: 1, Key: "pool"},
			{Cause: gangfit.CauseNodeAffinity, Nodes: 1, Key: "old"},
			{Cause: gangfit.CauseTaint, Nodes: 1, Key: "drain"},
			{Cause: gangfit.CauseMissingLevelLabel, Nodes: 1, Key: "rack"},
			{Cause: gangfit.CauseMasked, Nodes: 1, Key: "host port"},
			{Cause: gangfit.CauseInsufficientResource, Resource: "gpu", Nodes: 1},
		},
	})
}

func TestReasonsAreSpeltAsInTheCore(t *testing.T) {
	changes := racks(1, 2)
	member := gangfit.Resources{"gpu": 8}
	changes.Pods = []gangfit.Pod{
		{Name: "split-0", Node: "n0", Gang: "split"},
		{Name: "split-1", Node: "n1", Gang: "split", Index: 1},
		{Name: "anchored-0", Node: "n0", Gang: "anchored", Requests: member},
	}
	_, session := open(t, changes)
	nowhere := gangfit.PlaceOptions{Masks: []gangfit.NodeMask{{Allow: new([]string)}}}
	wantEqual(t, place(t, session, rackGang("split", 3), defaults).Reason, gangfit.ReasonAnchorConflict)
	wantEqual(t, place(t, session, rackGang("g", 1), nowhere).Reason, gangfit.ReasonNoEligibleNode)
	wantEqual(t, place(t, session, rackGang("g", 3), defaults).Reason, gangfit.ReasonInsufficientCapacity)
	wantEqual(t, place(t, session, rackGang("anchored", 2), defaults).Blocker.RuledOut,
		[]gangfit.RuledOut{{Cause: gangfit.CauseOutsideAnchor, Nodes: 2}, {Cause: gangfit.CauseInsufficientResource, Resource: "gpu", Nodes: 1}})
}

func TestEveryCounterComesBack(t *testing.T) {
	changes := racks(6)
	changes.Pods = []gangfit.Pod{
		{Name: "a", Node: "n0"}, {Name: "b", Node: "n0"}, {Name: "c", Node: "n0"},
		{Name: "stray", Node: "gone"},
	}
	cluster, session := open(t, changes)
	must(t, openSession(t, cluster).Close())
	gang := rackGang("train", 3)
	plan := place(t, session, gang, defaults)
	must(t, hold(cluster, gang, plan))
	got := stats(t, cluster)
	wantEqual(t, []int{got.Nodes, got.Pods, got.Reserved, got.OpenSessions, got.FullCopies}, []int{6, 4, 3, 1, 2})
	wantEqual(t, got.StrayPods, []string{"stray"})
}

func TestNilTopologiesKeepAndEmptyOnesReset(t *testing.T) {
	cluster, _ := open(t, racks(2))
	must(t, cluster.Update(gangfit.Changes{}))
	wantEqual(t, nodesOf(place(t, openSession(t, cluster), rackGang("g", 2), defaults)), "n0 n1")
	must(t, cluster.Update(gangfit.Changes{Topologies: []gangfit.Topology{}}))
	_, err := openSession(t, cluster).Place(context.Background(), rackGang("g", 2), defaults)
	wantError(t, err, gangfit.ErrInvalidArgument, "rack")
}

func TestBadInputIsRefusedAndChangesNothing(t *testing.T) {
	cluster, session := open(t, racks(2))
	for words, node := range map[string]gangfit.Node{
		`"Never" is no gangfit.TaintEffect`: {Name: "b", Taints: []gangfit.Taint{{Effect: "Never"}}},
		"a device has no id":                {Name: "b", Devices: []gangfit.Device{{Resource: "gpu"}}},
		"not UTF-8":                         {Name: "\xff"},
		"gpu":                               {Name: "b", Allocatable: gangfit.Resources{"gpu": -1}},
	} {
		err := cluster.Update(gangfit.Changes{Nodes: []gangfit.Node{{Name: "good"}, node}})
		wantError(t, err, gangfit.ErrInvalidArgument, words)
	}
	err := cluster.Update(gangfit.Changes{Topologies: []gangfit.Topology{
		{Name: "t", Levels: []gangfit.Level{{Name: "rack", Key: "\xff"}}},
	}})
	wantError(t, err, gangfit.ErrInvalidArgument, "not UTF-8")
	wantEqual(t, stats(t, cluster).Nodes, 2)

	loose := gangfit.Gang{Root: gangfit.Group{Name: "g", Pods: 1, Fabric: "soft"}}
	_, err = session.Place(context.Background(), loose, defaults)
	wantError(t, err, gangfit.ErrInvalidArgument, `"soft" is no gangfit.DeviceRule`)

	cycle := make([]gangfit.Group, 2)
	cycle[0].Groups, cycle[1].Groups = cycle, cycle
	_, err = session.Place(context.Background(), gangfit.Gang{Root: cycle[0]}, defaults)
	wantError(t, err, gangfit.ErrInvalidArgument, "limit")
	wantEqual(t, nodesOf(place(t, session, rackGang("g", 2), defaults)), "n0 n1")
}
