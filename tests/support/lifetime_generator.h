// Tiny crowded clusters, each with a gang that draws on every feature at once. They are tidy: no
// node is overfull, and every pod names its devices.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "tests/support/generator.h"
#include "tests/support/lifetime_rules.h"

namespace gangfit::test {

class LifetimeGenerator {
 public:
  explicit LifetimeGenerator(std::uint64_t seed)
      : generator_(seed),
        random_(generator_.random()),
        with_devices_(random_.Percent(40)),
        with_shares_(with_devices_ && random_.Percent(55)),
        costs_(random_.Pick<std::vector<int>>({{1}, {1}, {1, 1, 2, 3}, {0, 0, 1, 2}})),
        priorities_(random_.Pick<std::vector<int>>({{0}, {0, 0, 1}, {-1, 0, 1, 2, 3}})) {}

  // Call it once.
  Problem Make() {
    cluster().now = absl::FromUnixSeconds(kNow);
    cluster().topologies = {{"network", levels_}};
    for (int n = random_.Between(3, with_devices_ ? 4 : 6); n > 0; --n) AddNode();
    if (random_.Percent(55)) {
      AddGang();
    } else {
      AddRunningGang();
    }
    AddHolds();
    const std::size_t most =
        cluster().pods.size() + static_cast<std::size_t>(random_.Between(2, 6));
    for (const char* name : {"x", "y"}) {
      if (cluster().pods.size() < most && random_.Percent(65)) AddOtherGang(name);
    }
    for (std::size_t i = cluster().pods.size(); i < most; ++i) AddLonePod("p" + std::to_string(i));
    problem_.options.use_releasing = random_.Percent(35);
    DrawBudgets(random_, cluster());
    if (random_.Percent(25)) DrawAvoidedPods();
    return problem_;
  }

 private:
  static constexpr int kNow = 100;
  static constexpr int kPriority = 2;

  Changes& cluster() { return problem_.cluster; }

  // Now and then it has just passed.
  absl::Time Deadline() { return absl::FromUnixSeconds(random_.Percent(8) ? kNow : 2 * kNow); }

  void AddNode() {
    Node node{.name = "n" + std::to_string(cluster().nodes.size())};
    const std::string rack = random_.Pick({"r0", "r0", "r1", "r1", "r2"});
    node.labels["block"] = rack == "r2" ? "b1" : "b0";
    if (random_.Percent(97)) node.labels["rack"] = rack;
    const int gpus = random_.Pick({1, 2, 2, 2, 3});
    node.allocatable["gpu"] = gpus;
    const std::string fabric = random_.Pick({"east", "east", "west"});
    for (int i = 0; with_devices_ && i < gpus; ++i) {
      node.devices.push_back({.id = "gpu" + std::to_string(i),
                              .resource = "gpu",
                              .domain = random_.Pick({"left", "left", "right"}),
                              .fabrics = {fabric},
                              .healthy = random_.Percent(96),
                              .memory = 100});
    }
    cluster().nodes.push_back(std::move(node));
  }

  // For a leaf or a pod.
  template <typename Asker>
  void DrawRequests(Asker& asker) {
    asker.requests.clear();
    if (with_shares_ && random_.Percent(65)) {
      asker.shares = {{.resource = "gpu", .memory_percent = random_.Pick({40, 50, 60, 70})}};
    } else {
      asker.requests["gpu"] = random_.Pick({1, 1, 1, 2});
    }
  }

  DeviceRule DrawDeviceRule() {
    if (!with_devices_ || random_.Percent(65)) return DeviceRule::kNone;
    return random_.Pick({DeviceRule::kPreferred, DeviceRule::kRequired});
  }

  // A tree of Generator's, with requests that suit these nodes and no filters.
  Group DrawTree(const std::string& name, int pods) {
    Group root = generator_.MakeGang(cluster(), name, pods).root;
    Walk(cluster(), root, [&](Group& group, const std::string&, const Topology&) {
      group.node_selector.clear();
      group.node_affinity.clear();
      group.tolerations.clear();
      if (group.groups.empty()) DrawRequests(group);
    });
    return root;
  }

