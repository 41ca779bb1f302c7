package adapter

import gangfit "github.com/gangfit/gangfit/capi/go"

// An Action is what a plugin does with a job.
type Action int

const (
	// Pass leaves the job to the host, as if the plugin were not there.
	Pass Action = iota
	// Steer has the host put each pod where the placement says.
	Steer
	// Wait keeps the job pending: it is proved not to fit, or its annotations have it wait.
	Wait
	// FallBack leaves the job to the host if that keeps its hard rules, and else keeps it pending.
	FallBack
)

// TooFewPods is the reason to wait while the pods that a minimum needs are missing or gated.
const TooFewPods gangfit.Reason = "TooFewPods"

// UnsupportedPodRequest is the reason to wait while a device policy cannot apply to its pods.
const UnsupportedPodRequest gangfit.Reason = "DeviceTopologyUnsupportedPodRequest"

// InvalidAnnotation is the reason to wait while an annotation of the PodGroup cannot be read, or cannot apply.
const InvalidAnnotation gangfit.Reason = "InvalidAnnotation"

// Repairing is the reason to wait in the session in which a job's own pods are evicted to move.
const Repairing gangfit.Reason = "Repairing"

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
	Placement Placement // to steer by; it may have no new pod
	Victims   []string  // the pods that must go first, by ID
	Reason    gangfit.Reason
	Message   string
}

// An UnsupportedError says what gangfit does not model.
type UnsupportedError string

func (e UnsupportedError) Error() string { return string(e) }

// An InfeasibleError is a proof that a plugin finds while it describes a job.
type InfeasibleError string

func (e InfeasibleError) Error() string { return string(e) }
