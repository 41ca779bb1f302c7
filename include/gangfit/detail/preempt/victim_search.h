// Finds the victims of the lowest top rank, and then the lowest cost, that let a gang's minimum
// fit.
//
// Under each ceiling in turn it is depth-first branch and bound on one choice: a pod goes, with all
// that its gang cannot keep, or it stays. The prices of the gang's needs are the bound, and name
// the victims to try. The solver says whether they suffice, so every rule of a placement holds here
// too. For a gang of one shape among lone pods, the first answer meets the bound and nothing is
// searched.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "gangfit/detail/base/work_budget.h"
#include "gangfit/detail/preempt/footprint.h"
#include "gangfit/detail/preempt/node_closures.h"
#include "gangfit/detail/preempt/oracle.h"
#include "gangfit/detail/preempt/price_index.h"
#include "gangfit/detail/preempt/reprieve.h"
#include "gangfit/detail/preempt/room_demand.h"
#include "gangfit/detail/preempt/victims.h"
#include "gangfit/detail/solver/problem/problem.h"

namespace gangfit::detail {

struct VictimSet {
  std::vector<VictimId> victims;  // they leave no gang in part
  std::int64_t cost = 0;
  Solution solution;
};

// Every method leaves the victims and the state as it found them.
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
    for (const RoomDemand& need : RoomDemandFinder::Find(problem, victims_->state(), index))
      needs_.push_back(&prices.Of(need));
  }

  [[nodiscard]] const std::optional<VictimSet>& best() const { return best_; }
  // That none is better; without one, that none exists.
  [[nodiscard]] bool proved() const {
    return is_exhausted_ && !has_doubts_ && !oracle_.has_doubts();
  }

  // Among the pods up to `limit`. Once it has an answer, it looks for a cheaper one for `patience`.
  void FindCheapest(Rank limit, std::int64_t patience) {
    patience_ = patience;
    Rank lowest = kNoEviction;
    for (DemandTables* need : needs_) {
      lowest = std::max(lowest, need->LowestCeiling(limit, *budget_));
      has_doubts_ = has_doubts_ || need->gave_up();
    }
    do {
      is_exhausted_ = true;
      for (Rank ceiling = lowest; ceiling <= limit; ceiling = oracle_.NextCeiling(ceiling, limit)) {
        if (ceiling != kNoEviction) Explore(ceiling);
        if (best_ || budget_->IsExhausted()) break;
      }
      is_exhausted_ = is_exhausted_ && (best_ || !budget_->IsExhausted());
    } while (!best_ && !budget_->IsExhausted() && oracle_.TryHarder());
  }

  // After FindCheapest: looks for victims of the same cost that allow a better plan than
  // `solution`, which is the best with those found.
  void BreakTies(Solution solution, std::int64_t patience) {
    if (!best_) return;
    best_->solution = std::move(solution);
    breaks_ties_ = true;
    end_ = budget_->spent() + patience;
    is_exhausted_ = false;
    if (Oracle::kLiftWork * static_cast<std::int64_t>(victims_->candidates()) < patience)
      Explore(ceiling_);
  }

 private:
  struct Frame {
    VictimId victim;
    Victims::Mark mark = 0;
    bool stays = false;
  };

  // The strongest of the needs' bounds.
  struct Bound {
    std::int64_t cost = 0;
    Prices* source = nullptr;
  };

  [[nodiscard]] std::int64_t Paid() const { return victims_->paid() - paid_before_; }
  [[nodiscard]] bool IsBeaten(std::int64_t cost) const {
    return best_ && (breaks_ties_ ? cost > best_->cost : cost >= best_->cost);
  }

  void Explore(Rank ceiling) {
    ceiling_ = ceiling;
    prices_.clear();
    for (DemandTables* need : needs_) prices_.emplace_back(&need->Under(ceiling))->Refill();
    std::vector<Frame> stack;
    is_exhausted_ = false;
    for (bool is_alive = true; !budget_->IsExhausted() && budget_->spent() < end_;) {
      const VictimId next = is_alive ? Visit(stack.empty()) : VictimId();
      if (!breaks_ties_ && IsBeaten(floor_)) {
        is_exhausted_ = true;
        break;
      }
      if (next.valid()) {
        stack.push_back({next, victims_->Now()});
        is_alive = Evict(next);
        continue;
      }
      while (!stack.empty() && stack.back().stays) stack.pop_back();
      is_exhausted_ = stack.empty() && !budget_->IsExhausted();
      if (stack.empty()) break;
      victims_->Undo(stack.back().mark);
      victims_->SetFate(stack.back().victim, Fate::kSpared);
      stack.back().stays = is_alive = true;
    }
    victims_->Undo(start_);
    for (const Prices* prices : prices_)
      has_doubts_ = has_doubts_ || prices->gave_up() || (best_ && prices->is_rough());
  }

  bool Evict(VictimId id) {
    const Victims::Mark before = victims_->Now();
    const bool is_allowed = victims_->Evict(id, ceiling_);
    const RunningGang* const gang = (*victims_)[id].gang;
    const bool is_alone = gang == nullptr || gang->quorum.IsLoose();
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

  // Takes what answers it can from here. Returns the pod to branch on, if that may give a better
  // one.
  VictimId Visit(bool is_root) {
    const std::optional<Bound> bound = FindBound();
    if (!bound || IsBeaten(bound->cost)) return {};
    if (is_root) floor_ = bound->cost;
    if (!is_root && bound->cost == Paid() && Accept()) return {};
    if (breaks_ties_ && !MayBreakATie()) return {};

    std::vector<VictimId> hint;
    if (bound->source != nullptr) hint = bound->source->Cheapest(*budget_);
    if (!hint.empty() && breaks_ties_) return hint.front();
    const Tried tried = Try(hint, /*completes=*/is_root);
    if (IsBeaten(bound->cost)) return {};
    if (best_ && tried.dearest.valid() && !tried.fell_short) return tried.dearest;

    const VictimId in_the_way = Complete();
    return in_the_way.valid() && tried.dearest.valid() ? tried.dearest : in_the_way;
  }

  struct Tried {
    VictimId dearest;  // that which brings down the most, or one that may not go
    bool fell_short = false;
  };

  Tried Try(const std::vector<VictimId>& hint, bool completes) {
    const Victims::Mark mark = victims_->Now();
    Tried tried;
    bool is_allowed = !hint.empty();
    for (std::int64_t most = -1; const VictimId id : hint) {
      const std::int64_t before = Paid();
      is_allowed = Evict(id);
      if (!is_allowed || Paid() - before > most) tried.dearest = id;
      most = std::max(most, Paid() - before);
      if (!is_allowed) break;
    }
    // A first answer is worth having at any cost, and its reprieve may lower that.
    if (is_allowed && !IsBeaten(Paid())) tried.fell_short = !Accept();
    if (tried.fell_short && completes) Complete();
    victims_->Undo(mark);
    return tried;
  }

  // Offers the victims of some placement on top of those that are gone. Returns the dearest of
  // them.
  VictimId Complete() {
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

  // Returns whether the minimum fits with no more victims.
  bool Accept() {
    std::optional<Solution> solution = oracle_.Minimum();
    if (!solution) return false;
    Offer(*std::move(solution));
    return true;
  }

  void Offer(Solution solution) {
    const Victims::Mark mark = victims_->Now();
    budget_->Charge(4 * Oracle::kLiftWork * static_cast<std::int64_t>(mark - start_));
    ReprieveSince(*victims_, start_, Footprint(*problem_, solution, *victims_, *closures_));
    if (!IsBeaten(Paid()) && (!breaks_ties_ || BreaksATie(solution))) {
      if (!best_) end_ = budget_->spent() + patience_;
      best_ = {victims_->GoneSince(start_), Paid(), std::move(solution)};
    }
    victims_->Undo(mark);
  }

  bool MayBreakATie() {
    const Outcome most = oracle_.WithAllLifted(ceiling_, [&] { return oracle_.Best(); });
    return !most.proved || (most.best && best_ && most.best->BetterThan(best_->solution));
  }

  // Replaces `solution` by the best that the victims allow.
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
  std::vector<DemandTables*> needs_;

  Rank ceiling_ = kNoEviction;
  std::vector<Prices*> prices_;  // of each need, under the ceiling
  std::int64_t floor_ = 0;       // no answer under it costs less
  bool breaks_ties_ = false;
  std::int64_t patience_ = 0;
  std::int64_t end_ = INT64_MAX;  // of the work to spend

  std::optional<VictimSet> best_;
  bool is_exhausted_ = false;
  bool has_doubts_ = false;
};

}  // namespace gangfit::detail
