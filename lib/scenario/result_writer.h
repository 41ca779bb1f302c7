// What the C ABI's parsers give out, beside the results in gangfit/scenario.h.
#pragma once

#include <string>
#include <vector>

#include "gangfit/inventory.h"
#include "gangfit/model.h"

namespace gangfit {

std::string ToJson(const DevicePolicy& policy);

// An object with just the `links` of a node.
std::string ToJson(const std::vector<DeviceLink>& links);

}  // namespace gangfit
