// clang-format off
//go:build !gangfit_installed
//  clang-format on

// This unit has rounds and advice.
#include "lib/advice.cc"
#include "lib/round.cc"
