//go:build !gangfit_installed

// cgo compiles only the files of this folder. This one brings in the C ABI.
#include "capi/shim/changes.cc"
#include "capi/shim/entry_points.cc"
#include "capi/shim/gang.cc"
#include "capi/shim/plan.cc"
