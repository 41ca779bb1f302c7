// The decisions that a search has made so far for one gang, with an exact undo.
//
// Pods are placed on the session's own free room and fit counts, so nothing is copied and every
// bound sees the room that is left. Each change is logged on a trail, and UndoTo replays the trail
// backwards. Placing pods costs a recount of one node for each measure, and an update for each unit
// above the leaf.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "gangfit/detail/base/assert.h"
#include "gangfit/detail/base/flat_table.h"
#include "gangfit/detail/base/room.h"
#include "gangfit/detail/base/unwinding.h"
#include "gangfit/detail/solver/partial/decisions.h"
#include "gangfit/detail/solver/problem/capacity_measures.h"
#include "gangfit/detail/solver/problem/problem.h"

namespace gangfit::detail {

// A node of the search tree. It starts with just the gang's members, and its destructor gives back
// all the room that it has taken.
class PartialSolution {
 public:
  // A point to undo to: the length of each log, and the cost at that time.
  struct Checkpoint {
    std::size_t edits = 0;
    std::size_t counter_changes = 0;
    std::size_t uses = 0;
    std::size_t assignments = 0;
    std::size_t nogoods = 0;
    Cost cost;
  };

  // Borrows all three. `measures` must have counted `room`.
  PartialSolution(const Problem& problem, const CapacityMeasures& measures, Room& room)
      : problem_(&problem),
        measures_(&measures),
        room_(&room),
        states_(problem.units.size()),
        devices_(*problem.devices, room),
        cost_(problem.first_level_entry + problem.levels) {
    for (std::size_t i = 0; i < states_.size(); ++i) InitializeUnit(UnitId(i));
    for (const Member& member : problem.members) {
      if (member.node.valid()) CountPods(member.leaf, member.node, 1, 0);
    }
  }
  PartialSolution(const PartialSolution&) = delete;
  PartialSolution& operator=(const PartialSolution&) = delete;
  PartialSolution(PartialSolution&&) = delete;
  PartialSolution& operator=(PartialSolution&&) = delete;
  ~PartialSolution() {
    if (unwinding_.HasBegun()) return;
    while (!assignments_.empty()) UndoLastAssignment();
  }

  [[nodiscard]] const Problem& problem() const { return *problem_; }
  [[nodiscard]] const CapacityMeasures& measures() const { return *measures_; }
  [[nodiscard]] const Room& room() const { return *room_; }
  [[nodiscard]] const PlannedClaims& devices() const { return devices_; }
  // Returns the cost of the decisions so far. Further decisions never lower it.
  [[nodiscard]] const Cost& cost() const { return cost_; }
  [[nodiscard]] std::int64_t strict_pods() const { return strict_pods_; }
  [[nodiscard]] std::int64_t placed() const { return states_[kRootUnit].placed; }
  [[nodiscard]] absl::Span<const Nogood> nogoods() const { return nogoods_; }
  const UnitState& operator[](UnitId unit) const { return states_[unit]; }

  // Returns the cost if no more pods were placed. A pod or copy that is left out counts as not
  // having its device preference met.
  [[nodiscard]] Cost FinalCost() const {
    Cost cost = cost_;
    if (problem_->first_level_entry == 0) return cost;
    cost[kUnmetPods] = problem_->preferring_pods - strict_pods_;
    cost[kUnmetCopies] = problem_->preferring_copies;
    for (std::size_t i = 0; i < states_.size(); ++i) {
      const UnitState& state = states_[UnitId(i)];
      const bool prefers = problem_->RoleOf(UnitId(i)).fabric == DeviceRule::kPreferred;
      if (prefers && state.fabric.valid() && state.has_bound_pod) --cost[kUnmetCopies];
    }
    return cost;
  }

  // Returns the pods placed so far. They are a valid solution only once every included unit is met.
  [[nodiscard]] Solution Snapshot() const {
    Solution solution{assignments_, placed(), FinalCost()};
    for (std::size_t i = 0; problem_->has_fabrics && i < states_.size(); ++i) {
      if (states_[UnitId(i)].has_bound_pod) solution.fabrics[UnitId(i)] = states_[UnitId(i)].fabric;
    }
    return solution;
  }

  // Returns the device claims of one pod of the leaf, under the fabrics chosen so far.
  [[nodiscard]] Claims ClaimsOf(UnitId leaf, bool strict) const {
    return problem_->ClaimsOf(leaf, strict, [&](UnitId copy) { return states_[copy].fabric; });
  }

