#include "lib/manifests/fields/notices.h"

#include <algorithm>
#include <initializer_list>
#include <string>
#include <string_view>

#include "gangfit/detail/base/format.h"
#include "lib/scenario/document.h"

namespace gangfit::manifests {

Notice Notice::Of(const Field& field, const std::string& rule) {
  return {rule, field.Describe(rule + " is not honoured")};
}

void IgnorePlacementAnnotations(const Field& annotations, IgnoredRules& ignored, bool reads_kueue) {
  for (const Field& annotation : annotations.Members()) {
    const std::string_view key = annotation.key();
    const bool on_devices =
        key == "gpu-fraction" || key == "gpu-memory" || key == "grove.io/mnnvl-group";
    const bool on_topology = AsksForTopology(key) && !(reads_kueue && key.starts_with("kueue."));
    if (!on_devices && !on_topology) continue;
    if (const std::string value = annotation.Text(); value.empty() || value == "none") continue;
    ignored.push_back({annotation, detail::Format("annotation {}", key)});
  }
}

void IgnoreUnknownKeys(const Field& map, std::initializer_list<std::string_view> known,
                       IgnoredRules& ignored) {
  for (const Field& member : map.Members()) {
    if (std::find(known.begin(), known.end(), member.key()) != known.end()) continue;
    ignored.push_back({member, detail::Format("unknown field {}", member.key())});
  }
}

}  // namespace gangfit::manifests
