// What the manifests say of the cluster beyond its nodes and pods, for PlaceInTurns.
#pragma once

#include <cstddef>
#include <deque>
#include <map>
#include <string>
#include <unordered_set>
#include <vector>

#include "lib/manifests/common/accounts.h"
#include "lib/manifests/common/movable_gang.h"
#include "lib/manifests/fields/pod_labels.h"
#include "lib/manifests/fields/pod_terms.h"
#include "lib/manifests/fields/restart.h"

namespace gangfit::manifests {

// Pods go by their positions among the running ones.
struct Surroundings {
  // A term of anti-affinity, with the running pods that have it.
  struct Ban {
    PodTerm term;  // its selector is filled in
    std::vector<std::size_t> pods;
  };

  struct Charge {
    std::size_t pod = 0;
    AccountId account = 0;
    double amount = 0;
  };

  std::unordered_set<PodLabels, HashOfLabels> label_sets;
  std::vector<const PodLabels*> pod_labels;  // null, or past the end, for a scenario's pod
  std::map<std::string, Ban> bans;           // by their content, since replicas repeat them
  Namespaces namespaces;
  // For each node label that a term uses, a topology in which its values are the domains.
  std::map<std::string, std::string> label_topologies;

  // The preemptible pods of each scheduler and of each queue, under the keys of RealmOf.
  std::map<std::string, std::vector<std::size_t>> realms;
  Accounts accounts;
  std::vector<Charge> charges;  // what evicting a pod gives back

  // Only with InputOptions::for_moves. A pod that is permanent, does not run or is a scenario's has
  // an empty restart, or lies past their end.
  std::vector<Restart> restarts;
  std::deque<MovableGang> movables;
  std::vector<std::string> tainted_for_cordons;  // the nodes, once a pending pod tolerates cordons

  [[nodiscard]] const PodLabels* LabelsOf(std::size_t pod) const {
    return pod < pod_labels.size() ? pod_labels[pod] : nullptr;
  }
  const PodLabels* Intern(PodLabels labels) { return &*label_sets.insert(std::move(labels)).first; }
};

}  // namespace gangfit::manifests
