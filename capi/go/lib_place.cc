//go:build !gangfit_installed

// cgo compiles only the files of this folder. This one brings in FindRoom, the search for victims and Place.
#include "lib/core/find_room.cc"
#include "lib/core/place.cc"
#include "lib/core/preemptor.cc"
#include "lib/place.cc"
