package volcano

import (
	corev1 "k8s.io/api/core/v1"
	"volcano.sh/apis/pkg/apis/scheduling"
	"volcano.sh/volcano/pkg/scheduler/api"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/lifetime"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/moves"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

// followJobs tells the cycle of the jobs that hold nodes, wait to, or have annotations.
func (p *plugin) followJobs() {
	var followed []lifetime.Job
	for id, job := range p.session.Jobs {
		if job.PodGroup == nil || !p.cycle.Lifetime.MustFollow(string(id), job.PodGroup.Annotations) {
			continue
		}
		// Volcano places no pod of a queue that is closing or closed, so one that is evicted would not come back.
		queue := p.session.Queues[job.Queue]
		isClosed := queue == nil || queue.Queue.Status.State != scheduling.QueueStateOpen
		followed = append(followed, lifetime.Job{
			Name: string(id), UID: string(job.PodGroup.UID), Annotations: job.PodGroup.Annotations,
			Queues: queueAndAncestors(p.session, job.Queue), Priority: job.Priority,
			Pending: len(job.TaskStatusIndex[api.Pending]) > 0, Started: hasStarted(job),
			Nodes:    func() []string { return nodesOf(job.Tasks) },
			Describe: func() (*translate.Job, error) { return p.source.describe(job) },
			PlacedPods: func(yield func(*corev1.Pod) bool) {
				for _, task := range job.Tasks {
					if api.AllocatedStatus(task.Status) && !yield(task.Pod) {
						return
					}
				}
			},
			Pinned:        hasPolicy(job) || moves.EndsWithItsPod(job.PodGroup) || isClosed,
			NeverPreempts: func() bool { return isClosed || p.neverPreempts(job) },
		})
	}
	p.cycle.Lifetime.Follow(followed)
}

// hasStarted is the gang plugin's test of readiness, which may not be registered yet.
func hasStarted(job *api.JobInfo) bool {
	return job.ReadyTaskNum() > 0 && job.IsReady() && job.CheckTaskReady() && job.CheckSubJobReady()
}

func nodesOf(tasks api.TasksMap) (nodes []string) {
	for _, task := range tasks {
		if api.AllocatedStatus(task.Status) || task.Status == api.Pipelined || task.Status == api.Releasing && task.NodeName != "" {
			nodes = append(nodes, task.NodeName)
		}
	}
	return nodes
}

// plansAnnotations reports whether the job has annotations that the plugin is to plan it for.
func (p *plugin) plansAnnotations(job *api.JobInfo) bool {
	return job.PodGroup != nil && translate.HasAnnotationRules(job.PodGroup.Annotations) && p.cycle.Handles(queueAndAncestors(p.session, job.Queue)...)
}

// checkPlanRequired refuses a pod of a job that requires a plan anywhere but on its planned node. With an
// empty node, it only requires that the pod has a plan.
func (p *plugin) checkPlanRequired(task *api.TaskInfo, node string) error {
	why, requiresPlan := p.cycle.Lifetime.RequiresPlan(string(task.Job))
	if planned := p.attempt.nodeOf(task); requiresPlan && !p.source.checkingPlan && (planned == "" || node != "" && node != planned) {
		return why.Err()
	}
	return nil
}

// checkNode is the predicate that keeps the pods of every job, in every action, to their plans and off held
// nodes. No eviction would lift its refusal.
func (p *plugin) checkNode(task *api.TaskInfo, node *api.NodeInfo) error {
	err := p.checkPlanRequired(task, node.Name)
	if err == nil && p.cycle.Lifetime.HasHolds() {
		err = p.cycle.Lifetime.CheckHolds(string(task.Job), p.session.Jobs[task.Job].Priority, node.Name)
	}
	if err == nil {
		return nil
	}
	return api.NewFitErrWithStatus(task, node, &api.Status{Code: api.UnschedulableAndUnresolvable, Reason: err.Error(), Plugin: Name})
}

// addLifetime gives a job what holds, spares and repair need.
func (s *source) addLifetime(job *translate.Job, info *api.JobInfo) {
	job.UID, job.Priority, job.Started = string(info.PodGroup.UID), info.Priority, hasStarted(info)
	if s.rules[info.UID] == nil {
		job.InspectPod = func(pod *translate.Pod) (*corev1.Pod, gangfit.Resources) {
			task := info.Tasks[api.TaskID(pod.ID)]
			return task.Pod, requests(task)
		}
	}
	job.MarksEvictedPods = true
	job.EvictOwnPods = func(pods []string) error {
		var tasks []*api.TaskInfo
		for _, id := range pods {
			tasks = append(tasks, info.Tasks[api.TaskID(id)])
		}
		statement, _ := evict(s.session, tasks, "gangfit moves it to repair its gang")
		statement.Commit()
		return nil
	}
}

// hasBestEffortPod reports whether backfill would place a pod of the job, with no plan.
func hasBestEffortPod(job *api.JobInfo) bool {
	for _, task := range job.TaskStatusIndex[api.Pending] {
		if task.BestEffort {
			return true
		}
	}
	return false
}
