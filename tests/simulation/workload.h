// The gangs that simulated schedulers ask for, and the pods that they become.
#pragma once

#include <algorithm>
#include <string>
#include <utility>

#include "gangfit/gang.h"
#include "gangfit/plan.h"
#include "tests/simulation/hardware.h"
#include "tests/support/random.h"

namespace gangfit::simulation {

inline Gang RandomGang(std::string name, test::Random& random) {
  const auto rule = [&] {
    return random.Pick({DeviceRule::kNone, DeviceRule::kPreferred, DeviceRule::kRequired});
  };
  return {{.name = std::move(name),
           .pods = random.Between(1, 3),
           .requests = {{kGpu, random.Pick({1, 1, 2, 2, 3, 4})}},
           .device_domain = rule(),
           .fabric = rule()}};
}

// The simulated backend binds nothing else: it could not say which devices such a pod has.
inline bool GivesEveryPodIds(const Plan& plan) {
  return plan.verdict == Verdict::kPlaced &&
         std::none_of(plan.pods.begin(), plan.pods.end(),
                      [](const PlacedPod& pod) { return pod.devices.empty(); });
}

inline Pod AsPod(std::string name, const Gang& gang, const PlacedPod& placed) {
  return {.name = std::move(name),
          .node = placed.node,
          .requests = gang.root.requests,
          .gang = gang.root.name,
          .index = placed.index,
          .devices = placed.devices};
}

}  // namespace gangfit::simulation
