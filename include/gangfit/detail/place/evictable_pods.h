#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/types/span.h"
#include "gangfit/detail/base/sort.h"
#include "gangfit/detail/place/find_room.h"
#include "gangfit/detail/place/place_context.h"
#include "gangfit/detail/preempt/budget_cap.h"
#include "gangfit/detail/preempt/out_of_reach.h"
#include "gangfit/detail/preempt/preemptor.h"
#include "gangfit/detail/preempt/victims.h"

namespace gangfit::detail {

// The pods that Session::Place may evict for a gang: the host's candidates, or else the guests on
// its hold and, with `preempt`, its pool's borrowers and pods of a lower priority. It is of no use
// once a pod of the state has been added or removed.
class EvictablePods final : public VictimSource {
 public:
  explicit EvictablePods(const PlaceContext& context) : context_(&context) {}

  // Returns this source, or null if the gang has no right to evict.
  VictimSource* IfAllowed() {
    const bool may_evict =
        context_->gang().preempt || context_->options().candidates || !context_->Guests().empty();
    return may_evict ? this : nullptr;
  }

  Preemptor& Open() override {
    if (search_) return search_->preemptor;
    Victims& victims = (search_ = std::make_unique<Search>(*context_))->victims;
    if (const auto& candidates = context_->options().candidates) {
      AddCandidates(*candidates, victims);
    } else {
      const std::set<const PodRecord*> guests = AddGuests(victims);
      if (context_->gang().preempt) AddLowerPriorities(guests, victims);
    }
    return search_->preemptor;
  }

  // A borrower's pods on other pools' nodes go only with a gang that falls on this pool's.
  Vetoes Veto(std::vector<ChosenVictim>& chosen) override {
    if (context_->seat().pool.table == nullptr) return {};
    const Victims& victims = Open().victims();
    const auto is_borrower = [&](VictimId id) { return victims[id].rank < kGuestRank; };
    const auto is_on_own_node = [&](VictimId id) {
      return OwnerOf(victims[id].node) == context_->seat().pool.id;
    };
    return {FindOutOfReach(victims, chosen, is_borrower, is_on_own_node), true};
  }

  std::vector<Eviction> Describe(absl::Span<const ChosenVictim> chosen) override {
    std::vector<Eviction> evictions;
    for (const auto& [id, is_in_the_way] : chosen) {
      const Victim& victim = Open().victims()[id];
      EvictionReason why = context_->options().candidates ? EvictionReason::kCandidate
                                                          : EvictionReason::kLowerPriority;
      if (victim.rank == kGuestRank) why = EvictionReason::kGuest;
      if (victim.rank < kGuestRank) why = EvictionReason::kBorrowed;
      if (!is_in_the_way) why = EvictionReason::kWithItsGang;
      evictions.push_back({victim.pod->name, victim.pod->node, why});
    }
    return evictions;
  }

 private:
  static constexpr Rank kGuestRank = Rank{INT32_MIN} - 1;  // between borrowers and priorities

  struct Search {
    explicit Search(const PlaceContext& context)
        : victims(context.state(),
                  {[&context](const std::string& gang) {
                     return context.state().gangs().FindOutline(gang).get();
                   },
                   [&context](const std::string& gang) { return context.scene().PodsOf(gang); }}),
          budgets(victims, context.scene().budgets()) {}

    Victims victims;
    BudgetCap budgets;
    Preemptor preemptor{victims};
  };

  void AddCandidates(const std::vector<Candidate>& candidates, Victims& victims) const {
    const State& state = context_->state();
    for (const Candidate& candidate : candidates) {
      const PodPtr pod = state.FindPod(candidate.pod);
      const Slot node =
          pod && pod->state == PodState::kRunning ? state.FindNode(pod->node) : Slot();
      if (node.valid() && pod->preemptible && pod->gang != context_->name())
        victims.Add(*pod, node, candidate.rank, candidate.cost);
    }
  }

  // Adds and returns the guests on the gang's held nodes, and the other guests of their gangs.
  std::set<const PodRecord*> AddGuests(Victims& victims) const {
    const State& state = context_->state();
    std::vector<const PodRecord*> pods;
    std::set<const PodSlots*> gangs;
    for (const auto& [node, pod] : context_->Guests()) {
      pods.push_back(pod);
      const PodSlots* const mates = pod->gang.empty() ? nullptr : state.PodsOfGang(pod->gang);
      if (mates == nullptr || !gangs.insert(mates).second) continue;
      for (const auto& mate : *mates) pods.push_back(mate.first);
    }
    StableSort(pods, [](const PodRecord* a, const PodRecord* b) { return a->name < b->name; });
    std::set<const PodRecord*> guests;
    for (const PodRecord* pod : pods) {
      const Slot node = state.FindNode(pod->node);
      if (node.valid() && pod->state == PodState::kRunning && context_->MustYield(*pod) &&
          guests.insert(pod).second)
        victims.Add(*pod, node, kGuestRank, pod->eviction_cost);
    }
    return guests;
  }

  void AddLowerPriorities(const std::set<const PodRecord*>& guests, Victims& victims) const {
    const Gang& gang = context_->gang();
    const bool has_members = context_->state().PodsOfGang(gang.root.name) != nullptr;
    const PoolRef& pool = context_->seat().pool;
    victims.AddResidents([&](const Resident& each, Slot node) -> std::optional<Rank> {
      const bool is_of_the_pool =
          pool.table == nullptr || pool.table->PoolOf(*each.pod, OwnerOf(node)) == pool.id;
      if (is_of_the_pool ? !each.preemptible || each.priority >= gang.priority
                         : !Borrows(*each.pod, node))
        return std::nullopt;
      if (has_members && each.names_a_gang && each.pod->gang == gang.root.name) return std::nullopt;
      if (!guests.empty() && guests.contains(each.pod)) return std::nullopt;
      return is_of_the_pool ? each.priority : RankOfBorrowed(each.priority);
    });
  }

  // REQUIRES: the gang is placed in a pool.
  [[nodiscard]] PoolId OwnerOf(Slot node) const {
    return context_->seat().pool.table->FindPool(context_->state().nodes()[node]->Pool());
  }

  // Whether a pod of another pool, or its gang, is on a node of this pool. A lender's pod on its
  // own pool's node never is, and lenders have the lower ids.
  [[nodiscard]] bool Borrows(const PodRecord& pod, Slot node) const {
    const PoolRef& pool = context_->seat().pool;
    const PoolId owner = OwnerOf(node);
    if (!pod.yields_to_lender || owner == pool.id) return pod.yields_to_lender;
    if (pod.gang.empty() || (owner < pool.id && pool.table->PoolOf(pod, owner) == owner))
      return false;
    const auto [known, added] = borrows_.try_emplace(pod.gang);
    if (added) {
      for (const GangPod& mate : context_->scene().PodsOf(pod.gang))
        known->second = known->second || (mate.node.valid() && OwnerOf(mate.node) == pool.id);
    }
    return known->second;
  }

  const PlaceContext* context_;
  std::unique_ptr<Search> search_;               // null until it is opened
  mutable std::map<std::string, bool> borrows_;  // by gang, once it has been asked
};

}  // namespace gangfit::detail
