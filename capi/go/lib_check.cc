// clang-format off
//go:build !gangfit_installed
//  clang-format on

// This unit has the checks of plans and rounds, and advice.
#include "lib/advice.cc"
#include "lib/check.cc"
#include "lib/check/plan.cc"
#include "lib/commit.cc"
#include "lib/ledger/checked_plan.cc"
