// The keys of a scenario that concern shares.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gangfit/quantity.h"
#include "gangfit/scenario.h"
#include "lib/scenario/document.h"

namespace gangfit::reading {

inline std::optional<std::int32_t> ReadInt32(const Field& field) {
  using Range = std::numeric_limits<std::int32_t>;
  const std::optional<std::int64_t> value = field.Integer(Range::min(), Range::max());
  return value ? std::optional(static_cast<std::int32_t>(*value)) : std::nullopt;
}

inline std::optional<std::int64_t> ReadQuantity(const Field& field, Rounding rounding) {
  if (!field) return std::nullopt;
  const auto amount = ParseQuantity(field.key(), field.Text(), rounding);
  if (!amount.ok()) field.Refuse(amount.status());
  return amount.value_or(0);
}

inline Share ReadShare(const Field& field) {
  field.AllowOnly({"resource", "count", "memory", "memoryPercent", "profile", "cores", "models",
                   "denyModels", "ids", "denyIds"});
  for (const Field& member : field.Members()) static_cast<void>(member.Required());
  for (const std::string_view key : {"models", "ids"}) {
    if (field[key] && field[key].Items().empty())
      field[key].Refuse("is empty; leave it out to allow all");
  }
  if (field["profile"] && field["profile"].TextView().empty()) field["profile"].Refuse("is empty");
  return {.resource = field["resource"].Required().Text(),
          .count = ReadInt32(field["count"]).value_or(1),
          .memory = ReadQuantity(field["memory"], Rounding::kUp),
          .memory_percent = ReadInt32(field["memoryPercent"]),
          .profile = field["profile"].Text(),
          .cores = ReadInt32(field["cores"]).value_or(0),
          .models = field["models"].Texts(),
          .deny_models = field["denyModels"].Texts(),
          .ids = field["ids"].Texts(),
          .deny_ids = field["denyIds"].Texts()};
}

inline std::vector<Template> ReadTemplates(const Field& list) {
  std::vector<Template> templates;
  for (const Field& entry : list.Items()) {
    entry.AllowOnly({"name", "memory", "count"});
    templates.push_back({entry["name"].Required().Text(),
                         ReadQuantity(entry["memory"].Required(), Rounding::kUp).value_or(0),
                         ReadInt32(entry["count"]).value_or(1)});
  }
  return templates;
}

inline void ReadTablesAndMix(const Field& root, Scenario& scenario) {
  for (const Field& entry : root["partitionTables"].Members()) {
    PartitionTable& table = scenario.partition_tables[std::string(entry.key())];
    for (const Field& member : entry.Members()) {
      member.AllowOnly({"size", "starts"});
      PartitionProfile& profile = table[std::string(member.key())];
      profile.size = ReadInt32(member["size"].Required()).value_or(1);
      for (const Field& start : member["starts"].Items())
        profile.starts.push_back(ReadInt32(start.Required()).value_or(0));
    }
  }
  for (const Field& entry : root["templateTables"].Members()) {
    entry.AllowOnly({"sizes", "layouts"});
    TemplateTable& table = scenario.template_tables[std::string(entry.key())];
    table.sizes = ReadTemplates(entry["sizes"]);
    for (const Field& layout : entry["layouts"].Items()) {
      layout.AllowOnly({"name", "instances"});
      table.layouts.push_back(
          {layout["name"].Required().Text(), ReadTemplates(layout["instances"])});
    }
  }
  if (!root["mix"]) return;
  std::vector<MixEntry>& mix = scenario.mix.emplace();
  for (const Field& entry : root["mix"].Items()) {
    entry.AllowOnly({"share", "cpu", "memory", "pods"});
    mix.push_back({ReadShare(entry["share"].Required()),
                   ReadQuantity(entry["cpu"], Rounding::kUp).value_or(0),
                   ReadQuantity(entry["memory"], Rounding::kUp).value_or(0),
                   entry["pods"].Integer().value_or(1)});
  }
}

}  // namespace gangfit::reading
