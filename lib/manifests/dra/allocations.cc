#include "lib/manifests/dra/allocations.h"

#include <algorithm>
#include <cstddef>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "lib/manifests/fields/pod_spec.h"

namespace gangfit::manifests {
namespace {

using RunningByName = std::unordered_map<std::string_view, Pod*>;

// A pod that two claims name one device for has it once.
void AddUse(const DeviceUse& use, Pod& pod) {
  if (std::none_of(pod.devices.begin(), pod.devices.end(),
                   [&](const DeviceUse& other) { return other.id == use.id; }))
    pod.devices.push_back(use);
}

// Gives the device to those of the users that run on a node that reaches it. Returns whether there
// are users, and all of them do.
bool GiveToUsers(const DeviceUse& use, const SliceDevice& entry, const std::set<std::string>& users,
                 const RunningByName& running, const std::vector<Node>& nodes) {
  bool all_have_it = !users.empty();
  for (const std::string& user : users) {
    const auto pod = running.find(user);
    const bool reaches_it =
        pod != running.end() &&
        std::any_of(entry.nodes.begin(), entry.nodes.end(),
                    [&](std::size_t node) { return nodes[node].name == pod->second->node; });
    if (reaches_it) AddUse(use, *pod->second);
    all_have_it = all_have_it && reaches_it;
  }
  return all_have_it;
}

// Returns the records that keep the claim's other devices, one for each node that lists some.
std::map<std::size_t, Pod> GiveDevices(Allocations::Allocation& allocation,
                                       const std::string& shared_as, const RunningByName& running,
                                       const std::vector<Node>& nodes, ResourceSlices& slices) {
  std::map<std::size_t, Pod> keepers;
  allocation.is_held = !allocation.results.empty();
  for (const auto& [pool, name, request] : allocation.results) {
    SliceDevice* const entry = slices.Find(pool, name);
    if (entry == nullptr || entry->nodes.empty() || !entry->unread.empty()) {
      if (entry != nullptr) slices.Withhold(pool, *entry);
      allocation.is_held = false;
      continue;
    }
    DeviceUse use{.id = entry->device.id, .shared_claim = shared_as};
    if (!allocation.is_for_extended_resources) use.request = request.empty() ? "devices" : request;
    if (!GiveToUsers(use, *entry, allocation.users, running, nodes))
      AddUse(use, keepers[entry->nodes.front()]);
  }
  return keepers;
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
  std::set<std::string> names;
  std::size_t unnamed = 0;  // claims from templates, of which the status does not speak
  for (const Field& claim : claims) {
    if (claim["resourceClaimName"]) names.insert(object.Qualify(claim["resourceClaimName"].Text()));
    if (!claim["resourceClaimName"]) ++unnamed;
  }
  for (const Field& made : root["status"]["resourceClaimStatuses"].Items()) {
    unnamed -= std::min<std::size_t>(unnamed, 1);
    if (!made["resourceClaimName"]) continue;  // it needed none
    const std::string name = object.Qualify(made["resourceClaimName"].Text());
    names.insert(name);
    if (pod.node.empty()) made_for_.emplace(pod.name, name);
  }
  if (pod.node.empty()) return;
  claimants_[pod.name] = {pod.node, names.size() + unnamed};
  for (const std::string& name : names) named_by_[name].insert(pod.name);
}

void Allocations::NoteKnownClaims() {
  const auto note = [&](const std::string& claim, const std::set<std::string>& pods) {
    for (const std::string& pod : pods) {
      if (claimants_.contains(pod)) claimants_.at(pod).known.insert(claim);
    }
  };
  for (const auto& [claim, allocation] : allocations_) {
    if (!allocation.is_for_extended_resources) note(claim, allocation.users);
  }
  for (const auto& [claim, pods] : named_by_) {
    if (known_.contains(claim)) note(claim, pods);
  }
}

void Allocations::Give(const std::set<std::string>& shared, ResourceSlices& slices,
                       Collection& out) {
  NoteKnownClaims();
  RunningByName running;
  for (std::size_t i = 0; !allocations_.empty() && i < out.pods.values.size(); ++i) {
    if (out.pods.values[i].state != PodState::kDone)
      running.emplace(out.pods.values[i].name, &out.pods.values[i]);
  }
  Located<Pod> all_keepers;
  for (auto& [name, allocation] : allocations_) {
    allocation.users.merge(named_by_[name]);
    const bool is_shared = shared.contains(name) || allocation.users.size() > 1;
    std::map<std::size_t, Pod> keepers =
        GiveDevices(allocation, is_shared ? name : "", running, out.nodes.values, slices);
    for (auto& [node, keeper] : keepers) {
      keeper.node = out.nodes.values[node].name;
      keeper.name = "claim " + name + (keepers.size() > 1 ? " on " + keeper.node : "");
      keeper.requests = {{"pods", 0}};
      keeper.preemptible = false;
      all_keepers.Add(std::move(keeper), allocation.origin);
    }
  }
  for (std::size_t i = 0; i < all_keepers.values.size(); ++i)
    out.pods.Add(std::move(all_keepers.values[i]), all_keepers.origins[i]);
}

const Allocations::Allocation* Allocations::Find(const std::string& claim) const {
  const auto found = allocations_.find(claim);
  return found == allocations_.end() ? nullptr : &found->second;
}

std::string Allocations::PodWithUnknownClaims(const std::set<std::string>& nodes) const {
  for (const auto& [pod, claimant] : claimants_) {
    if (claimant.known.size() < claimant.claims && nodes.contains(claimant.node)) return pod;
  }
  return "";
}

bool Allocations::IsPartlyServed(const std::string& pod) const {
  const auto [first, end] = made_for_.equal_range(pod);
  return std::any_of(first, end,
                     [&](const auto& claim) { return allocations_.contains(claim.second); });
}

}  // namespace gangfit::manifests
