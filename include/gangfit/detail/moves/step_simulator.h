// Carries out steps on the session's state, and takes them back.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/types/span.h"
#include "gangfit/detail/base/unwinding.h"
#include "gangfit/detail/base/work_budget.h"
#include "gangfit/detail/moves/mover_victims.h"
#include "gangfit/detail/moves/step_request.h"
#include "gangfit/detail/solver/problem/capacity_measures.h"

namespace gangfit::detail {

// A mover on its new node.
struct Arrival {
  MoverId pod;
  Slot node;
  PodPtr record;
};

// One unit's move.
struct Step {
  MoveUnitId unit;
  std::vector<Arrival> arrivals;  // in the order of the unit's pods
};

// Where one attempt at a step may put the pods.
struct StepLimits {
  absl::Span<const Slot> nodes;     // the node of each of the unit's pods, or empty for any
  const NodeMask* mask = nullptr;   // binds the pods that have shares or claims
  MoverVictims* victims = nullptr;  // if set, the pods may count on the room of these victims
};

// It records every change on a trail, so that it can undo them. The destructor leaves the state as
// it was found.
class StepSimulator {
 public:
  using Mark = std::size_t;

  // It borrows its arguments. The keys of the gangs bind others while it lives.
  StepSimulator(const MoveSetting& setting, const Movers& movers,
                absl::Span<const GangRequest* const> gangs, WorkBudget& budget)
      : setting_(&setting), movers_(&movers), budget_(&budget) {
    for (const GangRequest* gang : gangs) {
      const Group& root = gang->gang.root;
      if (!HasKeys(root) || state().gangs().FindOutline(root.name)) continue;
      trail_.emplace_back(Change(GangRemoval{root.name}));
      state().Apply(ToRecord(root));
    }
  }
  StepSimulator(const StepSimulator&) = delete;
  StepSimulator& operator=(const StepSimulator&) = delete;
  StepSimulator(StepSimulator&&) = delete;
  StepSimulator& operator=(StepSimulator&&) = delete;
  ~StepSimulator() noexcept(false) {  // undoing can allocate
    if (!unwinding_.HasBegun()) UndoTo(0);
  }

  [[nodiscard]] State& state() const { return setting_->replica->state(); }
  [[nodiscard]] const Scene& scene() const { return *setting_->scene; }
  [[nodiscard]] const Movers& movers() const { return *movers_; }
  [[nodiscard]] WorkBudget& budget() const { return *budget_; }
  // Returns the steps that have been carried out, in order.
  [[nodiscard]] const std::vector<Step>& steps() const { return steps_; }
  [[nodiscard]] std::int64_t CostSoFar() const {
    std::int64_t cost = 0;
    for (const Step& step : steps_) cost += (*movers_)[step.unit].cost;
    return cost;
  }
  // Returns whether each refusal of FindRoom since the last call was proved.
  Proof TakeProof() { return std::exchange(proof_, {}); }
  // Returns the nodes whose room has changed since the last call, with repeats.
  std::vector<Slot> TakeChangedNodes() { return std::exchange(changed_, {}); }

  [[nodiscard]] Mark Now() const { return trail_.size(); }

  void UndoTo(Mark mark) {
    for (; trail_.size() > mark; trail_.pop_back()) {
      if (const auto* change = std::get_if<Change>(&trail_.back())) {
        state().Apply(*change);
      } else if (const auto* taken = std::get_if<TakenRoom>(&trail_.back())) {
        state().free().Give(taken->node, {taken->amount});
        changed_.push_back(taken->node);
      } else {
        steps_.pop_back();
      }
    }
  }

  // Takes all of a resource from the node, even once its pods have left.
  void Close(Slot node, ResourceId resource) {
    Take(node, {resource, AmountOf(state().nodes()[node]->allocatable, resource)});
  }

  // Keeps the room and the devices of a pod that is still to come, even where others still have
  // them. A pod that names a gang also anchors it, and has its keys.
  PodPtr Reserve(const PodRecord& pod, Slot node) {
    const std::shared_ptr<PodRecord> copy = CopyOf(pod);
    copy->name = std::string(2, kIdsOnlyMark) + std::to_string(trail_.size());  // nobody's name
    Put(copy, node);
    return copy;
  }

  // Takes a pod or a reservation off its node.
  void TakeOff(const PodPtr& pod, Slot node) {
    Take(node, {kPods, 0});
    trail_.emplace_back(Change(pod));
    state().Apply(PodRemoval{pod->name});
  }

  // Moves the unit to where FindRoom places it. Returns false, and changes nothing, if it finds no
  // room. REQUIRES: the unit has not moved.
  bool Move(MoveUnitId unit, const StepLimits& limits = {}) {
    const Mark start = Now();
    std::vector<MoverId> in_the_way;
    std::optional<Step> step = Try(unit, limits, in_the_way);
    if (!step) {
      UndoTo(start);
      return false;
    }
    steps_.push_back(*std::move(step));
    trail_.emplace_back(StepTaken());
    return true;
  }

