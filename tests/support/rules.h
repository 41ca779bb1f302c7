// The reference model, part 2: the hard rules of a placement and its locality cost, stated as
// plainly as they can be, for clusters of up to 64 nodes.
#pragma once

#include <algorithm>
#include <bitset>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tests/support/node_rules.h"
#include "tests/support/problem.h"

namespace gangfit::test {

// For each leaf copy, the nodes of some of its pods. A node is its position in the problem.
using Placement = std::vector<std::vector<std::size_t>>;
// A number of pods for each leaf copy.
using Counts = std::vector<std::int64_t>;
// A set of nodes, or of domains: a domain goes by its first node.
using Set = std::bitset<64>;

// How one level divides the nodes.
struct Partition {
  std::vector<std::size_t> domain;  // by node
  Set labelled;
};

// One copy of a group.
struct Copy {
  const Group* group = nullptr;
  std::string path;  // as a plan spells it
  // The leaf copies at or below it are [first_leaf, end_leaf).
  std::size_t first_leaf = 0;
  std::size_t end_leaf = 0;
  std::vector<std::vector<Copy>> children;  // the copies of each child group

  std::vector<Partition> levels;  // of its topology
  // How many levels reach down to that of each rule; 0 without the rule.
  std::size_t required = 0;
  std::size_t preferred = 0;
  std::size_t spread_pods = 0;
  std::size_t spread_replicas = 0;
};

struct LeafCopy {
  const Group* group = nullptr;
  std::string path;
  std::set<std::int32_t> members;  // the indexes of those running or done
  std::vector<const Pod*> running;
  std::int64_t size = 0;
  Set eligible;
  std::vector<std::int64_t> requests;  // by resource
};

inline std::string Below(const std::string& parent, const std::string& name) {
  return parent.empty() ? name : parent + "/" + name;
}

inline std::string WithoutZeros(std::string path) {
  while (path.find("[0]") != std::string::npos) path.erase(path.find("[0]"), 3);
  return path;
}

// Calls visit(node) for each of `pods` that lies under the copy.
template <typename Visit>
void ForPods(const Copy& copy, const Placement& pods, Visit visit) {
  for (std::size_t leaf = copy.first_leaf; leaf < copy.end_leaf; ++leaf) {
    for (const std::size_t node : pods[leaf]) visit(node);
  }
}

inline Set NodesOf(const Copy& copy, const Placement& pods) {
  Set nodes;
  ForPods(copy, pods, [&](std::size_t node) { nodes.set(node); });
  return nodes;
}

inline Set DomainsOf(const Copy& copy, const Placement& pods, const Partition& level) {
  Set domains;
  ForPods(copy, pods, [&](std::size_t node) { domains.set(level.domain[node]); });
  return domains;
}

inline bool Met(const Copy& copy, const Counts& pods);

inline bool Met(const std::vector<Copy>& copies, const Counts& pods) {
  const auto met = std::count_if(copies.begin(), copies.end(),
                                 [&](const Copy& copy) { return Met(copy, pods); });
  return met >= copies[0].group->min_replicas.value_or(std::ssize(copies));
}

inline bool Met(const Copy& copy, const Counts& pods) {
  const Group& group = *copy.group;
  if (group.groups.empty()) return pods[copy.first_leaf] >= group.min_pods.value_or(group.pods);
  const auto met = std::count_if(copy.children.begin(), copy.children.end(),
                                 [&](const std::vector<Copy>& child) { return Met(child, pods); });
  return met >= group.min_groups.value_or(std::ssize(group.groups));
}

class Rules {
 public:
  // The problem must outlive this.
  explicit Rules(const Problem& problem)
      : problem_(problem), topologies_(TopologiesOf(problem.cluster)) {
    for (const Node& node : nodes()) node_numbers_.emplace(node.name, node_numbers_.size());
    NoteResources(problem.gang.root);
    root_ = Expand(problem.gang.root, "", "", topologies_.data());
    running_.resize(leaves_.size());
    for (const Node& node : nodes()) AddRoom(node);
    for (const Pod& pod : problem.cluster.pods) AddPod(pod);
  }

  const std::vector<Node>& nodes() const { return problem_.cluster.nodes; }
  const std::map<std::string, std::size_t>& node_numbers() const { return node_numbers_; }
  const Copy& root() const { return root_; }
  const std::vector<LeafCopy>& leaves() const { return leaves_; }
  const Placement& running() const { return running_; }
  const std::vector<const Pod*>& holders() const { return holders_; }

  // From now on `required` and both spreads do not apply.
  void DropTopologyRules() { topology_rules_ = false; }

