// Package mirror keeps the core's cluster equal to a host's state.
//
// The core knows only nodes and pods, and sending it every pod in every session would cost too much. So
// the mirror sends stand-in pods, called records here. No other package makes a [gangfit.Pod].
//
// These records stay in the cluster:
//   - two totals for each node, one of the pods that stay and one of those that are leaving;
//   - one for each [DevicePod], which the totals leave out;
//   - one for each [Tenant] of a shared device.
//
// The others are in an [Overlay], which only one search sees: the members of a gang, candidates for
// eviction, permanent pods and the pods of a [Neighbour]. A record of a pod that the totals count either
// requests nothing or has its requests taken out of the totals, so no room is counted twice.
//
// For the rules between pods, a search may also have the cluster get a topology for a label, and every node a
// made-up resource. Those stay, and bind no other search.
//
// Nothing here is safe for concurrent use.
package mirror
