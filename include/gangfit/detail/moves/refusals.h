// Says why no steps reach a goal.
#pragma once

#include <deque>
#include <string>
#include <utility>
#include <vector>

#include "gangfit/detail/base/phrases.h"
#include "gangfit/detail/moves/route_search.h"
#include "gangfit/moves.h"

namespace gangfit::detail {

struct MoveRefusal {
  MoveReason reason = MoveReason::kNone;
  std::string message;
};

// Writes the refusals of one search. It borrows all that it is given.
class RefusalWriter {
 public:
  RefusalWriter(StepSimulator& simulator, const Goal& goal, const MoveGoal& given)
      : simulator_(&simulator), movers_(&simulator.movers()), goal_(&goal), given_(&given) {}

  // Returns what the goal asks for, as in "free 2 racks".
  static std::string TaskOf(const MoveGoal& goal) {
    if (goal.free) return "free " + Counted(goal.free->count, goal.free->level);
    return goal.fit.empty() ? "empty " + Listed(goal.empty) : "make room for " + goal.fit;
  }

  // Returns the reason and the message for a search that found no route.
  [[nodiscard]] MoveRefusal Of(const FoundRoute& found) const {
    if (found.is_out_of_reach) return goal_->clearing() != nullptr ? OfClearing() : OfGang();
    const std::string example = ExampleOf(found);
    if (found.proof.is_complete())
      return {MoveReason::kNoRoom, Format("no order of moves can {}{}", TaskOf(*given_), example)};
    const char* const why =
        found.proof.gap() == Proof::Gap::kInexactStep
            ? "the search, which tries neither every choice of devices nor very long plans, ended"
            : Describe(found.proof.gap());
    return {
        MoveReason::kPlanningBudgetExceeded,
        Format("{} before moves to {} were found or ruled out{}", why, TaskOf(*given_), example)};
  }

  // Returns the refusal for a unit that the search would move, but that a budget does not let go.
  // It has no reason if there is no such unit.
  [[nodiscard]] MoveRefusal OfBudgets(const FoundRoute& found) const {
    std::vector<MoveUnitId> units;
    if (found.route) {
      for (const Step& step : found.route->steps) units.push_back(step.unit);
    } else {
      for (const MoverId pod : found.first_choice) units.push_back((*movers_)[pod].unit);
    }
    for (const MoveUnitId unit : units) {
      const DisruptionBudget* const budget = (*movers_)[unit].broken_budget;
      if (budget == nullptr) continue;
      return {MoveReason::kDisruptionBudget,
              Format("to {}, {} would have to move, but the disruption budget {} lets {} be down",
                     TaskOf(*given_), NameOf(unit), budget->name,
                     budget->allowed > 0 ? "only " + Counted(budget->allowed, "pod") : "no pod")};
    }
    return {};
  }

 private:
  // As in "chat (chat-0, chat-1)".
  [[nodiscard]] std::string NameOf(MoveUnitId unit) const {
    std::vector<std::string> pods;
    for (const MoverId pod : (*movers_)[unit].pods) pods.push_back((*movers_)[pod].record->name);
    return Format("{} ({})", (*movers_)[unit].gang->gang.root.name, Listed(pods));
  }

  [[nodiscard]] std::string ExampleOf(const FoundRoute& found) const {
    if (!found.stuck.valid()) return "";
    NodeMask in_the_way{.deny = given_->empty, .rule = "need to make room"};
    for (const MoverId pod : found.first_choice)
      in_the_way.deny.push_back((*movers_)[pod].record->node);
    const std::string why = simulator_->ExplainNoMove(found.stuck, std::move(in_the_way));
    return Format(": {} is in the way, and finds no room elsewhere{}", NameOf(found.stuck),
                  why.empty() ? "" : "; " + why);
  }

  [[nodiscard]] MoveRefusal OfClearing() const {
    const Clearing& clearing = *goal_->clearing();
    const std::vector<std::string>& obstacles = clearing.obstacles();
    if (!given_->free)
      return {MoveReason::kUnmovable,
              Format("something may not move on {}, such as {}",
                     Counted(std::ssize(obstacles), "node"), Listed(obstacles))};
    const FreeDomains& free = *given_->free;
    const auto all = std::ssize(clearing.sets()) + std::ssize(obstacles);
    if (all < free.count)
      return {
          MoveReason::kNoRoom,
          Format("the cluster has only {} with {} and no node that is cordoned or lacks the label",
                 Counted(all, free.level), free.resource)};
    return {MoveReason::kUnmovable,
            Format("at most {} can be free; each other has something that may not move: {}",
                   Counted(std::ssize(clearing.sets()), free.level), Listed(obstacles))};
  }

  [[nodiscard]] MoveRefusal OfGang() const {
    const PlaceContext context = goal_->gang()->Context(goal_->gang()->gang());
    MoverVictims all(simulator_->state(), *movers_, [](MoverId) { return 0; });
    RoomRequest request = context.NewRequest();
    request.victims = &all;
    std::string message =
        ExplainNoRoom(request).message + "; that is with every pod gone that may move";
    const std::vector<std::string> stayers = StayersInTheWay(context);
    if (stayers.empty()) return {MoveReason::kNoRoom, std::move(message)};
    return {MoveReason::kUnmovable, Format("{}; it would fit but for pods that may not, such as {}",
                                           message, Listed(stayers))};
  }

  // Returns some pods that may not move, without which the gang would fit, if there are such.
  [[nodiscard]] std::vector<std::string> StayersInTheWay(const PlaceContext& context) const {
    constexpr std::int64_t kMostWork = 1'000'000;
    MoverVictims victims(simulator_->state(), *movers_, [](MoverId) { return 0; });
    std::deque<PodRecord> stand_ins;
    PodsOnNodes pods = context.scene().PodsBesides(context.name(), stand_ins);
    std::erase_if(pods, [&](const auto& each) {
      const PodRecord& pod = *each.second;
      return pod.name.empty() || pod.ids_only() || movers_->Has(pod, each.first);
    });
    StableSort(pods, [](const auto& a, const auto& b) { return a.second->name < b.second->name; });
    Victims& search = victims.Open().victims();
    for (const auto& [node, pod] : pods) search.AddAlone(*pod, node, 0, 1);
    RoomRequest request = context.NewRequest();
    request.victims = &victims;
    request.limits = {.patience = {0, 0}, .minimum_only = true};
    std::vector<std::string> stayers;
    for (const ChosenVictim& each : simulator_->CallFindRoom(request, kMostWork).victims) {
      const Victim& victim = search[each.id];
      if (victim.cost > 0)
        stayers.push_back(Format("{} on {}", victim.pod->name, victim.pod->node));
    }
    return stayers;
  }

  StepSimulator* simulator_;
  const Movers* movers_;
  const Goal* goal_;
  const MoveGoal* given_;
};

}  // namespace gangfit::detail
