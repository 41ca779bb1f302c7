#include "gangfit/detail/state/node_filter.h"

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "gangfit/detail/devices/claims/requests.h"

namespace gangfit::detail {

namespace {

// REQUIRES: the requirement's values are sorted.
bool MeetsRequirement(const LabelRequirement& requirement, std::optional<std::string_view> value) {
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

// Returns nothing if there are no terms, or one is met. Otherwise returns the key at which they all
// fail, which is empty if they differ in that.
std::optional<std::string_view> UnmetAffinityKey(const std::vector<AffinityTerm>& terms,
                                                 const PackedLabels& labels) {
  std::optional<std::string_view> common;
  for (const AffinityTerm& term : terms) {
    const auto unmet = std::find_if_not(term.begin(), term.end(), [&](const auto& requirement) {
      return MeetsRequirement(requirement, labels.Find(requirement.key));
    });
    if (!term.empty() && unmet == term.end()) return std::nullopt;
    const std::string_view key = term.empty() ? std::string_view() : unmet->key;
    common = common.value_or(key) == key ? key : "";
  }
  return common;
}

bool Tolerates(const Toleration& toleration, const Taint& taint) {
  return (!toleration.effect || *toleration.effect == taint.effect) &&
         (toleration.key.empty() || toleration.key == taint.key) &&
         (toleration.op == TolerationOperator::kExists || toleration.value == taint.value);
}

}  // namespace

bool MeetsSelector(const AffinityTerm& selector, const Labels& attributes) {
  return std::all_of(selector.begin(), selector.end(), [&](const LabelRequirement& requirement) {
    const auto found = attributes.find(requirement.key);
    return MeetsRequirement(requirement, found == attributes.end()
                                             ? std::nullopt
                                             : std::optional<std::string_view>(found->second));
  });
}

bool ToleratesAll(absl::Span<const Toleration> tolerations, absl::Span<const Taint> taints) {
  return std::all_of(taints.begin(), taints.end(), [&](const Taint& taint) {
    return taint.effect == TaintEffect::kPreferNoSchedule ||
           std::any_of(tolerations.begin(), tolerations.end(),
                       [&](const Toleration& each) { return Tolerates(each, taint); });
  });
}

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

std::optional<Rejection> RejectionOf(const NodeFilter& filter, const NodeRecord& node) {
  if (!filter.pools.empty() &&
      std::find(filter.pools.begin(), filter.pools.end(), node.Pool()) == filter.pools.end())
    return Rejection{Cause::kOtherPool};
  if (node.unschedulable && !filter.overlooks_maintenance) return Rejection{Cause::kUnschedulable};
  for (const auto& [key, value] : filter.selector) {
    if (node.labels.Find(key) != value) return Rejection{Cause::kNodeSelector, key};
  }
  if (const std::optional<std::string_view> key = UnmetAffinityKey(filter.affinity, node.labels))
    return Rejection{Cause::kNodeAffinity, *key};
  for (const Taint& taint : node.taints) {
    if (filter.overlooks_maintenance && IsMaintenance(taint)) continue;
    if (taint.effect != TaintEffect::kPreferNoSchedule &&
        std::none_of(filter.tolerations.begin(), filter.tolerations.end(),
                     [&](const Toleration& toleration) { return Tolerates(toleration, taint); })) {
      return Rejection{Cause::kTaint, taint.key};
    }
  }
  for (const std::string& key : filter.level_keys) {
    if (node.labels.Find(key).value_or("").empty())
      return Rejection{Cause::kMissingLevelLabel, key};
  }
  return std::nullopt;
}

}  // namespace gangfit::detail
