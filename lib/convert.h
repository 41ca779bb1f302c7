// Between the public values and the records that a State stores.
#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <utility>

#include "absl/types/span.h"
#include "gangfit/detail/cluster/packed_labels.h"
#include "gangfit/detail/cluster/records.h"
#include "gangfit/detail/cluster/resources.h"
#include "gangfit/model.h"

namespace gangfit::detail {

// `names` and `setup` must have all the node's resources and tables.
inline NodePtr ToRecord(const Node& node, const ResourceNames& names, const SharingSetup& setup,
                        LabelPacker& packer) {
  Amounts allocatable = names.Index(node.allocatable);
  if (!node.allocatable.contains(std::string(kPodsName)))
    allocatable.push_back({kPods, kNoPodLimit});
  const Amounts used = names.Index(node.used);
  return std::make_shared<const NodeRecord>(
      NodeRecord{node.name,
                 node.unschedulable,
                 node.taints,
                 packer.Pack(node.labels),
                 std::move(allocatable),
                 {used.begin(), used.end()},
                 node.devices.empty() && node.device_trust.empty()
                     ? nullptr
                     : std::make_unique<const DeviceList>(node, names, setup)});
}

// Leaves out the resources that `names` lacks. No node has those, so they bear on no plan.
inline PodPtr ToRecord(const Pod& pod, const ResourceNames& names, bool reserved = false) {
  const bool counts_itself = pod.requests.contains(std::string(kPodsName));
  Amounts demand = counts_itself ? names.Index(pod.requests) : names.Demand(pod.requests);
  demand.erase(std::remove_if(demand.begin(), demand.end(),
                              [](const Amount& amount) { return !amount.resource.valid(); }),
               demand.end());
  return std::make_shared<const PodRecord>(PodRecord{
      pod.name, pod.node, std::move(demand), pod.state, reserved, pod.index, pod.gang, pod.group,
      pod.devices.empty() && pod.shares.empty()
          ? nullptr
          : std::make_unique<const HeldDevices>(HeldDevices{pod.devices, pod.shares})});
}

inline Resources ToResources(absl::Span<const Amount> amounts, const ResourceNames& names) {
  Resources resources;
  for (const Amount& amount : amounts) resources[names.Name(amount.resource)] = amount.value;
  return resources;
}

inline Resources ToRequests(const Amounts& demand, const ResourceNames& names) {
  Resources requests = ToResources(demand, names);
  const auto pods = requests.try_emplace(std::string(kPodsName), 0).first;
  if (pods->second == 1) requests.erase(pods);
  return requests;
}

inline Node ToNode(const NodeRecord& record, const ResourceNames& names) {
  Node node{record.name,
            record.labels.Unpack(),
            ToResources(record.allocatable, names),
            ToResources(record.used, names),
            record.taints,
            record.unschedulable};
  if (record.list) {
    node.devices = record.list->devices();
    node.links = record.list->links();
    node.device_trust = record.list->trust();
  }
  const auto limit = node.allocatable.try_emplace(std::string(kPodsName), 0).first;
  if (limit->second == kNoPodLimit) node.allocatable.erase(limit);
  return node;
}

inline Pod ToPod(const PodRecord& record, const ResourceNames& names) {
  return {record.name,
          record.node,
          ToRequests(record.demand, names),
          record.state,
          record.gang,
          record.group,
          record.index,
          {record.Devices().begin(), record.Devices().end()},
          {record.Shares().begin(), record.Shares().end()}};
}

}  // namespace gangfit::detail
