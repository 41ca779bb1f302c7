//go:build !gangfit_installed

package gangfit

/*
#cgo CPPFLAGS: -I${SRCDIR}/../../include
// These come after CGO_CXXFLAGS, so setting that variable cannot leave the core unoptimised.
#cgo CXXFLAGS: -std=c++20 -O2 -g1 -DNDEBUG -DFMT_HEADER_ONLY
#cgo pkg-config: eigen3 nlohmann_json
*/
import "C"
