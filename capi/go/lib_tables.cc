// clang-format off
//go:build !gangfit_installed
//  clang-format on
// This unit has the solver's recurrence.
#include "lib/core/device_claims.cc"
#include "lib/core/recurrence.cc"
