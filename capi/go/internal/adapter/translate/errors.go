package translate

import (
	"fmt"

	gangfit "github.com/gangfit/gangfit/capi/go"
)

// An UnsupportedError says what a job or cluster has that gangfit does not model. The job falls back.
type UnsupportedError string

func (e UnsupportedError) Error() string { return string(e) }

// An InfeasibleError is a proof that a job cannot fit, which a plugin found while describing it. The job
// stays pending.
type InfeasibleError string

func (e InfeasibleError) Error() string { return string(e) }

// A WaitError says why a job cannot be planned yet. The job stays pending.
type WaitError struct {
	Reason  gangfit.Reason
	Message string
}

func (e WaitError) Error() string { return e.Message }

// An AnnotationError names an annotation that cannot be read or cannot apply. The job stays pending.
type AnnotationError struct {
	key   string
	cause error
}

func (e AnnotationError) Error() string { return fmt.Sprintf("annotation %s: %v", e.key, e.cause) }
