#include "lib/manifests/moves/move_remedy.h"

#include <cstdint>
#include <utility>

#include "gangfit/detail/advice/move_remedy.h"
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

absl::Status MoveRemedies::Search(const InputGang& gang) {
  last_ = &gang;
  plan_ = {};
  if (++searches_ > kMostMoveRemedies) return absl::OkStatus();
  const std::int64_t budget =
      detail::BudgetOfMoveRemedy(gang.request.options, std::ssize(state_->input().loaded.nodes));
  absl::StatusOr<MovePlan> plan = SearchMoves(
      {.fit = gang.request.gang.root.name}, {.budget = budget}, /*names_blockers=*/false, *state_);
  if (!plan.ok()) return plan.status();
  plan_ = *std::move(plan);
  return absl::OkStatus();
}

absl::Status MoveRemedies::Offer(const InputGang& gang, Explanation& explanation) {
  if (!state_->has_movables() && (!gang.workload || state_->scenario_movables().empty()))
    return absl::OkStatus();
  if (last_ == nullptr || !AreLikeReplicas(*last_, gang)) {
    if (absl::Status status = Search(gang); !status.ok()) return status;
  }
  if (plan_.fitted) plan_.fitted->gang = gang.request.gang.root.name;
  detail::AddMoveRemedy(plan_, explanation);
  return absl::OkStatus();
}

}  // namespace gangfit::manifests
