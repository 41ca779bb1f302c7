#include "lib/manifests/dra/allocations.h"

#include <algorithm>
#include <cstddef>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "lib/manifests/fields/pod_spec.h"

namespace gangfit::manifests {
namespace {

// Returns the uses of the claim's devices that nodes list, and sets `node` to one that reaches
// them.
std::vector<DeviceUse> UsesOf(const Allocations::Allocation& allocation,
                              const std::string& shared_as, ResourceSlices& slices,
                              std::size_t& node) {
  std::vector<DeviceUse> uses;
  for (const auto& [pool, name, request] : allocation.results) {
    const SliceDevice* const entry = slices.Find(pool, name);
    if (entry == nullptr || entry->nodes.empty() || !entry->unread.empty()) continue;
    if (uses.empty() || !entry->device.remote) node = entry->nodes.front();
    DeviceUse use{.id = entry->device.id, .shared_claim = shared_as};
    if (!allocation.is_for_extended_resources) use.request = request.empty() ? "devices" : request;
    if (std::none_of(uses.begin(), uses.end(),
                     [&](const DeviceUse& other) { return other.id == use.id; }))
      uses.push_back(std::move(use));
  }
  return uses;
}

// A pod that two claims name one device for has it once.
void AddUses(const std::vector<DeviceUse>& uses, Pod& pod) {
  for (const DeviceUse& use : uses) {
    if (std::none_of(pod.devices.begin(), pod.devices.end(),
                     [&](const DeviceUse& other) { return other.id == use.id; }))
      pod.devices.push_back(use);
  }
}

}  // namespace

void Allocations::ReadClaim(const Object& object, const Field& root) {
  known_.insert(object.Qualify(object.name));
  const Field given = root["status"]["allocation"];
  if (!given) return;
  Allocation& allocation = allocations_[object.Qualify(object.name)] = {
      .node_terms = ReadNodeSelector(given["nodeSelector"]),
      .is_for_extended_resources = static_cast<bool>(
          root["metadata"]["annotations"]["resource.kubernetes.io/extended-resource-claim"]),
      .origin = root.origin()};
  for (const Field& result : given["devices"]["results"].Items()) {
    if (!result["adminAccess"].Bool().value_or(false))
      allocation.results.push_back({{result["driver"].Text(), result["pool"].Text()},
                                    result["device"].Text(),
                                    result["request"].Text()});
  }
  for (const Field& user : root["status"]["reservedFor"].Items())
    allocation.users.insert(object.Qualify(user["name"].Text()));
}

void Allocations::VisitPod(const Object& object, const Field& root, const Pod& pod) {
  const std::vector<Field> claims = root["spec"]["resourceClaims"].Items();
  if (claims.empty()) return;
  if (!pod.node.empty()) claimants_.emplace(pod.name, pod.node);
  for (const Field& made : root["status"]["resourceClaimStatuses"].Items()) {
    const std::string name = object.Qualify(made["resourceClaimName"].Text());
    if (pod.node.empty()) made_for_.emplace(pod.name, name);
    if (!pod.node.empty()) named_by_[name].insert(pod.name);
  }
  for (const Field& claim : claims) {
    if (claim["resourceClaimName"] && !pod.node.empty())
      named_by_[object.Qualify(claim["resourceClaimName"].Text())].insert(pod.name);
  }
}

void Allocations::Give(const std::set<std::string>& shared, ResourceSlices& slices,
                       Collection& out) {
  std::unordered_map<std::string_view, Pod*> running;
  for (std::size_t i = 0; !allocations_.empty() && i < out.pods.values.size(); ++i) {
    if (out.pods.values[i].state != PodState::kDone)
      running.emplace(out.pods.values[i].name, &out.pods.values[i]);
  }
  Located<Pod> keepers;
  for (auto& [name, allocation] : allocations_) {
    allocation.users.merge(named_by_[name]);
    const bool is_shared = shared.contains(name) || allocation.users.size() > 1;
    std::size_t node = 0;
    const std::vector<DeviceUse> uses = UsesOf(allocation, is_shared ? name : "", slices, node);
    allocation.is_held = !uses.empty() && uses.size() == allocation.results.size();
    bool needs_a_keeper = allocation.users.empty();
    for (const std::string& user : allocation.users) {
      claimants_.erase(user);
      const auto pod = running.find(user);
      if (pod != running.end()) AddUses(uses, *pod->second);
      needs_a_keeper = needs_a_keeper || pod == running.end();
    }
    if (needs_a_keeper && !uses.empty())
      keepers.Add({.name = "claim " + name,
                   .node = out.nodes.values[node].name,
                   .requests = {{"pods", 0}},
                   .devices = uses,
                   .preemptible = false},
                  allocation.origin);
  }
  for (const auto& [claim, pods] : named_by_) {
    for (const std::string& pod : known_.contains(claim) ? pods : std::set<std::string>())
      claimants_.erase(pod);
  }
  for (std::size_t i = 0; i < keepers.values.size(); ++i)
    out.pods.Add(std::move(keepers.values[i]), keepers.origins[i]);
}

const Allocations::Allocation* Allocations::Find(const std::string& claim) const {
  const auto found = allocations_.find(claim);
  return found == allocations_.end() ? nullptr : &found->second;
}

std::string Allocations::PodWithUnknownClaims(const std::set<std::string>& nodes) const {
  for (const auto& [pod, node] : claimants_) {
    if (nodes.contains(node)) return pod;
  }
  return "";
}

bool Allocations::IsPartlyServed(const std::string& pod) const {
  const auto [first, end] = made_for_.equal_range(pod);
  return std::any_of(first, end,
                     [&](const auto& claim) { return allocations_.contains(claim.second); });
}

}  // namespace gangfit::manifests
