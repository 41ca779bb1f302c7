// The pods that a plan of moves may restart, sorted into the units that move together.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/types/span.h"
#include "gangfit/detail/base/group_path.h"
#include "gangfit/detail/base/sort.h"
#include "gangfit/detail/place/scene.h"
#include "gangfit/detail/state/topology_level.h"
#include "gangfit/gang.h"

namespace gangfit::detail {

using MoverId = Id<struct MoverTag>;
using MoveUnitId = Id<struct MoveUnitTag>;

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
  Movers(const State& state, const Scene& scene, absl::Span<const GangRequest* const> gangs,
         Budgets budgets)
      : state_(&state), budgets_(budgets), on_node_(state.nodes().size()) {
    const DomainTree& tree = state.trees()[TopologyId(0)];
    for (const Domain node : TopologyLevel{&tree, tree.node_tier()}.Domains())
      nodes_.push_back(node.slot());
    const auto moves = [](const Group& group) { return group.moves != Moves::kNever; };
    for (const GangRequest* gang : gangs) {
      if (AnyGroup(gang->gang.root, moves)) AddGang(*gang, scene.PodsOf(gang->gang.root.name));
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
  using Key = std::vector<std::size_t>;

  // Returns a key that just the pods of one unit share, or an empty one if the pod does not move.
  static Key UnitOf(const Group& root, const GangPaths& paths, const GangPod& pod) {
    Key key{0};
    const Group* at = &root;
    bool is_whole = root.moves == Moves::kWhole;
    paths.Follow(pod.group, [&](std::size_t child, std::size_t copy) {
      at = &at->groups[child];
      if (!is_whole) key.insert(key.end(), {child, copy});
      is_whole = is_whole || at->moves == Moves::kWhole;
    });
    if (!is_whole) key.push_back(static_cast<std::size_t>(pod.index));
    return is_whole || at->moves == Moves::kSingly ? key : Key();
  }

  void AddGang(const GangRequest& gang, const std::vector<GangPod>& members) {
    const GangPaths paths(gang.gang.root);
    std::map<Key, std::vector<const GangPod*>> by_unit;
    std::map<Key, int> pods_by_index;
    for (const GangPod& pod : members) {
      const Group* const leaf = paths.Find(pod.group);
      if (leaf == nullptr || pod.index < 0 || pod.index >= leaf->pods) continue;
      ++pods_by_index[paths.MemberKey(pod.group, pod.index)];
      if (Key key = UnitOf(gang.gang.root, paths, pod); pod.node.valid() && !key.empty())
        by_unit[std::move(key)].push_back(&pod);
    }
    for (const auto& [key, pods] : by_unit) {
      std::vector<Mover> unit;
      bool stays = false;
      for (const GangPod* pod : pods) {
        PodPtr record = state_->FindPod(pod->name);
        if (record && record->permanent) continue;
        stays = stays || !record || record->reserved ||
                pods_by_index[paths.MemberKey(pod->group, pod->index)] > 1;
        unit.push_back({std::move(record), pod->node, {}, paths.Find(pod->group)});
      }
      if (!stays && !unit.empty()) AddUnit(gang, std::move(unit));
    }
  }

  void AddUnit(const GangRequest& gang, std::vector<Mover> pods) {
    MoveUnit unit{.gang = &gang, .broken_budget = BudgetBrokenBy(pods)};
    has_unit_over_budget_ = has_unit_over_budget_ || unit.broken_budget != nullptr;
    if (unit.broken_budget != nullptr && budgets_ == Budgets::kKept) return;
    StableSort(pods,
               [](const Mover& a, const Mover& b) { return a.record->name < b.record->name; });
    for (Mover& pod : pods) {
      pod.unit = MoveUnitId(units_.size());
      pod.demand = pod.record->demand;
      unit.cost += pod.record->eviction_cost;
      on_node_[pod.home].push_back(unit.pods.emplace_back(pods_.size()));
      pods_.push_back(std::move(pod));
    }
    total_cost_ += unit.cost;
    units_.push_back(std::move(unit));
  }

  // Returns the first budget by name that does not let all these pods be down at once, or null.
  [[nodiscard]] const DisruptionBudget* BudgetBrokenBy(const std::vector<Mover>& pods) const {
    std::map<std::string_view, std::pair<const DisruptionBudget*, std::int64_t>> down;
    for (const Mover& pod : pods) {
      for (const DisruptionBudget* budget : state_->budgets().Of(pod.record->name))
        ++down.try_emplace(budget->name, budget, 0).first->second.second;
    }
    for (const auto& [name, tally] : down) {
      if (tally.second > tally.first->allowed) return tally.first;
    }
    return nullptr;
  }

  const State* state_;
  Budgets budgets_;
  std::vector<Slot> nodes_;
  IdVector<MoverId, Mover> pods_;
  IdVector<MoveUnitId, MoveUnit> units_;
  IdVector<Slot, MoverIds> on_node_;
  std::int64_t total_cost_ = 0;
  bool has_unit_over_budget_ = false;
};

}  // namespace gangfit::detail
