// Checks input at the boundary. Each Validate function returns InvalidArgument for the first fault,
// and names the object that has it. Each FaultIn function returns the words for the first fault, or
// nothing.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "gangfit/changes.h"
#include "gangfit/detail/state/pool_table.h"
#include "gangfit/detail/topology/domain_tree.h"
#include "gangfit/gang.h"
#include "gangfit/ledger.h"
#include "gangfit/model.h"

namespace gangfit::detail {

// Finds a resource with no name or a negative amount.
std::optional<std::string> FaultIn(const Resources& resources);

// Sorts `names`, and returns the first that is there twice, if any.
std::optional<std::string_view> SortAndFindRepeated(absl::Span<std::string_view> names);

// Returns whether the time is after 1970 and fits in 64 bits of nanoseconds.
inline bool IsFinite(absl::Time time) {
  return time > absl::UnixEpoch() && time <= absl::FromUnixNanos(INT64_MAX);
}

// Returns false for the empty name, and for names that the ledger keeps for its own records.
[[nodiscard]] bool IsPodName(std::string_view name);

// Says why the name cannot be the resource of a device, if it cannot.
std::optional<std::string> FaultInDeviceResource(const std::string& resource);

// Checks one node's devices and links.
std::optional<std::string> FaultInDevices(const std::vector<Device>& devices,
                                          const std::vector<DeviceLink>& links);

// Checks the batch on its own. The limits that depend on the cluster are the caller's to check.
absl::Status Validate(const Changes& changes);

absl::Status Validate(const std::vector<Allocation>& observed);

// Checks that the `exclusive` and `together` of these gangs name levels of those topologies.
absl::Status ValidateKeyedLevels(const std::vector<Group>& gangs,
                                 const std::vector<Topology>& topologies);

// Checks what Changes::gangs keeps of a gang, but not the levels that it names.
absl::Status ValidateOutline(const Group& root);

// Checks a gang to place, and its options. It costs by the groups as written, not by their copies
// or pods.
absl::Status Validate(const Gang& gang, const PlaceOptions& options, const DomainTrees& trees);

// As Validate, and checks what a round asks of a gang besides.
inline absl::Status ValidateForRound(const GangRequest& request, const PoolTable& table,
                                     const DomainTrees& trees) {
  absl::Status status = Validate(request.gang, request.options, trees);
  if (status.ok()) status = table.Check(request.gang);
  if (!status.ok() || !request.options.candidates) return status;
  return Invalid(R"(gang "{}": a round chooses its own candidates)", request.gang.root.name);
}

}  // namespace gangfit::detail
