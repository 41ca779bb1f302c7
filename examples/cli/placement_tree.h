// A plan's pods as a tree: its groups, their domains, their nodes and their devices.
#pragma once

#include <charconv>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <system_error>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "examples/cli/branch.h"
#include "fmt/format.h"
#include "gangfit/changes.h"
#include "gangfit/gang.h"
#include "gangfit/plan.h"

namespace gangfit::cli {

inline constexpr std::size_t kDeviceRuns = 4;  // for one pod, beyond which the rest are counted

using Pods = std::vector<const PlacedPod*>;

// Groups the pods by `key_of`, in the order in which the keys first appear.
template <typename Key, typename KeyOf>
std::vector<std::pair<Key, Pods>> Partition(const Pods& pods, KeyOf key_of) {
  std::vector<std::pair<Key, Pods>> parts;
  std::map<Key, std::size_t> positions;
  for (const PlacedPod* pod : pods) {
    const auto [position, added] = positions.emplace(key_of(*pod), parts.size());
    if (added) parts.emplace_back(position->first, Pods());
    parts[position->second].second.push_back(pod);
  }
  return parts;
}

// Returns the nodes of the pods, each once, in the order in which they first appear.
inline std::vector<std::string> NodesOf(const Pods& pods) {
  std::vector<std::string> nodes;
  std::unordered_set<std::string_view> seen;
  for (const PlacedPod* pod : pods) {
    if (seen.insert(pod->node).second) nodes.push_back(pod->node);
  }
  return nodes;
}

inline Pods PodsOf(const Plan& plan) {
  Pods pods;
  for (const PlacedPod& pod : plan.pods) pods.push_back(&pod);
  return pods;
}

// "pod 3" or "pods 0-2, 5".
inline std::string IndexRanges(const Pods& pods) {
  std::string text = pods.size() == 1 ? "pod " : "pods ";
  for (std::size_t first = 0, last = 0; first < pods.size(); first = ++last) {
    while (last + 1 < pods.size() && pods[last + 1]->index == pods[last]->index + 1) ++last;
    text += fmt::format("{}{}", first == 0 ? "" : ", ", pods[first]->index);
    if (last > first) text += fmt::format("-{}", pods[last]->index);
  }
  return text;
}

// Whether the ids differ only in their last number, as "gpu9" and "gpu10" do, and by one.
inline bool Follows(std::string_view id, std::string_view next) {
  const std::size_t stem = id.find_last_not_of("0123456789") + 1;
  std::uint32_t number = 0;
  if (std::from_chars(id.data() + stem, id.data() + id.size(), number).ec != std::errc())
    return false;
  return next ==
         fmt::format("{}{:0{}}", id.substr(0, stem), std::uint64_t{number} + 1, id.size() - stem);
}

// "gpu0..gpu3, nic0".
inline std::string DeviceRuns(const std::vector<DeviceUse>& devices) {
  std::string text;
  for (std::size_t first = 0, runs = 0; first < devices.size(); ++runs) {
    if (runs == kDeviceRuns) return fmt::format("{} and {} more", text, devices.size() - first);
    std::size_t last = first;
    const auto is_plain = [&](std::size_t i) {
      return !devices[i].start && devices[i].template_name.empty();
    };
    while (last + 1 < devices.size() && is_plain(last) && is_plain(last + 1) &&
           Follows(devices[last].id, devices[last + 1].id))
      ++last;
    const DeviceUse& use = devices[first];
    text += (first == 0 ? "" : ", ") + use.id;
    if (!use.template_name.empty()) text += " as " + use.template_name;
    if (use.start) text += fmt::format(" at {}", *use.start);
    if (last > first) text += ".." + devices[last].id;
    first = last + 1;
  }
  return text;
}

// For the branch of one leaf's pods on one node. Several pods get a line each.
inline void AddDevices(const Pods& pods, Branch& branch) {
  for (const PlacedPod* pod : pods) {
    if (pod->devices.empty()) continue;
    const std::string with = " with " + DeviceRuns(pod->devices);
    if (pods.size() == 1) {
      branch.text += with;
    } else {
      branch.children.push_back({IndexRanges({pod}) + with, "pod", 1});
    }
  }
}

class PlacementTree {
 public:
  explicit PlacementTree(const Changes& cluster) {
    if (cluster.topologies) topologies_ = *cluster.topologies;
    if (topologies_.empty()) topologies_.emplace_back();
    for (const Node& node : cluster.nodes) labels_.emplace(node.name, &node.labels);
  }

