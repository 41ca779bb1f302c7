// The one file of the library that has fmt's code, so it is compiled on its own.
#ifndef FMT_HEADER_ONLY
#define FMT_HEADER_ONLY
#endif

#include "gangfit/detail/base/format.h"

#include <fmt/format.h>

namespace gangfit::detail {

std::string FormatErased(fmt::string_view format, fmt::format_args args) {
  return fmt::vformat(format, args);
}

}  // namespace gangfit::detail
