// clang-format off
//go:build !gangfit_installed
//  clang-format on

// This unit has Cluster, the ledger and the checks of input.
#include "lib/cluster.cc"
#include "lib/dump.cc"
#include "lib/ledger/catalog.cc"
#include "lib/ledger/ledger.cc"
#include "lib/ledger/provider.cc"
#include "lib/validate/changes.cc"
#include "lib/validate/gang.cc"
