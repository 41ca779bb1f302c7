#include "lib/manifests/turns/piecewise.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "gangfit/detail/base/format.h"
#include "gangfit/detail/base/group_path.h"
#include "gangfit/detail/base/sort.h"
#include "lib/manifests/common/paths.h"

namespace gangfit::manifests {
namespace {

class PiecewisePlacer {
 public:
  PiecewisePlacer(const GangRequest& request, const Plan& draft, GangRelations& relations,
                  Occupancy& occupancy, const std::vector<Topology>& topologies, Session& session)
      : request_(&request),
        relations_(&relations),
        occupancy_(&occupancy),
        topologies_(&topologies),
        session_(&session),
        result_{draft} {
    for (const PlacedPod& pod : draft.pods) {
      if (copies_.empty() || copies_.back().pods.front().group != pod.group) copies_.emplace_back();
      copies_.back().pods.push_back(pod);
    }
    result_.plan.evictions.clear();
    result_.plan.optimal = false;
  }

  absl::StatusOr<PiecewisePlan> Run() && {
    const absl::StatusOr<CheckpointId> start = session_->Checkpoint();
    if (!start.ok()) return start.status();
    const std::size_t mark = occupancy_->Mark();
    // A pod may have to wait for one that it is drawn to, or for others to even out a spread.
    for (std::size_t before = SIZE_MAX; std::exchange(before, steps_) != steps_;) {
      for (Copy& copy : copies_) {
        if (copy.left() > 1 && copy.placed == 0) Step(copy, copy.left());
        while (copy.left() > 0 && Step(copy, 1)) {
        }
      }
    }
    Plan& plan = result_.plan;
    relations_->Undo(plan, mark);
    status_.Update(session_->Rollback(*start));
    if (!status_.ok()) return status_;
    plan.pods.clear();
    for (const Copy& copy : copies_)
      plan.pods.insert(plan.pods.end(), copy.pods.begin(), copy.pods.end() - copy.left());
    detail::StableSort(plan.evictions,
                       [](const Eviction& a, const Eviction& b) { return a.pod < b.pod; });
    return std::move(result_);
  }

 private:
  // The draft's pods of one leaf copy, of which the first have their new nodes.
  struct Copy {
    std::vector<PlacedPod> pods;
    std::size_t placed = 0;
    [[nodiscard]] std::int64_t left() const {
      return static_cast<std::int64_t>(pods.size() - placed);
    }
  };

  // Returns a gang of the copy's next pods. A required level above them keeps them to the domain
  // that the draft has, and the leaf's own does once it has a pod.
  [[nodiscard]] GangRequest RequestFor(const Copy& copy, std::int64_t pods) const {
    const PlacedPod& first = copy.pods.front();
    const std::string stem = StemOf(first.group);
    const Group& leaf = GroupAt(request_->gang.root, stem);
    GangRequest piece{request_->gang,
                      {.hints = {copy.pods[copy.placed].node}, .budget = request_->options.budget}};
    Group& root = piece.gang.root;
    root = {.name = detail::Format("{} step {}", request_->gang.root.name, steps_),
            .pods = pods,
            .requests = leaf.requests,
            .node_selector = leaf.node_selector,
            .node_affinity = leaf.node_affinity,
            .tolerations = leaf.tolerations,
            .shares = leaf.shares,
            .device_domain = leaf.device_domain,
            .claims = leaf.claims};
    if (leaf.device_domain != DeviceRule::kNone) root.device_resources = leaf.device_resources;
    piece.options.masks = relations_->MasksOfNext(first.group, pods);
    for (const NodeMask& mask : request_->options.masks) {
      if (IsAtOrBelow(stem, mask.group)) piece.options.masks.emplace_back(mask).group.clear();
    }
    detail::ForEachGroup(request_->gang.root, [&](const Group& group, const std::string& path) {
      if (!IsAtOrBelow(stem, path)) return;
      if (!group.topology.empty()) root.topology = group.topology;
      if (group.required.empty()) return;
      if (&group == &leaf && copy.left() == pods && copy.placed == 0) {
        root.required = group.required;
      } else {
        piece.options.masks.push_back(
            {.allow = DomainOf(first.node, root.topology, group.required)});
      }
    });
    return piece;
  }

  // Returns the nodes whose labels agree with those of this one, down to the level.
  [[nodiscard]] std::vector<std::string> DomainOf(const std::string& node,
                                                  const std::string& topology,
                                                  const std::string& level) const {
    const auto own = std::find_if(
        topologies_->begin(), topologies_->end(),
        [&](const Topology& each) { return topology.empty() || each.name == topology; });
    if (own == topologies_->end()) return {node};
    std::vector<const LabelDomains*> labels;
    for (const Level& each : own->levels) {
      labels.push_back(&occupancy_->DomainsOf(each.key));
      if (each.name == level || each.key == level) break;
    }
    const std::size_t anchor = occupancy_->NodeNamed(node);
    std::vector<std::string> names;
    for (std::size_t other = 0; other < occupancy_->nodes().size(); ++other) {
      const auto agrees = [&](const LabelDomains* label) {
        return label->of_node[other] == label->of_node[anchor];
      };
      if (std::all_of(labels.begin(), labels.end(), agrees))
        names.push_back(occupancy_->nodes()[other].name);
    }
    return names;
  }

  // Places the copy's next pods together. Returns whether they found nodes that keep the rules.
  bool Step(Copy& copy, std::int64_t pods) {
    if (!status_.ok()) return false;
    const GangRequest piece = RequestFor(copy, pods);
    absl::StatusOr<Plan> plan = session_->Place(piece.gang, piece.options);
    status_.Update(plan.status());
    if (!plan.ok()) return false;
    result_.plan.work += plan->work;
    if (plan->verdict == Verdict::kUndecided) result_.is_maximal = false;
    if (plan->verdict != Verdict::kPlaced) return false;
    Plan as_own = *plan;
    for (PlacedPod& pod : as_own.pods) pod.group = copy.pods.front().group;
    if (!relations_->Enter(as_own).empty()) {
      result_.is_maximal = result_.is_maximal && pods > 1;
      return false;
    }
    ++steps_;
    status_.Update(session_->Apply(piece.gang, *plan));
    for (PlacedPod& pod : as_own.pods) {
      PlacedPod& planned = copy.pods[copy.placed++];
      std::tie(planned.node, planned.devices) = std::tie(pod.node, pod.devices);
    }
    std::vector<Eviction>& evictions = result_.plan.evictions;
    evictions.insert(evictions.end(), plan->evictions.begin(), plan->evictions.end());
    return true;
  }

  const GangRequest* request_;
  GangRelations* relations_;
  Occupancy* occupancy_;
  const std::vector<Topology>* topologies_;
  Session* session_;
  std::vector<Copy> copies_;
  std::size_t steps_ = 0;  // that have placed pods
  PiecewisePlan result_;
  absl::Status status_;
};

}  // namespace

absl::StatusOr<PiecewisePlan> PlacePiecewise(const GangRequest& request, const Plan& draft,
                                             GangRelations& relations, TurnState& state) {
  return PiecewisePlacer(request, draft, relations, *state.occupancy(), state.topologies(),
                         state.session())
      .Run();
}

}  // namespace gangfit::manifests
