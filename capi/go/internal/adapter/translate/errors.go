package translate

import "fmt"

// An UnsupportedError says what a job or cluster has that gangfit does not model. The job falls back.
type UnsupportedError string

func (e UnsupportedError) Error() string { return string(e) }

// An InfeasibleError is a proof that a job cannot fit, which a plugin found while describing it. The job
// stays pending.
type InfeasibleError string

func (e InfeasibleError) Error() string { return string(e) }

// An AnnotationError names an annotation that cannot be read or cannot apply. The job stays pending.
type AnnotationError struct {
	key   string
	cause error
}

func (e AnnotationError) Error() string { return fmt.Sprintf("annotation %s: %v", e.key, e.cause) }
