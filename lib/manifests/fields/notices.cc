#include "lib/manifests/fields/notices.h"

#include <algorithm>
#include <initializer_list>
#include <string>
#include <string_view>

#include "absl/strings/match.h"
#include "gangfit/detail/base/format.h"
#include "lib/scenario/document.h"

namespace gangfit::manifests {

Notice Notice::Of(const IgnoredRule& ignored) {
  return {ignored.rule, ignored.field.Describe(ignored.rule + " is not honoured"), ignored.effect};
}

std::string Missing(std::string_view kind, std::string_view name, std::string_view plural) {
  return detail::Format("{} {} (not in the input; add {})", kind, name, plural);
}

void IgnorePlacementAnnotations(const Field& annotations, IgnoredRules& ignored,
                                const std::set<std::string, std::less<>>& honoured) {
  for (const Field& annotation : annotations.Members()) {
    const std::string_view key = annotation.key();
    const auto mentions = [&](const char* word) {
      return absl::StrContains(std::string(key), word);
    };
    const bool is_a_schedulers =
        key.starts_with("kai.scheduler/") || key.starts_with("kueue.x-k8s.io/") ||
        key.starts_with("gang.scheduling.koordinator.sh/") ||
        key.starts_with("volcano.sh/network-") || key.starts_with("volcano.sh/numa-");
    const bool asks = (is_a_schedulers && mentions("topology") && !mentions("unconstrained")) ||
                      key == "grove.io/mnnvl-group";
    if (!asks || honoured.contains(key)) continue;
    if (const std::string value = annotation.Text(); value.empty() || value == "none") continue;
    // The name of a topology asks for nothing without one of its levels.
    const bool is_soft = mentions("preferred") || key.ends_with("/topology");
    ignored.push_back({annotation, detail::Format("annotation {}", key),
                       is_soft ? Effect::kNone : Effect::kMayBar});
  }
}

IgnoredRule UnknownField(const Field& field) {
  return {field, detail::Format("unknown field {}", field.key())};
}

void IgnoreUnknownKeys(const Field& map, std::initializer_list<std::string_view> known,
                       IgnoredRules& ignored) {
  for (const Field& member : map.Members()) {
    if (std::find(known.begin(), known.end(), member.key()) == known.end())
      ignored.push_back(UnknownField(member));
  }
}

}  // namespace gangfit::manifests
