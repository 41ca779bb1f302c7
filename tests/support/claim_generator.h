// Adds claims, and devices for them, to random problems. It has a stream of its own, so the rest of
// a seed's problem is what it is without them.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "tests/support/claim_rules.h"
#include "tests/support/device_generator.h"
#include "tests/support/generator.h"
#include "tests/support/problem.h"
#include "tests/support/random.h"

namespace gangfit::test {

class ClaimGenerator {
 public:
  // Each seed has its own density of taints and faults, and may or may not reach across nodes.
  explicit ClaimGenerator(std::uint64_t seed)
      : seed_(seed),
        random_(~seed),
        flaws_(random_.Pick({0, 0, 8, 20})),
        remotes_(random_.Pick({0, 0, 1, 2, 3})),
        sharing_(random_.Pick({0, 0, 40, 80})) {
    shared_ = MakeClaim("common", 1);
    shared_.shared_as = "common";
  }

  Random& random() { return random_; }

  // Returns a problem of up to 6 nodes and new pods together, with device rules, on nodes that may
  // be untidy or in doubt. With `crowded` there are more running pods, and the gang may evict them.
  Problem Make(bool crowded) {
    Generator generator(seed_);
    generator.UseDevices();
    Problem problem;
    Changes& cluster = problem.cluster;
    cluster.topologies = generator.Topologies();
    const int pods = random_.Between(1, crowded ? 3 : 4);
    for (int n = random_.Between(2, crowded ? 3 : std::min(4, 6 - pods)); n > 0; --n) {
      Node& node = cluster.nodes.emplace_back(generator.MakeNode("n" + std::to_string(n)));
      std::erase_if(node.devices,
                    [](const Device& device) { return device.id < "gpu0" || device.id > "gpu3"; });
      node.links.clear();
      node.allocatable["cpu"] *= 2;
      if (random_.Percent(flaws_)) DeviceGenerator(random_).AddDoubts(node);
    }
    problem.gang = MakeGang(generator, cluster, "gang", pods);
    problem.gang.priority = 2;
    problem.gang.preempt = crowded;
    for (int p = crowded ? random_.Between(3, 5) : random_.Between(0, 2); p > 0; --p) {
      cluster.pods.push_back({.name = "p" + std::to_string(p),
                              .node = random_.Pick(cluster.nodes).name,
                              .requests = {{"gpu", random_.Pick({0, 0, 1})}},
                              .priority = random_.Pick({0, 0, 0, 1, 1, 2}),
                              .eviction_cost = random_.Between(1, 3)});
    }
    if (random_.Percent(25)) AddMember(problem);
    DeviceGenerator(random_).NameDevices(cluster);
    Furnish(cluster, problem.gang.root);
    if (crowded) HideNoFlaws(cluster);
    return problem;
  }

  // Returns a gang of the generator's, which asks for less so as to have room for its claims.
  Gang MakeGang(Generator& generator, const Changes& cluster, std::string name, int pods) {
    Gang gang = generator.MakeGang(cluster, std::move(name), pods);
    ForLeaves(gang.root, [&](Group& leaf) {
      leaf.requests.erase("nic");
      leaf.requests["gpu"] = random_.Pick({0, 0, 1});
    });
    AddClaims(gang.root);
    return gang;
  }

  // Gives claims to a problem of another generator, whose nodes have few devices.
  void AddTo(Problem& problem) {
    AddClaims(problem.gang.root);
    Furnish(problem.cluster, problem.gang.root);
    for (Group& root : problem.cluster.gangs) {
      if (root.name == problem.gang.root.name) root = problem.gang.root;
    }
  }

  // Returns whether a shared claim could ask more of the pods that come first than of later ones.
  [[nodiscard]] bool SharesAll() const {
    return std::any_of(shared_.requests.begin(), shared_.requests.end(),
                       [](const DeviceRequest& request) { return request.all; });
  }

 private:
  template <typename Visit>
  static void ForLeaves(Group& group, const Visit& visit) {
    if (group.groups.empty()) visit(group);
    for (Group& child : group.groups) ForLeaves(child, visit);
  }

  // The victim search takes it that no eviction makes a node fit fewer pods. One would, were the
  // victim's unknown ids all that let pods onto devices that they could not have by id.
  static void HideNoFlaws(Changes& cluster) {
    for (Pod& pod : cluster.pods) {
      const Node& node = NodeOf(pod, cluster);
      const bool is_flawed =
          std::any_of(node.devices.begin(), node.devices.end(), [](const Device& device) {
            return !device.resource.empty() &&
                   (!device.healthy || !device.taints.empty() || !device.consumes.empty());
          });
      if (is_flawed && GrantOf(node, pod.devices).plain.none()) pod.requests.erase("gpu");
    }
  }

