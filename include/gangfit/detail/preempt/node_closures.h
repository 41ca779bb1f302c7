// The nodes that are closed to a gang, as victims come and go.
//
// A pod of another gang can close nodes without taking their room: an owner keeps the gang out of
// its domain, and a mate keeps the gang inside its own. Each such rule is a Barrier, and is shown
// to the solver as one mask. Evicting a pod only ever opens nodes, just as it only ever frees room,
// so the victim search can treat both alike: it rewrites the masks before each solve, and counts a
// pod as in the way if the placement could not meet a barrier beside it.
//
// Rewriting the masks costs a step for each pod of a barrier, and one for each node of a mask that
// has changed.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/types/span.h"
#include "gangfit/detail/base/assert.h"
#include "gangfit/detail/base/sort.h"
#include "gangfit/detail/preempt/victims.h"
#include "gangfit/detail/solver/problem/problem.h"
#include "gangfit/detail/state/topology_level.h"

namespace gangfit::detail {

// A pod of another gang that closes nodes to this one.
struct BarrierPod {
  std::string_view name;
  Slot node;
  bool is_releasing = false;
  Domain domain;  // at its barrier's level
  VictimId id;    // valid once a search knows it as a pod that may go
};

// One rule by which pods of other gangs close nodes to a group of this one.
struct Barrier {
  Cause cause = Cause::kExclusive;
  std::string group;  // a path without copy numbers
  TopologyLevel level;
  bool keeps_inside = false;     // a pod closes every domain but its own; otherwise just its own
  bool is_permanent = false;     // no pod of it counts as gone, whatever becomes of its room
  std::vector<BarrierPod> pods;  // by domain, and then by name
  std::vector<BarrierPod> sponsors;  // if there are any, the rule binds only while one is present
  std::string rule;                  // of the mask that it stands for, if any
};

// Where one of the gang's new pods goes.
struct PodSite {
  std::string group;
  Slot node;
};

// The masks of one gang's barriers, followed by at most one that no pod affects. A Problem may
// point at them: they stay where they are, and only their contents change.
class NodeClosures {
 public:
  // For each barrier, the domains in which some placement has pods that the barrier binds. Sorted.
  using UsedDomains = std::vector<std::vector<Domain>>;

  // `fixed` may be null. No releasing pod counts as gone yet.
  NodeClosures(const State& state, std::vector<Barrier> barriers, const ClosedNodes* fixed)
      : state_(&state), barriers_(std::move(barriers)), occupied_(barriers_.size()) {
    for (const Barrier& barrier : barriers_)
      masks_.push_back({{.group = barrier.group, .rule = barrier.rule}, barrier.cause});
    if (fixed != nullptr) masks_.push_back(*fixed);
    if (has_barriers()) Refresh();
  }

  [[nodiscard]] absl::Span<const ClosedNodes> masks() const { return masks_; }
  [[nodiscard]] bool has_barriers() const { return !barriers_.empty(); }

  // REQUIRES: it was made with a fixed mask.
  void ReplaceFixed(const ClosedNodes& fixed) {
    GANGFIT_ASSERT(masks_.size() > barriers_.size());
    masks_.back() = fixed;
  }

  // These two change which pods count as present. The masks follow at the next Refresh.
  void SetReleasingGone(bool are_gone) { are_releasing_gone_ = are_gone; }
  void Follow(const Victims& victims) {
    victims_ = &victims;
    barriers_of_.clear();
    for (std::size_t i = 0; i < barriers_.size(); ++i) {
      if (barriers_[i].is_permanent) continue;
      for (std::vector<BarrierPod>* pods : {&barriers_[i].pods, &barriers_[i].sponsors}) {
        for (BarrierPod& pod : *pods) {
          pod.id = victims.Find(pod.name, pod.node);
          if (pod.id.valid()) barriers_of_.emplace_back(pod.id, i);
        }
      }
    }
    StableSort(barriers_of_, std::less<>());
  }

  // Rewrites the masks for the pods that are present, and returns the work done. The open pods up
  // to the rank `taken_as_gone` count as absent.
  std::int64_t Refresh(Rank taken_as_gone = kNoEviction) {
    std::size_t work = 0;
    for (std::size_t i = 0; i < barriers_.size(); ++i) {
      const Barrier& barrier = barriers_[i];
      std::vector<Domain> occupied = OccupiedDomains(barrier, taken_as_gone);
      if (occupied != occupied_[i]) Write(barrier, occupied, masks_[i]);
      occupied_[i] = std::move(occupied);
      work += barrier.pods.size() + masks_[i].deny.size();
      if (masks_[i].allow) work += static_cast<std::size_t>(state_->node_count());
    }
    return static_cast<std::int64_t>(work);
  }

  // Returns whether some barrier depends on the pod.
  [[nodiscard]] bool DependOn(VictimId id) const {
    const auto entry = FirstEntryOf(id);
    return entry != barriers_of_.end() && entry->first == id;
  }

  [[nodiscard]] UsedDomains DomainsUsedBy(absl::Span<const PodSite> sites) const {
    UsedDomains all;
    for (const Barrier& barrier : barriers_) {
      std::vector<Domain>& used = all.emplace_back();
      for (const PodSite& site : sites) {
        if (IsUnderStem(site.group, barrier.group))
          used.push_back(barrier.level.DomainOf(site.node));
      }
      SortUnique(used);
    }
    return all;
  }

  // Returns whether any barrier has a pod that may go.
  [[nodiscard]] bool DependOnAnyPod() const { return !barriers_of_.empty(); }

