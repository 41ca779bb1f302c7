// Tiny random problems for moves. Their clusters are tight, so that steps depend on each other.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tests/support/builders.h"
#include "tests/support/move_rules.h"
#include "tests/support/random.h"

namespace gangfit::test {

class MoveGenerator {
 public:
  // Each seed has a few of the features, as all of them at once would leave nothing able to move.
  explicit MoveGenerator(std::uint64_t seed)
      : random_(seed),
        has_devices_(random_.Percent(35)),
        has_shares_(has_devices_ && random_.Percent(50)),
        has_cpu_(random_.Percent(25)),
        has_pools_(random_.Percent(20)),
        has_keys_(random_.Percent(25)),
        has_masks_(random_.Percent(20)),
        untidy_(random_.Pick({0, 0, 10})) {}

  // Returns a problem whose goal seldom holds already, and is seldom plainly out of reach.
  MoveProblem Make() {
    problem_.cluster = {.topologies = std::vector{Network()}, .now = At(100)};
    if (has_pools_) cluster().pool_setup = {.pools = {{"lender"}, {"borrower", {"lender"}}}};
    for (int i = random_.Between(3, has_devices_ ? 4 : 5); i > 0; --i) AddNode();
    const std::size_t pods = cluster().nodes.size() + random_.Below(3);
    for (int i = 0; i < 8 && cluster().pods.size() < pods; ++i) AddRunningGang(i);
    AddBystanders();
    if (random_.Percent(25)) AddHold();
    if (random_.Percent(20)) AddBudget();
    const MoveProblem without_goal = problem_;
    const int kind = random_.Pick({0, 0, 1, 2});
    for (int tries = random_.Percent(10) ? 1 : 8; tries > 0; --tries) {
      problem_ = without_goal;
      SetGoal(kind);
      if (NeedsMoves()) break;
    }
    if (random_.Percent(20)) problem_.goal.max_cost = random_.Between(0, 6);
    for (const GangRequest& request : problem_.gangs) cluster().gangs.push_back(request.gang.root);
    return problem_;
  }

 private:
  Changes& cluster() { return problem_.cluster; }
  const std::string& AnyNode() { return random_.Pick(cluster().nodes).name; }
  std::string AnyPool() { return has_pools_ ? random_.Pick({"lender", "borrower"}) : ""; }

  void AddNode() {
    const std::size_t number = cluster().nodes.size();
    const std::string rack = "r" + std::to_string(random_.Percent(80) ? number / 2 : 0);
    Node node{"n" + std::to_string(number), {{"block", "b"}, {"rack", rack}}};
    const int gpus = has_devices_ ? random_.Pick({2, 3, 4, 4}) : random_.Pick({3, 4, 4, 4, 6});
    node.allocatable["gpu"] = gpus;
    if (has_cpu_) node.allocatable["cpu"] = random_.Between(3, 5);
    for (int i = 0; has_devices_ && i < gpus; ++i) {
      node.devices.push_back({"g" + std::to_string(i), "gpu", i < 2 ? "x" : "y", {rack}});
      node.devices.back().memory = 100;
    }
    node.pool = AnyPool();
    node.unschedulable = random_.Percent(untidy_);
    if (random_.Percent(untidy_)) node.taints = {{"reserved"}};
    if (random_.Percent(untidy_)) node.labels.erase("rack");
    cluster().nodes.push_back(std::move(node));
  }

  // Sets the requests and the shares of a leaf or a pod.
  template <typename Asker>
  void Ask(Asker& asker, int gpus) {
    asker.requests.clear();
    asker.shares.clear();
    if (has_cpu_) asker.requests["cpu"] = random_.Between(1, 2);
    if (has_shares_ && random_.Percent(50)) {
      asker.shares = {{.resource = "gpu", .memory_percent = random_.Pick({30, 50, 70})}};
    } else if (!has_cpu_ || random_.Percent(85)) {
      asker.requests["gpu"] = gpus;
    }
  }

  int SmallSize() { return random_.Pick({1, 1, 2, 2, 2, 3}); }

  Group MakeLeaf(const std::string& name, int pods, int gpus) {
    Group leaf{.name = name, .pods = pods};
    Ask(leaf, gpus);
    if (pods > 1 && random_.Percent(15)) leaf.spread_pods = {random_.Pick({"host", "rack"}), 1};
    if (has_devices_ && leaf.requests.contains("gpu") && gpus == 2 && random_.Percent(50))
      leaf.device_domain = DeviceRule::kRequired;
    if (random_.Percent(8)) leaf.node_selector = {{"rack", random_.Pick({"r0", "r1"})}};
    if (random_.Percent(2 * untidy_)) leaf.tolerations = {{"reserved"}};
    return leaf;
  }

