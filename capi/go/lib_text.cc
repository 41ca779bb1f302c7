// clang-format off
//go:build !gangfit_installed
//  clang-format on

// This unit has the readers and writers.
#include "lib/links.cc"
#include "lib/plan.cc"
#include "lib/scenario/annotations.cc"
#include "lib/scenario/document.cc"
#include "lib/scenario/encode.cc"
#include "lib/scenario/json_parser.cc"
#include "lib/scenario/json_writer.cc"
#include "lib/scenario/quantity.cc"
#include "lib/scenario/reader.cc"
#include "lib/scenario/result_writer.cc"
#include "lib/scenario/spelling.cc"
#include "lib/scenario/writer.cc"
#include "lib/scenario/writing.cc"
#include "lib/tables.cc"
#include "lib/wire/json.cc"
#include "lib/wire/text.cc"
#include "lib/wire/wire.cc"
