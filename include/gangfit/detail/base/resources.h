// Resource names as indexes, and amounts by those indexes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>

#include "absl/container/inlined_vector.h"
#include "gangfit/detail/base/ids.h"
#include "gangfit/model.h"

namespace gangfit::detail {

// The resource that counts pods. Every cluster has it, under the first id.
inline constexpr std::string_view kPodsName = "pods";
inline constexpr ResourceId kPods{0};

// A quantity of one resource.
struct Amount {
  ResourceId resource;  // not valid for a name that the cluster has never seen
  std::int64_t value = 0;
  bool operator==(const Amount&) const = default;
};

// Quantities of several resources. Each is positive.
using Amounts = absl::InlinedVector<Amount, 4>;

// Returns the quantity of `resource`, or 0 if it is not listed.
inline std::int64_t AmountOf(const Amounts& amounts, ResourceId resource) {
  for (const Amount& amount : amounts) {
    if (amount.resource == resource) return amount.value;
  }
  return 0;
}

// Gives each resource name an id. An id keeps its meaning until its name is forgotten.
class ResourceNames {
 public:
  ResourceNames();

  [[nodiscard]] std::size_t size() const { return names_.size(); }
  [[nodiscard]] const std::string& Name(ResourceId id) const { return names_[id]; }

  // Returns the name's id, which is not valid if the name was never added.
  [[nodiscard]] ResourceId Find(const std::string& name) const;

  // Returns how many names there are. `size` also counts the ids of forgotten ones.
  [[nodiscard]] std::size_t count() const { return ids_.size(); }

  // Gives the name an id, unless it has one.
  void Add(const std::string& name);

  // Frees the id for another name. Until then, its name is empty.
  void Forget(ResourceId id);

  // Returns the positive amounts of `resources`, by id.
  [[nodiscard]] Amounts Index(const Resources& resources) const;

  // Returns what one pod takes from its node: its requests, and one of "pods".
  [[nodiscard]] Amounts Demand(const Resources& requests) const;

 private:
  IdVector<ResourceId, std::string> names_;
  std::unordered_map<std::string, ResourceId> ids_;
};

}  // namespace gangfit::detail
