#include "lib/manifests/moves/move_remedy.h"

#include <algorithm>
#include <cstdint>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "gangfit/detail/base/format.h"
#include "gangfit/detail/base/phrases.h"
#include "lib/manifests/moves/move_search.h"

namespace gangfit::manifests {
namespace {

constexpr int kMostMoveRemedies = 10;

// Returns whether the gang is one leaf of new pods, with no more to it than AreLikeReplicas
// compares.
bool IsPlainLeaf(const InputGang& gang) {
  const Workload* const workload = gang.workload.get();
  return workload != nullptr && workload->leaves.contains("") && workload->members.empty() &&
         workload->promises.empty() && workload->flavor_choices.empty() &&
         workload->notices.size() == workload->leaves.at("").pod->ignored.size();
}

// Returns whether two gangs differ only in their names, as the pending pods of one controller do.
bool AreLikeReplicas(const InputGang& a, const InputGang& b) {
  if (!IsPlainLeaf(a) || !IsPlainLeaf(b)) return false;
  Gang renamed = a.request.gang;
  renamed.root.name = b.request.gang.root.name;
  const Workload::Leaf& one = a.workload->leaves.at("");
  const Workload::Leaf& other = b.workload->leaves.at("");
  return renamed == b.request.gang && a.request.options.masks == b.request.options.masks &&
         a.workload->bill == b.workload->bill && *one.pod == *other.pod &&
         one.created == other.created && one.labels({}) == other.labels({});
}

}  // namespace

// The budget and the words are those of Session::Explain.
absl::Status MoveRemedies::Search(const InputGang& gang) {
  last_ = &gang;
  remedy_.reset();
  if (++searches_ > kMostMoveRemedies) return absl::OkStatus();
  const std::int64_t given = gang.request.options.budget;
  const std::int64_t budget =
      given > 0 ? given : 5'000'000 + 5'000 * std::ssize(ground_->input().loaded.nodes);
  absl::StatusOr<MovePlan> plan = SearchMoves(
      {.fit = gang.request.gang.root.name}, {.budget = budget}, /*names_blockers=*/false, *ground_);
  if (!plan.ok() || plan->steps.empty()) return plan.status();
  std::set<std::string> jobs;
  for (const MoveStep& step : plan->steps) jobs.insert(step.gang);
  std::string message = detail::Format(
      "move {} in {}, and nothing is lost: {}", detail::Counted(std::ssize(jobs), "job"),
      detail::Counted(std::ssize(plan->steps), "step"), detail::Listed({jobs.begin(), jobs.end()}));
  remedy_ = Remedy{.kind = RemedyKind::kMove,
                   .message = std::move(message),
                   .count = std::ssize(jobs),
                   .plan = plan->fitted.value_or(Plan()),
                   .steps = std::move(plan->steps)};
  return absl::OkStatus();
}

absl::Status MoveRemedies::Offer(const InputGang& gang, Explanation& explanation) {
  if (!ground_->has_movers() && (!gang.workload || ground_->scenario_movers().empty()))
    return absl::OkStatus();
  if (last_ == nullptr || !AreLikeReplicas(*last_, gang)) {
    if (absl::Status status = Search(gang); !status.ok()) return status;
  }
  if (!remedy_) return absl::OkStatus();
  remedy_->plan.gang = gang.request.gang.root.name;
  std::vector<Remedy>& remedies = explanation.remedies;
  const auto evicts = [](const Remedy& each) { return each.kind == RemedyKind::kEvict; };
  remedies.insert(std::find_if(remedies.begin(), remedies.end(), evicts), *remedy_);
  return absl::OkStatus();
}

}  // namespace gangfit::manifests
