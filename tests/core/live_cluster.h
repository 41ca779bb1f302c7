// A cluster of whole-node pods, for the tests of commits.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "tests/core/run_round.h"
#include "tests/support/builders.h"

namespace gangfit::test {

// Each node has one GPU, and each pod takes one. Nodes are named as by Racks, as in "b-r-0".
struct LiveCluster {
  static constexpr int kStart = 1'800'000'000;

  Cluster cluster;
  PoolSetup setup;
  int commits = 0;

  void Send(const Changes& changes) { Must(cluster.Update(changes)); }
  void Pass(int seconds) { Send({.now = At(kStart + seconds)}); }
  [[nodiscard]] ClusterStats Stats() const { return Must(cluster.Stats()); }

  void AddRack(const std::string& rack, std::size_t nodes, const std::string& pool = "") {
    Changes changes = Racks({{"b", rack, std::vector<std::int64_t>(nodes, 1)}});
    for (Node& node : changes.nodes) node.pool = pool;
    changes.now = At(kStart);
    Send(changes);
  }

  Pod Start(const std::string& name, const std::string& node, const std::string& pool = "") {
    Pod pod = GpuPod(name, node, 1);
    pod.pool = pool;
    Send({.pods = {pod}});
    return pod;
  }

  static Gang Ask(const std::string& name, std::int64_t pods, std::int32_t priority = 0,
                  Names pools = {}) {
    return {.root = Leaf(name, pods, 1),
            .priority = priority,
            .preempt = true,
            .pools = std::move(pools)};
  }

  Plan Place(const Gang& gang) { return Must(Must(cluster.OpenSession()).Place(gang)); }

  absl::StatusOr<Commitment> Commit(const Gang& gang, const Plan& plan) {
    return cluster.Commit(gang, plan, NamesFor({{{plan}}}, std::to_string(commits++))[plan.gang]);
  }
  Commitment Commit(const Gang& gang) { return Must(Commit(gang, Place(gang))); }

  Round RunRound(const std::vector<GangRequest>& gangs) {
    return Must(Must(cluster.OpenSession()).RunRound(setup, gangs));
  }
  absl::StatusOr<std::vector<Commitment>> CommitRound(const std::vector<GangRequest>& gangs,
                                                      const Round& round) {
    return cluster.CommitRound(setup, gangs, round, NamesFor(round, std::to_string(commits++)));
  }
  std::vector<Commitment> CommitRound(const std::vector<GangRequest>& gangs) {
    return Must(CommitRound(gangs, RunRound(gangs)));
  }

  void Bind(const Commitment& commitment) {
    for (const CommittedPod& each : commitment.pods) Send({.pods = {each.pod}});
  }
  void Remove(const Commitment& commitment) {
    for (const CommittedPod& each : commitment.pods) Send({.removed_pods = {each.pod.name}});
  }
};

}  // namespace gangfit::test
