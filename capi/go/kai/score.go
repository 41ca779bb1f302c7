package kai

import (
	"maps"
	"slices"

	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/pod_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/pod_status"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/api/podgroup_info"
	"github.com/kai-scheduler/KAI-scheduler/pkg/scheduler/framework"
	"k8s.io/apimachinery/pkg/types"

	"github.com/gangfit/gangfit/capi/go/internal/adapter/planning"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

// A scoreRecorder finds the placement scores of the PodGangs that get pods in one session. KAI may drop a plan,
// pipeline it or follow only a part, so nothing is known before the session closes.
type scoreRecorder struct {
	writer *scoreWriter
	jobs   map[*podgroup_info.PodGroupInfo]*plannedPodGang
}

// A plannedPodGang is what a session has tried for one PodGang.
type plannedPodGang struct {
	name  types.NamespacedName
	tried []string            // the IDs of the pending pods that KAI set out to allocate
	plans []planning.Decision // those that have a score
}

// note records a decision on the tasks of a job. It must not be one of a simulation.
func (r *scoreRecorder) note(job *podgroup_info.PodGroupInfo, tasks []*pod_info.PodInfo, decision planning.Decision) {
	name := labelOf(job, podGangLabel)
	if name == "" || decision.Action != planning.Steer && decision.Action != planning.FallBack {
		return
	}
	if r.jobs == nil {
		r.jobs = map[*podgroup_info.PodGroupInfo]*plannedPodGang{}
	}
	gang := r.jobs[job]
	if gang == nil {
		gang = &plannedPodGang{name: types.NamespacedName{Namespace: job.Namespace, Name: name}}
		r.jobs[job] = gang
	}
	for _, task := range tasks {
		gang.tried = append(gang.tried, string(task.UID))
	}
	if decision.Score > 0 {
		gang.plans = append(gang.plans, decision)
	}
}

// publish hands the writer a score for each PodGang that has new pods on nodes.
func (r *scoreRecorder) publish(session *framework.Session) {
	for job, gang := range r.jobs {
		bound := boundPods(job)
		if !slices.ContainsFunc(gang.tried, func(pod string) bool { return bound[pod] != "" }) {
			continue
		}
		// This is KAI's own connection, with its credentials and rate limit. A fake clientset has none.
		if client := session.Cache.KubeClient().Discovery().RESTClient(); client != nil {
			r.writer.write(client, gang.name, gang.scoreOf(bound))
		}
	}
}

// scoreOf returns the score of the plan that has exactly these pods on these nodes, or nil if there is none. A
// plan has the running pods too, so its score is that of the whole gang.
func (g *plannedPodGang) scoreOf(bound translate.Placement) *float64 {
	for _, plan := range g.plans {
		if maps.Equal(plan.Placement, bound) {
			return &plan.Score
		}
	}
	return nil
}

// boundPods returns the nodes of the job's pods that run, or whose bind KAI has asked for.
func boundPods(job *podgroup_info.PodGroupInfo) translate.Placement {
	bound := translate.Placement{}
	for id, task := range job.GetAllPodsMap() {
		if pod_status.AllocatedStatus(task.Status) {
			bound[string(id)] = task.NodeName
		}
	}
	return bound
}
