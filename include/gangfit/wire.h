// The annotations and limits by which device plugins register shared devices, pods ask for parts of
// them, and a scheduler hands those out. docs/wire.md lists the formats.
//
// `format` is a name such as "volcano-vgpu". It is also the `resource` of the devices and shares,
// so no pod requests that. Every error is InvalidArgument, and names the record at fault.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "gangfit/model.h"
#include "gangfit/sharing.h"

namespace gangfit {

// What the formats use of a Kubernetes Node.
struct WireNode {
  Labels annotations;
  Resources capacity;
  bool operator==(const WireNode&) const = default;
};

// What the formats use of a Kubernetes Pod.
struct WirePod {
  Labels annotations;
  std::vector<Resources> limits;  // of each container
  std::vector<Resources> init_limits;
};

// What a bound pod has, as a Pod states it.
struct WireHolding {
  std::vector<Share> shares;
  std::vector<DeviceUse> devices;
  bool operator==(const WireHolding&) const = default;
};

// A plan's answer for one pod.
struct WireGrant {
  std::string node;
  std::vector<Device> registered;  // on that node
  std::vector<DeviceUse> devices;  // those of each share of ReadRequest in turn
  absl::Time time;
};

// Returns the devices that the node registers, which may be none.
absl::StatusOr<std::vector<Device>> ReadRegistration(std::string_view format, const WireNode& node);
// Returns what a device plugin would put on a node that has these devices.
absl::StatusOr<WireNode> WriteRegistration(std::string_view format,
                                           const std::vector<Device>& devices);

// Returns the shares that the pod asks for, which may be none. `models` are those of the cluster's
// devices, against which the pod's lists of types are expanded. A rule that shares cannot express
// is an error.
absl::StatusOr<std::vector<Share>> ReadRequest(std::string_view format, const WirePod& pod,
                                               const std::vector<std::string>& models);

// Returns what a bound pod has. That is nothing if it asks for no share, whatever its annotations
// say. It is an error if it does ask, and they do not name as many devices.
absl::StatusOr<WireHolding> ReadAllocation(std::string_view format, const WirePod& pod);
// Returns the annotations to bind the pod with.
absl::StatusOr<Labels> WriteAllocation(std::string_view format, const WirePod& pod,
                                       const WireGrant& grant);

}  // namespace gangfit
