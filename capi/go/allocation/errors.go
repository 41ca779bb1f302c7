package allocation

import (
	"errors"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

var (
	// ErrConflict means that a device or pod is taken, or no longer usable: plan again.
	ErrConflict = errors.New("allocation: conflict")
	// ErrNotFound means that the reservation does not have the pod, or no longer does.
	ErrNotFound = errors.New("allocation: claim not found")

	errUnenforced = errors.New("allocation: no backend that enforces exact ids has recovered")
)

// The reasons that go with the errors.
const (
	ReservationConflict gangfit.Reason = "DeviceTopologyReservationConflict"
	ClaimNotFound       gangfit.Reason = "DeviceTopologyClaimNotFound"
)

// ReasonOf returns what to tell a workload of an [Allocator]'s error, whose own text may have device
// ids. Any error but the two above is [gangfit.ReasonAssignmentNotEnforceable], and nil has no reason.
func ReasonOf(err error) gangfit.Reason {
	switch {
	case err == nil:
		return ""
	case errors.Is(err, ErrConflict):
		return ReservationConflict
	case errors.Is(err, ErrNotFound):
		return ClaimNotFound
	default:
		return gangfit.ReasonAssignmentNotEnforceable
	}
}

func firstError(errs ...error) error {
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return nil
}