  Moves AnyWayToMove() {
    return random_.Percent(8) ? Moves::kNever : random_.Pick({Moves::kWhole, Moves::kSingly});
  }

  Group MakeRoot(const std::string& name) {
    Group root{.name = name};
    const int shape = random_.Between(0, 9);
    if (shape < 7) {
      root = MakeLeaf(name, random_.Pick({1, 1, 1, 2, 2, 3}), SmallSize());
      root.moves = AnyWayToMove();
    } else if (shape < 9) {
      Group& copy =
          root.groups.emplace_back(MakeLeaf("copy", random_.Pick({1, 1, 2}), SmallSize()));
      copy.replicas = 2;
      copy.moves = AnyWayToMove();
      if (random_.Percent(30)) copy.required = "rack";
      if (random_.Percent(40)) copy.spread_replicas = {random_.Pick({"host", "rack"}), 1};
    } else {
      root.groups = {MakeLeaf("leader", 1, SmallSize()), MakeLeaf("worker", 1, SmallSize())};
      for (Group& child : root.groups) child.moves = AnyWayToMove();
      if (random_.Percent(60)) root.moves = Moves::kWhole;
    }
    return root;
  }

  GangRequest& AddGang(Group root) {
    if (random_.Percent(25)) root.required = "rack";
    if (random_.Percent(20)) root.preferred = "host";
    if (has_devices_ && random_.Percent(20)) root.fabric = DeviceRule::kRequired;
    if (has_keys_ && random_.Percent(30))
      root.exclusive = {random_.Pick({"host", "rack"}), "apart"};
    if (has_keys_ && random_.Percent(25)) root.together = {"rack", "close"};
    GangRequest request{{.root = std::move(root), .priority = random_.Between(0, 2)}};
    request.gang.preemptible = random_.Percent(70);
    if (has_pools_) request.gang.pools = {AnyPool()};
    if (has_masks_ && random_.Percent(30)) request.options.masks.push_back({.deny = {AnyNode()}});
    if (has_masks_ && !cluster().pods.empty() && random_.Percent(50))
      request.options.masks.push_back({.avoid = {random_.Pick(cluster().pods).name}});
    return problem_.gangs.emplace_back(std::move(request));
  }

  // Returns the devices that the pod could have on the node, or nothing if it has no room there.
  std::optional<std::vector<DeviceUse>> RoomFor(const Pod& pod, const Node& node) {
    Resources free = node.allocatable;
    std::map<std::string, std::int64_t> percents;
    for (const Pod& other : cluster().pods) {
      if (other.node != node.name) continue;
      for (const auto& [resource, amount] : other.requests) free[resource] -= amount;
      for (const DeviceUse& use : other.devices) percents[use.id] += PercentTaken(other.shares);
    }
    for (const auto& [resource, amount] : pod.requests) {
      if (amount > free[resource]) return std::nullopt;
    }
    std::vector<DeviceUse> uses;
    if (!has_devices_) return uses;
    for (const Device& device : node.devices) {
      if (percents[device.id] + PercentTaken(pod.shares) <= 100) uses.push_back({device.id});
    }
    const std::int64_t wanted = Requested(pod.requests, "gpu") + std::ssize(pod.shares);
    if (std::ssize(uses) < wanted) return std::nullopt;
    random_.Shuffle(uses);
    uses.resize(static_cast<std::size_t>(wanted));
    return uses;
  }

  // Puts the pod on a node with room, if it finds one. That may break the rules of its gang.
  void Bind(Pod pod) {
    for (int tries = 0; tries < 4; ++tries) {
      const Node& node = random_.Pick(cluster().nodes);
      const std::optional<std::vector<DeviceUse>> devices = RoomFor(pod, node);
      if (!devices) continue;
      pod.node = node.name;
      pod.devices = *devices;
      cluster().pods.push_back(std::move(pod));
      return;
    }
  }

