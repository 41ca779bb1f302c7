#include "lib/manifests/fields/pod_labels.h"

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>

#include "gangfit/gang.h"
#include "gangfit/model.h"

namespace gangfit::manifests {

std::string Qualified(std::string_view name_space, std::string_view name) {
  return name_space == "default" ? std::string(name)
                                 : std::string(name_space).append("/").append(name);
}

PodLabels::PodLabels(const Labels& labels) {
  for (const auto& [key, value] : labels) Add(key, value);
}

void PodLabels::Add(std::string_view key, std::string_view value) {
  const auto whole = [](std::string_view text) { return text.substr(0, text.find('\0')); };
  packed_.append(whole(key)).append(1, '\0').append(whole(value)).append(1, '\0');
}

std::optional<std::string_view> PodLabels::Find(std::string_view wanted) const {
  std::optional<std::string_view> found;
  ForEach([&](std::string_view key, std::string_view value) {
    if (!found && key == wanted) found = value;
  });
  return found;
}

std::string PodLabels::Text(std::string_view key) const {
  return std::string(Find(key).value_or(""));
}

bool PodLabels::Matches(const AffinityTerm& selector) const {
  return std::all_of(selector.begin(), selector.end(), [&](const LabelRequirement& rule) {
    const std::optional<std::string_view> value = Find(rule.key);
    const bool is_listed =
        value && std::find(rule.values.begin(), rule.values.end(), *value) != rule.values.end();
    if (rule.op == LabelOperator::kIn) return is_listed || value == kVaries;
    if (rule.op == LabelOperator::kNotIn) return !is_listed;
    return value.has_value() == (rule.op != LabelOperator::kDoesNotExist);
  });
}

}  // namespace gangfit::manifests
