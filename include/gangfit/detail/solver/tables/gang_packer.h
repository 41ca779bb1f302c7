// The pods of a gang's pieces on nodes: those that a table gave racks to, and others around them.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <set>
#include <utility>
#include <vector>

#include "gangfit/detail/base/sort.h"
#include "gangfit/detail/base/work_budget.h"
#include "gangfit/detail/solver/tables/leaf_dealer.h"
#include "gangfit/detail/solver/tables/parts.h"
#include "gangfit/detail/solver/tables/rack_packer.h"
#include "gangfit/detail/solver/tables/rack_patterns.h"

namespace gangfit::detail {

// One attempt to pack a gang. It has the RackPacker to itself, and empties it when it is destroyed.
class GangPacker {
 public:
  GangPacker(const GangParts& gang, const RackPatterns& patterns, RackPacker& packer,
             WorkBudget& budget)
      : gang_(&gang), tree_(gang.tree), patterns_(&patterns), packer_(&packer), budget_(&budget) {}
  GangPacker(const GangPacker&) = delete;
  GangPacker& operator=(const GangPacker&) = delete;
  GangPacker(GangPacker&&) = delete;
  GangPacker& operator=(GangPacker&&) = delete;
  ~GangPacker() {
    if (!unwinding_.HasBegun()) packer_->UndoTo(0);
  }

  // Packs the portions and every anchored copy, and returns the portions that did not fit.
  // REQUIRES: this is the first call.
  Portions Pack(Portions racks) {
    if (!gang_->anchored.empty()) AddAnchoredRacks(racks);
    Portions failed;
    for (const Portion& portion : racks) {
      if (!packer_->Pack(portion.domain, gang_->LoadOf(portion))) failed.push_back(portion);
    }
    with_anchored_ = racks.size();
    portions_ = std::move(racks);
    return failed;
  }

  // Adds up to `count` pieces of a part by best fit, and returns how many are left over. They go to
  // the racks in use first, and then to others in the domains in use, up to the tier `broadest`.
  // REQUIRES: the part is under no spread and in no enclosure.
  std::int64_t Add(std::size_t part, std::int64_t count, Tier broadest) {
    for (Tier tier = gang_->rack_tier; count > 0; --tier) {
      for (const auto& [rack, most] : RacksNear(tier, part, count)) {
        count -= AddToRack(rack, part, std::min(count, most));
        if (count == 0) break;
      }
      if (tier == broadest) break;
    }
    return count;
  }

  [[nodiscard]] Solution ToSolution(const Problem& problem) const {
    LeafDealer dealer(problem, *gang_, packer_->packed());
    for (std::size_t i = 0; i < portions_.size(); ++i) {
      if (i < with_anchored_) {
        for (const AnchoredCopy& copy : gang_->AnchoredIn(portions_[i].domain)) dealer.Deal(copy);
      }
      dealer.Deal(portions_[i].pieces);
    }
    return std::move(dealer).Finish();
  }

 private:
  struct RackRoom {
    Domain rack;
    std::int64_t most = 0;  // the part's pieces, if nothing were packed there
  };

  // Appends the racks that have only anchored copies. They come in tree order, so that a plan does
  // not depend on the order in which the nodes arrived.
  void AddAnchoredRacks(Portions& racks) const {
    std::set<Domain> others;
    for (const AnchoredCopy& copy : gang_->anchored) others.insert(copy.rack);
    for (const Portion& portion : racks) others.erase(portion.domain);
    std::vector<Domain> sorted(others.begin(), others.end());
    StableSort(sorted, [&](Domain a, Domain b) { return tree_->Before(a, b); });
    for (const Domain rack : sorted) racks.push_back({rack});
  }

  // Returns the domains of the tier that have a member or a packed pod, in tree order.
  [[nodiscard]] std::vector<Domain> DomainsInUse(Tier tier) const {
    std::vector<Domain> domains;
    domains.reserve(portions_.size());
    for (const Portion& portion : portions_)
      domains.push_back(tree_->Ancestor(portion.domain, tier));
    for (const Preference& preference : gang_->preferences) {
      for (const Domain used : preference.used) {
        if (preference.is_of_whole_gang && tree_->TierOf(used) == tier) domains.push_back(used);
      }
    }
    const auto before = [&](Domain a, Domain b) { return tree_->Before(a, b); };
    if (!std::is_sorted(domains.begin(), domains.end(), before)) StableSort(domains, before);
    domains.erase(std::unique(domains.begin(), domains.end()), domains.end());
    return domains;
  }

  // Returns the racks that may take a piece, under the domains of the tier that are in use. If the
  // gang minds how many it uses, those that take all the pieces come first, and then the roomiest.
  // Otherwise it is the tightest first.
  std::vector<RackRoom> RacksNear(Tier tier, std::size_t part, std::int64_t count) {
    std::vector<RackRoom> racks;
    std::int64_t most = 0;
    const auto has_room = [&](Domain domain) {
      budget_->Charge(2);
      most = patterns_->Ceiling(domain, part, kMaxFit);
      return most > 0;
    };
    for (const Domain domain : DomainsInUse(tier)) {
      tree_->ForEach(domain, gang_->rack_tier, has_room, [&](Domain rack) {
        racks.push_back({rack, most});
        return true;
      });
    }
    const bool minds_racks = !gang_->preferences.empty() && tier < gang_->rack_tier;
    const auto key = [&](const RackRoom& each) {
      const bool is_too_small = minds_racks && each.most < count;
      return std::pair(is_too_small, is_too_small ? -each.most : each.most);
    };
    StableSortShort(racks, [&](const RackRoom& a, const RackRoom& b) { return key(a) < key(b); });
    return racks;
  }

  // Packs as many pieces as it can, up to `most`, by trying ever smaller batches.
  std::int64_t AddToRack(Domain rack, std::size_t part, std::int64_t most) {
    std::int64_t added = 0;
    const PodsByShape& piece = gang_->parts[part].load;
    for (std::int64_t batch = most; (batch = packer_->MostBeside(rack, piece, batch)) > 0;) {
      PodsByShape load;
      AddPods(load, piece, batch);
      const bool fits = packer_->PackBeside(rack, std::move(load));
      added += fits ? batch : 0;
      batch = std::min(most - added, batch / 2);
    }
    if (added > 0) portions_.push_back({rack, PiecesOfOnePart(part, added)});
    return added;
  }

  const GangParts* gang_;
  const DomainTree* tree_;
  const RackPatterns* patterns_;
  RackPacker* packer_;
  WorkBudget* budget_;
  Portions portions_;              // in the order in which they were packed
  std::size_t with_anchored_ = 0;  // how many of them were packed with their anchored copies
  Unwinding unwinding_;
};

}  // namespace gangfit::detail
