// What can be wrong with shares and their tables.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "gangfit/detail/base/errors.h"
#include "gangfit/detail/base/format.h"
#include "gangfit/limits.h"
#include "gangfit/sharing.h"
#include "lib/validate/validate.h"

namespace gangfit::detail {

inline std::optional<std::string> FaultInRange(std::string_view key, std::int64_t value,
                                               std::int64_t low, std::int64_t high = INT64_MAX) {
  if (value < low) return Format("{} is {}, and must be at least {}", key, value, low);
  if (value > high) return Format("{} is {}, past the limit of {}", key, value, high);
  return std::nullopt;
}

inline std::optional<std::string> FaultIn(const Share& share) {
  if ((share.memory ? 1 : 0) + (share.memory_percent ? 1 : 0) + (share.profile.empty() ? 0 : 1) > 1)
    return "it has more than one of memory, memoryPercent and profile";
  if (!share.profile.empty() && share.cores != 0) return "it has both a profile and cores";
  std::optional<std::string> fault = FaultInDeviceResource(share.resource);
  if (!fault) fault = FaultInRange("count", share.count, 1, limits::kNodeDevices);
  if (!fault) fault = FaultInRange("memory", share.memory.value_or(0), 0);
  if (!fault) fault = FaultInRange("memoryPercent", share.memory_percent.value_or(0), 0, 100);
  if (!fault) fault = FaultInRange("cores", share.cores, 0, 100);
  return fault;
}

inline std::optional<std::string> FaultIn(const std::vector<Share>& shares) {
  for (const Share& share : shares) {
    if (const auto fault = FaultIn(share)) return "share: " + *fault;
  }
  return FaultInRange("the number of shares", std::ssize(shares), 0, limits::kPodShares);
}

inline std::optional<std::string> FaultIn(const MixEntry& entry) {
  std::optional<std::string> fault = FaultIn(entry.share);
  if (!fault) fault = FaultInRange("cpu", entry.cpu, 0);
  if (!fault) fault = FaultInRange("memory", entry.memory, 0);
  if (!fault) fault = FaultInRange("pods", entry.pods, 1);
  return fault;
}

inline std::optional<std::string> FaultIn(const PartitionTable& table) {
  if (table.empty()) return "it has no profile";
  for (const auto& [name, profile] : table) {
    if (name.empty()) return "a profile has no name";
    auto fault = FaultInRange("size", profile.size, 1, limits::kDeviceSlots);
    if (!fault && profile.starts.empty()) fault = "it has no start";
    for (const std::int32_t start : profile.starts) {
      if (!fault) fault = FaultInRange("a start", start, 0, limits::kDeviceSlots - profile.size);
    }
    if (fault) return Format(R"(profile "{}": {})", name, *fault);
  }
  return std::nullopt;
}

inline std::optional<std::string> FaultIn(const std::vector<Template>& templates,
                                          bool have_counts) {
  std::int64_t count = 0;
  for (const Template& each : templates) {
    if (each.name.empty()) return "a template has no name";
    auto fault = FaultInRange("memory", each.memory, 1);
    if (!fault)
      fault = FaultInRange("count", each.count, 1, have_counts ? limits::kDeviceSlots : 1);
    if (fault) return Format(R"(template "{}": {})", each.name, *fault);
    count += each.count;
  }
  return FaultInRange("the number of templates", count, 1, limits::kDeviceSlots);
}

inline std::optional<std::string> FaultIn(const TemplateTable& table) {
  if (table.sizes.empty() == table.layouts.empty()) return "it needs either sizes or layouts";
  if (table.layouts.empty()) return FaultIn(table.sizes, false);
  std::set<std::string_view> names;
  for (const Layout& layout : table.layouts) {
    if (layout.name.empty() || !names.insert(layout.name).second)
      return "each layout needs a name of its own";
    if (const auto fault = FaultIn(layout.instances, true))
      return Format(R"(layout "{}": {})", layout.name, *fault);
  }
  return std::nullopt;
}

}  // namespace gangfit::detail
