// Finds the victims of the lowest top rank, and then the lowest cost, that let a gang's minimum
// fit.
//
// Ceilings are tried in rising order, from the lowest that the gang's demands allow (ceilings.h).
// Under each, the method is depth-first branch and bound on one choice: a pod goes, with all that
// its gang cannot keep, or it stays. A visit to a node of the search tree has three steps:
//   1. Bound: the cost paid so far plus the highest of the demands' prices (prices.h).
//   2. Try the victims that gave that price, and those that the other demands then need. The solver
//      says whether they suffice (oracle.h), so every rule of a placement is met without being
//      written twice.
//   3. If they do not, ask the oracle for any placement, and offer the pods in its way.
// It branches on the pod of those that brings down the most, and for a gang's pod takes the branch
// with the lower bound first. Every answer is reprieved before it is compared with the best.
//
// Caps, such as disruption budgets, can make a ceiling fail that the prices allow, and showing that
// can take long. So under caps the lowest ceiling gets a limited try, and the rest are bisected.
//
// For a gang of one shape among lone pods, the first answer meets the bound and nothing is
// searched. Otherwise the worst case is exponential, and the budget and the patience end it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "gangfit/detail/base/sort.h"
#include "gangfit/detail/base/work_budget.h"
#include "gangfit/detail/preempt/cap_pruner.h"
#include "gangfit/detail/preempt/footprint.h"
#include "gangfit/detail/preempt/node_closures.h"
#include "gangfit/detail/preempt/oracle.h"
#include "gangfit/detail/preempt/price_index.h"
#include "gangfit/detail/preempt/reprieve.h"
#include "gangfit/detail/preempt/room_demand_finder.h"
#include "gangfit/detail/preempt/victims.h"
#include "gangfit/detail/solver/problem/problem.h"

namespace gangfit::detail {

// Victims that let the gang's minimum fit, and a placement that shows it.
struct VictimSet {
  std::vector<VictimId> victims;  // they leave no gang in part
  std::int64_t cost = 0;
  Solution solution;
};

// One gang's search. Every public method leaves the victims and the state as it found them.
class VictimSearch {
 public:
  VictimSearch(const Problem& problem, FitIndex& index, PriceIndex& prices, NodeClosures& closures,
               WorkBudget& budget)
      : problem_(&problem),
        victims_(&prices.victims()),
        closures_(&closures),
        budget_(&budget),
        oracle_(problem, index, *victims_, closures, budget),
        start_(victims_->Now()),
        paid_before_(victims_->paid()) {
    // The prices are a bound, so they must count every node that some eviction could open.
    closures.Refresh(kNever - 1);
    for (const RoomDemand& demand : RoomDemandFinder::Find(problem, victims_->state(), index))
      demands_.push_back(&prices.Of(demand));
  }

  [[nodiscard]] const std::optional<VictimSet>& best() const { return best_; }
  // Returns whether it is proved that no victims are better than best(), or if that is empty, that
  // none suffice.
  [[nodiscard]] bool proved() const {
    return is_exhausted_ && !has_doubts_ && !oracle_.has_doubts();
  }

  // Searches among the pods up to the rank `limit`. Once it has an answer, it spends at most
  // `patience` more work on a cheaper one.
  void FindCheapest(Rank limit, std::int64_t patience) {
    patience_ = patience;
    Rank lowest = kNoEviction;
    for (DemandTables* demand : demands_) {
      lowest = std::max(lowest, demand->LowestCeiling(limit, *budget_));
      has_doubts_ = has_doubts_ || demand->gave_up();
    }
    if (victims_->has_caps()) open_ = victims_->AllOpen(limit);
    is_capped_ = !victims_->AllowancesOf(open_).empty();
    if (is_capped_) return BisectCeilings(lowest);
    do {
      is_exhausted_ = true;
      for (Rank ceiling = lowest; ceiling <= limit; ceiling = oracle_.NextCeiling(ceiling, limit)) {
        if (ceiling != kNoEviction) Explore(ceiling);
        if (best_ || budget_->IsExhausted()) break;
      }
      is_exhausted_ = is_exhausted_ && (best_ || !budget_->IsExhausted());
    } while (!best_ && !budget_->IsExhausted() && oracle_.TryHarder());
  }

  // Looks for victims of the same cost as best() that allow a better plan than `solution`, which is
  // the best that those allow. Does nothing if best() is empty.
  void BreakTies(Solution solution, std::int64_t patience) {
    if (!best_) return;
    best_->solution = std::move(solution);
    breaks_ties_ = true;
    stop_at_work_ = budget_->spent() + patience;
    is_exhausted_ = false;
    if (Oracle::kLiftWork * static_cast<std::int64_t>(victims_->candidates()) < patience)
      Explore(ceiling_);
  }

