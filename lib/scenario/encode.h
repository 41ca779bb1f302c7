// Devices and shares as JSON, in the vocabulary of a scenario. Defaults are left out.
#pragma once

#include "gangfit/model.h"
#include "gangfit/sharing.h"
#include "lib/scenario/json_writer.h"

namespace gangfit::encoding {

Json Encode(const Taint& taint);
Json Encode(const Device& device);
Json Encode(const DeviceUse& use);
Json Encode(const Share& share);
Json Encode(const PartitionTable& table);
Json Encode(const TemplateTable& table);
Json Encode(const MixEntry& entry);

}  // namespace gangfit::encoding
