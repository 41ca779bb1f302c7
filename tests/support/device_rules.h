// The reference model, part 3: which devices a pod may have, and the preferences that they meet.
// For up to 64 devices a node and 64 fabrics. Of shares it knows only the simplest: a pod with no
// whole device takes a percentage of the memory of one. share_model.h has all the others,
// and claim_rules.h has claims.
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

#include "tests/support/claim_rules.h"
#include "tests/support/rules.h"

namespace gangfit::test {

// Step 3 of what is best.
struct Preferences {
  std::int64_t domains = 0;  // pods that have their preferred domain and their first alternatives
  std::int64_t fabrics = 0;
  bool operator==(const Preferences&) const = default;
  bool operator<(const Preferences& other) const {
    return domains != other.domains ? domains < other.domains : fabrics < other.fabrics;
  }
};

inline std::int64_t Requested(const Resources& amounts, const std::string& resource) {
  return amounts.contains(resource) ? amounts.at(resource) : 0;
}

inline std::int64_t Size(const Set& set) { return static_cast<std::int64_t>(set.count()); }

// How much a pod with these shares takes of each device that it has. With none, it takes it all.
inline std::int64_t PercentTaken(const std::vector<Share>& shares) {
  return shares.empty() ? 100 : shares[0].memory_percent.value_or(100);
}

class DeviceRules {
 public:
  // The rules must outlive this.
  explicit DeviceRules(const Rules& rules) : rules_(rules), claims_(rules) {
    for (const Node& node : rules.nodes()) AddNode(node);
  }

  // Every set that a new pod could get on the node beside those granted, but for sets that differ
  // only in devices that are alike in all but their ids.
  std::vector<Set> Choices(std::size_t leaf, std::size_t node, const Placement& added,
                           const Grants& grants) const {
    if (!LeafGroup(leaf).shares.empty()) return EachDevice(node);
    if (nodes_[node].blind) return {Set()};
    Set free = nodes_[node].usable;
    for (std::size_t other = 0; other < added.size(); ++other) {
      for (std::size_t i = 0; i < added[other].size(); ++i) {
        if (added[other][i] == node) free &= ~AllOf(grants[other][i]);
      }
    }
    std::vector<Set> sets(1);
    const std::vector<Device>& devices = rules_.nodes()[node].devices;
    for (std::size_t d = 0; d < devices.size(); ++d) {
      const Set kind = nodes_[node].listed.at(devices[d].resource);
      const std::int64_t wanted = Requested(LeafGroup(leaf).requests, devices[d].resource);
      for (std::size_t i = sets.size(); free[d] && i-- > 0;) {
        const bool skips_a_twin = (nodes_[node].earlier_twins[d] & free & ~sets[i]).any();
        if (!skips_a_twin && !IsDoubted(node, devices[d].resource) && Size(sets[i] & kind) < wanted)
          sets.push_back(Set(sets[i]).set(d));
      }
    }
    std::erase_if(sets, [&](const Set& set) { return !IsWhatItAsks(leaf, node, set); });
    return sets;
  }

  // Returns each of those sets with each way to serve the pod's claims.
  std::vector<Grant> ChoicesWithClaims(std::size_t leaf, std::size_t node, const Placement& added,
                                       const Grants& grants) const {
    std::vector<Grant> choices;
    for (const Set& plain : Choices(leaf, node, added, grants)) {
      for (const std::vector<Claimed>& claimed : claims_.Choices(leaf, node))
        choices.push_back({plain, claimed});
    }
    return choices;
  }

  // As Rules::Fault, for the device rules.
  std::string_view Fault(const Placement& added, const Grants& grants, std::size_t open) const {
    for (std::size_t leaf = 0; leaf < added.size(); ++leaf) {
      for (std::size_t i = 0; i < added[leaf].size(); ++i) {
        const std::string_view fault = PodFault(leaf, added[leaf][i], grants[leaf][i]);
        if (!fault.empty()) return fault;
      }
    }
    if (const std::string_view fault = claims_.Fault(added, grants); !fault.empty()) return fault;
    if (!FitOnDevices(added, grants)) return "a device is not to be had";
    if (!FitByCount(added)) return "a pod can only get devices that are in use";
    bool broken = false;
    ForCopies(rules_.root(), DeviceRule::kRequired, [&](const Copy& copy) {
      if (NodesOf(copy, added).none()) return;
      const Joined joined = Join(copy, added, grants);
      if (joined.fabrics.none() || (!joined.any && copy.end_leaf <= open)) broken = true;
    });
    return broken ? "`fabric` is broken" : "";
  }

