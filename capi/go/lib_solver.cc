//go:build !gangfit_installed

// cgo compiles only the files of this folder. This one brings in the solver.
#if !defined(__OPTIMIZE__) || !defined(NDEBUG)
#error "the flags in build_sources.go did not take effect, and the core would be many times slower"
#endif

#include "lib/core/explain_infeasible.cc"
#include "lib/core/name_placement.cc"
#include "lib/core/solve.cc"
