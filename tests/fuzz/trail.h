// What one run of a target was answered, so that two runs can be compared.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <string_view>

#include "absl/status/status.h"

namespace gangfit::fuzz {

inline void Expect(bool holds, const char* promise, std::string_view detail = "") {
  if (holds) return;
  std::fprintf(stderr, "broken promise: %s\n%.*s\n", promise, static_cast<int>(detail.size()),
               detail.data());
  std::abort();
}

inline std::string_view MessageOf(const absl::Status& status) {
  return {status.message().data(), status.message().size()};
}

// It never allocates. It ends where memory first runs out, as later answers may then differ.
class Trail {
 public:
  explicit Trail(bool may_run_out = false) : may_run_out_(may_run_out) {}

  void Note(std::string_view answer) {
    if (!has_run_out_ && size_ < hashes_.size())
      hashes_.at(size_++) = std::hash<std::string_view>()(answer);
  }

  // Returns whether it is OK.
  bool Note(const absl::Status& status) {
    Expect(!absl::IsInternal(status), "no input is an internal error", MessageOf(status));
    if (absl::IsResourceExhausted(status)) RunOut();
    Note(MessageOf(status));
    return status.ok();
  }

  // For a call that only a lack of memory may fail.
  bool NoteSuccess(const absl::Status& status, const char* promise) {
    Expect(status.ok() || absl::IsResourceExhausted(status), promise, MessageOf(status));
    return Note(status);
  }

  void RunOut() {
    Expect(may_run_out_, "memory runs out only if an allocation fails");
    has_run_out_ = true;
  }

  void CountPlan() { ++plans_; }
  void CountSteps(std::size_t steps) { steps_ += steps; }

  [[nodiscard]] bool has_run_out() const { return has_run_out_; }
  [[nodiscard]] std::size_t plans() const { return plans_; }  // that were placed and checked
  [[nodiscard]] std::size_t steps() const { return steps_; }  // of move plans

  [[nodiscard]] bool Follows(const Trail& whole) const {
    return (has_run_out_ || size_ == whole.size_) &&
           std::equal(hashes_.begin(), hashes_.begin() + size_, whole.hashes_.begin());
  }

 private:
  std::array<std::size_t, 512> hashes_{};
  std::size_t size_ = 0;
  std::size_t plans_ = 0;
  std::size_t steps_ = 0;
  bool may_run_out_;
  bool has_run_out_ = false;
};

}  // namespace gangfit::fuzz
