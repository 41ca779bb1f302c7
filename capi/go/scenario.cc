//go:build !gangfit_installed

// cgo compiles only the files of this folder. This one brings in the readers and writers.
#include "lib/scenario/annotations.cc"
#include "lib/scenario/document.cc"
#include "lib/scenario/json_parser.cc"
#include "lib/scenario/quantity.cc"
#include "lib/scenario/reader.cc"
#include "lib/scenario/result_writer.cc"
#include "lib/scenario/writer.cc"
#include "lib/wire/wire.cc"
