// Reads a leaf's device claims, and the counters that devices consume.
#pragma once

#include <vector>

#include "gangfit/gang.h"
#include "gangfit/model.h"
#include "gangfit/quantity.h"
#include "lib/scenario/document.h"
#include "lib/scenario/sharing_reader.h"

namespace gangfit::reading {

// A rule that was begun and left blank is a slip, not a wish for no rule.
inline void RefuseBlankKeys(const Field& map) {
  for (const Field& member : map.Members()) static_cast<void>(member.Required());
}

// Counters are no resources, so even one that is named "cpu" is in whole units.
inline Resources ReadCounters(const Field& field, Rounding rounding) {
  Resources counters;
  for (const Field& entry : field.Members()) {
    const auto amount = ParseQuantity("counter", entry.Required().Text(), rounding);
    if (!amount.ok()) entry.Refuse(amount.status());
    counters.emplace(entry.key(), amount.value_or(0));
  }
  return counters;
}

inline DeviceRequest ReadDeviceRequest(const Field& field) {
  field.AllowOnly({"name", "count", "all", "resource", "selector", "tolerations"});
  RefuseBlankKeys(field);
  return {.name = field["name"].Required().Text(),
          .count = ReadInt32(field["count"]).value_or(1),
          .all = field["all"].Bool().value_or(false),
          .resource = field["resource"].Text(),
          .selector = field["selector"].AsRequirements(),
          .tolerations = field["tolerations"].AsTolerations()};
}

inline DeviceConstraint ReadDeviceConstraint(const Field& field) {
  field.AllowOnly({"attribute", "requests", "distinct"});
  RefuseBlankKeys(field);
  return {.attribute = field["attribute"].Required().Text(),
          .requests = field["requests"].Texts(),
          .distinct = field["distinct"].Bool().value_or(false)};
}

inline std::vector<DeviceClaim> ReadDeviceClaims(const Field& field) {
  std::vector<DeviceClaim> claims;
  for (const Field& entry : field.Items()) {
    entry.AllowOnly({"requests", "constraints", "sharedAs"});
    RefuseBlankKeys(entry);
    DeviceClaim& claim = claims.emplace_back();
    for (const Field& request : entry["requests"].Items())
      claim.requests.push_back(ReadDeviceRequest(request));
    for (const Field& constraint : entry["constraints"].Items())
      claim.constraints.push_back(ReadDeviceConstraint(constraint));
    claim.shared_as = entry["sharedAs"].Text();
  }
  return claims;
}

}  // namespace gangfit::reading