  [[nodiscard]] Branch Build(const Gang& gang, const Plan& plan) const {
    return GroupBranch(gang.root, PodsOf(plan), 0, &topologies_.front());
  }

 private:
  // A level and a label value there, or kNode and a node's name.
  using Step = std::pair<std::size_t, std::string_view>;
  static constexpr std::size_t kNode = SIZE_MAX;

  struct Domain {
    const Topology* topology;
    std::size_t depth = 0;  // the levels above it and its own; 0 for the whole cluster
    std::string path;

    [[nodiscard]] Domain Enter(const Step& step) const {
      return {topology, step.first + 1,
              fmt::format("{}{}{}", path, path.empty() ? "" : "/", step.second)};
    }
    [[nodiscard]] const std::string& Level() const { return topology->levels[depth - 1].name; }
    [[nodiscard]] std::string Name() const { return Level() + " " + path; }
  };

  // Splits the pods by the next label below `domain` that their node has.
  [[nodiscard]] std::vector<std::pair<Step, Pods>> Split(const Pods& pods,
                                                         const Domain& domain) const {
    const std::vector<Level>& levels = domain.topology->levels;
    return Partition<Step>(pods, [&](const PlacedPod& pod) -> Step {
      const Labels& labels = *labels_.at(pod.node);
      for (std::size_t i = domain.depth; i < levels.size() && levels[i].key != kHostnameKey; ++i) {
        const auto label = labels.find(levels[i].key);
        if (label != labels.end() && !label->second.empty()) return {i, label->second};
      }
      return {kNode, pod.node};
    });
  }

  // The narrowest domain in `domain` that holds all the pods.
  [[nodiscard]] Domain Narrow(const Pods& pods, Domain domain) const {
    for (auto parts = Split(pods, domain); parts.size() == 1 && parts[0].first.first != kNode;
         parts = Split(pods, domain)) {
      domain = domain.Enter(parts[0].first);
    }
    return domain;
  }

  [[nodiscard]] std::vector<Branch> DomainBranches(const Pods& pods, const Domain& domain) const {
    std::vector<Branch> branches;
    for (const auto& [step, part] : Split(pods, domain)) {
      if (step.first == kNode) {
        branches.push_back({fmt::format("{}: {}", step.second, IndexRanges(part)),
                            "node",
                            part.size(),
                            {},
                            NodesOf(part)});
        AddDevices(part, branches.back());
        continue;
      }
      const Domain child = domain.Enter(step);
      branches.push_back({fmt::format("{}: {}", child.Name(), Count(part.size(), "pod")),
                          child.Level(), part.size(), DomainBranches(part, child), NodesOf(part)});
    }
    return branches;
  }

  // The paths of `pods` go on below `group` from `offset`. The caller puts a name before the text.
  [[nodiscard]] Branch GroupBranch(const Group& group, const Pods& pods, std::size_t offset,
                                   const Topology* topology) const {
    for (const Topology& named : topologies_) {
      if (named.name == group.topology) topology = &named;
    }
    const Domain domain = Narrow(pods, {.topology = topology});
    Branch branch{.text = Count(pods.size(), "pod"),
                  .series = group.name + " replica",
                  .pods = pods.size(),
                  .nodes = NodesOf(pods)};
    const auto parts = Split(pods, domain);
    if (parts.size() == 1) {
      branch.text += " on " + pods.front()->node;
    } else if (domain.depth > 0) {
      branch.text += " in " + domain.Name();
    }
    if (group.groups.empty()) {
      if (parts.size() == 1) AddDevices(pods, branch);
      if (parts.size() > 1) branch.children = DomainBranches(pods, domain);
      return branch;
    }
    const auto copies = Partition<std::string>(pods, [offset](const PlacedPod& pod) {
      return pod.group.substr(offset, pod.group.find('/', offset) - offset);
    });
    for (const Group& child : group.groups) {
      for (const auto& [step, part] : copies) {
        if (step.substr(0, step.find('[')) != child.name) continue;
        branch.children.push_back(GroupBranch(child, part, offset + step.size() + 1, topology));
        branch.children.back().text.insert(0, step + ": ");
      }
    }
    return branch;
  }

  std::vector<Topology> topologies_;
  std::unordered_map<std::string_view, const Labels*> labels_;
};

}  // namespace gangfit::cli
