// The pods that a plan of moves may restart, sorted into the units that move together.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/types/span.h"
#include "gangfit/detail/base/group_path.h"
#include "gangfit/detail/base/sort.h"
#include "gangfit/detail/place/gang_units.h"
#include "gangfit/detail/place/scene.h"
#include "gangfit/detail/place/unit_choices.h"
#include "gangfit/detail/state/topology_level.h"
#include "gangfit/gang.h"

namespace gangfit::detail {

using MoverId = Id<struct MoverTag>;

using MoverIds = absl::InlinedVector<MoverId, 4>;

// A running pod that may move.
struct Mover {
  PodPtr record;  // as it is before any step
  Slot home;
  MoveUnitId unit;
  const Group* leaf = nullptr;
  Amounts demand;  // the record's, kept here so that a pass over all movers stays in the cache
};

// The pods of one step.
struct MoveUnit {
  const GangRequest* gang = nullptr;
  MoverIds pods;  // by name
  std::int64_t cost = 0;
  const DisruptionBudget* broken_budget = nullptr;  // set only where budgets are overlooked
};

enum class Budgets : std::uint8_t { kKept, kOverlooked };

// All movers and their units. Ids follow the names of gangs and the order of their groups, so that
// they may break ties.
class Movers {
 public:
  // It borrows the gangs. REQUIRES: they are valid, and sorted by name.
  Movers(const State& state, Scene& scene, absl::Span<const GangRequest* const> gangs,
         Budgets budgets)
      : budgets_(budgets), on_node_(state.nodes().size()) {
    const DomainTree& tree = state.trees()[TopologyId(0)];
    for (const Domain node : TopologyLevel{&tree, tree.node_tier()}.Domains())
      nodes_.push_back(node.slot());
    const auto moves = [](const Group& group) { return group.moves != Moves::kNever; };
    GangUnits units(state, scene.budgets(), UnitRule::kAsDeclared);
    for (const GangRequest* gang : gangs) {
      if (!AnyGroup(gang->gang.root, moves)) continue;
      const std::vector<GangPod> members = scene.PodsOf(gang->gang.root.name);
      for (const GangUnit& unit : units.Of(gang->gang.root, members)) {
        if (unit.is_movable) Add(*gang, unit);
      }
    }
  }

  const Mover& operator[](MoverId id) const { return pods_[id]; }
  const MoveUnit& operator[](MoveUnitId id) const { return units_[id]; }
  [[nodiscard]] const IdVector<MoverId, Mover>& pods() const { return pods_; }
  [[nodiscard]] const IdVector<MoveUnitId, MoveUnit>& units() const { return units_; }
  // Returns all nodes, in the order of the first topology.
  [[nodiscard]] const std::vector<Slot>& nodes() const { return nodes_; }
  [[nodiscard]] const MoverIds& On(Slot node) const { return on_node_[node]; }
  [[nodiscard]] std::int64_t total_cost() const { return total_cost_; }
  // Returns whether some unit has more pods in a disruption budget than that allows.
  [[nodiscard]] bool has_unit_over_budget() const { return has_unit_over_budget_; }

  // Returns the mover of that name on the node, or an id that is not valid.
  [[nodiscard]] MoverId Find(std::string_view name, Slot node) const {
    for (const MoverId id : on_node_[node]) {
      if (pods_[id].record->name == name) return id;
    }
    return {};
  }

  [[nodiscard]] bool Has(const PodRecord& pod, Slot node) const {
    return std::any_of(on_node_[node].begin(), on_node_[node].end(),
                       [&](MoverId id) { return pods_[id].record.get() == &pod; });
  }

  // Returns an even share of the cost of the pod's unit. Over any set of pods, these add up to no
  // more than what it costs to move them.
  [[nodiscard]] double ShareOfCost(MoverId id) const {
    const MoveUnit& unit = units_[pods_[id].unit];
    return static_cast<double>(unit.cost) / static_cast<double>(unit.pods.size());
  }

 private:
  void Add(const GangRequest& gang, const GangUnit& found) {
    has_unit_over_budget_ = has_unit_over_budget_ || found.broken_budget != nullptr;
    if (found.broken_budget != nullptr && budgets_ == Budgets::kKept) return;
    absl::InlinedVector<const UnitMember*, 4> by_name;
    for (const UnitMember& member : found.members) {
      if (member.record) by_name.push_back(&member);
    }
    StableSortShort(by_name, [](const UnitMember* a, const UnitMember* b) {
      return a->record->name < b->record->name;
    });
    MoveUnit unit{.gang = &gang, .cost = found.cost, .broken_budget = found.broken_budget};
    for (const UnitMember* member : by_name) {
      on_node_[member->pod->node].push_back(unit.pods.emplace_back(pods_.size()));
      pods_.push_back({member->record, member->pod->node, MoveUnitId(units_.size()), member->leaf,
                       member->record->demand});
    }
    total_cost_ += unit.cost;
    units_.push_back(std::move(unit));
  }

  Budgets budgets_;
  std::vector<Slot> nodes_;
  IdVector<MoverId, Mover> pods_;
  IdVector<MoveUnitId, MoveUnit> units_;
  IdVector<Slot, MoverIds> on_node_;
  std::int64_t total_cost_ = 0;
  bool has_unit_over_budget_ = false;
};

}  // namespace gangfit::detail
