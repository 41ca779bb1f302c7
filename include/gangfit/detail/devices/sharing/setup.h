#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "gangfit/detail/devices/sharing/kinds.h"
#include "gangfit/model.h"

namespace gangfit::detail {

using KindPtr = std::shared_ptr<const DeviceKind>;

// A cluster's tables, built-in ones in use included, and its host's mix. States share it.
struct SharingSetup {
  std::map<std::string, PartitionTable> partition_tables;
  std::map<std::string, TemplateTable> template_tables;
  std::vector<MixEntry> mix;

  // The table must be valid. One that it has stays as it is.
  void Add(const std::string& name, const PartitionTable& table) {
    if (partition_tables.emplace(name, table).second)
      partitioned_[name] = std::make_shared<Partitioned>(table);
  }
  void Add(const std::string& name, const TemplateTable& table) {
    if (!template_tables.emplace(name, table).second) return;
    if (table.layouts.empty()) {
      templated_[name] = std::make_shared<Sized>(table.sizes);
    } else {
      templated_[name] = std::make_shared<LaidOut>(table.layouts);
    }
  }

  // It must have the table that the device names.
  [[nodiscard]] const KindPtr& KindOf(const Device& device) const {
    if (!device.partitions.empty()) return partitioned_.at(device.partitions);
    return device.templates.empty() ? plain_ : templated_.at(device.templates);
  }

 private:
  KindPtr plain_ = std::make_shared<DeviceKind>();
  std::map<std::string, KindPtr> partitioned_;
  std::map<std::string, KindPtr> templated_;
};

using SetupPtr = std::shared_ptr<const SharingSetup>;

}  // namespace gangfit::detail
