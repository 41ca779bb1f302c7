package adapter

import (
	"maps"
	"slices"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// An Offer is what a host lets one job evict.
type Offer struct {
	Gangs      []RunningGang
	SpareGangs bool // only pods above their gang's minimums may go

	// Refused, unless nil, returns those of a plan's victims that may not go together with the rest.
	Refused func(victims []string) []string
	// Without has the victims off their nodes in the host's session while use runs.
	Without func(victims []string, use func() error) error
}

// A RunningGang is a job that may lose pods.
type RunningGang struct {
	Job        *Job // only its minimums and placed pods are read
	Rank       int32
	Candidates []Candidate
}

// A Candidate is a pod that may be evicted. Each costs the same.
type Candidate struct {
	ID, Node string
	Requests gangfit.Resources // as counted in its node's totals
}

// split returns the changes that give each candidate a record of its own, with its gang, and take its
// room out of its node's totals.
func (m *mirror) split(offer *Offer) (changes gangfit.Changes, candidates []gangfit.Candidate) {
	totals := map[string]gangfit.Resources{} // by node: what is left of them
	for _, gang := range offer.Gangs {
		root, members := outline(gang.Job, offer.SpareGangs)
		if len(members) > 0 {
			changes.Gangs = append(changes.Gangs, root)
		}
		m.dress(members)
		m.shelter(members, gang.Candidates)
		indexOf := make(map[string]int, len(members))
		for i, member := range members {
			indexOf[member.Name] = i
		}
		for _, candidate := range gang.Candidates {
			sent := m.nodes[candidate.Node]
			if sent == nil {
				continue
			}
			if totals[candidate.Node] == nil {
				totals[candidate.Node] = gangfit.Resources{podsResource: 0}
				maps.Copy(totals[candidate.Node], sent.used)
			}
			record := m.takeOut(candidate, totals[candidate.Node])
			if i, isMember := indexOf[candidate.ID]; isMember {
				members[i].Requests = record.Requests
			} else {
				members = append(members, record)
			}
			candidates = append(candidates, gangfit.Candidate{Pod: candidate.ID, Rank: gang.Rank})
		}
		changes.Pods = append(changes.Pods, members...)
	}
	for node, left := range totals {
		changes.Pods = append(changes.Pods, gangfit.Pod{Name: totalsName(gangfit.PodRunning, node), Node: node, Requests: left})
	}
	return changes, candidates
}

// shelter puts the members whose node the host does not list beside a candidate, where they hold nothing.
// The cluster would keep them aside, and take their gang for one that is below its minimum already.
func (m *mirror) shelter(members []gangfit.Pod, candidates []Candidate) {
	at := slices.IndexFunc(candidates, func(candidate Candidate) bool { return m.nodes[candidate.Node] != nil })
	for i, member := range members {
		if at >= 0 && member.State != gangfit.PodDone && m.nodes[member.Node] == nil {
			members[i].Node, members[i].Devices = candidates[at].Node, nil
			members[i].Requests = gangfit.Resources{podsResource: 0}
		}
	}
}

// takeOut moves the candidate's room from totals to a record. That of a holder keeps its devices, which
// the totals leave out.
func (m *mirror) takeOut(candidate Candidate, totals gangfit.Resources) gangfit.Pod {
	held, holds := m.holdersOn(candidate.Node)[candidate.ID]
	requests := gangfit.Resources{podsResource: 1}
	maps.Copy(requests, candidate.Requests)
	for resource, amount := range requests {
		if _, isHeld := held.Requests[resource]; isHeld || holds && resource == podsResource {
			continue
		}
		requests[resource] = min(amount, totals[resource])
		totals[resource] -= requests[resource]
	}
	return gangfit.Pod{Name: candidate.ID, Node: candidate.Node, Requests: requests, Devices: held.Devices}
}
