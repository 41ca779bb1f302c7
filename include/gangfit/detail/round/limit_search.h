// Finds victims for an attempt whose queue is at a limit. They must make room on the nodes, and
// enough of them must be the queue's own lower priorities.
//
// The victim search knows only room. So this search chooses own pods that bring the queue within
// its limits, and leaves the rest to that one. It first completes the victims that room alone
// needs, then those that it needs if only own pods may go, and then tries other sets by branch and
// bound. That is exact if it ends within a few searches for room. Otherwise the plan is not
// `optimal`.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "gangfit/detail/base/sort.h"
#include "gangfit/detail/place/proposal.h"
#include "gangfit/detail/round/attempt.h"
#include "gangfit/detail/round/objections.h"
#include "gangfit/detail/round/round_state.h"

namespace gangfit::detail {

// One attempt's search. It leaves the victims as it found them.
class LimitSearch {
 public:
  // `find_room` searches on the round as it stands. A hasty search looks at few pods, and takes its
  // first answer.
  LimitSearch(RoundState& round, const Attempt& attempt, double load,
              absl::FunctionRef<Proposal()> find_room, bool is_hasty)
      : round_(&round),
        victims_(&round.victims()),
        attempt_(&attempt),
        job_(&round.jobs()[attempt.job]),
        load_(load),
        find_room_(find_room),
        is_hasty_(is_hasty),
        start_(victims_->Now()) {
    round.ranking().RankFor(attempt.stage);
    ListOwnPods();
    StableSort(own_, [&](VictimId a, VictimId b) {
      return std::tie((*victims_)[a].rank, (*victims_)[a].cost) <
             std::tie((*victims_)[b].rank, (*victims_)[b].cost);
    });
  }

  // Returns nothing if it is proved that no victims bring the queue within its limits.
  std::optional<Proposal> Run() && {
    lowest_rank_ = LowestRankThatFrees();
    if (lowest_rank_ == kNever) return std::nullopt;
    Proposal for_room = find_room_();
    if (!for_room.is_placed() || !OverWithout(IdsOf(for_room)).valid()) return for_room;
    proof_ &= for_room.proof;
    lowest_rank_ = std::max(lowest_rank_, for_room.price.top_rank);
    Complete(IdsOf(for_room));
    if (is_hasty_ && best_) {
      proof_ &= Proof(Proof::Gap::kInexactStep);
      return Result();
    }
    if (std::any_of(for_room.victims.begin(), for_room.victims.end(),
                    [&](const ChosenVictim& each) { return !IsOwn(each.id); }))
      Complete(VictimsAmongOwn());
    Explore(0);
    return Result();
  }

 private:
  static constexpr std::size_t kPodsInHaste = 64;
  static constexpr std::int64_t kMostSearches = 32;
  static constexpr std::int64_t kMostSteps = 2'000;

  std::optional<Proposal> Result() {
    if (!best_ && proof_.is_complete()) return std::nullopt;
    if (!best_) return Proposal{.proof = proof_};
    best_->proof &= proof_;
    best_->plan.optimal = best_->proof.is_complete();
    return std::move(best_);
  }

  // A hasty search stops some way past the pods that would free enough.
  void ListOwnPods() {
    ResourceTotals freed;
    std::size_t beyond = 0;
    const auto add = [&](VictimId id) {
      if ((*victims_)[id].pod->gang == job_->gang().root.name || !victims_->IsWithinCaps(id))
        return true;
      own_.push_back(id);
      freed.Add(round_->ranking().ChargeOf(id), 1);
      if (!is_hasty_ || Over(freed).valid() || ++beyond < kPodsInHaste) return true;
      proof_ &= Proof(Proof::Gap::kInexactStep);
      return false;
    };
    round_->ranking().ForEachPod(attempt_->stage.pool, attempt_->queue, INT32_MIN,
                                 std::int64_t{attempt_->stage.priority} - 1, add);
  }

  static std::vector<VictimId> IdsOf(const Proposal& proposal) {
    std::vector<VictimId> ids;
    ids.reserve(proposal.victims.size());
    for (const ChosenVictim& each : proposal.victims) ids.push_back(each.id);
    return ids;
  }

