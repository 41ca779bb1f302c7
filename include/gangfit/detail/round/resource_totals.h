#pragma once

#include <cstddef>
#include <cstdint>

#include "absl/container/inlined_vector.h"
#include "absl/numeric/int128.h"
#include "absl/types/span.h"
#include "gangfit/detail/base/resources.h"

namespace gangfit::detail {

// Sums of requests by resource, in 128 bits so that they are exact. Resources that the cluster has
// never seen are left out.
class ResourceTotals {
 public:
  [[nodiscard]] std::size_t size() const { return sums_.size(); }
  absl::int128 operator[](std::size_t resource) const {
    return resource < size() ? sums_[resource] : 0;
  }

  void Add(absl::Span<const Amount> amounts, std::int64_t times) {
    for (const Amount& amount : amounts) {
      if (!amount.resource.valid()) continue;
      if (amount.resource.index() >= size()) sums_.resize(amount.resource.index() + 1);
      sums_[amount.resource.index()] += absl::int128(amount.value) * times;
    }
  }

  void Add(const ResourceTotals& other, std::int64_t times) {
    if (other.size() > size()) sums_.resize(other.size());
    for (std::size_t i = 0; i < other.size(); ++i) sums_[i] += other.sums_[i] * times;
  }

  ResourceTotals operator+(const ResourceTotals& other) const {
    ResourceTotals sum = *this;
    sum.Add(other, 1);
    return sum;
  }

 private:
  absl::InlinedVector<absl::int128, 4> sums_;
};

}  // namespace gangfit::detail
