// The victim search's questions to the solver, each about the state as it is at that moment.
//
// The prices know only a relaxation, so the solver has the last word on whether some victims
// suffice. Each question is one solve with a cap on its work, so that a hard one cannot use the
// whole budget. A "no" that the cap cut short is recorded as a doubt, and the search may ask again
// with a higher cap.
//
// NextCeiling bisects the ranks, and FindWitness doubles the number of nodes that it clears, so
// each takes a logarithmic number of solves.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "gangfit/detail/base/sort.h"
#include "gangfit/detail/base/work_budget.h"
#include "gangfit/detail/preempt/footprint.h"
#include "gangfit/detail/preempt/node_closures.h"
#include "gangfit/detail/preempt/prices.h"
#include "gangfit/detail/preempt/reprieve.h"
#include "gangfit/detail/preempt/victims.h"
#include "gangfit/detail/solver/problem/capacity_measures.h"
#include "gangfit/detail/solver/search/solve.h"

namespace gangfit::detail {

// Answers for one gang, and charges all its work to one budget.
class Oracle {
 public:
  static constexpr std::int64_t kLiftWork = 4;  // for each pod

  // A placement of the minimum, and the open pods that are in its way.
  struct Witness {
    Solution solution;
    std::vector<VictimId> in_the_way;  // the costliest first
  };

  Oracle(const Problem& problem, FitIndex& index, Victims& victims, NodeClosures& closures,
         WorkBudget& budget)
      : problem_(&problem),
        index_(&index),
        victims_(&victims),
        closures_(&closures),
        budget_(&budget),
        cap_(kFirstCap + kCapPerPod * problem.LackingPods() + WorkForShapes(problem)) {}

  // Returns whether some "no" was not proved.
  [[nodiscard]] bool has_doubts() const { return has_doubts_; }

  // Raises the cap and forgets the doubts. Returns false, and does neither, if no question has
  // reached the cap since the last call.
  bool TryHarder() {
    if (!std::exchange(was_capped_, false)) return false;
    cap_ = std::min(cap_, INT64_MAX / 8) * 4;
    has_doubts_ = false;
    return true;
  }

  // Returns any placement of the gang's minimum, if one is found.
  std::optional<Solution> Minimum() {
    Outcome outcome = Ask({.stop_at_first_solution = true, .minimum_only = true});
    has_doubts_ = has_doubts_ || (!outcome.best && !outcome.proved);
    return std::move(outcome.best);
  }

  // Returns the best placement that is found within the cap.
  Outcome Best() { return Ask({}); }

  // Returns the lowest rank above `floor`, up to `limit`, under which the minimum would fit if all
  // open pods were free to go alone. Returns kNever if there is none.
  Rank NextCeiling(Rank floor, Rank limit) {
    std::vector<Rank> ranks;
    for (const VictimId id : victims_->AllOpen(limit)) {
      if ((*victims_)[id].rank > floor) ranks.push_back((*victims_)[id].rank);
    }
    SortUnique(ranks);
    const auto is_too_low = [&](Rank ceiling) {
      return !WithAllLifted(ceiling, [&] { return Minimum(); });
    };
    if (ranks.empty() || is_too_low(ranks.back())) return kNever;
    return *std::partition_point(ranks.begin(), ranks.end() - 1, is_too_low);
  }

  // Returns the result of `work`, which runs with every pod lifted that the ceiling opens.
  template <class Work>
  auto WithAllLifted(Rank ceiling, const Work& work) -> decltype(work()) {
    const std::vector<VictimId> open = victims_->AllOpen(ceiling);
    budget_->Charge(kLiftWork * std::ssize(open));
    const LiftedPods lifted(*victims_, open);
    return work();
  }

  // Lifts the pods of ever more nodes until the minimum fits, and then puts them all back. The
  // nodes that `guide` prices lowest go first; it may be null.
  std::optional<Witness> FindWitness(Rank ceiling, Prices* guide) {
    part_costs_.clear();
    const std::vector<Slot> nodes = CheapestFirst(ceiling, guide);
    LiftedPods lifted(*victims_);
    const auto lift = [&](VictimId id) {
      if ((*victims_)[id].is_absent) return;
      lifted.Add(id);
      budget_->Charge(kLiftWork);
    };
    for (std::size_t next = 0, end = kFirstNodes; next < nodes.size() && !budget_->IsExhausted();
         end *= 2) {
      const absl::Span<const Slot> more = absl::MakeConstSpan(nodes).subspan(next, end - next);
      next += more.size();
      for (const Slot node : more) victims_->ForEachOpen(node, ceiling, lift);
      for (const VictimId id : closures_->PodsClosing(more)) {
        if ((*victims_)[id].IsOpen(ceiling)) lift(id);
      }
      const bool had_doubts = has_doubts_;
      std::optional<Solution> solution = Minimum();
      if (solution) return MakeWitness(*std::move(solution), lifted.Take());
      if (next < nodes.size()) has_doubts_ = had_doubts;
    }
    return std::nullopt;
  }

 private:
  static constexpr std::int64_t kFirstCap = 200'000;
  static constexpr std::int64_t kCapPerPod = 2'000;
  static constexpr std::int64_t kAskWork = 200;
  static constexpr std::int64_t kOutOfReach = std::int64_t{1} << 36U;  // small enough to add up
  static constexpr std::size_t kFirstNodes = 16;

