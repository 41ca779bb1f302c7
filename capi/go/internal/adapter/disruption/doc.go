// Package disruption keeps evictions within PodDisruptionBudgets, and sees each one through to its end.
//
// Both hosts evict by deleting a pod, which no budget stops, and neither repeats a delete that fails. A
// [Watcher] follows the budgets, [Evictions] remembers the pods that have been told to go, and [Budgets] is
// what the two leave for one session. [CheckControllers] tells whether a workload outlives an eviction of its own
// pods. docs/hosts.md has the rules.
package disruption
