// Takes a batch's tables and mix into a cluster's SharingSetup.
#pragma once

#include <memory>
#include <string>

#include "absl/status/status.h"
#include "gangfit/changes.h"
#include "gangfit/detail/base/errors.h"
#include "gangfit/detail/devices/sharing/setup.h"
#include "lib/tables.h"

namespace gangfit::detail {

// Adds the tables that a valid batch sends, and the built-in ones that its devices name, and takes
// its mix. Sessions share `setup`, so it is replaced by a copy if it changes. On an error the
// caller must discard it.
inline absl::Status UpdateSharing(const Changes& changes, SetupPtr& setup) {
  std::shared_ptr<SharingSetup> next;
  const auto edit = [&]() -> SharingSetup& {
    if (!next) setup = next = std::make_shared<SharingSetup>(*setup);
    return *next;
  };
  absl::Status status;
  const auto take = [&](const auto& sent, const auto tables) {
    for (const auto& [name, table] : sent) {
      const auto known = ((*setup).*tables).find(name);
      if (known == ((*setup).*tables).end()) {
        edit().Add(name, table);
      } else if (known->second != table) {
        status.Update(
            Unmet(R"(the table "{}" cannot change; send the new one under another name)", name));
      }
    }
  };
  take(changes.partition_tables, &SharingSetup::partition_tables);
  take(changes.template_tables, &SharingSetup::template_tables);
  if (changes.mix && *changes.mix != setup->mix) edit().mix = *changes.mix;

  for (const Node& node : changes.nodes) {
    const auto need = [&](const std::string& name, const auto tables, const auto built_in) {
      if (name.empty() || ((*setup).*tables).contains(name)) return;
      if (const auto* table = built_in(name)) {
        edit().Add(name, *table);
      } else {
        status.Update(
            Invalid(R"(node "{}": a device names the unknown table "{}")", node.name, name));
      }
    };
    for (const Device& device : node.devices) {
      need(device.partitions, &SharingSetup::partition_tables, BuiltInPartitions);
      need(device.templates, &SharingSetup::template_tables, BuiltInTemplates);
    }
  }
  return status;
}

}  // namespace gangfit::detail
