package adapter

import (
	"maps"
	"slices"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// An Entry is a job that a cycle follows whether or not the host tries it. Its fields are as at the start of
// the session, and its functions read the present.
type Entry struct {
	Name, UID   string
	Annotations map[string]string
	Queues      []string // its own and that one's ancestors
	Priority    int32
	Topology    string // of its root
	Pending     bool   // some pod is
	Started     bool   // it has its minimum
	Base        *Base

	Nodes    func() []string // of its pods, be they pipelined, running or leaving
	Describe func() (*Job, error)
}

// A Base is another job, in whose domain of a level a job must stay. It is not bound in return.
type Base struct {
	Name, Topology, Level string
	Nodes                 func() []string
}

type entry struct {
	Entry
	terms
	fault error // in its annotations
}

// Follows reports whether [Cycle.Review] needs a job, as it does any that has a base.
func (c *Cycle) Follows(job string, annotations map[string]string) bool {
	return c.planner.tenures[job] != nil || HasTerms(annotations)
}

// Review starts a cycle with the jobs that it follows, and ends the holds that are over. It plans nothing.
func (c *Cycle) Review(entries []Entry) {
	for _, each := range entries {
		e := &entry{Entry: each}
		e.terms, e.fault = parseTerms(e.Name, e.Annotations)
		if e.together.Key != "" {
			e.Base = nil
		} else if e.Base != nil {
			e.together = gangfit.Together{Level: e.Base.Level, Key: "base " + e.Base.Name}
		}
		if c.entries[e.Name] = e; e.hasKeys() {
			c.keyed = append(c.keyed, e)
		}
	}
	maps.DeleteFunc(c.planner.tenures, func(job string, t *tenure) bool {
		e := c.entries[job]
		return e == nil || e.UID != t.uid || c.Config.Shadow || !c.Handles(e.Queues...) || !t.review(e, c.planner.now())
	})
	c.indexHolds()
}

func (c *Cycle) entryOf(job string) *entry {
	if e := c.entries[job]; e != nil {
		return e
	}
	return &entry{}
}

// Barred says why a job's pods may go nowhere but where a plan has them, if that is so. It may be called from
// many goroutines while no other method runs.
func (c *Cycle) Barred(job string) (why Decision, isBarred bool) {
	e := c.entries[job]
	if e == nil || !c.AnswersFor(e.Queues...) {
		return Decision{}, false
	}
	if e.fault != nil {
		return failure(e.fault), true
	}
	if why, isBarred = c.settled[job]; isBarred || !e.hasKeys() {
		return why, isBarred
	}
	return Decision{Action: Wait, Reason: Unsupported,
		Message: "a gang that is kept together with others, or apart from them, goes only where gangfit has planned it"}, true
}

// neighbours returns the jobs that share a key with this one, for a single session. Each has names of its own,
// so that its records never replace those of an offer or of the ledger.
func (c *Cycle) neighbours(own *entry) (changes gangfit.Changes) {
	m := c.planner.mirror
	add := func(job, topology string, keys terms, nodes []string) {
		topology, err := keys.topologyOfKeys(topology, m.topologies)
		if err != nil || len(nodes) == 0 {
			return
		}
		name := "keys of " + job
		nodes = slices.Compact(slices.Sorted(slices.Values(nodes)))
		changes.Gangs = append(changes.Gangs,
			gangfit.Group{Name: name, Topology: topology, Pods: len(nodes), Together: keys.together, Exclusive: keys.exclusive})
		for i, node := range nodes {
			changes.Pods = append(changes.Pods, gangfit.Pod{Name: name + " on " + node, Node: node,
				Requests: gangfit.Resources{podsResource: 0}, Gang: name, Index: int32(i)})
		}
	}
	if base := own.Base; base != nil {
		add("the base "+base.Name, base.Topology, terms{together: own.together}, base.Nodes())
	}
	for _, other := range c.keyed {
		var shared terms
		if own.Base == nil && other.together.Key == own.together.Key {
			shared.together = other.together
		}
		if other.exclusive.Key == own.exclusive.Key {
			shared.exclusive = other.exclusive
		}
		if other != own && shared.hasKeys() {
			add(other.Name, other.Topology, shared, other.Nodes())
		}
	}
	return changes
}
