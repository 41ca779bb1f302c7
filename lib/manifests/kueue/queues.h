// Kueue's flavors, queues and cohorts: which flavors a pod set may get, and what quota each has.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "gangfit/gang.h"
#include "gangfit/model.h"
#include "lib/manifests/common/collection.h"
#include "lib/manifests/common/object.h"
#include "lib/scenario/document.h"

namespace gangfit::manifests {

struct ResourceFlavor {
  Labels labels;
  std::vector<Taint> taints;
  std::vector<Toleration> tolerations;
  std::string topology;

  // Returns whether the leaf's pods tolerate its taints, and select no other values of its labels.
  [[nodiscard]] bool Suits(const Group& leaf) const;
};

// A ClusterQueue or a Cohort.
struct QuotaHolder {
  // Resources that come in one flavor together.
  struct ResourceGroup {
    std::vector<std::string> resources;
    std::vector<std::string> flavors;
  };

  std::string cohort;
  std::vector<ResourceGroup> groups;
  std::optional<AffinityTerm> namespaces;  // nothing selects none
  bool is_stopped = false;
  bool preempts_its_own = false;
  bool preempts_in_cohort = false;
  bool has_usage = false;  // its status says what it has reserved
  std::map<std::pair<std::string, std::string>, AccountId> accounts;  // by flavor and resource
};

struct LocalQueue {
  std::string cluster_queue;
  bool is_stopped = false;
};

struct KueueQueues {
  std::map<std::string, ResourceFlavor> flavors;
  std::map<std::string, LocalQueue> local_queues;  // by qualified name
  std::map<std::string, QuotaHolder> cluster_queues;
  std::map<std::string, QuotaHolder> cohorts;

  // Reads an object of one of those four kinds.
  void Read(const Object& object, const Field& root, Accounts& accounts);

  // Makes each account a child of its cohort's. A cohort needs no object of its own.
  void JoinCohorts(Accounts& accounts);

  // Books an amount that a ClusterQueue has admitted, unless its status has it already.
  void AddUse(const std::string& queue, const std::string& flavor, const std::string& resource,
              double amount, Accounts& accounts) const;
};

}  // namespace gangfit::manifests
