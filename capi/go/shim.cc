// clang-format off
//go:build !gangfit_installed
//  clang-format on

// This unit has the C ABI.
#include "capi/shim/changes.cc"
#include "capi/shim/commit.cc"
#include "capi/shim/entry_points.cc"
#include "capi/shim/gang.cc"
#include "capi/shim/moves.cc"
#include "capi/shim/plan.cc"
#include "capi/shim/round.cc"
