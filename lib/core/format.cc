#include "gangfit/detail/base/format.h"

#include <fmt/format.h>

namespace gangfit::detail {

std::string FormatErased(fmt::string_view format, fmt::format_args args) {
  return fmt::vformat(format, args);
}

}  // namespace gangfit::detail
