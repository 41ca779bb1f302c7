#include "lib/manifests/dra/device_classes.h"

#include <algorithm>
#include <cstddef>
#include <optional>
#include <utility>

#include "gangfit/detail/base/format.h"
#include "lib/manifests/dra/cel_selector.h"

namespace gangfit::manifests {
namespace {

// By custom, the driver "gpu.nvidia.com" has the resource "nvidia.com/gpu".
std::string CustomaryResource(const std::string& driver) {
  const std::size_t dot = driver.find('.');
  return dot == std::string::npos ? "dra/" + driver
                                  : driver.substr(dot + 1) + "/" + driver.substr(0, dot);
}

// Returns whether a device plugin or an inventory has the resource on the node, as it was read.
bool HasFromElsewhere(const Node& node, const std::string& resource, const Collection& out) {
  const auto amount = node.allocatable.find(resource);
  return (amount != node.allocatable.end() && amount->second > 0) ||
         out.device_provider.Provides(resource) ||
         std::any_of(node.devices.begin(), node.devices.end(),
                     [&](const Device& device) { return device.resource == resource; });
}

void Doubt(std::vector<Notice>& doubts, const std::string& rule, Effect effect) {
  const Notice notice{rule, "", effect};
  if (std::find(doubts.begin(), doubts.end(), notice) == doubts.end()) doubts.push_back(notice);
}

}  // namespace

std::vector<std::string> ReadExpressions(const Field& selectors) {
  std::vector<std::string> expressions;
  for (const Field& selector : selectors.Items())
    expressions.push_back(selector["cel"]["expression"].Text());
  return expressions;
}

void DeviceClasses::Read(const std::string& name, const Field& spec) {
  classes_[name] = {ReadExpressions(spec["selectors"]), spec["extendedResourceName"].Text()};
}

// Kubernetes stops at the first selector that rejects a device, and gives up on the pod at an
// error.
DeviceMatch DeviceClasses::Mark(const std::vector<std::string>& expressions) {
  std::vector<CelSelector> selectors;
  for (const std::string& expression : expressions) {
    std::optional<CelSelector> selector = CompileSelector(expression);
    if (!selector) return {.doubts = {{"the device selector " + expression}}};
    selectors.push_back(*std::move(selector));
  }
  DeviceMatch match{detail::Format("selection-{}", ++marks_)};
  std::map<std::size_t, std::int64_t> counts;  // by node
  slices_->ForEach([&](const PoolName& /*pool*/, const std::string& /*name*/, SliceDevice& entry) {
    if (entry.nodes.empty()) return;
    for (std::size_t i = 0; i < selectors.size(); ++i) {
      const std::optional<bool> is_selected = selectors[i](entry.facts);
      if (!is_selected)
        Doubt(match.doubts,
              "a selector that reads what some devices lack, or compares unlike types: " +
                  expressions[i],
              Effect::kEither);
      if (is_selected != true) return;
    }
    entry.device.attributes[match.attribute];
    match.resources.insert(entry.device.resource);
    for (const std::size_t node : entry.nodes)
      match.most_on_a_node = std::max(match.most_on_a_node, ++counts[node]);
    if (!entry.unread.empty()) Doubt(match.doubts, entry.unread, Effect::kMayAdmit);
  });
  return match;
}

const DeviceMatch& DeviceClasses::Match(const std::string& device_class,
                                        const std::vector<std::string>& expressions) {
  std::vector<std::string> key = expressions;
  key.push_back(device_class);
  const auto [known, added] = matches_.try_emplace(std::move(key));
  if (!added) return known->second;
  std::vector<std::string> all;
  if (const auto found = classes_.find(device_class); found != classes_.end()) {
    all = found->second.expressions;
  } else if (slices_->HasDriver(device_class)) {
    // Drivers name the class of their whole devices after themselves.
    all = {
        detail::Format("device.driver == '{0}' && !(has(device.attributes['{0}'].type) && "
                       "device.attributes['{0}'].type in ['mig', 'vfio'])",
                       device_class)};
  } else {
    return known->second = {.doubts = {{Missing("DeviceClass", device_class, "deviceclasses")}}};
  }
  all.insert(all.end(), expressions.begin(), expressions.end());
  // Without the selectors that are not understood, it has at least the devices that it should.
  const auto unread = std::stable_partition(all.begin(), all.end(), [](const std::string& each) {
    return CompileSelector(each).has_value();
  });
  DeviceMatch& match = known->second = Mark({all.begin(), unread});
  for (auto each = unread; each != all.end(); ++each)
    Doubt(match.doubts, "the device selector " + *each, Effect::kMayBar);
  if (slices_->empty())
    Doubt(match.doubts, Missing("the devices of class", device_class, "resourceslices"),
          Effect::kMayAdmit);
  return match;
}

std::map<std::string, std::vector<Notice>> DeviceClasses::NameResources(Collection& out) {
  std::map<std::string, std::vector<Notice>> doubts;
  std::vector<std::pair<std::string, std::string>>
      offers;  // resources, and the attributes of their devices
  for (const auto& [name, device_class] : classes_) {
    if (device_class.extended_resource.empty()) continue;
    const DeviceMatch match = Mark(device_class.expressions);
    if (doubts.contains(device_class.extended_resource))
      Doubt(doubts[device_class.extended_resource],
            "the choice among classes with one extendedResourceName", Effect::kEither);
    std::vector<Notice>& own = doubts[device_class.extended_resource];
    for (const Notice& doubt : match.doubts) Doubt(own, doubt.rule, Effect::kMayAdmit);
    offers.emplace_back(device_class.extended_resource, match.attribute);
  }
  std::map<std::pair<std::size_t, std::string>, std::int64_t> offered;  // by node and resource
  slices_->ForEach([&](const PoolName& pool, const std::string& /*name*/, SliceDevice& entry) {
    Device& device = entry.device;
    device.attributes["driver"] = pool.first;
    if (entry.nodes.empty() || !entry.unread.empty()) return;
    const auto is_free = [&](const std::string& resource) {
      return !HasFromElsewhere(out.nodes.values[entry.nodes.front()], resource, out);
    };
    for (const auto& [resource, attribute] : offers) {
      if (device.attributes.erase(attribute) == 0 || !is_free(resource)) continue;
      if (device.remote || !device.resource.empty()) {
        Doubt(doubts[resource],
              "extended resources of devices that are remote, or in several classes",
              Effect::kMayAdmit);
      } else {
        device.resource = resource;
        ++offered[{entry.nodes.front(), resource}];
      }
    }
    // With none of it allocatable, the name serves only device rules and the page.
    const std::string customary = CustomaryResource(pool.first);
    if (device.resource.empty() && !device.remote && !doubts.contains(customary) &&
        is_free(customary))
      device.resource = customary;
  });
  for (const auto& [where, count] : offered)
    out.nodes.values[where.first].allocatable[where.second] = count;
  return doubts;
}

}  // namespace gangfit::manifests
