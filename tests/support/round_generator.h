// Random pools and queues, and the gangs that come and go between rounds.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "tests/support/generator.h"
#include "tests/support/round_rules.h"

namespace gangfit::test {

class RoundGenerator {
 public:
  explicit RoundGenerator(std::uint64_t seed) : generator_(seed), random_(generator_.random()) {}

  Random& random() { return random_; }

  World MakeWorld(int nodes) {
    World world;
    world.cluster.topologies = generator_.Topologies();
    world.setup.pools = random_.Pick<std::vector<Pool>>({
        {{"a"}},
        {{"a"}, {"b", {"a"}}},
        {{"a"}, {"b"}, {"synthetic", {"a", "b"}}},
        {{"a"}, {"b", {"a"}}, {"synthetic", {"b", "a"}}},
    });
    for (int n = 0; n < nodes; ++n) {
      Node node = generator_.MakeNode("n" + std::to_string(n));
      node.used.clear();
      node.allocatable.erase("pods");
      node.pool = world.setup.pools.size() > 1 && random_.Percent(40) ? "b" : "a";
      if (random_.Percent(25)) node.taints.push_back({"spare"});
      world.cluster.nodes.push_back(std::move(node));
    }
    for (const char* name : {"y", "x", "z"}) {
      Queue queue{name, random_.Pick({1.0, 1.0, 2.0, 0.5})};
      if (random_.Percent(25)) queue.limits["gpu"] = random_.Pick({0.25, 0.5, 0.75});
      world.setup.queues.push_back(std::move(queue));
    }
    world.setup.fair_share.protected_fraction = random_.Pick({0.0, 0.5, 1.0});
    if (random_.Percent(30)) world.setup.fair_share.resources["cpu"] = random_.Pick({0.0, 0.5});
    return world;
  }

  void Arrive(World& world) {
    Gang gang =
        generator_.MakeGang(world.cluster, "g" + std::to_string(made_++), random_.Between(1, 5));
    gang.priority = random_.Pick({1, 1, 1, 2, 3});
    gang.preemptible = random_.Percent(88);
    gang.queue = random_.Pick(world.setup.queues).name;
    if (random_.Percent(50)) gang.pools = {random_.Pick(world.setup.pools).name};
    if (random_.Percent(35)) {
      gang.away = {{{{.key = "spare", .op = TolerationOperator::kExists}}, gang.priority - 1}};
    }
    world.cluster.gangs.push_back(gang.root);
    world.gangs.push_back({std::move(gang)});
  }

  // Some gangs end or give up, and new ones come.
  void Churn(World& world) {
    for (std::size_t i = world.gangs.size(); i-- > 0;) {
      if (!random_.Percent(15)) continue;
      const std::string name = world.gangs[i].gang.root.name;
      std::erase_if(world.cluster.pods, [&](const Pod& pod) { return pod.gang == name; });
      std::erase_if(world.cluster.gangs, [&](const Group& root) { return root.name == name; });
      world.gangs.erase(world.gangs.begin() + static_cast<std::ptrdiff_t>(i));
    }
    for (int i = random_.Between(1, 4); i > 0; --i) Arrive(world);
  }

 private:
  Generator generator_;
  Random& random_;
  int made_ = 0;  // gangs
};

}  // namespace gangfit::test
