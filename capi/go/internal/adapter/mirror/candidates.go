package mirror

import (
	"slices"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// A VictimGang is a running gang of which some pods may be evicted.
type VictimGang struct {
	Root       gangfit.Group // its minimums, by which the core leaves no gang in part
	Members    []Member      // none if its pods may go singly
	Candidates []PodUsage    // the pods that may go
	Rank       int32         // lower goes first
}

// CandidatesOverlay returns an overlay in which each candidate is a record of its own, within its gang and
// out of its node's totals, and the list of those records for [gangfit.PlaceOptions]. A candidate's [Tenant]
// is part of its record. It passes over a candidate whose node the host does not list. It costs by the pods
// of the gangs.
func (m *Mirror) CandidatesOverlay(gangs []VictimGang) (Overlay, []gangfit.Candidate) {
	var changes gangfit.Changes
	var candidates []gangfit.Candidate
	splitter := m.newTotalsSplitter()
	for _, gang := range gangs {
		if len(gang.Members) > 0 {
			changes.Gangs = append(changes.Gangs, gang.Root)
		}
		records := m.memberRecords(gang.Members)
		m.moveToListedNode(records, gang.Candidates)
		indexOf := make(map[string]int, len(records))
		for i, record := range records {
			indexOf[record.Name] = i
		}
		for _, candidate := range gang.Candidates {
			if !m.HasNode(candidate.Node) {
				continue
			}
			if i, isMember := indexOf[candidate.ID]; isMember {
				splitter.takeOutMember(&records[i], candidate)
			} else {
				records = append(records, splitter.takeOut(candidate))
			}
			candidates = append(candidates, gangfit.Candidate{Pod: candidate.ID, Rank: gang.Rank})
		}
		changes.Pods = append(changes.Pods, records...)
	}
	return splitter.overlay(changes), candidates
}

// moveToListedNode puts each member whose node the host does not list on a candidate's node, with no
// requests. Otherwise the core would not count that member, and would take its gang for one that is below
// its minimum already.
func (m *Mirror) moveToListedNode(members []gangfit.Pod, candidates []PodUsage) {
	at := slices.IndexFunc(candidates, func(candidate PodUsage) bool { return m.HasNode(candidate.Node) })
	for i, member := range members {
		if at >= 0 && member.State != gangfit.PodDone && !m.HasNode(member.Node) {
			members[i].Node, members[i].Devices, members[i].Requests = candidates[at].Node, nil, noRequests()
		}
	}
}
