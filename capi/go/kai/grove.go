package kai

import (
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/podgroup_info"

	"github.com/gangfit/gangfit/capi/go/internal/adapter/lifetime"
)

const (
	podGangLabel     = "grove.io/podgang"
	basePodGangLabel = "grove.io/base-podgang"
)

// labelOf returns a label of the job's PodGroup, or else of one of its pods. Grove gives all pods of a gang
// the same value.
func labelOf(job *podgroup_info.PodGroupInfo, key string) string {
	if job.PodGroup != nil && job.PodGroup.Labels[key] != "" {
		return job.PodGroup.Labels[key]
	}
	for _, set := range job.PodSets {
		for _, task := range set.GetPodInfos() {
			return task.Pod.Labels[key]
		}
	}
	return ""
}

// podGangs returns the jobs that stand for a PodGang, by its namespace and name.
func (s source) podGangs() map[string]*podgroup_info.PodGroupInfo {
	jobs := map[string]*podgroup_info.PodGroupInfo{}
	for _, job := range s.session.ClusterInfo.PodGroupInfos {
		if name := labelOf(job, podGangLabel); name != "" {
			jobs[job.Namespace+"/"+name] = job
		}
	}
	return jobs
}

// baseOf returns the base gang of a scaled PodGang, or nil if the job has none or the base requires no level.
func baseOf(job *podgroup_info.PodGroupInfo, podGangs func() map[string]*podgroup_info.PodGroupInfo) *lifetime.BaseGang {
	name := labelOf(job, basePodGangLabel)
	if name == "" || !hasTopology(job.RootSubGroupSet) {
		return nil
	}
	base := podGangs()[job.Namespace+"/"+name]
	if base == nil || base == job {
		return nil
	}
	rule := base.RootSubGroupSet.GetTopologyConstraint()
	if rule == nil || rule.RequiredLevel == "" {
		return nil
	}
	return &lifetime.BaseGang{Name: jobName(base), Topology: rule.Topology, Level: rule.RequiredLevel,
		Nodes: func() []string { return nodesOf(base.GetAllPodsMap()) }}
}
