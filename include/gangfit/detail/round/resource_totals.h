#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "absl/container/inlined_vector.h"
#include "absl/numeric/int128.h"
#include "absl/types/span.h"
#include "gangfit/detail/base/resources.h"
#include "gangfit/detail/state/share_parts.h"

namespace gangfit::detail {

// What one pod counts for in its queue. It owns neither list.
struct Charge {
  absl::Span<const Amount> requests;
  absl::Span<const Amount> parts;  // of devices, for its shares and claims

  [[nodiscard]] double Of(ResourceId resource) const {
    double sum = 0;
    for (const Amount& each : requests)
      sum += each.resource == resource ? static_cast<double>(each.value) : 0;
    for (const Amount& each : parts)
      sum += each.resource == resource ? static_cast<double>(each.value) / kPartsPerDevice : 0;
    return sum;
  }
};

// Sums of charges by resource, in 128 bits so that they are exact. Resources that the cluster has
// never seen are left out.
class ResourceTotals {
 public:
  [[nodiscard]] std::size_t size() const { return std::max(sums_.size(), parts_.size()); }

  double operator[](std::size_t resource) const {
    const double whole = resource < sums_.size() ? ToDouble(sums_[resource]) : 0;
    return resource < parts_.size() ? whole + ToDouble(parts_[resource]) / kPartsPerDevice : whole;
  }

  // Returns the sum in whole units, with the parts of devices rounded up.
  [[nodiscard]] std::int64_t Whole(std::size_t resource) const {
    absl::int128 sum = resource < sums_.size() ? sums_[resource] : 0;
    if (resource < parts_.size())
      sum +=
          (parts_[resource] + (parts_[resource] > 0 ? kPartsPerDevice - 1 : 0)) / kPartsPerDevice;
    return static_cast<std::int64_t>(std::clamp<absl::int128>(sum, INT64_MIN, INT64_MAX));
  }

  void Add(const Charge& charge, std::int64_t times) {
    AddTo(sums_, charge.requests, times);
    AddTo(parts_, charge.parts, times);
  }

  void Add(const ResourceTotals& other, std::int64_t times) {
    AddTo(sums_, other.sums_, times);
    AddTo(parts_, other.parts_, times);
  }

  ResourceTotals operator+(const ResourceTotals& other) const {
    ResourceTotals sum = *this;
    sum.Add(other, 1);
    return sum;
  }

 private:
  using Sums = absl::InlinedVector<absl::int128, 4>;

  // Converts by way of 64 bits where the value allows, which is much faster.
  static double ToDouble(absl::int128 value) {
    const auto low = static_cast<std::int64_t>(value);
    return value == low ? static_cast<double>(low) : static_cast<double>(value);
  }

  static void AddTo(Sums& sums, absl::Span<const Amount> amounts, std::int64_t times) {
    for (const Amount& amount : amounts) {
      if (!amount.resource.valid()) continue;
      if (amount.resource.index() >= sums.size()) sums.resize(amount.resource.index() + 1);
      sums[amount.resource.index()] += absl::int128(amount.value) * times;
    }
  }

  static void AddTo(Sums& sums, const Sums& more, std::int64_t times) {
    if (more.size() > sums.size()) sums.resize(more.size());
    for (std::size_t i = 0; i < more.size(); ++i) sums[i] += more[i] * times;
  }

  Sums sums_;
  Sums parts_;
};

}  // namespace gangfit::detail
