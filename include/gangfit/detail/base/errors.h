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

// Returns an InvalidArgument error: the input is malformed, whatever the state.
template <class... Args>
absl::Status Invalid(fmt::format_string<Args...> format, Args&&... args) {
  return absl::InvalidArgumentError(Format(format, std::forward<Args>(args)...));
}

// Returns a FailedPrecondition error: the input is well formed, but the state does not allow it.
template <class... Args>
absl::Status Unmet(fmt::format_string<Args...> format, Args&&... args) {
  return absl::FailedPreconditionError(Format(format, std::forward<Args>(args)...));
}

// Returns an Aborted error: the state has changed since the input was made.
template <class... Args>
absl::Status Outdated(fmt::format_string<Args...> format, Args&&... args) {
  return absl::AbortedError(Format(format, std::forward<Args>(args)...));
}

inline absl::Status TooManyNodes(std::int64_t nodes) {
  return Invalid("{} nodes are past the limit of {}", nodes, limits::kNodes);
}

// Returns the message of an error from a nested guarded call, to be quoted in another error. If the
// nested guard caught an exception, the input was not at fault, so this throws again for the outer
// guard to catch.
inline std::string CauseOf(const absl::Status& refusal) {
  if (absl::IsResourceExhausted(refusal)) throw std::bad_alloc();
  if (absl::IsInternal(refusal)) throw std::logic_error("a guarded call has failed");
  return std::string(refusal.message());
}

// Returns the error that reports an exception which a guard has caught and recorded as `code`.
inline absl::Status Failure(absl::StatusCode code) noexcept {
  try {
    return {code, code == absl::StatusCode::kResourceExhausted
                      ? "gangfit ran out of memory"
                      : "gangfit met an unexpected exception; please report it"};
  } catch (const std::bad_alloc&) {
    return {code, ""};  // needs no memory
  }
}

// Returns the result of `work`, or an error if it throws. An exception may leave a change half
// made, so it is recorded in `failure`, and every later call with that `failure` returns the same
// error without running its work.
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

// As above, for work that changes no lasting state.
template <class Work>
auto Guarded(const Work& work) noexcept -> decltype(work()) {
  absl::StatusCode failure = absl::StatusCode::kOk;
  return Guarded(failure, work);
}

}  // namespace gangfit::detail
