package volcano

import (
	"volcano.sh/volcano/pkg/scheduler/api"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/planning"
)

// A hard device policy is kept at three gates: before Volcano filters nodes
// for a pod, when it allocates the pod, and when it binds it. The first spares victims and time, the
// second keeps a gang whole, and the last cannot be passed by any action or configuration.

var errUnplanned = planning.Decision{Reason: gangfit.ReasonAssignmentNotEnforceable,
	Message: "a pod with a hard device policy goes only where gangfit has planned it"}.Err()

// readPolicies reads the device policy of every job that has pending pods.
func (p *plugin) readPolicies() {
	p.source.rules = map[api.JobID]*deviceRules{}
	for id, job := range p.session.Jobs {
		if len(job.TaskStatusIndex[api.Pending]) == 0 {
			continue
		}
		if rules := readDeviceRules(job, p.cycle.DeviceResources(), p.claims); rules != nil {
			if err := p.cycle.WhyOff(); err != nil && rules.refusal.Reason == gangfit.ReasonDeviceDataNotReady {
				rules.refusal.Message = err.Error() + "; " + rules.refusal.Message
			}
			p.source.rules[id] = rules
		}
	}
}

// enforcedRules returns the job's device rules, or nil in shadow mode and outside the plugin's queues.
func (p *plugin) enforcedRules(id api.JobID) *deviceRules {
	rules := p.source.rules[id]
	if rules == nil || !p.cycle.Enforces(queueAndAncestors(p.session, p.session.Jobs[id].Queue)...) {
		return nil
	}
	return rules
}

// checkDevicePolicy refuses a pod with a hard device policy anywhere but on its planned node. With an empty
// node, it only requires that the pod has a plan.
func (p *plugin) checkDevicePolicy(task *api.TaskInfo, node string) error {
	rules := p.enforcedRules(task.Job)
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
