// go:build !gangfit_installed

// cgo compiles only the files of this folder. This one brings in the core.
#if !defined(__OPTIMIZE__) || !defined(NDEBUG)
#error "the flags in doc.go did not take effect, and the core would be many times slower"
#endif

#include "lib/check/plan.cc"
#include "lib/cluster.cc"
#include "lib/core/overlay.cc"
#include "lib/ledger/catalog.cc"
#include "lib/ledger/ledger.cc"
#include "lib/ledger/provider.cc"
#include "lib/links.cc"
#include "lib/plan.cc"
#include "lib/session.cc"
#include "lib/tables.cc"
#include "lib/validate/changes.cc"
#include "lib/validate/gang.cc"
