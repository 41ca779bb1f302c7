package volcano

import (
	"volcano.sh/volcano/pkg/scheduler/api"
	"volcano.sh/volcano/pkg/scheduler/framework"
)

// evict takes the victims off their nodes in a new statement. Unless that is committed, undo discards it and
// corrects what Volcano's discard leaves wrong: it marks every victim as running, and its predicates lose
// sight of them.
func evict(session *framework.Session, victims []*api.TaskInfo, reason string) (_ *framework.Statement, undo func()) {
	statement := framework.NewStatement(session)
	var fixes []func()
	for _, victim := range victims {
		task, status := victim.Clone(), victim.Status
		fixes = append(fixes, noteForPredicates(session, task), func() {
			if task.Status != status {
				session.Jobs[task.Job].UpdateTaskStatus(task, status)
				session.Nodes[task.NodeName].UpdateTask(task)
			}
		})
		statement.Evict(task, reason)
	}
	return statement, func() {
		if len(statement.Operations()) == 0 {
			return
		}
		statement.Discard()
		for _, fix := range fixes {
			fix()
		}
	}
}

// noteForPredicates returns a function that puts the pod back among those that the predicates see.
func noteForPredicates(session *framework.Session, task *api.TaskInfo) (putBack func()) {
	node := session.NodeMap[task.NodeName]
	if node == nil {
		return func() {}
	}
	find := func() int {
		for i, pod := range node.GetPods() {
			if pod.GetPod().UID == task.Pod.UID {
				return i
			}
		}
		return -1
	}
	index := find()
	if index < 0 {
		return func() {}
	}
	pod := node.GetPods()[index]
	return func() {
		if find() < 0 {
			node.AddPodInfo(pod)
		}
	}
}
