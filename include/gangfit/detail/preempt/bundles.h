// Prices the pods of a gang on one node, where evicting them takes other members along.
//
// A bundle is the members that would each bring down the same part of their gang. Its cost is paid
// once, however many of its nodes are used, which a sum over nodes cannot express. So each node is
// charged for its own pods, plus a surcharge. If one placement can use at most k of the bundle's
// nodes, the surcharge is a kth of what the bundle costs beyond its k costliest nodes. No sum of
// prices is then above the true cost. Surcharges take a pass over the part's members and a sort,
// and are kept until the gang or the ceiling changes.
#pragma once

#include <algorithm>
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

// The surcharges for one demand.
class Bundles {
 public:
  static constexpr std::int64_t kBarred = -1;

  // The bundle that a pod belongs to.
  struct Bundle {
    PartId part;  // not valid for a pod that can go alone
    // Paid once for each node, beyond its pods' own costs. It is kBarred if some pod of the part is
    // not open.
    std::int64_t surcharge = 0;
  };

  Bundles(const RoomDemand& demand, Victims& victims) : demand_(&demand), victims_(&victims) {}

  std::int64_t TakeWork() { return std::exchange(work_, 0); }

  // Returns the pod's bundle.
  // REQUIRES: the pod is open, on a node that the demand may use.
  Bundle Of(VictimId id, Rank ceiling) {
    GANGFIT_ASSERT((*victims_)[id].IsOpen(ceiling));
    const RunningGang* const gang = victims_->GangOf(id);
    if (gang == nullptr) return {};
    const Victim& victim = (*victims_)[id];
    const PartId part = gang->quorum.Broken(victim.leaf, -1);
    if (!part.valid()) return {};
    const auto [entry, added] = cache_.try_emplace({gang, part});
    CacheEntry& cached = entry->second;
    if (added || cached.version != gang->version || cached.ceiling != ceiling)
      cached = {gang->version, ceiling, Surcharges(*gang, part, ceiling)};
    return {part,
            cached.by_domain.empty() ? kBarred : cached.by_domain.at(EnclosingDomain(victim.node))};
  }

 private:
  // Surcharges by domain of the demand's enclosing tier, as a placement lies within one of those.
  using ByDomain = std::map<std::uint32_t, std::int64_t>;

  // One bundle's surcharges, and what they were computed for.
  struct CacheEntry {
    std::uint64_t version = 0;
    Rank ceiling = kNoEviction;
    ByDomain by_domain;
  };

  [[nodiscard]] const DomainTree& tree() const {
    return victims_->state().trees()[demand_->topology];
  }
  [[nodiscard]] std::uint32_t EnclosingDomain(Slot node) const {
    return tree().Ancestor(Domain(node), demand_->EnclosingTier()).code();
  }

  // Returns no surcharges if the part cannot be evicted.
  ByDomain Surcharges(const RunningGang& gang, PartId part, Rank ceiling) {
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
      if (demand_->Admits(tree(), member.node)) by_node[member.node] += member.cost;
    }
    std::map<std::uint32_t, std::vector<std::int64_t>> domains;
    for (const auto& [node, cost] : by_node) domains[EnclosingDomain(node)].push_back(cost);
    ByDomain surcharges;
    for (auto& [domain, costs] : domains) {
      std::sort(costs.begin(), costs.end(), std::greater<>());
      const std::int64_t nodes =
          std::min(std::ssize(costs), demand_->places / demand_->tiers.back().granule);
      surcharges[domain] =
          (total - std::accumulate(costs.begin(), costs.begin() + nodes, std::int64_t{0})) / nodes;
    }
    return surcharges;
  }

  const RoomDemand* demand_;
  Victims* victims_;

  std::int64_t work_ = 0;
  std::unordered_map<std::pair<const RunningGang*, PartId>, CacheEntry,
                     absl::Hash<std::pair<const RunningGang*, PartId>>>
      cache_;
};

}  // namespace gangfit::detail
