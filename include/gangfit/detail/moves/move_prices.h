// What it really costs to move a pod, once the room that it needs elsewhere is counted.
//
// This is a Lagrangian relaxation. A place of each size (place_sizes.h) has a price, which a pod
// pays for the places that it fills, and a node earns for those that it has left. The cost of a
// unit is split among its pods. Each node can then choose alone which of its pods leave, and the
// sum of what the nodes pay is a lower bound on any plan, whatever the prices and the split. Each
// call of Adjust is a subgradient step: a size that is short gets dearer, and a unit's cost shifts
// to those of its pods that left without the others. A step costs by the nodes and the movers.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "gangfit/detail/base/random.h"
#include "gangfit/detail/moves/place_sizes.h"
#include "gangfit/detail/moves/target_room.h"

namespace gangfit::detail {

// The prices of one set of movers. REQUIRES: the state has no step carried out when it is used.
class MovePrices {
 public:
  MovePrices(const State& state, const Movers& movers, const PlaceSizes& sizes)
      : state_(&state),
        movers_(&movers),
        sizes_(&sizes),
        pods_(movers.pods().size()),
        nodes_(state.nodes().size()),
        surcharges_(movers.units().size()) {
    typical_cost_ = std::max(1.0, static_cast<double>(movers.total_cost())) /
                    std::max(1.0, static_cast<double>(pods_.size()));
    places_.assign(sizes.size(), {.step = typical_cost_ / 4});
    for (PodPrice& pod : pods_) pod.jitter = typical_cost_ * (random_.Fraction() - 0.5);
    for (const Slot node : movers.nodes()) ListChoices(node);
  }

  [[nodiscard]] double Of(MoverId pod) const { return pods_[pod].price; }
  // Returns what the node pays if the goal leaves it alone, which is never positive.
  [[nodiscard]] double OfNode(Slot node) const { return nodes_[node].price; }
  [[nodiscard]] double typical_cost() const { return typical_cost_; }
  // Returns the work of one call of Update and one of Adjust.
  [[nodiscard]] std::size_t work() const { return pods_.size() + choices_; }
  // Returns whether sums of these prices, as updated without jitter, are lower bounds.
  [[nodiscard]] bool are_bounds() const {
    return !charges_in_full_ && (has_all_choices_ || steps_ == 0);
  }

  // Returns the price of the places that the pod fills.
  [[nodiscard]] double OfPlacesFor(MoverId pod) const {
    double price = 0;
    for (std::size_t size = 0; size < places_.size(); ++size)
      price += places_[size].price * static_cast<double>(sizes_->FilledBy(size, pod));
    return price;
  }

  // Returns the most that a cleared node can earn by its other resources.
  [[nodiscard]] double EarningsOfCleared(Slot node, ResourceId closed) const {
    double earnings = 0;
    for (std::size_t size = 0; size < places_.size(); ++size) {
      if (places_[size].price > 0)
        earnings += places_[size].price * static_cast<double>(PlacesOfCleared(size, node, closed));
    }
    return earnings;
  }

  // Returns what a unit has turned out to cost beyond its price, for rules that sizes do not
  // capture.
  [[nodiscard]] double SurchargeOf(MoveUnitId unit) const { return surcharges_[unit]; }
  // REQUIRES: ChargeInFull has been called, since a surcharge voids the bounds.
  void SetSurcharge(MoveUnitId unit, double surcharge) { surcharges_[unit] = surcharge; }

  // Works out the prices of pods and nodes. A little `jitter`, as a share of a typical cost, splits
  // ties, so that the mix of pods that leave follows the prices of places smoothly.
  void Update(double jitter) {
    for (std::size_t i = 0; i < pods_.size(); ++i) {
      const MoverId id(i);
      pods_[id].price = PartOf(id) + OfPlacesFor(id) + jitter * pods_[id].jitter;
    }
    for (const Slot node : movers_->nodes()) Choose(nodes_[node]);
  }

  // From now on, a unit's whole cost falls on those of its pods that leave, so that a target that
  // is tried again has its true price. That finds cheaper targets, but gives no bounds.
  void ChargeInFull() { charges_in_full_ = true; }

  // Splits the cost of about one unit in four evenly again, to get away from a local optimum.
  void ResetSomeSplits() {
    for (const MoveUnit& unit : movers_->units()) {
      if (random_.Below(4) > 0) continue;
      for (const MoverId pod : unit.pods) pods_[pod].shift = 0;
    }
  }

  // Returns what the units of these pods cost beyond the pods' own parts.
  [[nodiscard]] double RestOfUnits(const std::vector<MoverId>& pods) const {
    std::set<MoveUnitId> units;
    double rest = 0;
    for (const MoverId pod : pods) {
      const MoveUnitId unit = (*movers_)[pod].unit;
      if (units.insert(unit).second) rest += CostOf(unit);
      rest -= PartOf(pod);
    }
    return rest;
  }

