#include "lib/manifests/moves/movable_tree.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "gangfit/detail/base/format.h"
#include "lib/manifests/common/leaves.h"
#include "lib/manifests/common/node_rules.h"
#include "lib/manifests/common/paths.h"
#include "lib/manifests/common/workloads.h"

namespace gangfit::manifests {
namespace {

// Adds the labels that every term of `outline` needs a node to have, as a topology's levels do.
void RequireSameLabels(const Group& outline, Group& leaf) {
  if (outline.node_affinity.empty()) return;
  for (const LabelRequirement& rule : outline.node_affinity.front()) {
    const auto has_it = [&](const AffinityTerm& term) {
      return std::find(term.begin(), term.end(), rule) != term.end();
    };
    if (rule.op != LabelOperator::kExists ||
        !std::all_of(outline.node_affinity.begin(), outline.node_affinity.end(), has_it))
      continue;
    if (leaf.node_affinity.empty()) leaf.node_affinity.push_back({rule});
    for (AffinityTerm& term : leaf.node_affinity) {
      if (!term.empty() && !has_it(term)) term.push_back(rule);
    }
  }
}

class MovableTreeBuilder {
 public:
  MovableTreeBuilder(const std::vector<std::size_t>& pods, bool has_paths, Moves units,
                     const Collection& out, MovableGang& movable)
      : units_(units), out_(&out), movable_(&movable) {
    for (const std::size_t pod : pods)
      pods_[has_paths ? WithoutFirstCopies(out.pods.values[pod].group) : ""].push_back(pod);
  }

  // Fills `group`, at `path`, from the copy of `outline` at `from`. Returns whether that copy has
  // to restart as a whole if one of its pods does.
  bool Fill(const Group& outline, const std::string& from, Group& group, const std::string& path) {
    std::tie(group.topology, group.required, group.preferred, group.fabric) =
        std::tie(outline.topology, outline.required, outline.preferred, outline.fabric);
    if (outline.fabric != DeviceRule::kNone) group.device_resources = outline.device_resources;
    if (outline.groups.empty()) return FillLeafCopy(outline, from, group, path);
    bool is_one_unit = false;
    for (const Group& child : outline.groups)
      is_one_unit = AddCopies(child, from, group, path) || is_one_unit;
    return is_one_unit;
  }

 private:
  // Returns whether their parent has to restart with one of them.
  bool AddCopies(const Group& outline, const std::string& from, Group& parent,
                 const std::string& path) {
    const std::size_t first = parent.groups.size();
    std::vector<std::size_t> whole;
    for (std::int64_t copy = 0; copy < outline.replicas; ++copy) {
      Group group{.name = outline.replicas > 1 ? detail::Format("{}#{}", outline.name, copy)
                                               : outline.name};
      const bool is_one_unit = Fill(outline, ChildPath(from, CopyName(outline.name, copy)), group,
                                    ChildPath(path, group.name));
      if (group.pods == 0 && group.groups.empty()) continue;
      if (is_one_unit) whole.push_back(parent.groups.size());
      parent.groups.push_back(std::move(group));
    }
    if (units_ == Moves::kWhole ||
        std::cmp_less_equal(parent.groups.size() - first,
                            outline.min_replicas.value_or(outline.replicas)))
      return !whole.empty();
    for (const std::size_t copy : whole) parent.groups[copy].moves = Moves::kWhole;
    return false;
  }

  bool FillLeafCopy(const Group& outline, const std::string& from, Group& group,
                    const std::string& path) {
    const auto own = pods_.find(from);
    if (own == pods_.end()) return false;
    const std::int64_t minimum = outline.min_pods.value_or(outline.pods);
    const bool is_needed = std::ssize(own->second) <= minimum && (minimum > 1 || !path.empty());
    const bool is_one_unit = units_ == Moves::kNever ? is_needed : units_ == Moves::kWhole;
    const std::vector<Members> shapes = ShapesOf(own->second, is_one_unit);
    for (const Members& shape : shapes) {
      const bool is_alone = shapes.size() == 1;
      Group& leaf =
          is_alone ? group
                   : group.groups.emplace_back(Group{.name = std::to_string(group.groups.size())});
      FillLeaf(outline, shape, leaf, is_alone ? path : ChildPath(path, leaf.name));
      if (!is_one_unit) leaf.moves = Moves::kSingly;
    }
    return is_one_unit;
  }

  [[nodiscard]] std::vector<Members> ShapesOf(const std::vector<std::size_t>& pods,
                                              bool is_one_unit) const {
    static const auto kNoRules =
        std::make_shared<const PodTemplate>(PodTemplate{.leaf = {.tolerations = {EveryTaint()}}});
    std::vector<Members> shapes;
    for (const std::size_t pod : pods) {
      const std::shared_ptr<const PodTemplate>& spec = out_->around.restarts[pod].spec;
      const Member member{nullptr, out_->around.LabelsOf(pod), spec ? spec : kNoRules, pod};
      const auto like =
          NeedsOwnLeaf(*member.spec, is_one_unit)
              ? shapes.end()
              : std::find_if(shapes.begin(), shapes.end(), [&](const Members& shape) {
                  return shape.front().spec == member.spec || *shape.front().spec == *member.spec;
                });
      (like == shapes.end() ? shapes.emplace_back() : *like).push_back(member);
    }
    return shapes;
  }

  void FillLeaf(const Group& outline, const Members& pods, Group& leaf, const std::string& path) {
    for (const Member& member : pods)
      movable_->places.push_back({member.position, path, static_cast<std::int32_t>(leaf.pods++)});
    const PodLabels* const first = pods.front().labels;
    const bool are_alike = std::all_of(pods.begin(), pods.end(),
                                       [&](const Member& pod) { return pod.labels == first; });
    SetPods(
        movable_->workload, path, leaf,
        {pods.front().spec, [labels = are_alike ? *first : CommonLabels(pods)](
                                const std::vector<std::int64_t>& /*copies*/) { return labels; }});
    RequireSameLabels(outline, leaf);
    std::tie(leaf.device_domain, leaf.device_resources) =
        std::tie(outline.device_domain, outline.device_resources);
  }

  Moves units_;
  const Collection* out_;
  MovableGang* movable_;
  std::map<std::string, std::vector<std::size_t>> pods_;  // by their paths in the outline
};

}  // namespace

bool NeedsOwnLeaf(const PodTemplate& pod, bool is_whole) {
  return !pod.skew_limits.empty() ||
         (!is_whole && std::any_of(pod.terms.begin(), pod.terms.end(),
                                   [](const PodTerm& term) { return !term.repels; }));
}

void BuildMovableTree(const Group& outline, const std::vector<std::size_t>& pods, Moves units,
                      const Collection& out, MovableGang& movable) {
  Group& root = movable.workload.root();
  if (MovableTreeBuilder(pods, movable.is_gang, units, out, movable).Fill(outline, "", root, ""))
    root.moves = Moves::kWhole;
}

}  // namespace gangfit::manifests