  // Returns whether a placement that met every barrier without the pod, which is now present, also
  // does with it.
  [[nodiscard]] bool AllowBeside(VictimId id, const UsedDomains& used) const {
    for (auto entry = FirstEntryOf(id); entry != barriers_of_.end() && entry->first == id;
         ++entry) {
      const std::size_t i = entry->second;
      const Barrier& barrier = barriers_[i];
      // A sponsor that comes back may make the barrier bind in the domains of other pods too.
      const std::vector<Domain> occupied =
          !barrier.sponsors.empty() ? OccupiedDomains(barrier, kNoEviction)
                                    : std::vector{barrier.level.DomainOf((*victims_)[id].node)};
      for (const Domain domain : occupied) {
        if (Closes(barrier, domain, used[i])) return false;
      }
    }
    return true;
  }

  // Returns the pods that may go and that close any of these nodes. Some may be there twice.
  [[nodiscard]] std::vector<VictimId> PodsClosing(absl::Span<const Slot> nodes) const {
    std::vector<VictimId> pods;
    for (const Barrier& barrier : barriers_) {
      std::vector<Domain> wanted;
      for (const Slot node : nodes) wanted.push_back(barrier.level.DomainOf(node));
      SortUnique(wanted);
      for (const BarrierPod& pod : barrier.pods) {
        if (pod.id.valid() && Closes(barrier, pod.domain, wanted)) pods.push_back(pod.id);
      }
    }
    return pods;
  }

  // Returns, by slot, an estimate of what it costs to open each node. `price_of` prices the present
  // pods of one domain, among which a pod that may not go has no valid id.
  [[nodiscard]] IdVector<Slot, std::int64_t> OpeningPrices(
      absl::FunctionRef<std::int64_t(absl::Span<const VictimId>)> price_of) const {
    IdVector<Slot, std::int64_t> prices(state_->nodes().size());
    for (const Barrier& barrier : barriers_) {
      std::vector<Domain> domains;
      std::vector<std::int64_t> of_domain;
      std::int64_t total = 0;
      std::vector<VictimId> pods;
      for (auto pod = barrier.pods.begin(); pod != barrier.pods.end(); ++pod) {
        if (IsPresent(*pod, kNoEviction)) pods.push_back(pod->id);
        if (pod + 1 != barrier.pods.end() && (pod + 1)->domain == pod->domain) continue;
        domains.push_back(pod->domain);
        total += of_domain.emplace_back(price_of(std::exchange(pods, {})));
      }
      for (std::size_t i = 0; i < prices.size(); ++i) {
        if (!state_->nodes()[Slot(i)]) continue;
        const Domain domain = barrier.level.DomainOf(Slot(i));
        const auto at = std::lower_bound(domains.begin(), domains.end(), domain);
        const std::int64_t own = at != domains.end() && *at == domain
                                     ? *(of_domain.begin() + (at - domains.begin()))
                                     : 0;
        prices[Slot(i)] += barrier.keeps_inside ? total - own : own;
      }
    }
    return prices;
  }

 private:
  // Pairs of a pod and the index of a barrier that has it.
  using Entries = std::vector<std::pair<VictimId, std::size_t>>;

  [[nodiscard]] Entries::const_iterator FirstEntryOf(VictimId id) const {
    return std::partition_point(barriers_of_.begin(), barriers_of_.end(),
                                [&](const auto& entry) { return entry.first < id; });
  }

  // Returns whether a pod of the barrier in `domain` closes any of the sorted domains `wanted`.
  static bool Closes(const Barrier& barrier, Domain domain, const std::vector<Domain>& wanted) {
    const bool is_wanted = std::binary_search(wanted.begin(), wanted.end(), domain);
    return barrier.keeps_inside ? wanted.size() > (is_wanted ? 1U : 0U) : is_wanted;
  }

  [[nodiscard]] bool IsPresent(const BarrierPod& pod, Rank taken_as_gone) const {
    if (pod.is_releasing && are_releasing_gone_) return false;
    if (!pod.id.valid()) return true;
    const Victim& victim = (*victims_)[pod.id];
    return !victim.is_absent && !victim.IsOpen(taken_as_gone);
  }

  // Returns the domains in which the barrier has a present pod, or none if it does not bind.
  [[nodiscard]] std::vector<Domain> OccupiedDomains(const Barrier& barrier,
                                                    Rank taken_as_gone) const {
    const auto is_present = [&](const BarrierPod& pod) { return IsPresent(pod, taken_as_gone); };
    std::vector<Domain> domains;
    if (!barrier.sponsors.empty() &&
        std::none_of(barrier.sponsors.begin(), barrier.sponsors.end(), is_present))
      return domains;
    for (const BarrierPod& pod : barrier.pods) {
      if ((domains.empty() || domains.back() != pod.domain) && is_present(pod))
        domains.push_back(pod.domain);
    }
    return domains;
  }

  void Write(const Barrier& barrier, const std::vector<Domain>& occupied, ClosedNodes& mask) const {
    mask.deny.clear();
    mask.allow.reset();
    if (!barrier.keeps_inside) {
      for (const Domain domain : occupied) barrier.level.ListNodes(*state_, domain, mask.deny);
    } else if (!occupied.empty()) {
      std::vector<std::string>& allowed = mask.allow.emplace();
      if (occupied.size() == 1) barrier.level.ListNodes(*state_, occupied.front(), allowed);
    }
  }

  const State* state_;
  std::vector<Barrier> barriers_;
  std::vector<std::vector<Domain>>
      occupied_;  // by barrier: the domains that its mask was written for
  std::vector<ClosedNodes> masks_;
  const Victims* victims_ = nullptr;
  Entries barriers_of_;  // sorted
  bool are_releasing_gone_ = false;
};

}  // namespace gangfit::detail
