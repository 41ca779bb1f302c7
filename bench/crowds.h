// Clusters that are full of small pods, and the gangs that have to make room in them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "gangfit/cluster.h"
#include "tests/support/fleet.h"
#include "tests/support/random.h"

namespace gangfit::bench {

// Eight pods of one GPU on each node, of four sizes, priorities 0 to 3 and eviction costs 1 to 4.
inline Changes FullFleet(std::size_t nodes) {
  Changes changes = test::fleet::Make(nodes);
  changes.pods.clear();
  test::Random random(3);
  for (std::size_t i = 0; i < 8 * nodes; ++i) {
    changes.pods.push_back({.name = test::fleet::PodName(i),
                            .node = test::fleet::NodeName(i % nodes),
                            .requests = test::fleet::Amounts(
                                static_cast<std::int64_t>(10 + 2 * random.Below(4)), 192, 1),
                            .priority = static_cast<std::int32_t>(random.Below(4)),
                            .eviction_cost = static_cast<std::int32_t>(1 + random.Below(4))});
  }
  return changes;
}

// 64 whole nodes, in segments of 8 in a rack.
inline Gang Preemptor() {
  const Group segment{.name = "segment",
                      .replicas = 8,
                      .pods = 8,
                      .required = "rack",
                      .requests = test::fleet::WholeNodeRequests()};
  return {.root = {.name = "urgent", .groups = {segment}}, .priority = 10, .preempt = true};
}

// Three racks in four are the pool "gpu", which lends to the pool "batch" of the rest. Each node
// runs 10 pods, and 2 gangs wait for each. Low-numbered queues run more than their shares.
class Backlog {
 public:
  explicit Backlog(std::size_t nodes) : cluster(test::fleet::Make(nodes)) {
    setup.pools = {{"gpu"}, {"batch", {"gpu"}}};
    for (std::size_t i = 0; i < kQueues; ++i)
      setup.queues.push_back({QueueName(i), 1 + static_cast<double>(i % 3)});
    cluster.pods.clear();
    for (std::size_t i = 0; i < nodes; ++i) Fill(i);
    for (std::size_t i = 0; i < 2 * nodes; ++i)
      gangs.push_back({Pending("pending-" + std::to_string(i))});
  }

  Changes cluster;
  PoolSetup setup;
  std::vector<GangRequest> gangs;

 private:
  static constexpr std::size_t kQueues = 100;

  static std::string QueueName(std::size_t number) { return "queue-" + std::to_string(number); }

  Pod Running(std::size_t node, Resources requests, std::string pool) {
    return {.name = test::fleet::PodName(cluster.pods.size()),
            .node = test::fleet::NodeName(node),
            .requests = std::move(requests),
            .priority = static_cast<std::int32_t>(random_.Below(2)),
            .queue = QueueName(random_.Below(1 + random_.Below(kQueues))),
            .pool = std::move(pool),
            .started = static_cast<std::int64_t>(random_.Below(1'000'000))};
  }

  // A GPU node has 6 pods of its own, two of which are a gang, and 4 that borrow.
  void Fill(std::size_t number) {
    using test::fleet::Amounts;
    Node& node = cluster.nodes[number];
    const bool has_gpus = number / test::fleet::kNodesPerRack % 4 > 0;
    node.pool = has_gpus ? "gpu" : "batch";
    if (!has_gpus) node.allocatable.erase("nvidia.com/gpu");
    for (std::size_t i = 0; i < (has_gpus ? 4 : 10); ++i)
      cluster.pods.push_back(
          Running(number, has_gpus ? Amounts(8, 64, 0) : Amounts(12, 96, 0), "batch"));
    if (!has_gpus) return;
    for (std::size_t i = 0; i < 5; ++i)
      cluster.pods.push_back(Running(number, Amounts(14, 192, 1), "gpu"));
    cluster.gangs.push_back({.name = "pair-" + std::to_string(number), .pods = 2});
    cluster.pods.back().gang = cluster.gangs.back().name;
    Pod second = cluster.pods.back();
    second.name += "-1";
    second.index = 1;
    cluster.pods.push_back(std::move(second));
  }

  Gang Pending(std::string name) {
    using test::fleet::Amounts;
    Gang gang{.root = {.name = std::move(name), .pods = 1, .requests = Amounts(14, 192, 1)},
              .priority = static_cast<std::int32_t>(random_.Below(2)),
              .queue = QueueName(random_.Below(kQueues)),
              .pools = {"gpu"}};
    const std::size_t kind = random_.Below(20);
    if (kind < 10) {
      gang.root.requests = kind < 5 ? Amounts(8, 64, 0) : Amounts(12, 96, 0);
      gang.pools = {"batch"};
    } else if (kind < 13) {
      gang.root.pods = 4;
      gang.root.required = "rack";
    } else if (kind == 13) {
      gang.root.pods = 2;
      gang.root.preferred = "rack";
      gang.root.requests = Amounts(56, 768, 4);
    }
    return gang;
  }

  test::Random random_{4};
};

}  // namespace gangfit::bench
