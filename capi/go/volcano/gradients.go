package volcano

import (
	"volcano.sh/apis/pkg/apis/scheduling"
	"volcano.sh/volcano/pkg/scheduler/api"
	"volcano.sh/volcano/pkg/scheduler/framework"

	"github.com/gangfit/gangfit/capi/go/internal/adapter/planning"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

// gradients are Volcano's name for the HyperNodes in which it may place a job, in the order in which to try
// them.
type gradients = [][]*api.HyperNodeInfo

// jobGradients decides on a job just before Volcano tries it, and so in Volcano's fair-share order. It
// returns the HyperNode around the plan, Volcano's own answer for a job that is left to it, or nothing to
// keep the job pending. In a gang eviction it evicts for the job instead.
func (p *plugin) jobGradients(job *api.JobInfo, root *api.HyperNodeInfo, purpose api.SearchPurpose) gradients {
	p.endAttempt()
	volcanosGradients := func() gradients {
		if _, routed := p.source.routed[job.UID]; routed {
			return gradients{{root}}
		}
		return askOtherPlugins(p.session, func() gradients { return p.session.HyperNodeGradientForJobFn(job, root, purpose) })
	}
	rules := p.enforcedRules(job.UID)
	if rules.refused() {
		p.cycle.ReportRefusal(string(job.UID), rules.refusal)
		job.JobFitErrors = rules.refusal.Err().Error()
		return nil
	}
	// Only Volcano's own attempt lifts its gates. The guard keeps that from placing a hard pod.
	needsPlan := rules.anyHard(job.TaskStatusIndex[api.Pending]) && (purpose != api.PurposeAllocate || !awaitsAdmission(job))
	_, requiresPlan := p.cycle.Lifetime.RequiresPlan(string(job.UID))
	if !p.cycle.Handles(queueAndAncestors(p.session, job.Queue)...) {
		return volcanosGradients()
	}
	decision := planning.Decision{Action: planning.FallBack}
	if purpose == api.PurposeAllocate {
		var described *translate.Job
		decision = p.cycle.Decide(string(job.UID), func() (_ *translate.Job, err error) {
			if requiresPlan && hasBestEffortPod(job) {
				return nil, translate.UnsupportedError("together and exclusive cannot bind a pod that requests nothing")
			}
			described, err = p.source.describe(job)
			return described, err
		})
		// Volcano does not count devices, so it would bind the pods at once.
		if decision.Action == planning.Steer && !p.cycle.ClaimedDevicesAreFree(described, decision) {
			decision = awaitsDevices
		}
	} else if p.evictor != nil && !needsPlan {
		if decision.Action = p.evictFor(job); decision.Action == planning.Steer || decision.Action == planning.Wait || requiresPlan {
			return emptyHyperNode
		}
	} else if p.cycle.Config.Shadow {
		decision.Action = planning.Pass
	}
	needsPlan = needsPlan || requiresPlan && (purpose != api.PurposeAllocate || !awaitsAdmission(job))
	switch {
	case decision.Action == planning.Pass,
		decision.Action == planning.FallBack && !needsPlan && hostKeepsRules(p.session, job):
		return volcanosGradients()
	case decision.Action == planning.Steer:
		p.attempt = newAttempt(job, decision, p.source.tree)
		return p.attempt.jobGradients()
	case decision.Reason != "":
		// The gang plugin puts this in the PodGroup's condition, its events and those of its pods.
		job.JobFitErrors = decision.Err().Error()
	}
	return nil
}

// subJobGradients returns the HyperNode around a sub-job's planned pods, or Volcano's own answer if its job
// is not being steered.
func (p *plugin) subJobGradients(subJob *api.SubJobInfo, within *api.HyperNodeInfo, purpose api.SearchPurpose) gradients {
	if p.attempt != nil && p.attempt.job.UID == subJob.Job && purpose == api.PurposeAllocate {
		return p.attempt.subJobGradients(subJob)
	}
	return askOtherPlugins(p.session, func() gradients { return p.session.HyperNodeGradientForSubJobFn(subJob, within, purpose) })
}

// needsRouting reports whether the job has device rules, shares or annotations that the plugin plans.
func (p *plugin) needsRouting(job *api.JobInfo) bool {
	return p.enforcedRules(job.UID) != nil || p.plansShares(job) || p.plansAnnotations(job)
}

// routeThroughGradients makes the allocate action ask for the gradients of every job with device rules,
// shares or annotations. By itself it asks only for a job with a hard limit or a sub-group policy, so the
// others get a limit that all nodes meet, on the session's copy and until undo.
func (p *plugin) routeThroughGradients() (undo func()) {
	p.source.routed = map[api.JobID]*scheduling.NetworkTopologySpec{}
	for id, job := range p.session.Jobs {
		// While the HyperNodes are not ready, Volcano would pass over the job altogether.
		if !p.needsRouting(job) || job.ContainsHardTopology() || job.ContainsSubJobPolicy() || !p.session.HyperNodesReadyToSchedule {
			continue
		}
		p.source.routed[id] = job.NetworkTopology
		job.NetworkTopology = &scheduling.NetworkTopologySpec{Mode: scheduling.HardNetworkTopologyMode,
			HighestTierAllowed: new(p.session.HyperNodes[framework.ClusterTopHyperNode].Tier())}
	}
	return func() {
		for id, own := range p.source.routed {
			p.session.Jobs[id].NetworkTopology = own
		}
		p.source.routed = nil
	}
}
