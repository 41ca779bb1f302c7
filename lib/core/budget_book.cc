#include "gangfit/detail/state/budget_book.h"

#include <algorithm>

namespace gangfit::detail {

BudgetPtr BudgetBook::Find(const std::string& name) const {
  const auto found = all_.find(name);
  return found == all_.end() ? nullptr : found->second;
}

absl::Span<const DisruptionBudget* const> BudgetBook::Of(const std::string& pod) const {
  const auto found = by_pod_.find(pod);
  if (found == by_pod_.end()) return {};
  return found->second;
}

std::vector<DisruptionBudget> BudgetBook::After(absl::Span<const Eviction> evictions) const {
  std::map<std::string, std::int64_t> drawn;
  for (const Eviction& eviction : evictions) {
    for (const DisruptionBudget* budget : Of(eviction.pod)) ++drawn[budget->name];
  }
  std::vector<DisruptionBudget> budgets;
  budgets.reserve(drawn.size());
  for (const auto& [name, pods] : drawn) budgets.emplace_back(*Find(name)).allowed -= pods;
  return budgets;
}

void BudgetBook::Apply(const BudgetPtr& budget) {
  Apply(BudgetRemoval{budget->name});
  all_[budget->name] = budget;
  for (const std::string& pod : budget->pods) by_pod_[pod].push_back(budget.get());
}

void BudgetBook::Apply(const BudgetRemoval& removal) {
  const BudgetPtr old = Find(removal.name);
  if (!old) return;
  all_.erase(old->name);
  for (const std::string& pod : old->pods) {
    const auto budgets = by_pod_.find(pod);
    std::erase(budgets->second, old.get());
    if (budgets->second.empty()) by_pod_.erase(budgets);
  }
}

std::int64_t BudgetTally::Left(const DisruptionBudget& budget) const {
  const auto found = down_.find(&budget);
  return budget.allowed - (found == down_.end() ? 0 : found->second);
}

bool BudgetTally::Admits(const std::string& pod) const {
  const absl::Span<const DisruptionBudget* const> budgets = book_->Of(pod);
  return std::all_of(budgets.begin(), budgets.end(),
                     [&](const DisruptionBudget* budget) { return Left(*budget) > 0; });
}

void BudgetTally::Count(const std::string& pod, std::int64_t step) {
  for (const DisruptionBudget* budget : book_->Of(pod)) down_[budget] += step;
}

}  // namespace gangfit::detail
