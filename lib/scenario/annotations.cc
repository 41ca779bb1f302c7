// Volcano's device topology annotations.
#include <array>
#include <charconv>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "gangfit/detail/base/errors.h"
#include "gangfit/inventory.h"
#include "lib/scenario/document.h"
#include "lib/scenario/sharing_reader.h"
#include "lib/scenario/spelling.h"
#include "lib/validate/validate.h"

namespace gangfit {
namespace {

constexpr std::string_view kInventoryVersion = "topology.volcano.sh/v1alpha1";

std::uint64_t ReadGeneration(const Field& field) {
  const std::string text = field.Text();
  std::uint64_t generation = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), generation);
  if (error != std::errc() || end != text.data() + text.size())
    field.Refuse("{} is not an unsigned integer", spelling::Quote(text));
  return generation;
}

// Membership is stated twice, by the devices and by their domains, and the two must agree.
void ReadLocalDomains(const Field& root, std::vector<Device>& devices) {
  std::map<std::string, Device*> by_id;
  for (Device& device : devices) {
    if (!by_id.emplace(device.id, &device).second)
      root["devices"].Refuse("the device id {} is repeated", spelling::Quote(device.id));
  }
  std::set<std::string> domains;
  std::set<std::string> listed;
  for (const Field& entry : root["localDomains"].Items()) {
    const std::string domain = entry["id"].Required().Text();
    if (domain.empty()) entry["id"].Refuse("is empty");
    if (!domains.insert(domain).second)
      entry.Refuse("the local domain id {} is repeated", spelling::Quote(domain));
    for (const Field& member : entry["devices"].Items()) {
      const auto found = by_id.find(member.Text());
      const std::string id = spelling::Quote(member.Text());
      if (found == by_id.end()) {
        member.Refuse("unknown device {}", id);
      } else if (!listed.insert(found->first).second) {
        member.Refuse("the device {} is repeated among the local domains", id);
      } else if (found->second->domain.empty()) {
        found->second->domain = domain;
      } else if (found->second->domain != domain) {
        member.Refuse("the device {} names another local domain", id);
      }
    }
  }
  for (const Device& device : devices) {
    if (device.domain.empty() || listed.contains(device.id)) continue;
    root["devices"].Refuse("the device {} names {} local domain {}{}", spelling::Quote(device.id),
                           domains.contains(device.domain) ? "the" : "an unknown",
                           spelling::Quote(device.domain),
                           domains.contains(device.domain) ? ", which does not list it" : "");
  }
}

// An inventory states facts and no rules, so a key of a later revision can be passed over.
DeviceInventory ReadInventory(const Field& root) {
  const Field version = root["apiVersion"].Required();
  if (version.TextView() != kInventoryVersion) {
    version.Refuse("unknown version {}; it must be {}", spelling::Quote(version.Text()),
                   kInventoryVersion);
  }
  DeviceInventory inventory{
      .generation = ReadGeneration(root["generation"].Required()),
      .observed_at = root["observedAt"].Required().Time().value_or(absl::Time())};
  if (const auto until = root["freshUntil"].Time()) inventory.fresh_until = *until;
  for (const Field& entry : root["devices"].Items()) {
    inventory.devices.push_back(
        {.id = entry["id"].Required().Text(),
         .resource = entry["resourceName"].Required().Text(),
         .domain = entry["localDomain"].Text(),
         .healthy = entry["health"].TextView() == "Healthy",
         .model = entry["model"].Text(),
         .memory = reading::ReadQuantity(entry["memory"], Rounding::kDown).value_or(0),
         .slots = reading::ReadInt32(entry["slots"]).value_or(Device().slots)});
  }
  ReadLocalDomains(root, inventory.devices);
  inventory.links = root["links"].AsDeviceLinks();
  for (const Field& entry : root["fabrics"].Items()) {
    FabricDeclaration& fabric = inventory.fabrics.emplace_back();
    fabric.id = entry["id"].Required().Text();
    fabric.owner = entry["ownerNode"].Required().Text();
    for (const Field& member : entry["members"].Items())
      fabric.members.push_back({member["node"].Required().Text(), member["localDomains"].Texts()});
  }
  return inventory;
}

DeviceRule ReadMode(const Field& field) {
  constexpr std::array<std::string_view, 3> kModes = {"", "soft", "hard"};
  return field ? spelling::Read<DeviceRule>(field, kModes) : DeviceRule::kRequired;
}

DevicePolicy ReadPolicy(const Field& root) {
  root.AllowOnly({"requirements", "fabric"});
  DevicePolicy policy;
  std::set<std::string> resources;
  for (const Field& entry : root["requirements"].Items()) {
    entry.AllowOnly({"resource", "mode"});
    entry["resource"].Required().AllowOnly({"extendedResourceName"});
    const Field name = entry["resource"]["extendedResourceName"].Required();
    if (const auto fault = detail::FaultInDeviceResource(name.Text())) name.Refuse(*fault);
    if (!resources.insert(name.Text()).second)
      name.Refuse("the resource {} is repeated", spelling::Quote(name.Text()));
    policy.requirements.push_back({name.Text(), ReadMode(entry["mode"])});
  }
  if (policy.requirements.empty()) root.Refuse("it has no requirement");
  if (const Field fabric = root["fabric"]) {
    fabric.AllowOnly({"mode"});
    policy.fabric = ReadMode(fabric["mode"]);
    if (policy.requirements.size() != 1) fabric.Refuse("needs exactly one requirement");
  }
  return policy;
}

}  // namespace

absl::StatusOr<DeviceInventory> ParseInventory(std::string_view json) {
  return detail::Guarded([&] { return ReadJson(json, ReadInventory); });
}

DevicePolicy Field::AsDevicePolicy() const { return ReadPolicy(*this); }

absl::StatusOr<DevicePolicy> ParseDevicePolicy(std::string_view json) {
  return detail::Guarded([&] { return ReadJson(json, ReadPolicy); });
}

}  // namespace gangfit