  Outcome Ask(const SolverOptions& options) {
    State& state = victims_->state();
    budget_->Charge(closures_->Refresh());
    const CapacityMeasures measures(*problem_, state, *index_);
    WorkBudget part = budget_->SubBudget(cap_);
    Outcome outcome = RunSolver(*problem_, measures, state.free(), options, part);
    was_capped_ = was_capped_ || part.stop() == Stop::kBudget;
    budget_->Absorb(part);
    budget_->Charge(kAskWork);
    return outcome;
  }

  // Estimates what it costs to evict all these pods. It is kOutOfReach if one of them may not go.
  std::int64_t PriceOfAll(absl::Span<const VictimId> pods, Rank ceiling) {
    std::int64_t sum = 0;
    for (const VictimId id : pods) {
      if (!id.valid() || !(*victims_)[id].IsOpen(ceiling)) return kOutOfReach;
      sum += (*victims_)[id].cost;
    }
    return pods.empty() ? 0 : std::min(kOutOfReach, std::max(sum, FullCost(pods.front())) + 1);
  }

  // Returns the nodes that have an open pod or that pods close, the cheapest to use first.
  std::vector<Slot> CheapestFirst(Rank ceiling, Prices* guide) {
    std::vector<std::tuple<std::int64_t, std::size_t, Slot>> priced;
    IdVector<Slot, std::int64_t> to_open;
    if (closures_->has_barriers())
      to_open = closures_->OpeningPrices(
          [&](absl::Span<const VictimId> pods) { return PriceOfAll(pods, ceiling); });
    const DomainTree& tree = problem_->TreeOf(problem_->roles[kRootRole]);
    tree.ForEach(
        Domain::Root(), tree.node_tier(), [](Domain) { return true; },
        [&](Domain node) {
          const std::int64_t extra = to_open.empty() ? 0 : to_open[node.slot()];
          bool has_any = extra > 0;
          victims_->ForEachOpen(node.slot(), ceiling, [&](VictimId) { has_any = true; });
          if (!has_any) return true;
          const auto price = guide != nullptr ? guide->OnNode(node.slot(), *budget_) : std::nullopt;
          priced.emplace_back(price ? *price + extra : INT64_MAX, priced.size(), node.slot());
          return true;
        });
    budget_->Charge(victims_->state().node_count() + 4 * std::ssize(priced));
    std::sort(priced.begin(), priced.end());
    std::vector<Slot> nodes;
    nodes.reserve(priced.size());
    for (const auto& entry : priced) nodes.push_back(std::get<Slot>(entry));
    return nodes;
  }

  // Returns the cost of the pod, with that of the members that it would bring down.
  std::int64_t FullCost(VictimId id) {
    const RunningGang* const gang = victims_->GangOf(id);
    const PartId part = gang != nullptr ? gang->quorum.Broken((*victims_)[id].leaf, -1) : PartId();
    if (gang == nullptr || !part.valid()) return (*victims_)[id].cost;
    const auto [known, added] = part_costs_.try_emplace({gang, part});
    if (!added) return known->second;
    for (const VictimId other : victims_->MembersUnder(*gang, part)) {
      if ((*victims_)[other].fate != Fate::kGone) known->second += (*victims_)[other].cost;
      budget_->Charge(1);
    }
    return known->second;
  }

  // Puts all of `lifted` back, the costliest first, and notes those that the solution cannot keep.
  Witness MakeWitness(Solution solution, const std::vector<VictimId>& lifted) {
    std::vector<bool> is_used(victims_->state().nodes().size());
    for (const Assignment& assignment : solution.assignments)
      is_used[assignment.node.index()] = true;
    Witness witness{std::move(solution)};
    const Footprint footprint(*problem_, witness.solution, *victims_, *closures_);
    std::vector<std::tuple<std::int64_t, Rank, std::string_view, VictimId>> involved;
    for (const VictimId id : lifted) {
      if (is_used[(*victims_)[id].node.index()] || closures_->DependOn(id) ||
          footprint.BearsOnAll(id)) {
        const std::int64_t cost = FullCost(id);
        involved.emplace_back(-cost, -(*victims_)[id].rank, (*victims_)[id].pod->name, id);
      } else {
        victims_->PutBack(id);
      }
    }
    std::sort(involved.begin(), involved.end());
    for (const auto& entry : involved) {
      const auto id = std::get<VictimId>(entry);
      if (CouldStay(*victims_, id, footprint)) {
        victims_->PutBack(id);
      } else {
        witness.in_the_way.push_back(id);
      }
    }
    for (const VictimId id : witness.in_the_way) victims_->PutBack(id);
    budget_->Charge(4 * kLiftWork * std::ssize(involved));
    return witness;
  }

  const Problem* problem_;
  FitIndex* index_;
  Victims* victims_;
  NodeClosures* closures_;
  WorkBudget* budget_;
  std::int64_t cap_;
  bool has_doubts_ = false;
  // What the parts of gangs cost, for as long as one witness is looked for.
  std::map<std::pair<const RunningGang*, PartId>, std::int64_t> part_costs_;
  bool was_capped_ = false;
};

}  // namespace gangfit::detail
