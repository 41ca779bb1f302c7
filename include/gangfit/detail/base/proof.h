// What a series of searches has established.
#pragma once

#include <cstdint>

#include "gangfit/detail/base/work_budget.h"

namespace gangfit::detail {

// Whether a search ruled out every better answer, or with no answer every answer, and if not, why
// not. A claim that rests on several searches is proved only if each of them is, which is what `&`
// gives.
class Proof {
 public:
  enum class Gap : std::uint8_t {
    kNone,
    kInexactStep,  // a step with a limit of its own gave up, such as packing a node's devices
    kOutOfReach,   // some victims could go only with their gangs; see out_of_reach.h
    kBudget,
    kDeadline,
    kCancelled,
    kTooManyShapes,  // the gang was not searched at all
  };

  // The proof of no search at all, which leaves any other as it is.
  Proof() = default;
  explicit Proof(Gap gap) : gap_(gap) {}

  // Returns the proof of a search that ran on `budget`.
  static Proof Of(bool is_proved, const WorkBudget& budget) {
    if (is_proved) return {};
    switch (budget.stop()) {
      case Stop::kBudget:
        return Proof(Gap::kBudget);
      case Stop::kDeadline:
        return Proof(Gap::kDeadline);
      case Stop::kCancelled:
        return Proof(Gap::kCancelled);
      case Stop::kNone:
        break;
    }
    return Proof(Gap::kInexactStep);
  }

  [[nodiscard]] bool is_complete() const { return gap_ == Gap::kNone; }
  // Whether the host stopped a search, so that no other should begin.
  [[nodiscard]] bool was_interrupted() const {
    return gap_ == Gap::kDeadline || gap_ == Gap::kCancelled;
  }
  [[nodiscard]] Gap gap() const { return gap_; }

  // Of two gaps, the one that is listed later is kept.
  friend Proof operator&(Proof a, Proof b) { return a.gap_ < b.gap_ ? b : a; }
  Proof& operator&=(Proof other) { return *this = *this & other; }

 private:
  Gap gap_ = Gap::kNone;
};

// Returns the start of a sentence that says why a search stopped.
inline const char* Describe(Proof::Gap gap) {
  switch (gap) {
    case Proof::Gap::kCancelled:
      return "the search was cancelled";
    case Proof::Gap::kDeadline:
      return "the deadline passed";
    case Proof::Gap::kInexactStep:
      return "a step of the search, such as packing a node's devices, took too long";
    case Proof::Gap::kOutOfReach:
      return "the search, which does not try every use of borrowers' room in other pools, ended";
    default:
      return "the budget ran out";
  }
}

}  // namespace gangfit::detail
