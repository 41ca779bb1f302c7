// Volcano's HyperNodes as a topology, and `networkTopology` as rules on it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "gangfit/detail/base/format.h"
#include "gangfit/gang.h"
#include "gangfit/model.h"
#include "gangfit/origin.h"
#include "lib/manifests/common/blueprint.h"
#include "lib/manifests/common/collection.h"
#include "lib/manifests/common/object.h"
#include "lib/manifests/common/topologies.h"
#include "lib/manifests/common/workloads.h"
#include "lib/manifests/fields/pod_labels.h"
#include "lib/manifests/fields/selectors.h"
#include "lib/scenario/document.h"
#include "re2/re2.h"

namespace gangfit::manifests {

// The tree of all HyperNodes. Building it costs by the nodes for each member that has a pattern or
// a label selector, and by one look-up for each exact name.
class HyperNodes {
 public:
  void Add(const Object& object, const Value& value) { objects_.Add(object, value); }

  // Adds a topology with a level for each tier, and gives each node a label for each tier with the
  // name of its HyperNode there.
  absl::Status AddTopology(Collection& out) {
    if (objects_.empty()) return absl::OkStatus();
    for (std::size_t i = 0; i < out.nodes.values.size(); ++i) {
      positions_[out.nodes.values[i].name] = i;
      labels_.emplace_back(out.nodes.values[i].labels);
    }
    owners_.resize(labels_.size());
    absl::Status status = objects_.ForEach(
        [&](const Object& object, const Field& root) { DeclareTier(object, root); });
    for (const bool nodes : {false, true}) {
      if (status.ok())
        status = objects_.ForEach(
            [&](const Object& object, const Field& root) { AddMembers(object, root, nodes, out); });
    }
    if (status.ok()) LabelNodes(out);
    return status;
  }

  // Returns the level of a `networkTopology`. A hard rule with no limit, or with one above
  // the highest tier, is no rule.
  [[nodiscard]] Levels LevelsOf(const Field& rule, IgnoredRules& ignored) const {
    if (!rule) return {};
    rule.AllowOnly({"mode", "highestTierAllowed", "highestTierName"});
    const std::string mode = rule["mode"].Text();
    const Field number = rule["highestTierAllowed"];
    const Field name = rule["highestTierName"];
    if (!mode.empty() && mode != "hard" && mode != "soft")
      rule["mode"].Refuse(R"("{}" is neither hard nor soft)", mode);
    if (number && !name.TextView().empty()) name.Refuse("cannot be set beside highestTierAllowed");
    if (mode != "soft" && !number && name.TextView().empty()) return {};
    if (tiers_.empty()) {
      rule.Refuse(
          "the input has no HyperNode; add `kubectl get hypernodes -o yaml`, or give --levels");
      return {};
    }
    Levels levels{topology_};
    if (mode == "soft") {
      levels.preferred = tiers_.begin()->second.name;
    } else if (number) {
      const auto above = tiers_.upper_bound(number.Integer().value_or(0));
      if (above == tiers_.begin()) {
        number.Refuse("is below the lowest tier, {}, so it can never be met", above->first);
      } else if (number.Integer() <= tiers_.rbegin()->first) {
        levels.required = std::prev(above)->second.name;
      }
    } else {
      for (const auto& [tier, level] : tiers_) {
        if (level.name == name.Text() || level.key == name.Text()) levels.required = level.name;
      }
      if (levels.required.empty())
        ignored.push_back({name, detail::Format("the unknown tier name {}", name.Text())});
    }
    return levels;
  }

  // With no HyperNode in the input, takes the tiers from the stand-in topology, whose narrowest
  // level above the node is tier 1.
  void TakeStandIn(const Collection& out) {
    const Topology* const topology = FindStandIn(out);
    if (topology == nullptr || !objects_.empty()) return;
    topology_ = topology->name;
    for (auto level = topology->levels.rbegin(); level != topology->levels.rend(); ++level) {
      if (level->key != kHostnameKey) tiers_.emplace(std::ssize(tiers_) + 1, *level);
    }
  }

  [[nodiscard]] bool empty() const { return tiers_.empty(); }

 private:
  struct HyperNode {
    std::string name;
    std::int64_t tier = 0;
    const HyperNode* parent = nullptr;

    [[nodiscard]] bool IsUnder(const HyperNode* other) const {
      return this == other || (parent != nullptr && parent->IsUnder(other));
    }
  };

  void DeclareTier(const Object& object, const Field& root) {
    const std::int64_t tier = root["spec"]["tier"].Required().Integer().value_or(0);
    if (!all_.try_emplace(object.name, HyperNode{object.name, tier}).second)
      root.Refuse("is defined twice");
    if (all_.size() == 1) origin_ = root.origin();
    Level& level =
        tiers_.try_emplace(tier, Level{"", detail::Format("gangfit.github.io/tier-{}", tier)})
            .first->second;
    const Field name = root["spec"]["tierName"];
    if (name.TextView().empty() || name.TextView() == level.name) return;
    if (!level.name.empty()) name.Refuse(R"(tier {} is also named "{}")", tier, level.name);
    if (!tier_names_.insert(name.Text()).second)
      name.Refuse(R"("{}" also names another tier)", name.Text());
    level.name = name.Text();
  }