  // The level of `together` may be no narrower than any that the root's descendants require.
  void DrawKeys(Group& root, int exclusive_chance, int together_chance) {
    const bool is_exclusive = random_.Percent(exclusive_chance);
    const std::string owner = random_.Percent(15) ? "team" : "";
    std::size_t narrowest = levels_.size() - 1;
    Walk(cluster(), root, [&](Group& group, const std::string& stem, const Topology& topology) {
      if (is_exclusive && random_.Percent(stem.empty() ? 80 : 30))
        group.exclusive = {random_.Pick({"rack", "rack", "host"}), "k", owner};
      if (!stem.empty() && !group.required.empty())
        narrowest = std::min(narrowest, Depth(topology, group.required));
    });
    if (!random_.Percent(together_chance)) return;
    root.together = {levels_[std::min(narrowest, random_.Pick<std::size_t>({0, 1, 1, 2}))].name,
                     "k"};
  }

  void DrawAvoidedPods() {
    NodeMask mask{.avoid = {"stranger"}, .level = random_.Pick({"", "", "rack"})};
    if (const Group& root = problem_.gang.root; !root.groups.empty() && random_.Percent(40))
      mask.group = random_.Pick(root.groups).name;
    for (const Pod& pod : cluster().pods) {
      if (pod.gang != problem_.gang.root.name && random_.Percent(40))
        mask.avoid.push_back(pod.name);
    }
    problem_.options.masks.push_back(std::move(mask));
  }

  // One group may grow, and one leaf may have spares.
  void DrawGrowthAndSpares() {
    std::vector<Group*> groups;
    std::vector<Group*> leaves;
    Walk(cluster(), problem_.gang.root,
         [&](Group& group, const std::string& stem, const Topology&) {
           if (!stem.empty()) groups.push_back(&group);
           if (group.groups.empty()) leaves.push_back(&group);
         });
    if (random_.Percent(25)) random_.Pick(leaves)->spares = random_.Pick({1, 1, 2});
    if (random_.Percent(45)) return;
    if (groups.empty() || random_.Percent(60)) {
      Group& leaf = *random_.Pick(leaves);
      leaf.max_pods = leaf.pods + random_.Pick({1, 1, 2});
    } else {
      Group& group = *random_.Pick(groups);
      group.max_replicas = group.replicas + 1;
    }
  }

  // In place of its own `required` levels, the whole gang or each leaf copy keeps to a rack.
  void KeepToRacks(Group& root) {
    const bool binds_leaves = random_.Percent(35);
    Walk(cluster(), root, [&](Group& group, const std::string& stem, const Topology&) {
      group.required = (binds_leaves ? group.groups.empty() : stem.empty()) ? "rack" : "";
    });
  }

  // One of its two copies is enough, so it can be met and yet have a stranded pod.
  Group TwoPairs() {
    Group pair{.name = "pair", .replicas = 2, .min_replicas = 1, .pods = 2, .required = "rack"};
    DrawRequests(pair);
    return {.name = "gang", .groups = {pair}};
  }

  void DrawRoot() {
    Group& root = problem_.gang.root;
    root = DrawTree("gang", random_.Pick({1, 2, 2, 2, 3, 3, 4}));
    if (random_.Percent(65)) problem_ = MadeRigid(problem_);
    if (random_.Percent(50)) KeepToRacks(root);
    if (random_.Percent(9)) root = TwoPairs();
    Walk(cluster(), root, [&](Group& group, const std::string&, const Topology&) {
      group.fabric = DrawDeviceRule();
      if (group.groups.empty()) group.device_domain = DrawDeviceRule();
    });
  }

