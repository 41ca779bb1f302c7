// Package volcano is a Volcano scheduler plugin that places each gang with gangfit.
//
// It works under the stock allocate, gangpreempt and gangreclaim actions, which keep queues, quota,
// predicates and binding.
// docs/volcano.md has its configuration, and cmd/gangfit-volcano is a scheduler that includes it.
package volcano