  // A rule that adding these pods breaks, or "". Leaf copies from `open` on may still get more, so
  // they count as full; no other fault can be mended by more pods.
  std::string_view Fault(const Placement& added, std::size_t open) const {
    Counts pods;
    pods.reserve(leaves_.size());
    for (std::size_t leaf = 0; leaf < leaves_.size(); ++leaf) {
      const std::int64_t there = std::ssize(leaves_[leaf].members) + std::ssize(added[leaf]);
      pods.push_back(leaf < open ? there : leaves_[leaf].size);
    }
    if (!Met(root_, pods)) return "the root is not met";
    const std::string_view fault = NodeFault(added);
    return fault.empty() ? CopyFault(root_, added, pods) : fault;
  }

  // Without trailing zeros.
  std::vector<std::int64_t> Cost(const Placement& added) const {
    std::vector<std::int64_t> cost;
    AddCost(root_, added, cost);
    return cost;
  }

  bool BreaksRequired(const Copy& copy, const Placement& added) const {
    if (copy.required == 0) return false;
    const Partition& level = copy.levels[copy.required - 1];
    return (DomainsOf(copy, added, level) | DomainsOf(copy, running_, level)).count() > 1 ||
           ((NodesOf(copy, added) | NodesOf(copy, running_)) & ~level.labelled).any();
  }

 private:
  void NoteResources(const Group& group) {
    for (const auto& [name, amount] : group.requests) {
      if (!Has(resources_, name)) resources_.push_back(name);
    }
    for (const Group& child : group.groups) NoteResources(child);
  }

  std::vector<std::int64_t> Flatten(const Resources& amounts, std::int64_t pods_by_default) const {
    std::vector<std::int64_t> flat(resources_.size());
    flat[0] = pods_by_default;
    for (std::size_t r = 0; r < flat.size(); ++r) {
      if (amounts.contains(resources_[r])) flat[r] = amounts.at(resources_[r]);
    }
    return flat;
  }

  Partition Divide(const Topology& topology, std::size_t depth) const {
    Partition level;
    std::map<std::vector<std::string>, std::size_t> first;
    for (std::size_t n = 0; n < nodes().size(); ++n) {
      level.domain.push_back(
          first.emplace(DomainPath(nodes()[n], topology, depth), n).first->second);
      level.labelled.set(n, !LevelLabel(nodes()[n], topology.levels[depth]).empty());
    }
    return level;
  }

  // `group_path` is `path` without copy numbers.
  Copy Expand(const Group& group, const std::string& path, const std::string& group_path,
              const Topology* topology) {
    for (const Topology& other : topologies_) {
      if (other.name == group.topology) topology = &other;
    }
    const auto reach = [&](const std::string& level) {
      return level.empty() ? 0 : Depth(*topology, level) + 1;
    };
    Copy copy{.group = &group,
              .path = path,
              .first_leaf = leaves_.size(),
              .required = reach(group.required),
              .preferred = reach(group.preferred),
              .spread_pods = reach(group.spread_pods.value_or(Spread{}).level),
              .spread_replicas = reach(group.spread_replicas.value_or(Spread{}).level)};
    std::vector<Partition>& levels = divided_[topology];
    while (levels.size() < topology->levels.size())
      levels.push_back(Divide(*topology, levels.size()));
    copy.levels = levels;
    for (const Group& child : group.groups) {
      std::vector<Copy>& copies = copy.children.emplace_back();
      for (std::int64_t i = 0; i < child.replicas; ++i) {
        const std::string number = child.replicas == 1 ? "" : "[" + std::to_string(i) + "]";
        copies.push_back(Expand(child, Below(path, child.name + number),
                                Below(group_path, child.name), topology));
      }
    }
    if (group.groups.empty()) {
      LeafCopy leaf{.group = &group,
                    .path = path,
                    .size = group.pods,
                    .requests = Flatten(group.requests, 1)};
      for (std::size_t n = 0; n < nodes().size(); ++n) {
        leaf.eligible.set(n, Admits(nodes()[n], group) &&
                                 !Masked(nodes()[n], group_path, problem_.options.masks));
      }
      leaves_.push_back(std::move(leaf));
    }
    copy.end_leaf = leaves_.size();
    return copy;
  }

  void AddRoom(const Node& node) {
    const auto all = Flatten(node.allocatable, std::numeric_limits<std::int64_t>::max());
    const auto used = Flatten(node.used, 0);
    for (std::size_t r = 0; r < all.size(); ++r) free_.push_back(all[r] - used[r]);
  }

