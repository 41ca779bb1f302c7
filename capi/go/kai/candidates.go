package kai

import (
	"slices"

	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/actions/utils"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/common_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/pod_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/pod_status"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/podgroup_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/podgroup_info/subgroup_info"
	corev1 "k8s.io/api/core/v1"

	"github.com/gangfit/gangfit/capi/go/internal/adapter/mirror"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/planning"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

// candidates drains KAI's queue of victims, and returns the jobs in it and their evictable pods by ID. Jobs
// of one queue and priority share a rank, and the ranks rise in the order in which KAI first comes to them.
func (s source) candidates(order *utils.JobsOrderByQueues) (gangs []planning.VictimJob, tasks map[string]*pod_info.PodInfo) {
	type class struct {
		queue    common_info.QueueID
		priority int32
	}
	ranks := map[class]int32{}
	tasks = map[string]*pod_info.PodInfo{}
	for !order.IsEmpty() {
		job := order.PopNextJob()
		own := class{job.Queue, job.Priority}
		if ranks[own] == 0 {
			ranks[own] = int32(len(ranks) + 1)
		}
		gang := planning.VictimJob{Rank: ranks[own], Objects: map[string]*corev1.Pod{}}
		var protected pod_info.PodsMap
		if job.IsSemiPreemptibleJob() {
			protected = podgroup_info.GetCoreTasks(job, s.session.TaskOrderFn)
		}
		for id, task := range job.GetAllPodsMap() {
			if pod_status.IsActiveAllocatedStatus(task.Status) && task.Status != pod_status.Pipelined && protected[id] == nil {
				tasks[string(id)], gang.Objects[string(id)] = task, task.Pod
				gang.Candidates = append(gang.Candidates, mirror.PodUsage{ID: string(id), Node: task.NodeName, Requests: requests(task)})
			}
		}
		if len(gang.Candidates) > 0 {
			gang.Job = s.describeRunning(job)
			gangs = append(gangs, gang)
		}
	}
	return gangs, tasks
}

// describeRunning describes a job that may lose pods, with only its minimums and its pods.
func (s source) describeRunning(job *podgroup_info.PodGroupInfo) *translate.Job {
	d := s.newDescriber(nil)
	root, _ := d.subGroupOf(job.RootSubGroupSet)
	for member, subGroup := range d.subGroups {
		if set, isSet := member.(*subgroup_info.PodSet); isSet {
			s.splitOffLeaders(subGroup, set.GetPodInfos())
		}
	}
	return &translate.Job{Name: jobName(job), Root: root}
}

// splitOffLeaders moves the leaders of a pod set to a sub-group of their own. They are the pods within its
// minimum that KAI ranks above its last pod, such as a Ray head. KAI shrinks a pod set from its end, so they
// go only with all of it.
func (s source) splitOffLeaders(subGroup *translate.SubGroup, tasks pod_info.PodsMap) {
	placed := slices.DeleteFunc(slices.Clone(subGroup.Pods), func(pod *translate.Pod) bool { return pod.Node == "" })
	if len(placed) <= subGroup.MinPods {
		return
	}
	last := tasks[common_info.PodID(placed[len(placed)-1].ID)]
	leaders := 0
	for leaders < subGroup.MinPods && s.outranks(tasks[common_info.PodID(placed[leaders].ID)], last) {
		leaders++
	}
	if leaders > 0 {
		*subGroup = translate.SubGroup{Name: subGroup.Name, MinSubGroups: 2, SubGroups: []*translate.SubGroup{
			{Name: "leaders", Pods: placed[:leaders], MinPods: leaders},
			{Name: "others", Pods: placed[leaders:], MinPods: subGroup.MinPods - leaders},
		}}
	}
}

// outranks is KAI's order of pods, without its tie-break by age.
func (s source) outranks(a, b *pod_info.PodInfo) bool {
	for _, compare := range s.session.TaskOrderFns {
		if order := compare(a, b); order != 0 {
			return order < 0
		}
	}
	return false
}
