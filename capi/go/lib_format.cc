// clang-format off
//go:build !gangfit_installed
//  clang-format on

// This unit has the formatter of messages.
#include "lib/core/format.cc"
