// Package adapter is what the scheduler plugins have in common.
//
// A plugin keeps one [Planner] for the life of its process and opens a [Cycle] in each of its
// host's sessions. It shows the cycle its nodes as a [Source], describes each gang as a [Job], and
// carries out the [Decision]. Only a [Claim] is safe for concurrent use: hosts try one job at a time.
package adapter