  // Those met, and all that more pods in the leaf copies from `open` on might yet meet.
  Preferences Preferred(const Placement& added, const Grants& grants, std::size_t open) const {
    Preferences met;
    for (std::size_t leaf = 0; leaf < added.size(); ++leaf) {
      // A preference for one domain that binds no resource is void.
      const bool prefers_domain = LeafGroup(leaf).device_domain == DeviceRule::kPreferred &&
                                  !Bound(LeafGroup(leaf), leaf).empty();
      const std::vector<std::string> second_choices = SecondChoices(LeafGroup(leaf));
      if (!prefers_domain && second_choices.empty()) continue;
      for (std::size_t i = 0; i < added[leaf].size(); ++i) {
        bool is_met = !prefers_domain || InDomain(leaf, added[leaf][i], grants[leaf][i]);
        for (const Claimed& each : grants[leaf][i].claimed)
          is_met = is_met && !Has(second_choices, each.request);
        if (is_met) ++met.domains;
      }
      const LeafCopy& copy = rules_.leaves()[leaf];
      if (leaf >= open)
        met.domains += copy.size - std::ssize(copy.members) - std::ssize(added[leaf]);
    }
    ForCopies(rules_.root(), DeviceRule::kPreferred, [&](const Copy& copy) {
      const Joined joined = Join(copy, added, grants);
      if (joined.fabrics.any() && (joined.any_new || copy.end_leaf > open)) ++met.fabrics;
    });
    return met;
  }

 private:
  struct NodeView {
    std::map<std::string, Set> listed;       // by resource
    std::vector<Set> fabrics;                // by device
    std::vector<Set> earlier_twins;          // by device
    std::vector<std::int64_t> percent_used;  // by device
    Set healthy;
    Set usable;                          // healthy and free
    std::map<std::string, Set> vouched;  // by resource in doubt: all its devices, or none
    Resources by_count;                  // what pods without ids can get of each listed resource
    bool blind = false;
  };

  // Of a copy's bound pods.
  struct Joined {
    Set fabrics = ~Set();  // those that have all their devices
    bool any = false;
    bool any_new = false;
  };

  template <typename Visit>
  static void ForCopies(const Copy& copy, DeviceRule fabric, const Visit& visit) {
    if (copy.group->fabric == fabric) visit(copy);
    for (const std::vector<Copy>& copies : copy.children) {
      for (const Copy& child : copies) ForCopies(child, fabric, visit);
    }
  }

  const Group& LeafGroup(std::size_t leaf) const { return *rules_.leaves()[leaf].group; }

  std::string_view PodFault(std::size_t leaf, std::size_t node, const Grant& grant) const {
    if (!IsWhatItAsks(leaf, node, grant.plain)) return "a pod has the wrong number of devices";
    if ((AllOf(grant) & ~nodes_[node].healthy).any()) return "a device is not healthy";
    if (!GivesIds(node, grant.claimed)) return "a claim has a device that cannot be named";
    if (LeafGroup(leaf).device_domain == DeviceRule::kRequired && !InDomain(leaf, node, grant))
      return "`deviceDomain` is broken";
    return "";
  }

  std::int64_t PercentUsed(const Node& node, const Device& device) const {
    std::int64_t used = 0;
    for (const Pod* pod : rules_.holders()) {
      for (const DeviceUse& use : pod->devices) {
        if (pod->node == node.name && use.id == device.id) used += PercentTaken(pod->shares);
      }
    }
    return used;
  }

  std::vector<Set> EachDevice(std::size_t node) const {
    std::vector<Set> sets(rules_.nodes()[node].devices.size());
    for (std::size_t d = 0; d < sets.size(); ++d) sets[d].set(d);
    return sets;
  }

