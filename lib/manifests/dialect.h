// What the readers of each system's kinds have in common. To read another system, add one file
// with a Dialect, declare its factory below and list it in input_reader.cc.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "gangfit/changes.h"
#include "gangfit/document.h"
#include "gangfit/manifests.h"
#include "gangfit/model.h"
#include "gangfit/pools.h"
#include "lib/manifests/device_annotations.h"
#include "lib/manifests/pod_spec.h"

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
    return name_space == "default" ? bare : name_space + "/" + bare;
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

// All that has been read so far.
struct Collection {
  Located<Topology> topologies;
  Located<Node> nodes;
  Located<Pod> pods;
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
  // Makes a running pod a member of its gang, if this system created it.
  virtual void Claim(const Object& object, const Field& root, Pod& pod, Collection& out) = 0;
  // Called once every file is read, for what depends on other objects.
  virtual absl::Status Finish(Collection& out) = 0;
};

using Dialects = std::vector<std::unique_ptr<Dialect>>;

std::unique_ptr<Dialect> NewGroveDialect();

// Kubernetes' own kinds, which every dialect builds on: Node, Pod and PriorityClass.
bool IsBuiltIn(const Object& object);
absl::Status ReadBuiltIn(const Object& object, const Value& value, const Dialects& dialects,
                         Collection& out);

// The priority of a class, or of the pods without one if `name` is empty. Nothing if it is unknown.
std::optional<std::int32_t> FindPriority(const Collection& collection, const std::string& name);

}  // namespace gangfit::manifests