  // Returns the narrowest domain that has all the fabric's nodes. The result is cached.
  [[nodiscard]] Domain EnclosingDomain(FabricId fabric, TopologyId topology) const {
    Domain& enclosing = enclosing_[std::pair(fabric, topology)];
    if (enclosing.valid()) return enclosing;
    const DomainTree& tree = (*problem_->trees)[topology];
    for (const Slot node : problem_->devices->fabrics()[fabric].nodes) {
      if (!enclosing.valid()) enclosing = Domain(node);
      while (!tree.Contains(enclosing, Domain(node))) enclosing = tree.Parent(enclosing);
    }
    return enclosing;
  }

  // Returns whether the unit is a copy, other than the root, that has no pod and is not blocked.
  // The untouched copies of one group are twins.
  [[nodiscard]] bool IsUntouched(UnitId unit) const {
    return states_[unit].placed == 0 && problem_->units[unit].members == 0 &&
           !problem_->units[unit].blocked && unit != kRootUnit &&
           problem_->units[unit].kind != UnitKind::kCopies;
  }

  // Returns the domain that the unit has chosen, or else the one that its required level and its
  // pods imply. It is not valid if there is neither.
  [[nodiscard]] Domain ConfiningDomain(UnitId unit) const {
    const UnitState& state = states_[unit];
    if (state.domain.valid() || !state.some_node.valid()) return state.domain;
    const Role& role = problem_->RoleOf(unit);
    if (role.required == 0 || problem_->units[unit].kind == UnitKind::kCopies) return {};
    return problem_->TreeOf(role).Ancestor(Domain(state.some_node), role.required);
  }

  // Narrows `region` to the unit's confining domain, and returns whether that changed it.
  bool NarrowRegion(Region& region, UnitId unit) const {
    const Domain own = ConfiningDomain(unit);
    if (!own.valid()) return false;
    const Role& role = problem_->RoleOf(unit);
    const DomainTree& tree = problem_->TreeOf(role);
    if (tree.TierOf(own) <= tree.TierOf(region[role.topology])) return false;
    region[role.topology] = own;
    return true;
  }

  // Returns where the unit's new pods must lie, by its own decisions and those above it.
  [[nodiscard]] Region RegionOf(UnitId unit) const {
    Region region(*problem_->trees);
    for (; unit.valid(); unit = problem_->units[unit].parent) NarrowRegion(region, unit);
    return region;
  }

  // Returns the pods of a copy in the domain, or for a kCopies unit its copies that have a pod
  // there. Only the tiers that a preference or a spread looks at are counted.
  [[nodiscard]] std::int64_t CountIn(UnitId unit, Domain domain) const {
    return Read(kCountIn, unit, domain.code());
  }
  // Returns the domains that a copy with a preferred level has pods in, at that tier and above.
  [[nodiscard]] absl::Span<const Domain> UsedDomains(UnitId unit) const {
    return used_.empty() ? absl::Span<const Domain>() : used_[unit];
  }
  // Returns the running and new pods of one shape, for a copy with a preferred level.
  [[nodiscard]] std::int64_t PodsOfShape(UnitId unit, std::size_t shape) const {
    return Read(kPodsOfShape, unit, shape);
  }
  // Returns the room on the nodes under `domain` that are forbidden to the leaf. Its strict pods
  // have forbidden nodes of their own.
  [[nodiscard]] std::int64_t ForbiddenRoom(UnitId leaf, Domain domain, bool strict) const {
    return states_[leaf].forbidden == 0
               ? 0
               : Read(strict ? kForbiddenStrict : kForbidden, leaf, domain.code());
  }
  // Returns whether ForbidDomain has ruled out the domain for the untouched copies of a group.
  [[nodiscard]] bool IsForbidden(UnitId copies, Domain domain) const {
    return states_[copies].forbidden > 0 && Read(kForbidden, copies, domain.code()) > 0;
  }
  // Returns whether a pod of the gang is on the node, or a copy has chosen it as its domain. Pods
  // are recorded only if has_node_rules().
  [[nodiscard]] bool IsNodeUsed(Slot node) const {
    return Read(kNodeUsed, kRootUnit, node.index()) > 0;
  }
  // Returns whether any rule applies to single nodes. If none does, it makes no difference which of
  // the gang's pods share a node.
  [[nodiscard]] bool has_node_rules() const { return has_node_rules_; }

