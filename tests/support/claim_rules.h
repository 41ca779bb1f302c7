// The reference model of claims: which devices serve one, and which pods can have them at once. A
// device is its position in its node's list.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tests/support/rules.h"

namespace gangfit::test {

// One device that a pod has for a claim.
struct Claimed {
  std::size_t device = 0;
  std::string request;
  std::string shared_as;
};

// All the devices of one pod.
struct Grant {
  Set plain;  // for its `requests` and its shares
  std::vector<Claimed> claimed;
};

// The devices of each pod of a Placement.
using Grants = std::vector<std::vector<Grant>>;

// It leaves out the ids that the node does not list.
inline Grant GrantOf(const Node& node, const std::vector<DeviceUse>& uses) {
  Grant grant;
  for (const DeviceUse& use : uses) {
    for (std::size_t d = 0; d < node.devices.size(); ++d) {
      if (node.devices[d].id != use.id) continue;
      if (use.request.empty() && use.shared_claim.empty()) {
        grant.plain.set(d);
      } else {
        grant.claimed.push_back({d, use.request, use.shared_claim});
      }
    }
  }
  return grant;
}

inline Set AllOf(const Grant& grant) {
  Set all = grant.plain;
  for (const Claimed& each : grant.claimed) all.set(each.device);
  return all;
}

// Returns "gpu" for "gpu/large".
inline std::string Stem(const std::string& request) { return request.substr(0, request.find('/')); }

inline bool IsLaterAlternative(const DeviceClaim& claim, std::size_t request) {
  return request > 0 &&
         Stem(claim.requests[request].name) == Stem(claim.requests[request - 1].name);
}

// Returns the names of the later alternatives in the leaf's own claims.
inline std::vector<std::string> SecondChoices(const Group& leaf) {
  std::vector<std::string> names;
  for (const DeviceClaim& claim : leaf.claims) {
    for (std::size_t r = 0; claim.shared_as.empty() && r < claim.requests.size(); ++r) {
      if (IsLaterAlternative(claim, r)) names.push_back(claim.requests[r].name);
    }
  }
  return names;
}

// Returns the devices that device rules can bind.
inline Set BindableOf(const Grant& grant, const Group& leaf) {
  Set set = grant.plain;
  for (const Claimed& each : grant.claimed) {
    bool has_resource = true;
    for (const DeviceClaim& claim : leaf.claims) {
      for (const DeviceRequest& request : claim.requests) {
        if (request.name == each.request) has_resource = !request.resource.empty();
      }
    }
    if (each.shared_as.empty() && has_resource) set.set(each.device);
  }
  return set;
}

inline Set Matching(const DeviceRequest& request, const Node& node) {
  Set set;
  for (std::size_t d = 0; d < node.devices.size(); ++d) {
    const Device& device = node.devices[d];
    set.set(d, !device.attributes.empty() &&
                   (request.resource.empty() || request.resource == device.resource) &&
                   (request.selector.empty() || Holds(request.selector, device.attributes)));
  }
  return set;
}

inline bool IsTaintedFor(const Device& device, const std::vector<Toleration>& tolerations) {
  return std::any_of(device.taints.begin(), device.taints.end(),
                     [&](const Taint& taint) { return Bars(taint, tolerations); });
}

inline bool ServesRequest(const DeviceRequest& request, const Node& node, const Set& set) {
  for (std::size_t d = 0; d < node.devices.size(); ++d) {
    if (set[d] && IsTaintedFor(node.devices[d], request.tolerations)) return false;
  }
  const Set matching = Matching(request, node);
  if (request.all) return set.any() && set == matching;
  return (set & ~matching).none() && std::cmp_equal(set.count(), request.count);
}

inline bool KeepsConstraint(const DeviceConstraint& constraint, const Node& node,
                            const std::vector<Claimed>& given) {
  std::vector<std::string> values;
  for (const Claimed& each : given) {
    if (!constraint.requests.empty() && !Has(constraint.requests, each.request) &&
        !Has(constraint.requests, Stem(each.request)))
      continue;
    const Labels& attributes = node.devices[each.device].attributes;
    if (!attributes.contains(constraint.attribute)) return false;
    const std::string& value = attributes.at(constraint.attribute);
    if (!values.empty() && Has(values, value) == constraint.distinct) return false;
    values.push_back(value);
  }
  return true;
}

// Returns whether these devices are just what the claim asks for on the node, were they all free.
inline bool ServesClaim(const DeviceClaim& claim, const Node& node,
                        const std::vector<Claimed>& given) {
  std::map<std::string, int> served;
  Set all;
  for (const DeviceRequest& request : claim.requests) {
    Set set;
    for (const Claimed& each : given) {
      if (each.request == request.name) set.set(each.device);
    }
    if (set.any() && !ServesRequest(request, node, set)) return false;
    served[Stem(request.name)] += set.any() ? 1 : 0;
    all |= set;
  }
  for (const auto& [stem, times] : served) {
    if (times != 1) return false;
  }
  for (const DeviceConstraint& constraint : claim.constraints) {
    if (!KeepsConstraint(constraint, node, given)) return false;
  }
  return all.count() == given.size();
}

// Returns every way to serve the claim on the node. It gives each device to each request or to
// none.
inline std::vector<std::vector<Claimed>> WaysToServe(const DeviceClaim& claim, const Node& node) {
  std::vector<std::vector<Claimed>> ways(1);
  for (std::size_t d = 0; d < node.devices.size(); ++d) {
    const std::size_t without_it = ways.size();
    for (const DeviceRequest& request : claim.requests) {
      for (std::size_t i = 0; i < without_it && Matching(request, node)[d]; ++i) {
        std::vector<Claimed> more = ways[i];
        more.push_back({d, request.name, claim.shared_as});
        ways.push_back(std::move(more));
      }
    }
  }
  std::erase_if(ways, [&](const auto& way) { return !ServesClaim(claim, node, way); });
  return ways;
}

// The rules between pods. Health, and whether a node gives ids, are left to DeviceRules.
class ClaimRules {
 public:
  // The rules must outlive this.
  explicit ClaimRules(const Rules& rules) : rules_(rules) {
    for (const Pod* pod : rules.holders()) {
      const Node& node = rules.nodes()[rules.node_numbers().at(pod->node)];
      const Grant grant = GrantOf(node, pod->devices);
      std::map<std::string, Keys> shared;
      for (const Claimed& each : grant.claimed) {
        if (!each.shared_as.empty()) shared[each.shared_as].insert(KeyOf(node, each.device));
      }
      for (const auto& [name, keys] : shared) held_[name].push_back(keys);
      for (std::size_t d = 0; d < node.devices.size(); ++d) {
        if (AllOf(grant)[d]) in_use_.insert(KeyOf(node, d));
      }
    }
  }