  // Takes one subgradient step, for the target that is cheapest at the prices of the last Update.
  void Adjust(const TargetRoom& target) {
    std::vector<std::int64_t> shortage(places_.size());
    std::vector<bool> leaves(pods_.size());
    const std::vector<bool> is_in_target = CountTargetNodes(target, shortage);
    for (const MoverId pod : target.in_the_way) leaves[pod.index()] = true;
    for (const Slot slot : movers_->nodes()) {
      if (is_in_target[slot.index()]) continue;
      const NodeChoices& node = nodes_[slot];
      ForEachLeaving(node, node.chosen, [&](MoverId pod) { leaves[pod.index()] = true; });
      for (std::size_t size = 0; size < places_.size(); ++size)
        shortage[size] -= PlacesLeft(node, node.chosen, size);
    }
    for (std::size_t pod = 0; pod < pods_.size(); ++pod) {
      for (std::size_t size = 0; leaves[pod] && size < places_.size(); ++size)
        shortage[size] += sizes_->FilledBy(size, MoverId(pod));
    }
    for (std::size_t size = 0; size < places_.size(); ++size) places_[size].Follow(shortage[size]);
    for (const MoveUnit& unit : movers_->units()) ShiftCost(unit, leaves);
    ++steps_;
  }

 private:
  static constexpr std::size_t kMostChoices = 64;

  // The price of one size. Its step grows while the shortage keeps its sign, and halves when not.
  struct PlacePrice {
    double price = 0;
    double step = 0;
    std::int64_t last_shortage = 0;

    void Follow(std::int64_t shortage) {
      constexpr double kLargestStep = 1e12;
      if (shortage == 0 || (shortage < 0 && price == 0)) return;
      if (last_shortage != 0) step *= (shortage > 0) == (last_shortage > 0) ? 1.25 : 0.6;
      step = std::min(step, kLargestStep);
      price = std::max(0.0, price + (shortage > 0 ? step : -step));
      last_shortage = shortage;
    }
  };

  struct PodPrice {
    double price = 0;
    double shift = 0;  // in even shares of its unit's cost; for a bound, those add up to 0
    double jitter = 0;
  };

  // The ways in which pods can leave one node. A choice is a number with a digit for each kind of
  // pod, which says how many of the cheapest of that kind leave.
  struct NodeChoices {
    absl::InlinedVector<MoverIds, 2> kinds;  // pods with equal requests
    std::size_t first_row = 0;               // of its choices in `places_left_`
    std::size_t count = 1;
    std::size_t chosen = 0;
    double price = 0;
  };

  template <class Visit>
  static void ForEachLeaving(const NodeChoices& node, std::size_t choice, const Visit& visit) {
    for (const auto& kind : node.kinds) {
      for (std::size_t i = 0; i < choice % (kind.size() + 1); ++i) visit(kind[i]);
      choice /= kind.size() + 1;
    }
  }

  [[nodiscard]] std::int64_t AmountFor(std::size_t size, const Amounts& demand) const {
    return AmountOf(demand, sizes_->ResourceOf(size));
  }

  [[nodiscard]] double CostOf(MoveUnitId unit) const {
    return static_cast<double>((*movers_)[unit].cost) + surcharges_[unit];
  }

  // Returns the pod's part of its unit's cost.
  [[nodiscard]] double PartOf(MoverId pod) const {
    const MoveUnitId unit = (*movers_)[pod].unit;
    return CostOf(unit) / static_cast<double>((*movers_)[unit].pods.size()) *
           (1 + pods_[pod].shift);
  }

  [[nodiscard]] std::int32_t PlacesLeft(const NodeChoices& node, std::size_t choice,
                                        std::size_t size) const {
    return places_left_[(node.first_row + choice) * places_.size() + size];
  }

  void ListChoices(Slot slot) {
    NodeChoices& node = nodes_[slot];
    for (const MoverId pod : movers_->On(slot)) {
      auto* kind = std::find_if(node.kinds.begin(), node.kinds.end(), [&](const auto& known) {
        return (*movers_)[known.front()].demand == (*movers_)[pod].demand;
      });
      const std::size_t digits = kind == node.kinds.end() ? 1 : kind->size() + 1;
      if (node.count / digits * (digits + 1) > kMostChoices) {
        has_all_choices_ = false;
        continue;
      }
      node.count = node.count / digits * (digits + 1);
      (kind == node.kinds.end() ? node.kinds.emplace_back() : *kind).push_back(pod);
    }
    node.first_row = std::exchange(choices_, choices_ + node.count);
    for (std::size_t choice = 0; choice < node.count; ++choice) {
      for (std::size_t size = 0; size < places_.size(); ++size) {
        absl::int128 room = state_->free().Net(slot, sizes_->ResourceOf(size));
        ForEachLeaving(node, choice,
                       [&](MoverId pod) { room += AmountFor(size, (*movers_)[pod].demand); });
        places_left_.push_back(static_cast<std::int32_t>(sizes_->Places(size, slot, room)));
      }
    }
  }