  [[nodiscard]] Checkpoint MakeCheckpoint() const {
    return {edits_.size(),       counter_log_.size(), use_log_.size(),
            assignments_.size(), nogoods_.size(),     cost_};
  }

  // Returns whether the trail is as long as it was at the checkpoint.
  [[nodiscard]] bool IsAt(const Checkpoint& checkpoint) const {
    return edits_.size() == checkpoint.edits && assignments_.size() == checkpoint.assignments;
  }

  // Takes back every decision made since the checkpoint.
  // REQUIRES: nothing from before the checkpoint has been undone.
  void UndoTo(const Checkpoint& checkpoint) {
    GANGFIT_ASSERT(checkpoint.edits <= edits_.size() &&
                   checkpoint.assignments <= assignments_.size());
    while (assignments_.size() > checkpoint.assignments) UndoLastAssignment();
    for (; edits_.size() > checkpoint.edits; edits_.pop_back()) {
      states_[edits_.back().first] = edits_.back().second;
    }
    for (; counter_log_.size() > checkpoint.counter_changes; counter_log_.pop_back()) {
      counters_.find(counter_log_.back().first)->second -= counter_log_.back().second;
    }
    for (; use_log_.size() > checkpoint.uses; use_log_.pop_back())
      used_[use_log_.back()].pop_back();
    nogoods_.resize(checkpoint.nogoods);
    cost_ = checkpoint.cost;
  }

  // Decides that the unit will be met.
  void Include(UnitId id) {
    Edit(id).status = UnitStatus::kIncluded;
    const Unit& unit = problem_->units[id];
    if (!unit.met && unit.parent.valid()) --Edit(unit.parent).missing_children;
  }

  // Decides that the unit gets no new pod. Excluding an untouched copy excludes its twins too,
  // since a solution that used one of them could use this copy in its place.
  // REQUIRES: the unit is not the root.
  void Exclude(UnitId id) {
    GANGFIT_ASSERT(id != kRootUnit);
    const Unit& unit = problem_->units[id];
    UnitState& parent = Edit(unit.parent);
    if (!unit.met) --parent.spare_children;
    if (IsUntouched(id)) parent.twins_excluded = true;
    Edit(id).status = UnitStatus::kExcluded;
  }

  // Decides that all the unit's pods lie in the domain. UnitState describes `split_tier`.
  void Confine(UnitId unit, Domain domain, Tier split_tier) {
    UnitState& state = Edit(unit);
    state.domain = domain;
    state.split_tier = static_cast<std::uint8_t>(split_tier);
    if (domain.is_node()) Add(kNodeUsed, kRootUnit, domain.slot().index(), 1);
  }

  // Decides how many more pods the leaf takes.
  void SetQuota(UnitId leaf, std::int32_t pods) { Edit(leaf).quota = pods; }

  // Decides how many of the leaf's quota are strict. The others add to the cost at once.
  // REQUIRES: the leaf has a quota of at least `pods`.
  void SetStrictQuota(UnitId leaf, std::int32_t pods) {
    GANGFIT_ASSERT(pods <= states_[leaf].quota);
    Edit(leaf).strict_quota = pods;
    cost_[kUnmetPods] += states_[leaf].quota - pods;
  }

  // Decides the fabric of a copy. If the id is not valid, a copy that requires a fabric takes no
  // bound pod, and one that prefers a fabric gives that up.
  void ChooseFabric(UnitId copy, FabricId fabric) {
    UnitState& state = Edit(copy);
    state.has_chosen_fabric = true;
    state.fabric = fabric;
    if (!fabric.valid() && problem_->RoleOf(copy).fabric == DeviceRule::kPreferred)
      ++cost_[kUnmetCopies];
  }

