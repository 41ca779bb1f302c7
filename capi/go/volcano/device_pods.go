package volcano

import (
	"math"

	corev1 "k8s.io/api/core/v1"
	"volcano.sh/volcano/pkg/scheduler/api"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/mirror"
)

// DevicePods implements [mirror.DeviceSource].
func (s *source) DevicePods(node string, resources []string) (pods []mirror.DevicePod) {
	for _, task := range s.session.Nodes[node].Tasks {
		pods = s.appendDevicePod(pods, task, resources)
	}
	return pods
}

// OrphanedDevicePods implements [mirror.DeviceSource]. It costs by the pods of all jobs.
func (s *source) OrphanedDevicePods(resources []string) map[string][]mirror.DevicePod {
	orphans := map[string][]mirror.DevicePod{}
	for _, job := range s.session.Jobs {
		for _, task := range job.Tasks {
			if task.NodeName == "" || deviceRequests(task, resources) == nil {
				continue
			}
			if node := s.session.Nodes[task.NodeName]; node != nil && node.Tasks[api.PodKey(task.Pod)] != nil {
				continue
			}
			if api.AllocatedStatus(task.Status) || task.Status == api.Releasing {
				orphans[task.NodeName] = s.appendDevicePod(orphans[task.NodeName], task, resources)
			}
		}
	}
	return orphans
}

func (s *source) appendDevicePod(pods []mirror.DevicePod, task *api.TaskInfo, resources []string) []mirror.DevicePod {
	requests := deviceRequests(task, resources)
	if requests == nil {
		return pods
	}
	return append(pods, mirror.DevicePod{ID: string(task.UID), Object: task.Pod, Requests: requests, Stage: s.stageOf(task)})
}

// stageOf returns how far the task has come on its node. It cannot go by Spec.NodeName, which Volcano sets in
// dry runs too.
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

// deviceRequests returns the task's requests of those resources, or nil if it has none.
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
