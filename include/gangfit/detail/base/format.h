// fmt::format, compiled once. As fmt is used without its library, each file that called fmt::format
// itself would spend seconds on a copy of the formatter.
#pragma once

#ifndef FMT_HEADER_ONLY
#define FMT_ASSERT(condition, message) static_cast<void>(0)  // its handler is in fmt's library
#endif
#include <fmt/core.h>

#include <string>

namespace gangfit::detail {

// The part of Format that does not depend on the types of its arguments.
std::string FormatErased(fmt::string_view format, fmt::format_args args);

template <class... Args>
std::string Format(fmt::format_string<Args...> format, Args&&... args) {
#if FMT_VERSION >= 100000  // fmt 12 deprecates the conversion, and fmt 9 has nothing else
  return FormatErased(format.get(), fmt::make_format_args(args...));
#else
  return FormatErased(format, fmt::make_format_args(args...));
#endif
}

}  // namespace gangfit::detail
