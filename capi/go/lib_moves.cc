// clang-format off
//go:build !gangfit_installed
//  clang-format on

// This unit has the planner of moves.
#include "lib/moves.cc"
