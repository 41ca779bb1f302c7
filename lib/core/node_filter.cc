#include "gangfit/detail/state/node_filter.h"

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>

namespace gangfit::detail {

namespace {

bool MeetsRequirement(const LabelRequirement& requirement, const PackedLabels& labels) {
  const std::optional<std::string_view> value = labels.Find(requirement.key);
  const auto& values = requirement.values;
  switch (requirement.op) {
    case LabelOperator::kIn:
    case LabelOperator::kNotIn: {
      const bool listed = value && std::binary_search(values.begin(), values.end(), *value);
      return listed == (requirement.op == LabelOperator::kIn);
    }
    case LabelOperator::kExists:
      return value.has_value();
    case LabelOperator::kDoesNotExist:
      return !value.has_value();
    case LabelOperator::kGt:
    case LabelOperator::kLt: {
      const std::optional<std::int64_t> have = ParseInteger(value.value_or(""));
      const std::optional<std::int64_t> bound = ParseInteger(values.front());
      if (!have || !bound) return false;
      return requirement.op == LabelOperator::kGt ? *have > *bound : *have < *bound;
    }
  }
  return false;
}

bool Tolerates(const Toleration& toleration, const Taint& taint) {
  return (!toleration.effect || *toleration.effect == taint.effect) &&
         (toleration.key.empty() || toleration.key == taint.key) &&
         (toleration.op == TolerationOperator::kExists || toleration.value == taint.value);
}

}  // namespace

bool IsMaintenance(const Taint& taint) {
  return taint.key == "node.kubernetes.io/unschedulable" ||
         taint.key == "node.kubernetes.io/not-ready" ||
         taint.key == "node.kubernetes.io/unreachable";
}

NodeFilter NodeFilter::Of(const Group& leaf) {
  NodeFilter filter{leaf.node_selector, leaf.node_affinity, leaf.tolerations, {}};
  for (AffinityTerm& term : filter.affinity) {
    for (LabelRequirement& each : term) std::sort(each.values.begin(), each.values.end());
  }
  return filter;
}

NodeFilter NodeFilter::Widest(const NodeFilter& one) {
  return {.tolerations = {{.op = TolerationOperator::kExists}},
          .overlooks_maintenance = one.overlooks_maintenance};
}

std::optional<std::int64_t> ParseInteger(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

std::optional<Cause> RejectionCause(const NodeFilter& filter, const NodeRecord& node) {
  if (!filter.pools.empty() &&
      std::find(filter.pools.begin(), filter.pools.end(), node.Pool()) == filter.pools.end())
    return Cause::kOtherPool;
  if (node.unschedulable && !filter.overlooks_maintenance) return Cause::kUnschedulable;
  for (const auto& [key, value] : filter.selector) {
    if (node.labels.Find(key) != value) return Cause::kNodeSelector;
  }
  const auto meets_term = [&](const AffinityTerm& term) {
    return !term.empty() && std::all_of(term.begin(), term.end(), [&](const auto& requirement) {
      return MeetsRequirement(requirement, node.labels);
    });
  };
  if (!filter.affinity.empty() &&
      std::none_of(filter.affinity.begin(), filter.affinity.end(), meets_term)) {
    return Cause::kNodeAffinity;
  }
  for (const Taint& taint : node.taints) {
    if (filter.overlooks_maintenance && IsMaintenance(taint)) continue;
    if (taint.effect != TaintEffect::kPreferNoSchedule &&
        std::none_of(filter.tolerations.begin(), filter.tolerations.end(),
                     [&](const Toleration& toleration) { return Tolerates(toleration, taint); })) {
      return Cause::kTaint;
    }
  }
  for (const std::string& key : filter.level_keys) {
    if (node.labels.Find(key).value_or("").empty()) return Cause::kMissingLevelLabel;
  }
  return std::nullopt;
}

}  // namespace gangfit::detail
