//go:build !gangfit_installed

// cgo compiles only the files of this folder. This one brings in the fit index and the compiling of gangs.
#include "lib/core/capacity_measures.cc"
#include "lib/core/compile.cc"
#include "lib/core/device_search.cc"
#include "lib/core/fit_index.cc"
#include "lib/core/problem.cc"
