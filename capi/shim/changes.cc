// The messages that change a cluster.
#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "capi/shim/convert.h"
#include "capi/shim/documents.h"
#include "capi/shim/fields.h"
#include "capi/shim/group_tree.h"
#include "capi/shim/records.h"
#include "gangfit/detail/base/errors.h"
#include "gangfit/limits.h"

namespace gangfit::capi {
namespace {

constexpr std::array kPodStates = {PodState::kRunning, PodState::kReleasing, PodState::kDone};
constexpr std::array kTrusts = {DeviceTrust::kExact, DeviceTrust::kUnenforced, DeviceTrust::kStale,
                                DeviceTrust::kNotReady};
constexpr std::array kSteps = {LedgerStep::kCommit,  LedgerStep::kConfirm,
                               LedgerStep::kRelease, LedgerStep::kFreed,
                               LedgerStep::kDoubt,   LedgerStep::kRenew};  // from 1

std::vector<Pod> ReadPods(const gangfit_changes& message) {
  const Strings text(message.strings);
  const MapReader maps(message);
  const Records<gangfit_pod> pods(message.pods, "pods");
  const Records<gangfit_device_use> uses(message.device_uses, "device_uses");
  return pods.Map(pods.All(), [&](const gangfit_pod& record) {
    RequireKnownFlags(record.flags, GANGFIT_POD_NOT_PREEMPTIBLE | GANGFIT_POD_HAS_EVICTION_COST |
                                        GANGFIT_POD_GUEST | GANGFIT_POD_PERMANENT |
                                        GANGFIT_POD_RESERVED);
    Pod pod;
    pod.name = text(record.name);
    pod.node = text(record.node);
    pod.requests = maps.ReadResources(record.requests);
    pod.state = ReadEnum(kPodStates, record.state, "state");
    pod.gang = text(record.gang);
    pod.group = text(record.group);
    pod.index = record.index;
    pod.devices = ReadUses(text, uses, record.devices);
    pod.shares = maps.ReadShares(record.shares);
    pod.priority = record.priority;
    pod.preemptible = (record.flags & GANGFIT_POD_NOT_PREEMPTIBLE) == 0;
    pod.eviction_cost = ReadFlagged(record.eviction_cost,
                                    record.flags & GANGFIT_POD_HAS_EVICTION_COST, "eviction_cost")
                            .value_or(1);
    pod.queue = text(record.queue);
    pod.pool = text(record.pool);
    pod.started = record.started;
    pod.guest = (record.flags & GANGFIT_POD_GUEST) != 0;
    pod.permanent = (record.flags & GANGFIT_POD_PERMANENT) != 0;
    pod.reserved = (record.flags & GANGFIT_POD_RESERVED) != 0;
    return pod;
  });
}

std::vector<Group> ReadOutlines(const gangfit_changes& message) {
  const Strings text(message.strings);
  const Records<gangfit_range> gangs(message.gangs, "gangs");
  const Records<gangfit_group> groups(message.groups, "groups");
  return gangs.Map(gangs.All(), [&](gangfit_range range) {
    return ReadTree(groups, range,
                    [&](const gangfit_group& record) { return ReadOutline(text, record); });
  });
}

std::vector<DisruptionBudget> ReadBudgets(const gangfit_changes& message) {
  const Strings text(message.strings);
  const Records<gangfit_disruption_budget> budgets(message.disruption_budgets,
                                                   "disruption_budgets");
  const Records<gangfit_string> values(message.values, "values");
  return budgets.Map(budgets.All(), [&](const gangfit_disruption_budget& record) {
    return DisruptionBudget{text(record.name), values.Map(record.pods, text), record.allowed};
  });
}

std::vector<Node> ReadNodes(const gangfit_changes& message) {
  const Strings text(message.strings);
  const MapReader maps(message);
  const Records<gangfit_node> nodes(message.nodes, "nodes");
  // The core refuses them too, but only once they have taken gigabytes.
  if (nodes.All().count > limits::kNodes)
    Refuse("{}", detail::CauseOf(detail::TooManyNodes(nodes.All().count)));
  const Records<gangfit_taint> taints(message.taints, "taints");
  const Records<gangfit_device> devices(message.devices, "devices");
  const Records<gangfit_string> fabrics(message.fabrics, "fabrics");
  const Records<gangfit_device_link> links(message.links, "links");
  const Records<gangfit_device_trust> trusts(message.device_trust, "device_trust");

  const auto to_taint = [&](const gangfit_taint& taint) {
    return Taint{
        .key = text(taint.key),
        .value = text(taint.value),
        .effect = ReadEnum(kEffects, taint.effect, "effect").value_or(TaintEffect::kNoSchedule)};
  };
  const auto to_device = [&](const gangfit_device& device) {
    RequireKnownFlags(device.flags, GANGFIT_DEVICE_UNHEALTHY | GANGFIT_DEVICE_REMOTE);
    return Device{.id = text(device.id),
                  .resource = text(device.resource),
                  .domain = text(device.domain),
                  .fabrics = fabrics.Map(device.fabrics, text),
                  .healthy = (device.flags & GANGFIT_DEVICE_UNHEALTHY) == 0,
                  .model = text(device.model),
                  .memory = device.memory,
                  .slots = device.slots == 0 ? Device().slots : device.slots,
                  .partitions = text(device.partitions),
                  .templates = text(device.templates),
                  .attributes = maps.ReadLabels(device.attributes),
                  .taints = taints.Map(device.taints, to_taint),
                  .consumes = maps.ReadResources(device.consumes),
                  .remote = (device.flags & GANGFIT_DEVICE_REMOTE) != 0};
  };
  const auto to_link = [&](const gangfit_device_link& link) {
    return DeviceLink{.a = text(link.a), .b = text(link.b), .score = link.score};
  };
  const auto to_node = [&](const gangfit_node& record) {
    RequireKnownFlags(record.flags, GANGFIT_NODE_UNSCHEDULABLE);
    Node node;
    node.name = text(record.name);
    node.labels = maps.ReadLabels(record.labels);
    node.allocatable = maps.ReadResources(record.allocatable);
    node.used = maps.ReadResources(record.used);
    node.taints = taints.Map(record.taints, to_taint);
    node.unschedulable = (record.flags & GANGFIT_NODE_UNSCHEDULABLE) != 0;
    node.devices = devices.Map(record.devices, to_device);
    node.links = links.Map(record.links, to_link);
    trusts.ForEach(record.device_trust, [&](const gangfit_device_trust& each) {
      InsertOnce(node.device_trust, text(each.resource), ReadEnum(kTrusts, each.trust, "trust"));
    });
    node.uid = text(record.uid);
    node.resource_version = text(record.resource_version);
    node.pool = text(record.pool);
    node.counters = maps.ReadResources(record.counters);
    return node;
  };
  return nodes.Map(nodes.All(), to_node);
}

Changes ToChanges(const gangfit_changes& message) {
  const Strings text(message.strings);
  Changes changes;
  if (message.topologies_json.size > 0)
    changes.topologies = ReadTopologies(text(message.topologies_json));
  if (message.device_settings_json.size > 0)
    changes.device_settings = ReadDeviceSettings(text(message.device_settings_json));
  if (message.sharing_json.size > 0) ReadSharing(text(message.sharing_json), changes);
  if (message.pool_setup_json.size > 0)
    changes.pool_setup = ReadPoolSetup(text(message.pool_setup_json), "pool_setup_json");
  if (message.now_ns != 0) changes.now = absl::FromUnixNanos(message.now_ns);
  changes.nodes = ReadNodes(message);
  changes.pods = ReadPods(message);
  changes.gangs = ReadOutlines(message);
  changes.holds = ReadHolds(message, message.holds, "holds");
  changes.disruption_budgets = ReadBudgets(message);
  changes.removed_disruption_budgets =
      ReadNames(message.strings, message.removed_disruption_budgets, "removed_disruption_budgets");
  changes.removed_holds = ReadNames(message.strings, message.removed_holds, "removed_holds");
  changes.removed_gangs = ReadNames(message.strings, message.removed_gangs, "removed_gangs");
  changes.removed_nodes = ReadNames(message.strings, message.removed_nodes, "removed_nodes");
  changes.removed_pods = ReadNames(message.strings, message.removed_pods, "removed_pods");
  return changes;
}

InventoryUpdate ToInventoryUpdate(const gangfit_inventory_update& message) {
  const Strings text(message.strings);
  InventoryUpdate update{text(message.provider), text(message.node), text(message.uid),
                         text(message.resource_version)};
  if (message.document.size > 0)
    update.inventory = OrRefuse(ParseInventory(text(message.document)), "document");
  return update;
}

}  // namespace

Changes ReadChanges(const gangfit_changes* message) {
  return ReadMessage(message, "changes", ToChanges);
}

InventoryUpdate ReadInventoryUpdate(const gangfit_inventory_update* message) {
  return ReadMessage(message, "inventory", ToInventoryUpdate);
}

LedgerStep ReadStep(std::uint32_t step) {
  if (step == 0 || step > kSteps.size()) Refuse("unknown step {}", step);
  return kSteps.at(step - 1);
}

std::vector<std::string> ReadNames(const gangfit_text& strings, const gangfit_array& array,
                                   std::string_view name) {
  const Records<gangfit_string> names(array, name);
  return names.Map(names.All(), Strings(strings));
}

}  // namespace gangfit::capi
