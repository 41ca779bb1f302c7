// Checks input at the boundary. Each failure is InvalidArgument and names the object at fault.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "gangfit/changes.h"
#include "gangfit/detail/topology/domain_tree.h"
#include "gangfit/gang.h"
#include "gangfit/ledger.h"
#include "gangfit/model.h"

namespace gangfit::detail {

// What is wrong with the amounts, if anything.
std::optional<std::string> FaultIn(const Resources& resources);

// Sorts `names`, and gives the first that is there twice, if any.
std::optional<std::string_view> SortAndFindRepeated(absl::Span<std::string_view> names);

inline bool IsFinite(absl::Time time) {
  return time > absl::UnixEpoch() && time <= absl::FromUnixNanos(INT64_MAX);
}

[[nodiscard]] bool IsPodName(std::string_view name);

// Why it cannot be the resource of a device, if it cannot.
std::optional<std::string> FaultInDeviceResource(const std::string& resource);

// What is wrong with one node's list, if anything.
std::optional<std::string> FaultInDevices(const std::vector<Device>& devices,
                                          const std::vector<DeviceLink>& links);

// The batch on its own; the limits that depend on the cluster are the caller's to check.
absl::Status Validate(const Changes& changes);

absl::Status Validate(const std::vector<Allocation>& observed);

// That the `exclusive` and `together` of these gangs name levels of those topologies.
absl::Status ValidateKeyedLevels(const std::vector<Group>& gangs,
                                 const std::vector<Topology>& topologies);

// Its names, counts and minimums alone.
absl::Status ValidateOutline(const Group& root);

absl::Status Validate(const Gang& gang, const PlaceOptions& options, const Forest& trees);

}  // namespace gangfit::detail
