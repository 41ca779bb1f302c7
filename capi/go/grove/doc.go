// Package grove turns Grove's objects into gangfit's, and a plan back into Grove's terms.
//
// Grove picks no nodes: on a cluster its gangs reach gangfit through the KAI plugin. This package is
// for what runs beside it, such as a webhook, a check that a workload will fit, or a controller that
// fills in placementScore. docs/grove.md says what each field becomes.
//
// No function contacts a cluster or changes its arguments, so all are safe for concurrent use. An
// error matches [ErrIncomplete], or else [gangfit.ErrInvalidArgument].
package grove
