// Counts the whole nodes and domains that are free before and after a plan's moves. gangfit/moves.h
// says what is free. The rule is restated here because the command uses only the public API, whose
// plans do not count domains.
#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "gangfit/changes.h"
#include "gangfit/model.h"
#include "gangfit/moves.h"

namespace gangfit::cli {

struct FreeAtLevel {
  std::string level;
  std::size_t domains = 0;  // that have one of the resources
  std::size_t before = 0;
  std::size_t after = 0;
  std::vector<std::string> freed;        // the domains that are free only afterwards, as "b0/r1"
  std::vector<std::string> freed_nodes;  // of those
};

inline bool IsHostLevel(const Level& level) { return level.key == kHostnameKey; }

// Returns the levels of the first topology, which are those that a goal can name.
inline std::vector<Level> FirstLevels(const Changes& cluster) {
  if (cluster.topologies && !cluster.topologies->empty()) return cluster.topologies->front().levels;
  return {{"host", std::string(kHostnameKey)}};
}

inline bool HasAmount(const Resources& amounts, const std::string& resource) {
  const auto amount = amounts.find(resource);
  return amount != amounts.end() && amount->second > 0;
}

inline bool HasResource(const Node& node, const std::string& resource) {
  return HasAmount(node.allocatable, resource) ||
         std::any_of(node.devices.begin(), node.devices.end(),
                     [&](const Device& device) { return device.resource == resource; });
}

// A domain counts as free only if none of the resources is taken in it.
class FreeCounter {
 public:
  // The cluster must outlive it.
  FreeCounter(const Changes& cluster, const std::vector<MoveStep>& steps,
              const std::vector<std::string>& resources)
      : levels_(FirstLevels(cluster)) {
    if (std::none_of(levels_.begin(), levels_.end(), IsHostLevel))
      levels_.push_back({"node", std::string(kHostnameKey)});
    for (const Node& node : cluster.nodes) nodes_[node.name].node = &node;
    std::map<std::string_view, const MovedPod*> moves;
    for (const MoveStep& step : steps) {
      for (const MovedPod& pod : step.pods) moves.emplace(pod.pod, &pod);
    }
    for (const std::string& resource : resources) {
      NoteNodes(resource);
      for (const Pod& pod : cluster.pods) {
        const auto move = moves.find(pod.name);
        NotePod(pod, move == moves.end() ? nullptr : move->second, resource);
      }
    }
  }

  // Returns an entry for each level, broadest first. Single nodes are among them.
  [[nodiscard]] std::vector<FreeAtLevel> Count() const {
    std::vector<FreeAtLevel> counts;
    counts.reserve(levels_.size());
    for (std::size_t level = 0; level < levels_.size(); ++level) counts.push_back(CountAt(level));
    return counts;
  }

 private:
  // Of a node or a domain.
  struct Use {
    bool has_resource = false;
    bool is_taken_before = false;
    bool is_taken_after = false;
  };
  struct NodeUse : Use {
    const Node* node = nullptr;
  };
  struct DomainUse : Use {
    std::vector<std::string> nodes;
  };

  // Where a pending pod tolerates cordons, the reader gives them as taints.
  static bool IsCordoned(const Node& node) {
    return node.unschedulable ||
           std::any_of(node.taints.begin(), node.taints.end(), [](const Taint& taint) {
             return taint.key == "node.kubernetes.io/unschedulable";
           });
  }

  void NoteNodes(const std::string& resource) {
    for (auto& [name, use] : nodes_) {
      use.has_resource |= HasResource(*use.node, resource);
      if (IsCordoned(*use.node) || HasAmount(use.node->used, resource))
        use.is_taken_before = use.is_taken_after = true;
    }
  }

  // `move` is null for a pod that stays.
  void NotePod(const Pod& pod, const MovedPod* move, const std::string& resource) {
    const auto from = nodes_.find(pod.node);
    if (from == nodes_.end() || pod.state == PodState::kDone) return;
    NodeUse& to = move != nullptr ? nodes_.at(move->to) : from->second;
    from->second.is_taken_before |= Takes(pod, pod.devices, *from->second.node, resource);
    to.is_taken_after |=
        Takes(pod, move != nullptr ? move->devices : pod.devices, *to.node, resource);
  }

  static bool Takes(const Pod& pod, const std::vector<DeviceUse>& devices, const Node& node,
                    const std::string& resource) {
    const auto is_of_resource = [&](const DeviceUse& use) {
      return std::any_of(node.devices.begin(), node.devices.end(), [&](const Device& device) {
        return device.id == use.id && device.resource == resource;
      });
    };
    return HasAmount(pod.requests, resource) ||
           std::any_of(pod.shares.begin(), pod.shares.end(),
                       [&](const Share& share) { return share.resource == resource; }) ||
           std::any_of(devices.begin(), devices.end(), is_of_resource);
  }

  // Returns the node's label values down to the level, with an empty one for each that it lacks.
  [[nodiscard]] std::vector<std::string_view> PathOf(const Node& node, std::size_t level) const {
    if (IsHostLevel(levels_[level])) return {node.name};
    std::vector<std::string_view> path;
    for (std::size_t i = 0; i <= level; ++i) {
      const auto label = node.labels.find(levels_[i].key);
      path.push_back(label == node.labels.end() ? std::string_view() : label->second);
      if (IsHostLevel(levels_[i])) path.back() = node.name;
    }
    return path;
  }

  static std::string NameOf(const std::vector<std::string_view>& path) {
    std::string name;
    for (const std::string_view value : path)
      name.append(name.empty() || value.empty() ? "" : "/").append(value);
    return name;
  }

  [[nodiscard]] FreeAtLevel CountAt(std::size_t level) const {
    std::map<std::vector<std::string_view>, DomainUse> domains;
    for (const auto& [name, use] : nodes_) {
      const std::vector<std::string_view> path = PathOf(*use.node, level);
      if (path.back().empty()) continue;
      DomainUse& domain = domains[path];
      domain.has_resource |= use.has_resource;
      domain.is_taken_before |= use.is_taken_before;
      domain.is_taken_after |= use.is_taken_after;
      domain.nodes.emplace_back(name);
    }
    FreeAtLevel count{levels_[level].name};
    for (const auto& [path, domain] : domains) {
      if (!domain.has_resource) continue;
      ++count.domains;
      if (!domain.is_taken_before) ++count.before;
      if (!domain.is_taken_after) ++count.after;
      if (!domain.is_taken_before || domain.is_taken_after) continue;
      count.freed.push_back(NameOf(path));
      count.freed_nodes.insert(count.freed_nodes.end(), domain.nodes.begin(), domain.nodes.end());
    }
    return count;
  }

  std::vector<Level> levels_;
  std::map<std::string_view, NodeUse> nodes_;  // by name
};

}  // namespace gangfit::cli
