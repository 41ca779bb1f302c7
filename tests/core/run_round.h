// For the tests of rounds.
#pragma once

#include <cstddef>
#include <string>

#include "gangfit/cluster.h"
#include "gangfit/pools.h"
#include "tests/support/builders.h"
#include "tests/support/round_rules.h"

namespace gangfit::test {

inline Round Run(const World& world) {
  return Must(Open(world.cluster).RunRound(world.setup, world.gangs));
}

// Names each new pod after its gang, `tag` and its place in the plan.
inline gangfit::PodNames NamesFor(const Round& round, const std::string& tag = "new") {
  gangfit::PodNames names;
  for (const PoolPlan& entry : round.gangs) {
    for (std::size_t i = 0; i < entry.plan.pods.size(); ++i)
      names[entry.plan.gang].push_back(entry.plan.gang + "-" + tag + "-" + std::to_string(i));
  }
  return names;
}

// The gangs that got pods, in the order placed.
inline Names Winners(const Round& round) {
  Names names;
  for (const PoolPlan& entry : round.gangs) {
    if (!entry.plan.pods.empty()) names.push_back(entry.plan.gang);
  }
  return names;
}

}  // namespace gangfit::test
