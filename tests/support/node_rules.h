// The reference model, part 1: what a node's labels and taints mean. The model shares no code with
// the library, so that each can catch the other out.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "gangfit/changes.h"
#include "gangfit/gang.h"
#include "gangfit/model.h"

namespace gangfit::test {

template <typename T>
bool Has(const std::vector<T>& items, const T& item) {
  return std::find(items.begin(), items.end(), item) != items.end();
}

inline std::optional<std::int64_t> Integer(const std::string& text) {
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

inline bool Holds(const LabelRequirement& rule, const Labels& labels) {
  const auto label = labels.find(rule.key);
  if (label == labels.end()) {
    return rule.op == LabelOperator::kNotIn || rule.op == LabelOperator::kDoesNotExist;
  }
  const std::optional<std::int64_t> number = Integer(label->second);
  switch (rule.op) {
    case LabelOperator::kIn:
      return Has(rule.values, label->second);
    case LabelOperator::kNotIn:
      return !Has(rule.values, label->second);
    case LabelOperator::kExists:
      return true;
    case LabelOperator::kDoesNotExist:
      return false;
    case LabelOperator::kGt:
      return number && number > Integer(rule.values.at(0));
    case LabelOperator::kLt:
      return number && number < Integer(rule.values.at(0));
  }
  return false;
}

inline bool Holds(const AffinityTerm& term, const Labels& labels) {
  for (const LabelRequirement& rule : term) {
    if (!Holds(rule, labels)) return false;
  }
  return !term.empty();
}

inline bool Bars(const Taint& taint, const std::vector<Toleration>& tolerations) {
  for (const Toleration& toleration : tolerations) {
    if ((toleration.key.empty() || toleration.key == taint.key) &&
        (toleration.op == TolerationOperator::kExists || toleration.value == taint.value) &&
        toleration.effect.value_or(taint.effect) == taint.effect) {
      return false;
    }
  }
  return taint.effect != TaintEffect::kPreferNoSchedule;
}

// Whether the node's cordon, labels and taints let the leaf's pods in.
inline bool Admits(const Node& node, const Group& leaf) {
  if (node.unschedulable) return false;
  for (const auto& [key, value] : leaf.node_selector) {
    if (!Holds(LabelRequirement{key, LabelOperator::kIn, {value}}, node.labels)) return false;
  }
  for (const Taint& taint : node.taints) {
    if (Bars(taint, leaf.tolerations)) return false;
  }
  for (const AffinityTerm& term : leaf.node_affinity) {
    if (Holds(term, node.labels)) return true;
  }
  return leaf.node_affinity.empty();
}

// `leaf` is a path without copy numbers.
inline bool Masked(const Node& node, const std::string& leaf, const std::vector<NodeMask>& masks) {
  for (const NodeMask& mask : masks) {
    const bool binds = mask.group.empty() || (leaf + "/").starts_with(mask.group + "/");
    if (binds && (Has(mask.deny, node.name) || (mask.allow && !Has(*mask.allow, node.name)))) {
      return true;
    }
  }
  return false;
}

inline std::size_t Depth(const Topology& topology, const std::string& level) {
  for (std::size_t depth = 0; depth < topology.levels.size(); ++depth) {
    if (topology.levels[depth].name == level || topology.levels[depth].key == level) return depth;
  }
  throw std::invalid_argument("no level " + level);
}

// Empty if the node has none.
inline std::string LevelLabel(const Node& node, const Level& level) {
  if (level.key == kHostnameKey) return node.name;
  return node.labels.contains(level.key) ? node.labels.at(level.key) : "";
}

// The node's labels down to `depth`, and on until it has one.
inline std::vector<std::string> DomainPath(const Node& node, const Topology& topology,
                                           std::size_t depth) {
  std::vector<std::string> path;
  for (const Level& level : topology.levels) {
    path.push_back(LevelLabel(node, level));
    if (path.size() > depth && !path.back().empty()) return path;
  }
  path.push_back(node.name);
  return path;
}

// The topologies in force in a cluster that holds just this.
inline std::vector<Topology> TopologiesOf(const Changes& contents) {
  if (contents.topologies && !contents.topologies->empty()) return *contents.topologies;
  return {{"", {{"host", std::string(kHostnameKey)}}}};
}

}  // namespace gangfit::test
