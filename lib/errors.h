// The errors of the core, and the guard that keeps exceptions from leaving it.
#pragma once

#include <fmt/format.h>

#include <exception>
#include <new>
#include <utility>

#include "absl/status/status.h"

namespace gangfit::detail {

template <class... Args>
absl::Status Invalid(fmt::format_string<Args...> format, Args&&... args) {
  return absl::InvalidArgumentError(fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
absl::Status Unmet(fmt::format_string<Args...> format, Args&&... args) {
  return absl::FailedPreconditionError(fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
absl::Status Outdated(fmt::format_string<Args...> format, Args&&... args) {
  return absl::AbortedError(fmt::format(format, std::forward<Args>(args)...));
}

inline absl::Status OutOfMemory() noexcept {
  try {
    return absl::ResourceExhaustedError(
        "gangfit ran out of memory; this object is no longer usable");
  } catch (const std::bad_alloc&) {
    return absl::ResourceExhaustedError("");  // needs no memory
  }
}

// Only allocation throws, and it may leave a change half made. So `broken` stays set for good.
template <class Work>
auto Guarded(bool& broken, const Work& work) noexcept -> decltype(work()) {
  try {
    if (!broken) return work();
  } catch (const std::exception&) {
    broken = true;
  }
  return OutOfMemory();
}

}  // namespace gangfit::detail
