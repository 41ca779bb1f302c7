#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "gangfit/detail/base/group_path.h"
#include "gangfit/detail/state/state.h"
#include "gangfit/gang.h"

namespace gangfit::detail {

// One level of one topology, such as the racks of the network. It has no tree if the cluster no
// longer has that level.
struct TopologyLevel {
  const DomainTree* tree = nullptr;
  Tier tier = 0;
  bool operator==(const TopologyLevel&) const = default;

  // Returns the level of that name or key in the topology that the group at `stem` uses.
  static TopologyLevel Of(const State& state, const Group& root, std::string_view stem,
                          const std::string& level) {
    std::string_view topology = root.topology;
    const Group* at = &root;
    GangPaths(root).Follow(stem, [&](std::size_t child, std::size_t /*copy*/) {
      at = &at->groups[child];
      if (!at->topology.empty()) topology = at->topology;
    });
    for (const DomainTree& each : state.trees()) {
      if (!topology.empty() && each.topology().name != topology) continue;
      const auto found = each.FindLevel(level);
      return found ? TopologyLevel{&each, each.TierOfLevel(*found)} : TopologyLevel();
    }
    return {};
  }

  // The methods below need a tree.
  [[nodiscard]] Domain DomainOf(Slot node) const { return tree->Ancestor(Domain(node), tier); }

  // Returns a domain's name for a message, as in "b0/r1".
  [[nodiscard]] std::string NameOf(const State& state, Domain domain) const {
    return domain.is_node() ? state.nodes()[domain.slot()]->name : tree->Path(domain);
  }

  // Returns the domains of this level, in tree order.
  [[nodiscard]] std::vector<Domain> Domains() const { return Under(Domain::Root(), tier); }

  // Appends the names of the domain's nodes.
  void ListNodes(const State& state, Domain domain, std::vector<std::string>& names) const {
    for (const Domain node : Under(domain, tree->node_tier()))
      names.push_back(state.nodes()[node.slot()]->name);
  }

 private:
  [[nodiscard]] std::vector<Domain> Under(Domain scope, Tier below) const {
    std::vector<Domain> domains;
    tree->ForEach(
        scope, below, [](Domain) { return true; },
        [&](Domain domain) {
          domains.push_back(domain);
          return true;
        });
    return domains;
  }
};

}  // namespace gangfit::detail