  void AddMember(Problem& problem) {
    const Rules rules(problem);
    const LeafCopy& leaf = random_.Pick(rules.leaves());
    problem.cluster.pods.push_back({.name = "member",
                                    .node = random_.Pick(rules.nodes()).name,
                                    .requests = leaf.group->requests,
                                    .gang = problem.gang.root.name,
                                    .group = leaf.path});
  }

  void Describe(Device& device, const std::string& kind) {
    device.attributes = {{"kind", kind}, {"size", random_.Pick({"1", "2", "10"})}};
    if (!random_.Percent(flaws_)) device.attributes["root"] = random_.Pick({"a", "b"});
    if (!random_.Percent(flaws_)) return;
    device.taints = {{"worn", "",
                      random_.Pick({TaintEffect::kNoSchedule, TaintEffect::kNoExecute,
                                    TaintEffect::kPreferNoSchedule})}};
  }

  // The node's GPUs mostly get attributes, unless a pod has a share of one.
  void AddDevices(Node& node, const std::vector<Pod>& pods) {
    const bool is_divided = std::any_of(pods.begin(), pods.end(), [&](const Pod& pod) {
      return pod.node == node.name && !pod.shares.empty();
    });
    if (!is_divided && random_.Percent(85)) {
      for (Device& device : node.devices) Describe(device, "gpu");
    }
    for (int i = random_.Pick({0, 1, 2, 2}); i > 0; --i) {
      Describe(node.devices.emplace_back(
                   Device{.id = "port" + std::to_string(i), .healthy = !random_.Percent(flaws_)}),
               "port");
    }
    if (random_.Percent(70)) return;
    node.counters = {{"memory", random_.Between(2, 5)}, {"engines", random_.Between(1, 3)}};
    for (Device& device : node.devices) {
      if (device.attributes.empty()) continue;
      if (random_.Percent(70)) device.consumes["memory"] = random_.Between(0, 3);
      if (random_.Percent(25)) device.consumes["engines"] = 1;
    }
  }

  void Furnish(Changes& cluster, const Group& root) {
    for (Node& node : cluster.nodes) AddDevices(node, cluster.pods);
    // Twins are what tempts a search into a false symmetry.
    if (const Node& first = cluster.nodes.front(); random_.Percent(25)) {
      Node& last = cluster.nodes.back();
      if (std::none_of(cluster.pods.begin(), cluster.pods.end(), [&](const Pod& pod) {
            return pod.node == last.name && !pod.devices.empty();
          })) {
        std::string name = last.name;
        last = first;
        last.name = std::move(name);
      }
    }
    for (int i = 0; i < remotes_; ++i) {
      Device device{.id = "far" + std::to_string(i), .remote = true};
      Describe(device, random_.Pick({"port", "far", "far"}));
      for (Node& node : cluster.nodes) {
        if (random_.Percent(80)) node.devices.push_back(device);
      }
    }
    if (random_.Percent(sharing_) && !SharesAll()) Share(shared_, cluster);
    if (random_.Percent(30)) Share({.requests = {{"any"}}, .shared_as = "foreign"}, cluster);
    for (Pod& pod : cluster.pods) {
      const bool is_member = pod.gang == root.name && !root.claims.empty();
      if (is_member && root.claims[0].shared_as.empty()) {
        Give(root.claims[0], pod, cluster);
      } else if (random_.Percent(55)) {
        Give({.requests = {{"any"}}}, pod, cluster);
      }
    }
  }

  static const Node& NodeOf(const Pod& pod, const Changes& cluster) {
    return *std::find_if(cluster.nodes.begin(), cluster.nodes.end(),
                         [&](const Node& node) { return node.name == pod.node; });
  }

  static bool IsInUse(const Node& node, const Device& device, const Changes& cluster) {
    for (const Pod& pod : cluster.pods) {
      for (const DeviceUse& use : pod.devices) {
        if (use.id == device.id && (device.remote || pod.node == node.name)) return true;
      }
    }
    return false;
  }