  // As Move, to the nodes of a step that was found before.
  bool Repeat(const Step& step) {
    std::vector<Slot> nodes;
    for (const Arrival& each : step.arrivals) nodes.push_back(each.node);
    return Move(step.unit, {.nodes = nodes});
  }

  // Returns where the unit would go were the cheapest victims gone, and lists those. It changes
  // nothing. REQUIRES: the limits have victims, among which the unit's own pods are not open.
  std::optional<Step> FindVictimsFor(MoveUnitId unit, const StepLimits& limits,
                                     std::vector<MoverId>& in_the_way) {
    const Mark start = Now();
    std::optional<Step> step = Try(unit, limits, in_the_way);
    UndoTo(start);
    return step;
  }

  // Returns why the unit, were it the next to move, would find no room under the mask, or the empty
  // string if a brief search cannot tell. It changes nothing.
  std::string ExplainNoMove(MoveUnitId id, NodeMask mask) {
    const MoveUnit& unit = (*movers_)[id];
    if (BatchesOf(unit, {}).size() > 1) return "";
    const Mark start = Now();
    GangInPool& gang = GangOf(id);
    for (const MoverId pod : unit.pods) TakeOff((*movers_)[pod].record, (*movers_)[pod].home);
    gang.options().masks.push_back(std::move(mask));
    const std::optional<Plan> refusal =
        ExplainIfNoRoom(StepRequest(state(), gang, *movers_, unit.pods).NewRequest());
    gang.options().masks.pop_back();
    UndoTo(start);
    return refusal ? refusal->message : "";
  }

  // Calls FindRoom with at most `most_work` of the budget, and charges what that spends.
  FoundRoom CallFindRoom(RoomRequest request, std::int64_t most_work) {
    constexpr std::int64_t kWorkPerCall = 500;
    if (budget_->Poll() || budget_->IsExhausted()) return {.proof = Proof::Of(false, *budget_)};
    request.work_limit = std::min(budget_->Remaining(), WorkLimitOf(request, most_work));
    FoundRoom found = FindRoom(request);
    budget_->Charge(kWorkPerCall + found.work);
    if (!found.placement) proof_ &= found.proof;
    return found;
  }

  // Calls `visit(problem, open_to)`, where `open_to(leaf)` returns the nodes on which one pod of a
  // leaf would fit were all movers gone. REQUIRES: no step has been carried out.
  template <class Visit>
  void WithOpenNodes(RoomRequest request, const Visit& visit) {
    MoverVictims all(state(), *movers_, [](MoverId) { return 0; });
    request.victims = &all;
    budget_->Charge(4 * movers_->pods().size() + movers_->nodes().size());
    WithMostRoom(request, [&](const Request& gang, const Problem& problem) {
      const CapacityMeasures measures(problem, *gang.state, *gang.index);
      visit(problem, [&](RoleId leaf) {
        const FitCounts& counts = measures.OfShape(problem.roles[leaf].shape);
        std::vector<Slot> nodes = movers_->nodes();
        if (!measures.HasInexactCount())
          std::erase_if(nodes, [&](Slot node) { return counts.On(node) == 0; });
        return nodes;
      });
    });
  }

  // Returns the gang of a unit, in the pool that its members ran in before any step.
  GangInPool& GangOf(MoveUnitId unit) {
    const GangRequest& request = *(*movers_)[unit].gang;
    auto found = gangs_.find(&request);
    if (found == gangs_.end())
      found =
          gangs_.try_emplace(&request, *setting_, request, PoolsOf(state(), request.gang)->front())
              .first;
    return found->second;
  }

 private:
  static constexpr std::int64_t kMostWorkForAStep = 200'000;
  static constexpr std::int64_t kWorkPerMember = 20;

  struct TakenRoom {
    Slot node;
    Amount amount;
  };
  struct StepTaken {};

  void Take(Slot node, Amount amount) {
    trail_.emplace_back(TakenRoom{node, amount});
    state().free().Take(node, {amount});
    changed_.push_back(node);
  }

  // Puts a pod on its node. Taking an empty amount lists the node as changed, now and on undoing.
  void Put(const PodPtr& pod, Slot node) {
    Take(node, {kPods, 0});
    trail_.emplace_back(Change(PodRemoval{pod->name}));
    state().Apply(pod);
  }

  // Returns the positions of the unit's pods, in batches that one request can place. All but a few
  // units have one batch, unless their nodes are given.
  [[nodiscard]] std::vector<std::vector<std::size_t>> BatchesOf(
      const MoveUnit& unit, absl::Span<const Slot> nodes) const {
    struct Batch {
      Slot node;
      std::map<const Group*, const Mover*> by_leaf;
    };
    std::vector<Batch> open;
    std::vector<std::vector<std::size_t>> batches;
    for (std::size_t i = 0; i < unit.pods.size(); ++i) {
      const Mover& pod = (*movers_)[unit.pods[i]];
      const Slot node = nodes.empty() ? Slot() : nodes[i];
      const auto takes = [&](Batch& batch) {
        return batch.node == node &&
               CanShareARequest(*batch.by_leaf.emplace(pod.leaf, &pod).first->second, pod);
      };
      const auto at =
          static_cast<std::size_t>(std::find_if(open.begin(), open.end(), takes) - open.begin());
      if (at == open.size()) open.push_back({node, {{pod.leaf, &pod}}});
      batches.resize(open.size());
      batches[at].push_back(i);
    }
    return batches;
  }

