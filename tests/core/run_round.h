// For the tests of rounds.
#pragma once

#include "gangfit/cluster.h"
#include "gangfit/pools.h"
#include "tests/support/builders.h"
#include "tests/support/round_rules.h"

namespace gangfit::test {

inline Round Run(const World& world) {
  return Must(Open(world.cluster).RunRound(world.setup, world.gangs));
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
