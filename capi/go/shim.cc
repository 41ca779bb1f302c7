// cgo compiles only the files of this folder. This one brings in the C ABI.
#include "capi/shim/convert.cc"
#include "capi/shim/entry_points.cc"
