package volcano

import (
	"maps"
	"slices"
	"sort"
	"strings"

	"volcano.sh/volcano/pkg/scheduler/api"

	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

// describe returns the job in the adapter's terms, with the minimums under which the gang plugin calls it
// ready.
func (s *source) describe(info *api.JobInfo) (*translate.Job, error) {
	job := jobWithMinimums(info)
	job.Annotations = info.PodGroup.Annotations
	job.RefusedNodes = func(pod *translate.Pod, nodes []string) ([]string, error) {
		task := info.Tasks[api.TaskID(pod.ID)]
		if !pod.IsPending() {
			task = task.Clone()
			task.Status, task.NodeName, task.Pod = api.Pending, "", onNode(task.Pod, "")
		}
		return s.refusedNodes(task, nodes)
	}
	s.addLifetime(job, info)
	s.addPodRules(job, info)
	if err := checkSupported(info); err != nil {
		return nil, err
	}
	_, routed := s.routed[info.UID]
	if hard, limit := info.IsHardTopologyMode(); hard && !routed {
		if err := s.tree.constrain(job.Root, limit); err != nil {
			return nil, err
		}
	}
	if info.ContainsSubJobPolicy() {
		// Once a job is ready Volcano commits at once, and would bind the half of a sub-job that need not wait.
		job.IdleOnly = s.session.JobReady(info)
		if err := s.addSubJobs(job.Root, info, s.tree.constrain); err != nil {
			return nil, err
		}
	} else {
		job.Root.Pods = s.podsOf(info.Tasks)
	}
	if err := s.addShares(job, info); err != nil {
		return nil, err
	}
	if rules := s.rules[info.UID]; rules != nil {
		rules.addTo(job.Root, info)
		// Volcano binds a pod whose node has enough idle devices, though the planned ones are releasing.
		job.IdleOnly = job.IdleOnly || rules.anyHard(info.TaskStatusIndex[api.Pending])
	}
	if err := s.addClaims(job, info); err != nil {
		return nil, err
	}
	return job, nil
}

// describeRunning describes a job that may lose pods, with only its minimums and its pods.
func (s *source) describeRunning(info *api.JobInfo) *translate.Job {
	job := jobWithMinimums(info)
	if info.ContainsSubJobPolicy() {
		_ = s.addSubJobs(job.Root, info, func(*translate.SubGroup, int) error { return nil }) // only a limit can fail
	} else {
		job.Root.Pods = s.podsOf(info.Tasks)
	}
	// A pipelined pod may never run, so it cannot stand in for one that a ready job would lose.
	if len(info.TaskStatusIndex[api.Pipelined]) > 0 && s.session.JobReady(info) {
		for pod := range job.Root.AllPods() {
			if info.Tasks[api.TaskID(pod.ID)].Status == api.Pipelined {
				pod.Node = ""
			}
		}
	}
	return job
}

func jobWithMinimums(info *api.JobInfo) *translate.Job {
	job := &translate.Job{Name: string(info.UID), Root: &translate.SubGroup{Name: info.Name}, MinPods: int(info.MinAvailable)}
	if info.MinAvailable >= info.TaskMinAvailableTotal {
		job.MinByRole = map[string]int{}
		for role, least := range info.TaskMinAvailable {
			job.MinByRole[role] = int(least)
		}
	}
	return job
}

// checkSupported returns an error if the job is in a state that only Volcano's own placement can carry on
// from.
func checkSupported(info *api.JobInfo) error {
	for _, subJob := range info.SubJobs {
		if subJob.NominatedHyperNode != "" {
			return translate.UnsupportedError("Volcano has evicted pods for it, and has chosen its nodes")
		}
	}
	if awaitsAdmission(info) {
		return translate.UnsupportedError("its pods wait for Volcano to admit them to their queue")
	}
	return nil
}

func awaitsAdmission(info *api.JobInfo) bool {
	for _, task := range info.TaskStatusIndex[api.Pending] {
		if task.SchGated && api.HasOnlyVolcanoSchedulingGate(task.Pod) {
			return true
		}
	}
	return false
}

// addSubJobs gives root a sub-group for each sub-group policy, with a child for each of its sub-jobs.
func (s *source) addSubJobs(root *translate.SubGroup, info *api.JobInfo, constrain func(*translate.SubGroup, int) error) error {
	local := func(id string) string { return strings.TrimPrefix(id, string(info.UID)+"/") }
	policies := map[api.SubJobGID]*translate.SubGroup{}
	for _, id := range slices.Sorted(maps.Keys(info.MinSubJobs)) {
		policies[id] = &translate.SubGroup{Name: local(string(id)), MinSubGroups: int(info.MinSubJobs[id])}
		root.SubGroups = append(root.SubGroups, policies[id])
	}
	subJobs := inOrder(info.SubJobs, s.session.SubJobOrderFn)
	required := s.requiredSubJobs(info, subJobs)
	for rank, subJob := range subJobs {
		pods, policy := s.podsOf(subJob.Tasks), policies[subJob.GID]
		setTurns(pods, subJob, required[subJob], rank, len(subJobs))
		if policy == nil { // the pods that no policy takes, under the job's own limit
			root.SubGroups = append(root.SubGroups, &translate.SubGroup{Name: "others", Pods: pods})
			continue
		}
		subGroup := &translate.SubGroup{
			Name:    local(string(subJob.UID)),
			Pods:    pods,
			MinPods: int(subJob.MinAvailable),
		}
		if hard, limit := subJob.IsHardTopologyMode(); hard {
			if err := constrain(subGroup, limit); err != nil {
				return err
			}
		}
		policy.SubGroups = append(policy.SubGroups, subGroup)
	}
	root.MinSubGroups = len(root.SubGroups)
	return nil
}

// requiredSubJobs returns the first of the sub-jobs that each policy lacks for its minimum, which Volcano takes first.
func (s *source) requiredSubJobs(info *api.JobInfo, subJobs []*api.SubJobInfo) map[*api.SubJobInfo]bool {
	lacking, required := maps.Clone(info.MinSubJobs), map[*api.SubJobInfo]bool{}
	for _, subJob := range subJobs {
		if lacking[subJob.GID] > 0 && s.session.SubJobReady(info, subJob) {
			lacking[subJob.GID]--
		}
	}
	for _, subJob := range subJobs {
		if lacking[subJob.GID] > 0 && !s.session.SubJobReady(info, subJob) {
			lacking[subJob.GID]--
			required[subJob] = true
		}
	}
	return required
}

// setTurns orders the pods of a sub-job, which has that rank among all, as Volcano takes them: the minimums of the
// required sub-jobs, then their other pods, and then the rest in the same way.
func setTurns(pods []*translate.Pod, subJob *api.SubJobInfo, isRequired bool, rank, all int) {
	if !isRequired {
		rank += 2 * all
	}
	lacking := int(subJob.MinAvailable - subJob.ReadyTaskNum())
	for _, pod := range pods {
		if pod.Turn = rank; pod.IsPending() {
			if lacking--; lacking < 0 {
				pod.Turn += all
			}
		}
	}
}

func (s *source) podsOf(tasks api.TasksMap) []*translate.Pod {
	var pods []*translate.Pod
	for _, task := range inOrder(tasks, s.session.TaskOrderFn) {
		pod := &translate.Pod{ID: string(task.UID), Role: task.TaskRole}
		switch {
		case api.AllocatedStatus(task.Status) || task.Status == api.Pipelined:
			pod.Node = task.NodeName
		case task.Status == api.Succeeded, task.Status == api.Pending && task.BestEffort:
			pod.Done = true // Volcano counts a best-effort pod as ready, and backfills it
		case task.Status == api.Pending && !task.SchGated:
			pod.Object, pod.Requests, pod.Hint = task.Pod, requests(task), task.Pod.Status.NominatedNodeName
		default:
			continue
		}
		pods = append(pods, pod)
	}
	return pods
}

func inOrder[K ~string, V any](items map[K]V, less func(a, b any) bool) []V {
	var sorted []V
	for _, key := range slices.Sorted(maps.Keys(items)) {
		sorted = append(sorted, items[key])
	}
	sort.SliceStable(sorted, func(i, j int) bool { return less(sorted[i], sorted[j]) })
	return sorted
}

// refusedNodes runs Volcano's predicates for the task, and returns the nodes that fail them. They do not judge
// claims that are planned.
func (s *source) refusedNodes(task *api.TaskInfo, nodes []string) (refused []string, err error) {
	if err := s.prePredicate(task, s.claimsPlanned[task.UID]); err != nil {
		return nil, err
	}
	s.checkingPlan = true
	defer func() { s.checkingPlan = false }()
	for _, node := range nodes {
		if s.session.PredicateForAllocateAction(task, s.session.Nodes[node]) != nil {
			refused = append(refused, node)
		}
	}
	return refused, nil
}
