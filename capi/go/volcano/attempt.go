package volcano

import (
	corev1 "k8s.io/api/core/v1"
	"volcano.sh/volcano/pkg/scheduler/api"

	"github.com/gangfit/gangfit/capi/go/internal/adapter"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

// An attempt steers one pass of the allocate action over a job. Its methods accept a nil one.
//
// Volcano tries a pod's nominated node first, and scans the HyperNode only if that fails. So each
// pod is nominated to its planned node, for just as long as it takes to be allocated. The Pod object
// is shared with Volcano's cache, so the nomination goes on a copy.
type attempt struct {
	job       *api.JobInfo
	placement translate.Placement
	tree      *tree
	subJob    *api.SubJobInfo // the one being allocated

	nominee  *api.TaskInfo
	original *corev1.Pod
	missed   string // a planned node that Volcano refused
	pending  int    // pods, at the start
	heldBack bool   // Volcano would have tried pods that the plan leaves out
}

func newAttempt(job *api.JobInfo, placement translate.Placement, tree *tree) *attempt {
	return &attempt{job: job, placement: placement, tree: tree, pending: len(job.TaskStatusIndex[api.Pending])}
}

func (a *attempt) jobGradients() gradients { return a.gradientsOf(a.job.Tasks) }

func (a *attempt) subJobGradients(subJob *api.SubJobInfo) gradients {
	a.subJob = subJob
	offered := a.gradientsOf(subJob.Tasks)
	a.heldBack = a.heldBack || offered == nil
	return offered
}

// gradientsOf offers the lowest HyperNode around the pods, or nothing if none of them is new.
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

// nodeOf is empty for a pod that is not planned.
func (a *attempt) nodeOf(task *api.TaskInfo) string {
	if a == nil {
		return ""
	}
	return a.placement[string(task.UID)]
}

func (a *attempt) covers(task *api.TaskInfo) bool {
	return a != nil && a.subJob != nil && a.subJob.Tasks[task.UID] != nil
}

// admits is false for a pod that the plan leaves out, which must not take another's room.
func (a *attempt) admits(task *api.TaskInfo) bool {
	if a.covers(task) && a.placement[string(task.UID)] == "" {
		a.heldBack = true
		return false
	}
	return true
}

func (a *attempt) nominate(task *api.TaskInfo) {
	a.withdraw()
	if !a.covers(task) || a.placement[string(task.UID)] == "" {
		return
	}
	nominated := *task.Pod
	nominated.Status.NominatedNodeName = a.placement[string(task.UID)]
	a.nominee, a.original, task.Pod = task, task.Pod, &nominated
}

func (a *attempt) allocated(task *api.TaskInfo) {
	if a != nil && a.nominee == task {
		a.withdraw()
	}
}

func (a *attempt) withdraw() {
	if a == nil || a.nominee == nil {
		return
	}
	nominated := a.nominee.Pod
	if a.nominee.NodeName != nominated.Status.NominatedNodeName {
		a.missed = nominated.Status.NominatedNodeName
	}
	// Volcano and its plugins write these on the shared object.
	if a.original.Spec.NodeName != nominated.Spec.NodeName {
		a.original.Spec.NodeName = nominated.Spec.NodeName
	}
	if a.original.Annotations == nil && nominated.Annotations != nil {
		a.original.Annotations = nominated.Annotations
	}
	a.nominee.Pod, a.nominee = a.original, nil
}

// end reports a plan that Volcano did not carry out.
func (a *attempt) end(cycle *adapter.Cycle) {
	if a == nil {
		return
	}
	a.withdraw()
	if a.missed != "" {
		cycle.NoteMissedNode(string(a.job.UID), a.missed)
	} else if a.heldBack && len(a.job.TaskStatusIndex[api.Pending]) == a.pending {
		cycle.FallBackOnce(string(a.job.UID))
	}
}
