// The disruption budgets of a state, and a count of what a search has taken from them.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "absl/types/span.h"
#include "gangfit/detail/state/records.h"
#include "gangfit/plan.h"

namespace gangfit::detail {

// The budgets by name and by pod. A change costs by the pods of its budget.
class BudgetBook {
 public:
  [[nodiscard]] const std::map<std::string, BudgetPtr, std::less<>>& all() const { return all_; }
  // Returns null if there is no such budget.
  [[nodiscard]] BudgetPtr Find(const std::string& name) const;
  // Returns the budgets that name the pod, in no fixed order.
  [[nodiscard]] absl::Span<const DisruptionBudget* const> Of(const std::string& pod) const;

  // Returns the budgets that these evictions draw on, each with what it allows after them. That is
  // negative if they break it.
  [[nodiscard]] std::vector<DisruptionBudget> After(absl::Span<const Eviction> evictions) const;

  void Apply(const BudgetPtr& budget);
  void Apply(const BudgetRemoval& removal);

 private:
  std::map<std::string, BudgetPtr, std::less<>> all_;
  std::unordered_map<std::string, std::vector<const DisruptionBudget*>> by_pod_;
};

// How many pods of each budget are down in one search or one round. The book must not change while
// any are.
class BudgetTally {
 public:
  explicit BudgetTally(const BudgetBook& book) : book_(&book) {}

  [[nodiscard]] const BudgetBook& book() const { return *book_; }
  // Returns how many more of the budget's pods may go.
  [[nodiscard]] std::int64_t Left(const DisruptionBudget& budget) const;
  // Returns whether the pod may go too.
  [[nodiscard]] bool Admits(const std::string& pod) const;
  // Counts the pod as down, or with a step of -1 as up again.
  void Count(const std::string& pod, std::int64_t step);

 private:
  const BudgetBook* book_;
  std::map<const DisruptionBudget*, std::int64_t> down_;
};

// Counts the pods of some evictions as down for as long as it lives.
class PodsDown {
 public:
  // It borrows both arguments.
  PodsDown(BudgetTally& tally, absl::Span<const Eviction> pods) : tally_(&tally), pods_(pods) {
    for (const Eviction& each : pods) {
      are_admitted_ = are_admitted_ && tally.Admits(each.pod);
      tally.Count(each.pod, 1);
    }
  }
  PodsDown(const PodsDown&) = delete;
  PodsDown& operator=(const PodsDown&) = delete;
  PodsDown(PodsDown&&) = delete;
  PodsDown& operator=(PodsDown&&) = delete;
  ~PodsDown() {
    for (const Eviction& each : pods_) tally_->Count(each.pod, -1);
  }

  // Whether the budgets allow them all.
  [[nodiscard]] bool are_admitted() const { return are_admitted_; }

 private:
  BudgetTally* tally_;
  absl::Span<const Eviction> pods_;
  bool are_admitted_ = true;
};

}  // namespace gangfit::detail
