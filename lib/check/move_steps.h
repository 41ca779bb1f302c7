// Verifies the steps of a move plan by carrying them out one at a time. It shares nothing with the
// planner. A gang's units are listed once. After that a step costs by its own pods, those that a
// rule or a key ties to them, and the holds, and not by the cluster.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "gangfit/detail/base/errors.h"
#include "gangfit/detail/state/convert.h"
#include "gangfit/detail/state/gang_pools.h"
#include "gangfit/detail/state/overlay.h"
#include "gangfit/moves.h"
#include "lib/check/move_units.h"
#include "lib/check/placement.h"

namespace gangfit::detail {

// Carries out the steps of one plan on an overlay, which the caller undoes afterwards. It borrows
// all its arguments and the steps.
class MoveStepChecker {
 public:
  // REQUIRES: the goal and the gangs are valid.
  MoveStepChecker(State& state, Overlay& overlay, const MoveGoal& goal,
                  const std::vector<const GangRequest*>& gangs)
      : state_(&state), overlay_(&overlay), emptied_(goal.empty.begin(), goal.empty.end()) {
    for (const GangRequest* request : gangs) requests_.emplace(request->gang.root.name, request);
  }

  // Returns FailedPrecondition for the first step that breaks a rule.
  absl::Status CarryOut(const std::vector<MoveStep>& steps) {
    for (std::size_t i = 0; i < steps.size(); ++i) {
      if (const absl::Status status = CarryOut(steps[i]); !status.ok())
        return Unmet("step {}: {}", i + 1, std::string(status.message()));
    }
    return absl::OkStatus();
  }

  // Returns the sum of the eviction costs of the pods that have moved.
  [[nodiscard]] std::int64_t cost() const { return cost_; }

 private:
  using Member = CheckedUnits::Member;

  // What is kept of a gang from its first step on. No step changes any of it but its pods' places.
  struct MovingGang {
    const GangRequest* request = nullptr;
    CheckedUnits units;
    std::vector<PoolRef> pools;
    std::vector<std::set<std::string_view>> denied;   // by mask
    std::vector<std::set<std::string_view>> allowed;  // likewise
  };

  // Returns null if the gang was not given, or is malformed.
  MovingGang* FindGang(const std::string& name) {
    if (const auto found = movers_.find(name); found != movers_.end()) return &found->second;
    const auto request = requests_.find(name);
    if (request == requests_.end()) return nullptr;
    const Gang& gang = request->second->gang;
    MovingGang mover{request->second, CheckedUnits(*state_, gang.root, overlay_->PodsOf(name)),
                     *PoolsOf(*state_, gang)};
    for (const NodeMask& mask : request->second->options.masks) {
      mover.denied.emplace_back(mask.deny.begin(), mask.deny.end());
      mover.allowed.emplace_back();
      if (mask.allow) mover.allowed.back().insert(mask.allow->begin(), mask.allow->end());
    }
    return &movers_.emplace(request->first, std::move(mover)).first->second;
  }

  absl::Status CarryOut(const MoveStep& step) {
    MovingGang* const mover = FindGang(step.gang);
    if (mover == nullptr) return Unmet(R"(gang "{}" is unknown or malformed)", step.gang);
    const absl::StatusOr<std::vector<Member*>> unit = UnitOf(step, mover->units);
    if (!unit.ok()) return unit.status();
    if (absl::Status status = CheckBudgets(step); !status.ok()) return status;

    Changes leaving;
    Changes arriving;
    for (const MovedPod& pod : step.pods) {
      leaving.removed_pods.push_back(pod.pod);
      arriving.pods.push_back(AfterMove(pod));
    }
    overlay_->Update(leaving);
    if (absl::Status status = CheckArrival(*mover, *unit, arriving.pods); !status.ok())
      return status;
    overlay_->Update(arriving);
    for (std::size_t i = 0; i < step.pods.size(); ++i) {
      (*unit)[i]->pod.node = state_->FindNode(step.pods[i].to);
      (*unit)[i]->pod.devices = step.pods[i].devices;
      cost_ += arriving.pods[i].eviction_cost;
    }
    return absl::OkStatus();
  }

  // Returns the member for each of the step's pods, if they are one whole unit that may move. It
  // marks them as moved.
  absl::StatusOr<std::vector<Member*>> UnitOf(const MoveStep& step, CheckedUnits& units) const {
    std::vector<Member*> unit;
    for (const MovedPod& pod : step.pods) {
      Member* const member = units.Find(pod.pod);
      if (member == nullptr)
        return Unmet(R"(pod "{}" is no running member of gang "{}")", pod.pod, step.gang);
      if (!member->unit || state_->FindPod(pod.pod)->reserved)
        return Unmet(R"(pod "{}" may not move)", pod.pod);
      if (units.SharesItsIndex(*member))
        return Unmet(R"(pod "{}" may not move, as another has its index)", pod.pod);
      if (std::exchange(member->has_moved, true)) return Unmet(R"(pod "{}" moves twice)", pod.pod);
      if (absl::Status status = CheckNodes(pod, *member); !status.ok()) return status;
      unit.push_back(member);
      if (member->unit != unit.front()->unit)
        return Unmet(R"(pods "{}" and "{}" are not of one unit)", step.pods.front().pod, pod.pod);
    }
    if (unit.empty()) return Unmet("it moves no pod");
    if (unit.size() != units.SizeOfUnit(*unit.front()))
      return Unmet(R"(it moves only a part of the unit of pod "{}")", step.pods.front().pod);
    return unit;
  }

