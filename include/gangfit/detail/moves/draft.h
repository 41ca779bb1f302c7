// The last state of a plan of moves, while a search decides it.
// An open unit counts as being where it is. One that moves has left, and its pods wait for nodes,
// as those of the goal's gang do. A pod may be given a node that it overfills, and the search then
// has other units move from there.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/numeric/int128.h"
#include "gangfit/detail/moves/draft_pods.h"
#include "gangfit/detail/moves/signed_room.h"
#include "gangfit/detail/place/unit_choices.h"

namespace gangfit::detail {

// One draft. It borrows its arguments. Each change has a method that undoes it, and changes must be
// undone in reverse order.
class Draft final : public UnitChoices {
 public:
  static constexpr std::int64_t kNever = INT64_MAX;

  Draft(const State& state, const Movers& movers, const PlaceSizes& sizes, DraftPods& pods)
      : UnitChoices(movers.units()),
        movers_(&movers),
        sizes_(&sizes),
        pods_(&pods),
        room_(state),
        most_room_(state),
        closed_(state.nodes().size()),
        places_(state.nodes().size() * sizes.size()),
        spare_places_(sizes.size()) {
    for (std::size_t i = 0; i < pods.size(); ++i) nodes_.push_back(pods[DraftPodId(i)].home);
    for (const Mover& pod : movers.pods()) most_room_.Add(pod.home, pod.demand, 1);
    for (const Slot node : movers.nodes()) CountPlaces(node);
    for (const DraftPodId pod : pods.goal_pods()) AddToPlace(pod, 1);
  }

  // Returns the pods of the goal and of the moving units, with or without nodes.
  [[nodiscard]] const std::vector<DraftPodId>& to_place() const { return to_place_; }
  [[nodiscard]] Slot NodeOf(DraftPodId pod) const { return nodes_[pod]; }

  void Assign(DraftPodId pod, Slot node) { Occupy(pod, nodes_[pod] = node, 1); }
  void Unassign(DraftPodId pod) { Occupy(pod, std::exchange(nodes_[pod], Slot()), -1); }

  // Keeps pods that take the resource off the node. An id that is not valid opens the node again.
  void SetClosed(Slot node, ResourceId resource) {
    closed_[node] = resource;
    CountPlaces(node);
  }

  // Returns false if the pods that wait cannot all get places, whatever else moves.
  [[nodiscard]] bool MayHaveEnoughPlaces() const {
    return std::all_of(spare_places_.begin(), spare_places_.end(),
                       [](std::int64_t spare) { return spare >= 0; });
  }

  // Returns a lower bound on the cost of the open units that must go for the pod to have the node.
  // Past `limit` it may be too high, but it is kNever only if none would do.
  [[nodiscard]] std::int64_t CostToOpen(DraftPodId pod, Slot node, std::int64_t limit) const {
    const PodClass& pod_class = *(*pods_)[pod].pod_class;
    const bool is_closed =
        closed_[node] == kPods || (closed_[node].valid() && pod_class.is_in_the_way);
    const auto if_decided = [&](DraftPodId other) {
      return IsOpen((*pods_)[other].unit) ? Slot() : nodes_[other];
    };
    if (is_closed || !most_room_.Covers(node, pod_class.demand) ||
        pods_->rules().BrokenBy(pod, node, if_decided) != nullptr)
      return kNever;
    if (room_.Covers(node, pod_class.demand)) return 0;
    Lack lack;
    for (const Amount& amount : pod_class.demand)
      lack.push_back(amount.value - room_.At(node, amount.resource));
    return CheapestCover(movers_->On(node), pod_class.demand, lack, limit + 1);
  }

  // Returns how much room the node would have left beside the pod, in pods of its size.
  [[nodiscard]] double Slack(DraftPodId pod, Slot node) const {
    auto slack = static_cast<double>(kNever);
    for (const Amount& amount : (*pods_)[pod].pod_class->demand)
      slack = std::min(slack, static_cast<double>(room_.At(node, amount.resource)) /
                                  static_cast<double>(amount.value));
    return slack;
  }

  // If the pod overfills its node or breaks a rule there, returns open units of which one must go.
  [[nodiscard]] std::optional<std::vector<MoveUnitId>> UnitsInTheWayOf(DraftPodId pod) const {
    const Slot node = nodes_[pod];
    std::vector<MoveUnitId> units;
    for (const Amount& amount : (*pods_)[pod].pod_class->demand) {
      if (room_.At(node, amount.resource) >= 0) continue;
      for (const MoverId other : movers_->On(node)) {
        if (AmountOf((*movers_)[other].demand, amount.resource) > 0)
          AddIfOpen((*movers_)[other].unit, units);
      }
      return units;
    }
    const DomainRule* const rule =
        pods_->rules().BrokenBy(pod, node, [&](DraftPodId other) { return nodes_[other]; });
    if (rule == nullptr) return std::nullopt;
    AddUnitsAgainst(*rule, node, units);
    return units;
  }

