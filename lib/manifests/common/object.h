// Kubernetes objects as the readers see them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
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
  bool is_accepted = false;   // it has a uid, so a cluster has taken it
  std::string created;        // its creationTimestamp

  // Returns "namespace/name" for a name in this object's namespace, or the bare name in the default
  // one.
  [[nodiscard]] std::string Qualify(const std::string& bare) const;
  // Returns a document of the object's `value`, whose messages name the object.
  [[nodiscard]] Document Open(const Value& value) const;
  [[nodiscard]] bool Is(std::string_view group, std::string_view wanted_kind) const;
  // Returns the key by which Owners knows it.
  [[nodiscard]] std::string Key() const;
};

// Returns such a key. `kind` is as OwnerKind gives it.
std::string OwnerKey(std::string_view name_space, std::string_view kind, std::string_view name);

using ObjectReader = absl::FunctionRef<void(const Object& object, const Field& root)>;

// Copies of objects that can be read only once all other objects are known.
class DeferredObjects {
 public:
  void Add(const Object& object, const Value& value);
  [[nodiscard]] bool empty() const { return objects_.empty(); }

  // Calls `read` on each object in input order, and stops at the first whose document has a fault.
  absl::Status ForEach(ObjectReader read) const;

  [[nodiscard]] const std::vector<std::pair<Object, Value>>& all() const { return objects_; }

 private:
  std::vector<std::pair<Object, Value>> objects_;
};

}  // namespace gangfit::manifests
