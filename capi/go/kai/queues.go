package kai

import (
	"cmp"
	"iter"
	"maps"
	"math"
	"slices"

	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/common_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/pod_status"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/queue_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/resource_info"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/quota"
)

// Queues implements [quota.Source]. A queue deserves its quota. What it could get beyond that is not due to
// it, so the over-quota weights play no part.
func (s source) Queues() (queues []quota.Queue) {
	used, pending := map[common_info.QueueID]*quotaAmounts{}, map[common_info.QueueID]*quotaAmounts{}
	for id := range s.session.ClusterInfo.Queues {
		used[id], pending[id] = &quotaAmounts{}, &quotaAmounts{}
	}
	for _, job := range s.session.ClusterInfo.PodGroupInfos {
		for status, tasks := range job.PodStatusIndex {
			var sum *quotaAmounts
			if pod_status.IsActiveAllocatedStatus(status) {
				sum = used[job.Queue]
			} else if status == pod_status.Pending {
				sum = pending[job.Queue]
			}
			for _, task := range tasks {
				if sum != nil {
					sum.add(task.ResReqVector)
				}
			}
		}
	}
	for id, info := range s.session.ClusterInfo.Queues {
		queue := quota.Queue{Name: string(id), Parent: string(info.ParentQueue), Limit: gangfit.Resources{}, Deserved: gangfit.Resources{},
			Used: s.named(used[id]), Pending: s.named(pending[id])}
		const megabyte = 1e6 // the unit of a queue's memory
		s.addQuota(&queue, resource_info.CPUIndex, info.Resources.CPU, 1)
		s.addQuota(&queue, resource_info.MemoryIndex, info.Resources.Memory, megabyte)
		s.addQuota(&queue, resource_info.GPUIndex, info.Resources.GPU, 1)
		queues = append(queues, queue)
	}
	return queues
}

// addQuota gives a queue its limit and quota of one resource. KAI writes "unlimited" as -1.
func (s source) addQuota(queue *quota.Queue, index int, own queue_info.ResourceQuota, unit float64) {
	const most = 1 << 62
	resource := resourceName(s.session.ResourceVectorMap(), index)
	if own.Limit >= 0 {
		queue.Limit[resource] = int64(min(own.Limit*unit, most))
	}
	if queue.Deserved[resource] = quota.Unbounded; own.Quota >= 0 {
		queue.Deserved[resource] = int64(min(own.Quota*unit, most))
	}
}

// quotaAmounts are amounts of the three resources that KAI's queues govern, by their indexes in its vectors.
type quotaAmounts [resource_info.GPUIndex + 1]float64

func (a *quotaAmounts) add(vector resource_info.ResourceVector) *quotaAmounts {
	for i := range a {
		a[i] += vector.Get(i)
	}
	return a
}

func (s source) named(amounts *quotaAmounts) gangfit.Resources {
	named := gangfit.Resources{}
	for i, amount := range amounts {
		named[resourceName(s.session.ResourceVectorMap(), i)] = int64(math.Ceil(amount))
	}
	return named
}

// Capacity implements [quota.Source].
func (s source) Capacity() gangfit.Resources {
	var sum quotaAmounts
	for _, node := range s.session.ClusterInfo.Nodes {
		sum.add(node.AllocatableVector)
	}
	return s.named(&sum)
}

// Allocatable implements [quota.Source].
func (s source) Allocatable(node string) gangfit.Resources {
	if info := s.session.ClusterInfo.Nodes[node]; info != nil {
		return s.named(new(quotaAmounts).add(info.AllocatableVector))
	}
	return nil
}

// PodsOn implements [quota.Source]. It yields one sum for each queue, so that parts of GPUs are rounded once.
func (s source) PodsOn(node string) iter.Seq2[string, gangfit.Resources] {
	sums := map[string]*quotaAmounts{}
	for _, task := range s.session.ClusterInfo.Nodes[node].PodInfos {
		if job := s.session.ClusterInfo.PodGroupInfos[task.Job]; job != nil && pod_status.IsActiveAllocatedStatus(task.Status) {
			sums[string(job.Queue)] = cmp.Or(sums[string(job.Queue)], &quotaAmounts{}).add(task.ResReqVector)
		}
	}
	byQueue := map[string]gangfit.Resources{}
	for queue, sum := range sums {
		byQueue[queue] = s.named(sum)
	}
	return maps.All(byQueue)
}

// QueueOf implements [adapter.Host].
func (s source) QueueOf(job string) string { return string(s.jobsByName()[job].Queue) }

// HasQueue implements [adapter.Host].
func (s source) HasQueue(name string) bool {
	return s.session.ClusterInfo.Queues[common_info.QueueID(name)] != nil
}

func (s source) queueAndAncestors(id common_info.QueueID) []string {
	var names []string
	queues := s.session.ClusterInfo.Queues
	for ; queues[id] != nil && !slices.Contains(names, string(id)); id = queues[id].ParentQueue {
		names = append(names, string(id))
	}
	return names
}
