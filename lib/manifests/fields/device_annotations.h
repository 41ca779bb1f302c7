// The annotations by which a Node lists its devices, and a Pod names the ones that it has.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "gangfit/changes.h"
#include "gangfit/cluster.h"
#include "gangfit/inventory.h"
#include "gangfit/model.h"
#include "gangfit/origin.h"
#include "lib/scenario/document.h"

namespace gangfit::manifests {

// Acts as the one device provider behind all Nodes' inventory annotations. If no Node has one, it
// leaves the batch and the cluster alone.
class AnnotationProvider {
 public:
  // Keeps the node's inventory annotation, if it has one.
  void Read(const Node& node, const Field& annotations);

  // Returns whether some node's annotation has devices of the resource.
  [[nodiscard]] bool Provides(const std::string& resource) const {
    return (named_resources_.empty() ? resources_of_unreadable_nodes_ : named_resources_)
        .contains(resource);
  }

  // Adds the provider and the time to the first batch of a cluster.
  void Configure(std::optional<absl::Time> now, Changes& batch) const;

  // Publishes the inventories to a cluster that has taken `batch`. A refused annotation is a
  // warning, and its node stays not ready.
  absl::Status Publish(const Changes& batch, Cluster& cluster,
                       std::vector<std::string>& warnings) const;

 private:
  struct Annotation {
    Origin origin;
    absl::StatusOr<DeviceInventory> inventory;
  };

  std::map<std::string, Annotation> annotations_;  // by node
  std::set<std::string> named_resources_;
  std::set<std::string> resources_of_unreadable_nodes_;
  absl::Time oldest_ = absl::InfiniteFuture();
  absl::Time newest_ = absl::UnixEpoch();
  std::string newest_node_;
};

// Returns the devices that a pod's annotation names. Whoever owns a pod can edit that, so a bad one
// is only a warning, and the pod's devices are then unknown.
std::vector<DeviceUse> ReadDeviceIds(const Field& annotations, std::vector<std::string>& warnings);

}  // namespace gangfit::manifests
