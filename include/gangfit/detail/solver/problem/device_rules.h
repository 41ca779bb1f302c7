// The part of compiling a gang that concerns devices.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <iterator>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "gangfit/detail/base/assert.h"
#include "gangfit/detail/base/sort.h"
#include "gangfit/detail/devices/claim.h"
#include "gangfit/detail/solver/problem/problem.h"
#include "gangfit/detail/solver/problem/request.h"
#include "gangfit/detail/state/state.h"

namespace gangfit::detail {

// Returns the resources that a group's device rules bind: the ones it names, or else all that some
// node lists devices for.
inline BoundResources ResourcesBoundBy(const State& state, const Group& group) {
  BoundResources bound;
  if (group.fabric == DeviceRule::kNone && group.device_domain == DeviceRule::kNone) return bound;
  const std::vector<std::string>& only = group.device_resources;
  for (std::size_t i = 0; i < state.resources()->size(); ++i) {
    const ResourceId id(i);
    const std::string& name = state.resources()->Name(id);
    if (only.empty() ? state.devices().AnyNodeLists(id)
                     : std::find(only.begin(), only.end(), name) != only.end()) {
      bound.push_back(id);
    }
  }
  return bound;
}

// Returns whether any pod at or under `group` asks for a resource that `binding` binds.
inline bool RequestsAny(const State& state, const Group& group, const Role& binding) {
  const auto bound = [&](const auto& request) {
    return request.second > 0 && binding.Binds(state.resources()->Find(request.first));
  };
  const auto shares = [&](const Share& share) {
    return binding.Binds(state.resources()->Find(share.resource));
  };
  const auto claims = [&](const DeviceClaim& claim) {
    return claim.shared_as.empty() &&
           std::any_of(claim.requests.begin(), claim.requests.end(),
                       [&](const DeviceRequest& request) {
                         return binding.Binds(state.resources()->Find(request.resource));
                       });
  };
  return std::any_of(group.requests.begin(), group.requests.end(), bound) ||
         std::any_of(group.claims.begin(), group.claims.end(), claims) ||
         std::any_of(group.shares.begin(), group.shares.end(), shares) ||
         std::any_of(group.groups.begin(), group.groups.end(),
                     [&](const Group& child) { return RequestsAny(state, child, binding); });
}

// Returns whether the role, or any above it, passes the test.
template <typename Test>
bool AnyAbove(const Problem& problem, RoleId role, const Test& test) {
  for (RoleId at = role; at.valid(); at = problem.roles[at].parent) {
    if (test(problem.roles[at])) return true;
  }
  return false;
}

// Returns the leaf's claims. With `strict`, the pod's own have only their first alternatives.
inline Selection SelectionOf(const Group& leaf, bool strict, const ClaimBook& book) {
  std::vector<DeviceClaim> claims = leaf.claims;
  bool spans_nodes = false;
  for (DeviceClaim& claim : claims) {
    std::vector<DeviceRequest>& requests = claim.requests;
    if (strict && claim.shared_as.empty())
      requests.erase(std::unique(requests.begin(), requests.end(), AreAlternatives),
                     requests.end());
    for (DeviceRequest& request : requests) {
      for (LabelRequirement& each : request.selector) StableSort(each.values, std::less<>());
      spans_nodes = spans_nodes || !claim.shared_as.empty() || book.AnyRemoteMatches(request);
    }
  }
  return {std::move(claims), spans_nodes};
}

// Returns the resources whose rules bind some request of the leaf's DeviceClaims.
inline std::set<std::string> ResourcesOfClaims(const Group& leaf) {
  std::set<std::string> resources;
  for (const DeviceClaim& claim : leaf.claims) {
    for (const DeviceRequest& request : claim.requests) {
      if (claim.shared_as.empty() && !request.resource.empty()) resources.insert(request.resource);
    }
  }
  return resources;
}

// Returns the leaf's requests, with a 0 for each other resource that it shares or has `selected`.
// Returns nothing if it does neither, which spares most leaves the copy.
inline Resources RequestsWithDevices(const Group& leaf, const std::set<std::string>& selected) {
  Resources amounts;
  for (const Share& share : leaf.shares) amounts[share.resource] = 0;
  for (const std::string& name : selected) amounts[name] = 0;
  if (amounts.empty()) return amounts;
  for (const auto& [name, count] : leaf.requests) amounts[name] = count;
  return amounts;
}

// Returns the device claims of one pod of the leaf, before any fabric is chosen. `strict` treats a
// preferred local domain and first alternatives as required. A required rule that binds no resource
// becomes a claim on no resource, which no node can meet.
inline Claims ClaimsOfLeaf(const State& state, const Problem& problem, RoleId leaf, bool strict,
                           CompileOptions compile_options) {
  const Role& role = problem.roles[leaf];
  const DeviceRule domain = role.group->device_domain;
  const bool one_domain =
      domain == DeviceRule::kRequired || (strict && domain == DeviceRule::kPreferred);
  Claims claims;
  if (!one_domain && !problem.has_fabrics && state.devices().empty() &&
      role.group->shares.empty() && role.group->claims.empty())
    return claims;
  if (AnyAbove(problem, leaf, [](const Role& above) { return above.has_unmeetable_fabric; }))
    return {{.count = 1, .in_fabric = true}};
  bool bound = false;
  const std::set<std::string> selected = ResourcesOfClaims(*role.group);
  const Resources amounts = RequestsWithDevices(*role.group, selected);
  for (const auto& request : amounts.empty() ? role.group->requests : amounts) {
    const auto& [name, count] = request;
    const ResourceId resource = state.resources()->Find(name);
    std::vector<Share> shares;
    std::copy_if(role.group->shares.begin(), role.group->shares.end(), std::back_inserter(shares),
                 [&](const Share& share) { return share.resource == request.first; });
    const bool matters =
        state.devices().AnyNodeLists(resource) ||
        AnyAbove(problem, leaf, [&](const Role& above) { return above.Binds(resource); });
    if (shares.empty() && ((count == 0 && !selected.contains(name)) || !matters)) continue;
    Claim& claim = claims.emplace_back(Claim{.resource = resource,
                                             .count = count,
                                             .any_health = compile_options.any_health,
                                             .overlooked = compile_options.overlooked});
    if (!shares.empty()) claim.shares = ClaimedShares(std::move(shares));
    claim.one_domain = one_domain && role.Binds(resource);
    bound = bound || claim.one_domain;
    claim.in_fabric = AnyAbove(problem, leaf, [&](const Role& above) {
      return above.fabric == DeviceRule::kRequired && above.Binds(resource);
    });
  }
  if (domain == DeviceRule::kRequired && !bound) claims.push_back({.count = 1, .one_domain = true});
  if (role.group->claims.empty()) return claims;
  claims.push_back({.any_health = compile_options.any_health,
                    .overlooked = compile_options.overlooked,
                    .selection = SelectionOf(*role.group, strict, state.devices().claims())});
  return claims;
}

// Returns the pools of a running member's bound devices of one resource. If none of those ids is
// known, it is taken to use any of its node's devices of that resource.
inline absl::InlinedVector<const PoolRoom*, 8> PoolsOfMember(const NodeDevices* devices,
                                                             absl::Span<const DeviceUse> uses,
                                                             const Group& leaf,
                                                             ResourceId resource) {
  absl::InlinedVector<const PoolRoom*, 8> pools;
  if (devices == nullptr) return pools;
  for (const DeviceUse& use : uses) {
    const auto device = devices->list->Find(use.id);
    if (!device || !IsBoundByRules(use, leaf)) continue;
    const PoolRoom& pool = devices->pools[devices->list->PoolOf(*device)];
    if (pool.resource == resource) pools.push_back(&pool);
  }
  if (!pools.empty()) return pools;
  for (const PoolRoom& pool : devices->pools) {
    if (pool.resource == resource) pools.push_back(&pool);
  }
  return pools;
}

// Narrows Problem::fabric_anchors, for each copy above one running member, to the fabrics that
// reach all the member's bound devices.
inline void AnchorFabrics(const State& state, UnitId leaf, Slot node,
                          absl::Span<const DeviceUse> uses, Problem& problem) {
  const Role& role = problem.RoleOf(leaf);
  for (const Claim& claim : problem.shapes[role.shape].claims) {
    const auto pools = PoolsOfMember(state.devices().On(node), uses, *role.group, claim.resource);
    for (UnitId at = leaf; at.valid(); at = problem.units[at].parent) {
      if (!problem.HasFabric(at) || !problem.RoleOf(at).Binds(claim.resource)) continue;
      const Fabrics none;
      Fabrics& common =
          problem.fabric_anchors.try_emplace(at, pools.empty() ? none : pools[0]->fabrics)
              .first->second;
      const auto lost = [&](FabricId fabric) {
        return pools.empty() || std::any_of(pools.begin(), pools.end(), [&](const PoolRoom* pool) {
                 return !Has(pool->fabrics, fabric);
               });
      };
      common.erase(std::remove_if(common.begin(), common.end(), lost), common.end());
    }
  }
}

// Counts the pods and copies that have device preferences, and makes room for them in the cost.
// REQUIRES: the units have their members, and nothing has been counted yet.
inline void SumDeviceRules(Problem& problem) {
  GANGFIT_ASSERT(problem.preferring_pods == 0 && problem.preferring_copies == 0);
  for (std::size_t i = 0; i < problem.units.size(); ++i) {
    const UnitId id(i);
    Unit& unit = problem.units[id];
    const Role& role = problem.roles[unit.role];
    if (unit.kind == UnitKind::kLeaf && role.strict_shape)
      problem.preferring_pods += unit.size - unit.members;
    if (!problem.HasFabric(id)) continue;
    const auto bound = std::count_if(
        role.load.begin(), role.load.end(),
        [&](const ShapeCount& count) { return role.Binds(problem.shapes[count.shape]); });
    if (role.fabric == DeviceRule::kPreferred && bound > 0) ++problem.preferring_copies;
    if (role.fabric == DeviceRule::kRequired && bound < std::ssize(role.load))
      problem.may_need_surplus = true;
  }
  if (problem.preferring_pods + problem.preferring_copies > 0)
    problem.first_level_entry = kDeviceEntries;
}

}  // namespace gangfit::detail
