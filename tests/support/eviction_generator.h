// Random crowded clusters, with a gang that may evict, small enough for BruteForceVictims.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "tests/support/device_generator.h"
#include "tests/support/eviction_rules.h"
#include "tests/support/generator.h"
#include "tests/support/problem.h"
#include "tests/support/rules.h"

namespace gangfit::test {

class EvictionGenerator {
 public:
  EvictionGenerator(std::uint64_t seed, bool with_devices)
      : generator_(seed),
        random_(generator_.random()),
        with_devices_(with_devices),
        costs_(random_.Pick<std::vector<int>>({{1}, {1, 1, 2, 3}, {1, 2, 5, 9}, {0, 0, 1, 2}})),
        ranks_(random_.Pick<std::vector<int>>({{0}, {0, 1}, {-2, 0, 1, 2}, {0, 1, 2, 2, 3, 4}})) {
    if (with_devices) generator_.UseDevices();
  }

  Random& random() { return random_; }

  Problem Make() {
    Problem problem;
    Changes& cluster = problem.cluster;
    cluster.topologies = generator_.Topologies();
    for (int n = random_.Between(2, with_devices_ ? 3 : 4); n > 0; --n) {
      cluster.nodes.push_back(generator_.MakeNode("n" + std::to_string(n)));
    }
    problem.gang = generator_.MakeGang(cluster, "gang", random_.Between(1, with_devices_ ? 4 : 5));
    problem.gang.priority = 3;
    problem.gang.preempt = random_.Percent(97);

    const auto others = static_cast<std::size_t>(random_.Between(4, 8));
    while (cluster.pods.size() + 2 <= others && random_.Percent(60)) {
      AddVictimGang(cluster, static_cast<int>(others - cluster.pods.size()));
    }
    while (cluster.pods.size() < others) AddPod(cluster);
    if (random_.Percent(30)) AddMembers(cluster, problem.gang.root, 35);
    if (with_devices_) DeviceGenerator(random_).NameDevices(cluster);
    if (random_.Percent(30)) AddCandidates(problem);
    problem.options.use_releasing = random_.Percent(20);
    if (random_.Percent(10)) problem.options.masks = {{.deny = {"n1"}}};
    if (random_.Percent(10)) problem.options.hints = {"n2"};
    DrawBudgets(random_, cluster);
    return problem;
  }

 private:
  // Mostly on the node with the most GPUs left, so that few are free and few nodes are overfull.
  std::string NextNode(const Changes& cluster) {
    if (random_.Percent(15)) return random_.Pick(cluster.nodes).name;
    std::pair<std::int64_t, std::string> best{-100, ""};
    for (const Node& node : cluster.nodes) {
      std::int64_t left = Requested(node.allocatable, "gpu");
      for (const Pod& pod : cluster.pods) {
        if (pod.node == node.name) left -= Requested(pod.requests, "gpu");
      }
      best = std::max(best, {left, node.name});
    }
    return best.second;
  }

  Pod& AddPod(Changes& cluster) {
    Pod pod = generator_.MakePod("p" + std::to_string(cluster.pods.size()), NextNode(cluster));
    if (random_.Percent(70)) pod.state = PodState::kRunning;
    if (random_.Percent(60)) pod.requests["gpu"] = random_.Pick({1, 2, 2, 3});
    pod.priority = random_.Pick(ranks_);
    pod.preemptible = random_.Percent(93);
    pod.eviction_cost = random_.Pick(costs_);
    return cluster.pods.emplace_back(std::move(pod));
  }

  void AddMembers(Changes& cluster, const Group& root, int chance) {
    const Problem outline{.cluster = {.topologies = cluster.topologies}, .gang = {root}};
    const Rules rules(outline);
    const int priority = random_.Pick(ranks_);
    for (const LeafCopy& leaf : rules.leaves()) {
      for (std::int32_t index = 0; index < leaf.size; ++index) {
        if (!random_.Percent(chance)) continue;
        Pod& pod = AddPod(cluster);
        pod.gang = root.name;
        pod.group = random_.Percent(50) ? leaf.path : WithoutZeros(leaf.path);
        pod.index = index;
        if (random_.Percent(85)) pod.priority = priority;
        if (root.name == "gang") pod.requests = leaf.group->requests;
      }
    }
  }

  // Now and then the cluster is not told of it, and its members go singly.
  void AddVictimGang(Changes& cluster, int most) {
    const std::string name = "v" + std::to_string(made_++);
    const Group root = generator_.MakeGang(cluster, name, random_.Between(2, most)).root;
    AddMembers(cluster, root, random_.Pick({100, 100, 100, 80}));
    if (random_.Percent(95)) cluster.gangs.push_back(root);
  }

  void AddCandidates(Problem& problem) {
    std::vector<Candidate> candidates;
    for (const Pod& pod : problem.cluster.pods) {
      if (random_.Percent(10)) continue;
      candidates.push_back({pod.name, random_.Pick(ranks_) * 2, random_.Pick(costs_)});
    }
    if (random_.Percent(20)) candidates.push_back({"unknown"});
    problem.options.candidates = std::move(candidates);
    problem.gang.preempt = random_.Percent(50);
  }

  Generator generator_;
  Random& random_;
  bool with_devices_;
  std::vector<int> costs_;
  std::vector<int> ranks_;
  int made_ = 0;  // victim gangs
};

}  // namespace gangfit::test