  // Gives the pod devices that serve the claim and that no pod has, and returns them.
  std::vector<DeviceUse> Give(const DeviceClaim& claim, Pod& pod, const Changes& cluster) {
    const Node& node = NodeOf(pod, cluster);
    std::vector<std::vector<Claimed>> ways = WaysToServe(claim, node);
    std::erase_if(ways, [&](const std::vector<Claimed>& way) {
      return std::any_of(way.begin(), way.end(), [&](const Claimed& each) {
        return IsInUse(node, node.devices[each.device], cluster);
      });
    });
    std::vector<DeviceUse> uses;
    if (ways.empty()) return uses;
    for (const Claimed& each : random_.Pick(ways)) {
      uses.push_back({.id = node.devices[each.device].id,
                      .request = each.request,
                      .shared_claim = each.shared_as});
    }
    pod.devices.insert(pod.devices.end(), uses.begin(), uses.end());
    return uses;
  }

  // Gives the claim to one pod, and to some of the others that reach its devices.
  void Share(const DeviceClaim& claim, Changes& cluster) {
    if (cluster.pods.empty()) return;
    Pod& first = cluster.pods[random_.Below(cluster.pods.size())];
    const std::vector<DeviceUse> uses = Give(claim, first, cluster);
    for (Pod& pod : cluster.pods) {
      const Node& node = NodeOf(pod, cluster);
      const std::vector<Claimed> listed = GrantOf(node, uses).claimed;
      const auto reached = std::count_if(listed.begin(), listed.end(), [&](const Claimed& each) {
        return pod.node == first.node || node.devices[each.device].remote;
      });
      if (&pod != &first && reached == std::ssize(uses) && random_.Percent(50))
        pod.devices.insert(pod.devices.end(), uses.begin(), uses.end());
    }
  }

  DeviceRequest MakeRequest(std::string name, const std::string& resource) {
    using Op = LabelOperator;
    DeviceRequest request{.name = std::move(name),
                          .count = random_.Percent(15) ? 2 : 1,
                          .all = random_.Percent(8),
                          .resource = resource};
    if (resource.empty() && random_.Percent(70)) {
      request.selector.push_back(
          {"kind", Op::kIn, {"port", remotes_ > 0 ? random_.Pick({"far", "far", "gpu"}) : "gpu"}});
      if (random_.Percent(remotes_ > 0 ? 50 : 30))
        request.selector[0].values.erase(request.selector[0].values.begin());
    }
    if (random_.Percent(request.name == Stem(request.name) ? 20 : 60)) {
      request.selector.push_back(random_.Pick<LabelRequirement>({{"size", Op::kGt, {"1"}},
                                                                 {"size", Op::kLt, {"3"}},
                                                                 {"root", Op::kNotIn, {"a"}},
                                                                 {"root", Op::kExists}}));
    }
    if (random_.Percent(30))
      request.tolerations = {{.key = "worn", .op = TolerationOperator::kExists}};
    return request;
  }

  DeviceClaim MakeClaim(const std::string& name, int needs) {
    DeviceClaim claim;
    for (int i = 0; i < needs; ++i) {
      const std::string stem = name + std::to_string(i);
      const std::string resource = random_.Percent(40) ? "gpu" : "";
      if (random_.Percent(70)) {
        claim.requests.push_back(MakeRequest(stem, resource));
      } else {
        claim.requests.push_back(MakeRequest(stem + "/best", resource));
        claim.requests.push_back(MakeRequest(stem + "/else", resource));
      }
    }
    while (claim.constraints.size() < 2 && random_.Percent(needs > 1 ? 50 : 20)) {
      DeviceConstraint constraint{.attribute = random_.Pick({"root", "root", "size"}),
                                  .distinct = random_.Percent(30)};
      for (const DeviceRequest& request : claim.requests) {
        if (random_.Percent(30))
          constraint.requests.push_back(random_.Percent(50) ? request.name : Stem(request.name));
      }
      claim.constraints.push_back(std::move(constraint));
    }
    return claim;
  }

  // Leaves often have the same claim, as those of real gangs do.
  void AddClaims(Group& root) {
    const DeviceClaim usual = MakeClaim("own", random_.Pick({1, 1, 2}));
    ForLeaves(root, [&](Group& leaf) {
      if (random_.Percent(75))
        leaf.claims = {random_.Percent(60) ? usual : MakeClaim("own", random_.Pick({1, 1, 2}))};
      if (random_.Percent(sharing_)) {
        leaf.claims.push_back(shared_);
      } else if (random_.Percent(10)) {
        leaf.claims.push_back(MakeClaim("second", 1));
      }
    });
  }

  std::uint64_t seed_;
  Random random_;
  int flaws_;  // percent
  int remotes_;
  int sharing_;  // percent
  DeviceClaim shared_;
};

}  // namespace gangfit::test
