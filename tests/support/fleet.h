// A large, regular GPU cluster: nodes of 8 GPUs, 16 a rack, 32 racks a block, 60% busy at random.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

#include "gangfit/cluster.h"
#include "gangfit/gang.h"
#include "gangfit/model.h"
#include "tests/support/must.h"
#include "tests/support/random.h"

#ifdef __GLIBC__
#include <malloc.h>
// A sanitizer brings its own allocator, which mallinfo2 does not see.
#if __GLIBC_PREREQ(2, 33) && !defined(GANGFIT_SANITIZED)
#define GANGFIT_CAN_MEASURE_HEAP
#endif
#endif

namespace gangfit::test::fleet {

inline constexpr std::size_t kNodesPerRack = 16;
inline constexpr std::size_t kRacksPerBlock = 32;
inline constexpr std::int64_t kGiB = std::int64_t{1} << 30;

inline Resources Amounts(std::int64_t cores, std::int64_t gibibytes, std::int64_t gpus) {
  Resources amounts{{"cpu", cores * 1000}, {"memory", gibibytes * kGiB}};
  if (gpus > 0) amounts["nvidia.com/gpu"] = gpus;
  return amounts;
}

inline Resources WholeNodeRequests() { return Amounts(96, 1536, 8); }

inline std::string NodeName(std::size_t number) {
  return "gpu-worker-" + std::to_string(1'000'000 + number) + ".cluster.internal";
}

inline Node MakeNode(std::size_t number, std::size_t rack) {
  const std::size_t block = rack / kRacksPerBlock;
  Node node{.name = NodeName(number), .allocatable = Amounts(128, 2048, 8)};
  node.allocatable["pods"] = 110;
  node.labels = {{"kubernetes.io/arch", "amd64"},
                 {"kubernetes.io/hostname", node.name},
                 {"kubernetes.io/os", "linux"},
                 {"node.kubernetes.io/instance-type", "gpu-8x-h100"},
                 {"nvidia.com/gpu.product", "NVIDIA-H100-80GB-HBM3"},
                 {"topology.kubernetes.io/region", "region-1"},
                 {"topology.kubernetes.io/zone", "zone-" + std::to_string(block % 3)},
                 {"example.com/node-pool", "pool-" + std::to_string(block / 8)},
                 {"example.com/block", "block-" + std::to_string(block)},
                 {"example.com/rack", "rack-" + std::to_string(rack)}};
  return node;
}

inline std::string PodName(std::size_t serial) { return "training/job-" + std::to_string(serial); }

// Takes all the GPUs of its node.
inline Pod MakePod(std::size_t serial, std::string node) {
  return {.name = PodName(serial), .node = std::move(node), .requests = WholeNodeRequests()};
}

inline Changes Make(std::size_t nodes) {
  Changes changes;
  changes.topologies = {Topology{"network",
                                 {{"block", "example.com/block"},
                                  {"rack", "example.com/rack"},
                                  {"host", std::string(kHostnameKey)}}}};
  Random random(1);
  for (std::size_t i = 0; i < nodes; ++i) {
    changes.nodes.push_back(MakeNode(i, i / kNodesPerRack));
    if (random.Percent(60)) changes.pods.push_back(MakePod(i, NodeName(i)));
  }
  return changes;
}

// Racks of 18 nodes with 4 listed GPUs, each rack a fabric. Three racks in four are 60% busy, and
// the fourth 5%, since at random hardly any rack would have 16 idle nodes.
inline Changes MakeWithFabrics(std::size_t nodes) {
  constexpr std::size_t kNodesPerFabric = 18;
  Changes changes = Make(0);
  Random random(1);
  for (std::size_t i = 0; i < nodes; ++i) {
    const std::size_t rack = i / kNodesPerFabric;
    Node& node = changes.nodes.emplace_back(MakeNode(i, rack));
    node.allocatable["nvidia.com/gpu"] = 4;
    Pod pod{PodName(i), node.name, Amounts(96, 768, 4)};
    for (std::size_t gpu = 0; gpu < 4; ++gpu) {
      const std::string id = "GPU-" + std::to_string(1'000'000'000'000'000 + 4 * i + gpu);
      node.devices.push_back({id, "nvidia.com/gpu", "tray", {"nvl-" + std::to_string(rack)}});
      pod.devices.push_back({id});
    }
    if (random.Percent(rack % 4 == 0 ? 5 : 60)) changes.pods.push_back(std::move(pod));
  }
  return changes;
}

inline Gang Rack8() {
  return {{.name = "rack8", .pods = 8, .required = "rack", .requests = WholeNodeRequests()}};
}

#ifdef GANGFIT_CAN_MEASURE_HEAP
// The heap held by a Cluster of these nodes and pods, with one Session that has placed a gang.
inline double HeapBytesPerNode(const Changes& changes, const Gang& gang = Rack8()) {
  const auto in_use = [] {
    const auto heap = mallinfo2();
    return static_cast<double>(heap.uordblks + heap.hblkhd);
  };
  const double before = in_use();
  Cluster cluster;
  Must(cluster.Update(changes));
  Session session = Must(cluster.OpenSession());
  Must(session.Place(gang));
  return (in_use() - before) / static_cast<double>(changes.nodes.size());
}
#endif

}  // namespace gangfit::test::fleet