 private:
  // One decision on the path from the root: the pod goes, or it stays.
  struct Frame {
    VictimId victim;
    Victims::Mark mark = 0;
    bool stays = false;
    bool is_second = false;  // whether the other branch is done with
  };

  // The strongest of the demands' lower bounds, and the prices that gave it.
  struct Bound {
    std::int64_t cost = 0;
    Prices* source = nullptr;
  };

  [[nodiscard]] std::int64_t Paid() const { return victims_->paid() - paid_before_; }
  [[nodiscard]] bool IsBeaten(std::int64_t cost) const {
    return best_ && (breaks_ties_ ? cost > best_->cost : cost >= best_->cost);
  }

  // Finds the lowest ceiling that has an answer within the caps, and then the cheapest under it.
  void BisectCeilings(Rank lowest) {
    constexpr std::int64_t kWorkPerProbe = 1'000'000;
    std::vector<Rank> ranks;
    for (const VictimId id : open_) {
      if ((*victims_)[id].rank >= lowest) ranks.push_back((*victims_)[id].rank);
    }
    SortUnique(ranks);
    is_exhausted_ = !budget_->IsExhausted();
    if (ranks.empty()) return;

    const std::int64_t patience = std::exchange(patience_, 0);
    bool is_lowest = true;  // the ceiling below the best one is proved to fail
    const auto fails = [&](Rank ceiling) {
      if (Probe(ceiling, kWorkPerProbe)) return false;
      is_lowest = is_exhausted_;
      return true;
    };
    if (ranks.size() == 1 || fails(ranks.front())) {
      if (!Probe(ranks.back(), INT64_MAX / 2)) return;
      if (ranks.size() > 1)
        static_cast<void>(std::partition_point(ranks.begin() + 1, ranks.end() - 1, fails));
    }
    patience_ = patience;
    stop_at_work_ = budget_->spent() + patience;
    Explore(ceiling_);
    has_doubts_ = has_doubts_ || !is_lowest;
  }

  // Looks for any answer under the ceiling, and returns whether it found one. That then replaces
  // best(), whatever it costs.
  bool Probe(Rank ceiling, std::int64_t work) {
    std::optional<VictimSet> kept = std::exchange(best_, std::nullopt);
    const Rank kept_ceiling = ceiling_;
    stop_at_work_ = budget_->spent() + work;
    Explore(ceiling);
    if (best_) return true;
    best_ = std::move(kept);
    ceiling_ = kept_ceiling;
    return false;
  }

  // Runs the branch and bound under one ceiling.
  void Explore(Rank ceiling) {
    ceiling_ = ceiling;
    cheapest_pod_.reset();
    if (is_capped_) pruner_.emplace(*victims_, open_, ceiling, *budget_);
    prices_.clear();
    for (DemandTables* demand : demands_) prices_.emplace_back(&demand->Under(ceiling))->Refill();
    std::vector<Frame> stack;
    is_exhausted_ = false;
    bool is_among_gangs = false;  // whether it has only descended so far, and only by gangs
    for (bool is_alive = true; !budget_->IsExhausted() && HasPatience(is_among_gangs);) {
      const VictimId next = is_alive ? Visit(stack.empty()) : VictimId();
      if (!breaks_ties_ && IsBeaten(root_bound_)) {
        is_exhausted_ = true;
        break;
      }
      is_among_gangs =
          (is_among_gangs || stack.empty()) && next.valid() && victims_->GangOf(next) != nullptr;
      if (next.valid()) {
        stack.push_back({next, victims_->Now(), IsBetterSpared(next)});
        is_alive = Decide(stack.back());
        continue;
      }
      while (!stack.empty() && stack.back().is_second) stack.pop_back();
      is_exhausted_ = stack.empty() && !budget_->IsExhausted();
      if (stack.empty()) break;
      victims_->Undo(stack.back().mark);
      stack.back().stays = !stack.back().stays;
      stack.back().is_second = true;
      is_alive = Decide(stack.back());
    }
    victims_->Undo(start_);
    for (const Prices* prices : prices_)
      has_doubts_ = has_doubts_ || prices->gave_up() || (best_ && prices->is_rough());
  }

  // The prices' own answer may cut into large gangs. So even a search with no patience goes on down
  // its first descent among gangs, until the answer is within an eighth of the bound.
  [[nodiscard]] bool HasPatience(bool is_among_gangs) const {
    return budget_->spent() < stop_at_work_ || (is_among_gangs && best_ && !breaks_ties_ &&
                                                best_->cost > root_bound_ + root_bound_ / 8);
  }

  // Takes the frame's branch, and returns false if the pod may not go.
  bool Decide(const Frame& frame) {
    if (frame.stays) {
      victims_->SetFate(frame.victim, Fate::kSpared);
      return true;
    }
    if (!Evict(frame.victim)) return false;
    if (pruner_) pruner_->FollowEvictionsSince(frame.mark);
    return true;
  }

