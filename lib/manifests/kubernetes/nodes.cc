#include "lib/manifests/kubernetes/nodes.h"

#include <algorithm>
#include <cstddef>
#include <string>
#include <utility>

#include "gangfit/detail/base/group_path.h"
#include "gangfit/model.h"
#include "gangfit/quantity.h"
#include "lib/manifests/common/collection.h"
#include "lib/manifests/common/node_rules.h"
#include "lib/manifests/common/object.h"
#include "lib/manifests/common/paths.h"
#include "lib/manifests/fields/shared_gpus.h"
#include "lib/scenario/document.h"

namespace gangfit::manifests {
namespace {

bool SelectsByName(const Group& leaf) {
  for (const AffinityTerm& term : leaf.node_affinity) {
    for (const LabelRequirement& rule : term) {
      if (rule.key == kNodeNameLabel) return true;
    }
  }
  return leaf.node_selector.contains(std::string(kNodeNameLabel));
}

}  // namespace

void ReadNode(const Object& object, const Field& root, Collection& out) {
  const Field status = root["status"];
  const Field room = status["allocatable"] ? status["allocatable"] : status["capacity"];
  Node node{
      .name = object.name,
      .labels = root["metadata"]["labels"].AsLabels(),
      .allocatable = room.AsResources(Rounding::kDown),
      .taints = root["spec"]["taints"].AsTaints(),
      .unschedulable = root["spec"]["unschedulable"].Bool().value_or(false),
      .uid = root["metadata"]["uid"].Text(),
      .resource_version = root["metadata"]["resourceVersion"].Text(),
  };
  bool is_ready = true;
  for (const Field& condition : status["conditions"].Items()) {
    if (condition["type"].TextView() != "Ready") continue;
    const Field ready = condition["status"];
    if (ready.TextView() == "Unknown" || !ready.Bool().value_or(false)) is_ready = false;
  }
  if (node.unschedulable && is_ready) out.cordoned.push_back(out.nodes.values.size());
  node.unschedulable = node.unschedulable || !is_ready;
  out.has_node_objects = true;
  ReadSharedCards(root["metadata"]["annotations"], node, out.warnings);
  out.device_provider.Read(node, root["metadata"]["annotations"]);
  out.nodes.Add(std::move(node), root.origin());
}

void PrepareNodes(Collection& out) {
  const Taint cordon{"node.kubernetes.io/unschedulable"};
  const NodeRules cordoned({{.taints = {cordon}}});
  bool is_tolerated = false;
  bool are_names_used = false;
  for (Workload& workload : out.workloads) {
    for (const auto& [path, pods] : workload.leaves) {
      const Group& leaf = GroupAt(workload.root(), path);
      is_tolerated = is_tolerated || cordoned.Admitting({.tolerations = leaf.tolerations}).front();
      are_names_used = are_names_used || SelectsByName(leaf);
    }
  }
  for (const MovableGang& movable : out.around.movables)
    are_names_used = are_names_used || detail::AnyGroup(movable.workload.root(), SelectsByName);
  for (std::size_t i = 0; is_tolerated && i < out.cordoned.size(); ++i) {
    Node& node = out.nodes.values[out.cordoned[i]];
    node.unschedulable = false;
    out.around.tainted_for_cordons.push_back(node.name);
    if (std::count(node.taints.begin(), node.taints.end(), cordon) == 0)
      node.taints.insert(node.taints.begin(), cordon);
  }
  if (!are_names_used) return;
  for (Node& node : out.nodes.values) node.labels[std::string(kNodeNameLabel)] = node.name;
}

}  // namespace gangfit::manifests
