package gangfit

// #include "capi/gangfit.h"
import "C"

import (
	"errors"
	"fmt"
)

// Every error of this package is a context's error or matches one of these under [errors.Is].
var (
	// ErrInvalidArgument means malformed input, or input past a limit.
	ErrInvalidArgument = errors.New("gangfit: invalid argument")
	// ErrFailedPrecondition means that the plan does not pass in this session, or that the installed library is too old.
	ErrFailedPrecondition = errors.New("gangfit: failed precondition")
	// ErrAborted means that the cluster has moved on: plan again in a new session.
	ErrAborted = errors.New("gangfit: aborted")
	// ErrResourceExhausted means that memory ran out. Close the cluster or session and start anew.
	ErrResourceExhausted = errors.New("gangfit: resource exhausted")
	// ErrInternal means a bug in gangfit.
	ErrInternal = errors.New("gangfit: internal error")
	// ErrClosed means that the cluster or session is closed, or was never opened.
	ErrClosed = errors.New("gangfit: closed")
)

var errorsByCode = map[C.uint32_t]error{
	C.GANGFIT_INVALID_ARGUMENT:    ErrInvalidArgument,
	C.GANGFIT_FAILED_PRECONDITION: ErrFailedPrecondition,
	C.GANGFIT_ABORTED:             ErrAborted,
	C.GANGFIT_RESOURCE_EXHAUSTED:  ErrResourceExhausted,
}

// takeError converts and frees the result of a call.
func takeError(failure *C.gangfit_error) error {
	if failure == nil {
		return nil
	}
	defer C.gangfit_error_free(failure)
	kind, known := errorsByCode[failure.code]
	if !known {
		kind = ErrInternal
	}
	return fmt.Errorf("%w: %s", kind, C.GoString(failure.message))
}