  [[nodiscard]] absl::Status CheckNodes(const MovedPod& pod, const Member& member) const {
    if (state_->nodes()[member.pod.node]->name != pod.from)
      return Unmet(R"(pod "{}" is not on node "{}")", pod.pod, pod.from);
    if (!state_->FindNode(pod.to).valid()) return Unmet(R"(unknown node "{}")", pod.to);
    if (emptied_.contains(pod.to))
      return Unmet(R"(it puts pod "{}" on node "{}", which is to be emptied)", pod.pod, pod.to);
    return absl::OkStatus();
  }

  // A step's pods are up again before the next starts, so each has the whole of every budget.
  [[nodiscard]] absl::Status CheckBudgets(const MoveStep& step) const {
    std::map<std::string, std::int64_t> down;
    for (const MovedPod& pod : step.pods) {
      for (const DisruptionBudget* budget : state_->budgets().Of(pod.pod)) ++down[budget->name];
    }
    for (const auto& [name, pods] : down) {
      const std::int64_t allowed = state_->budgets().Find(name)->allowed;
      if (pods > allowed)
        return Unmet(R"(the disruption budget "{}" allows {} of these {} pods)", name, allowed,
                     pods);
    }
    return absl::OkStatus();
  }

  // Returns the pod as it runs after the step. It names its pool, which its new node may not have.
  [[nodiscard]] Pod AfterMove(const MovedPod& move) const {
    const PodPtr record = state_->FindPod(move.pod);
    Pod pod = ToPod(*record, *state_->resources());
    if (const PoolTable* const table = state_->pools().get()) {
      const PoolId pool = PoolOfPod(*state_, *table, *record);
      if (pool.valid()) pod.pool = table->pools()[pool].name;
    }
    pod.node = move.to;
    pod.devices = move.devices;
    return pod;
  }

  // Returns the gang's masks with their lists cut down to the nodes of the plan.
  static std::vector<NodeMask> MasksFor(const MovingGang& mover, const Plan& plan) {
    std::vector<NodeMask> masks;
    for (std::size_t i = 0; i < mover.denied.size(); ++i) {
      const NodeMask& whole = mover.request->options.masks[i];
      NodeMask& mask = masks.emplace_back(NodeMask{whole.group});
      for (const PlacedPod& pod : plan.pods) {
        if (mover.denied[i].contains(pod.node) ||
            (whole.allow && !mover.allowed[i].contains(pod.node)))
          mask.deny.push_back(pod.node);
      }
    }
    return masks;
  }

  // Checks the unit's pods as new ones. REQUIRES: they are off their nodes.
  [[nodiscard]] absl::Status CheckArrival(const MovingGang& mover, const std::vector<Member*>& unit,
                                          const std::vector<Pod>& pods) const {
    const Gang& gang = mover.request->gang;
    Plan plan{gang.root.name, Verdict::kPlaced};
    plan.score = 1;  // a mover never waits for a better one
    std::vector<Group> leaves;
    for (std::size_t i = 0; i < pods.size(); ++i) {
      plan.pods.push_back({pods[i].group, pods[i].index, pods[i].node, pods[i].devices});
      Group& leaf = leaves.emplace_back(*unit[i]->leaf);
      leaf.requests = pods[i].requests;
      leaf.shares = pods[i].shares;
    }
    const std::vector<GangPod> anchors = mover.units.AnchorsOf(*unit.front());
    absl::Status status = CheckPools(mover, plan, anchors);
    status.Update(CheckAvoidedPods(*state_, plan, mover.request->options.masks, false, {}));
    status.Update(CheckMovedPods(*state_, anchors, gang, plan, leaves, MasksFor(mover, plan)));
    return status;
  }

  // Checks that in one of the gang's pools its nodes are open, and no hold or key bars them.
  [[nodiscard]] absl::Status CheckPools(const MovingGang& mover, const Plan& plan,
                                        const std::vector<GangPod>& anchors) const {
    const Gang& gang = mover.request->gang;
    const auto pods_of = [&](const std::string& name) {
      return name == gang.root.name ? anchors : overlay_->PodsOf(name);
    };
    absl::Status first;
    for (const PoolRef& pool : mover.pools) {
      NeighbourChecker neighbours(*state_, pods_of, gang, plan, pool, {});
      neighbours.BarHeldNodes();
      absl::Status status = CheckReach(*state_, gang, plan, pool);
      status.Update(neighbours.Run({}));
      if (status.ok()) return status;
      first.Update(status);
    }
    return first;
  }

  State* state_;
  Overlay* overlay_;
  std::set<std::string_view> emptied_;
  std::map<std::string_view, const GangRequest*> requests_;
  std::map<std::string_view, MovingGang> movers_;
  std::int64_t cost_ = 0;
};

}  // namespace gangfit::detail
