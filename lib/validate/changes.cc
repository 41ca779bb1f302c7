// Validates what a host sends to a cluster.
#include <algorithm>
#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "gangfit/detail/base/errors.h"
#include "gangfit/detail/base/flat_table.h"
#include "gangfit/detail/base/format.h"
#include "gangfit/detail/base/resources.h"
#include "gangfit/detail/state/records.h"
#include "gangfit/limits.h"
#include "lib/validate/claims.h"
#include "lib/validate/sharing.h"
#include "lib/validate/validate.h"

namespace gangfit::detail {
namespace {

using Fault = std::optional<std::string>;

template <class Object>
absl::Status ValidateNames(const std::vector<Object>& objects, std::string_view kind) {
  FlatTable<std::string_view, bool, std::hash<std::string_view>> seen;
  seen.Reserve(objects.size());
  for (const Object& object : objects) {
    if (object.name.empty()) return Invalid("a {} has no name", kind);
    if (std::exchange(seen[object.name], true)) {
      return Invalid("{} \"{}\": the name is repeated", kind, object.name);
    }
  }
  return absl::OkStatus();
}

absl::Status ValidateTopology(const Topology& topology) {
  const std::vector<Level>& levels = topology.levels;
  if (levels.empty()) return Invalid("topology \"{}\": it has no levels", topology.name);
  if (std::cmp_greater(levels.size(), limits::kLevels)) {
    return Invalid("topology \"{}\": {} levels are past the limit of {}", topology.name,
                   levels.size(), limits::kLevels);
  }
  for (auto level = levels.begin(); level != levels.end(); ++level) {
    if (level->name.empty() || level->key.empty()) {
      return Invalid("topology \"{}\": each level needs a name and a key", topology.name);
    }
    // A rule may give either, so no name may be another level's key.
    for (const std::string* word : {&level->name, &level->key}) {
      const auto uses = [&](const Level& other) {
        return other.name == *word || other.key == *word;
      };
      if (std::any_of(levels.begin(), level, uses)) {
        return Invalid(R"(topology "{}": the level name or key "{}" is repeated)", topology.name,
                       *word);
      }
    }
  }
  return absl::OkStatus();
}

absl::Status ValidateTopologies(const std::vector<Topology>& topologies) {
  if (std::cmp_greater(topologies.size(), limits::kTopologies)) {
    return Invalid("{} topologies are past the limit of {}", topologies.size(),
                   limits::kTopologies);
  }
  absl::Status status = ValidateNames(topologies, "topology");
  for (const Topology& topology : topologies) status.Update(ValidateTopology(topology));
  return status;
}

Fault FaultInDevice(const Device& device) {
  const bool is_only_for_claims = device.resource.empty() && !device.attributes.empty();
  if (Fault fault = is_only_for_claims ? std::nullopt : FaultInDeviceResource(device.resource))
    return fault;
  if (!device.partitions.empty() && !device.templates.empty())
    return "it has both partitions and templates";
  if (Fault fault = FaultInRange("memory", device.memory, 0)) return fault;
  if (Fault fault = FaultInRange("slots", device.slots, 1, limits::kDeviceTenants)) return fault;
  for (const std::string& fabric : device.fabrics) {
    if (fabric.empty()) return "a fabric has no name";
  }
  return std::nullopt;
}

// Neither the order of a device's fabrics nor a repeat matters.
bool InSameFabrics(const Device& a, const Device& b) {
  using Names = std::set<std::string_view>;
  return a.fabrics == b.fabrics ||
         Names(a.fabrics.begin(), a.fabrics.end()) == Names(b.fabrics.begin(), b.fabrics.end());
}

Fault FaultInLocalDomains(const std::vector<Device>& devices) {
  std::map<std::string_view, const Device*> firsts;
  for (const Device& device : devices) {
    if (device.domain.empty()) continue;
    const Device& first = *firsts.try_emplace(device.domain, &device).first->second;
    if (!InSameFabrics(first, device)) {
      return Format(R"(local domain "{}": its devices "{}" and "{}" differ in fabrics)",
                    device.domain, first.id, device.id);
    }
  }
  return std::nullopt;
}

// `ids` are those of the node's devices, sorted.
Fault FaultInLinks(const std::vector<DeviceLink>& links, absl::Span<const std::string_view> ids) {
  if (links.empty()) return std::nullopt;
  const auto position = [ids](std::string_view id) {
    const auto* found = std::lower_bound(ids.begin(), ids.end(), id);
    return found != ids.end() && *found == id ? static_cast<std::size_t>(found - ids.begin())
                                              : ids.size();
  };
  std::vector<bool> linked(ids.size() * ids.size());
  for (const DeviceLink& link : links) {
    const auto fault = [&](std::string_view cause) {
      return Format(R"(the link of "{}" and "{}": {})", link.a, link.b, cause);
    };
    const std::size_t a = position(link.a);
    const std::size_t b = position(link.b);
    if (std::max(a, b) == ids.size()) {
      return fault(Format(R"(unknown device "{}")", a == ids.size() ? link.a : link.b));
    }
    if (a == b) return fault("it joins a device to itself");
    if (link.score < 0) {
      return fault(Format("score is {}, and may not be negative", link.score));
    }
    const std::size_t pair = (std::min(a, b) * ids.size()) + std::max(a, b);
    if (linked[pair]) return fault("the pair is repeated");
    linked[pair] = true;
  }
  return std::nullopt;
}

absl::Status ValidateNode(const Node& node) {
  for (const Resources* resources : {&node.allocatable, &node.used}) {
    if (const auto fault = FaultIn(*resources)) {
      return Invalid("node \"{}\": {}: {}", node.name,
                     resources == &node.used ? "used" : "allocatable", *fault);
    }
  }
  if (const auto label = node.labels.lower_bound(std::string(1, '\0'));
      label != node.labels.end() && label->first.starts_with('\0'))
    return Invalid(R"(node "{}": a label's key begins with a NUL)", node.name);
  for (const Taint& taint : node.taints) {
    if (taint.key.empty()) return Invalid("node \"{}\": a taint has no key", node.name);
  }
  for (const auto& [resource, trust] : node.device_trust) {
    if (const Fault fault = FaultInDeviceResource(resource))
      return Invalid(R"(node "{}": deviceTrust: {})", node.name, *fault);
  }
  if (node.devices.empty() && node.links.empty()) return absl::OkStatus();
  Fault fault = FaultInDevices(node.devices, node.links);
  if (!fault) fault = FaultInClaimable(node.devices, node.counters);
  if (fault) return Invalid(R"(node "{}": {})", node.name, *fault);
  return absl::OkStatus();
}

absl::Status ValidateSettings(const DeviceSettings& settings) {
  for (const absl::Duration duration :
       {settings.max_age, settings.max_clock_skew, settings.hold_timeout, settings.bind_timeout,
        settings.release_timeout}) {
    if (duration <= absl::ZeroDuration())
      return Invalid("device settings: a duration is not positive");
  }
  std::set<std::string_view> provided;
  for (const DeviceProvider& provider : settings.providers) {
    if (provider.name.find('/') != std::string::npos)
      return Invalid(R"(provider "{}": the name has a slash)", provider.name);
    if (provider.resources.empty())
      return Invalid(R"(provider "{}": it has no resources)", provider.name);
    for (const std::string& resource : provider.resources) {
      if (const Fault fault = FaultInDeviceResource(resource))
        return Invalid(R"(provider "{}": {})", provider.name, *fault);
      if (!provided.insert(resource).second)
        return Invalid(R"(provider "{}": "{}" has a provider already)", provider.name, resource);
    }
  }
  return ValidateNames(settings.providers, "provider");
}

template <class Table>
absl::Status ValidateTables(const std::map<std::string, Table>& tables) {
  for (const auto& [name, table] : tables) {
    if (name.empty()) return Invalid("a table has no name");
    if (const Fault fault = FaultIn(table)) return Invalid(R"(table "{}": {})", name, *fault);
  }
  return absl::OkStatus();
}

absl::Status ValidateMix(const std::vector<MixEntry>& mix) {
  for (std::size_t i = 0; i < mix.size(); ++i) {
    if (const Fault fault = FaultIn(mix[i])) return Invalid("mix[{}]: {}", i, *fault);
  }
  return absl::OkStatus();
}

absl::Status ValidatePod(const Pod& pod) {
  if (!IsPodName(pod.name)) return Invalid("a pod's name is empty or begins with a NUL");
  if (pod.node.empty()) return Invalid("pod \"{}\": it has no node", pod.name);
  if (const auto fault = FaultIn(pod.requests)) {
    return Invalid("pod \"{}\": requests: {}", pod.name, *fault);
  }
  if (pod.eviction_cost < 0)
    return Invalid(R"(pod "{}": evictionCost is {}, and may not be negative)", pod.name,
                   pod.eviction_cost);
  if (const auto fault = FaultIn(pod.shares)) return Invalid(R"(pod "{}": {})", pod.name, *fault);
  // Containers may share a device.
  if (pod.devices.empty() || pod.shares.size() > 1) return absl::OkStatus();
  absl::InlinedVector<std::string_view, 16> ids;
  for (const DeviceUse& use : pod.devices) ids.emplace_back(use.id);
  if (const auto twice = SortAndFindRepeated(absl::MakeSpan(ids))) {
    return Invalid(R"(pod "{}": the device id "{}" is repeated)", pod.name, *twice);
  }
  return absl::OkStatus();
}

absl::Status ValidateHolds(const std::vector<Hold>& holds) {
  std::set<std::string_view> gangs;
  for (const Hold& hold : holds) {
    if (hold.gang.empty()) return Invalid("a hold names no gang");
    if (!gangs.insert(hold.gang).second)
      return Invalid(R"(the hold of gang "{}" is repeated)", hold.gang);
    if (!IsFinite(hold.until))
      return Invalid(R"(the hold of gang "{}" must end between 1970 and 2262)", hold.gang);
  }
  return absl::OkStatus();
}

}  // namespace

std::optional<std::string> FaultIn(const Resources& resources) {
  for (const auto& [name, amount] : resources) {
    if (name.empty()) return "a resource has no name";
    if (amount < 0) return Format("\"{}\" is {}, and may not be negative", name, amount);
  }
  return std::nullopt;
}

bool IsPodName(std::string_view name) { return !name.empty() && name.front() != kIdsOnlyMark; }

std::optional<std::string> FaultInDeviceResource(const std::string& resource) {
  if (resource.empty()) return "it has no resource";
  if (resource == "cpu" || resource == "memory" || resource == kPodsName) {
    return Format(R"("{}" cannot be a device's resource)", resource);
  }
  return std::nullopt;
}

std::optional<std::string> FaultInDevices(const std::vector<Device>& devices,
                                          const std::vector<DeviceLink>& links) {
  if (std::cmp_greater(devices.size(), limits::kNodeDevices)) {
    return Format("{} devices are past the limit of {}", devices.size(), limits::kNodeDevices);
  }
  absl::InlinedVector<std::string_view, 16> ids;
  for (const Device& device : devices) {
    if (device.id.empty()) return "a device has no id";
    if (const Fault fault = FaultInDevice(device)) {
      return Format(R"(device "{}": {})", device.id, *fault);
    }
    ids.emplace_back(device.id);
  }
  if (const auto twice = SortAndFindRepeated(absl::MakeSpan(ids))) {
    return Format(R"(the device id "{}" is repeated)", *twice);
  }
  if (Fault fault = FaultInLocalDomains(devices)) return fault;
  return FaultInLinks(links, ids);
}

std::optional<std::string_view> SortAndFindRepeated(absl::Span<std::string_view> names) {
  std::sort(names.begin(), names.end());
  const auto* twice = std::adjacent_find(names.begin(), names.end());
  if (twice == names.end()) return std::nullopt;
  return *twice;
}

absl::Status Validate(const std::vector<Allocation>& observed) {
  std::set<std::string_view> pods;
  for (const Allocation& fact : observed) {
    if (!pods.insert(fact.pod).second)
      return Invalid(R"(pod "{}": the name is repeated)", fact.pod);
    if (fact.state != AllocationState::kAllocated && fact.state != AllocationState::kUnreconciled)
      return Invalid(R"(pod "{}": a backend cannot observe it as {})", fact.pod, Name(fact.state));
    if (fact.devices.empty()) continue;
    absl::Status status =
        ValidatePod({.name = fact.pod, .node = fact.node, .devices = fact.devices});
    if (!status.ok()) return status;
  }
  return absl::OkStatus();
}

absl::Status Validate(const Changes& changes) {
  if (std::ssize(changes.nodes) > limits::kNodes) return TooManyNodes(std::ssize(changes.nodes));
  absl::Status status = ValidateNames(changes.nodes, "node");
  status.Update(ValidateNames(changes.pods, "pod"));
  status.Update(ValidateNames(changes.gangs, "gang"));
  for (const Group& gang : changes.gangs) status.Update(ValidateOutline(gang));
  status.Update(ValidateHolds(changes.holds));
  status.Update(ValidateNames(changes.disruption_budgets, "disruption budget"));
  for (const DisruptionBudget& budget : changes.disruption_budgets) {
    if (budget.allowed < 0)
      status.Update(Invalid(R"(disruption budget "{}": allowed is {}, and may not be negative)",
                            budget.name, budget.allowed));
  }
  if (changes.topologies) status.Update(ValidateTopologies(*changes.topologies));
  status.Update(ValidateTables(changes.partition_tables));
  status.Update(ValidateTables(changes.template_tables));
  if (changes.mix) status.Update(ValidateMix(*changes.mix));
  if (changes.device_settings) status.Update(ValidateSettings(*changes.device_settings));
  for (const std::string& name : changes.removed_pods) {
    if (name.starts_with(kIdsOnlyMark)) status.Update(Invalid("a pod's name begins with a NUL"));
  }
  for (std::size_t i = 0; i < changes.nodes.size() && status.ok(); ++i) {
    status = ValidateNode(changes.nodes[i]);
  }
  for (std::size_t i = 0; i < changes.pods.size() && status.ok(); ++i) {
    status = ValidatePod(changes.pods[i]);
  }
  return status;
}

}  // namespace gangfit::detail
