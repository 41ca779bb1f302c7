// The tables that a device may name without their being sent.
#pragma once

#include <string_view>

#include "gangfit/sharing.h"

namespace gangfit {

// Each returns null if it has no table of that name.
const PartitionTable* BuiltInPartitions(std::string_view name);
const TemplateTable* BuiltInTemplates(std::string_view name);

}  // namespace gangfit
