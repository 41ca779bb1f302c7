// KAI's queues. Each has a limit for all its pods, and a quota for those that cannot be preempted.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "lib/manifests/common/collection.h"
#include "lib/manifests/common/object.h"
#include "lib/scenario/document.h"

namespace gangfit::manifests {

class KaiQueues {
 public:
  absl::Status Read(const Object& object, const Value& value, Collection& out);

  // Charges each pod to its queue and to those above that.
  void Charge(Collection& out) const;

 private:
  struct Cap {
    AccountId account = 0;
    bool binds_preemptible = false;
  };

  // A queue gives pods up to another only while it has more GPUs than its quota.
  void SpareQueuesWithinQuota(double largest_card, Collection& out) const;

  std::map<std::string, std::string> parents_;
  std::map<std::string, std::vector<Cap>> caps_;
};

}  // namespace gangfit::manifests
