// Package lifetime keeps the rules that span a host's sessions: holds, spares, repair, waits for locality,
// and the keys that keep gangs together or apart.
//
// A hold is a set of whole nodes kept for one gang. The core only proposes holds. This package decides when
// a job is due one, remembers that [HoldRequest] in a [State], and grants as much of it as quota allows. It
// sends all holds with each search, so a reload of the cluster loses none. A [Cycle] is that state as one
// session sees it. docs/hosts.md and docs/tenants.md have the rules.
package lifetime
