// Random problems that are small enough for BruteForce, and always well-formed.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tests/support/device_generator.h"
#include "tests/support/problem.h"
#include "tests/support/random.h"
#include "tests/support/rules.h"

namespace gangfit::test {

class Generator {
 public:
  // Each seed has its own density of filters and missing labels, so that some problems are plain.
  explicit Generator(std::uint64_t seed)
      : random_(seed),
        filters_(random_.Pick({0, 0, 10, 30})),
        gaps_(random_.Pick({0, 0, 10, 30})) {}

  Random& random() { return random_; }

  // From now on the nodes, pods and gangs that it makes have devices and device rules.
  void UseDevices() {
    devices_.emplace(random_);
    filters_ /= 3;
  }

  // Every feature but devices, on up to 8 nodes and 10 pods.
  Problem Mixed() {
    Problem problem;
    problem.cluster.topologies = Topologies();
    for (int n = random_.Between(2, 8); n > 0; --n) {
      problem.cluster.nodes.push_back(MakeNode("n" + std::to_string(n)));
    }
    problem.gang = MakeGang(problem.cluster, "gang", random_.Between(2, 10));
    for (int p = random_.Between(0, 4); p > 0; --p) {
      const std::string node = random_.Percent(5) ? "gone" : AnyNode(problem);
      problem.cluster.pods.push_back(MakePod("p" + std::to_string(p), node));
    }
    if (random_.Percent(40)) AddMembers(problem);
    AddOptions(problem);
    return problem;
  }

  // One pod shape in nested segments, on three or four levels: what the tree recurrence is for.
  Problem Segmented() {
    Problem problem;
    Topology topology{"network", {Named("zone"), Named("block"), Named("rack"), Host()}};
    if (random_.Percent(50)) topology.levels.erase(topology.levels.begin() + random_.Pick({0, 3}));
    problem.cluster.topologies = {topology};
    for (int n = random_.Between(5, 12); n > 0; --n) {
      problem.cluster.nodes.push_back({.name = "n" + std::to_string(n),
                                       .labels = MakeLabels(),
                                       .allocatable = {{"gpu", random_.Pick({1, 2, 2, 3, 4, 6})}}});
    }
    const int layers = random_.Between(0, 2);
    problem.gang.root = Segment(topology, "gang", 0, layers, random_.Between(5, 9));
    if (random_.Percent(15)) AddMembers(problem);
    if (random_.Percent(30)) AddOptions(problem);
    return problem;
  }

  Problem WithDoubts() {
    Problem problem = WithDevices();
    DeviceGenerator doubter(random_);
    for (Node& node : problem.cluster.nodes) doubter.AddDoubts(node);
    return problem;
  }

  // Device rules among all the others, on up to 5 nodes and 6 pods.
  Problem WithDevices() {
    UseDevices();
    Problem problem;
    problem.cluster.topologies = Topologies();
    for (int n = random_.Between(2, 5); n > 0; --n) {
      problem.cluster.nodes.push_back(MakeNode("n" + std::to_string(n)));
    }
    problem.gang = MakeGang(problem.cluster, "gang", random_.Between(2, 6));
    for (int p = random_.Between(0, 2); p > 0; --p) {
      problem.cluster.pods.push_back(MakePod("p" + std::to_string(p), AnyNode(problem)));
    }
    if (random_.Percent(35)) AddMembers(problem);
    if (devices_) devices_->NameDevices(problem.cluster);
    AddOptions(problem);
    return problem;
  }

  std::vector<Topology> Topologies() {
    if (random_.Percent(4)) return {};
    Topology network{"network"};
    if (random_.Percent(25)) network.levels.push_back(Named("zone"));
    if (random_.Percent(70)) network.levels.push_back(Named("block"));
    network.levels.push_back(Named("rack"));
    if (random_.Percent(75)) network.levels.push_back(Host());
    if (random_.Percent(70)) return {network};
    Topology power{"power", {Named("feed")}};
    if (random_.Percent(30)) power.levels.push_back(Named("rack"));
    if (random_.Percent(50)) power.levels.push_back(Host());
    return {network, power};
  }

  Node MakeNode(std::string name) {
    Node node{.name = std::move(name), .labels = MakeLabels()};
    node.allocatable["cpu"] = std::int64_t{1000} * random_.Between(3, 9);
    if (random_.Percent(90)) node.allocatable["gpu"] = random_.Between(1, 6);
    if (random_.Percent(20)) node.allocatable["pods"] = random_.Between(0, 4);
    if (random_.Percent(10)) node.used[random_.Pick({"gpu", "pods"})] = random_.Between(0, 2);
    while (node.taints.size() < 2 && random_.Percent(filters_)) {
      node.taints.push_back({node.taints.empty() ? "team" : "repair", AOrB(), Effect()});
    }
    node.unschedulable = random_.Percent(filters_ / 3);
    if (devices_) devices_->ListDevices(node);
    return node;
  }