  // Takes the unit off its nodes and places it again. The caller must undo that if it fails.
  std::optional<Step> Try(MoveUnitId id, const StepLimits& limits,
                          std::vector<MoverId>& in_the_way) {
    const MoveUnit& unit = (*movers_)[id];
    GangInPool& gang = GangOf(id);
    for (const MoverId pod : unit.pods) TakeOff((*movers_)[pod].record, (*movers_)[pod].home);
    Step step{id, std::vector<Arrival>(unit.pods.size())};
    for (const std::vector<std::size_t>& batch : BatchesOf(unit, limits.nodes)) {
      std::vector<MoverId> pods;
      pods.reserve(batch.size());
      for (const std::size_t i : batch) pods.push_back(unit.pods[i]);
      const Slot node = limits.nodes.empty() ? Slot() : limits.nodes[batch.front()];
      std::vector<Arrival> arrivals = Place(gang, pods, node, limits, in_the_way);
      if (arrivals.empty()) return std::nullopt;
      for (std::size_t i = 0; i < batch.size(); ++i) {
        Put(arrivals[i].record, arrivals[i].node);
        step.arrivals[batch[i]] = std::move(arrivals[i]);
      }
    }
    return step;
  }

  // Returns the pods' arrivals in their order, or none.
  std::vector<Arrival> Place(GangInPool& gang, absl::Span<const MoverId> pods, Slot node,
                             const StepLimits& limits, std::vector<MoverId>& in_the_way) {
    std::vector<NodeMask>& masks = gang.options().masks;
    const std::size_t own_masks = masks.size();
    if (node.valid()) {
      masks.push_back({.allow = {{state().nodes()[node]->name}}});
      budget_->Charge(movers_->nodes().size());
    }
    if (limits.mask != nullptr) AddMaskOfDevicePods(pods, *limits.mask, masks);
    const StepRequest step(state(), gang, *movers_, pods);
    budget_->Charge(kWorkPerMember * static_cast<std::int64_t>(step.size()));
    RoomRequest request = step.NewRequest();
    if (limits.victims != nullptr) {
      for (const Slot changed : TakeChangedNodes()) limits.victims->Touch(changed);
      request.victims = limits.victims;
      request.limits = {.patience = {kMostWorkForAStep / 10, 0}, .minimum_only = true};
    }
    FoundRoom found = CallFindRoom(request, kMostWorkForAStep + 1'000 * std::ssize(pods));
    masks.resize(own_masks);
    std::vector<Arrival> arrivals;
    if (!found.placement) return arrivals;
    if (limits.victims != nullptr) {
      for (const MoverId pod : limits.victims->MoversAmong(found.victims))
        in_the_way.push_back(pod);
    }
    for (const std::size_t at : step.PositionsIn(*found.placement)) {
      const MoverId pod = pods[arrivals.size()];
      arrivals.push_back(
          {pod, found.placement->nodes[at],
           Relocated(*(*movers_)[pod].record, found.placement->pods[at], gang.pool())});
    }
    return arrivals;
  }

  // Shares and claims take no amount, so a closed resource does not keep them off a node.
  void AddMaskOfDevicePods(absl::Span<const MoverId> pods, const NodeMask& mask,
                           std::vector<NodeMask>& masks) const {
    const auto takes_no_amount = [&](MoverId id) {
      const Mover& pod = (*movers_)[id];
      return !pod.record->Shares().empty() || !pod.leaf->claims.empty();
    };
    if (std::none_of(pods.begin(), pods.end(), takes_no_amount)) return;
    masks.push_back(mask);
    budget_->Charge(mask.deny.size());
  }

  static PodPtr Relocated(const PodRecord& pod, const PlacedPod& place, const PoolRef& pool) {
    const std::shared_ptr<PodRecord> moved = CopyOf(pod);
    moved->node = place.node;
    moved->devices = nullptr;
    if (!place.devices.empty() || !pod.Shares().empty())
      moved->devices = std::make_unique<const PodDevices>(
          PodDevices{place.devices, {pod.Shares().begin(), pod.Shares().end()}});
    if (QueueBooking booking = pod.Booked(); booking.pool.empty() && !pool.Label().empty()) {
      booking.pool = pool.Label();
      moved->booking = std::make_unique<const QueueBooking>(std::move(booking));
    }
    return moved;
  }

  const MoveSetting* setting_;
  const Movers* movers_;
  WorkBudget* budget_;
  std::map<const GangRequest*, GangInPool> gangs_;                 // those that have been asked for
  std::vector<std::variant<Change, TakenRoom, StepTaken>> trail_;  // a Change is the undoing one
  std::vector<Step> steps_;
  std::vector<Slot> changed_;
  Proof proof_;
  Unwinding unwinding_;
};

}  // namespace gangfit::detail
