package gangfit

/*
#include "capi/gangfit.h"

// These take messages by value; encode.go says why.
static const gangfit_error* cluster_commit(gangfit_cluster* cluster, gangfit_gang gang,
                                           gangfit_plan plan, gangfit_text strings,
                                           gangfit_array pod_names, gangfit_place_options options,
                                           const gangfit_commit** commit) {
  return gangfit_cluster_commit(cluster, &gang, &plan, strings, pod_names, &options, commit);
}

static const gangfit_error* pod_to_report(gangfit_gang gang, gangfit_plan plan, gangfit_text pool,
                                          int32_t priority, size_t index, gangfit_text name,
                                          const gangfit_commit** report) {
  return gangfit_pod_to_report(&gang, &plan, pool, priority, index, name, report);
}
*/
import "C"

// A CommittedPod is one new pod of a committed plan.
type CommittedPod struct {
	Pod Pod // as it is to be reported once it is bound; Started is the clock, in nanoseconds
	// The pods that must leave first, by name. They may be victims of another gang. With none, it can be
	// bound now.
	WaitsFor []string
}

// A Commitment is one gang's part of a commit: what the host has to do for it.
type Commitment struct {
	Gang        string
	Reservation ReservationID  // 0 if the plan has no pods
	Pods        []CommittedPod // in the order of the plan, without those that were reported already
	// The pods that the host must now evict. Victims that were leaving already are left out.
	Evictions []Eviction
}

// Commit makes a plan of any verdict take effect, whole or not at all, if it passes [Session.Check] on the
// live state. podNames name plan.Pods, in order, and options are those of [Session.Place].
//
//   - Its pods are reserved, until each is reported or its name is removed.
//   - Its victims count as releasing from now on, and their room is kept for those pods. If the host gives
//     up all the pods, victims that it has not reported as releasing run on.
//   - The gang's Hold becomes that of the plan, less the nodes of those pods.
//   - The gang's minimums, keys, queue, pool and priority are kept until its last pod has gone.
//
// A pod that is reported already counts as it is, unless its node has gone: then it is replaced. One
// reported later, on whichever node, takes the place of its reservation; on the planned node it has the
// planned ids, unless it names others.
//
// It returns [ErrAborted] if the plan no longer passes, or if a name is that of a ledger entry, a releasing
// pod or another member. Plan again in a later session.
func (c *Cluster) Commit(gang Gang, plan Plan, podNames []string, options PlaceOptions) (Commitment, error) {
	e := newEncoder()
	defer e.recycle()
	g, p, names, o := e.gang(&gang), e.plan(&plan), e.nameArray(podNames), e.options(&options)
	var message *C.gangfit_commit
	err := c.call(e.err, func(handle *C.gangfit_cluster) *C.gangfit_error {
		return C.cluster_commit(handle, g, p, e.table(), names, o, &message)
	})
	if err != nil {
		return Commitment{}, err
	}
	commitments, _ := takeCommit(message)
	return commitments[0], nil
}

// CommitRound commits all the plans of a round, or none. setup and gangs are those of [Session.RunRound],
// and podNames name the new pods by gang, in the order of its plan. It also checks each plan's pool and
// fallback, and the limits of its queue. It returns an entry for each gang that got pods, in the order of
// the round.
func (c *Cluster) CommitRound(setup PoolSetup, gangs []GangRequest, round Round, podNames map[string][]string) ([]Commitment, error) {
	input := newRoundInput(&setup, gangs)
	defer input.free()
	plans := make([]C.gangfit_pool_plan, len(round.Gangs))
	for i := range plans {
		plans[i] = input.poolPlan(&round.Gangs[i])
	}
	e := newEncoder()
	defer e.recycle()
	var names []C.gangfit_pod_name
	for gang, pods := range podNames {
		owner := e.str(gang)
		for _, pod := range pods {
			names = append(names, C.gangfit_pod_name{gang: owner, name: e.str(pod)})
		}
	}
	input.fail(e.err)
	var message *C.gangfit_commit
	err := c.call(input.err, func(handle *C.gangfit_cluster) *C.gangfit_error {
		return C.gangfit_cluster_commit_round(handle, input.setup, arrayOf(input.requests), arrayOf(plans),
			e.table(), arrayOf(names), &message)
	})
	if err != nil {
		return nil, err
	}
	commitments, _ := takeCommit(message)
	return commitments, nil
}

// PodToReport returns the Pod to report for plan.Pods[pod] once it is bound. Set its Started, if age is to
// count. For a plan of [Session.Place], pass PoolPlan{Plan: plan, Priority: gang.Priority}, with a Pool if
// it has one. It returns [ErrInvalidArgument] if the plan has no such pod, or the gang no such group. It
// costs by the size of the plan.
func PodToReport(gang Gang, plan PoolPlan, pod int, name string) (Pod, error) {
	e := newEncoder()
	defer e.recycle()
	g, p := e.gang(&gang), e.plan(&plan.Plan)
	poolText, nameText := e.wholeText(plan.Pool), e.wholeText(name)
	if e.err != nil {
		return Pod{}, e.err
	}
	var message *C.gangfit_commit
	if err := takeError(C.pod_to_report(g, p, poolText, C.int32_t(plan.Priority), C.size_t(pod), nameText, &message)); err != nil {
		return Pod{}, err
	}
	_, pods := takeCommit(message)
	return pods[0].Pod, nil
}
