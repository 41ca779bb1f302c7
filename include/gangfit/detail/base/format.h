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

// Returns the text of a format string. fmt 12 deprecates the conversion, which is all that 9 has.
template <class FormatString>
fmt::string_view TextOfFormat(const FormatString& format) {
#if FMT_VERSION >= 100000
  return format.get();
#else
  return format;
#endif
}

template <class... Args>
std::string Format(fmt::format_string<Args...> format, Args&&... args) {
  return FormatErased(TextOfFormat(format), fmt::make_format_args(args...));
}

}  // namespace gangfit::detail
