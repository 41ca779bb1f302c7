// Short ways to write small clusters and gangs, and to look at plans.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "gangfit/cluster.h"
#include "gangfit/scenario.h"
#include "tests/support/catch.h"
#include "tests/support/must.h"
#include "tests/support/problem.h"

template <>
struct Catch::StringMaker<gangfit::Plan> {
  static std::string convert(const gangfit::Plan& plan) {
    return gangfit::ToJson(plan) + " after work " + std::to_string(plan.work);
  }
};

namespace gangfit::test {

using Names = std::vector<std::string>;

struct Rack {
  std::string block;
  std::string name;
  std::vector<std::int64_t> gpus;  // one entry a node
};

inline Topology Network() {
  return {"network", {{"block", "block"}, {"rack", "rack"}, {"host", std::string(kHostnameKey)}}};
}

// The nodes are named like "b0-r1-2".
inline Changes Racks(const std::vector<Rack>& racks) {
  Changes changes{.topologies = std::vector{Network()}};
  for (const Rack& rack : racks) {
    for (std::size_t i = 0; i < rack.gpus.size(); ++i) {
      changes.nodes.push_back({.name = rack.block + "-" + rack.name + "-" + std::to_string(i),
                               .labels = {{"block", rack.block}, {"rack", rack.name}},
                               .allocatable = {{"gpu", rack.gpus[i]}}});
    }
  }
  return changes;
}

inline Group Leaf(std::string name, std::int64_t pods, std::int64_t gpus,
                  std::string required = "") {
  return {.name = std::move(name),
          .pods = pods,
          .required = std::move(required),
          .requests = {{"gpu", gpus}}};
}

inline Pod GpuPod(std::string name, std::string node, std::int64_t gpus,
                  PodState state = PodState::kRunning) {
  return {std::move(name), std::move(node), {{"gpu", gpus}}, state};
}

// A running member of the gang named "gang", with one GPU.
inline Pod Member(const std::string& group, std::int32_t index, std::string node) {
  Pod pod = GpuPod(group + "-" + std::to_string(index), std::move(node), 1);
  pod.gang = "gang";
  pod.group = group;
  pod.index = index;
  return pod;
}

// The node of each pod, sorted.
inline Names Hosts(const Plan& plan) {
  Names nodes;
  for (const PlacedPod& pod : plan.pods) nodes.push_back(pod.node);
  std::sort(nodes.begin(), nodes.end());
  return nodes;
}

// Places a gang that has to fit, and has the session check the plan.
inline Plan Placed(Session& session, const Gang& gang, const PlaceOptions& options = {}) {
  Plan plan = Must(session.Place(gang, options));
  INFO(plan.message);
  REQUIRE(plan.verdict == Verdict::kPlaced);
  Must(session.Check(gang, plan, options));
  return plan;
}

inline Plan PlacedOn(const Changes& cluster, const Gang& gang, const PlaceOptions& options = {}) {
  Session session = Open(cluster);
  return Placed(session, gang, options);
}

// Up to 1,000, counted by placing a gang that takes all that it can get.
inline std::int64_t FreeGpus(Session& session, const PlaceOptions& options = {}) {
  Gang probe{Leaf("probe", 1000, 1)};
  probe.root.min_pods = 0;
  return std::ssize(Placed(session, probe, options).pods);
}

inline std::int64_t FreeGpus(Cluster& cluster) {
  Session session = Must(cluster.OpenSession());
  return FreeGpus(session);
}

inline bool Mentions(const absl::Status& status, std::string_view text) {
  return std::string(status.message()).find(text) != std::string::npos;
}

inline absl::Time At(int seconds) { return absl::FromUnixSeconds(seconds); }

inline void RequireNoFault(const std::string& fault) {
  INFO(fault);
  REQUIRE(fault.empty());
}

}  // namespace gangfit::test
