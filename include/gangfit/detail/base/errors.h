// The errors of the core, and the guard that keeps exceptions from leaving it.
#pragma once

#include <cstdint>
#include <new>
#include <stdexcept>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "gangfit/detail/base/format.h"
#include "gangfit/limits.h"

namespace gangfit::detail {

template <class... Args>
absl::Status Invalid(fmt::format_string<Args...> format, Args&&... args) {
  return absl::InvalidArgumentError(Format(format, std::forward<Args>(args)...));
}

template <class... Args>
absl::Status Unmet(fmt::format_string<Args...> format, Args&&... args) {
  return absl::FailedPreconditionError(Format(format, std::forward<Args>(args)...));
}

template <class... Args>
absl::Status Outdated(fmt::format_string<Args...> format, Args&&... args) {
  return absl::AbortedError(Format(format, std::forward<Args>(args)...));
}

inline absl::Status TooManyNodes(std::int64_t nodes) {
  return Invalid("{} nodes are past the limit of {}", nodes, limits::kNodes);
}

// The words of a guarded call's refusal, for one of the caller's own. What its guard caught is no
// fault of the input, so that goes on to the caller's.
inline std::string CauseOf(const absl::Status& refusal) {
  if (absl::IsResourceExhausted(refusal)) throw std::bad_alloc();
  if (absl::IsInternal(refusal)) throw std::logic_error("a guarded call has failed");
  return std::string(refusal.message());
}

// `code` is that of an exception which the guard has caught.
inline absl::Status Failure(absl::StatusCode code) noexcept {
  try {
    return {code, code == absl::StatusCode::kResourceExhausted
                      ? "gangfit ran out of memory"
                      : "gangfit met an unexpected exception; please report it"};
  } catch (const std::bad_alloc&) {
    return {code, ""};  // needs no memory
  }
}

// An exception may leave a change half made. So once `failure` is set, it is all that comes back.
template <class Work>
auto Guarded(absl::StatusCode& failure, const Work& work) noexcept -> decltype(work()) {
  try {
    if (failure == absl::StatusCode::kOk) return work();
  } catch (const std::bad_alloc&) {
    failure = absl::StatusCode::kResourceExhausted;
  } catch (...) {
    failure = absl::StatusCode::kInternal;
  }
  return Failure(failure);
}

// For work that has no state to leave behind.
template <class Work>
auto Guarded(const Work& work) noexcept -> decltype(work()) {
  absl::StatusCode failure = absl::StatusCode::kOk;
  return Guarded(failure, work);
}

}  // namespace gangfit::detail