  void AddPod(const Pod& pod) {
    if (!node_numbers_.contains(pod.node)) return;
    const std::size_t node = node_numbers_.at(pod.node);
    const bool releasing = pod.state == PodState::kReleasing;
    if (pod.state == PodState::kRunning || (releasing && !problem_.options.use_releasing)) {
      holders_.push_back(&pod);
      const auto requests = Flatten(pod.requests, 1);
      for (std::size_t r = 0; r < requests.size(); ++r) {
        free_[node * requests.size() + r] -= requests[r];
      }
    }
    if (releasing || pod.gang != problem_.gang.root.name) return;
    for (std::size_t leaf = 0; leaf < leaves_.size(); ++leaf) {
      if (WithoutZeros(leaves_[leaf].path) != WithoutZeros(pod.group)) continue;
      if (pod.index < 0 || pod.index >= leaves_[leaf].size) continue;
      leaves_[leaf].members.insert(pod.index);
      if (pod.state != PodState::kRunning) continue;
      running_[leaf].push_back(node);
      leaves_[leaf].running.push_back(&pod);
    }
  }

  std::string_view NodeFault(const Placement& added) const {
    std::vector<std::int64_t> free = free_;
    for (std::size_t leaf = 0; leaf < leaves_.size(); ++leaf) {
      const std::vector<std::int64_t>& requests = leaves_[leaf].requests;
      for (const std::size_t node : added[leaf]) {
        if (!leaves_[leaf].eligible[node]) return "a node does not admit its pod";
        for (std::size_t r = 0; r < requests.size(); ++r) {
          std::int64_t& left = free[node * requests.size() + r];
          if (requests[r] > 0 && requests[r] > left) return "a node is overfull";
          left -= requests[r];
        }
      }
    }
    return "";
  }

  std::string_view CopyFault(const Copy& copy, const Placement& added, const Counts& pods) const {
    if (NodesOf(copy, added).none()) return "";
    if (!Met(copy, pods)) return "a copy is placed in part";
    if (topology_rules_ && BreaksRequired(copy, added)) return "`required` is broken";
    if (topology_rules_ && BreaksSpreadPods(copy, added)) return "`spreadPods` is broken";
    for (const std::vector<Copy>& copies : copy.children) {
      for (const Copy& child : copies) {
        if (NodesOf(child, added).none()) continue;
        if (!Met(copies, pods)) return "a group is placed in part";
        if (topology_rules_ && BreaksSpreadReplicas(child, copies, added)) {
          return "`spreadReplicas` is broken";
        }
        const std::string_view fault = CopyFault(child, added, pods);
        if (!fault.empty()) return fault;
      }
    }
    return "";
  }

  bool BreaksSpreadPods(const Copy& copy, const Placement& added) const {
    if (!copy.group->spread_pods) return false;
    const Partition& level = copy.levels[copy.spread_pods - 1];
    bool broken = false;
    ForPods(copy, added, [&](std::size_t node) {
      std::int64_t together = 0;
      const auto count = [&](std::size_t other) {
        if (level.domain[other] == level.domain[node]) ++together;
      };
      ForPods(copy, added, count);
      ForPods(copy, running_, count);
      if (!level.labelled[node] || together > copy.group->spread_pods->max) broken = true;
    });
    return broken;
  }

  // A copy may add pods to a domain where it has one already, however many copies are there.
  bool BreaksSpreadReplicas(const Copy& copy, const std::vector<Copy>& copies,
                            const Placement& added) const {
    if (!copy.group->spread_replicas) return false;
    const Partition& level = copy.levels[copy.spread_replicas - 1];
    bool broken = false;
    ForPods(copy, added, [&](std::size_t node) {
      const std::size_t domain = level.domain[node];
      const auto together = std::count_if(copies.begin(), copies.end(), [&](const Copy& other) {
        return (DomainsOf(other, added, level) | DomainsOf(other, running_, level)).test(domain);
      });
      const bool enters = !DomainsOf(copy, running_, level).test(domain);
      if (!level.labelled[node] || (enters && together > copy.group->spread_replicas->max)) {
        broken = true;
      }
    });
    return broken;
  }

  void AddCost(const Copy& copy, const Placement& added, std::vector<std::int64_t>& cost) const {
    for (std::size_t depth = 0; depth < copy.preferred; ++depth) {
      const Partition& level = copy.levels[depth];
      const Set used = DomainsOf(copy, added, level) | DomainsOf(copy, running_, level);
      if (used.count() < 2) continue;
      cost.resize(std::max(cost.size(), depth + 1));
      cost[depth] += static_cast<std::int64_t>(used.count()) - 1;
    }
    for (const std::vector<Copy>& copies : copy.children) {
      for (const Copy& child : copies) AddCost(child, added, cost);
    }
  }

  const Problem& problem_;
  std::vector<Topology> topologies_;
  std::map<const Topology*, std::vector<Partition>> divided_;  // the levels of those in use
  std::map<std::string, std::size_t> node_numbers_;
  std::vector<std::string> resources_{"pods"};  // those that the gang asks for
  std::vector<std::int64_t> free_;              // by node, then resource
  Copy root_;
  std::vector<LeafCopy> leaves_;
  Placement running_;                // the running members
  std::vector<const Pod*> holders_;  // all pods that take up room
  bool topology_rules_ = true;
};

}  // namespace gangfit::test
