#pragma once

#include <cstdint>
#include <map>
#include <string_view>
#include <utility>
#include <vector>

#include "gangfit/detail/preempt/eviction_cap.h"
#include "gangfit/detail/preempt/victims.h"
#include "gangfit/detail/state/budget_book.h"

namespace gangfit::detail {

// Keeps some victims within their disruption budgets, for as long as it lives.
class BudgetCap final : public EvictionCap {
 public:
  // REQUIRES: none of the victims is gone, now or when it is destroyed.
  BudgetCap(Victims& victims, BudgetTally& tally) : victims_(&victims), tally_(&tally) {
    if (!tally.book().all().empty()) victims.AddCap(*this);
  }
  BudgetCap(const BudgetCap&) = delete;
  BudgetCap& operator=(const BudgetCap&) = delete;
  BudgetCap(BudgetCap&&) = delete;
  BudgetCap& operator=(BudgetCap&&) = delete;
  ~BudgetCap() override { victims_->RemoveCap(*this); }

  void Count(VictimId id, std::int64_t step) override {
    if (IsKnown(id)) tally_->Count((*victims_)[id].pod->name, step);
  }

  [[nodiscard]] bool Admits(VictimId id) const override {
    return tally_->Admits((*victims_)[id].pod->name) || !IsKnown(id);
  }

  void ListAllowances(absl::Span<const VictimId> open,
                      std::vector<Allowance>& allowances) const override {
    std::map<std::string_view, Allowance> by_budget;
    for (const VictimId id : open) {
      for (const DisruptionBudget* budget : tally_->book().Of((*victims_)[id].pod->name)) {
        Allowance& allowance = by_budget[budget->name];
        allowance.most = tally_->Left(*budget);
        if (IsKnown(id)) allowance.pods.push_back(id);
      }
    }
    for (auto& [name, allowance] : by_budget) {
      if (std::ssize(allowance.pods) > allowance.most) allowances.push_back(std::move(allowance));
    }
  }

 private:
  // A pod that only a search has made is in no budget, whatever its name.
  [[nodiscard]] bool IsKnown(VictimId id) const {
    const PodRecord* const pod = (*victims_)[id].pod;
    return !pod->reserved || victims_->state().FindPod(pod->name).get() == pod;
  }

  Victims* victims_;
  BudgetTally* tally_;
};

}  // namespace gangfit::detail
