#include "gangfit/detail/state/convert.h"

#include <algorithm>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "gangfit/detail/base/sort.h"

namespace gangfit::detail {

namespace {

Labels LabelsAndPool(const Node& node) {
  Labels labels = node.labels;
  labels[std::string(kPoolKey)] = node.pool;
  return labels;
}

}  // namespace

NodePtr ToRecord(const Node& node, const ResourceNames& names, const SharingSetup& setup,
                 LabelPacker& packer, std::shared_ptr<const Node> if_fresh) {
  Amounts allocatable = names.Index(node.allocatable);
  if (!node.allocatable.contains(std::string(kPodsName)))
    allocatable.push_back({kPods, kNoPodLimit});
  const Amounts used = names.Index(node.used);
  return std::make_shared<const NodeRecord>(NodeRecord{
      {node.name, node.pool.empty() ? packer.Pack(node.labels) : packer.Pack(LabelsAndPool(node))},
      node.unschedulable,
      node.taints,
      std::move(allocatable),
      {used.begin(), used.end()},
      node.devices.empty() && node.device_trust.empty()
          ? nullptr
          : std::make_unique<const DeviceList>(node, names, setup, std::move(if_fresh))});
}

PodPtr ToRecord(const Pod& pod, const ResourceNames& names) {
  const bool counts_itself = pod.requests.contains(std::string(kPodsName));
  Amounts demand = counts_itself ? names.Index(pod.requests) : names.Demand(pod.requests);
  demand.erase(std::remove_if(demand.begin(), demand.end(),
                              [](const Amount& amount) { return !amount.resource.valid(); }),
               demand.end());
  const bool is_booked = !pod.queue.empty() || !pod.pool.empty() || pod.started != 0;
  return std::make_shared<const PodRecord>(PodRecord{
      pod.name, pod.node, std::move(demand), pod.state, pod.reserved,
      pod.preemptible && !pod.reserved, pod.guest, pod.permanent, pod.preemptible, pod.index,
      pod.priority, pod.eviction_cost, pod.gang, pod.group,
      pod.devices.empty() && pod.shares.empty()
          ? nullptr
          : std::make_unique<const PodDevices>(PodDevices{pod.devices, pod.shares}),
      is_booked
          ? std::make_unique<const QueueBooking>(QueueBooking{pod.queue, pod.pool, pod.started})
          : nullptr});
}

std::shared_ptr<PodRecord> CopyOf(const PodRecord& pod) {
  return std::make_shared<PodRecord>(PodRecord{
      pod.name, pod.node, pod.demand, pod.state, pod.reserved, pod.preemptible, pod.guest,
      pod.permanent, pod.yields_to_lender, pod.index, pod.priority, pod.eviction_cost, pod.gang,
      pod.group, pod.devices ? std::make_unique<const PodDevices>(*pod.devices) : nullptr,
      pod.booking ? std::make_unique<const QueueBooking>(*pod.booking) : nullptr});
}

BudgetPtr ToRecord(DisruptionBudget budget) {
  SortUnique(budget.pods);
  return std::make_shared<const DisruptionBudget>(std::move(budget));
}

Group OutlineOf(const Group& group) {
  Group outline{group.name, group.replicas, group.min_replicas,
                group.pods, group.min_pods, group.min_groups};
  outline.topology = group.topology;
  outline.exclusive = group.exclusive;
  outline.together = group.together;
  for (const Group& child : group.groups) outline.groups.push_back(OutlineOf(child));
  return outline;
}

OutlinePtr ToRecord(const Group& gang) { return std::make_shared<const Group>(OutlineOf(gang)); }

Change ToChange(Hold hold, absl::Time now) {
  if (hold.until <= now || hold.nodes.empty()) return HoldRemoval{std::move(hold.gang)};
  SortUnique(hold.nodes);
  return std::make_shared<const Hold>(std::move(hold));
}

Change HoldAfter(const Plan& plan, absl::Time now) {
  if (!plan.hold) return HoldRemoval{plan.gang};
  std::set<std::string_view> used;
  for (const PlacedPod& pod : plan.pods) used.insert(pod.node);
  Hold hold = *plan.hold;
  std::erase_if(hold.nodes, [&](const std::string& node) { return used.contains(node); });
  return ToChange(std::move(hold), now);
}

Resources ToResources(absl::Span<const Amount> amounts, const ResourceNames& names) {
  Resources resources;
  for (const Amount& amount : amounts) resources[names.Name(amount.resource)] = amount.value;
  return resources;
}

Resources ToRequests(const Amounts& demand, const ResourceNames& names) {
  Resources requests = ToResources(demand, names);
  const auto pods = requests.try_emplace(std::string(kPodsName), 0).first;
  if (pods->second == 1) requests.erase(pods);
  return requests;
}

Node ToNode(const NodeRecord& record, const ResourceNames& names) {
  Node node{record.name,
            record.labels.Unpack(),
            ToResources(record.allocatable, names),
            ToResources(record.used, names),
            record.taints,
            record.unschedulable};
  node.pool = record.Pool();
  node.labels.erase(std::string(kPoolKey));
  if (record.list) {
    node.devices = record.list->devices();
    node.links = record.list->links();
    node.counters = record.list->counters();
    node.device_trust = record.list->trust();
  }
  const auto limit = node.allocatable.try_emplace(std::string(kPodsName), 0).first;
  if (limit->second == kNoPodLimit) node.allocatable.erase(limit);
  return node;
}

Pod ToPod(const PodRecord& record, const ResourceNames& names) {
  return {record.name,
          record.node,
          ToRequests(record.demand, names),
          record.state,
          record.gang,
          record.group,
          record.index,
          {record.Devices().begin(), record.Devices().end()},
          {record.Shares().begin(), record.Shares().end()},
          record.priority,
          record.yields_to_lender,
          record.eviction_cost,
          record.Booked().queue,
          record.Booked().pool,
          record.Booked().started,
          record.guest,
          record.permanent,
          record.reserved};
}

}  // namespace gangfit::detail
