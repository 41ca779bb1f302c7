package kai

import "testing"

func TestAGangInOneBlockUsesFewRacks(t *testing.T) {
	w := newWorld(t, map[string][]int{"b0.r0": {8}, "b0.r1": {8}, "b0.r2": {8, 8, 8}})
	w.add(group{name: "job", rule: required("block"), groups: []group{
		{name: "prefill", rule: required("rack"), pods: 1, gpus: 8}, {name: "decode", rule: required("rack"), pods: 1, gpus: 8},
	}})
	want(t, "racks", racksOf(w.run(withOurs).bound("")), []string{"b0.r2"})
}

func TestAPodWithNoTopologyLeavesEmptyRacksWhole(t *testing.T) {
	w := newWorld(t, map[string][]int{"b0.r0": {8, 8}, "b0.r1": {8, 8}})
	w.add(group{name: "old", pods: 1, gpus: 8, on: []string{"b0.r1.0"}})
	w.add(group{name: "job", pods: 1, gpus: 1})
	want(t, "stock", w.run(withStock).bound(""), []string{"b0.r0.0"})
	want(t, "node", w.run(withOurs).bound(""), []string{"b0.r1.1"})
	for _, w.arguments = range []map[string]string{{"shadow": "true"}, {"queues": "borrower"}} {
		want(t, "left to KAI", w.run(withOurs).bound(""), []string{"b0.r0.0"})
	}

	// KAI's own preference for a node that is in use comes first.
	w.arguments = nil
	w.add(group{name: "small", pods: 1, gpus: 1, on: []string{"b0.r0.1"}})
	want(t, "beside a small pod", w.run(withOurs).bound(""), []string{"b0.r0.1"})
}