  bool FitOnDevices(const Placement& added, const Grants& grants) const {
    std::map<std::pair<std::size_t, std::size_t>, std::int64_t> taken;
    for (std::size_t leaf = 0; leaf < added.size(); ++leaf) {
      const std::int64_t percent = PercentTaken(LeafGroup(leaf).shares);
      for (std::size_t i = 0; i < added[leaf].size(); ++i) {
        const std::size_t node = added[leaf][i];
        const std::vector<std::int64_t>& used = nodes_[node].percent_used;
        for (std::size_t d = 0; d < used.size(); ++d) {
          if (grants[leaf][i].plain[d] && used[d] + (taken[{node, d}] += percent) > 100)
            return false;
        }
      }
    }
    return true;
  }

  void AddNode(const Node& node) {
    NodeView& view = nodes_.emplace_back();
    for (std::size_t d = 0; d < node.devices.size(); ++d) {
      const Device& device = node.devices[d];
      resources_.insert(device.resource);
      view.listed[device.resource].set(d);
      view.healthy.set(d, device.healthy);
      view.usable.set(d, device.healthy);
      view.percent_used.push_back(PercentUsed(node, device));
      Set& fabrics = view.fabrics.emplace_back();
      for (const std::string& name : device.fabrics) {
        fabrics.set(fabric_numbers_.emplace(name, fabric_numbers_.size()).first->second);
      }
      Set& twins = view.earlier_twins.emplace_back();
      for (std::size_t e = 0; e < d; ++e) {
        twins.set(e, device.attributes.empty() && node.devices[e].resource == device.resource &&
                         node.devices[e].domain == device.domain && view.fabrics[e] == fabrics);
      }
    }
    for (const auto& [resource, trust] : node.device_trust) {
      resources_.insert(resource);
      const Set listed = Listed(nodes_.size() - 1, resource);
      const bool any_will_do = trust == DeviceTrust::kUnenforced &&
                               (listed & ~view.usable).none() &&
                               Size(listed) >= Requested(node.allocatable, resource);
      view.vouched[resource] = any_will_do ? listed : Set();
    }
    for (const auto& [resource, listed] : view.listed) {
      const bool is_exact = !view.vouched.contains(resource);
      if (is_exact && Requested(node.used, resource) > 0) view.blind = true;
      std::int64_t unnamed = Requested(node.used, resource);
      std::int64_t requested = unnamed;
      Set in_use;
      for (const Pod* pod : rules_.holders()) {
        if (pod->node != node.name) continue;
        const Grant grant = GrantOf(node, pod->devices);
        const Set named = grant.plain & listed;
        const std::int64_t request = Requested(pod->requests, resource);
        in_use |= AllOf(grant) & listed;
        requested += request;
        unnamed += std::max<std::int64_t>(0, request - Size(named));
        if (is_exact && request > Size(named)) view.blind = true;
      }
      view.usable &= ~in_use;
      view.by_count[resource] =
          Requested(node.allocatable, resource) - std::max(requested, unnamed + Size(in_use));
    }
  }

  bool IsDoubted(std::size_t node, const std::string& resource) const {
    return nodes_[node].vouched.contains(resource);
  }

  bool GivesIds(std::size_t node, const std::vector<Claimed>& claimed) const {
    return std::all_of(claimed.begin(), claimed.end(), [&](const Claimed& each) {
      const std::string& resource = rules_.nodes()[node].devices[each.device].resource;
      return resource.empty() || (!nodes_[node].blind && !IsDoubted(node, resource));
    });
  }

  bool FitByCount(const Placement& added) const {
    std::map<std::pair<std::size_t, std::string>, std::int64_t> taken;
    for (std::size_t leaf = 0; leaf < added.size(); ++leaf) {
      for (const std::size_t node : added[leaf]) {
        for (const auto& [resource, most] : nodes_[node].by_count) {
          const std::int64_t wanted = Requested(LeafGroup(leaf).requests, resource);
          if (wanted == 0 || !(nodes_[node].blind || IsDoubted(node, resource))) continue;
          if ((taken[{node, resource}] += wanted) > most) return false;
        }
      }
    }
    return true;
  }

