package mirror

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

const podsResource = string(corev1.ResourcePods)

// noRequests returns the requests of a record that takes no room. They list "pods", because the core counts
// one for a pod that does not.
func noRequests() gangfit.Resources { return gangfit.Resources{podsResource: 0} }

func totalsName(state gangfit.PodState, node string) string { return string(state) + " on " + node }

// setTotals adds to changes whichever of the node's two totals has changed: that of the pods that stay, and
// that of the pods that are leaving.
func (m *Mirror) setTotals(name string, sent *sentNode, allocatable, futureIdle, idle gangfit.Resources,
	changes *gangfit.Changes) {
	record := func(state gangfit.PodState, last *gangfit.Resources, from, to gangfit.Resources) {
		clear(m.scratchTotals)
		for resource := range allocatable {
			if amount := from[resource] - to[resource]; amount > 0 {
				m.scratchTotals[resource] = amount
			}
		}
		if len(m.scratchTotals) > 0 {
			m.scratchTotals[podsResource] += 0 // see noRequests
		}
		if maps.Equal(m.scratchTotals, *last) {
			return
		}
		*last = maps.Clone(m.scratchTotals)
		pod := gangfit.Pod{Name: totalsName(state, name), Node: name, State: state, Requests: *last}
		if len(*last) == 0 {
			changes.RemovedPods = append(changes.RemovedPods, pod.Name)
		} else {
			changes.Pods = append(changes.Pods, pod)
		}
	}
	record(gangfit.PodRunning, &sent.used, allocatable, futureIdle)
	m.releasingRecords -= min(len(sent.releasing), 1)
	record(gangfit.PodReleasing, &sent.releasing, futureIdle, idle)
	m.releasingRecords += min(len(sent.releasing), 1)
}

// HasRoom reports whether each node in demand has those amounts free. With useReleasing, the room of pods
// that are leaving counts as free.
func (m *Mirror) HasRoom(demand map[string]gangfit.Resources, useReleasing bool) bool {
	for name, amounts := range demand {
		sent := m.nodes[name]
		if sent == nil {
			return false
		}
		for resource, amount := range amounts {
			free := sent.node.Allocatable[resource] - sent.used[resource]
			if !useReleasing {
				free -= sent.releasing[resource]
			}
			if amount+m.usedByDevicePods(name, resource, useReleasing) > free {
				return false
			}
		}
	}
	return true
}

// A totalsSplitter takes single pods out of their nodes' running totals, so that a search can tell what
// room each of them would free. It does not change the mirror.
type totalsSplitter struct {
	mirror *Mirror
	merged []string                     // the records of the tenants that are now part of their pods' records
	left   map[string]gangfit.Resources // by node: the totals without the pods taken out so far
}

func (m *Mirror) newTotalsSplitter() *totalsSplitter {
	return &totalsSplitter{mirror: m, left: map[string]gangfit.Resources{}}
}

// takeOut returns a record with the pod's room, and deducts that from its node, which the mirror must have.
// A device pod's record keeps its devices and its one of "pods", which the totals never counted. The
// record also has the shares and devices of the pod's tenant, unless that is leaving already.
func (s *totalsSplitter) takeOut(pod PodUsage) gangfit.Pod {
	totals := s.left[pod.Node]
	if totals == nil {
		totals = noRequests()
		maps.Copy(totals, s.mirror.nodes[pod.Node].used)
		s.left[pod.Node] = totals
	}
	own, isDevicePod := s.mirror.devicePodsOn(pod.Node)[pod.ID]
	requests := gangfit.Resources{podsResource: 1}
	maps.Copy(requests, pod.Requests)
	for resource, amount := range requests {
		if _, isDevice := own.Requests[resource]; isDevice || isDevicePod && resource == podsResource {
			continue
		}
		requests[resource] = min(amount, totals[resource])
		totals[resource] -= requests[resource]
	}
	record := gangfit.Pod{Name: pod.ID, Node: pod.Node, Requests: requests, Devices: own.Devices}
	if tenant, isTenant := s.mirror.nodes[pod.Node].tenants[pod.ID]; isTenant && !tenant.Leaving {
		record.Shares, record.Devices = tenant.Shares, slices.Concat(own.Devices, tenant.Devices)
		s.merged = append(s.merged, tenantRecordName(pod.ID, pod.Node))
	}
	return record
}

// takeOutMember is takeOut for a pod that has a record in its gang already.
func (s *totalsSplitter) takeOutMember(member *gangfit.Pod, pod PodUsage) {
	record := s.takeOut(pod)
	member.Requests, member.Shares, member.Devices = record.Requests, record.Shares, record.Devices
}

// overlay returns the changes together with what taking pods out has left: smaller totals, and fewer tenants.
func (s *totalsSplitter) overlay(changes gangfit.Changes) Overlay {
	changes.RemovedPods = append(changes.RemovedPods, s.merged...)
	for node, left := range s.left {
		changes.Pods = append(changes.Pods, gangfit.Pod{Name: totalsName(gangfit.PodRunning, node), Node: node, Requests: left})
	}
	return Overlay{changes}
}

// WithoutTotals returns an overlay in which the node lacks its running totals. Its tenants and device pods stay.
func WithoutTotals(node string) Overlay {
	return Overlay{gangfit.Changes{RemovedPods: []string{totalsName(gangfit.PodRunning, node)}}}
}
