// clang-format off
//go:build !gangfit_installed
//  clang-format on

// This unit has the solver, and the searches within a node's devices.
#if !defined(__OPTIMIZE__) || !defined(NDEBUG)
#error "the flags in build_sources.go did not take effect, and the core would be many times slower"
#endif

#include "lib/core/capacity_measures.cc"
#include "lib/core/compile.cc"
#include "lib/core/device_search.cc"
#include "lib/core/explain_infeasible.cc"
#include "lib/core/name_placement.cc"
#include "lib/core/problem.cc"
#include "lib/core/solve.cc"
