package volcano

import (
	corev1 "k8s.io/api/core/v1"
	"volcano.sh/volcano/pkg/scheduler/api"

	"github.com/gangfit/gangfit/capi/go/internal/adapter"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/planning"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

// An attempt steers one pass of the allocate action over a job. The methods that Volcano calls for any job
// accept a nil attempt.
//
// Volcano tries a pod's nominated node first, and scans the HyperNode only if that fails. So each pod is
// nominated to its planned node, for just as long as it takes to be allocated. The Pod object is shared with
// Volcano's cache, so the nomination goes on a copy.
type attempt struct {
	job       *api.JobInfo
	placement translate.Placement
	devices   translate.ClaimedDevices
	tree      *tree
	subJob    *api.SubJobInfo // the one being allocated

	nominatedTask *api.TaskInfo
	originalPod   *corev1.Pod
	missedNode    string // a planned node that Volcano refused
	pending       int    // the job's pending pods at the start
	skippedPods   bool   // Volcano would have tried pods that the plan leaves out
}

func newAttempt(job *api.JobInfo, plan planning.Decision, tree *tree) *attempt {
	return &attempt{job: job, placement: plan.Placement, devices: plan.Devices, tree: tree, pending: len(job.TaskStatusIndex[api.Pending])}
}

func (a *attempt) jobGradients() gradients { return a.gradientsOf(a.job.Tasks) }

func (a *attempt) subJobGradients(subJob *api.SubJobInfo) gradients {
	a.subJob = subJob
	offered := a.gradientsOf(subJob.Tasks)
	a.skippedPods = a.skippedPods || offered == nil
	return offered
}

// gradientsOf returns the lowest HyperNode that contains the nodes of all the tasks, or nil if the plan
// places none of their pending ones.
func (a *attempt) gradientsOf(tasks api.TasksMap) gradients {
	var around *api.HyperNodeInfo
	anyNew := false
	for id, task := range tasks {
		if node := a.placement[string(id)]; node != "" {
			around = a.tree.join(around, node)
			anyNew = anyNew || task.Status == api.Pending
		}
	}
	if !anyNew {
		return nil
	}
	return gradients{{around}}
}

// nodeOf returns the task's planned node, or "" if it has none.
func (a *attempt) nodeOf(task *api.TaskInfo) string {
	if a == nil {
		return ""
	}
	return a.placement[string(task.UID)]
}

// covers reports whether the task belongs to the sub-job that is being allocated.
func (a *attempt) covers(task *api.TaskInfo) bool {
	return a != nil && a.subJob != nil && a.subJob.Tasks[task.UID] != nil
}

// admits reports whether Volcano may allocate the task. A pod that the plan leaves out must not take
// another's room.
func (a *attempt) admits(task *api.TaskInfo) bool {
	if a.covers(task) && a.placement[string(task.UID)] == "" {
		a.skippedPods = true
		return false
	}
	return true
}

func (a *attempt) nominate(task *api.TaskInfo) {
	a.withdrawNomination()
	if !a.covers(task) || a.placement[string(task.UID)] == "" {
		return
	}
	nominated := *task.Pod
	nominated.Status.NominatedNodeName = a.placement[string(task.UID)]
	a.nominatedTask, a.originalPod, task.Pod = task, task.Pod, &nominated
}

func (a *attempt) allocated(task *api.TaskInfo) {
	if a != nil && a.nominatedTask == task {
		a.withdrawNomination()
	}
}

// withdrawNomination gives the nominated task its own Pod back, and notes if it did not get its planned node.
func (a *attempt) withdrawNomination() {
	if a == nil || a.nominatedTask == nil {
		return
	}
	nominated := a.nominatedTask.Pod
	if a.nominatedTask.NodeName != nominated.Status.NominatedNodeName {
		a.missedNode = nominated.Status.NominatedNodeName
	}
	// Volcano and its plugins write these on the shared object.
	if a.originalPod.Spec.NodeName != nominated.Spec.NodeName {
		a.originalPod.Spec.NodeName = nominated.Spec.NodeName
	}
	if a.originalPod.Annotations == nil && nominated.Annotations != nil {
		a.originalPod.Annotations = nominated.Annotations
	}
	a.nominatedTask.Pod, a.nominatedTask = a.originalPod, nil
}

// end tells the cycle if Volcano did not carry the plan out.
func (a *attempt) end(cycle *adapter.Cycle) {
	if a == nil {
		return
	}
	a.withdrawNomination()
	if a.missedNode != "" {
		cycle.NoteMissedNode(string(a.job.UID), a.missedNode)
	} else if a.skippedPods && len(a.job.TaskStatusIndex[api.Pending]) == a.pending {
		cycle.FallBackOnce(string(a.job.UID))
	}
}
