// The other owners that a gang with `exclusive` may evict, to have their domains.
//
// The search knows only room. So it is run with ever more of those gangs overlooked, the lowest
// rank and then the cheapest first, and their pods in the domains that it picks must go.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "gangfit/detail/place/place_context.h"
#include "gangfit/detail/preempt/oracle.h"
#include "gangfit/detail/preempt/price_index.h"
#include "gangfit/detail/preempt/victim_search.h"
#include "gangfit/detail/solver/report/planner.h"

namespace gangfit::detail {

class Owners {
 public:
  Owners(const PlaceContext& context, Victims& victims) : context_(&context), victims_(&victims) {
    if (!HasKeys(context.gang().root)) return;
    rivals_ = FindRivals(context.state(), context.NeighboursWithout({}), context.gang().root);
    std::set<std::tuple<Rank, std::int64_t, std::string_view>> priced;
    for (const Rivals& rivals : rivals_) {
      const RunningGang* const gang = victims.GangNamed(rivals.gang->name);
      if (gang == nullptr || gang->members.empty() || rivals.pods.empty()) continue;
      Rank rank = kNoEviction;
      std::int64_t cost = 0;
      for (const VictimId id : gang->members) {
        rank = std::max(rank, victims[id].rank);
        cost += victims[id].cost;
      }
      if (rank != kNever) priced.emplace(rank, cost, rivals.gang->name);
    }
    for (const auto& entry : priced) open_.push_back(std::get<std::string_view>(entry));
  }

  [[nodiscard]] bool empty() const { return open_.empty(); }

  // Evicts pods so that the gang's minimum has domains of its own, and returns those in its way. If
  // it finds none, `is_proved` stays only if there are none.
  std::vector<VictimId> Evict(const Request& given, PriceIndex& prices, WorkBudget& budget,
                              bool& is_proved) {
    for (std::size_t count = 1;; count = std::min(2 * count, open_.size())) {
      const std::set<std::string_view> overlooked(
          open_.begin(), open_.begin() + static_cast<std::ptrdiff_t>(count));
      const std::vector<ClosedNodes> closed =
          context_->FencesWithout([&](const std::string& gang, const GangPod& pod) {
            return overlooked.contains(gang) && Find(pod).valid();
          });
      Request request = given;
      request.closed = closed;
      const std::optional<Problem> problem = request.Compile(context_->gang().root);
      if (!problem) return {};
      Oracle oracle(*problem, *request.index, *victims_, budget);
      if (const std::optional<Solution> idle = oracle.Minimum())
        return EvictAround(*problem, *idle);
      VictimSearch search(*problem, *request.index, prices, budget);
      search.FindCheapest(kNever - 1, 0);
      if (const std::optional<VictimSet>& best = search.best())
        return EvictAround(*problem, best->solution);
      if (count < open_.size()) continue;
      is_proved = !oracle.has_doubts() && search.proved();
      return {};
    }
  }

  // Those that are left once the victims so far are gone.
  [[nodiscard]] std::vector<ClosedNodes> Fences() const {
    return context_->FencesWithout([&](const std::string& /*gang*/, const GangPod& pod) {
      const VictimId id = Find(pod);
      return id.valid() && (*victims_)[id].fate == Fate::kGone;
    });
  }

 private:
  [[nodiscard]] VictimId Find(const GangPod& pod) const {
    return victims_->Find(pod.name, pod.node);
  }

  std::vector<VictimId> EvictAround(const Problem& problem, const Solution& solution) {
    std::vector<VictimId> in_the_way;
    for (const Rivals& rivals : rivals_) {
      std::vector<Slot> nodes;
      for (const Assignment& assignment : solution.assignments) {
        if (IsUnderStem(problem.Path(assignment.leaf), rivals.stem))
          nodes.push_back(assignment.node);
      }
      for (const TopologyLevel& stratum : {rivals.own, rivals.theirs}) {
        const std::set<Domain> wanted = stratum.Around(nodes);
        for (const GangPod& pod : rivals.pods) {
          if (!wanted.empty() &&
              wanted.contains(stratum.tree->Ancestor(Domain(pod.node), stratum.tier)))
            in_the_way.push_back(Find(pod));
        }
      }
    }
    for (const VictimId id : in_the_way) victims_->Evict(id, kNever - 1);
    return in_the_way;
  }

  const PlaceContext* context_;
  Victims* victims_;
  std::vector<Rivals> rivals_;
  std::vector<std::string_view> open_;  // the gangs of which every pod may go, in order
};

}  // namespace gangfit::detail
