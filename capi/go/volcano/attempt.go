package volcano

import (
	corev1 "k8s.io/api/core/v1"
	"volcano.sh/volcano/pkg/scheduler/api"

	"github.com/gangfit/gangfit/capi/go/internal/adapter"
)

// An attempt steers one pass of the allocate action over a job. Its methods accept a nil one.
//
// Volcano tries a pod's nominated node first, and scans the HyperNode only if that fails. So each
// pod is nominated to its planned node, for just as long as it takes to be allocated. The Pod object
// is shared with Volcano's cache, so the nomination goes on a copy.
type attempt struct {
	job       *api.JobInfo
	placement adapter.Placement
	tree      *tree
	subJob    *api.SubJobInfo // the one being allocated

	nominee  *api.TaskInfo
	original *corev1.Pod
	missed   string // a planned node that Volcano refused
}

func newAttempt(job *api.JobInfo, placement adapter.Placement, tree *tree) *attempt {
	return &attempt{job: job, placement: placement, tree: tree}
}

func (a *attempt) jobGradients() gradients { return a.gradientsOf(a.job.Tasks) }

func (a *attempt) subJobGradients(subJob *api.SubJobInfo) gradients {
	a.subJob = subJob
	return a.gradientsOf(subJob.Tasks)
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

func (a *attempt) covers(task *api.TaskInfo) bool {
	return a != nil && a.subJob != nil && a.subJob.Tasks[task.UID] != nil
}

// omits reports whether the plan leaves the pod out, so that it must not take another's room.
func (a *attempt) omits(task *api.TaskInfo) bool {
	return a.covers(task) && a.placement[string(task.UID)] == ""
}

func (a *attempt) nominate(task *api.TaskInfo) {
	a.withdraw()
	if !a.covers(task) || a.omits(task) {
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
	a.original.Spec.NodeName, a.original.Annotations = nominated.Spec.NodeName, nominated.Annotations
	a.nominee.Pod, a.nominee = a.original, nil
}

// end returns a planned node that Volcano refused, if there was one.
func (a *attempt) end() string {
	if a == nil {
		return ""
	}
	a.withdraw()
	return a.missed
}
