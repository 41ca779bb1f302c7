// clang-format off
//go:build !gangfit_installed
//  clang-format on

// This unit has Cluster, the ledger and the checks of input and plans.
#include "lib/check.cc"
#include "lib/check/plan.cc"
#include "lib/cluster.cc"
#include "lib/commit.cc"
#include "lib/dump.cc"
#include "lib/ledger/catalog.cc"
#include "lib/ledger/checked_plan.cc"
#include "lib/ledger/ledger.cc"
#include "lib/ledger/provider.cc"
#include "lib/validate/changes.cc"
#include "lib/validate/gang.cc"
