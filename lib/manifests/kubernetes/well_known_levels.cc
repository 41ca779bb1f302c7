#include "lib/manifests/kubernetes/well_known_levels.h"

#include <algorithm>
#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_join.h"
#include "gangfit/detail/base/format.h"
#include "lib/manifests/common/topologies.h"

namespace gangfit::manifests {
namespace {

// The switches of each source, the widest first.
std::vector<std::vector<Level>> Networks() {
  std::vector<Level> topograph;
  constexpr int kWidestTier = 7;
  for (int tier = kWidestTier; tier >= 0; --tier)
    topograph.push_back(
        {detail::Format("tier-{}", tier), detail::Format("fabric.topograph.run/tier-{}", tier)});
  return {{{"block", "cloud.google.com/gce-topology-block"},
           {"subblock", "cloud.google.com/gce-topology-subblock"},
           {"machine", "cloud.google.com/gce-topology-host"}},
          {{"layer-1", "topology.k8s.aws/network-node-layer-1"},
           {"layer-2", "topology.k8s.aws/network-node-layer-2"},
           {"layer-3", "topology.k8s.aws/network-node-layer-3"},
           {"layer-4", "topology.k8s.aws/network-node-layer-4"}},
          {{"island", "oci.oraclecloud.com/rdma.hpc_island_id"},
           {"network-block", "oci.oraclecloud.com/rdma.network_block_id"},
           {"local-block", "oci.oraclecloud.com/rdma.local_block_id"}},
          topograph,
          {{"core", "network.topology.nvidia.com/core"},
           {"spine", "network.topology.nvidia.com/spine"},
           {"leaf", "network.topology.nvidia.com/leaf"}}};
}

// The labels of NVLink domains, which need not nest in the switches.
std::vector<Level> Accelerators() {
  return {{"ultraserver", "topology.k8s.aws/ultraserver-id"},
          {"domain", "accelerator.topograph.run/domain"},
          {"sub-domain", "accelerator.topograph.run/sub-domain"},
          {"accelerator", "network.topology.nvidia.com/accelerator"},
          {"clique", "nvidia.com/gpu.clique"}};
}

std::ptrdiff_t NodesWith(const Level& level, const std::vector<Node>& nodes) {
  return std::count_if(nodes.begin(), nodes.end(),
                       [&](const Node& node) { return node.labels.contains(level.key); });
}

// Puts the level as far down as the values still form a tree. Returns false if they do so nowhere.
bool Nest(const Level& level, std::vector<Level>& levels, const std::vector<Node>& nodes) {
  for (std::size_t at = levels.size() + 1; at-- > 0;) {
    Topology tried{"", levels};
    tried.levels.insert(tried.levels.begin() + static_cast<std::ptrdiff_t>(at), level);
    const bool holds_the_next =
        at == levels.size() || ValuesAreDomains({"", {level, levels[at]}}, 1, nodes);
    if (!holds_the_next || !ValuesAreDomains(tried, at, nodes)) continue;
    levels = std::move(tried.levels);
    return true;
  }
  return false;
}

std::string AddLevels(std::string name, std::vector<Level> levels, Collection& out) {
  std::vector<std::string> named;
  named.reserve(levels.size());
  for (const Level& level : levels)
    named.push_back(detail::Format("{} ({})", level.name, level.key));
  levels.push_back({"host", std::string(kHostnameKey)});
  out.topologies.Add({std::move(name), std::move(levels)}, {"the nodes' labels"});
  return absl::StrJoin(named, ", ");
}

}  // namespace

void AddWellKnownLevels(Collection& out) {
  if (!out.has_node_objects || !out.topologies.values.empty()) return;
  const std::vector<Node>& nodes = out.nodes.values;
  std::vector<Level> levels;
  std::ptrdiff_t most = 0;
  for (std::vector<Level>& network : Networks()) {
    std::erase_if(network, [&](const Level& level) { return NodesWith(level, nodes) == 0; });
    const std::ptrdiff_t covered = network.empty() ? 0 : NodesWith(network.front(), nodes);
    if (covered > most) std::tie(most, levels) = std::pair(covered, std::move(network));
  }
  std::vector<Level> apart;
  for (const Level& level : Accelerators()) {
    if (NodesWith(level, nodes) > 0 && !Nest(level, levels, nodes)) apart.push_back(level);
  }
  if (levels.empty()) return;
  out.has_stand_in = true;
  std::string taken = AddLevels(std::string(kStandInTopology), levels, out);
  for (const Level& level : apart)
    taken += "; and across those, " + AddLevels(level.name, {level}, out);
  out.warnings.push_back(
      "the input has no topology, so these levels are taken from the nodes' labels: " + taken);
}

void WarnOfEmptyLevels(Collection& out) {
  const std::vector<Node>& nodes = out.nodes.values;
  for (std::size_t i = 0; out.has_node_objects && i < out.topologies.values.size(); ++i) {
    const Topology& topology = out.topologies.values[i];
    for (const Level& level : topology.levels) {
      if (level.key == kHostnameKey) break;
      if (NodesWith(level, nodes) > 0) continue;
      out.warnings.push_back(
          detail::Format(R"(no node has the label {}, which is the level {} of the topology "{}")",
                         level.key, level.name, topology.name));
    }
  }
}

}  // namespace gangfit::manifests
