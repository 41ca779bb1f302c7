// Gives the resource names of a batch their ids. The limit is on the names in use, so once it is
// reached, those that no node or pod has any more are forgotten. That takes a pass over the
// cluster, and the next sessions must copy it.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "gangfit/changes.h"
#include "gangfit/detail/base/errors.h"
#include "gangfit/limits.h"
#include "lib/ledger/live_state.h"

namespace gangfit::detail {

// Calls `visit(name, kind, owner)` on each resource that the batch or a provider names.
template <typename Visit>
void ForEachResourceName(const Changes& changes, const DeviceSettings& settings,
                         const Visit& visit) {
  const auto visit_all = [&](const Resources& resources, std::string_view kind,
                             const std::string& owner) {
    for (const auto& [name, amount] : resources) {
      if (amount != 0) visit(name, kind, owner);
    }
  };
  for (const Node& node : changes.nodes) {
    visit_all(node.allocatable, "node", node.name);
    visit_all(node.used, "node", node.name);
    for (const Device& device : node.devices) {
      if (!device.resource.empty()) visit(device.resource, "node", node.name);
    }
    for (const auto& [resource, trust] : node.device_trust) visit(resource, "node", node.name);
  }
  for (const DeviceProvider& provider : settings.providers) {
    for (const std::string& resource : provider.resources)
      visit(resource, "provider", provider.name);
  }
  for (const Pod& pod : changes.pods) visit_all(pod.requests, "pod", pod.name);
}

// Forgets each of the state's names that neither its records nor the batch has.
inline void ForgetUnusedResources(const State& state, const Changes& changes,
                                  const DeviceSettings& settings, ResourceNames& names) {
  std::vector<bool> is_used(names.size());
  is_used[kPods.index()] = true;
  const auto use = [&](absl::Span<const Amount> amounts) {
    for (const Amount& amount : amounts) is_used[amount.resource.index()] = true;
  };
  for (const NodePtr& node : state.nodes()) {
    if (!node) continue;
    use(node->allocatable);
    use(node->used);
    if (!node->list) continue;
    for (const ResourceId resource : node->list->resources()) is_used[resource.index()] = true;
  }
  for (const auto& [name, pod] : state.pods()) use(pod.record->demand);
  ForEachResourceName(changes, settings, [&](const std::string& name, auto&&...) {
    if (const ResourceId id = names.Find(name); id.valid()) is_used[id.index()] = true;
  });
  for (std::size_t i = 0; i < is_used.size(); ++i) {
    if (!is_used[i]) names.Forget(ResourceId(i));
  }
}

// It changes the state unless it fails, so no later step may refuse the batch.
inline absl::Status LearnResources(LiveState& live, const Changes& changes,
                                   const DeviceSettings& settings) {
  const ResourceNames& known = *live.state().resources();
  std::shared_ptr<ResourceNames> grown;
  bool has_forgotten = false;
  absl::Status status;
  const auto is_full = [&] {
    return std::cmp_greater_equal(grown->count(), limits::kResourceNames);
  };
  const auto learn = [&](const std::string& name, std::string_view kind, const std::string& owner) {
    if (!status.ok() || (grown ? *grown : known).Find(name).valid()) return;
    if (!grown) grown = std::make_shared<ResourceNames>(known);
    if (is_full() && !std::exchange(has_forgotten, true))
      ForgetUnusedResources(live.state(), changes, settings, *grown);
    if (is_full()) {
      status = Invalid(R"({} "{}": "{}" is past the limit of {} resource names)", kind, owner, name,
                       limits::kResourceNames);
      return;
    }
    grown->Add(name);
  };
  ForEachResourceName(changes, settings, learn);
  if (!grown || !status.ok()) return status;
  live.state().SetResources(std::move(grown));
  if (has_forgotten) live.pool()->InvalidateAll();
  return status;
}

}  // namespace gangfit::detail
