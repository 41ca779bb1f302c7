package planning

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/mirror"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

// A Search is one job, with all that is needed to plan it.
type Search struct {
	Job    *translate.Job
	Mirror *mirror.Mirror // in sync with the host
	Rules  Rules
	Avoid  []string // nodes on which the host did not follow earlier plans

	Budget      int64 // for each plan; 0 picks the core's default
	SharePolicy gangfit.SharePolicy
	// PermanentPods returns [mirror.Mirror.PermanentPods]. It is called only for a goal with HoldUntil.
	PermanentPods func() map[string][]mirror.PodUsage

	Work    prometheus.Observer // gets the work of each plan
	Replans prometheus.Counter  // counts the plans that the host refused
}

// Rules tell a search what a job's annotations, and the holds and keys of other jobs, ask of it.
type Rules interface {
	// Constrain applies the job's annotations to it and returns its constraints. It revokes any earlier admission.
	Constrain(job *translate.Job, topologies []gangfit.Topology) (Constraints, error)
	// Admit opens the held nodes that a plan uses to the job, so that the host's predicates let its pods in.
	Admit(job string, plan *gangfit.Plan)
	// Revoke undoes Admit.
	Revoke(job string)
}

// Constraints are the rules for one search that are not in the job's description.
type Constraints struct {
	ClosedNodes []string       // those that other gangs close to the job where Holds and Neighbours cannot say so
	Holds       []gangfit.Hold // of every gang, the job's own included
	Neighbours  []mirror.Neighbour
	Together    gangfit.Together
	Exclusive   gangfit.Exclusive
	Wait        gangfit.Wait
}

// A Goal says what a search may do. The zero value places the pending pods and evicts nothing.
type Goal struct {
	Offer        *Offer    // unless nil, it may evict these pods
	Repair       bool      // it may move the job's own pods
	HoldUntil    time.Time // unless zero, a job that is not placed chooses nodes to hold until then
	RenewSpares  bool      // it is for a running job's spares, so it needs no pending pod
	UseReleasing bool      // it starts on releasing room, and not on idle room alone
}

// A Result is the outcome of a search.
type Result struct {
	Decision Decision
	// Plan is the core's last answer, which for [Steer] is the one that the host agreed to. It has no
	// verdict if the core gave none.
	Plan gangfit.Plan
	// Request and Options are the last question to the core. Request is nil if none was asked.
	Request *translate.Request
	Options gangfit.PlaceOptions

	overlays []mirror.Overlay // of that question
}

// Run plans the job. Failures are decisions too. The job and the rules' admissions are all that it changes.
//
// The core does not know all of a host's predicates, and running those on every node would cost too much.
// So Run plans, has the host check the planned nodes and victims alone, denies what the host refuses, and
// plans again, a bounded number of times. It does so on idle room, and then on releasing room if that placed no
// pod. On each it tries the readings of the job's [translate.PodRules] in turn, with the job's minimums read
// loosely, and then strictly if the plan misses one. Last, it looks for an equal plan that suits the job's soft
// rules better. The usual cost is one plan and one predicate call for each pod. The end of ctx stops it.
func (s *Search) Run(ctx context.Context, goal Goal) *Result {
	r := &run{Search: s, Result: &Result{}, ctx: ctx, goal: goal, hostRefused: len(s.Avoid) > 0}
	defer func() {
		// A repair's pods do not exist yet, so there is nothing to let in.
		if r.Decision.Action != Steer || goal.Repair {
			s.Rules.Revoke(s.Job.Name)
		}
	}()
	r.Decision = r.decide()
	return r.Result
}

// Dump returns a scenario file that replays the last plan of a result, which must have a Request. The
// mirror must not have been synced since.
func (s *Search) Dump(result *Result) ([]byte, error) {
	return s.Mirror.Dump(result.Request.Gang, result.Options, result.overlays...)
}

// OnePodOn returns the gang and options that place a single pod on a node that the host has chosen. The pod
// tolerates every taint, since only its devices are still in question.
func OnePodOn(node string, pod gangfit.Group) (gangfit.Gang, gangfit.PlaceOptions) {
	pod.Pods, pod.Tolerations = 1, []gangfit.Toleration{{Operator: gangfit.TolerationExists}}
	return gangfit.Gang{Root: pod}, gangfit.PlaceOptions{Masks: []gangfit.NodeMask{{Allow: &[]string{node}}}}
}