  Pod MakePod(std::string name, std::string node) {
    Pod pod{.name = std::move(name),
            .node = std::move(node),
            .requests = Requests(),
            .state = random_.Pick({PodState::kRunning, PodState::kRunning, PodState::kRunning,
                                   PodState::kReleasing, PodState::kDone})};
    if (devices_) devices_->GuessDevices(pod);
    return pod;
  }

  // At most `pods` pods, on the topologies of `cluster`.
  Gang MakeGang(const Changes& cluster, std::string name, int pods) {
    topologies_ = TopologiesOf(cluster);
    shapes_ = {Requests(), Requests(), Requests()};
    shapes_.resize(random_.Below(3) + 1);
    return {MakeGroup(std::move(name), {}, pods)};
  }

 private:
  // What a group inherits.
  struct Scope {
    int depth = 0;
    std::size_t topology = 0;
    std::map<std::size_t, std::size_t> required;  // by topology, the narrowest level so far
  };

  static Level Named(const std::string& name) { return {name, "example.com/" + name}; }
  static Level Host() { return {"host", std::string(kHostnameKey)}; }

  std::string AOrB() { return random_.Pick({"a", "b"}); }
  TaintEffect Effect() {
    return random_.Pick(
        {TaintEffect::kNoSchedule, TaintEffect::kPreferNoSchedule, TaintEffect::kNoExecute});
  }
  std::string AnyNode(const Problem& problem) { return random_.Pick(problem.cluster.nodes).name; }
  std::string Spell(const Level& level) { return random_.Percent(80) ? level.name : level.key; }

  std::optional<std::int64_t> Minimum(std::int64_t count, int chance) {
    if (!random_.Percent(chance)) return std::nullopt;
    return random_.Between(random_.Percent(30) ? 0 : 1, static_cast<int>(count));
  }

  std::optional<Spread> MaybeSpread(const Topology& topology, int most, int chance) {
    if (!random_.Percent(chance)) return std::nullopt;
    return Spread{Spell(random_.Pick(topology.levels)), random_.Between(1, most)};
  }

  // Values repeat across levels and parents, as only the whole path tells domains apart.
  Labels MakeLabels() {
    Labels labels;
    for (const char* level : {"zone", "block", "rack", "feed"}) {
      if (!random_.Percent(gaps_)) {
        labels[Named(level).key] = AOrB();
      } else if (random_.Percent(25)) {
        labels[Named(level).key] = "";
      }
    }
    if (random_.Percent(80)) labels["tier"] = random_.Pick({"1", "2", "10", "high"});
    if (random_.Percent(20)) labels[Host().key] = AOrB();  // must not shape the host level
    return labels;
  }

  Resources Requests() {
    Resources requests;
    if (random_.Percent(60)) requests["cpu"] = std::int64_t{500} * random_.Between(1, 6);
    if (random_.Percent(80)) requests["gpu"] = random_.Pick({0, 1, 1, 1, 2, 2, 3});
    if (devices_) devices_->AddRequests(requests);
    return requests;
  }

  LabelRequirement Requirement() {
    using Op = LabelOperator;
    const Op op =
        random_.Pick({Op::kIn, Op::kNotIn, Op::kExists, Op::kDoesNotExist, Op::kGt, Op::kLt});
    if (op == Op::kExists || op == Op::kDoesNotExist) return {"tier", op};
    if (op == Op::kGt || op == Op::kLt) return {"tier", op, {random_.Pick({"1", "2", "3"})}};
    return {random_.Pick<std::string>({"tier", Named("rack").key, Host().key}), op, {"2", AOrB()}};
  }

  void AddFilters(Group& leaf) {
    if (random_.Percent(filters_)) leaf.node_selector[Named("feed").key] = AOrB();
    while (random_.Percent(filters_)) {
      AffinityTerm& term = leaf.node_affinity.emplace_back();
      for (int i = random_.Pick({0, 1, 1, 1, 1, 2}); i > 0; --i) term.push_back(Requirement());
    }
    while (random_.Percent(filters_ * 2)) {
      Toleration toleration{.key = random_.Pick({"team", "team", "repair", ""})};
      if (toleration.key.empty() || random_.Percent(50)) {
        toleration.op = TolerationOperator::kExists;
      } else {
        toleration.value = AOrB();
      }
      if (random_.Percent(40)) toleration.effect = Effect();
      leaf.tolerations.push_back(toleration);
    }
  }

  void AddTopologyRules(Group& group, Scope& scope) {
    if (topologies_.size() > 1 && random_.Percent(40)) {
      scope.topology = random_.Below(topologies_.size());
      group.topology = topologies_[scope.topology].name;
    }
    const Topology& topology = topologies_[scope.topology];
    if (random_.Percent(35)) {
      std::size_t& depth = scope.required[scope.topology];
      while (depth + 1 < topology.levels.size() && random_.Percent(40)) ++depth;
      group.required = Spell(topology.levels[depth]);
    }
    if (random_.Percent(55)) group.preferred = Spell(random_.Pick(topology.levels));
    group.spread_pods = MaybeSpread(topology, 3, 12);
    if (scope.depth > 0) {
      group.spread_replicas = MaybeSpread(topology, 2, group.replicas > 1 ? 35 : 5);
    }
  }

