// All that has been read from the input so far.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "absl/time/time.h"
#include "gangfit/changes.h"
#include "gangfit/gang.h"
#include "gangfit/manifests.h"
#include "gangfit/model.h"
#include "gangfit/moves.h"
#include "gangfit/origin.h"
#include "gangfit/pools.h"
#include "lib/manifests/common/owners.h"
#include "lib/manifests/common/surroundings.h"
#include "lib/manifests/common/workload.h"
#include "lib/manifests/fields/device_annotations.h"
#include "lib/manifests/fields/notices.h"
#include "lib/manifests/fields/pod_labels.h"
#include "lib/manifests/fields/pod_spec.h"
#include "lib/manifests/moves/controllers.h"

namespace gangfit::manifests {

// Values with their origins, kept apart so that the values can go to the cluster as they are.
template <typename T>
struct Located {
  std::vector<T> values;
  std::vector<Origin> origins;

  void Add(T value, Origin origin) {
    values.push_back(std::move(value));
    origins.push_back(std::move(origin));
  }
};

// A Pod that has no node yet.
struct PendingPod {
  Pod pod;  // its name, and its place once a gang has it
  const PodLabels* labels = nullptr;
  std::shared_ptr<const PodTemplate> spec;
  Origin origin;
  std::int64_t sequence = 0;
  std::string created;
  std::string nominated_node;
  std::vector<Notice> requests_for_levels;  // by annotations, which only its owner can honour
  std::string fault;                        // of one that a cluster has accepted
  bool exists = true;                       // or else a template stands for it
};

struct PriorityClass {
  std::int32_t value = 0;
  bool never_preempts = false;
};

// What the readers of all files and dialects add to.
struct Collection {
  Located<Topology> topologies;
  Located<Node> nodes;
  Located<Pod> pods;
  std::deque<PendingPod> pending;
  Surroundings around;
  Owners owners;
  std::deque<Workload> workloads;
  std::unordered_set<std::string> workload_names;
  std::unordered_set<std::string> workload_objects;  // their names with their kinds
  // Objects that only others read, by their keys. Those of no namespace have an empty one.
  std::map<std::string, Value> referenced;
  // The pod group objects, each as the key by which pods name it and its qualified name.
  std::set<std::pair<std::string_view, std::string>> pod_groups;
  std::vector<std::pair<Object, Origin>> empty_groups;  // those of them that have no pod yet
  // Nodes on which some pod's cards are unknown, each with the resource of those cards.
  std::set<std::pair<std::string, std::string>> unknown_cards;
  std::vector<std::size_t> cordoned;  // the nodes that are ready, and so only tainted
  bool has_node_objects = false;
  bool has_stand_in = false;  // a topology for any that is named but is not in the input
  bool is_for_turns = false;
  const InputOptions* options = nullptr;
  Located<Group> running_gangs;
  Located<Hold> holds;
  Located<DisruptionBudget> disruption_budgets;
  std::optional<absl::Time> now;
  Located<Pool> pools;
  Located<Queue> queues;
  Located<FairShare> fair_share;  // at most one
  Located<MoveGoal> goal;         // at most one
  std::int64_t goal_budget = 0;
  Changes sharing;                               // just the tables and the mix
  std::multimap<std::int64_t, InputGang> gangs;  // by the sequence of their documents

  std::map<std::string, PriorityClass> priority_classes;  // the global default is also under ""
  std::vector<std::pair<std::size_t, std::string>>
      pod_classes;  // of those in `pods` with no priority yet
  std::unordered_set<std::size_t> unready_pods;
  // How many pods a controller has yet to make, by the first of those that it has.
  std::map<const Pod*, std::int64_t> missing_pods;
  std::string default_priority_class;
  std::multiset<std::string> claims_in_use;  // the volume claims of running pods, once for each
  Controllers controllers;                   // only for moves, as is the next
  // Replicas mostly share a template, so this has that of the last running pod with these labels.
  std::unordered_map<const PodLabels*, std::shared_ptr<const PodTemplate>> last_specs;
  AnnotationProvider device_provider;

  std::vector<Object> faulty_objects;  // accepted by a cluster, and no workloads
  std::vector<InputGang> unplanned;
  std::vector<std::string> warnings;
  std::vector<std::string> ignored;  // warnings too, unless the reader is strict
};

// Returns the priority of a PriorityClass, or the default priority if `name` is empty. Returns
// nothing if the class is not in the input.
std::optional<std::int32_t> FindPriority(const Collection& collection, const std::string& name);

}  // namespace gangfit::manifests
