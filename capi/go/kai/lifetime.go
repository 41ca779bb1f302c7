package kai

import (
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/common_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/eviction_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/node_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/pod_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/pod_status"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/podgroup_info"
	corev1 "k8s.io/api/core/v1"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/lifetime"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/moves"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

// followJobs tells the cycle of the jobs that hold nodes, wait to, or have annotations or a base gang.
func (p *plugin) followJobs() {
	var followed []lifetime.Job
	podGangs := sync.OnceValue(p.source.podGangs)
	for _, job := range p.session.ClusterInfo.PodGroupInfos {
		name, base := jobName(job), baseOf(job, podGangs)
		if base == nil && !p.cycle.Lifetime.MustFollow(name, annotationsOf(job)) {
			continue
		}
		followed = append(followed, lifetime.Job{
			Name: name, UID: string(job.PodGroupUID), Annotations: annotationsOf(job),
			Queues: p.source.queueAndAncestors(job.Queue), Priority: job.Priority, Topology: topologyOf(job.RootSubGroupSet),
			Pending: len(job.PodStatusIndex[pod_status.Pending]) > 0, Started: hasStarted(job), Base: base,
			Nodes:    func() []string { return nodesOf(job.GetAllPodsMap()) },
			Describe: func() (*translate.Job, error) { return p.source.describe(job, nil) },
			PlacedPods: func(yield func(*corev1.Pod) bool) {
				for _, task := range job.GetAllPodsMap() {
					if pod_status.IsActiveAllocatedStatus(task.Status) && !yield(task.Pod) {
						return
					}
				}
			},
			Pinned: job.PodGroup != nil && moves.EndsWithItsPod(job.PodGroup) || hasSharedPod(job.RootSubGroupSet),
			NeverPreempts: func() bool {
				return slices.ContainsFunc(slices.Collect(maps.Values(job.PodStatusIndex[pod_status.Pending])),
					func(task *pod_info.PodInfo) bool { return p.source.neverPreempts(task, job) })
			},
		})
	}
	p.cycle.Lifetime.Follow(followed)
}

func annotationsOf(job *podgroup_info.PodGroupInfo) map[string]string {
	if job.PodGroup == nil {
		return nil
	}
	return job.PodGroup.Annotations
}

// hasPlacementRules reports whether the job has a topology or an annotation, and so is one for gangfit to
// plan.
func hasPlacementRules(job *podgroup_info.PodGroupInfo) bool {
	return hasTopology(job.RootSubGroupSet) || translate.HasAnnotationRules(annotationsOf(job))
}

func hasStarted(job *podgroup_info.PodGroupInfo) bool {
	return job.GetActiveAllocatedTasksCount() > 0 && job.RootSubGroupSet.IsMinRequirementSatisfied()
}

func nodesOf(tasks pod_info.PodsMap) (nodes []string) {
	for _, task := range tasks {
		if pod_status.IsActiveUsedStatus(task.Status) && task.NodeName != "" {
			nodes = append(nodes, task.NodeName)
		}
	}
	return nodes
}

// predicate keeps the pods of every job off held nodes. A simulation may put a victim back where it runs.
func (p *plugin) predicate(task *pod_info.PodInfo, job *podgroup_info.PodGroupInfo, node *node_info.NodeInfo) error {
	if !p.cycle.Lifetime.HasHolds() || isVictim(task) && task.NodeName == node.Name {
		return nil
	}
	if err := p.cycle.Lifetime.CheckHolds(jobName(job), job.Priority, node.Name); err != nil {
		return common_info.NewFitError(task.Name, task.Namespace, node.Name, err.Error())
	}
	return nil
}

// addLifetime gives a job what holds, spares and repair need.
func (d *describer) addLifetime(job *translate.Job, info *podgroup_info.PodGroupInfo) {
	job.UID, job.Priority, job.Started = string(info.PodGroupUID), info.Priority, hasStarted(info)
	job.InspectPod = func(pod *translate.Pod) (*corev1.Pod, gangfit.Resources) {
		task := info.GetAllPodsMap()[common_info.PodID(pod.ID)]
		return task.Pod, requests(task)
	}
	d.addPlacedShares(job, info)
	job.MarksEvictedPods = d.session.SchedulerParams.UpdatePodEvictionCondition
	job.EvictOwnPods = func(pods []string) (err error) {
		metadata := eviction_info.EvictionMetadata{EvictionGangSize: len(pods), Action: "repair"}
		for _, id := range pods {
			task := info.GetAllPodsMap()[common_info.PodID(id)]
			err = errors.Join(err, d.session.Evict(task, "gangfit moves it to repair its gang", metadata))
		}
		return err
	}
}
