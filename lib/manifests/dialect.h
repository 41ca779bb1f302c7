// What the readers of each system's kinds have in common. To read another system, add one file
// with a Dialect, and list it in schedulers.cc.
#pragma once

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

#include "absl/status/status.h"
#include "gangfit/changes.h"
#include "gangfit/manifests.h"
#include "gangfit/model.h"
#include "gangfit/pools.h"
#include "lib/manifests/device_annotations.h"
#include "lib/manifests/pod_spec.h"
#include "lib/scenario/document.h"

namespace gangfit::manifests {

// What identifies a Kubernetes object.
struct Object {
  std::string api_group;  // empty for the core group
  std::string api_version;
  std::string kind;
  std::string name_space;  // "default" if it has none
  std::string name;
  std::string file;
  std::int64_t sequence = 0;  // its place among all documents and items

  // "namespace/name" for a name in this object's namespace, or the bare name in the default one.
  [[nodiscard]] std::string Qualify(const std::string& bare) const {
    return Qualified(name_space, bare);
  }
  [[nodiscard]] Document Open(const Value& value) const {
    return {value, file, kind + " \"" + Qualify(name) + "\""};
  }
};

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
  void Note(const std::string& path, const std::string& rule) {
    notices.push_back({path, {rule, input.origin.ToString() + ": " + rule + " is not honoured"}});
  }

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

class Dialect {
 public:
  Dialect() = default;
  Dialect(const Dialect&) = delete;
  Dialect& operator=(const Dialect&) = delete;
  virtual ~Dialect() = default;

  [[nodiscard]] virtual bool Reads(const Object& object) const = 0;
  // `value` lives only for this call.
  virtual absl::Status Read(const Object& object, const Value& value, Collection& out) = 0;
  // Makes a pod a member of its gang, if its own fields say which. Most systems do that in Finish.
  virtual void Claim(const Object& /*object*/, const Field& /*root*/, Pod& /*pod*/,
                     Collection& /*out*/) {}
  // Called once every file is read: first this on every dialect, and then Finish on each in order.
  virtual absl::Status AddTopologies(Collection& /*out*/) { return absl::OkStatus(); }
  virtual absl::Status Finish(Collection& out) = 0;
};

using Dialects = std::vector<std::unique_ptr<Dialect>>;

std::unique_ptr<Dialect> NewGroveDialect();
// Of Volcano, Kueue and KAI, of Grove's PodGang and of resource claims. Where several describe one
// pod, the first has it.
void AddSchedulerDialects(Dialects& dialects);

// Makes the workloads gangs, once every dialect has finished.
absl::Status FinishWorkloads(Collection& out);

// Kubernetes' own kinds, which every dialect builds on: Node, Pod and PriorityClass.
bool IsBuiltIn(const Object& object);
absl::Status ReadBuiltIn(const Object& object, const Value& value, const Dialects& dialects,
                         Collection& out);

// The priority of a class, or of the pods without one if `name` is empty. Nothing if it is unknown.
std::optional<std::int32_t> FindPriority(const Collection& collection, const std::string& name);

}  // namespace gangfit::manifests
