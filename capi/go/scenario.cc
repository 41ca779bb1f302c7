// cgo compiles only the files of this folder. This one brings in the JSON reader and writer.
#include "lib/scenario/annotations.cc"
#include "lib/scenario/document.cc"
#include "lib/scenario/json_parser.cc"
#include "lib/scenario/quantity.cc"
#include "lib/scenario/reader.cc"
#include "lib/scenario/writer.cc"
