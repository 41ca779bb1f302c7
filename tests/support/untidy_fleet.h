// A GPU cluster as it is after months of use, and the serving and training gangs that come to it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

#include "gangfit/cluster.h"
#include "gangfit/gang.h"
#include "tests/support/fleet.h"
#include "tests/support/random.h"

namespace gangfit::test::untidy {

using fleet::Amounts;

inline constexpr std::size_t kRacksPerBlock = 16;
inline constexpr const char* kModel = "nvidia.com/gpu.product";

// Returns what runs on a node, which is nothing if the requests are empty. Racks differ in how busy
// they are, and about 90% of the GPUs are in use in all.
inline Pod LoadOf(std::size_t node, Random& random) {
  const std::size_t rack = node / fleet::kNodesPerRack;
  const int idle_percent = Random(rack).Pick({0, 0, 0, 0, 0, 3, 3, 6, 15, 50});
  Pod pod{.name = fleet::PodName(node), .node = fleet::NodeName(node)};
  if (random.Percent(idle_percent)) return pod;
  const std::int64_t gpus = random.Percent(8) ? random.Between(1, 7) : 8;
  pod.requests =
      Amounts(gpus * random.Pick({8, 12, 14, 15}), gpus * random.Pick({96, 192, 240}), gpus);
  return pod;
}

// Racks of 16 nodes in blocks of 16 racks. One rack in five has an older model of GPU.
inline Changes Make(std::size_t nodes, Random& random) {
  Changes changes = fleet::Make(0);
  for (std::size_t i = 0; i < nodes; ++i) {
    const std::size_t rack = i / fleet::kNodesPerRack;
    Node& node = changes.nodes.emplace_back(fleet::MakeNode(i, rack));
    node.labels["example.com/block"] = "block-" + std::to_string(rack / kRacksPerBlock);
    node.labels[kModel] = rack % 5 == 4 ? "a100" : "h100";
    changes.pods.push_back(LoadOf(i, random));
  }
  return changes;
}

// Copies of a leader and its workers, each copy in one rack. The leader asks for a little more.
inline Group Copies(std::string name, std::int64_t replicas, std::int64_t workers,
                    std::int64_t gpus) {
  return {
      .name = std::move(name),
      .replicas = replicas,
      .required = "rack",
      .groups = {
          {.name = "leader", .pods = 1, .requests = Amounts(12 * gpus + 4, 96 * gpus + 16, gpus)},
          {.name = "worker", .pods = workers, .requests = Amounts(12 * gpus, 96 * gpus, gpus)}}};
}

inline Group CpuPods(std::string name, std::int64_t pods) {
  return {.name = std::move(name), .pods = pods, .requests = Amounts(4, 16, 0)};
}

// A training job in segments of four whole nodes.
inline Gang Headed(std::int64_t segments) {
  return {{.name = "headed",
           .preferred = "rack",
           .groups = {CpuPods("launcher", 1), Copies("segment", segments, 3, 8)}}};
}

// A model served by copies that decode, and twice as many that prefill.
inline Gang ServingFleet(std::int64_t decoders) {
  return {{.name = "fleet",
           .preferred = "rack",
           .groups = {CpuPods("router", 2), Copies("decode", decoders, 3, 4),
                      Copies("prefill", 2 * decoders, 1, 1)}}};
}

// Reinforcement learning: trainers on the newer GPUs, rollout copies, reward models and CPU actors.
inline Gang Learning(std::int64_t trainers) {
  const Group trainer{.name = "trainer",
                      .pods = trainers,
                      .requests = fleet::WholeNodeRequests(),
                      .node_selector = {{kModel, "h100"}}};
  const Group reward{.name = "reward", .pods = 4, .requests = Amounts(8, 64, 1)};
  return {{.name = "learning",
           .preferred = "rack",
           .groups = {CpuPods("launcher", 1), CpuPods("actor", 4 * trainers), trainer,
                      Copies("rollout", trainers, 1, 4), reward}}};
}

}  // namespace gangfit::test::untidy