  // Nearly always, it would fit on the empty cluster.
  void AddGang() {
    Gang& gang = problem_.gang = Gang();
    DrawRoot();
    while (!Fits(problem_) && random_.Percent(90)) DrawRoot();
    DrawKeys(gang.root, 28, 25);
    DrawGrowthAndSpares();
    gang.priority = kPriority;
    gang.preempt = random_.Percent(70);
    gang.preemptible = random_.Percent(75);
    gang.repair = random_.Percent(70);
    if (random_.Percent(45)) gang.hold_until = Deadline();
    if (random_.Percent(55)) return;
    gang.wait = {random_.Pick({0.7, 0.9, 1.0}), Deadline()};
    if (random_.Percent(70)) gang.root.preferred = "host";  // so that scores differ
  }

  // Gives the pod what it asks for on that node, or returns false if the node lacks it.
  bool Bind(Pod pod, const Node& node) {
    std::int64_t free = Requested(node.allocatable, "gpu");
    std::map<std::string, std::int64_t> percent_used;
    for (const Pod& other : cluster().pods) {
      if (other.node != node.name) continue;
      free -= Requested(other.requests, "gpu");
      for (const DeviceUse& use : other.devices) percent_used[use.id] += PercentTaken(other.shares);
    }
    const std::int64_t whole = Requested(pod.requests, "gpu");
    const std::int64_t wanted = whole + std::ssize(pod.shares);
    std::vector<Device> devices = node.devices;
    random_.Shuffle(devices);
    for (const Device& device : devices) {
      if (std::ssize(pod.devices) < wanted &&
          percent_used[device.id] + PercentTaken(pod.shares) <= 100)
        pod.devices.push_back({device.id});
    }
    if (whole > free || (with_devices_ && std::ssize(pod.devices) < wanted)) return false;
    pod.node = node.name;
    cluster().pods.push_back(std::move(pod));
    return true;
  }

  // A guest goes to a held node if it can. A pod for which there is no room is left out.
  void BindAnywhere(const Pod& pod) {
    std::vector<Node> nodes = cluster().nodes;
    random_.Shuffle(nodes);
    const std::vector<std::string> held = OwnHeldNodes(problem_);
    if (pod.guest && random_.Percent(70)) {
      std::stable_partition(nodes.begin(), nodes.end(),
                            [&](const Node& node) { return Has(held, node.name); });
    }
    for (const Node& node : nodes) {
      if (Bind(pod, node)) return;
    }
  }

  Pod MemberLike(Pod pod, const LeafCopy& leaf, std::size_t index) {
    pod.name = pod.gang + "-" + std::to_string(members_made_++);
    pod.requests = leaf.group->requests;
    pod.shares = leaf.group->shares;
    pod.group = leaf.path;
    pod.index = static_cast<std::int32_t>(index);
    pod.eviction_cost = random_.Pick(costs_);
    return pod;
  }

  // It keeps the gang's rules, unless many tries find none that does.
  Placement DrawPlacement(const Rules& rules) {
    Placement placement;
    for (int tries = 0; tries < 40; ++tries) {
      placement.clear();
      for (const LeafCopy& leaf : rules.leaves()) {
        std::vector<std::size_t>& nodes = placement.emplace_back();
        while (std::ssize(nodes) < leaf.size) nodes.push_back(random_.Below(rules.nodes().size()));
      }
      if (rules.Fault(placement, placement.size()).empty()) break;
    }
    return placement;
  }