  // Returns whether the bound is lower with the pod spared than with it gone. The prices charge a
  // node only its part of a gang, so they favour large gangs until the whole is paid for.
  bool IsBetterSpared(VictimId id) {
    if (breaks_ties_ || victims_->GangOf(id) == nullptr) return false;
    const auto bound_if = [&](bool stays) {
      const Victims::Mark mark = victims_->Now();
      if (stays) victims_->SetFate(id, Fate::kSpared);
      const std::optional<Bound> bound = stays || Evict(id) ? FindBound() : std::nullopt;
      victims_->Undo(mark);
      return bound ? bound->cost : INT64_MAX;
    };
    const std::int64_t if_gone = bound_if(false);
    return if_gone > last_bound_ && (IsBeaten(if_gone) || bound_if(true) < if_gone);
  }

  bool Evict(VictimId id) {
    const Victims::Mark before = victims_->Now();
    const bool is_allowed = victims_->Evict(id, ceiling_);
    const RunningGang* const gang = (*victims_)[id].gang;
    const bool is_alone = gang == nullptr || gang->quorum.HasTwoToSpare();
    if (victims_->Now() > before)
      budget_->Charge(2 * Oracle::kLiftWork * (is_alone ? 1 : std::ssize(gang->members)));
    return is_allowed;
  }

  std::optional<Bound> FindBound() {
    Bound bound{Paid()};
    for (Prices* prices : prices_) {
      const std::optional<std::int64_t> least = prices->Least(*budget_);
      if (!least) return std::nullopt;
      if (bound.source == nullptr || Paid() + *least > bound.cost)
        bound = {Paid() + *least, prices};
    }
    return bound;
  }

  // Returns a cost below which no pod under the ceiling goes. Every branch uses the same value, so
  // it counts the pods that this branch has evicted or spared too.
  std::int64_t CheapestPod() {
    if (cheapest_pod_) return *cheapest_pod_;
    std::int64_t least = INT32_MAX;
    for (std::size_t i = 0; i < victims_->size(); ++i) {
      const Victim& victim = (*victims_)[VictimId(i)];
      if (victim.rank <= ceiling_) least = std::min<std::int64_t>(least, victim.cost);
    }
    return cheapest_pod_.emplace(least);
  }

  // Offers the answers that it finds from here. Returns the pod to branch on, or an invalid id if
  // no better answer lies below.
  VictimId Visit(bool is_root) {
    std::optional<Bound> bound = FindBound();
    if (!bound || IsBeaten(bound->cost)) return {};
    if (pruner_ && bound->cost > pruner_->most_payable()) return {};
    if (!is_root && bound->cost == Paid() && OfferIfEnough()) return {};
    // The prices may see room enough where the solver does not. Then at least one more pod goes.
    if (bound->cost == Paid()) bound->cost += CheapestPod();
    if (is_root) root_bound_ = bound->cost;
    last_bound_ = bound->cost;
    if (IsBeaten(bound->cost)) return {};
    if (breaks_ties_ && !MayBreakATie()) return {};

    std::vector<VictimId> hint;
    if (bound->source != nullptr) hint = bound->source->Cheapest(*budget_);
    if (!hint.empty() && breaks_ties_) return hint.front();
    if (is_root && !breaks_ties_) TryGroupsFirst();
    const HintResult tried = TryHint(hint, /*completes=*/is_root);
    if (IsBeaten(bound->cost)) return {};
    if (best_ && tried.costliest.valid() && !tried.fell_short) return tried.costliest;

    const VictimId in_the_way = OfferWitness();
    return in_the_way.valid() && tried.costliest.valid() ? tried.costliest : in_the_way;
  }

  // Offers the victims that make room for one group after another, and then for the rest. The
  // gang's own prices cannot tell which room suits which group.
  void TryGroupsFirst() {
    const Victims::Mark mark = victims_->Now();
    std::vector<VictimId> hint;
    for (std::size_t i = 0; i < demands_.size(); ++i) {
      if (!demands_[i]->demand().is_of_one_group || !prices_[i]->Least(*budget_)) continue;
      for (const VictimId id : prices_[i]->Cheapest(*budget_)) {
        hint.push_back(id);
        Evict(id);
      }
    }
    victims_->Undo(mark);
    if (!hint.empty()) TryHint(hint, /*completes=*/true);
  }

  // What came of evicting the victims that the prices suggest.
  struct HintResult {
    VictimId costliest;       // the pod that brings down the most, or one that may not go
    bool fell_short = false;  // the minimum did not fit
  };