  [[nodiscard]] bool IsOwn(VictimId id) const {
    return round_->ranking()[id].IsOf(attempt_->stage.pool, attempt_->queue);
  }

  [[nodiscard]] ResourceId Over(const ResourceTotals& freed) const {
    return round_->accounts().OverLimit(attempt_->stage.pool, attempt_->queue,
                                        job_->shortage.certain, freed);
  }

  void AddFreed(const std::vector<VictimId>& pods, ResourceTotals& freed) const {
    for (const VictimId id : pods) {
      if (IsOwn(id)) freed.Add(round_->ranking().ChargeOf(id), 1);
    }
  }

  [[nodiscard]] ResourceId OverWithout(const std::vector<VictimId>& pods) const {
    ResourceTotals freed;
    AddFreed(pods, freed);
    return Over(freed);
  }

  // Returns the lowest rank up to which the queue's pods free enough, or kNever.
  [[nodiscard]] Rank LowestRankThatFrees() const {
    ResourceTotals freed;
    for (const VictimId id : own_) {
      freed.Add(round_->ranking().ChargeOf(id), 1);
      if (!Over(freed).valid()) return (*victims_)[id].rank;
    }
    return kNever;
  }

  std::vector<VictimId> VictimsAmongOwn() {
    for (const VictimId id : victims_->AllOpen(CeilingAtLoad(load_))) {
      if (!IsOwn(id)) victims_->SetFate(id, Fate::kSpared);
    }
    std::vector<VictimId> ids = IdsOf(find_room_());
    victims_->Undo(start_);
    return ids;
  }

  // Evicts an own pod with all that its gang then cannot keep, or else changes nothing.
  bool Take(VictimId id, ResourceTotals& freed) {
    const Victims::Mark mark = victims_->Now();
    if ((*victims_)[id].fate != Fate::kOpen) return false;
    if (!victims_->Evict(id, Rank{attempt_->stage.priority} - 1)) {
      victims_->Undo(mark);
      return false;
    }
    AddFreed(victims_->GoneSince(mark), freed);
    taken_.push_back(id);
    return true;
  }

  // Tries the queue's own among these victims, with as many of its cheapest others as it takes.
  void Complete(const std::vector<VictimId>& first) {
    ResourceTotals freed;
    for (const VictimId id : first) {
      if (IsOwn(id)) Take(id, freed);
    }
    for (const VictimId id : own_) {
      const ResourceId over = Over(freed);
      if (!over.valid()) break;
      if (round_->ranking().ChargeOf(id).Of(over) > 0) Take(id, freed);
    }
    if (!Over(freed).valid()) Offer();
    victims_->Undo(start_);
    taken_.clear();
  }

  [[nodiscard]] EvictionPrice PriceOf(const std::vector<VictimId>& pods) const {
    EvictionPrice price;
    for (const VictimId id : pods) price.Add((*victims_)[id]);
    return price;
  }

  // Returns whether no victims of this price or a higher one can beat the best.
  [[nodiscard]] bool IsBeaten(EvictionPrice price) const {
    if (!best_) return false;
    const Plan& plan = best_->plan;
    const bool is_flawless =
        std::ssize(plan.pods) >= plan.lacking &&
        std::count(plan.cost.begin(), plan.cost.end(), 0) == std::ssize(plan.cost);
    price.top_rank = std::max(price.top_rank, lowest_rank_);
    return is_flawless ? price >= best_->price : price > best_->price;
  }

  // Returns a lower bound on what it costs to free the rest of `over` by the pods from `first` on.
  // Returns nothing if they cannot.
  [[nodiscard]] std::optional<std::int64_t> LeastToFree(ResourceId over, std::size_t first,
                                                        const ResourceTotals& freed) const {
    constexpr double kRoundingError = 1e-6;
    const double excess =
        round_->accounts().Excess(attempt_->stage.pool, attempt_->queue, over,
                                  job_->shortage.certain[over.index()] - freed[over.index()]);
    double cheapest = std::numeric_limits<double>::infinity();
    for (std::size_t i = 0; i < own_.size(); ++i) {
      const Victim& pod = (*victims_)[own_[i]];
      const double amount = round_->ranking().ChargeOf(own_[i]).Of(over);
      // An earlier pod can still go with its gang.
      if (amount > 0 && pod.fate == Fate::kOpen && (i >= first || pod.gang != nullptr))
        cheapest = std::min(cheapest, pod.cost / amount);
    }
    if (std::isinf(cheapest)) return std::nullopt;
    return static_cast<std::int64_t>(std::ceil(std::min(excess * cheapest, 1e15) - kRoundingError));
  }

