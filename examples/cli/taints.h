// Taints and tolerations, as kubectl spells them and as Kubernetes matches them.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "gangfit/gang.h"
#include "gangfit/model.h"

namespace gangfit::cli {

inline constexpr std::array<std::pair<TaintEffect, std::string_view>, 3> kEffectNames = {
    {{TaintEffect::kNoSchedule, "NoSchedule"},
     {TaintEffect::kPreferNoSchedule, "PreferNoSchedule"},
     {TaintEffect::kNoExecute, "NoExecute"}}};

// Returns the taint as in "key=value:NoSchedule".
inline std::string SpellTaint(const Taint& taint) {
  std::string text = taint.key + (taint.value.empty() ? "" : "=") + taint.value + ":";
  for (const auto& [effect, name] : kEffectNames) {
    if (effect == taint.effect) text += name;
  }
  return text;
}

inline std::optional<TaintEffect> ParseEffect(std::string_view text) {
  for (const auto& [effect, name] : kEffectNames) {
    if (name == text) return effect;
  }
  return std::nullopt;
}

// Returns whether the resource is none of Kubernetes' own. A taint that has the name of such a
// resource as its key only keeps off the pods that do not request it.
inline bool IsExtendedResource(std::string_view name) {
  return name != "cpu" && name != "memory" && name != "pods" && name != "ephemeral-storage" &&
         !name.starts_with("hugepages-");
}

// Returns whether any leaf at or below `group` tolerates the taint.
inline bool AnyLeafTolerates(const Group& group, const Taint& taint) {
  const auto matches = [&](const Toleration& toleration) {
    return (toleration.key.empty() || toleration.key == taint.key) &&
           toleration.effect.value_or(taint.effect) == taint.effect &&
           (toleration.op == TolerationOperator::kExists || toleration.value == taint.value);
  };
  return std::any_of(group.tolerations.begin(), group.tolerations.end(), matches) ||
         std::any_of(group.groups.begin(), group.groups.end(),
                     [&](const Group& child) { return AnyLeafTolerates(child, taint); });
}

}  // namespace gangfit::cli