  void AddMembers(const Gang& gang, const Group& leaf, const std::string& path) {
    for (std::int32_t index = 0; index < leaf.pods; ++index) {
      Pod pod{.name = gang.root.name + "-" + std::to_string(cluster().pods.size()),
              .requests = leaf.requests,
              .gang = gang.root.name,
              .group = path,
              .index = index,
              .shares = leaf.shares,
              .priority = gang.priority,
              .eviction_cost = random_.Pick({0, 1, 1, 1, 1, 2, 3, 5}),
              .pool = has_pools_ ? gang.pools[0] : ""};
      if (random_.Percent(12)) Ask(pod, SmallSize());
      pod.permanent = random_.Percent(untidy_ / 2);
      pod.reserved = random_.Percent(untidy_ / 3);
      if (random_.Percent(untidy_ / 2)) pod.state = PodState::kDone;
      Bind(std::move(pod));
    }
  }

  void AddRunningGang(int number) {
    Gang& gang = AddGang(MakeRoot("job" + std::to_string(number))).gang;
    if (gang.root.groups.empty()) AddMembers(gang, gang.root, "");
    for (const Group& leaf : gang.root.groups) {
      for (std::int64_t copy = 0; copy < leaf.replicas; ++copy)
        AddMembers(gang, leaf, leaf.name + "[" + std::to_string(copy) + "]");
    }
    if (!gang.root.groups.empty() || random_.Percent(75)) return;
    gang.root.pods += random_.Between(1, 2);
    if (random_.Percent(60)) gang.root.min_pods = random_.Between(1, 2);
  }

  void AddBystanders() {
    if (random_.Percent(10)) Bind(GpuPod("lone", "", 1));
    if (random_.Percent(10)) Bind(GpuPod("leaving", "", 1, PodState::kReleasing));
    if (random_.Percent(10)) Bind({.name = "daemon", .permanent = true});
  }

  void AddHold() {
    Hold hold{"waiting", random_.Between(0, 2), {AnyNode()}, At(200), random_.Percent(50)};
    if (random_.Percent(30)) hold.nodes.push_back(AnyNode());
    // The model has no guests on borrowed nodes.
    if (has_pools_) hold.closed = true;
    cluster().holds = {hold};
  }

  void AddBudget() {
    DisruptionBudget budget{"budget", {}, random_.Pick({0, 1, 1, 1, 2})};
    for (const Pod& pod : cluster().pods) {
      if (random_.Percent(budget.allowed == 0 ? 25 : 80)) budget.pods.push_back(pod.name);
    }
    cluster().disruption_budgets = {budget};
  }

  // Returns whether the goal does not hold, but would if all that may move were gone.
  bool NeedsMoves() {
    Changes cleared = cluster();
    for (const MoveUnit& unit : MoveUnitsOf(problem_)) {
      for (const std::size_t pod : unit.pods) cleared.pods[pod] = {};
    }
    return !MeetsGoal(problem_, cluster()) && MeetsGoal(problem_, cleared);
  }

  void AddGangToFit() {
    if (Group& last = problem_.gangs.back().gang.root; last.groups.empty() && random_.Percent(20)) {
      last.min_pods = ++last.pods;
      last.pods += random_.Between(0, 1);
      problem_.goal.fit = last.name;
      return;
    }
    const int pods = random_.Pick({1, 1, 1, 2, 2, 3});
    Group root = MakeLeaf("new", pods, random_.Pick({2, 2, 3, 3, 4}));
    if (random_.Percent(30)) {
      root.min_pods = pods;
      root.pods += random_.Between(1, 2);
    }
    Gang& gang = AddGang(std::move(root)).gang;
    if (has_pools_ && random_.Percent(50)) gang.pools = {"lender", "borrower"};
    if (random_.Percent(15)) gang.preempt = true;
    if (random_.Percent(10)) gang.wait = {1, At(200)};
    if (random_.Percent(10)) gang.hold_until = At(200);
    problem_.goal.fit = gang.root.name;
  }

  void SetGoal(int kind) {
    MoveGoal& goal = problem_.goal;
    if (kind == 0) {
      AddGangToFit();
    } else if (kind == 1) {
      goal.empty = {AnyNode()};
      if (random_.Percent(25)) goal.empty.push_back(AnyNode());
    } else {
      goal.free = {random_.Pick({"host", "host", "rack"}), random_.Pick({1, 1, 2}), "gpu"};
    }
  }

  Random random_;
  bool has_devices_;
  bool has_shares_;
  bool has_cpu_;
  bool has_pools_;
  bool has_keys_;
  bool has_masks_;
  int untidy_;  // percent
  MoveProblem problem_;
};

}  // namespace gangfit::test