  // Returns every way to give a pod's claims their devices on the node, whatever other pods have.
  const std::vector<std::vector<Claimed>>& Choices(std::size_t leaf, std::size_t node) const {
    const Group* const group = rules_.leaves()[leaf].group;
    const auto [known, is_new] = choices_.try_emplace({group, node}, 1);
    for (std::size_t c = 0; is_new && c < group->claims.size(); ++c) {
      std::vector<std::vector<Claimed>> longer;
      for (const std::vector<Claimed>& way : Ways(group->claims[c], rules_.nodes()[node])) {
        for (std::vector<Claimed> choice : known->second) {
          choice.insert(choice.end(), way.begin(), way.end());
          longer.push_back(std::move(choice));
        }
      }
      known->second = std::move(longer);
    }
    return known->second;
  }

  // Returns a rule that these pods break, or "".
  std::string_view Fault(const Placement& added, const Grants& grants) const {
    Taken taken;
    for (std::size_t leaf = 0; leaf < added.size(); ++leaf) {
      for (std::size_t i = 0; i < added[leaf].size(); ++i) {
        const std::string_view fault = PodFault(
            *rules_.leaves()[leaf].group, rules_.nodes()[added[leaf][i]], grants[leaf][i], taken);
        if (!fault.empty()) return fault;
      }
    }
    return "";
  }

 private:
  using Key = std::pair<std::string, std::string>;  // the node, unless it is remote, and the id
  using Keys = std::set<Key>;

  // What the new pods so far have.
  struct Taken {
    Keys devices;
    std::map<std::string, Keys> shared;
  };

  static Key KeyOf(const Node& node, std::size_t device) {
    return {node.devices[device].remote ? "" : node.name, node.devices[device].id};
  }

