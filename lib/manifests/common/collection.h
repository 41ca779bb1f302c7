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
#include "lib/manifests/fields/device_annotations.h"
#include "lib/manifests/fields/notices.h"
#include "lib/manifests/fields/pod_labels.h"
#include "lib/manifests/fields/pod_spec.h"
#include "lib/manifests/fields/repulsions.h"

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

// A gang from a manifest, with what cannot be settled until all are known.
struct Workload {
  struct Leaf {
    std::shared_ptr<const PodTemplate> pod;
    // Of one copy's pods, from the copy numbers along its path.
    std::function<PodLabels(const std::vector<std::int64_t>&)> labels;
  };

  InputGang input;
  std::string name_space;
  std::int64_t sequence = 0;
  std::map<std::string, Leaf> leaves;  // by path with no copy numbers; only those that may get pods
  std::vector<std::pair<std::string, Notice>> notices;  // each with such a path

  // For a rule that has no field of its own.
  void NoteRule(const std::string& path, const std::string& rule);

  Group& root() { return input.request.gang.root; }
  [[nodiscard]] const std::string& name() const { return input.request.gang.root.name; }
};

// All that has been read so far.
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
  std::optional<absl::Time> now;
  Located<Pool> pools;
  Located<Queue> queues;
  Located<FairShare> fair_share;                 // at most one
  Changes sharing;                               // just the tables and the mix
  std::multimap<std::int64_t, InputGang> gangs;  // by the sequence of their documents

  std::map<std::string, std::int32_t> priority_classes;  // the global default is also under ""
  std::vector<std::pair<std::size_t, std::string>>
      pod_classes;  // of those in `pods` with no priority yet
  Repulsions repulsions;
  AnnotationProvider device_provider;

  std::vector<std::string> warnings;
  std::vector<std::string> ignored;  // warnings too, unless the reader is strict
};

// The priority of a class, or of the pods without one if `name` is empty. Nothing if it is unknown.
std::optional<std::int32_t> FindPriority(const Collection& collection, const std::string& name);

}  // namespace gangfit::manifests
