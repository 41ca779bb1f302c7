// Reads a gang in up to four ways, and places the parts of each until one settles it.
//
//   1. With its many copies narrowed to racks. That is a restriction, whose plan is the best if it
//      costs no more than the room by any one measure allows.
//   2. At its full size, which gives the bound, and a plan that may be cheaper.
//   3. With no regard to locality, if the full size does not fit and the smaller ones were too much
//      work. That gives the most pods.
//   4. At its minimum, if the full size does not fit and the smaller ones are not simple.
#include "gangfit/detail/solver/tables/recurrence.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>

#include "gangfit/detail/solver/tables/cover.h"
#include "gangfit/detail/solver/tables/part_placer.h"
#include "gangfit/detail/solver/tables/part_reader.h"

namespace gangfit::detail {
namespace {

class Recurrence {
 public:
  Recurrence(const Problem& problem, const CapacityMeasures& measures, Room& room,
             WorkBudget& budget)
      : problem_(&problem), measures_(&measures), room_(&room), budget_(&budget) {}

  RecurrenceResult Best() {
    RecurrenceResult narrowed = Narrowed({});
    if (narrowed.solution && narrowed.solution->cost == FloorByMeasures())
      return {
          .solution = std::move(narrowed.solution), .has_most_pods = true, .has_least_cost = true};
    const bool is_narrowed_ruled_out = is_full_size_ruled_out_;
    RecurrenceResult result = Place({.breaks_ties = !narrowed.solution});
    if (is_narrowed_ruled_out || narrowed.has_least_cost)
      RaiseFloor(result.floor, narrowed.solution);
    if (narrowed.solution &&
        !(result.solution && result.solution->BetterThan(*narrowed.solution))) {
      result.solution = std::move(narrowed.solution);
      result.has_most_pods = true;
    }
    if (!is_full_size_ruled_out_ || result.solution || result.is_infeasible) return result;
    if (has_run_out_) {
      RecurrenceResult loose = Place({.minds_locality = false, .breaks_ties = false});
      if (loose.solution)
        return {.solution = std::move(loose.solution), .has_most_pods = loose.has_most_pods};
    }
    return {.is_infeasible =
                Minimum({.minds_locality = false, .breaks_ties = false}).is_infeasible};
  }

  // The result proves at most that there is no solution.
  RecurrenceResult Minimum(Reading reading) {
    reading.is_minimum = true;
    if (reading.minds_locality) {
      if (std::optional<Solution> narrowed = Narrowed(reading).solution)
        return {.solution = std::move(narrowed)};
    }
    RecurrenceResult result = Place(reading);
    return {std::move(result.solution), std::move(result.start), result.is_infeasible};
  }

 private:
  // The most work for one reading. It is the same on any budget, so that a search can be replayed.
  static constexpr std::int64_t kMostWork = 2'000'000;
  static constexpr std::int64_t kMostWorkPerPod = 500;

  // What the result proves holds only among the solutions whose copies are narrowed.
  RecurrenceResult Narrowed(Reading reading) {
    if (std::none_of(problem_->roles.begin(), problem_->roles.end(),
                     [&](const Role& role) { return CouldBeNarrowed(*problem_, role); }))
      return {};
    reading.narrows_copies = true;
    return Place(reading);
  }

  // A solution either keeps its copies narrowed, and then costs at least as much as the best that
  // does, or it pays for a further domain of some copy. The floor left those domains out.
  void RaiseFloor(Cost& floor, const std::optional<Solution>& best_narrowed) const {
    std::size_t levels = 0;
    for (const Role& role : problem_->roles) {
      if (!CouldBeNarrowed(*problem_, role)) continue;
      // A copy that is narrowed just to break a tie can spread out for nothing.
      if (role.preferred + 1 < problem_->TreeOf(role).node_tier()) return;
      levels = std::max(levels, role.preferred_levels);
    }
    if (floor.empty() || levels == 0) return;
    ++floor[levels - 1];
    if (best_narrowed) floor = std::min(floor, best_narrowed->cost);
  }

  RecurrenceResult Place(const Reading& reading) {
    is_full_size_ruled_out_ = false;
    std::optional<GangParts> gang = PartReader::Read(*problem_, *measures_, reading);
    if (!gang) return {};
    if (reading.narrows_copies) gang->has_simple_minimums = false;
    WorkBudget part = budget_->SubBudget(kMostWork + kMostWorkPerPod * problem_->LackingPods());
    PlacedParts placed = PartPlacer::Place(*problem_, *measures_, *gang, *room_, part);
    has_run_out_ = part.IsExhausted();
    budget_->Absorb(part);

    is_full_size_ruled_out_ = placed.is_full_size_ruled_out;
    RecurrenceResult result{.is_infeasible = placed.is_any_size_ruled_out};
    if (problem_->first_level_entry == 0) result.floor = std::move(placed.floor);
    if (!gang->has_every_unit || !placed.has_every_part) {
      result.start = std::move(placed.solution);
    } else if (placed.solution) {
      result.solution = std::move(placed.solution);
      result.has_most_pods = placed.has_most_pods;
      result.has_least_cost = placed.is_cheapest && gang->has_every_preference;
    }
    return result;
  }

  // Returns a cost that no solution with every pod beats: for each preference of the whole gang,
  // the fewest domains that have room for it by each measure.
  Cost FloorByMeasures() {
    Cost floor(problem_->first_level_entry + problem_->levels);
    const Role& root = problem_->roles[kRootRole];
    if (problem_->first_level_entry > 0 || !problem_->members.empty()) return floor;
    for (const Role& role : problem_->roles) {
      for (std::size_t level = 0; role.pods == root.pods && level < role.preferred_levels;
           ++level) {
        std::int64_t domains = 1;
        for (const CapacityMeasure& measure : *measures_) {
          domains =
              std::max(domains, FewestDomains(measure.counts->Under(role.topology), Domain::Root(),
                                              problem_->TreeOf(role).TierOfLevel(level),
                                              measure.WeighLoad(root.load), *budget_));
        }
        floor[level] += domains - 1;
      }
    }
    return floor;
  }

  const Problem* problem_;
  const CapacityMeasures* measures_;
  Room* room_;
  WorkBudget* budget_;
  bool is_full_size_ruled_out_ = false;  // by the last reading
  bool has_run_out_ = false;             // whether that reading spent all its work
};

}  // namespace

RecurrenceResult RunRecurrence(const Problem& problem, const CapacityMeasures& measures, Room& room,
                               RecurrenceGoal goal, WorkBudget& budget) {
  Recurrence recurrence(problem, measures, room, budget);
  if (goal == RecurrenceGoal::kBest) return recurrence.Best();
  const bool is_close = goal == RecurrenceGoal::kCheapestMinimum;
  return recurrence.Minimum({.minds_locality = is_close, .breaks_ties = is_close});
}

}  // namespace gangfit::detail
