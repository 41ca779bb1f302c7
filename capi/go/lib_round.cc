// clang-format off
//go:build !gangfit_installed
//  clang-format on

// This unit has rounds.
#include "lib/round.cc"
