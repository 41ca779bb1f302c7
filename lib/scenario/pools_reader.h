// The keys of a scenario that concern eviction, pools and queues.
#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <string>
#include <vector>

#include "gangfit/pools.h"
#include "gangfit/scenario.h"
#include "lib/scenario/document.h"
#include "lib/scenario/sharing_reader.h"

namespace gangfit::reading {

inline std::int32_t ReadEvictionCost(const Field& field) {
  return static_cast<std::int32_t>(
      field.Integer(0, std::numeric_limits<std::int32_t>::max()).value_or(1));
}

inline std::vector<DisruptionBudget> ReadDisruptionBudgets(const Field& list) {
  std::vector<DisruptionBudget> budgets;
  for (const Field& entry : list.Items()) {
    entry.AllowOnly({"name", "pods", "allowed"});
    budgets.push_back({entry["name"].Required().Text(), entry["pods"].Required().Texts(),
                       entry["allowed"].Required().Integer().value_or(0)});
  }
  return budgets;
}

inline std::map<std::string, double> ReadNumbers(const Field& map) {
  std::map<std::string, double> numbers;
  for (const Field& entry : map.Members())
    numbers[std::string(entry.key())] = entry.Required().Number().value_or(0);
  return numbers;
}

inline PoolSetup ReadPoolSetup(const Field& root) {
  PoolSetup setup;
  for (const Field& entry : root["pools"].Items()) {
    entry.AllowOnly({"name", "awayPools"});
    setup.pools.push_back({entry["name"].Required().Text(), entry["awayPools"].Texts()});
  }
  for (const Field& entry : root["queues"].Items()) {
    entry.AllowOnly({"name", "weight", "limits"});
    setup.queues.push_back({entry["name"].Required().Text(), entry["weight"].Number().value_or(1),
                            ReadNumbers(entry["limits"])});
  }
  const Field rules = root["fairShare"];
  rules.AllowOnly({"protectedFraction", "resources"});
  setup.fair_share = {rules["protectedFraction"].Number().value_or(1),
                      ReadNumbers(rules["resources"])};
  return setup;
}

// Reads what a gang's root says of its priority, eviction, queue and pools.
inline void ReadPriorityAndPools(const Field& field, GangRequest& request) {
  Gang& gang = request.gang;
  gang.priority = ReadInt32(field["priority"]).value_or(0);
  gang.preempt = field["preempt"].Bool().value_or(false);
  gang.preemptible = field["preemptible"].Bool().value_or(true);
  gang.queue = field["queue"].Text();
  gang.pools = field["pools"].Texts();
  if (field["pools"] && gang.pools.empty()) field["pools"].Refuse("is empty; leave it out for all");
  for (const Field& entry : field["away"].Items()) {
    entry.AllowOnly({"tolerations", "priority"});
    gang.away.push_back({entry["tolerations"].AsTolerations(),
                         ReadInt32(entry["priority"].Required()).value_or(0)});
  }
  if (!field["candidates"]) return;
  auto& candidates = request.options.candidates.emplace();
  for (const Field& entry : field["candidates"].Items()) {
    entry.AllowOnly({"pod", "rank", "cost"});
    candidates.push_back({entry["pod"].Required().Text(), ReadInt32(entry["rank"]).value_or(0),
                          ReadEvictionCost(entry["cost"])});
  }
}

}  // namespace gangfit::reading
