// Package claims takes the ids of whole devices from a plan to a pod's bind.
//
// A [Ledger] lives as long as a mirror. It publishes the nodes' device inventories, settles the core's
// ledger with the backend that enforces ids, and reserves the devices of a plan. Each pod's part of a
// reservation is a [Claim], which the host prepares as it binds the pod, or rolls back. docs/volcano.md has
// the rules.
//
// Only a Claim is safe for concurrent use.
package claims
