// Lets the victim search's prices, which know nothing of caps, see what those rule out.
//
// A pod that no cap admits any more is spared, so that no price counts on it. And no answer can
// cost more than the pods outside all allowances, plus the costliest that each allowance lets go. A
// lower bound above that proves that there is none. Setting up takes a pass over the open pods, and
// each eviction a pass over the allowances that it draws on.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <set>
#include <utility>
#include <vector>

#include "gangfit/detail/base/sort.h"
#include "gangfit/detail/base/work_budget.h"
#include "gangfit/detail/preempt/eviction_cap.h"
#include "gangfit/detail/preempt/victims.h"

namespace gangfit::detail {

// Serves one search under one ceiling. The search undoes what it spares.
class CapPruner {
 public:
  // `candidates` must include every pod that the ceiling opens.
  CapPruner(Victims& victims, std::vector<VictimId> candidates, Rank ceiling, WorkBudget& budget)
      : victims_(&victims), budget_(&budget) {
    std::vector<VictimId> open = std::move(candidates);
    std::erase_if(open, [&](VictimId id) { return !victims[id].IsOpen(ceiling); });
    budget.Charge(open.size());
    allowances_ = victims.AllowancesOf(open);
    for (std::size_t i = 0; i < allowances_.size(); ++i) {
      std::vector<VictimId>& pods = allowances_[i].pods;
      StableSort(pods, [&](VictimId a, VictimId b) { return victims[a].cost > victims[b].cost; });
      for (std::int64_t left = allowances_[i].most; const VictimId id : pods) {
        drawn_on_.emplace_back(id, i);
        if (left-- > 0) most_payable_ += victims[id].cost;
      }
      SpareRefused(allowances_[i]);
    }
    std::sort(drawn_on_.begin(), drawn_on_.end());
    for (const VictimId id : open) most_payable_ += DrawnOnBy(id).empty() ? victims[id].cost : 0;
  }

  // Returns a cost that no victims within the caps exceed.
  [[nodiscard]] std::int64_t most_payable() const { return most_payable_; }

  // Spares the pods that may no longer go, now that others have gone since the mark.
  void FollowEvictionsSince(Victims::Mark mark) {
    std::set<std::size_t> drawn;
    for (const VictimId id : victims_->GoneSince(mark)) {
      for (const auto& [pod, allowance] : DrawnOnBy(id)) drawn.insert(allowance);
    }
    for (const std::size_t i : drawn) SpareRefused(allowances_[i]);
  }

 private:
  using Draw = std::pair<VictimId, std::size_t>;  // a pod, and an allowance that it is in

  [[nodiscard]] absl::Span<const Draw> DrawnOnBy(VictimId id) const {
    const auto [first, end] =
        std::equal_range(drawn_on_.data(), drawn_on_.data() + drawn_on_.size(), Draw(id, 0),
                         [](const Draw& a, const Draw& b) { return a.first < b.first; });
    return absl::MakeConstSpan(first, end);
  }

  void SpareRefused(const Allowance& allowance) {
    budget_->Charge(allowance.pods.size());
    for (const VictimId id : allowance.pods) {
      if ((*victims_)[id].fate == Fate::kOpen && !victims_->IsWithinCaps(id))
        victims_->SetFate(id, Fate::kSpared);
    }
  }

  Victims* victims_;
  WorkBudget* budget_;
  std::vector<Allowance> allowances_;
  std::vector<Draw> drawn_on_;  // sorted
  std::int64_t most_payable_ = 0;
};

}  // namespace gangfit::detail
