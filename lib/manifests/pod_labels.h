// What is kept of each Pod's metadata, and the selectors that are matched against it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "gangfit/detail/base/format.h"
#include "gangfit/gang.h"
#include "gangfit/model.h"
#include "lib/scenario/document.h"
#include "lib/scenario/spelling.h"

namespace gangfit::manifests {

// A pod's other facts stand among its labels, under keys that no label can have.
inline constexpr std::string_view kNamespaceKey = "@namespace";
inline constexpr std::string_view kVolcanoGroupKey = "@scheduling.k8s.io/group-name";
inline constexpr std::string_view kKaiGroupKey = "@pod-group-name";
inline constexpr std::string_view kAsksForTopologyKey =
    "@topology";                                           // by an annotation of KAI or Kueue
inline constexpr std::string_view kPortPrefix = "@port ";  // and then as in "80/TCP"
// The value of a label that differs among the pods of one leaf.
inline constexpr std::string_view kVaries = "@varies";

// In one string, as a dump has some for every pod.
class PodLabels {
 public:
  PodLabels() = default;
  explicit PodLabels(const Labels& labels) {
    for (const auto& [key, value] : labels) Add(key, value);
  }

  bool operator==(const PodLabels&) const = default;
  [[nodiscard]] const std::string& packed() const { return packed_; }

  // An earlier value of the key stays in force.
  void Add(std::string_view key, std::string_view value) {
    const auto whole = [](std::string_view text) { return text.substr(0, text.find('\0')); };
    packed_.append(whole(key)).append(1, '\0').append(whole(value)).append(1, '\0');
  }

  template <class Visit>
  void ForEach(const Visit& visit) const {
    for (const char* at = packed_.data(); at != packed_.data() + packed_.size();) {
      const std::string_view key(at);
      const std::string_view value(at + key.size() + 1);
      visit(key, value);
      at += key.size() + value.size() + 2;
    }
  }

  [[nodiscard]] std::optional<std::string_view> Find(std::string_view wanted) const {
    std::optional<std::string_view> found;
    ForEach([&](std::string_view key, std::string_view value) {
      if (!found && key == wanted) found = value;
    });
    return found;
  }

  [[nodiscard]] std::string Text(std::string_view key) const {
    return std::string(Find(key).value_or(""));
  }

  // A label that varies counts as a match.
  [[nodiscard]] bool Matches(const AffinityTerm& selector) const {
    return std::all_of(selector.begin(), selector.end(), [&](const LabelRequirement& rule) {
      const std::optional<std::string_view> value = Find(rule.key);
      const bool is_listed =
          value && std::find(rule.values.begin(), rule.values.end(), *value) != rule.values.end();
      if (rule.op == LabelOperator::kIn) return is_listed || value == kVaries;
      if (rule.op == LabelOperator::kNotIn) return !is_listed;
      return value.has_value() == (rule.op != LabelOperator::kDoesNotExist);
    });
  }

 private:
  std::string packed_;
};

struct HashOfLabels {
  std::size_t operator()(const PodLabels& labels) const {
    return std::hash<std::string>()(labels.packed());
  }
};

// Letters and digits, with any of `marks` between them.
inline bool IsWord(std::string_view text, std::string_view marks) {
  const auto is_plain = [](char c) { return absl::ascii_isalnum(static_cast<unsigned char>(c)); };
  return !text.empty() && is_plain(text.front()) && is_plain(text.back()) &&
         std::all_of(text.begin(), text.end(), [&](char c) {
           return is_plain(c) || marks.find(c) != std::string_view::npos;
         });
}

inline bool IsLabelValue(std::string_view text) {
  constexpr std::size_t kLongest = 63;
  return text.empty() || (text.size() <= kLongest && IsWord(text, "-_."));
}

// A name, after an optional DNS subdomain and a slash.
inline bool IsLabelKey(std::string_view key) {
  constexpr std::size_t kLongestPrefix = 253;
  if (const std::size_t slash = key.find('/'); slash != std::string_view::npos) {
    const std::string prefix(key.substr(0, slash));
    if (prefix.size() > kLongestPrefix || prefix != absl::AsciiStrToLower(prefix)) return false;
    const std::vector<std::string> parts = absl::StrSplit(prefix, '.');
    for (const std::string& part : parts) {
      if (!IsWord(part, "-")) return false;
    }
    key.remove_prefix(slash + 1);
  }
  return !key.empty() && IsLabelValue(key);
}

inline bool IsComparison(LabelOperator op) {
  return op == LabelOperator::kGt || op == LabelOperator::kLt;
}

// Refuses, at `where`, a key or a number of values that the API server takes in no selector.
inline void CheckRequirements(const AffinityTerm& term, const Field& where) {
  for (const auto& [key, op, values] : term) {
    std::string_view fault;
    if (!IsLabelKey(key)) {
      fault = "that is not a label key";
    } else if (op == LabelOperator::kIn || op == LabelOperator::kNotIn) {
      if (values.empty()) fault = "In and NotIn need values";
    } else if (IsComparison(op)) {
      if (values.size() != 1) fault = "Gt and Lt need one value";
    } else if (!values.empty()) {
      fault = "Exists and DoesNotExist take no values";
    }
    if (!fault.empty()) where.Refuse(detail::Format("on {}: {}", spelling::Quote(key), fault));
  }
}

// With no requirement it selects everything.
inline AffinityTerm ReadUncheckedSelector(const Field& selector) {
  selector.AllowOnly({"matchLabels", "matchExpressions"});
  AffinityTerm term = selector["matchExpressions"].AsRequirements();
  for (const auto& [key, value] : selector["matchLabels"].AsLabels())
    term.push_back({.key = key, .op = LabelOperator::kIn, .values = {value}});
  return term;
}

// Also refuses what Kubernetes does not take for a label selector.
inline AffinityTerm ReadSelector(const Field& selector) {
  AffinityTerm term = ReadUncheckedSelector(selector);
  for (const auto& [key, op, values] : term) {
    if (IsComparison(op))
      selector.Refuse(
          detail::Format("on {}: Gt and Lt are only for node affinity", spelling::Quote(key)));
    for (const std::string& value : values) {
      if (!IsLabelValue(value))
        selector.Refuse(detail::Format("on {}: {} is not a label value", spelling::Quote(key),
                                       spelling::Quote(value)));
    }
  }
  CheckRequirements(term, selector);
  return term;
}

// "namespace/name", or the bare name in the default namespace.
inline std::string Qualified(std::string_view name_space, std::string_view name) {
  return name_space == "default" ? std::string(name)
                                 : std::string(name_space).append("/").append(name);
}

}  // namespace gangfit::manifests