  // Puts pods on a node, and takes them off the leaf's quotas.
  // REQUIRES: the pods fit on the node, and break no rule.
  void Place(const Assignment& assignment) {
    GANGFIT_ASSERT(assignment.pods > 0 &&
                   room_->Fit(assignment.node, DemandOf(assignment.leaf)) >= assignment.pods);
    const auto [leaf, node, pods, strict] = assignment;
    for (const CapacityMeasure& measure : *measures_)
      old_counts_.push_back(measure.counts->On(node));
    if (problem_->has_claims) devices_.Add(assignments_.size(), node, ClaimsOf(leaf, strict), pods);
    assignments_.push_back(assignment);
    strict_pods_ += strict ? pods : 0;
    room_->TakeUnlogged(node, DemandOf(leaf), pods);
    for (const CapacityMeasure& measure : *measures_) {
      FitCounts& counts = *measure.counts;
      if (counts.On(node) == 0) continue;  // A masked node must stay at zero.
      std::int64_t fit = room_->Fit(node, counts.demand());
      if (fit > 0 && !counts.claims().empty())
        fit = devices_.Fit(node, counts.claims(), std::min(fit, measure.enough));
      counts.Set(node, static_cast<std::int32_t>(fit));
    }
    CountPods(leaf, node, pods, pods);
    if (states_[leaf].quota > 0) states_[leaf].quota -= pods;
    if (states_[leaf].strict_quota > 0) states_[leaf].strict_quota -= pods;
    // CountPods has logged each of these states, so they may be changed in place.
    for (UnitId at = leaf; problem_->has_fabrics && at.valid(); at = problem_->units[at].parent) {
      if (problem_->FabricBinds(at, leaf)) states_[at].has_bound_pod = true;
    }
  }

  // Places pods of a known solution ahead of a search. It includes every unit above them, and
  // chooses their fabrics as `fabrics` has them.
  void Pin(const Assignment& assignment, const ChosenFabrics& fabrics) {
    for (UnitId at = assignment.leaf; at.valid() && states_[at].status != UnitStatus::kIncluded;
         at = problem_->units[at].parent) {
      Include(at);
    }
    for (UnitId at = assignment.leaf; !fabrics.empty() && at.valid();
         at = problem_->units[at].parent) {
      if (problem_->FabricBinds(at, assignment.leaf) && !states_[at].has_chosen_fabric)
        ChooseFabric(at, fabrics.at(at));
    }
    if (problem_->RoleOf(assignment.leaf).strict_shape && !assignment.strict)
      cost_[kUnmetPods] += assignment.pods;
    Place(assignment);
  }

  // Decides that the leaf puts no more pods on the node; while it has strict pods to place, that
  // applies only to those. `topology` must be the one that its LeafRoom walks.
  void ForbidNode(UnitId leaf, Slot node, TopologyId topology) {
    const DomainTree& tree = (*problem_->trees)[topology];
    const bool strict = states_[leaf].strict_quota > 0;
    const std::int64_t room =
        measures_->OfShape(problem_->RoleOf(leaf).ShapeWhen(strict)).On(node) -
        ForbiddenRoom(leaf, Domain(node), strict);
    if (room == 0) return;
    ++Edit(leaf).forbidden;
    for (Domain at(node); at.valid(); at = tree.Parent(at)) {
      Add(strict ? kForbiddenStrict : kForbidden, leaf, at.code(), room);
    }
  }

  // Records for the leaf's twins that it has failed on the node.
  void AddNogood(UnitId leaf, Slot node) { nogoods_.push_back({leaf, node, states_[leaf].quota}); }

  // Decides that no untouched copy of the group lies within the domain.
  void ForbidDomain(UnitId copies, Domain domain) {
    ++Edit(copies).forbidden;
    Add(kForbidden, copies, domain.code(), 1);
  }

 private:
  // The kinds of sparse counter, which share one hash table. A counter belongs to a unit and a
  // subject, which is a domain, a shape or a node.
  enum Counter : std::uint8_t { kCountIn, kPodsOfShape, kForbidden, kForbiddenStrict, kNodeUsed };

  static std::uint64_t Key(Counter counter, UnitId unit, std::uint64_t subject) {
    return std::uint64_t{counter} << 61U | std::uint64_t{unit.index()} << 32U | subject;
  }
  [[nodiscard]] std::int64_t Read(Counter counter, UnitId unit, std::uint64_t subject) const {
    const auto found = counters_.find(Key(counter, unit, subject));
    return found == counters_.end() ? 0 : found->second;
  }
  // Adds to a counter, logs the change, and returns the value before.
  std::int64_t Add(Counter counter, UnitId unit, std::uint64_t subject, std::int64_t amount) {
    std::int64_t& value =
        counters_[counter_log_.emplace_back(Key(counter, unit, subject), amount).first];
    return std::exchange(value, value + amount);
  }

  // Logs the unit's state, and returns it for changing.
  UnitState& Edit(UnitId unit) {
    edits_.emplace_back(unit, states_[unit]);
    return states_[unit];
  }

  [[nodiscard]] const Amounts& DemandOf(UnitId leaf) const {
    return problem_->shapes[problem_->RoleOf(leaf).shape].demand;
  }

