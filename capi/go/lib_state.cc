// clang-format off
//go:build !gangfit_installed
//  clang-format on

// This unit has a cluster's state and its fit index.
#include "lib/core/budget_book.cc"
#include "lib/core/convert.cc"
#include "lib/core/devices.cc"
#include "lib/core/domain_tree.cc"
#include "lib/core/fit_index.cc"
#include "lib/core/gang_book.cc"
#include "lib/core/group_path.cc"
#include "lib/core/invariants.cc"
#include "lib/core/lent_room.cc"
#include "lib/core/node_filter.cc"
#include "lib/core/overlay.cc"
#include "lib/core/packed_labels.cc"
#include "lib/core/replica.cc"
#include "lib/core/residents.cc"
#include "lib/core/room.cc"
#include "lib/core/sharing.cc"
#include "lib/core/sort.cc"
#include "lib/core/state.cc"
#include "lib/session.cc"