  void AddMembers(const Object& object, const Field& root, bool nodes, const Collection& out) {
    const HyperNode& own = all_.at(object.name);
    for (const Field& member : root["spec"]["members"].Items()) {
      const std::string type = member["type"].Required().Text();
      const Field selector = member["selector"].Required();
      if (type != "Node" && type != "HyperNode")
        member["type"].Refuse(R"("{}" is neither Node nor HyperNode)", type);
      selector.AllowOnly({"exactMatch", "regexMatch", "labelMatch"});
      if (selector.Members().size() != 1)
        selector.Refuse("needs exactly one of exactMatch, regexMatch and labelMatch");
      if (type == "HyperNode" && !nodes) AddChild(own, selector["exactMatch"]["name"]);
      if (type != "Node" || !nodes) continue;
      for (const std::size_t node : Select(selector, out)) AddNode(own, node, selector, out);
    }
  }

  // As in Volcano, a HyperNode is selected only by its name, and one that does not exist is passed
  // over.
  void AddChild(const HyperNode& own, const Field& name) {
    const auto found = all_.find(name.Text());
    if (found == all_.end()) return;
    HyperNode& child = found->second;
    if (child.tier >= own.tier) {
      name.Refuse(R"("{}" is of tier {}, which is not below {})", child.name, child.tier, own.tier);
    } else if (child.parent != nullptr && child.parent != &own) {
      name.Refuse(R"("{}" is also a member of "{}")", child.name, child.parent->name);
    } else {
      child.parent = &own;
    }
  }

  [[nodiscard]] std::vector<std::size_t> Select(const Field& selector,
                                                const Collection& out) const {
    if (const Field exact = selector["exactMatch"]) {
      const auto found = positions_.find(exact["name"].Required().Text());
      return found == positions_.end() ? std::vector<std::size_t>() : std::vector{found->second};
    }
    const Field pattern = selector["regexMatch"]["pattern"];
    const RE2 regex(pattern.Text(), RE2::Quiet);
    if (!regex.ok()) pattern.Refuse("is not a regular expression: " + regex.error());
    const AffinityTerm term = ReadSelector(selector["labelMatch"]);
    std::vector<std::size_t> nodes;
    for (std::size_t i = 0; i < labels_.size(); ++i) {
      if (pattern ? regex.ok() && RE2::PartialMatch(out.nodes.values[i].name, regex)
                  : !term.empty() && labels_[i].Matches(term))
        nodes.push_back(i);
    }
    return nodes;
  }

  // Records that `own` lists the node. Of nested HyperNodes that do, the lowest owns it.
  void AddNode(const HyperNode& own, std::size_t node, const Field& selector,
               const Collection& out) {
    const HyperNode*& owner = owners_[node];
    if (owner == nullptr || own.IsUnder(owner)) {
      owner = &own;
    } else if (!owner->IsUnder(&own)) {
      selector.Refuse(R"(the node "{}" is also a member of "{}")", out.nodes.values[node].name,
                      owner->name);
    }
  }

  void LabelNodes(Collection& out) {
    Topology topology{"hypernodes"};
    for (auto tier = tiers_.rbegin(); tier != tiers_.rend(); ++tier) {
      if (tier->second.name.empty()) tier->second.name = detail::Format("tier-{}", tier->first);
      topology.levels.push_back(tier->second);
    }
    topology.levels.push_back({tier_names_.contains("host") ? std::string(kHostnameKey) : "host",
                               std::string(kHostnameKey)});
    topology_ = topology.name;
    out.topologies.Add(std::move(topology), origin_);
    for (std::size_t i = 0; i < owners_.size(); ++i) {
      const HyperNode* at = owners_[i];
      for (auto tier = at == nullptr ? tiers_.end() : tiers_.find(at->tier); tier != tiers_.end();
           ++tier) {
        if (at->parent != nullptr && at->parent->tier == tier->first) at = at->parent;
        out.nodes.values[i].labels[tier->second.key] = at->name;
      }
    }
  }

  DeferredObjects objects_;
  Origin origin_;
  std::string topology_;
  std::map<std::int64_t, Level> tiers_;
  std::set<std::string> tier_names_;
  std::map<std::string, HyperNode> all_;

  // These have an entry for each node of the collection.
  std::unordered_map<std::string, std::size_t> positions_;
  std::vector<PodLabels> labels_;
  std::vector<const HyperNode*> owners_;
};

}  // namespace gangfit::manifests
