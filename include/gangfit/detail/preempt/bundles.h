// What the pods of a gang cost on one node, where evicting them takes others along.
//
// A bundle is the members that would each bring down the same part of their gang. Its cost is
// spread over the nodes that one placement could use, so that no sum of prices is above the true
// cost.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <numeric>
#include <unordered_map>
#include <utility>
#include <vector>

#include "gangfit/detail/base/assert.h"
#include "gangfit/detail/preempt/room_demand.h"
#include "gangfit/detail/preempt/victims.h"

namespace gangfit::detail {

class Bundles {
 public:
  static constexpr std::int64_t kBarred = -1;

  struct Tie {
    PartId part;  // not valid for a pod that can go alone
    // Paid once a node, beyond its pods' own costs. kBarred if some pod of the part is not open.
    std::int64_t surcharge = 0;
  };

  Bundles(const RoomDemand& need, Victims& victims) : need_(&need), victims_(&victims) {}

  std::int64_t TakeWork() { return std::exchange(work_, 0); }

  // The pod is open, on a node that the need may use.
  Tie Of(VictimId id, Rank ceiling) {
    GANGFIT_ASSERT((*victims_)[id].IsOpen(ceiling));
    const RunningGang* const gang = victims_->GangOf(id);
    if (gang == nullptr) return {};
    const Victim& victim = (*victims_)[id];
    const PartId part = gang->quorum.Broken(victim.leaf, -1);
    if (!part.valid()) return {};
    const auto [entry, added] = known_.try_emplace({gang, part});
    Known& known = entry->second;
    if (added || known.version != gang->version || known.ceiling != ceiling)
      known = {gang->version, ceiling, Surcharges(*gang, part, ceiling)};
    return {part, known.by_home.empty() ? kBarred : known.by_home.at(HomeOf(victim.node))};
  }

 private:
  using ByHome = std::map<std::uint32_t, std::int64_t>;

  struct Known {
    std::uint64_t version = 0;
    Rank ceiling = kNoEviction;
    ByHome by_home;
  };

  [[nodiscard]] const DomainTree& tree() const {
    return victims_->state().trees()[need_->topology];
  }
  [[nodiscard]] std::uint32_t HomeOf(Slot node) const {
    return tree().Ancestor(Domain(node), need_->Home()).code();
  }

  // Empty if the part cannot go.
  ByHome Surcharges(const RunningGang& gang, PartId part, Rank ceiling) {
    const absl::Span<const VictimId> members = victims_->MembersUnder(gang, part);
    work_ += 8 * std::ssize(members);
    std::int64_t total = 0;
    std::map<Slot, std::int64_t> by_node;
    for (const VictimId id : members) {
      const Victim& member = (*victims_)[id];
      if (member.fate == Fate::kGone) continue;
      if (!member.IsOpen(ceiling)) return {};
      if (gang.quorum.Broken(member.leaf, -1) != part) continue;
      total += member.cost;
      if (need_->Admits(tree(), member.node)) by_node[member.node] += member.cost;
    }
    std::map<std::uint32_t, std::vector<std::int64_t>> homes;
    for (const auto& [node, cost] : by_node) homes[HomeOf(node)].push_back(cost);
    ByHome surcharges;
    for (auto& [home, costs] : homes) {
      std::sort(costs.begin(), costs.end(), std::greater<>());
      const std::int64_t nodes =
          std::min(std::ssize(costs), need_->places / need_->tiers.back().granule);
      surcharges[home] =
          (total - std::accumulate(costs.begin(), costs.begin() + nodes, std::int64_t{0})) / nodes;
    }
    return surcharges;
  }

  const RoomDemand* need_;
  Victims* victims_;

  std::int64_t work_ = 0;
  std::unordered_map<std::pair<const RunningGang*, PartId>, Known,
                     absl::Hash<std::pair<const RunningGang*, PartId>>>
      known_;
};

}  // namespace gangfit::detail
