// All that has been read from the input so far.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <unordered_set>
#include <utility>
#include <vector>

#include "absl/time/time.h"
#include "gangfit/changes.h"
#include "gangfit/gang.h"
#include "gangfit/manifests.h"
#include "gangfit/model.h"
#include "gangfit/origin.h"
#include "gangfit/pools.h"
#include "lib/manifests/fields/anti_affinity.h"
#include "lib/manifests/fields/device_annotations.h"
#include "lib/manifests/fields/notices.h"
#include "lib/manifests/fields/pod_labels.h"
#include "lib/manifests/fields/pod_spec.h"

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
};

// A gang from a manifest, with what cannot be settled until all objects are known. FinishWorkloads
// turns it into an InputGang.
struct Workload {
  // The pods of one leaf of the gang.
  struct Leaf {
    std::shared_ptr<const PodTemplate> pod;
    // Returns the labels of one copy's pods, given the copy numbers along its path.
    std::function<PodLabels(const std::vector<std::int64_t>&)> labels;
  };

  InputGang input;
  std::string name_space;
  std::int64_t sequence = 0;
  std::map<std::string, Leaf> leaves;  // by path with no copy numbers; only those that may get pods
  std::vector<std::pair<std::string, Notice>> notices;  // each with such a path

  // Records that a plan does not honour `rule`. Use NoteIgnored instead if the rule has a field.
  void NoteRule(const std::string& path, const std::string& rule);

  Group& root() { return input.request.gang.root; }
  [[nodiscard]] const std::string& name() const { return input.request.gang.root.name; }
};

// What the readers of all files and dialects add to.
struct Collection {
  Located<Topology> topologies;
  Located<Node> nodes;
  Located<Pod> pods;
  std::vector<const PodLabels*> pod_labels;  // beside `pods`; null for a scenario's
  std::deque<PendingPod> pending;
  std::unordered_set<PodLabels, HashOfLabels> label_sets;
  std::deque<Workload> workloads;
  std::unordered_set<std::string> workload_names;
  std::unordered_set<std::string> workload_objects;  // their names with their kinds
  std::set<std::string> nodes_of_unknown_vgpus;
  const InputOptions* options = nullptr;
  Located<Group> running_gangs;
  Located<Hold> holds;
  Located<DisruptionBudget> disruption_budgets;
  std::optional<absl::Time> now;
  Located<Pool> pools;
  Located<Queue> queues;
  Located<FairShare> fair_share;                 // at most one
  Changes sharing;                               // just the tables and the mix
  std::multimap<std::int64_t, InputGang> gangs;  // by the sequence of their documents

  std::map<std::string, std::int32_t> priority_classes;  // the global default is also under ""
  std::vector<std::pair<std::size_t, std::string>>
      pod_classes;  // of those in `pods` with no priority yet
  RunningAntiAffinity anti_affinity;
  AnnotationProvider device_provider;

  std::vector<std::string> warnings;
  std::vector<std::string> ignored;  // warnings too, unless the reader is strict
};

// Returns the priority of a PriorityClass, or the default priority if `name` is empty. Returns
// nothing if the class is not in the input.
std::optional<std::int32_t> FindPriority(const Collection& collection, const std::string& name);

}  // namespace gangfit::manifests
