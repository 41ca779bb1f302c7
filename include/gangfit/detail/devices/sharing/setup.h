// What a cluster knows about dividing devices.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "gangfit/detail/devices/sharing/device_kind.h"
#include "gangfit/model.h"

namespace gangfit::detail {

using KindPtr = std::shared_ptr<const DeviceKind>;

// A cluster's tables, including the built-in ones that are in use, and its host's mix of requests.
// States share one, so it is copied before it is changed.
struct SharingSetup {
  std::map<std::string, PartitionTable> partition_tables;
  std::map<std::string, TemplateTable> template_tables;
  std::vector<MixEntry> mix;

  // Adds a table, unless there is one of that name already.
  // REQUIRES: the table is valid.
  void Add(const std::string& name, const PartitionTable& table);
  void Add(const std::string& name, const TemplateTable& table);

  // Returns the kind of the device.
  // REQUIRES: the table that the device names has been added.
  [[nodiscard]] const KindPtr& KindOf(const Device& device) const;

 private:
  static KindPtr NewPlainKind();

  KindPtr plain_ = NewPlainKind();
  std::map<std::string, KindPtr> partitioned_;
  std::map<std::string, KindPtr> templated_;
};

using SetupPtr = std::shared_ptr<const SharingSetup>;

}  // namespace gangfit::detail
