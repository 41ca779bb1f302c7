// Builds the pod that `capacity --pod` asks about, from the entries of its flags. Each function
// returns whether the entry is well formed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "examples/cli/taints.h"
#include "gangfit/gang.h"
#include "gangfit/quantity.h"

namespace gangfit::cli {

// Returns whether the text has none of the signs that kubectl's selectors and taints are built
// with.
inline bool IsPlainWord(std::string_view text) {
  return text.find_first_of("=!<>():* \t") == std::string_view::npos;
}

// Takes "resource=amount". Nodes with an accelerator mostly have a taint of its name, and clusters
// add the toleration to pods that request it, so this does too.
inline bool AddRequest(const std::string& entry, Group& pod) {
  const std::size_t equals = entry.find('=');
  if (equals == std::string::npos || equals == 0) return false;
  const std::string name = entry.substr(0, equals);
  const absl::StatusOr<std::int64_t> amount =
      ParseQuantity(name, entry.substr(equals + 1), Rounding::kUp);
  if (!amount.ok() || !pod.requests.emplace(name, *amount).second) return false;
  if (*amount > 0 && IsExtendedResource(name))
    pod.tolerations.push_back({.key = name, .op = TolerationOperator::kExists});
  return true;
}

// Takes "key=value", "key==value", "key!=value", "key" or "!key", as `kubectl --selector` does.
inline bool AddSelector(const std::string& entry, Group& pod) {
  LabelRequirement requirement{.key = entry, .op = LabelOperator::kExists};
  if (const std::size_t sign = entry.find_first_of("!="); entry.starts_with('!')) {
    requirement = {entry.substr(1), LabelOperator::kDoesNotExist};
  } else if (sign != std::string::npos) {
    const bool is_negated = entry.compare(sign, 2, "!=") == 0;
    if (entry[sign] == '!' && !is_negated) return false;
    const std::size_t length = is_negated || entry.compare(sign, 2, "==") == 0 ? 2 : 1;
    requirement = {entry.substr(0, sign),
                   is_negated ? LabelOperator::kNotIn : LabelOperator::kIn,
                   {entry.substr(sign + length)}};
    if (!IsPlainWord(requirement.values.front())) return false;
  }
  if (requirement.key.empty() || !IsPlainWord(requirement.key)) return false;
  pod.node_affinity.resize(1);
  pod.node_affinity.front().push_back(std::move(requirement));
  return true;
}

// Takes "key[=value][:effect]", as `kubectl taint` does. A part that is left out matches anything.
inline bool AddToleration(const std::string& text, Group& pod) {
  std::string entry = text;
  Toleration toleration{.op = TolerationOperator::kExists};
  if (const std::size_t colon = entry.find(':'); colon != std::string::npos) {
    toleration.effect = ParseEffect(entry.substr(colon + 1));
    if (!toleration.effect) return false;
    entry.resize(colon);
  }
  const std::size_t equals = entry.find('=');
  toleration.key = entry.substr(0, equals);
  if (equals != std::string::npos) {
    toleration.op = TolerationOperator::kEqual;
    toleration.value = entry.substr(equals + 1);
  }
  if (toleration.key.empty() || !IsPlainWord(toleration.key + toleration.value)) return false;
  pod.tolerations.push_back(std::move(toleration));
  return true;
}

}  // namespace gangfit::cli
