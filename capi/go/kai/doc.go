// Package kai is a KAI Scheduler plugin that places each gang with gangfit.
//
// It takes the place of the stock topology plugin, in allocation and in the simulations of preempt,
// reclaim and consolidation, and proposes victims. KAI keeps queues, quota, predicates and binding.
// docs/kai.md has its configuration, and cmd/gangfit-kai is a scheduler that includes it.
package kai
