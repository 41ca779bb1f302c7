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
  ResourceNames() { Add(std::string(kPodsName)); }

  [[nodiscard]] std::size_t size() const { return names_.size(); }
  [[nodiscard]] const std::string& Name(ResourceId id) const { return names_[id]; }

  [[nodiscard]] ResourceId Find(const std::string& name) const {
    constexpr std::size_t kFasterThanHashing = 16;  // most names differ in length
    if (names_.size() <= kFasterThanHashing) {
      const auto known = std::find(names_.begin(), names_.end(), name);
      return known == names_.end() ? ResourceId()
                                   : ResourceId(static_cast<std::size_t>(known - names_.begin()));
    }
    const auto found = ids_.find(name);
    return found == ids_.end() ? ResourceId() : found->second;
  }

  void Add(const std::string& name) {
    if (ids_.try_emplace(name, names_.size()).second) names_.push_back(name);
  }

  [[nodiscard]] Amounts Index(const Resources& resources) const {
    Amounts amounts;
    for (const auto& [name, value] : resources) {
      if (value > 0) amounts.push_back({Find(name), value});
    }
    return amounts;
  }

  // What one pod takes from its node: its requests, and one of "pods".
  [[nodiscard]] Amounts Demand(const Resources& requests) const {
    Amounts demand = Index(requests);
    demand.push_back({kPods, 1});
    return demand;
  }

 private:
  IdVector<ResourceId, std::string> names_;
  std::unordered_map<std::string, ResourceId> ids_;
};

}  // namespace gangfit::detail
