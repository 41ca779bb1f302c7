#include "lib/manifests/fields/device_annotations.h"

#include <algorithm>
#include <cstddef>
#include <optional>
#include <set>
#include <sstream>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "gangfit/changes.h"
#include "gangfit/cluster.h"
#include "gangfit/detail/base/errors.h"
#include "gangfit/detail/base/format.h"
#include "gangfit/detail/base/sort.h"
#include "gangfit/inventory.h"
#include "gangfit/model.h"
#include "gangfit/origin.h"
#include "lib/scenario/document.h"

namespace gangfit::manifests {
namespace {

constexpr const char* kProvider = "annotation";
constexpr std::string_view kDeviceIdsAnnotation = "gangfit.github.io/device-ids";

// A provider of any other resource would be refused, and the whole input with it.
bool CanHaveDevices(const std::string& resource) {
  return !resource.empty() && resource != "cpu" && resource != "memory" && resource != "pods";
}

bool IsRefusal(const absl::Status& status) {
  return absl::IsInvalidArgument(status) || absl::IsFailedPrecondition(status);
}

std::optional<std::vector<DeviceUse>> ParseDeviceIds(const std::string& json) {
  std::istringstream text(json);
  Origin position;
  const absl::StatusOr<Value> list = ParseJson(*text.rdbuf(), position);
  if (!list.ok() || list->kind != Value::Kind::kList || !(text >> std::ws).eof()) {
    return std::nullopt;
  }
  std::vector<DeviceUse> devices;
  std::set<std::string_view> seen;
  for (const Value& id : list->children) {
    if (id.kind != Value::Kind::kScalar || id.text.empty() || !seen.insert(id.text).second) {
      return std::nullopt;
    }
    devices.push_back({id.text});
  }
  return devices;
}

}  // namespace

void AnnotationProvider::Read(const Node& node, const Field& annotations) {
  const Field field = annotations[kInventoryAnnotation];
  if (!field) return;
  absl::StatusOr<DeviceInventory> inventory = ParseInventory(field.Text());
  if (inventory.ok()) {
    if (std::tie(inventory->observed_at, node.name) > std::tie(newest_, newest_node_)) {
      newest_ = inventory->observed_at;
      newest_node_ = node.name;
    }
    oldest_ = std::min(oldest_, inventory->observed_at);
    for (const Device& device : inventory->devices) {
      if (CanHaveDevices(device.resource)) named_resources_.insert(device.resource);
    }
  } else {
    for (const auto& [resource, amount] : node.allocatable) {
      if (resource.find('/') != std::string::npos) resources_of_unreadable_nodes_.insert(resource);
    }
  }
  annotations_.emplace(node.name, Annotation{field.origin(), std::move(inventory)});
}

void AnnotationProvider::Configure(std::optional<absl::Time> now, Changes& batch) const {
  // With nothing else to go by, the extended resources of those nodes are what is not ready.
  const std::set<std::string>& resources =
      named_resources_.empty() ? resources_of_unreadable_nodes_ : named_resources_;
  if (resources.empty()) return;
  batch.device_settings = {.providers = {{kProvider, {resources.begin(), resources.end()}}}};
  batch.now = now.value_or(newest_);
}

absl::Status AnnotationProvider::Publish(const Changes& batch, Cluster& cluster,
                                         std::vector<std::string>& warnings) const {
  if (annotations_.empty()) return absl::OkStatus();
  if (batch.device_settings && batch.now == newest_ &&
      newest_ - oldest_ > batch.device_settings->max_age) {
    warnings.push_back(detail::Format(
        R"(some inventories are stale beside the newest, that of Node "{}"; if its clock is )"
        "ahead, give the time with --now",
        newest_node_));
  }
  // Of two nodes that clash, the earlier one wins, so the order must not be that of the files.
  const auto by_name = [&](std::size_t a, std::size_t b) {
    return batch.nodes[a].name < batch.nodes[b].name;
  };
  for (const std::size_t position : detail::SortedPositions(batch.nodes.size(), by_name)) {
    const Node* const node = &batch.nodes[position];
    InventoryUpdate update{kProvider, node->name, node->uid, node->resource_version};
    const auto found = annotations_.find(node->name);
    const Annotation* annotation = found == annotations_.end() ? nullptr : &found->second;
    absl::Status status;
    if (annotation != nullptr) status = annotation->inventory.status();
    if (annotation != nullptr && status.ok()) update.inventory.emplace(*annotation->inventory);
    if (status.ok() && batch.device_settings) status = cluster.Publish(update);
    if (status.ok()) continue;
    if (annotation == nullptr || !IsRefusal(status)) return status;
    warnings.push_back(detail::Format(
        R"({}: Node "{}": its devices are not ready, as {} is refused: {})",
        annotation->origin.ToString(), node->name, kInventoryAnnotation, detail::CauseOf(status)));
  }
  return batch.device_settings ? cluster.Reconcile(kProvider, {}) : absl::OkStatus();
}

std::vector<DeviceUse> ReadDeviceIds(const Field& annotations, std::vector<std::string>& warnings) {
  const Field field = annotations[kDeviceIdsAnnotation];
  if (!field) return {};
  if (auto devices = ParseDeviceIds(field.Text())) return *std::move(devices);
  warnings.push_back(
      field.Describe("is not a JSON array of different ids, so the pod's devices are unknown"));
  return {};
}

}  // namespace gangfit::manifests
