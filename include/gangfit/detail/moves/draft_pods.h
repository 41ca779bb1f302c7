// What the exact search for moves knows of each pod. None of it changes during the search.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <string>
#include <utility>
#include <vector>

#include "gangfit/detail/moves/domain_rules.h"
#include "gangfit/detail/moves/goals.h"

namespace gangfit::detail {

// Pods of one class can trade places in any plan.
struct PodClass {
  Amounts demand;
  std::vector<Slot> open_nodes;      // on which one would fit were all movers gone
  std::vector<std::int64_t> filled;  // places, by size
  bool is_in_the_way = false;        // of a Clearing
};

struct DraftPod {
  Slot home;                            // not valid for a pod of the goal
  MoveUnitId unit;                      // valid only for a mover
  const PodClass* pod_class = nullptr;  // a mover has none until ClassifyPods has seen its unit
};

// The movers, the pods that the goal's gang is sure to need, and the other members of their gangs.
class DraftPods {
 public:
  // REQUIRES: no step has been carried out, now and whenever ClassifyPods is called.
  DraftPods(StepSimulator& simulator, const Goal& goal, const PlaceSizes& sizes)
      : simulator_(&simulator), goal_(&goal), sizes_(&sizes) {
    const Movers& movers = simulator.movers();
    for (const Mover& pod : movers.pods()) pods_.push_back({pod.home, pod.unit});
    const Gang* const goal_gang = goal.gang() != nullptr ? &goal.gang()->gang() : nullptr;
    if (goal_gang != nullptr) {
      std::vector<DomainRules::Member> members = AddGoalPods(*goal.gang());
      AddRules(*goal_gang, std::move(members));
      names_pods_ = AvoidsPods(goal.gang()->Context(*goal_gang).options().masks);
    }
    const GangRequest* last = nullptr;
    for (const MoveUnit& unit : movers.units()) {
      if (std::exchange(last, unit.gang) == unit.gang) continue;
      if (&unit.gang->gang != goal_gang) AddRules(unit.gang->gang, {});
      names_pods_ = names_pods_ || AvoidsPods(unit.gang->options.masks);
    }
    simulator.budget().Charge(10 * pods_.size());
  }

  const DraftPod& operator[](DraftPodId id) const { return pods_[id]; }
  [[nodiscard]] std::size_t size() const { return pods_.size(); }
  [[nodiscard]] const std::vector<DraftPodId>& goal_pods() const { return goal_pods_; }
  [[nodiscard]] const DomainRules& rules() const { return rules_; }

  // Gives the unit's pods their classes. That costs by the cluster, so it waits until it is needed.
  void ClassifyPods(MoveUnitId unit) {
    const Movers& movers = simulator_->movers();
    const MoverIds& ids = movers[unit].pods;
    for (const auto* id = ids.begin(); id != ids.end(); ++id) {
      const PodClass*& pod_class = pods_[DraftPodId(id->index())].pod_class;
      if (pod_class != nullptr) return;
      const auto* const like = std::find_if(ids.begin(), id, [&](MoverId other) {
        return !names_pods_ && movers[other].record->group == movers[*id].record->group &&
               CanShareARequest(movers[other], movers[*id]);
      });
      pod_class = like != id ? pods_[DraftPodId(like->index())].pod_class : &NewClassOf(*id);
    }
  }

  // Returns whether a move of the unit could change anything. REQUIRES: its pods are classified.
  [[nodiscard]] bool MayGainByMoving(MoveUnitId unit) const {
    const MoverIds& ids = simulator_->movers()[unit].pods;
    bool may_change = false;
    for (const MoverId id : ids) {
      const DraftPod& pod = pods_[DraftPodId(id.index())];
      if (pod.pod_class->open_nodes.empty()) return false;
      may_change = may_change || pod.pod_class->open_nodes != std::vector{pod.home} ||
                   simulator_->state().devices().On(pod.home) != nullptr;
    }
    return may_change;
  }

 private:
  PodClass& AddClass(const Amounts& demand, std::vector<Slot> open_nodes) {
    PodClass& pod_class = classes_.emplace_back(PodClass{demand, std::move(open_nodes)});
    for (std::size_t size = 0; size < sizes_->size(); ++size)
      pod_class.filled.push_back(sizes_->FilledBy(size, demand, pod_class.open_nodes));
    return pod_class;
  }

