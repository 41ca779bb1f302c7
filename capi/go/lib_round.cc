//go:build !gangfit_installed

// cgo compiles only the files of this folder. This one brings in rounds and advice.
#include "lib/advice.cc"
#include "lib/round.cc"
