// clang-format off
//go:build !gangfit_installed
//  clang-format on

// This unit has FindRoom, the search for victims and Place.
#include "lib/core/find_room.cc"
#include "lib/core/place.cc"
#include "lib/core/preemptor.cc"
#include "lib/place.cc"
