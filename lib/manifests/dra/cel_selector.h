// The part of CEL that drivers' examples use to select devices: comparisons of the driver, the
// attributes and the capacities, `in`, `has` and tests of strings, joined by `&&`, `||` and `!`.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "lib/manifests/dra/device_facts.h"

namespace gangfit::manifests {

// Returns whether a device is selected, or nothing where CEL has an error, as for a missing
// attribute.
using CelSelector = std::function<std::optional<bool>(const DeviceFacts&)>;

// Returns nothing for an expression outside that part.
std::optional<CelSelector> CompileSelector(const std::string& expression);

}  // namespace gangfit::manifests
