// What the writers of scenarios and of results share.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/time/time.h"
#include "fmt/format.h"
#include "gangfit/scenario.h"
#include "lib/scenario/encode.h"
#include "lib/scenario/spelling.h"

namespace gangfit::writing {

using encoding::Encode;
using encoding::JsonText;
using encoding::OrderedJson;

inline OrderedJson Encode(const std::string& text) { return text; }
inline OrderedJson Encode(const Labels& labels) { return labels; }
inline OrderedJson Encode(const std::map<std::string, double>& numbers) { return numbers; }

inline OrderedJson Encode(const Resources& resources) {
  OrderedJson map = OrderedJson::object();
  for (const auto& [name, amount] : resources) {
    if (name != spelling::kMilliResource) {
      map[name] = amount;
    } else if (amount % 1000 == 0) {
      map[name] = amount / 1000;
    } else {
      map[name] = fmt::format("{}m", amount);
    }
  }
  return map;
}

inline OrderedJson Encode(absl::Time time) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%E*SZ", time, absl::UTCTimeZone());
}

inline OrderedJson Encode(const Hold& hold) {
  OrderedJson map = {{"gang", hold.gang},
                     {"priority", hold.priority},
                     {"nodes", hold.nodes},
                     {"until", Encode(hold.until)}};
  if (hold.closed) map["closed"] = true;
  return map;
}

inline OrderedJson Encode(const DeviceLink& link) {
  return {{"a", link.a}, {"b", link.b}, {"score", link.score}};
}

inline void PutDeviceRule(OrderedJson& map, const char* key, DeviceRule rule) {
  if (rule != DeviceRule::kNone) map[key] = spelling::Of(rule, spelling::kDeviceRules);
}

// The templates below see only what is declared before them. These are in writer.cc,
OrderedJson Encode(const Level& level);
OrderedJson Encode(const Taint& taint);
OrderedJson Encode(const Toleration& toleration);
OrderedJson Encode(const LabelRequirement& requirement);
OrderedJson Encode(const Group& group);
OrderedJson Encode(const NodeMask& mask);
OrderedJson Encode(const Fallback& fallback);
OrderedJson Encode(const Candidate& candidate);
// and these in result_writer.cc.
OrderedJson Encode(const PlacedPod& pod);
OrderedJson Encode(const Eviction& eviction);
OrderedJson Encode(const QueueUsage& usage);
OrderedJson Encode(const PoolPlan& plan);
OrderedJson Encode(const RuledOut& ruled_out);
OrderedJson Encode(const NearMiss& miss);
OrderedJson Encode(const Remedy& remedy);
OrderedJson Encode(const LevelCapacity& level);
OrderedJson Encode(const LeafCapacity& leaf);
OrderedJson Encode(const ProviderStatus& status);
OrderedJson Encode(const Allocation& allocation);
OrderedJson Encode(const DevicePolicy::Requirement& requirement);

template <typename T>
OrderedJson Encode(const std::vector<T>& items) {
  OrderedJson list = OrderedJson::array();
  for (const T& item : items) list.push_back(Encode(item));
  return list;
}

template <typename T>
void PutUnlessEmpty(OrderedJson& map, const char* key, const T& value) {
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
