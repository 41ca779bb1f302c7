package adapter

import (
	"maps"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// weigh returns the records that take two kinds of pod out of their nodes' totals: the job's members, which get
// their real requests, and for a hold those that never end. A search then knows what room can come free.
func (s *search) weigh() (changes gangfit.Changes) {
	m, totals := s.mirror, map[string]gangfit.Resources{}
	takeOut := func(pod Candidate) gangfit.Pod {
		if totals[pod.Node] == nil {
			totals[pod.Node] = gangfit.Resources{podsResource: 0}
			maps.Copy(totals[pod.Node], m.nodes[pod.Node].used)
		}
		return m.takeOut(pod, totals[pod.Node])
	}
	own := map[string]*Pod{}
	for pod := range s.job.Root.AllPods() {
		own[pod.ID] = pod
	}
	for i, member := range s.request.members {
		if member.State != gangfit.PodDone && s.job.Inspect != nil {
			_, requests := s.job.Inspect(own[member.Name])
			s.request.members[i].Requests = takeOut(Candidate{member.Name, member.Node, requests}).Requests
		}
	}
	if !s.holdUntil.IsZero() {
		for node, pods := range s.cycle.permanentPods() {
			sum := gangfit.Resources{podsResource: 0}
			for _, pod := range pods {
				if own[pod.ID] != nil {
					continue
				}
				record := takeOut(pod)
				if _, hasDevices := m.holdersOn(node)[pod.ID]; hasDevices {
					record.Permanent = true
					changes.Pods = append(changes.Pods, record)
					continue
				}
				for resource, amount := range record.Requests {
					sum[resource] += amount
				}
			}
			changes.Pods = append(changes.Pods, gangfit.Pod{Name: "permanent on " + node, Node: node, Requests: sum, Permanent: true})
		}
	}
	for node, left := range totals {
		changes.Pods = append(changes.Pods, gangfit.Pod{Name: totalsName(gangfit.PodRunning, node), Node: node, Requests: left})
	}
	return changes
}

// permanentPods has them by node. It costs by the pods of the cluster, once a cycle.
func (c *Cycle) permanentPods() map[string][]Candidate {
	if c.permanent == nil {
		c.permanent = map[string][]Candidate{}
		for node := range c.planner.mirror.nodes {
			if pods := c.source.Permanent(node); len(pods) > 0 {
				c.permanent[node] = pods
			}
		}
	}
	return c.permanent
}
