#include "lib/scenario/encode.h"

#include <string>
#include <vector>

#include "lib/scenario/spelling.h"

namespace gangfit::encoding {

Json Encode(const Taint& taint) {
  Json map = {{"key", taint.key}};
  if (!taint.value.empty()) map["value"] = taint.value;
  map["effect"] = spelling::Of(taint.effect, spelling::kTaintEffects);
  return map;
}

Json Encode(const Device& device) {
  Json map = {{"id", device.id}};
  if (!device.resource.empty() || device.attributes.empty()) map["resource"] = device.resource;
  if (!device.domain.empty()) map["domain"] = device.domain;
  if (!device.fabrics.empty()) map["fabrics"] = device.fabrics;
  if (!device.healthy) map["healthy"] = false;
  if (!device.model.empty()) map["model"] = device.model;
  if (device.memory != 0) map["memory"] = device.memory;
  if (device.slots != Device().slots) map["slots"] = device.slots;
  if (!device.partitions.empty()) map["partitions"] = device.partitions;
  if (!device.templates.empty()) map["templates"] = device.templates;
  if (!device.attributes.empty()) map["attributes"] = device.attributes;
  for (const Taint& taint : device.taints) map["taints"].push_back(Encode(taint));
  if (!device.consumes.empty()) map["consumes"] = device.consumes;
  if (device.remote) map["remote"] = true;
  return map;
}

Json Encode(const DeviceUse& use) {
  Json map = {{"id", use.id}};
  if (use.start) map["start"] = *use.start;
  if (!use.template_name.empty()) map["template"] = use.template_name;
  if (!use.request.empty()) map["request"] = use.request;
  if (!use.shared_claim.empty()) map["sharedClaim"] = use.shared_claim;
  return map;
}

Json Encode(const Share& share) {
  Json map = {{"resource", share.resource}};
  if (share.count != 1) map["count"] = share.count;
  if (share.memory) map["memory"] = *share.memory;
  if (share.memory_percent) map["memoryPercent"] = *share.memory_percent;
  if (!share.profile.empty()) map["profile"] = share.profile;
  if (share.cores != 0) map["cores"] = share.cores;
  if (!share.models.empty()) map["models"] = share.models;
  if (!share.deny_models.empty()) map["denyModels"] = share.deny_models;
  if (!share.ids.empty()) map["ids"] = share.ids;
  if (!share.deny_ids.empty()) map["denyIds"] = share.deny_ids;
  return map;
}

Json Encode(const PartitionTable& table) {
  Json map = Json::Map();
  for (const auto& [name, profile] : table)
    map[name] = {{"size", profile.size}, {"starts", profile.starts}};
  return map;
}

Json Encode(const TemplateTable& table) {
  const auto encode = [](const std::vector<Template>& templates) {
    Json list = Json::List();
    for (const Template& each : templates) {
      list.push_back({{"name", each.name}, {"memory", each.memory}});
      if (each.count != 1) list.items().back()["count"] = each.count;
    }
    return list;
  };
  Json map = Json::Map();
  if (!table.sizes.empty()) map["sizes"] = encode(table.sizes);
  for (const Layout& layout : table.layouts)
    map["layouts"].push_back({{"name", layout.name}, {"instances", encode(layout.instances)}});
  return map;
}

Json Encode(const MixEntry& entry) {
  return {{"share", Encode(entry.share)},
          {"cpu", std::to_string(entry.cpu) + "m"},
          {"memory", entry.memory},
          {"pods", entry.pods}};
}

}  // namespace gangfit::encoding
