package volcano

import (
	"volcano.sh/apis/pkg/apis/scheduling"
	"volcano.sh/volcano/pkg/scheduler/api"
	"volcano.sh/volcano/pkg/scheduler/framework"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/planning"
)

// A hard device policy is kept at three gates: before Volcano filters nodes
// for a pod, when it allocates the pod, and when it binds it. The first spares victims and time, the
// second keeps a gang whole, and the last cannot be passed by any action or configuration.

var errUnplanned = planning.Decision{Reason: gangfit.ReasonAssignmentNotEnforceable,
	Message: "a pod with a hard device policy goes only where gangfit has planned it"}.Err()

// readPolicies covers the jobs that have pending pods.
func (p *plugin) readPolicies() {
	p.source.rules = map[api.JobID]*deviceRules{}
	for id, job := range p.session.Jobs {
		if len(job.TaskStatusIndex[api.Pending]) == 0 {
			continue
		}
		if rules := readDeviceRules(job, p.cycle.DeviceResources()); rules != nil {
			p.source.rules[id] = rules
		}
	}
}

// guarded returns the job's rules, unless it is in shadow mode or another's queue.
func (p *plugin) guarded(id api.JobID) *deviceRules {
	rules := p.source.rules[id]
	if rules == nil || !p.cycle.Enforces(queueAndAncestors(p.session, p.session.Jobs[id].Queue)...) {
		return nil
	}
	return rules
}

// check refuses a hard pod anywhere but on its planned node. With no node, it asks only for a plan.
func (p *plugin) check(task *api.TaskInfo, node string) error {
	rules := p.guarded(task.Job)
	if !rules.isHard(task.UID) {
		return nil
	}
	if rules.refused() {
		return rules.refusal.Err()
	}
	if planned := p.attempt.nodeOf(task); planned == "" || node != "" && node != planned {
		return errUnplanned
	}
	return nil
}

// route has the allocate action ask for HyperNodes for every job with device rules, shares or annotations.
// It does so only for a job with a hard limit or a sub-group policy, so the others get a limit
// that all nodes meet, on the session's copy and until undo.
func (p *plugin) route() (undo func()) {
	p.source.routed = map[api.JobID]*scheduling.NetworkTopologySpec{}
	for id, job := range p.session.Jobs {
		// While the HyperNodes are not ready, Volcano would pass over the job altogether.
		if p.guarded(id) == nil && !p.plansShares(job) && !p.plansTerms(job) ||
			job.ContainsHardTopology() || job.ContainsSubJobPolicy() || !p.session.HyperNodesReadyToSchedule {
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
