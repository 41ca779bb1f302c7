// Package dra plans the ResourceClaims of Kubernetes' dynamic resource allocation together with their gang.
//
// An [Inventory] lives as long as a planner. It shows the devices of the ResourceSlices to the mirror, gives a
// job's pods their claims, and turns the planned ids into allocations. The core knows no CEL, so each distinct
// list of selectors is evaluated here, once for each version of a pool, and becomes an attribute of the devices
// that match it.
//
// The host's own tracker of claims is the record of which devices are taken, because the host allocates the
// claims of all other pods by it. A restart therefore needs no state besides the claims. For a host that does
// not write planned allocations itself, a [Ledger] takes them from a plan to a bind.
//
// While no planned job has a pending claim, a session only lists the slices once, for a metric, and looks for abandoned
// allocations. docs/dra.md has the rules.
//
// Only a [Grant] is safe for concurrent use.
package dra