  // Drops the nodes outside a required domain that the pod cannot leave. A copy changes its domain
  // only if all its pods move in one step, so it never does if some of them are in another unit.
  void KeepToAnchors(DraftPodId id, std::vector<Slot>& nodes) const {
    const DraftPod& pod = pods_[id];
    for (const DomainRule* rule : rules_.Of(id)) {
      bool is_anchored = false;
      bool is_broken = rule->kind != DomainRule::Kind::kRequired;
      for (const DomainRule::Entry& entry : rule->entries) {
        const DraftPod& other = pods_[entry.pod];
        is_anchored = is_anchored || (other.home.valid() && other.unit != pod.unit);
        is_broken = is_broken || (other.home.valid() && rule->Counts(other.home, pod.home));
      }
      if (is_anchored && !is_broken)
        std::erase_if(nodes, [&](Slot node) { return rule->Counts(pod.home, node); });
    }
  }

  const PodClass& NewClassOf(MoverId id) {
    const Movers& movers = simulator_->movers();
    const Mover& pod = movers[id];
    const StepRequest step(simulator_->state(), simulator_->GangOf(pod.unit), movers, {id});
    std::vector<Slot> nodes = movers.nodes();
    simulator_->WithOpenNodes(step.NewRequest(), [&](const Problem& problem, const auto& open_to) {
      const Group* const leaf = step.LeafAt(pod.record->group);
      for (std::size_t role = 0; role < problem.roles.size(); ++role) {
        if (problem.roles[RoleId(role)].group == leaf) nodes = open_to(RoleId(role));
      }
    });
    KeepToAnchors(DraftPodId(id.index()), nodes);
    PodClass& pod_class = AddClass(pod.demand, std::move(nodes));
    // What a claim takes depends on the node, so the goal's last check decides that.
    const Clearing* const clearing = goal_->clearing();
    pod_class.is_in_the_way =
        clearing != nullptr && pod.leaf->claims.empty() && clearing->IsInTheWay(pod);
    return pod_class;
  }

  // Appends the leaves under the unit that are not met, but are in every placement of the gang, up
  // to the numbering of copies.
  static void ListNeededLeaves(const Problem& problem, UnitId id, std::vector<UnitId>& leaves) {
    const Unit& unit = problem.units[id];
    if (unit.met) return;
    if (unit.kind == UnitKind::kLeaf) leaves.push_back(id);
    const bool are_alike = unit.kind == UnitKind::kCopies && unit.members == 0;
    if (unit.kind == UnitKind::kLeaf || (unit.minimum < unit.size && !are_alike)) return;
    for (std::size_t i = 0; std::cmp_less(i, unit.minimum); ++i)
      ListNeededLeaves(problem, unit.Child(i), leaves);
  }

  std::vector<DomainRules::Member> AddGoalPods(const GangInPool& gang) {
    std::vector<DomainRules::Member> members;
    const PlaceContext context = gang.Context(gang.gang());
    simulator_->WithOpenNodes(
        context.NewRequest(), [&](const Problem& problem, const auto& open_to) {
          std::vector<UnitId> leaves;
          ListNeededLeaves(problem, kRootUnit, leaves);
          for (const UnitId id : leaves) {
            const Unit& leaf = problem.units[id];
            const PodClass& pod_class =
                AddClass(problem.shapes[problem.RoleOf(id).shape].demand, open_to(leaf.role));
            const std::string& path = paths_.emplace_back(problem.Path(id));
            for (std::int32_t i = leaf.members; i < leaf.minimum; ++i) {
              members.push_back({goal_pods_.emplace_back(pods_.size()), path});
              pods_.push_back({.pod_class = &pod_class});
            }
            // Fewer pods still give a relaxation, and no search could place this many.
            if (goal_pods_.size() > kMostGoalPods) return;
          }
        });
    return members;
  }

  void AddRules(const Gang& gang, std::vector<DomainRules::Member> members) {
    const GangPaths paths(gang.root);
    std::vector<GangPod> running = simulator_->scene().PodsOf(gang.root.name);
    StableSort(running, [](const GangPod& a, const GangPod& b) { return a.name < b.name; });
    for (const GangPod& pod : running) {
      const Group* const leaf = paths.Find(pod.group);
      if (!pod.node.valid() || leaf == nullptr || pod.index < 0 || pod.index >= leaf->pods)
        continue;
      const MoverId mover = simulator_->movers().Find(pod.name, pod.node);
      members.push_back(
          {DraftPodId(mover.valid() ? mover.index() : pods_.size()), pod.group, pod.node});
      if (!mover.valid()) pods_.push_back({pod.node});
    }
    rules_.AddGang(simulator_->state(), gang.root, members);
  }

  static constexpr std::size_t kMostGoalPods = 256;

  StepSimulator* simulator_;
  const Goal* goal_;
  const PlaceSizes* sizes_;
  IdVector<DraftPodId, DraftPod> pods_;
  std::vector<DraftPodId> goal_pods_;
  std::deque<PodClass> classes_;
  std::deque<std::string> paths_;  // of the goal's pods
  DomainRules rules_;
  bool names_pods_ = false;  // some mask avoids pods by name, so that no two movers are alike
};

}  // namespace gangfit::detail
