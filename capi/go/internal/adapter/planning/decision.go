package planning

import (
	"context"
	"errors"
	"fmt"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

// An Action is what a plugin does with a job.
type Action int

const (
	// Pass leaves the job to the host, as if the plugin were not there.
	Pass Action = iota
	// Steer has the host put each pod where the placement says.
	Steer
	// Wait keeps the job pending: it is proved not to fit, its held nodes are not free yet, or its
	// annotations have it wait.
	Wait
	// FallBack leaves the job to the host if that keeps its hard rules, and else keeps it pending.
	FallBack
)

// TooFewPods is the reason to wait while the pods that a minimum needs are missing or gated.
const TooFewPods gangfit.Reason = "TooFewPods"

// UnsupportedPodRequest is the reason to wait while a device policy cannot apply to its pods.
const UnsupportedPodRequest gangfit.Reason = "DeviceTopologyUnsupportedPodRequest"

// ClaimNotReady is the reason to wait while a ResourceClaim that a minimum needs is missing, or cannot be used yet.
const ClaimNotReady gangfit.Reason = "ResourceClaimNotReady"

// InvalidAnnotation is the reason to wait while an annotation of the PodGroup cannot be read, or cannot apply.
const InvalidAnnotation gangfit.Reason = "InvalidAnnotation"

// Repairing is the reason to wait in the session in which a job's own pods are evicted to move.
const Repairing gangfit.Reason = "Repairing"

// Moving is the reason to wait while a job's old pods leave in a move, or while a job that moves for it has no nodes.
const Moving gangfit.Reason = "Moving"

// DisruptionBudget is a further reason to wait: the job has victims, but their budgets do not let them go.
const DisruptionBudget gangfit.Reason = "DisruptionBudget"

// The reasons to fall back, besides gangfit.ReasonPlanningBudgetExceeded.
const (
	// HostRefused means that no plan was found on which the host's predicates agree.
	HostRefused gangfit.Reason = "HostRefused"
	// Unsupported means that the job or the cluster has something that gangfit does not model.
	Unsupported gangfit.Reason = "Unsupported"
	// InvalidGang means that gangfit refused the job, as for an unknown topology.
	InvalidGang gangfit.Reason = "InvalidGang"
	// InternalError means a fault in gangfit, or that memory ran out.
	InternalError gangfit.Reason = "InternalError"
)

// A Decision is the answer for one job.
type Decision struct {
	Action    Action
	Placement translate.Placement      // with Steer; it may have no new pod
	Devices   translate.ClaimedDevices // of the placement's new pods
	Victims   []string                 // the pods that must go first, by ID
	Score     float64                  // of a new plan, as in [gangfit.Plan]; 0 if an earlier plan is reused
	Reason    gangfit.Reason
	Message   string
}

// Err returns a refusal in the words that workloads see.
func (d Decision) Err() error { return fmt.Errorf("%s: %s", d.Reason, d.Message) }

// Failure returns the decision for a job that could not be planned because of err. For nil it is [Pass].
func Failure(err error) Decision {
	if err == nil {
		return Decision{}
	}
	decision := Decision{Action: FallBack, Reason: InternalError, Message: err.Error()}
	var wait translate.WaitError
	switch {
	case errors.As(err, &wait):
		decision.Action, decision.Reason = Wait, wait.Reason
	case errors.As(err, new(translate.InfeasibleError)):
		decision.Action, decision.Reason = Wait, gangfit.ReasonNoDomainFits
	case errors.As(err, new(translate.AnnotationError)):
		decision.Action, decision.Reason = Wait, InvalidAnnotation
	case errors.As(err, new(translate.UnsupportedError)):
		decision.Reason = Unsupported
	case errors.Is(err, gangfit.ErrInvalidArgument):
		decision.Reason = InvalidGang
	case errors.Is(err, context.DeadlineExceeded):
		decision.Reason, decision.Message = gangfit.ReasonPlanningBudgetExceeded, "the search timed out"
	}
	return decision
}