  void AddIfOpen(MoveUnitId unit, std::vector<MoveUnitId>& units) const {
    if (IsOpen(unit) && std::count(units.begin(), units.end(), unit) == 0) units.push_back(unit);
  }

  // Adds the open units that count, under the rule, against a pod that comes to the node.
  void AddUnitsAgainst(const DomainRule& rule, Slot node, std::vector<MoveUnitId>& units) const {
    for (const DomainRule::Entry& entry : rule.entries) {
      const DraftPod& other = (*pods_)[entry.pod];
      if (IsOpen(other.unit) && rule.Counts(other.home, node)) AddIfOpen(other.unit, units);
    }
  }

 private:
  using Lack = absl::InlinedVector<absl::int128, 4>;  // for each amount of a demand

  // Returns the least cost of open units among the pods that makes up for the lack, or `worst` if
  // that is no lower. Among many pods it only returns the cheapest unit's cost.
  [[nodiscard]] std::int64_t CheapestCover(absl::Span<const MoverId> pods, const Amounts& demand,
                                           const Lack& lack, std::int64_t worst) const {
    constexpr std::size_t kMostPods = 10;
    const bool is_exact = pods.size() <= kMostPods;
    while (!pods.empty()) {
      const MoveUnitId unit = (*movers_)[pods.front()].unit;
      const std::int64_t cost = (*movers_)[unit].cost;
      const bool may_go = IsOpen(unit) && cost < worst;
      Lack left = lack;
      for (; !pods.empty() && (*movers_)[pods.front()].unit == unit; pods.remove_prefix(1)) {
        for (std::size_t i = 0; may_go && i < demand.size(); ++i)
          left[i] -= AmountOf((*movers_)[pods.front()].demand, demand[i].resource);
      }
      if (!may_go) continue;
      const bool is_enough =
          std::all_of(left.begin(), left.end(), [](absl::int128 each) { return each <= 0; });
      worst = cost + (is_enough || !is_exact ? 0 : CheapestCover(pods, demand, left, worst - cost));
    }
    return worst;
  }

  void Follow(MoveUnitId unit, Choice choice, int step) override {
    const bool moves = choice == Choice::kMoves;
    if (moves && step > 0) pods_->ClassifyPods(unit);
    for (const MoverId id : (*movers_)[unit].pods) {
      const Mover& pod = (*movers_)[id];
      if (moves) {
        room_.Add(pod.home, pod.demand, step);
        nodes_[DraftPodId(id.index())] = step > 0 ? Slot() : pod.home;
        AddToPlace(DraftPodId(id.index()), step);
      } else {
        most_room_.Add(pod.home, pod.demand, -step);
      }
    }
    for (const MoverId id : (*movers_)[unit].pods) CountPlaces((*movers_)[id].home);
  }

  void AddToPlace(DraftPodId pod, int step) {
    step > 0 ? to_place_.push_back(pod) : to_place_.pop_back();
    CountWaiting(pod, step);
  }

  void CountWaiting(DraftPodId pod, int step) {
    for (std::size_t size = 0; size < spare_places_.size(); ++size)
      spare_places_[size] -= step * (*pods_)[pod].pod_class->filled[size];
  }

  void Occupy(DraftPodId pod, Slot node, int step) {
    room_.Add(node, (*pods_)[pod].pod_class->demand, -step);
    most_room_.Add(node, (*pods_)[pod].pod_class->demand, -step);
    CountWaiting(pod, -step);
    CountPlaces(node);
  }

  // A node offers the most if all its open units go, less the places that those then need.
  void CountPlaces(Slot node) {
    for (std::size_t size = 0; size < spare_places_.size(); ++size) {
      const ResourceId resource = sizes_->ResourceOf(size);
      const bool is_closed = closed_[node] == kPods || closed_[node] == resource;
      std::int64_t places =
          is_closed ? 0 : sizes_->Places(size, node, most_room_.At(node, resource));
      for (const MoverId pod : movers_->On(node)) {
        if (IsOpen((*movers_)[pod].unit)) places -= sizes_->FilledBy(size, pod);
      }
      places = std::max<std::int64_t>(places, 0);
      spare_places_[size] +=
          places - std::exchange(places_[node.index() * sizes_->size() + size], places);
    }
  }

  const Movers* movers_;
  const PlaceSizes* sizes_;
  DraftPods* pods_;
  IdVector<DraftPodId, Slot> nodes_;  // not valid for a pod that waits
  std::vector<DraftPodId> to_place_;
  SignedRoom room_;
  SignedRoom most_room_;  // if all open units left too
  IdVector<Slot, ResourceId> closed_;
  std::vector<std::int64_t> places_;        // a row for each node, by size
  std::vector<std::int64_t> spare_places_;  // by size: all nodes', less those that pods wait for
};

}  // namespace gangfit::detail
