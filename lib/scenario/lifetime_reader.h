// The keys of a scenario that keep gangs whole over time.
#pragma once

#include "absl/time/time.h"
#include "gangfit/scenario.h"
#include "lib/scenario/document.h"
#include "lib/scenario/sharing_reader.h"

namespace gangfit::reading {

inline absl::Time ReadUntil(const Field& map) {
  return map["until"].Required().Time().value_or(absl::Time());
}

// Reads `exclusive` and `together`.
inline void ReadKeyedRules(const Field& field, Group& group) {
  if (const Field rule = field["exclusive"]) {
    rule.AllowOnly({"level", "key", "owner"});
    group.exclusive = {rule["level"].Required().Text(), rule["key"].Required().Text(),
                       rule["owner"].Text()};
  }
  if (const Field rule = field["together"]) {
    rule.AllowOnly({"level", "key"});
    group.together = {rule["level"].Required().Text(), rule["key"].Required().Text()};
  }
}

inline void ReadGrowth(const Field& field, Group& group) {
  group.max_replicas = field["maxReplicas"].Integer(1).value_or(0);
  group.max_pods = field["maxPods"].Integer(1).value_or(0);
  group.spares = field["spares"].Integer().value_or(0);
}

inline void ReadLifetime(const Field& field, Gang& gang) {
  gang.hold_until = field["holdUntil"].Time();
  gang.repair = field["repair"].Bool().value_or(false);
  if (const Field wait = field["wait"]) {
    wait.AllowOnly({"score", "until"});
    gang.wait = {wait["score"].Required().Number().value_or(1), ReadUntil(wait)};
  }
}

inline void ReadHoldsAndClock(const Field& root, Scenario& scenario) {
  scenario.now = root["now"].Time();
  for (const Field& entry : root["holds"].Items()) {
    entry.AllowOnly({"gang", "priority", "nodes", "until", "closed", "pool"});
    scenario.holds.push_back({entry["gang"].Required().Text(),
                              ReadInt32(entry["priority"]).value_or(0),
                              entry["nodes"].Required().Texts(), ReadUntil(entry),
                              entry["closed"].Bool().value_or(false), entry["pool"].Text()});
  }
}

}  // namespace gangfit::reading
