// What the writers of scenarios and of results share.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/time/time.h"
#include "gangfit/detail/base/format.h"
#include "gangfit/scenario.h"
#include "lib/scenario/encode.h"
#include "lib/scenario/spelling.h"

namespace gangfit::writing {

using encoding::Encode;
using encoding::Json;
using encoding::JsonText;

inline Json Encode(const std::string& text) { return text; }
inline Json Encode(const Labels& labels) { return labels; }
inline Json Encode(const std::map<std::string, double>& numbers) { return numbers; }

inline Json Encode(const Resources& resources) {
  Json map = Json::Map();
  for (const auto& [name, amount] : resources) {
    if (name != spelling::kMilliResource) {
      map[name] = amount;
    } else if (amount % 1000 == 0) {
      map[name] = amount / 1000;
    } else {
      map[name] = detail::Format("{}m", amount);
    }
  }
  return map;
}

inline Json Encode(absl::Time time) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%E*SZ", time, absl::UTCTimeZone());
}

inline Json Encode(const Hold& hold) {
  Json map = {{"gang", hold.gang},
              {"priority", hold.priority},
              {"nodes", hold.nodes},
              {"until", Encode(hold.until)}};
  if (hold.closed) map["closed"] = true;
  return map;
}

inline Json Encode(const DeviceLink& link) {
  return {{"a", link.a}, {"b", link.b}, {"score", link.score}};
}

inline void PutDeviceRule(Json& map, const char* key, DeviceRule rule) {
  if (rule != DeviceRule::kNone) map[key] = spelling::Of(rule, spelling::kDeviceRules);
}

// The templates below see only what is declared before them. These are in writer.cc,
Json Encode(const Level& level);
Json Encode(const Taint& taint);
Json Encode(const Toleration& toleration);
Json Encode(const LabelRequirement& requirement);
Json Encode(const Group& group);
Json Encode(const NodeMask& mask);
Json Encode(const Fallback& fallback);
Json Encode(const Candidate& candidate);
// and these in result_writer.cc.
Json Encode(const PlacedPod& pod);
Json Encode(const Eviction& eviction);
Json Encode(const QueueUsage& usage);
Json Encode(const PoolPlan& plan);
Json Encode(const RuledOut& ruled_out);
Json Encode(const NearMiss& miss);
Json Encode(const Remedy& remedy);
Json Encode(const LevelCapacity& level);
Json Encode(const LeafCapacity& leaf);
Json Encode(const ProviderStatus& status);
Json Encode(const Allocation& allocation);
Json Encode(const DevicePolicy::Requirement& requirement);

template <typename T>
Json Encode(const std::vector<T>& items) {
  Json list = Json::List();
  for (const T& item : items) list.push_back(Encode(item));
  return list;
}

template <typename T>
void PutUnlessEmpty(Json& map, const char* key, const T& value) {
  if (!value.empty()) map[key] = Encode(value);
}

// One entry a line: a dump of a large cluster stays small, and grep and diff work on it.
template <typename T, typename EncodeOne>
void AppendSection(std::string& out, std::string_view key, const std::vector<T>& entries,
                   const EncodeOne& encode) {
  out.append(",\n \"").append(key).append("\": [");
  for (const T& entry : entries) {
    out.append(&entry == entries.data() ? "\n  " : ",\n  ").append(JsonText(encode(entry)));
  }
  out.append("\n ]");
}

}  // namespace gangfit::writing
