// Volcano's queues, each with the capability that caps it and those below it.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "lib/manifests/common/collection.h"
#include "lib/manifests/common/object.h"
#include "lib/manifests/common/tenants.h"
#include "lib/scenario/document.h"

namespace gangfit::manifests {

class VolcanoQueues {
 public:
  absl::Status Read(const Object& object, const Value& value, Collection& out) {
    Document document = object.Open(value);
    const Field root = document.root();
    parents_[object.name] = root["spec"]["parent"].Text();
    std::vector<AccountId>& accounts = accounts_[object.name];
    for (const auto& [resource, amount] : root["spec"]["capability"].AsResources(Rounding::kDown)) {
      // Volcano takes a cpu or a memory of 0 to be no limit.
      if (amount == 0 && (resource == "cpu" || resource == "memory")) continue;
      accounts.push_back(out.around.accounts.Add(
          {"the capability of Queue " + object.name, resource, static_cast<double>(amount)}));
    }
    if (root["status"]["state"].TextView().starts_with("Clos")) closed_.insert(object.name);
    if (!root["spec"]["reclaimable"].Bool().value_or(true)) unreclaimable_.insert(object.name);
    return document.status();
  }

  // Charges each pod to its queue and to those above that.
  void Charge(Collection& out) const {
    if (accounts_.empty()) return;
    WarnOfUnknownQueues(&Standing::volcano_queue, parents_, out);
    ChargeTenants(out, [&](const Tenant& tenant) {
      Charges charges;
      for (const std::string& queue : QueuesAbove(tenant.standing->volcano_queue, parents_)) {
        for (const AccountId account : accounts_.at(queue))
          charges.emplace_back(account, tenant.Request(out.around.accounts[account].resource));
      }
      return charges;
    });
    for (Workload& workload : out.workloads) {
      const std::string& queue = workload.standing.volcano_queue;
      if (closed_.contains(queue))
        workload.barred = "waits in Queue " + queue + ", which is closed";
      for (const std::string& other : unreclaimable_) {
        if (!queue.empty() && other != queue)
          workload.spared_realms.insert(RealmOf("volcano", other));
      }
    }
  }

 private:
  std::map<std::string, std::string> parents_;
  std::map<std::string, std::vector<AccountId>> accounts_;
  std::set<std::string> closed_;
  std::set<std::string> unreclaimable_;
};

}  // namespace gangfit::manifests