  void Choose(NodeChoices& node) const {
    for (auto& kind : node.kinds)
      StableSortShort(kind, [&](MoverId a, MoverId b) { return Of(a) < Of(b); });
    for (std::size_t choice = 0; choice < node.count; ++choice) {
      double price = 0;
      ForEachLeaving(node, choice, [&](MoverId pod) { price += Of(pod); });
      for (std::size_t size = 0; size < places_.size(); ++size)
        price -= places_[size].price * PlacesLeft(node, choice, size);
      if (choice > 0 && price >= node.price) continue;
      node.price = price;
      node.chosen = choice;
    }
  }

  [[nodiscard]] std::int64_t PlacesOfCleared(std::size_t size, Slot node, ResourceId closed) const {
    if (closed == kPods || closed == sizes_->ResourceOf(size)) return 0;
    absl::int128 room = state_->free().Net(node, sizes_->ResourceOf(size));
    for (const MoverId pod : movers_->On(node)) room += AmountFor(size, (*movers_)[pod].demand);
    return sizes_->Places(size, node, room);
  }

  // Takes the places that the target's nodes have left off the shortage, and returns those nodes.
  std::vector<bool> CountTargetNodes(const TargetRoom& target,
                                     std::vector<std::int64_t>& shortage) const {
    std::vector<bool> is_in_target(nodes_.size());
    for (const Slot node : target.cleared) is_in_target[node.index()] = true;
    for (const auto& [node, pod] : target.goal_pods) is_in_target[node.index()] = true;
    for (std::size_t size = 0; size < places_.size(); ++size) {
      for (const Slot node : target.cleared)
        shortage[size] -= PlacesOfCleared(size, node, target.closed_resource);
      std::map<Slot, absl::int128> gains;
      for (const auto& [node, pod] : target.goal_pods) gains[node] -= AmountFor(size, pod->demand);
      for (const MoverId id : target.in_the_way) {
        const auto gain = gains.find((*movers_)[id].home);
        if (gain != gains.end()) gain->second += AmountFor(size, (*movers_)[id].demand);
      }
      for (const auto& [node, gain] : gains)
        shortage[size] -=
            sizes_->Places(size, node, state_->free().Net(node, sizes_->ResourceOf(size)) + gain);
    }
    return is_in_target;
  }

  void ShiftCost(const MoveUnit& unit, const std::vector<bool>& leaves) {
    const auto has_left = [&](MoverId pod) { return leaves[pod.index()]; };
    const auto pods = static_cast<double>(unit.pods.size());
    const auto left =
        static_cast<double>(std::count_if(unit.pods.begin(), unit.pods.end(), has_left));
    for (const MoverId pod : unit.pods) {
      if (!charges_in_full_) {
        pods_[pod].shift += ((has_left(pod) ? 1 : 0) - left / pods) / (1 + 0.1 * steps_);
      } else if (has_left(pod)) {
        pods_[pod].shift = pods / left - 1;
      }
    }
  }

  const State* state_;
  const Movers* movers_;
  const PlaceSizes* sizes_;
  std::vector<PlacePrice> places_;  // by size
  IdVector<MoverId, PodPrice> pods_;
  IdVector<Slot, NodeChoices> nodes_;
  IdVector<MoveUnitId, double> surcharges_;
  double typical_cost_ = 1;  // of a pod
  std::size_t choices_ = 0;
  std::vector<std::int32_t> places_left_;  // a row for each choice of each node, by size
  int steps_ = 0;
  bool has_all_choices_ = true;
  bool charges_in_full_ = false;
  Random random_;
};

// Returns the least whole cost that is not below a bound, with room for errors of rounding.
inline std::int64_t WholeCostOf(double bound) {
  constexpr double kHighest = 1e18;
  return static_cast<std::int64_t>(std::ceil(std::clamp(bound * (1 - 1e-9) - 1e-3, 0.0, kHighest)));
}

// Turns prices into the whole numbers that the search for victims takes, rounding down.
class PriceScale {
 public:
  explicit PriceScale(const MovePrices& prices) : factor_(kTypical / prices.typical_cost()) {}

  [[nodiscard]] std::int32_t operator()(double price) const {
    return static_cast<std::int32_t>(std::clamp(price * factor_, 0.0, kHighest));
  }
  [[nodiscard]] double PriceOf(std::int64_t scaled) const {
    return static_cast<double>(scaled) / factor_;
  }

 private:
  static constexpr double kTypical = 1 << 12;
  static constexpr double kHighest = 1 << 28;

  double factor_;
};

}  // namespace gangfit::detail
