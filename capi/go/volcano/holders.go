package volcano

import (
	"math"

	corev1 "k8s.io/api/core/v1"
	"volcano.sh/volcano/pkg/scheduler/api"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/mirror"
)

func (s *source) DevicePods(node string, resources []string) (holders []mirror.DevicePod) {
	for _, task := range s.session.Nodes[node].Tasks {
		holders = s.appendHolder(holders, task, resources)
	}
	return holders
}

func (s *source) OrphanedDevicePods(resources []string) map[string][]mirror.DevicePod {
	strays := map[string][]mirror.DevicePod{}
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

func (s *source) appendHolder(holders []mirror.DevicePod, task *api.TaskInfo, resources []string) []mirror.DevicePod {
	requests := deviceRequests(task, resources)
	if requests == nil {
		return holders
	}
	return append(holders, mirror.DevicePod{ID: string(task.UID), Object: task.Pod, Requests: requests, Stage: s.stageOf(task)})
}

// stageOf cannot go by Spec.NodeName, which Volcano sets in dry runs too.
func (s *source) stageOf(task *api.TaskInfo) mirror.Stage {
	switch task.Status {
	case api.Allocated, api.Pipelined:
		// A commit updates the job's copy of the task, and not the node's.
		if job := s.session.Jobs[task.Job]; job != nil && job.TaskStatusIndex[api.Binding][task.UID] != nil {
			return mirror.Binding
		}
		return mirror.Tentative
	case api.Binding:
		return mirror.Binding
	case api.Releasing:
		return mirror.Leaving
	default:
		return mirror.Bound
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
