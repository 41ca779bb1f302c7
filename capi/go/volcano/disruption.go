package volcano

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"volcano.sh/volcano/pkg/scheduler/api"

	"github.com/gangfit/gangfit/capi/go/internal/adapter/disruption"
)

// permittedVictims returns the tasks that may go by the rules that Volcano keeps in its preempt and reclaim actions,
// but not in their gang counterparts: preemptionPolicy, the victims' shares under the proportion plugin, and
// disruption budgets.
func (p *plugin) permittedVictims(context *api.EvictionContext, tasks []*api.TaskInfo) []*api.TaskInfo {
	if p.neverPreempts(context.Job) {
		return nil
	}
	if context.Kind == api.EvictionKindGangReclaim {
		tasks = aboveShares(p.session, tasks)
	}
	var pods []*corev1.Pod
	for _, task := range tasks {
		pods = append(pods, task.Pod)
	}
	refused := sets.New(p.cycle.Budgets.Refused(pods)...)
	return slices.DeleteFunc(slices.Clone(tasks), func(task *api.TaskInfo) bool { return refused.Has(task.Pod) })
}

func (p *plugin) neverPreempts(job *api.JobInfo) bool {
	never, known := p.neverPreempting[job.UID]
	if !known {
		classes := p.session.InformerFactory().Scheduling().V1().PriorityClasses().Lister()
		for _, task := range job.TaskStatusIndex[api.Pending] {
			never = never || disruption.NeverPreempts(task.Pod, job.PodGroup.Spec.PriorityClassName, classes)
		}
		p.neverPreempting[job.UID] = never
	}
	return never
}

// noteEvictions tells the cycle of the pods that Volcano has evicted and that have yet to begin leaving. No
// statement may be open, or a simulated eviction would be taken for a real one.
func (p *plugin) noteEvictions() {
	for id, job := range p.session.Jobs {
		for _, task := range job.TaskStatusIndex[api.Releasing] {
			if task.Pod.DeletionTimestamp == nil {
				p.cycle.NoteEvicted(string(id), task.Pod)
			}
		}
	}
}

// FindPod implements [adapter.Host].
func (s *source) FindPod(job string, uid types.UID) *corev1.Pod {
	if info := s.session.Jobs[api.JobID(job)]; info != nil && info.Tasks[api.TaskID(uid)] != nil {
		return info.Tasks[api.TaskID(uid)].Pod
	}
	return nil
}
