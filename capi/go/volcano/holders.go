package volcano

import (
	"math"

	corev1 "k8s.io/api/core/v1"
	"volcano.sh/volcano/pkg/scheduler/api"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter"
)

func (s *source) Holders(node string, resources []string) (holders []adapter.Holder) {
	for _, task := range s.session.Nodes[node].Tasks {
		holders = s.appendHolder(holders, task, resources)
	}
	return holders
}

func (s *source) Strays(resources []string) map[string][]adapter.Holder {
	strays := map[string][]adapter.Holder{}
	for _, job := range s.session.Jobs {
		for _, task := range job.Tasks {
			if task.NodeName == "" || deviceRequests(task, resources) == nil {
				continue
			}
			if node := s.session.Nodes[task.NodeName]; node != nil && node.Tasks[api.PodKey(task.Pod)] != nil {
				continue
			}
			if api.AllocatedStatus(task.Status) || task.Status == api.Releasing {
				strays[task.NodeName] = s.appendHolder(strays[task.NodeName], task, resources)
			}
		}
	}
	return strays
}

func (s *source) appendHolder(holders []adapter.Holder, task *api.TaskInfo, resources []string) []adapter.Holder {
	requests := deviceRequests(task, resources)
	if requests == nil {
		return holders
	}
	return append(holders, adapter.Holder{ID: string(task.UID), Object: task.Pod, Requests: requests, Stage: s.stageOf(task)})
}

// stageOf cannot go by Spec.NodeName, which Volcano sets in dry runs too.
func (s *source) stageOf(task *api.TaskInfo) adapter.Stage {
	switch task.Status {
	case api.Allocated, api.Pipelined:
		// A commit updates the job's copy of the task, and not the node's.
		if job := s.session.Jobs[task.Job]; job != nil && job.TaskStatusIndex[api.Binding][task.UID] != nil {
			return adapter.Binding
		}
		return adapter.Tentative
	case api.Binding:
		return adapter.Binding
	case api.Releasing:
		return adapter.Leaving
	default:
		return adapter.Bound
	}
}

// deviceRequests is nil if the pod requests none of the resources.
func deviceRequests(task *api.TaskInfo, resources []string) (requests gangfit.Resources) {
	for _, resource := range resources {
		name := corev1.ResourceName(resource)
		if amount := task.Resreq.Get(name); amount > 0 {
			if requests == nil {
				requests = gangfit.Resources{}
			}
			requests[resource] = int64(math.Ceil(amount / unit(name)))
		}
	}
	return requests
}
