package volcano

import (
	"cmp"
	"iter"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"volcano.sh/volcano/pkg/scheduler/api"
	"volcano.sh/volcano/pkg/scheduler/conf"
	"volcano.sh/volcano/pkg/scheduler/framework"
	"volcano.sh/volcano/pkg/scheduler/plugins/capacity"
	"volcano.sh/volcano/pkg/scheduler/plugins/proportion"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/quota"
)

// Queues implements [quota.Source]. It reads each queue as the session's quota plugin does: proportion shares
// by weight, and capacity by what each queue deserves. With neither, Volcano keeps no quota.
func (s *source) Queues() (queues []quota.Queue) {
	used, pending := map[api.QueueID]*api.Resource{}, map[api.QueueID]*api.Resource{}
	for id := range s.session.Queues {
		used[id], pending[id] = api.EmptyResource(), api.EmptyResource()
	}
	for _, job := range s.session.Jobs {
		for status, tasks := range job.TaskStatusIndex {
			var sum *api.Resource
			if usesQuota(status) {
				sum = used[job.Queue]
			} else if status == api.Pending {
				sum = pending[job.Queue]
			}
			for _, task := range tasks {
				if sum != nil {
					sum.Add(task.Resreq)
				}
			}
		}
		// A job's controller makes no pods until enqueue has admitted the job.
		if len(job.Tasks) == 0 && job.PodGroup != nil && pending[job.Queue] != nil {
			pending[job.Queue].Add(job.GetMinResources())
		}
	}
	_, byWeight := optionOf(s.session, proportion.PluginName)
	_, byDeserved := optionOf(s.session, capacity.PluginName)
	for id, info := range s.session.Queues {
		spec := &info.Queue.Spec
		queue := quota.Queue{Name: info.Name, Used: inUnits(used[id]), Pending: inUnits(pending[id])}
		if byWeight || byDeserved {
			queue.Limit, queue.Guaranteed = listInUnits(spec.Capability), listInUnits(spec.Guarantee.Resource)
		}
		if byWeight {
			queue.Weight = float64(info.Weight)
		} else if byDeserved {
			queue.Deserved = listInUnits(spec.Deserved)
		}
		if s.session.HierarchyEnabled(capacity.PluginName) && info.Name != rootQueue {
			queue.Parent = cmp.Or(spec.Parent, rootQueue)
		}
		if info.Name == rootQueue {
			queue.Guaranteed, queue.Deserved = nil, nil // they are the whole cluster, or the sums of the others'
		}
		queues = append(queues, queue)
	}
	return queues
}

const rootQueue = "root"

func usesQuota(status api.TaskStatus) bool {
	return api.AllocatedStatus(status) || status == api.Pipelined
}

// Capacity implements [quota.Source].
func (s *source) Capacity() gangfit.Resources { return inUnits(s.session.TotalResource) }

// Allocatable implements [quota.Source].
func (s *source) Allocatable(node string) gangfit.Resources {
	if info := s.session.Nodes[node]; info != nil {
		return inUnits(info.Allocatable)
	}
	return nil
}

// PodsOn implements [quota.Source].
func (s *source) PodsOn(node string) iter.Seq2[string, gangfit.Resources] {
	return func(yield func(string, gangfit.Resources) bool) {
		for _, task := range s.session.Nodes[node].Tasks {
			if job := s.session.Jobs[task.Job]; job != nil && usesQuota(task.Status) && !yield(string(job.Queue), inUnits(task.Resreq)) {
				return
			}
		}
	}
}

// QueueOf implements [adapter.Host].
func (s *source) QueueOf(job string) string { return string(s.session.Jobs[api.JobID(job)].Queue) }

// HasQueue implements [adapter.Host].
func (s *source) HasQueue(name string) bool { return s.session.Queues[api.QueueID(name)] != nil }

func queueAndAncestors(session *framework.Session, id api.QueueID) []string {
	var names []string
	for queue := session.Queues[id]; queue != nil && !slices.Contains(names, queue.Name); {
		names = append(names, queue.Name)
		queue = session.Queues[api.QueueID(queue.Queue.Spec.Parent)]
	}
	return names
}

// optionOf returns the session's settings for a plugin, and whether it has that plugin.
func optionOf(session *framework.Session, plugin string) (conf.PluginOption, bool) {
	for _, tier := range session.Tiers {
		for _, option := range tier.Plugins {
			if option.Name == plugin {
				return option, true
			}
		}
	}
	return conf.PluginOption{}, false
}

// inUnits converts amounts to gangfit's units. It leaves out a CPU or memory of 0, which in a queue's
// capability means no limit.
func inUnits(r *api.Resource) gangfit.Resources {
	const most = 1 << 62 // Volcano writes "no limit" as the largest float
	converted := gangfit.Resources{}
	for resource, amount := range amounts(r) {
		if amount > 0 || resource != corev1.ResourceCPU && resource != corev1.ResourceMemory {
			converted[string(resource)] = int64(math.Min(amount/unit(resource), most))
		}
	}
	return converted
}

func listInUnits(list corev1.ResourceList) gangfit.Resources { return inUnits(api.NewResource(list)) }
