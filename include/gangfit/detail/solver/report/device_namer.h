// Gives the pods of a solution their devices.
//
// The search has only made sure that some packing exists on each node. This chooses one, node by
// node: the shares first, by the share policy, and then the whole devices from what is left, by
// their links. Devices with attributes are chosen apart from those.
#pragma once

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <numeric>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "gangfit/detail/base/room.h"
#include "gangfit/detail/base/sort.h"
#include "gangfit/detail/base/work_budget.h"
#include "gangfit/detail/devices/claims/assign.h"
#include "gangfit/detail/devices/picker.h"
#include "gangfit/detail/devices/sharing/share_picker.h"
#include "gangfit/detail/devices/visibility.h"
#include "gangfit/detail/fit/fit_index.h"
#include "gangfit/detail/solver/problem/problem.h"
#include "gangfit/detail/solver/report/pod_indexer.h"

namespace gangfit::detail {

// Chooses device ids for one solution. It borrows all that it is given, and changes no state.
class DeviceNamer {
 public:
  DeviceNamer(const Problem& problem, const ChosenFabrics& fabrics, const Room& free,
              FitIndex& index, const PlaceOptions& options)
      : problem_(&problem), fabrics_(&fabrics), free_(&free), index_(&index), options_(&options) {}

  // Fills in the devices of each pod. Returns false if the shares or the claims could not be laid
  // out.
  bool Name(NamedPods& named) {
    std::vector<std::size_t> order(named.pods.size());
    std::iota(order.begin(), order.end(), std::size_t{0});
    std::sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) {
      return named.nodes[a] != named.nodes[b] ? named.nodes[a] < named.nodes[b] : a < b;
    });
    std::size_t nodes = 1;
    for (std::size_t i = 1; i < order.size(); ++i)
      nodes += named.nodes[order[i]] != named.nodes[order[i - 1]] ? 1U : 0U;
    pairs_ = DevicePicker::LinkPairsPerNode(nodes);
    for (std::size_t first = 0, end = 0; first < order.size(); first = end) {
      const Slot node = named.nodes[order[first]];
      while (end < order.size() && named.nodes[order[end]] == node) ++end;
      if (const NodeDevices* devices = problem_->devices->On(node))
        NameOn(node, *devices, absl::MakeConstSpan(order).subspan(first, end - first), named);
    }
    if (!spanning_.empty()) Assign(spanning_, named);
    for (const std::size_t pod : assigned_)
      SortUses(*problem_->devices->On(named.nodes[pod])->list, named.pods[pod].devices);
    return !has_failed_;
  }

 private:
  struct PodClaims {
    std::size_t pod;  // its position in the plan
    Claimants claimants;
  };

  // Gives the pods their devices with attributes. On failure it sets `has_failed_`.
  void Assign(std::vector<PodClaims>& pods, NamedPods& named) {
    // The order of slots depends on the cluster's history, and that of the plan's pods does not.
    StableSort(pods, [](const PodClaims& a, const PodClaims& b) { return a.pod < b.pod; });
    std::vector<const Claimants*> all;
    all.reserve(pods.size());
    for (const PodClaims& each : pods) all.push_back(&each.claimants);
    const auto uses = AssignDevices(*problem_->devices, all);
    has_failed_ = has_failed_ || !uses;
    for (std::size_t i = 0; uses && i < pods.size(); ++i) {
      std::vector<DeviceUse>& own = named.pods[pods[i].pod].devices;
      own.insert(own.end(), (*uses)[i].begin(), (*uses)[i].end());
      assigned_.push_back(pods[i].pod);
    }
  }

  // Assigns the devices of one node's pods, unless that must wait for the pods of all nodes.
  void AssignOrDefer(std::vector<PodClaims>& assigned, NamedPods& named) {
    if (std::any_of(assigned.begin(), assigned.end(),
                    [](const PodClaims& each) { return SpansNodes(each.claimants.claims); })) {
      spanning_.insert(spanning_.end(), assigned.begin(), assigned.end());
    } else {
      Assign(assigned, named);
    }
  }

  // Puts a pod's devices into the order of PlacedPod::devices. Those of a resource without
  // attributes are in order already.
  static void SortUses(const DeviceList& list, std::vector<DeviceUse>& uses) {
    const auto order = [&](const DeviceUse& use) {
      const std::size_t index = list.Find(use.id).value_or(0);
      const Device& device = list.devices()[index];
      return std::pair<std::string_view, std::size_t>(device.resource,
                                                      device.attributes.empty() ? 0 : index);
    };
    StableSort(uses, [&](const DeviceUse& a, const DeviceUse& b) { return order(a) < order(b); });
  }

  // Chooses the devices of all the pods on one node. `pods` are positions in `named`.
  void NameOn(Slot node, const NodeDevices& devices, absl::Span<const std::size_t> pods,
              NamedPods& named) {
    const auto fabric_of = [&](UnitId copy) {
      const auto found = fabrics_->find(copy);
      return found == fabrics_->end() ? FabricId() : found->second;
    };
    const bool blind = DeviceRoom::HasUnknownIds(devices, node, *free_);
    std::vector<Claim> claims;
    claim_pods_.clear();
    std::vector<PodClaims> assigned;
    for (const std::size_t pod : pods) {
      const Assignment& source = named.sources[pod];
      Claims own = problem_->ClaimsOf(source.leaf, source.strict, fabric_of);
      const auto is_assigned = [&](const Claim& claim) {
        return IsAssigned(&devices, blind, claim);
      };
      if (std::any_of(own.begin(), own.end(), is_assigned))
        assigned.push_back({pod, {node, own, 1, blind}});
      for (Claim& claim : own) {
        if (is_assigned(claim) || VisibilityOf(&devices, blind, claim) != DeviceVisibility::kIds)
          continue;
        claims.push_back(std::move(claim));
        claim_pods_.push_back(pod);
      }
    }
    if (!assigned.empty()) AssignOrDefer(assigned, named);
    std::vector<Grants> shared;
    std::optional<NodeDevices> rest;
    if (problem_->has_shares)
      shared = PickShares(node, rest.emplace(devices), claims, DemandOf(pods, named));
    if (has_failed_) return;
    const bool is_interrupted = !devices.list->scores().empty() && IsInterrupted(*options_);
    const auto whole =
        DevicePicker::Pick(rest ? *rest : devices, std::move(claims), is_interrupted ? 0 : pairs_);
    for (std::size_t i = 0; i < whole.size(); ++i) {
      std::vector<DeviceUse>& uses = named.pods[claim_pods_[i]].devices;
      uses.reserve(uses.size() + whole[i].size());
      for (const std::size_t device : whole[i])
        uses.push_back({devices.list->devices()[device].id});
      for (const Grant& grant :
           shared.empty() ? absl::Span<const Grant>() : absl::MakeConstSpan(shared[i]))
        uses.push_back({devices.list->devices()[grant.device].id, grant.cut.start,
                        std::string(grant.cut.name)});
    }
  }

  // Returns the total demand of the pods.
  [[nodiscard]] Amounts DemandOf(absl::Span<const std::size_t> pods, const NamedPods& named) const {
    Amounts total;
    for (const std::size_t pod : pods) {
      for (const Amount& amount :
           problem_->shapes[problem_->RoleOf(named.sources[pod].leaf).shape].demand) {
        auto* const known = std::find_if(total.begin(), total.end(), [&](const Amount& each) {
          return each.resource == amount.resource;
        });
        if (known == total.end()) {
          total.push_back(amount);
        } else {
          known->value += amount.value;
        }
      }
    }
    return total;
  }

  // Returns the devices for each claim that has shares, and sets the `pods` of those claims to 0.
  // The other claims are sure to fit on what it leaves of `devices`. On failure it sets
  // `has_failed_`.
  std::vector<Grants> PickShares(Slot node, NodeDevices& devices, std::vector<Claim>& claims,
                                 const Amounts& demand) {
    std::vector<Grants> grants(claims.size());
    for (const Claim& first : claims) {
      if (first.shares.empty() || first.pods == 0) continue;
      std::vector<Claim> same_resource;
      std::copy_if(claims.begin(), claims.end(), std::back_inserter(same_resource),
                   [&](const Claim& claim) { return claim.resource == first.resource; });
      DeviceLoads cards(devices, false);
      const NodeSharePolicy policy =
          index_->AppraiserOf(first.resource).PolicyOn(node, cards, problem_->share_policy, demand);
      std::optional<std::vector<Grants>> picked = PickByPolicy(policy, same_resource);
      if (!picked) picked = PickAsPacked(DeviceLoads(devices, false), same_resource);
      if (!picked) {
        has_failed_ = true;
        return {};
      }
      for (std::size_t i = 0, position = 0; i < claims.size(); ++i) {
        if (claims[i].resource != first.resource) continue;
        Grants& own = (*picked)[position++];
        if (claims[i].shares.empty()) continue;
        claims[i].pods = 0;
        grants[i] = std::move(own);
        MarkUsed(grants[i], devices);
      }
    }
    return grants;
  }

  // Sorts the grants of one claim, and marks their devices as in use.
  static void MarkUsed(Grants& grants, NodeDevices& devices) {
    StableSortShort(grants, [](const Grant& a, const Grant& b) {
      return std::tie(a.part, a.device) < std::tie(b.part, b.device);
    });
    for (const Grant& grant : grants) {
      if (devices.users[grant.device]++ == 0)
        --devices.pools[devices.list->PoolOf(grant.device)].free;
    }
  }

  const Problem* problem_;
  const ChosenFabrics* fabrics_;
  const Room* free_;
  FitIndex* index_;
  const PlaceOptions* options_;
  std::size_t pairs_ = 0;  // how many pairs of devices one node's link search may look at
  bool has_failed_ = false;
  std::vector<PodClaims> spanning_;      // those of all nodes on which some claim spans nodes
  std::vector<std::size_t> assigned_;    // the pods that have devices with attributes
  std::vector<std::size_t> claim_pods_;  // the pod of each claim on one node
};

}  // namespace gangfit::detail
