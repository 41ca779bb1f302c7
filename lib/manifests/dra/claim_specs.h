// The spec of a ResourceClaim or of its template, and the DeviceClaim that it becomes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "gangfit/gang.h"
#include "lib/manifests/dra/device_classes.h"

namespace gangfit::manifests {

struct ClaimSpec {
  struct Request {
    DeviceRequest request;  // with no selector yet
    std::string device_class;
    std::vector<std::string> expressions;
  };

  std::vector<Request> requests;
  std::vector<DeviceConstraint> constraints;
  std::string unread;  // a feature that it uses and that is not evaluated, if any

  static ClaimSpec Read(const Field& spec);
  static ClaimSpec OfCount(const std::string& device_class, std::int32_t count);

  // Returns the claim, with "<prefix>." ahead of the names of its requests, and adds to `doubts`
  // what that leaves out. Returns nothing if it asks for no device, or if its devices cannot be
  // known.
  std::optional<DeviceClaim> Resolve(const std::string& prefix, DeviceClasses& classes,
                                     std::vector<Notice>& doubts) const;
};

}  // namespace gangfit::manifests