  // The gang ran whole, and has lost some pods, often with their nodes.
  void AddMembers() {
    const Problem empty = problem_;
    const Rules rules(empty);
    const Placement placement = DrawPlacement(rules);
    const Gang& gang = problem_.gang;
    const Pod model{.gang = gang.root.name,
                    .priority = gang.priority,
                    .preemptible = gang.preemptible,
                    .guest = gang.preemptible && random_.Percent(25)};
    const std::size_t surely_lost = random_.Below(static_cast<std::size_t>(Lacking(rules)));
    std::size_t count = 0;
    for (std::size_t leaf = 0; leaf < placement.size(); ++leaf) {
      for (std::size_t index = 0; index < placement[leaf].size(); ++index) {
        Pod pod = MemberLike(model, rules.leaves()[leaf], index);
        Node& node = cluster().nodes[placement[leaf][index]];
        if (count++ == surely_lost || random_.Percent(15)) {
          node.unschedulable |= random_.Percent(60);
          if (random_.Percent(85)) continue;
          pod.state = PodState::kReleasing;
        }
        Bind(pod, node);
      }
    }
    if (random_.Percent(70)) cluster().gangs.push_back(gang.root);
  }

  // Few losses strand a gang by themselves, so for some seeds it draws until one does.
  void AddRunningGang() {
    const Problem empty = problem_;
    for (int tries = random_.Percent(40) ? 12 : 1; tries > 0; --tries) {
      problem_ = empty;
      AddGang();
      AddMembers();
      const Problem whole = MadeRigid(problem_);
      if (!Fits(whole) && FitsBy(whole, {.moved = MoveSets(whole).back()})) return;
    }
  }

  void AddHold(const std::string& gang, int priority, int chance) {
    if (!random_.Percent(chance)) return;
    Hold hold{gang, priority, {}, Deadline(), random_.Percent(25)};
    const int share = random_.Pick({30, 50, 80});
    for (const Node& node : cluster().nodes) {
      if (random_.Percent(share)) hold.nodes.push_back(node.name);
    }
    if (!hold.nodes.empty()) cluster().holds.push_back(std::move(hold));
  }

  void AddHolds() {
    AddHold("large", kPriority + random_.Pick({-1, 0, 0, 1, 1}), 50);
    AddHold("larger", kPriority + random_.Pick({-1, 0, 1}), 12);
    AddHold("gang", kPriority, 28);
  }

  // What the pods of one gang have in common.
  Pod DrawStanding() {
    Pod pod{.priority = random_.Pick(priorities_)};
    pod.guest = random_.Percent(OwnHeldNodes(problem_).empty() ? 10 : 55);
    if (pod.guest && random_.Percent(30)) pod.priority = kPriority;
    return pod;
  }

  void DrawState(Pod& pod) {
    if (random_.Percent(14)) pod.state = PodState::kReleasing;
    pod.preemptible = pod.guest || random_.Percent(90);
  }

  // It mostly has the keys that the gang has.
  void AddOtherGang(const std::string& name) {
    Problem other{{.topologies = cluster().topologies}, {DrawTree(name, random_.Between(1, 3))}};
    DrawKeys(other.gang.root, 55, problem_.gang.root.together ? 70 : 10);
    cluster().gangs.push_back(other.gang.root);
    Pod model = DrawStanding();
    model.gang = name;
    const Rules rules(other);
    for (const LeafCopy& leaf : rules.leaves()) {
      for (std::size_t index = 0; index < static_cast<std::size_t>(leaf.size); ++index) {
        Pod pod = MemberLike(model, leaf, index);
        if (!pod.guest && random_.Percent(10)) pod.priority = random_.Pick(priorities_);
        DrawState(pod);
        BindAnywhere(pod);
      }
    }
  }

  void AddLonePod(const std::string& name) {
    Pod pod = DrawStanding();
    pod.name = name;
    pod.eviction_cost = random_.Pick(costs_);
    DrawRequests(pod);
    DrawState(pod);
    pod.permanent = !pod.preemptible && pod.state == PodState::kRunning && random_.Percent(30);
    BindAnywhere(pod);
  }

  Generator generator_;
  Random& random_;
  bool with_devices_;
  bool with_shares_;
  std::vector<int> costs_;
  std::vector<int> priorities_;  // of other pods
  std::vector<Level> levels_{
      {"block", "block"}, {"rack", "rack"}, {"host", std::string(kHostnameKey)}};
  Problem problem_;
  int members_made_ = 0;
};

}  // namespace gangfit::test