  // Offers each set that adds pods from `first` on to those that are gone, until it frees enough.
  void Explore(std::size_t first) {
    const std::vector<VictimId> gone = victims_->GoneSince(start_);
    ResourceTotals freed;
    AddFreed(gone, freed);
    EvictionPrice price = PriceOf(gone);
    const ResourceId over = Over(freed);
    if (!over.valid()) {
      if (!IsBeaten(price) && MayGoOn(searches_left_)) Offer();
      return;
    }
    const std::optional<std::int64_t> more = LeastToFree(over, first, freed);
    if (!more) return;
    price.cost += *more;
    for (std::size_t i = first; i < own_.size(); ++i) {
      price.top_rank = std::max(price.top_rank, (*victims_)[own_[i]].rank);
      if (IsBeaten(price) || !MayGoOn(steps_left_)) return;
      const Victims::Mark mark = victims_->Now();
      if (!Take(own_[i], freed)) continue;
      Explore(i + 1);
      taken_.pop_back();
      victims_->Undo(mark);
    }
  }

  // Takes one from an allowance of work. Once either is used up, the search ends with no proof.
  bool MayGoOn(std::int64_t& left) {
    if (left-- > 0) return true;
    steps_left_ = 0;
    proof_ &= Proof(Proof::Gap::kInexactStep);
    return false;
  }

  // Looks for room now that enough own pods are gone, and keeps the result if it is the best yet.
  void Offer() {
    const Victims::Mark mark = victims_->Now();
    std::vector<ChosenVictim> chosen;
    for (const VictimId id : victims_->GoneSince(start_))
      chosen.push_back({id, std::find(taken_.begin(), taken_.end(), id) != taken_.end()});
    if (FindPodsToSpare(*round_, attempt_->stage.pool, load_, chosen).pods.empty()) {
      Proposal found = find_room_();
      proof_ &= found.proof;
      if (found.is_placed()) Keep(std::move(found), chosen);
    }
    victims_->Undo(mark);
  }

  void Keep(Proposal found, const std::vector<ChosenVictim>& for_limits) {
    const Rank for_room = found.price.top_rank;
    for (const ChosenVictim& each : for_limits) {
      const Victim& victim = (*victims_)[each.id];
      found.victims.push_back(each);
      found.plan.evictions.push_back({victim.pod->name, victim.pod->node});
      found.price.Add(victim);
    }
    // The search for room kept to a lower rank than it had to, so cheaper victims may exist.
    if (for_room != kNoEviction && for_room < found.price.top_rank)
      proof_ &= Proof(Proof::Gap::kInexactStep);
    const auto merit = [](const Proposal& each) {
      return std::tuple(each.price, -std::ssize(each.plan.pods), each.plan.cost);
    };
    if (!best_ || merit(found) < merit(*best_)) best_ = std::move(found);
  }

  RoundState* round_;
  Victims* victims_;
  const Attempt* attempt_;
  const Job* job_;
  double load_;
  absl::FunctionRef<Proposal()> find_room_;
  bool is_hasty_;
  std::int64_t searches_left_ = kMostSearches;
  std::int64_t steps_left_ = kMostSteps;
  Victims::Mark start_;

  std::vector<VictimId> own_;    // the queue's lower priorities, by rank and then cost
  Rank lowest_rank_ = kNever;    // no answer has a lower top rank
  std::vector<VictimId> taken_;  // those that are gone for their own sake, and not their gang's
  std::optional<Proposal> best_;
  Proof proof_;
};

}  // namespace gangfit::detail
