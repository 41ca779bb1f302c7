package kai

import (
	"fmt"
	"maps"
	"slices"
	"sort"

	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/common_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/node_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/pod_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/pod_status"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/podgroup_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/podgroup_info/subgroup_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/topology_info"
	corev1 "k8s.io/api/core/v1"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

// A describer turns one job into a [translate.Job].
type describer struct {
	source
	needed    map[common_info.PodID]bool
	tasks     map[string]*pod_info.PodInfo // the pending ones
	subGroups map[subgroup_info.SubGroupMember]*translate.SubGroup
	shared    bool // a pod of the job asks for a part of a GPU
	fault     error
}

// describe returns the job in the adapter's terms, with the tasks that KAI is about to allocate as needed.
// The job's other pending pods come along as optional, so that it gets the domain in which it can grow most.
func (s source) describe(info *podgroup_info.PodGroupInfo, tasks []*pod_info.PodInfo) (*translate.Job, error) {
	job, err := s.newDescriber(tasks).job(info)
	if err == nil {
		all := info.GetAllPodsMap()
		err = s.inventory.Describe(job, func(pod *translate.Pod) *corev1.Pod { return all[common_info.PodID(pod.ID)].Pod }, "")
	}
	return job, err
}

func (s source) newDescriber(needed []*pod_info.PodInfo) *describer {
	d := &describer{source: s, needed: map[common_info.PodID]bool{}, tasks: map[string]*pod_info.PodInfo{},
		subGroups: map[subgroup_info.SubGroupMember]*translate.SubGroup{}}
	for _, task := range needed {
		d.needed[task.UID] = true
	}
	return d
}

func (d *describer) job(info *podgroup_info.PodGroupInfo) (*translate.Job, error) {
	job := &translate.Job{Name: jobName(info), HostPicksCards: true}
	d.shared = hasSharedPod(info.RootSubGroupSet)
	job.Root, _ = d.subGroupOf(info.RootSubGroupSet)
	job.Root.Name = info.Name
	if subGroups := job.Root.SubGroups; len(subGroups) == 1 && subGroups[0].Name == podgroup_info.DefaultSubGroup && subGroups[0].Topology == "" {
		// The user made no sub-group, so no message should name one.
		job.Root.SubGroups, job.Root.MinSubGroups, job.Root.Pods, job.Root.MinPods = nil, 0, subGroups[0].Pods, subGroups[0].MinPods
	}
	job.Annotations = annotationsOf(info)
	d.addLifetime(job, info)
	d.addPodRules(job)
	job.RefusedNodes = func(pod *translate.Pod, nodes []string) (refused []string, err error) {
		task := d.tasks[pod.ID]
		if task == nil {
			task = asPending(info.GetAllPodsMap()[common_info.PodID(pod.ID)])
		}
		if err := d.session.PrePredicateFn(task, info); err != nil {
			return nil, err
		}
		for _, node := range nodes {
			// A plan may name a terminating pod's device. awaitPlannedDevices then keeps KAI from binding the pod.
			if d.refuses(task, info, d.session.ClusterInfo.Nodes[node], job.Simulated || pod.ClaimsPlanned) {
				refused = append(refused, node)
			}
		}
		return refused, nil
	}
	return job, d.fault
}

// asPending returns a copy of a running task that has no node.
func asPending(running *pod_info.PodInfo) *pod_info.PodInfo {
	task, pod := running.Clone(), *running.Pod
	task.Status, task.NodeName, task.Pod, pod.Spec.NodeName = pod_status.Pending, "", &pod, ""
	return task
}

// refuses reports whether KAI's predicates keep the task off the node. A simulation looks past the host ports,
// affinity and devices of terminating pods, as KAI's own does, so that it evicts no more pods for them.
func (s source) refuses(task *pod_info.PodInfo, job *podgroup_info.PodGroupInfo, node *node_info.NodeInfo, simulated bool) (refused bool) {
	ask := func() { refused = s.session.PredicateFn(task, job, node) != nil }
	if simulated {
		s.session.WithoutTerminatingPods(task, node, ask)
	} else {
		ask()
	}
	return refused
}

// subGroupOf describes a sub-group, and reports whether a needed pod is under it. KAI chose the needed pods
// to meet its minimums, which it lowers in simulations, so they replace the minimums on their path.
func (d *describer) subGroupOf(member subgroup_info.SubGroupMember) (subGroup *translate.SubGroup, needed bool) {
	subGroup = &translate.SubGroup{Name: member.GetName()}
	d.subGroups[member] = subGroup
	d.constrain(subGroup, member)
	switch member := member.(type) {
	case *subgroup_info.PodSet:
		subGroup.Pods, subGroup.MinPods = d.podsOf(member), member.GetMinMembersToSatisfy()
		needed = slices.ContainsFunc(subGroup.Pods, func(pod *translate.Pod) bool { return pod.Needed })
	case *subgroup_info.SubGroupSet:
		subGroup.MinSubGroups = member.GetMinMembersToSatisfy()
		for _, child := range d.childrenOf(member) {
			below, neededBelow := d.subGroupOf(child)
			subGroup.SubGroups, needed = append(subGroup.SubGroups, below), needed || neededBelow
		}
	}
	if needed {
		subGroup.MinPods, subGroup.MinSubGroups = 0, 0
	}
	return subGroup, needed
}

func (s source) childrenOf(set *subgroup_info.SubGroupSet) []subgroup_info.SubGroupMember {
	children := set.GetMembers()
	sort.Slice(children, func(i, j int) bool { return s.session.SubGroupOrderFn(children[i], children[j]) })
	return children
}

// constrain gives a sub-group its topology constraint. It also keeps the pods off nodes that lack the label
// of any level, which KAI regards as outside the topology.
func (d *describer) constrain(subGroup *translate.SubGroup, member subgroup_info.SubGroupMember) {
	if topologyOf(member) == "" {
		return
	}
	constraint := member.GetTopologyConstraint()
	subGroup.Topology, subGroup.Required, subGroup.Preferred = constraint.Topology, constraint.RequiredLevel, constraint.PreferredLevel
	for _, topology := range d.session.ClusterInfo.Topologies {
		for _, level := range topology.Spec.Levels {
			if topology.Name == subGroup.Topology {
				subGroup.NodeLabels = append(subGroup.NodeLabels, level.NodeLabel)
			}
		}
	}
	known := func(level string) bool { return level == "" || slices.Contains(subGroup.NodeLabels, level) }
	if subGroup.Required+subGroup.Preferred == "" || !known(subGroup.Required) || !known(subGroup.Preferred) {
		d.fault = fmt.Errorf("%w: it names no level of an existing topology %q", gangfit.ErrInvalidArgument, subGroup.Topology)
	}
}

func (d *describer) podsOf(set *subgroup_info.PodSet) []*translate.Pod {
	tasks := slices.Collect(maps.Values(set.GetPodInfos()))
	sort.Slice(tasks, func(i, j int) bool { return d.session.TaskOrderFn(tasks[i], tasks[j]) })
	var pods []*translate.Pod
	for _, task := range tasks {
		switch {
		case pod_status.IsActiveAllocatedStatus(task.Status):
			pods = append(pods, &translate.Pod{ID: string(task.UID), Node: task.NodeName})
		case task.Status == pod_status.Pending || isVictim(task):
			pod := pendingPod(task)
			if d.shared {
				d.addShare(pod, task)
			}
			pod.Needed = d.needed[task.UID]
			d.tasks[pod.ID] = task
			pods = append(pods, pod)
		}
	}
	return pods
}

func pendingPod(task *pod_info.PodInfo) *translate.Pod {
	return &translate.Pod{ID: string(task.UID), Object: task.Pod, Requests: requests(task),
		Hint: task.Pod.Status.NominatedNodeName}
}

// isVictim reports whether a simulation has evicted the pod, and may yet place it again.
func isVictim(task *pod_info.PodInfo) bool {
	return task.Status == pod_status.Releasing && task.IsVirtualStatus
}

// constrained is either of KAI's two types for a sub-group.
type constrained interface {
	GetTopologyConstraint() *topology_info.TopologyConstraintInfo
}

func topologyOf(group constrained) string {
	if constraint := group.GetTopologyConstraint(); constraint != nil {
		return constraint.Topology
	}
	return ""
}

func hasTopology(member subgroup_info.SubGroupMember) bool {
	set, isSet := member.(*subgroup_info.SubGroupSet)
	return topologyOf(member) != "" || isSet && slices.ContainsFunc(set.GetMembers(), hasTopology)
}