  Group MakeGroup(std::string name, Scope scope, int pods) {
    Group group{.name = std::move(name)};
    if (scope.depth > 0) {
      const int replicas = std::min(pods, random_.Pick({1, 1, 2, 2, 3}));
      pods /= replicas;
      group.replicas = replicas;
      group.min_replicas = Minimum(replicas, 30);
    }
    AddTopologyRules(group, scope);
    if (scope.depth == 3 || random_.Percent(scope.depth == 0 ? 20 : 65)) {
      group.pods = pods;
      group.min_pods = Minimum(pods, 30);
      group.requests = random_.Pick(shapes_);
      AddFilters(group);
      if (devices_) devices_->AddRules(group);
      return group;
    }
    ++scope.depth;
    // "w" is a prefix of "worker", and the order is not that of the names.
    for (const char* child : {"worker", "leader", "w"}) {
      if (pods == 0) break;
      const int share = random_.Between(1, pods);
      pods -= share;
      group.groups.push_back(MakeGroup(child, scope, share));
    }
    group.min_groups = Minimum(std::ssize(group.groups), 25);
    if (devices_) devices_->AddRules(group);
    return group;
  }

  // `layers` of segments lie below it, each required at `depth` or, mostly, below.
  Group Segment(const Topology& topology, std::string name, std::size_t depth, int layers,
                int pods) {
    const bool root = name == "gang";
    const std::size_t last = topology.levels.size() - 1;
    Group group{.name = std::move(name)};
    if (!root) {
      const int replicas = std::min(pods, random_.Pick({1, 2, 2, 2, 3, 4}));
      pods /= replicas;
      group.replicas = replicas;
      group.min_replicas = Minimum(replicas, 20);
      group.spread_replicas = MaybeSpread(topology, 2, 10);
    }
    if (random_.Percent(root ? 25 : 90)) {
      if (!root && depth < last && random_.Percent(30)) ++depth;
      group.required = topology.levels[depth].name;
      if (depth < last && random_.Percent(85)) ++depth;
    }
    if (random_.Percent(root ? 85 : 20)) group.preferred = random_.Pick(topology.levels).name;
    group.spread_pods = MaybeSpread(topology, 4, 8);
    if (layers > 0) {
      group.groups.push_back(Segment(topology, "segment", depth, layers - 1, pods));
    } else if (pods > 1 && random_.Percent(30)) {
      group.groups = {{.name = "leader", .pods = 1, .requests = {{"gpu", 2}}},
                      {.name = "worker", .pods = pods - 1, .requests = {{"gpu", 2}}}};
    } else {
      group.pods = pods;
      group.min_pods = Minimum(pods, root ? 40 : 10);
      group.requests = {{"gpu", 2}};
    }
    return group;
  }

  void AddMembers(Problem& problem) {
    const Rules rules(problem);
    AddMembers(problem, rules.root(), random_.Pick({15, 30, 60}));
  }

  // They stand anywhere, whatever the rules say; some name a place that the gang does not have.
  void AddMembers(Problem& problem, const Copy& copy, int chance) {
    for (const std::vector<Copy>& copies : copy.children) {
      for (const Copy& child : copies) AddMembers(problem, child, chance);
    }
    for (std::int32_t index = 0; index < copy.group->pods; ++index) {
      if (!random_.Percent(chance)) continue;
      Pod pod = MakePod("m" + std::to_string(problem.cluster.pods.size()), AnyNode(problem));
      if (random_.Percent(80)) pod.requests = copy.group->requests;
      pod.gang = random_.Percent(4) ? "other" : problem.gang.root.name;
      pod.group = random_.Percent(50) ? copy.path : WithoutZeros(copy.path);
      if (random_.Percent(4)) pod.group = Below(pod.group, "nobody");
      pod.index = random_.Percent(4) ? static_cast<std::int32_t>(copy.group->pods) : index;
      problem.cluster.pods.push_back(std::move(pod));
    }
  }

  std::vector<std::string> SomeNodes(const Problem& problem, int chance) {
    std::vector<std::string> names;
    for (const Node& node : problem.cluster.nodes) {
      if (random_.Percent(chance)) names.push_back(node.name);
    }
    if (random_.Percent(10)) names.emplace_back("gone");
    return names;
  }

  void AddOptions(Problem& problem) {
    while (random_.Percent(18)) {
      NodeMask mask{.deny = SomeNodes(problem, 25)};
      if (random_.Percent(35)) mask.allow = SomeNodes(problem, 70);
      for (const Group* group = &problem.gang.root;
           !group->groups.empty() && random_.Percent(60);) {
        group = &random_.Pick(group->groups);
        mask.group = Below(mask.group, group->name);
      }
      problem.options.masks.push_back(std::move(mask));
    }
    if (random_.Percent(25)) problem.options.hints = SomeNodes(problem, 40);
    problem.options.use_releasing = random_.Percent(30);
  }

  Random random_;
  int filters_;  // percent
  int gaps_;     // percent
  std::vector<Topology> topologies_;
  std::vector<Resources> shapes_;
  std::optional<DeviceGenerator> devices_;
};

}  // namespace gangfit::test
