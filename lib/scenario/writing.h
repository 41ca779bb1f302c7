// What the writers of scenarios and of results share.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/time/time.h"
#include "gangfit/scenario.h"
#include "lib/scenario/encode.h"
#include "lib/scenario/json_writer.h"

namespace gangfit::writing {

using encoding::Encode;
using encoding::Json;
using encoding::JsonText;

Json Encode(const std::string& text);
Json Encode(const Labels& labels);
Json Encode(const std::map<std::string, double>& numbers);
Json Encode(const Resources& resources);
Json Encode(absl::Time time);
Json Encode(const Hold& hold);
Json Encode(const DeviceLink& link);

void PutDeviceRule(Json& map, const char* key, DeviceRule rule);

// The templates below see only what is declared before them. These are defined in writer.cc.
Json Encode(const Level& level);
Json Encode(const Pod& pod);
Json Encode(const Toleration& toleration);
Json Encode(const LabelRequirement& requirement);
Json Encode(const DeviceRequest& request);
Json Encode(const DeviceConstraint& constraint);
Json Encode(const DeviceClaim& claim);
Json Encode(const Group& group);
Json Encode(const NodeMask& mask);
Json Encode(const Fallback& fallback);
Json Encode(const Candidate& candidate);
// These are defined in result_writer.cc.
Json Encode(const PlacedPod& pod);
Json Encode(const Eviction& eviction);
Json Encode(const MovedPod& pod);
Json Encode(const MoveStep& step);
Json Encode(const QueueUsage& usage);
Json Encode(const PoolPlan& plan);
Json Encode(const ReservedPod& pod);
Json Encode(const ReservationStatus& reservation);
Json Encode(const KnownGang& gang);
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

// Appends `"key": [...]` with `entry(i)` for each i below `count`, after a comma. Each entry has a
// line of its own, so a dump of a large cluster stays small, and grep and diff work on it.
void AppendSection(std::string& out, std::string_view key, std::size_t count,
                   absl::FunctionRef<Json(std::size_t)> entry);

template <typename T, typename EncodeOne>
void AppendSection(std::string& out, std::string_view key, const std::vector<T>& entries,
                   const EncodeOne& encode) {
  AppendSection(out, key, entries.size(), [&](std::size_t i) { return encode(entries[i]); });
}

}  // namespace gangfit::writing
