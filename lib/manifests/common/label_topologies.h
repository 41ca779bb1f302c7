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

  // Reads the objects, and adds their topologies to `out`. `system` is the name of their scheduler.
  absl::Status AddTo(std::string_view system, Collection& out);

  // Returns this system's topology of that name, or else any other system's, or else the stand-in.
  // Returns null if there is none.
  [[nodiscard]] const Topology* Find(const std::string& name, const Collection& out) const;

  // Returns this system's topologies that have a level of that key, and a node that is large enough
  // for `requests`.
  [[nodiscard]] std::vector<const Topology*> FindSuitable(const std::string& key,
                                                          const Resources& requests,
                                                          const Collection& out) const;

  // Returns the first topology that has a level of that key, trying this system's first. Returns
  // null if there is none.
  [[nodiscard]] const Topology* FindWithKey(const std::string& key, const Collection& out) const;

  // Returns the name of the level that `field` gives by its key, or by an alias of the object
  // called `name`. Returns the empty string if the field is absent, and refuses an unknown level.
  [[nodiscard]] std::string LevelOf(const Field& field, const std::string& name,
                                    const Topology& topology) const;

 private:
  struct Entry {
    std::string topology;
    std::map<std::string, std::string> aliases;
  };

  static bool Suits(const Node& node, const Topology& topology, const Resources& requests);

  DeferredObjects objects_;
  std::map<std::string, Entry> entries_;
};

}  // namespace gangfit::manifests
