// Limits on which pods may be evicted together, such as disruption budgets.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/types/span.h"
#include "gangfit/detail/preempt/victim.h"

namespace gangfit::detail {

// At most `most` of these pods can still go.
struct Allowance {
  std::vector<VictimId> pods;
  std::int64_t most = 0;
};

// A cap is monotone: if it admits some victims, it admits any part of them. So a search can check
// each pod as it goes.
class EvictionCap {
 public:
  EvictionCap() = default;
  EvictionCap(const EvictionCap&) = delete;
  EvictionCap& operator=(const EvictionCap&) = delete;
  EvictionCap(EvictionCap&&) = delete;
  EvictionCap& operator=(EvictionCap&&) = delete;
  virtual ~EvictionCap() noexcept(false) = default;  // a cap may undo work

  // Notes that the pod has gone, or with a step of -1 that it is back.
  virtual void Count(VictimId id, std::int64_t step) = 0;

  // Returns whether the pod may go too.
  [[nodiscard]] virtual bool Admits(VictimId id) const = 0;

  // Appends the sets of `open` pods that cannot all go. An allowance may be too generous, as it
  // only serves as a bound.
  virtual void ListAllowances(absl::Span<const VictimId> open,
                              std::vector<Allowance>& allowances) const = 0;
};

}  // namespace gangfit::detail
