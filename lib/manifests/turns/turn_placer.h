// What every step of one gang's turn needs: its calls on the session, and its kinds of refusal.
#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "gangfit/detail/base/format.h"
#include "gangfit/manifests.h"
#include "lib/manifests/common/sizes.h"
#include "lib/manifests/turns/answer.h"
#include "lib/manifests/turns/turn_state.h"

namespace gangfit::manifests {

// The two ways in which LeaveOpen words a rule that could overturn a verdict.
inline constexpr const char* kFitsBut = "fits, but this is not evaluated";
inline constexpr const char* kMightFit = "does not fit, but might if this were evaluated";

// The placer of one turn. It borrows its arguments. It keeps the first error, so that its callers
// need not pass errors up.
class TurnPlacer {
 public:
  // REQUIRES: the gang has a workload.
  TurnPlacer(const InputGang& gang, TurnState& state) : gang_(&gang), state_(&state) {}

  [[nodiscard]] const Workload& workload() const { return *gang_->workload; }
  [[nodiscard]] std::int32_t priority() const { return gang_->request.gang.priority; }
  [[nodiscard]] TurnState& state() const { return *state_; }
  [[nodiscard]] Session& session() const { return state_->session(); }

  [[nodiscard]] const absl::Status& status() const { return status_; }
  void Note(const absl::Status& status) { status_.Update(status); }

  // After an error it returns undecided plans, which end every loop.
  Plan Place(const GangRequest& request) {
    absl::StatusOr<Plan> plan = session().Place(request.gang, request.options);
    status_.Update(plan.status());
    return plan.ok() ? *std::move(plan) : Plan{name()};
  }

  // Returns a plan whose message is the gang's name and then the predicate.
  [[nodiscard]] Plan Refusal(Verdict verdict, Reason reason, const std::string& predicate) const {
    return {.gang = name(),
            .verdict = verdict,
            .reason = reason,
            .message = detail::Format("{} {}", name(), predicate)};
  }

  // Makes the answer undecided, because of a rule that is not evaluated.
  void LeaveOpen(Answer& answer, const std::string& rule, const std::string& predicate) const {
    const std::int64_t work = answer.plan().work;
    answer.plan() = Refusal(Verdict::kUndecided, Reason::kRuleNotEvaluated,
                            detail::Format("{}: {}", predicate, rule));
    answer.plan().work = work;
    answer.open_rule = rule;
  }

  // Replaces a plan that breaks the rule by one with no pods. That is placed if the gang runs at
  // its minimum, and otherwise undecided.
  void PlaceNoPods(Answer& answer, const std::string& rule) {
    answer.request.options.masks.push_back(NoNode());
    answer.request.gang.preempt = false;
    const bool is_met = LackingPods(answer.request.gang.root, workload(), Size::kMinimum) == 0;
    if (is_met) {
      answer.plan() = Place(answer.request);
      answer.plan().optimal = false;
    } else {
      LeaveOpen(answer, rule, "fits, but no plan was found or ruled out that also keeps this");
    }
  }

 private:
  [[nodiscard]] const std::string& name() const { return gang_->request.gang.root.name; }

  const InputGang* gang_;
  TurnState* state_;
  absl::Status status_;
};

}  // namespace gangfit::manifests