  // Evicts the hinted pods, offers the result, and undoes it. With `completes`, victims that fall
  // short are added to.
  HintResult TryHint(const std::vector<VictimId>& hint, bool completes) {
    const Victims::Mark mark = victims_->Now();
    HintResult tried;
    bool is_allowed = !hint.empty();
    for (std::int64_t most = -1; const VictimId id : hint) {
      const std::int64_t before = Paid();
      is_allowed = Evict(id);
      if (!is_allowed || Paid() - before > most) tried.costliest = id;
      most = std::max(most, Paid() - before);
      if (!is_allowed) break;
    }
    // The hint meets one demand, and the others may need more.
    for (std::size_t more = 1; is_allowed && more < prices_.size() && !IsBeaten(Paid()); ++more) {
      const std::optional<Bound> rest = FindBound();
      is_allowed = rest && !IsBeaten(rest->cost);
      if (!is_allowed || rest->cost == Paid()) break;
      const std::vector<VictimId> further = rest->source->Cheapest(*budget_);
      is_allowed =
          std::all_of(further.begin(), further.end(), [&](VictimId id) { return Evict(id); });
    }
    // A first answer is worth having at any cost, and its reprieve may lower that.
    if (is_allowed && !IsBeaten(Paid())) tried.fell_short = !OfferIfEnough();
    if (tried.fell_short && completes) OfferWitness();
    victims_->Undo(mark);
    return tried;
  }

  // Offers the victims of some placement on top of those that are gone. Returns the costliest of
  // them, or an invalid id if there is none.
  VictimId OfferWitness() {
    std::optional<Oracle::Witness> witness =
        oracle_.FindWitness(ceiling_, prices_.empty() ? nullptr : prices_.front());
    if (!witness) return {};
    const std::vector<VictimId>& pods = witness->in_the_way;
    const Victims::Mark mark = victims_->Now();
    if (std::all_of(pods.begin(), pods.end(), [&](VictimId id) { return Evict(id); }))
      Offer(std::move(witness->solution));
    victims_->Undo(mark);
    return pods.empty() ? VictimId() : pods.front();
  }

  // Offers the victims that are gone, if the minimum fits with no more. Returns whether it does.
  bool OfferIfEnough() {
    std::optional<Solution> solution = oracle_.Minimum();
    if (!solution) return false;
    Offer(*std::move(solution));
    return true;
  }

  // Reprieves the victims that the solution does not need, and keeps the rest if they beat best().
  void Offer(Solution solution) {
    const Victims::Mark mark = victims_->Now();
    budget_->Charge(4 * Oracle::kLiftWork * static_cast<std::int64_t>(mark - start_));
    ReprieveSince(*victims_, start_, Footprint(*problem_, solution, *victims_, *closures_));
    if (!IsBeaten(Paid()) && (!breaks_ties_ || BreaksATie(solution))) {
      if (!best_) stop_at_work_ = budget_->spent() + patience_;
      best_ = {victims_->GoneSince(start_), Paid(), std::move(solution)};
    }
    victims_->Undo(mark);
  }

  // Returns false if even evicting every open pod is proved to allow no better plan.
  bool MayBreakATie() {
    const Outcome most = oracle_.WithAllLifted(ceiling_, [&] { return oracle_.Best(); });
    return !most.proved || (most.best && best_ && most.best->BetterThan(best_->solution));
  }

  // Replaces `solution` by the best that the victims allow, and returns whether that beats best().
  bool BreaksATie(Solution& solution) {
    Outcome outcome = oracle_.Best();
    has_doubts_ = has_doubts_ || !outcome.proved;
    if (outcome.best) solution = *std::move(outcome.best);
    return best_ && (Paid() < best_->cost || solution.BetterThan(best_->solution));
  }

  const Problem* problem_;
  Victims* victims_;
  NodeClosures* closures_;
  WorkBudget* budget_;
  Oracle oracle_;
  Victims::Mark start_;
  std::int64_t paid_before_;
  std::vector<DemandTables*> demands_;

  bool is_capped_ = false;      // some cap could refuse some victims
  std::vector<VictimId> open_;  // the pods up to the limit, if there are caps
  Rank ceiling_ = kNoEviction;
  std::optional<CapPruner> pruner_;           // for that ceiling, if it is capped
  std::vector<Prices*> prices_;               // of each demand, under the ceiling
  std::int64_t root_bound_ = 0;               // no answer under the ceiling costs less
  std::optional<std::int64_t> cheapest_pod_;  // under the ceiling, once it is asked for
  std::int64_t last_bound_ = 0;               // that of the latest visit
  bool breaks_ties_ = false;
  std::int64_t patience_ = 0;
  std::int64_t stop_at_work_ = INT64_MAX;  // the work spent at which patience ends

  std::optional<VictimSet> best_;
  bool is_exhausted_ = false;
  bool has_doubts_ = false;
};

}  // namespace gangfit::detail
