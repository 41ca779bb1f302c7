//go:build !gangfit_installed

// cgo compiles only the files of this folder. This one brings in the core.
#if !defined(__OPTIMIZE__) || !defined(NDEBUG)
#error "the flags in doc.go did not take effect, and the core would be many times slower"
#endif

#include "lib/check.cc"
#include "lib/cluster.cc"
#include "lib/devices/catalog.cc"
#include "lib/devices/ledger.cc"
#include "lib/devices/provider.cc"
#include "lib/links.cc"
#include "lib/overlay.cc"
#include "lib/plan.cc"
#include "lib/session.cc"
#include "lib/tables.cc"
#include "lib/validate_changes.cc"
#include "lib/validate_gang.cc"
