// Package planning searches for one job's plan until the host agrees with it, and states the outcome as a
// [Decision].
//
// Placement, eviction, repair and the choice of nodes to hold are all one [Search] with a different [Goal].
// A search changes neither the cluster nor the host.
package planning