  std::vector<std::vector<Claimed>> Ways(const DeviceClaim& claim, const Node& node) const {
    if (!held_.contains(claim.shared_as)) return WaysToServe(claim, node);
    std::vector<Claimed> way;
    for (std::size_t d = 0; d < node.devices.size(); ++d) {
      if (held_.at(claim.shared_as)[0].contains(KeyOf(node, d)))
        way.push_back({d, "", claim.shared_as});
    }
    return {way};
  }

  // Returns whether the running pods of a shared claim all have these devices, and no others do.
  bool IsHeldAs(const std::string& claim, const Keys& keys) const {
    const std::vector<Keys>& pods = held_.at(claim);
    return std::all_of(pods.begin(), pods.end(), [&](const Keys& each) { return each == keys; }) &&
           std::all_of(keys.begin(), keys.end(),
                       [&](const Key& key) { return in_use_.count(key) == pods.size(); });
  }

  bool Take(const Key& key, Taken& taken) const {
    return !in_use_.contains(key) && taken.devices.insert(key).second;
  }

  std::string_view ClaimFault(const DeviceClaim& claim, const Node& node,
                              const std::vector<Claimed>& given, Taken& taken) const {
    Keys keys;
    for (const Claimed& each : given) keys.insert(KeyOf(node, each.device));
    if (held_.contains(claim.shared_as))
      return IsHeldAs(claim.shared_as, keys) ? "" : "a shared claim has other devices already";
    if (!ServesClaim(claim, node, given)) return "a claim is not served";
    if (taken.shared.contains(claim.shared_as))
      return taken.shared[claim.shared_as] == keys ? "" : "the pods of a shared claim differ";
    if (!claim.shared_as.empty()) taken.shared[claim.shared_as] = keys;
    for (const Key& key : keys) {
      if (!Take(key, taken)) return "a claim's device is in use";
    }
    return "";
  }

  bool Overdraws(const Node& node, const Set& devices, const Taken& taken) const {
    Resources left = node.counters;
    for (std::size_t d = 0; d < node.devices.size(); ++d) {
      if (!in_use_.contains(KeyOf(node, d)) && !taken.devices.contains(KeyOf(node, d))) continue;
      for (const auto& [name, amount] : node.devices[d].consumes) left[name] -= amount;
    }
    for (std::size_t d = 0; d < node.devices.size(); ++d) {
      for (const auto& [name, amount] : node.devices[d].consumes) {
        if (devices[d] && amount > 0 && left[name] < 0) return true;
      }
    }
    return false;
  }

  std::string_view PodFault(const Group& leaf, const Node& node, const Grant& grant,
                            Taken& taken) const {
    for (std::size_t d = 0; d < node.devices.size(); ++d) {
      if (!grant.plain[d] || node.devices[d].attributes.empty()) continue;
      if (!leaf.shares.empty()) return "a device with attributes is divided";
      if (IsTaintedFor(node.devices[d], {})) return "a plain request has a tainted device";
      if (!Take(KeyOf(node, d), taken)) return "a plain request's device is in use";
    }
    std::size_t asked_for = 0;
    for (const DeviceClaim& claim : leaf.claims) {
      std::vector<Claimed> given;
      for (const Claimed& each : grant.claimed) {
        bool is_its = !claim.shared_as.empty();
        for (const DeviceRequest& request : claim.requests) is_its |= request.name == each.request;
        if (is_its && each.shared_as == claim.shared_as) given.push_back(each);
      }
      const std::string_view fault = ClaimFault(claim, node, given, taken);
      if (!fault.empty()) return fault;
      asked_for += given.size();
    }
    if (asked_for != grant.claimed.size()) return "a device is for no claim";
    return !node.counters.empty() && Overdraws(node, AllOf(grant), taken) ? "a counter is overdrawn"
                                                                          : "";
  }

  const Rules& rules_;
  std::multiset<Key> in_use_;                      // once for each running pod that has it
  std::map<std::string, std::vector<Keys>> held_;  // by shared claim: what each of its pods has
  mutable std::map<std::pair<const Group*, std::size_t>, std::vector<std::vector<Claimed>>>
      choices_;
};

}  // namespace gangfit::test
