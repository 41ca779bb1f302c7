// Package gangfit says where a whole gang of pods goes on a cluster, and if nowhere, why not.
//
// Keep one [Cluster] for the life of the scheduler and send it what changes. Each cycle, open a
// [Session], call [Session.Place], check the chosen nodes with your own predicates, deny those that
// fail and place again, then [Cluster.Commit] the plan, evict its victims and bind its pods. A scheduler with
// pools and queues calls [Session.RunRound] and [Cluster.CommitRound] in their place. To make room
// without losing a job, [Session.PlanMoves] finds running pods to restart elsewhere.
//
// All methods are safe to call from any goroutine, keep no reference to their arguments, and change
// nothing when they fail. Strings must be valid UTF-8.
//
// Building the package compiles gangfit's C++ core. That needs a C++20 compiler, pkg-config,
// Abseil, Eigen, fmt and nlohmann/json. With the build tag gangfit_installed it compiles no C++, and
// links the libgangfit that pkg-config finds.
package gangfit

// #cgo CPPFLAGS: -I${SRCDIR}/../..
import "C"

import _ "github.com/gangfit/gangfit" // ties the C++ sources to this package
