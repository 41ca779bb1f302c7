#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "gangfit/detail/base/format.h"
#include "gangfit/detail/place/find_room.h"
#include "gangfit/detail/place/room_finder.h"
#include "gangfit/detail/solver/problem/capacity_measures.h"

namespace gangfit::detail {

namespace {

Plan InfeasiblePlan(const Request& request, const Problem& problem) {
  Plan plan{request.gang->root.name, Verdict::kInfeasible, problem.LackingPods()};
  ExplainInfeasible(request, problem, plan);
  return plan;
}

bool IsProvedNotToFit(const Request& request, const Problem& problem) {
  WorkBudget budget(SideWorkLimit(problem), *request.options);
  const CapacityMeasures measures(problem, *request.state, *request.index);
  const Outcome outcome =
      RunSolver(problem, measures, request.state->free(), {.stop_at_first_solution = true}, budget);
  return !outcome.best && outcome.proved;
}

FoundRoom FindOnce(const RoomRequest& request) {
  RoomView view(request);
  const Problem* const problem = view.problem();
  FoundRoom found = problem != nullptr ? RoomFinder(request, view, *problem).Run()
                                       : FoundRoom{.proof = Proof(Proof::Gap::kTooManyShapes)};
  request.gang.index->Trim();
  return found;
}

// A pod that is spared for being out of reach keeps its whole gang from falling. So this searches
// again with such pods open and their nodes closed. The two searches leave out the plans that use
// those nodes as well as that gang's other room, and so prove nothing.
FoundRoom FindWithinReach(RoomRequest request, FoundRoom best) {
  constexpr int kMostSearches = 4;
  PlaceOptions options = *request.gang.options;
  std::vector<std::string>& closed = options.masks.emplace_back().deny;
  request.gang.options = &options;
  request.no_free_room = Proof();
  Proof proof = best.proof & Proof(Proof::Gap::kOutOfReach);
  std::int64_t work = best.work;
  std::vector<Slot> nodes = std::move(best.out_of_reach);
  for (int i = 0; i < kMostSearches && !nodes.empty() && !proof.was_interrupted(); ++i) {
    for (const Slot node : nodes) closed.push_back(request.gang.state->nodes()[node]->name);
    FoundRoom other = FindOnce(request);
    proof &= other.proof;
    work += other.work;
    nodes = std::move(other.out_of_reach);
    if (other.placement && (!best.placement || other.price < best.price)) best = std::move(other);
  }
  best.proof = proof;
  best.work = work;
  return best;
}

}  // namespace

FoundRoom FindRoom(const RoomRequest& request) {
  FoundRoom found = FindOnce(request);
  if (found.out_of_reach.empty()) return found;
  return FindWithinReach(request, std::move(found));
}

bool WithMostRoom(const RoomRequest& request,
                  absl::FunctionRef<void(const Request&, const Problem&)> work) {
  RoomView view(request);
  const Problem* const problem = view.problem();
  if (problem == nullptr) return false;
  view.EnterHolds(true);
  view.UseReleasing(true);
  if (request.victims == nullptr) {
    work(view.request(), *problem);
  } else {
    Victims& victims = request.victims->Open().victims();
    const LiftedPods lifted(victims, victims.AllOpen(request.limits.ceiling));
    view.closures().Follow(victims);
    view.closures().Refresh();
    work(view.request(), *problem);
  }
  request.gang.index->Trim();
  return true;
}

Plan ExplainNoRoom(const RoomRequest& request) {
  Plan plan;
  WithMostRoom(request, [&](const Request& gang, const Problem& problem) {
    plan = InfeasiblePlan(gang, problem);
  });
  return plan;
}

std::optional<Plan> ExplainIfNoRoom(const RoomRequest& request) {
  std::optional<Plan> plan;
  WithMostRoom(request, [&](const Request& gang, const Problem& problem) {
    if (IsProvedNotToFit(gang, problem)) plan = InfeasiblePlan(gang, problem);
  });
  return plan;
}

Plan ToPlan(const std::string& gang, FoundRoom& found) {
  Plan plan{gang, Verdict::kUndecided, found.lacking, found.work};
  if (found.placement) {
    plan.verdict = Verdict::kPlaced;
    plan.pods = std::move(found.placement->pods);
    plan.optimal = found.proof.is_complete();
    plan.cost = std::move(found.placement->cost);
    plan.score = found.placement->score;
  } else if (found.proof.is_complete()) {
    plan.verdict = Verdict::kInfeasible;
  } else {
    plan.reason = Reason::kPlanningBudgetExceeded;
    plan.message = Format("{} before a placement for {} was found or ruled out",
                          Describe(found.proof.gap()), gang);
  }
  return plan;
}

}  // namespace gangfit::detail
