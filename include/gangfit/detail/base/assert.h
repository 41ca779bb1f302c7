// Checks of gangfit's own logic. They run in builds that define GANGFIT_CHECKS, which the sanitizer
// and fuzz builds do, and compile to nothing in all others. Bad input is never asserted against: it
// gets an error at the boundary.
#pragma once

#ifdef GANGFIT_CHECKS

#include <cstdio>
#include <cstdlib>

namespace gangfit::detail {

inline constexpr bool kChecksInvariants = true;

[[noreturn]] inline void FailAssertion(const char* condition, const char* file, int line) {
  static_cast<void>(std::fprintf(stderr, "%s:%d: assertion failed: %s\n", file, line, condition));
  std::abort();
}

}  // namespace gangfit::detail

#define GANGFIT_ASSERT(condition) \
  ((condition) ? void() : ::gangfit::detail::FailAssertion(#condition, __FILE__, __LINE__))

#else

namespace gangfit::detail {

inline constexpr bool kChecksInvariants = false;

}  // namespace gangfit::detail

// The condition must still compile, but it is not evaluated.
#define GANGFIT_ASSERT(condition) static_cast<void>(false && (condition))

#endif