  void InitializeUnit(UnitId id) {
    const Unit& unit = problem_->units[id];
    const Role& role = problem_->roles[unit.role];
    UnitState& state = states_[id];
    state.missing_children = unit.minimum - problem_->MetChildren(unit);
    state.spare_children = unit.size - unit.minimum;
    if (unit.blocked) {
      state.status = UnitStatus::kExcluded;
      if (!unit.met && unit.parent.valid()) --states_[unit.parent].spare_children;
    }
    if (role.preferred != 0) used_.resize(states_.size());
    const Tier nodes = problem_->TreeOf(role).node_tier();
    has_node_rules_ = has_node_rules_ || role.required == nodes || role.preferred == nodes ||
                      role.spread_pods.tier == nodes || role.spread_replicas.tier == nodes;
  }

  // Counts pods on a node towards the leaf and every unit above it. `new_pods` is 0 for a member.
  void CountPods(UnitId leaf, Slot node, std::int32_t pods, std::int32_t new_pods) {
    if (has_node_rules_) Add(kNodeUsed, kRootUnit, node.index(), 1);
    for (UnitId at = leaf; at.valid(); at = problem_->units[at].parent) {
      UnitState& state = Edit(at);
      const bool had_pods = state.some_node.valid();
      state.placed += new_pods;
      state.some_node = node;
      if (problem_->units[at].kind == UnitKind::kCopies) continue;
      const Role& role = problem_->RoleOf(at);
      if (role.preferred != 0) Add(kPodsOfShape, at, problem_->RoleOf(leaf).shape, pods);
      if (role.preferred != 0 || role.spread_pods.tier != 0 || role.spread_replicas.tier != 0) {
        CountInDomains(at, node, pods, had_pods);
      }
    }
  }

  // Updates a copy's counts in the domains above the node, and adds the cost of each domain that it
  // enters. Its first domains are free.
  void CountInDomains(UnitId copy, Slot node, std::int32_t pods, bool had_pods) {
    const Role& role = problem_->RoleOf(copy);
    const DomainTree& tree = problem_->TreeOf(role);
    Domain domain(node);
    for (Tier tier = tree.node_tier(); tier > 0; --tier, domain = tree.Parent(domain)) {
      const bool replicas = tier == role.spread_replicas.tier;
      if (tier > role.preferred && tier != role.spread_pods.tier && !replicas) continue;
      if (Add(kCountIn, copy, domain.code(), pods) > 0) continue;
      if (replicas) Add(kCountIn, problem_->units[copy].parent, domain.code(), 1);
      if (tier > role.preferred) continue;
      used_[copy].push_back(domain);
      use_log_.push_back(copy);
      for (std::size_t level = 0; had_pods && level < role.preferred_levels; ++level) {
        if (tree.TierOfLevel(level) == tier) ++cost_[problem_->first_level_entry + level];
      }
    }
  }

  void UndoLastAssignment() {
    const auto [leaf, node, pods, strict] = assignments_.back();
    assignments_.pop_back();
    devices_.Undo(assignments_.size());
    strict_pods_ -= strict ? pods : 0;
    room_->TakeUnlogged(node, DemandOf(leaf), -pods);
    const std::size_t first = assignments_.size() * measures_->size();
    for (std::size_t i = 0; i < measures_->size(); ++i) {
      (*measures_)[i].counts->Set(node, old_counts_[first + i]);
    }
    old_counts_.resize(first);
  }

  const Problem* problem_;
  const CapacityMeasures* measures_;
  Room* room_;
  bool has_node_rules_ = false;

  IdVector<UnitId, UnitState> states_;
  FlatTable<std::uint64_t, std::int64_t> counters_;
  IdVector<UnitId, std::vector<Domain>> used_;
  PlannedClaims devices_;
  mutable FlatTable<std::pair<FabricId, TopologyId>, Domain> enclosing_;
  std::int64_t strict_pods_ = 0;
  Cost cost_;
  std::vector<Assignment> assignments_;
  std::vector<Nogood> nogoods_;

  // The trail.
  std::vector<std::pair<UnitId, UnitState>> edits_;
  std::vector<std::pair<std::uint64_t, std::int64_t>> counter_log_;
  std::vector<UnitId> use_log_;
  std::vector<std::int32_t> old_counts_;  // for each assignment, its node's count by measure
  Unwinding unwinding_;
};

}  // namespace gangfit::detail
