//go:build !gangfit_installed

package gangfit

// cgo compiles only the files of this folder, so each .cc file here includes some of lib/ as one unit.

/*
#cgo CPPFLAGS: -I${SRCDIR}/../../include
// These come after CGO_CXXFLAGS, so setting that variable cannot leave the core unoptimised.
#cgo CXXFLAGS: -std=c++20 -O2 -g0 -DNDEBUG
#cgo pkg-config: eigen3 nlohmann_json
*/
import "C"
