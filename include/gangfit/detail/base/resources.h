// Resource names as indexes, and amounts by those indexes.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>

#include "absl/container/inlined_vector.h"
#include "gangfit/detail/base/ids.h"
#include "gangfit/model.h"

namespace gangfit::detail {

inline constexpr std::string_view kPodsName = "pods";
inline constexpr ResourceId kPods{0};

struct Amount {
  ResourceId resource;  // not valid for a name that the cluster has never seen
  std::int64_t value = 0;
  bool operator==(const Amount&) const = default;
};

using Amounts = absl::InlinedVector<Amount, 4>;  // each positive

inline std::int64_t AmountOf(const Amounts& amounts, ResourceId resource) {
  for (const Amount& amount : amounts) {
    if (amount.resource == resource) return amount.value;
  }
  return 0;
}

// Only ever grows, so an id keeps its meaning.
class ResourceNames {
 public:
  ResourceNames();

  [[nodiscard]] std::size_t size() const { return names_.size(); }
  [[nodiscard]] const std::string& Name(ResourceId id) const { return names_[id]; }

  [[nodiscard]] ResourceId Find(const std::string& name) const;

  void Add(const std::string& name);

  [[nodiscard]] Amounts Index(const Resources& resources) const;

  // What one pod takes from its node: its requests, and one of "pods".
  [[nodiscard]] Amounts Demand(const Resources& requests) const;

 private:
  IdVector<ResourceId, std::string> names_;
  std::unordered_map<std::string, ResourceId> ids_;
};

}  // namespace gangfit::detail
