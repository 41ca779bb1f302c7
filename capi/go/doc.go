// Package gangfit says where a whole gang of pods goes on a cluster, and if nowhere, why not.
//
// Keep one [Cluster] for the life of the scheduler and send it what changes. Each cycle, open a
// [Session], call [Session.Place], check the chosen nodes with your own predicates, deny those that
// fail and place again, then [Cluster.Reserve] the plan and bind its pods.
//
// All methods are safe to call from any goroutine, keep no reference to their arguments, and change
// nothing when they fail. Strings must be valid UTF-8.
//
// Building the package compiles gangfit's C++ core. That needs a C++20 compiler, pkg-config,
// Abseil, Eigen, fmt and nlohmann/json.
package gangfit

/*
#cgo CPPFLAGS: -I${SRCDIR}/../.. -I${SRCDIR}/../../include
// These come after CGO_CXXFLAGS, so setting that variable cannot leave the core unoptimised.
#cgo CXXFLAGS: -std=c++20 -O2 -g1 -DNDEBUG -DFMT_HEADER_ONLY
#cgo pkg-config: eigen3 nlohmann_json
*/
import "C"

import _ "github.com/gangfit/gangfit" // ties the C++ sources to this package
