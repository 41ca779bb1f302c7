// What is kept of each Pod's metadata, and the selectors that are matched against it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gangfit/document.h"
#include "gangfit/gang.h"
#include "gangfit/model.h"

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

// With no requirement it selects everything.
inline AffinityTerm ReadSelector(const Field& selector) {
  selector.AllowOnly({"matchLabels", "matchExpressions"});
  AffinityTerm term = selector["matchExpressions"].AsRequirements();
  for (const auto& [key, value] : selector["matchLabels"].AsLabels())
    term.push_back({.key = key, .op = LabelOperator::kIn, .values = {value}});
  return term;
}

// "namespace/name", or the bare name in the default namespace.
inline std::string Qualified(std::string_view name_space, std::string_view name) {
  return name_space == "default" ? std::string(name)
                                 : std::string(name_space).append("/").append(name);
}

}  // namespace gangfit::manifests
