package mirror

import gangfit "github.com/gangfit/gangfit/capi/go"

// DrainOverlay is [Mirror.MembersOverlay] for a search that must know what room can come free, as one for
// a repair or a hold must.
//
// It takes two kinds of pod out of their nodes' totals. Each member that requests lists, by ID, gets those
// requests, so that moving it frees them. The permanent pods, by node, become records that never end, so
// that no hold waits for them. Both take their tenants with them. The mirror must have the nodes of both. It
// costs by those pods.
func (m *Mirror) DrainOverlay(members []Member, requests map[string]gangfit.Resources, permanent map[string][]PodUsage) Overlay {
	splitter, records := m.newTotalsSplitter(), m.memberRecords(members)
	isMember := make(map[string]bool, len(members))
	for i, member := range members {
		isMember[member.ID] = true
		if own, isListed := requests[member.ID]; isListed {
			splitter.takeOutMember(&records[i], PodUsage{ID: member.ID, Node: member.Node, Requests: own})
		}
	}
	addTokens(records, members)
	for node, pods := range permanent {
		sum := noRequests()
		for _, pod := range pods {
			if isMember[pod.ID] {
				continue
			}
			record := splitter.takeOut(pod)
			if m.HasDevicePod(node, pod.ID) || len(record.Shares)+len(record.Devices) > 0 {
				record.Permanent = true
				records = append(records, record)
				continue
			}
			for resource, amount := range record.Requests {
				sum[resource] += amount
			}
		}
		records = append(records, gangfit.Pod{Name: "permanent on " + node, Node: node, Requests: sum, Permanent: true})
	}
	return splitter.overlay(gangfit.Changes{Pods: records})
}

// PermanentPods returns, by node, the pods that never end. It costs by all the pods of the cluster.
func (m *Mirror) PermanentPods(source Source) map[string][]PodUsage {
	byNode := map[string][]PodUsage{}
	for node := range m.nodes {
		if pods := source.PermanentPods(node); len(pods) > 0 {
			byNode[node] = pods
		}
	}
	return byNode
}