  // The leaf's resources that the group's rules cover.
  std::vector<std::string> Bound(const Group& group, std::size_t leaf) const {
    std::vector<std::string> bound;
    Resources asked = LeafGroup(leaf).requests;
    for (const Share& share : LeafGroup(leaf).shares) ++asked[share.resource];
    for (const DeviceClaim& claim : LeafGroup(leaf).claims) {
      for (const DeviceRequest& request : claim.requests) {
        if (claim.shared_as.empty() && !request.resource.empty()) ++asked[request.resource];
      }
    }
    for (const auto& [resource, amount] : asked) {
      const bool is_covered = group.device_resources.empty()
                                  ? resources_.contains(resource)
                                  : Has(group.device_resources, resource);
      if (amount > 0 && is_covered) bound.push_back(resource);
    }
    return bound;
  }

  // For a new pod with no ids of the resource: whether it can get only listed devices that will do.
  bool IsVouchedFor(std::size_t node, const std::string& resource) const {
    if (IsDoubted(node, resource)) return nodes_[node].vouched.at(resource).any();
    return !nodes_[node].blind ||
           Size(Listed(node, resource)) >= Requested(rules_.nodes()[node].allocatable, resource);
  }

  Set Listed(std::size_t node, const std::string& resource) const {
    return nodes_[node].listed.contains(resource) ? nodes_[node].listed.at(resource) : Set();
  }

  bool IsWhatItAsks(std::size_t leaf, std::size_t node, const Set& set) const {
    if (const std::vector<Share>& shares = LeafGroup(leaf).shares; !shares.empty())
      return !nodes_[node].blind && set.count() == 1 &&
             (set & Listed(node, shares[0].resource)).any();
    if (nodes_[node].blind) return set.none();
    for (const auto& [resource, listed] : nodes_[node].listed) {
      const std::int64_t wanted =
          IsDoubted(node, resource) ? 0 : Requested(LeafGroup(leaf).requests, resource);
      if (Size(set & listed) != wanted) return false;
    }
    return true;
  }

  bool InDomain(std::size_t leaf, std::size_t node, const Grant& grant) const {
    const std::vector<Device>& devices = rules_.nodes()[node].devices;
    const Set set = BindableOf(grant, LeafGroup(leaf));
    bool any = false;
    for (const std::string& resource : Bound(LeafGroup(leaf), leaf)) {
      const Set may_get = IsDoubted(node, resource) ? nodes_[node].vouched.at(resource) : set;
      std::set<std::string> domains;
      for (std::size_t d = 0; d < devices.size(); ++d) {
        if (may_get[d] && devices[d].resource == resource) domains.insert(devices[d].domain);
      }
      if (domains.size() != 1 || domains.contains("")) return false;
      any = true;
    }
    return any;
  }

  // Those that have all of the pod's devices of the resource, or with no ids, all of the node's.
  Set FabricsOf(std::size_t node, const Set& named, const std::string& resource) const {
    const Set listed = Listed(node, resource);
    const Set set = (named & listed).any() ? named & listed : listed;
    Set fabrics = set.any() ? ~Set() : Set();
    for (std::size_t d = 0; d < nodes_[node].fabrics.size(); ++d) {
      if (set[d]) fabrics &= nodes_[node].fabrics[d];
    }
    return fabrics;
  }

  Joined Join(const Copy& copy, const Placement& added, const Grants& grants) const {
    Joined joined;
    for (std::size_t leaf = copy.first_leaf; leaf < copy.end_leaf; ++leaf) {
      for (const std::string& resource : Bound(*copy.group, leaf)) {
        for (const Pod* pod : rules_.leaves()[leaf].running) {
          const std::size_t node = rules_.node_numbers().at(pod->node);
          const Set named =
              BindableOf(GrantOf(rules_.nodes()[node], pod->devices), LeafGroup(leaf));
          joined.fabrics &= FabricsOf(node, named, resource);
          joined.any = true;
        }
        for (std::size_t i = 0; i < added[leaf].size(); ++i) {
          const std::size_t node = added[leaf][i];
          joined.fabrics &= FabricsOf(node, BindableOf(grants[leaf][i], LeafGroup(leaf)), resource);
          if (!IsVouchedFor(node, resource)) joined.fabrics.reset();
          joined.any = joined.any_new = true;
        }
      }
    }
    return joined;
  }

  const Rules& rules_;
  ClaimRules claims_;
  std::set<std::string> resources_;  // those that some node lists
  std::map<std::string, std::size_t> fabric_numbers_;
  std::vector<NodeView> nodes_;
};

}  // namespace gangfit::test
