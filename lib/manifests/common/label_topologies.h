// Topologies that are lists of node labels.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "gangfit/model.h"
#include "lib/manifests/common/collection.h"
#include "lib/manifests/common/object.h"
#include "lib/scenario/document.h"

namespace gangfit::manifests {

// The Topology objects of KAI or of Kueue, which spell them alike.
class LabelTopologies {
 public:
  void Add(const Object& object, const Value& value) { objects_.Add(object, value); }

  absl::Status AddTo(std::string_view system, Collection& out);

  // Its own of that name, or else any other's, or else the stand-in. Null if there is none.
  [[nodiscard]] const Topology* Find(const std::string& name, const Collection& out) const;

  // Those of its own that have the key, and a node that is large enough for the pod.
  [[nodiscard]] std::vector<const Topology*> Suiting(const std::string& key,
                                                     const Resources& requests,
                                                     const Collection& out) const;

  // The first of its own that has the key, or else of all.
  [[nodiscard]] const Topology* WithKey(const std::string& key, const Collection& out) const;

  // The name of the level that `field` gives by its key or alias; empty if it is absent.
  [[nodiscard]] std::string LevelOf(const Field& field, const std::string& name,
                                    const Topology& topology) const;

 private:
  struct Entry {
    std::string topology;
    std::map<std::string, std::string> aliases;
  };

  static bool Suits(const Node& node, const Topology& topology, const Resources& requests);

  Deferred objects_;
  std::map<std::string, Entry> entries_;
};

}  // namespace gangfit::manifests
