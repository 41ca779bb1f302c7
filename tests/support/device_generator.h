// The devices, ids in use and device rules of random problems.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "gangfit/changes.h"
#include "gangfit/gang.h"
#include "gangfit/model.h"
#include "tests/support/random.h"

namespace gangfit::test {

class DeviceGenerator {
 public:
  // Each seed has its own density of faults and its own way with fabrics.
  explicit DeviceGenerator(Random& random)
      : random_(random),
        untidy_(random.Pick({0, 0, 8, 20})),
        ailing_(random.Pick({0, 10, 25})),
        fabrics_(random.Pick<std::vector<Names>>({
            {{"a"}, {"b"}},
            {{"a"}, {"a"}, {"b"}, {"c"}, {}},
            {{"a", "all"}, {"all", "b"}, {"all"}, {"c"}},  // nested
            {{"a", "b"}, {"b", "c"}, {"c", "a"}, {"a"}},   // overlapping
        })) {}

  void ListDevices(Node& node) {
    if (!random_.Percent(untidy_)) node.used.erase("gpu");
    const Names usual = random_.Pick(fabrics_);
    const int strays = random_.Pick({0, 30, 100});
    const auto fabrics = [&] { return random_.Percent(strays) ? random_.Pick(fabrics_) : usual; };
    const std::map<std::string, Names> of_domain = {
        {"x", fabrics()}, {"y", fabrics()}, {"z", fabrics()}};
    const auto domains = random_.Pick<Names>(
        {{"x"}, {"x", "y"}, {"x", "y"}, {"x", "y", "z"}, {"x", "y", ""}, {"x", ""}, {""}});
    for (const std::string resource : {"gpu", "nic"}) {
      const int count = resource == "gpu" ? random_.Between(2, 6) : random_.Between(1, 3);
      node.allocatable[resource] = count + (random_.Percent(untidy_) ? random_.Pick({-1, 1}) : 0);
      if (random_.Percent(untidy_)) continue;
      for (int i = 0; i < count; ++i) {
        const std::string& domain = random_.Pick(domains);
        node.devices.push_back({resource + std::to_string(i), resource, domain,
                                domain.empty() ? fabrics() : of_domain.at(domain),
                                !random_.Percent(ailing_)});
      }
    }
    if (random_.Percent(30)) random_.Shuffle(node.devices);
    if (random_.Percent(30)) AddLinks(node);
  }

  void AddRequests(Resources& requests) {
    if (random_.Percent(60)) requests["gpu"] = random_.Pick({1, 2, 2, 2, 3});
    if (random_.Percent(25)) requests["nic"] = random_.Pick({0, 1, 1, 1, 2});
  }

  void AddRules(Group& group) {
    const auto rule = [&] { return random_.Pick({DeviceRule::kPreferred, DeviceRule::kRequired}); };
    if (group.groups.empty() && random_.Percent(55)) group.device_domain = rule();
    if (random_.Percent(40)) group.fabric = rule();
    if (group.device_domain == DeviceRule::kNone && group.fabric == DeviceRule::kNone) return;
    if (random_.Percent(75)) return;
    group.device_resources = random_.Pick<Names>({{"gpu"},
                                                  {"gpu"},
                                                  {"gpu"},
                                                  {"nic"},
                                                  {"nic", "gpu"},
                                                  {"gpu", "unheard-of"},
                                                  {"unheard-of"}});
  }

  void AddDoubts(Node& node) {
    for (const std::string resource : {"gpu", "nic"}) {
      if (random_.Percent(50)) continue;
      node.device_trust[resource] =
          random_.Pick({DeviceTrust::kUnenforced, DeviceTrust::kUnenforced,
                        DeviceTrust::kUnenforced, DeviceTrust::kStale, DeviceTrust::kNotReady});
    }
  }

  // Gives each pod ids that no other has, as far as they go, unless the cluster is untidy.
  void NameDevices(Changes& cluster) {
    for (const Node& node : cluster.nodes) {
      std::vector<Device> free = node.devices;
      random_.Shuffle(free);
      for (Pod& pod : cluster.pods) {
        if (pod.node != node.name || random_.Percent(untidy_)) continue;
        pod.devices.clear();
        Resources wanted = pod.requests;
        std::erase_if(free, [&](const Device& device) {
          if (wanted[device.resource]-- <= 0) return false;
          pod.devices.push_back({device.id});
          return true;
        });
      }
    }
  }

  // Ids that its node may lack or another pod may have, and not always as many as it requests.
  void GuessDevices(Pod& pod) {
    for (const std::string resource : {"gpu", "nic"}) {
      std::int64_t count = pod.requests.contains(resource) ? pod.requests.at(resource) : 0;
      if (random_.Percent(20)) count += random_.Pick({-1, 1});
      const int first = random_.Pick({0, 0, 1, 2});
      for (int i = 0; i < count; ++i) pod.devices.push_back({resource + std::to_string(first + i)});
    }
  }

 private:
  using Names = std::vector<std::string>;

  void AddLinks(Node& node) {
    for (std::size_t a = 0; a < node.devices.size(); ++a) {
      for (std::size_t b = 0; b < a; ++b) {
        if (random_.Percent(50)) continue;
        node.links.push_back({node.devices[a].id, node.devices[b].id, random_.Pick({10, 50, 200})});
      }
    }
  }

  Random& random_;
  int untidy_;                  // percent
  int ailing_;                  // percent
  std::vector<Names> fabrics_;  // the sets that a device may be in
};

}  // namespace gangfit::test
