#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "gangfit/detail/devices/sharing/device_kind.h"
#include "gangfit/model.h"

namespace gangfit::detail {

using KindPtr = std::shared_ptr<const DeviceKind>;

// A cluster's tables, built-in ones in use included, and its host's mix. States share it.
struct SharingSetup {
  std::map<std::string, PartitionTable> partition_tables;
  std::map<std::string, TemplateTable> template_tables;
  std::vector<MixEntry> mix;

  // The table must be valid. One that it has stays as it is.
  void Add(const std::string& name, const PartitionTable& table);
  void Add(const std::string& name, const TemplateTable& table);

  // It must have the table that the device names.
  [[nodiscard]] const KindPtr& KindOf(const Device& device) const;

 private:
  static KindPtr NewPlainKind();

  KindPtr plain_ = NewPlainKind();
  std::map<std::string, KindPtr> partitioned_;
  std::map<std::string, KindPtr> templated_;
};

using SetupPtr = std::shared_ptr<const SharingSetup>;

}  // namespace gangfit::detail
