// Gives every parser of annotations the lines `key=value` of the input. A key that opens with "+"
// is an amount instead: of a node's capacity, and of a container's limits.
#include <algorithm>
#include <array>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "gangfit/cluster.h"
#include "gangfit/inventory.h"
#include "gangfit/links.h"
#include "gangfit/quantity.h"
#include "gangfit/scenario.h"
#include "gangfit/wire.h"
#include "tests/fuzz/targets.h"

namespace gangfit::fuzz {
namespace {

constexpr std::array kFormats = {"volcano-gpushare", "volcano-vgpu", "hami-nvidia", "ascend-910b3"};

WirePod ReadLines(std::string_view input, Trail& trail) {
  WirePod pod{.limits = {{}}};
  while (!input.empty()) {
    const std::string_view line = input.substr(0, input.find('\n'));
    input.remove_prefix(std::min(line.size() + 1, input.size()));
    const std::string key(line.substr(0, line.find('=')));
    const std::string_view value = line.substr(std::min(key.size() + 1, line.size()));
    if (key == "container") {
      pod.limits.emplace_back();
    } else if (key == "init") {
      pod.init_limits.push_back(pod.limits.back());
    } else if (!key.starts_with('+')) {
      pod.annotations[key] = value;
    } else if (const auto amount = ParseQuantity(key.substr(1), value, Rounding::kUp);
               trail.Note(amount.status())) {
      pod.limits.back()[key.substr(1)] = *amount;
    }
  }
  return pod;
}

void TryFormat(const char* format, const WirePod& pod, Trail& trail) {
  const auto devices = ReadRegistration(format, {pod.annotations, pod.limits.front()});
  Node node{.name = "n"};
  if (trail.Note(devices.status())) node.devices = *devices;
  if (!node.devices.empty()) trail.Note(WriteRegistration(format, node.devices).status());
  std::vector<std::string> models;
  models.reserve(node.devices.size());
  for (const Device& device : node.devices) models.push_back(device.model);
  if (const auto held = ReadAllocation(format, pod); trail.Note(held.status()))
    trail.Note(WriteAllocation(format, pod, {"n", node.devices, held->devices}).status());

  const auto shares = ReadRequest(format, pod, models);
  if (!trail.Note(shares.status()) || shares->empty() || node.devices.size() > 64) return;
  Cluster cluster;
  if (!trail.Note(cluster.Update({.nodes = {node}}))) return;
  absl::StatusOr<Session> session = cluster.OpenSession();
  if (!trail.Note(session.status())) return;
  const Gang gang{{.name = "g", .pods = 1, .shares = *shares}};
  const absl::StatusOr<Plan> plan = session->Place(gang, {.budget = 3000});
  if (!trail.Note(plan.status()) || plan->pods.empty()) return;
  trail.Note(ToJson(*plan));
  if (trail.NoteSuccess(session->Check(gang, *plan), "a plan passes Check")) trail.CountPlan();
  trail.Note(WriteAllocation(format, pod, {"n", node.devices, plan->pods[0].devices}).status());
}

void TryInventory(const std::string& text, Trail& trail) {
  const absl::StatusOr<DeviceInventory> inventory = ParseInventory(text);
  if (!trail.Note(inventory.status())) return;
  Cluster cluster;
  trail.Note(cluster.Update({.nodes = {{.name = "a", .allocatable = {{"x/gpu", 8}}}},
                             .device_settings = DeviceSettings{.providers = {{"p", {"x/gpu"}}}},
                             .now = absl::FromUnixSeconds(60)}));
  trail.Note(cluster.Publish({.provider = "p", .node = "a", .inventory = *inventory}));
  if (const auto status = cluster.Devices(); trail.Note(status.status()))
    trail.Note(ToJson(*status));
}

}  // namespace

void Annotations(std::string_view input, Trail& trail) {
  const WirePod pod = ReadLines(input, trail);
  for (const char* format : kFormats) TryFormat(format, pod, trail);
  for (const auto& [key, value] : pod.annotations) {
    if (key == "inventory") TryInventory(value, trail);
    if (key == "policy") trail.Note(ParseDevicePolicy(value).status());
  }
  trail.Note(ParseLinkMatrix(input, {"a", "b", "c"}).status());
}

}  // namespace gangfit::fuzz
