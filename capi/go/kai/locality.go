package kai

import (
	"slices"
	"strings"

	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/pod_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/podgroup_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/podgroup_info/subgroup_info"
	"github.com/kai-scheduler/api/kai/v1alpha1"
	corev1 "k8s.io/api/core/v1"

	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

// networkLevels returns the labels of a topology's levels above the host, broadest first.
func networkLevels(topology *v1alpha1.Topology) (labels []string) {
	for _, level := range topology.Spec.Levels {
		if level.NodeLabel != corev1.LabelHostname {
			labels = append(labels, level.NodeLabel)
		}
	}
	return labels
}

// domainOf names the node's domain at the last of the levels. Label values hold no slash.
func domainOf(node *corev1.Node, levels []string) string {
	path := make([]string, len(levels))
	for i, label := range levels {
		path[i] = node.Labels[label]
	}
	return strings.Join(path, "/")
}

// describeCompact is [source.describe] for planning. A gang that requires a domain and states no preference also
// prefers few domains of each level inside it, as it does on Volcano. Otherwise its pods would fill the gaps of
// many racks where one rack has room for them all.
func (s source) describeCompact(info *podgroup_info.PodGroupInfo, tasks []*pod_info.PodInfo) (*translate.Job, error) {
	job, err := s.describe(info, tasks)
	for _, topology := range s.session.ClusterInfo.Topologies {
		if levels := networkLevels(topology); topology.Name == job.Root.Topology && len(levels) > 0 && !statesPreference(job.Root) {
			job.Root.Preferred = levels[len(levels)-1]
		}
	}
	return job, err
}

func statesPreference(subGroup *translate.SubGroup) bool {
	return subGroup.Preferred != "" || slices.ContainsFunc(subGroup.SubGroups, statesPreference)
}

// spreadsFurther reports whether a job would use more domains after a move than before, at any level above the
// host of a topology that it names.
func (s source) spreadsFurther(job *podgroup_info.PodGroupInfo, before, after []string) bool {
	for _, topology := range s.session.ClusterInfo.Topologies {
		if !namesTopology(job.RootSubGroupSet, topology.Name) {
			continue
		}
		for levels := networkLevels(topology); len(levels) > 0; levels = levels[:len(levels)-1] {
			if s.countDomains(after, levels) > s.countDomains(before, levels) {
				return true
			}
		}
	}
	return false
}

func (s source) countDomains(nodes, levels []string) int {
	domains := map[string]bool{}
	for _, name := range nodes {
		if node := s.session.ClusterInfo.Nodes[name]; node != nil {
			domains[domainOf(node.Node, levels)] = true
		}
	}
	return len(domains)
}

func namesTopology(member subgroup_info.SubGroupMember, name string) bool {
	set, isSet := member.(*subgroup_info.SubGroupSet)
	return topologyOf(member) == name ||
		isSet && slices.ContainsFunc(set.GetMembers(), func(child subgroup_info.SubGroupMember) bool { return namesTopology(child, name) })
}
