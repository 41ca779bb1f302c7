#include "lib/manifests/kai/queues.h"

#include <array>
#include <string>
#include <string_view>

#include "lib/manifests/common/tenants.h"
#include "lib/manifests/fields/shared_gpus.h"

namespace gangfit::manifests {
namespace {

// A queue has cpu in thousandths, as Resources does, and memory in megabytes.
struct QueueResource {
  std::string_view key;
  std::string_view resource;
  double unit;
};
constexpr std::array<QueueResource, 3> kQueueResources = {
    {{"gpu", kNvidiaGpu, 1}, {"cpu", "cpu", 1}, {"memory", "memory", 1e6}}};

// A share by memory counts as its part of the largest card, which is the least that it can be.
double GpusOf(const Tenant& tenant, double largest_card) {
  double gpus = tenant.Request(std::string(kNvidiaGpu)) + tenant.Request("amd.com/gpu");
  for (const Share& share : *tenant.shares) {
    const double part = share.memory && largest_card > 0
                            ? static_cast<double>(*share.memory) / largest_card
                            : share.memory_percent.value_or(100) / 100.0;
    gpus += share.count * part;
  }
  return gpus;
}

}  // namespace

// An amount that is left out is 0, and -1 is no limit.
absl::Status KaiQueues::Read(const Object& object, const Value& value, Collection& out) {
  Document document = object.Open(value);
  const Field spec = document.root()["spec"];
  parents_[object.name] = spec["parentQueue"].Text();
  std::vector<Cap>& caps = caps_[object.name];
  for (const auto& [key, resource, unit] : kQueueResources) {
    for (const bool is_limit : {true, false}) {
      const double amount =
          spec["resources"][key][is_limit ? "limit" : "quota"].Number().value_or(0);
      const std::string title =
          is_limit ? "the limit of Queue " + object.name
                   : "the quota of Queue " + object.name + " for pods that are not preemptible";
      if (amount >= 0)
        caps.push_back(
            {out.around.accounts.Add({title, std::string(resource), amount * unit}), is_limit});
    }
  }
  return document.status();
}

void KaiQueues::Charge(Collection& out) const {
  if (caps_.empty()) return;
  WarnOfUnknownQueues(&Standing::kai_queue, parents_, out);
  double largest_card = 0;
  for (const Node& node : out.nodes.values) {
    for (const Device& device : node.devices)
      largest_card = std::max(largest_card, static_cast<double>(device.memory));
  }
  ChargeTenants(out, [&](const Tenant& tenant) {
    Charges charges;
    const Standing& standing = *tenant.standing;
    if (!standing.is_kais) return charges;
    for (const std::string& queue :
         QueuesAbove(standing.kai_queue.empty() ? "default-queue" : standing.kai_queue, parents_)) {
      for (const Cap& cap : caps_.at(queue)) {
        const std::string& resource = out.around.accounts[cap.account].resource;
        if (cap.binds_preemptible || !tenant.is_preemptible)
          charges.emplace_back(cap.account, resource == kNvidiaGpu ? GpusOf(tenant, largest_card)
                                                                   : tenant.Request(resource));
      }
    }
    return charges;
  });
  SpareQueuesWithinQuota(largest_card, out);
}

void KaiQueues::SpareQueuesWithinQuota(double largest_card, Collection& out) const {
  for (const auto& [queue, caps] : caps_) {
    const auto pods = out.around.realms.find(RealmOf("kai", queue));
    if (pods == out.around.realms.end()) continue;
    double used = 0;
    for (const std::size_t position : pods->second) {
      const Pod& pod = out.pods.values[position];
      used += GpusOf({.requests = &pod.requests, .shares = &pod.shares}, largest_card);
    }
    const auto is_past = [&](const Cap& cap) {
      return !cap.binds_preemptible && out.around.accounts[cap.account].resource == kNvidiaGpu &&
             !out.around.accounts.Covers(cap.account, used);
    };
    if (std::any_of(caps.begin(), caps.end(), is_past)) continue;
    for (Workload& workload : out.workloads) {
      if (workload.standing.is_kais && workload.standing.kai_queue != queue)
        workload.spared_realms.insert(pods->first);
    }
  }
}

}  // namespace gangfit::manifests
