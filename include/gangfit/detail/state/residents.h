// The running pods of each node, with what eviction reads of them side by side. Following each pod
// to its record would cost more than the rest of a search for victims.
#pragma once

#include <cstddef>
#include <cstdint>
#include <unordered_map>
#include <vector>

#include "absl/types/span.h"
#include "gangfit/detail/base/ids.h"
#include "gangfit/detail/base/resources.h"
#include "gangfit/detail/state/records.h"

namespace gangfit::detail {

using DemandId = Id<struct DemandTag>;

struct Resident {
  const PodRecord* pod = nullptr;
  DemandId demand;
  std::int32_t priority = 0;
  std::int32_t eviction_cost = 0;
  bool preemptible = false;
  bool names_a_gang = false;
};

class Residents {
 public:
  // In no fixed order.
  [[nodiscard]] absl::Span<const Resident> On(Slot node) const {
    return node.index() < nodes_.size() ? absl::MakeConstSpan(nodes_[node])
                                        : absl::Span<const Resident>();
  }

  // Valid until a pod is added.
  [[nodiscard]] const Amounts& Demand(DemandId id) const { return demands_[id].amounts; }

  void Add(Slot node, const PodRecord& pod);

  void Remove(Slot node, const PodRecord& pod);

 private:
  struct Shared {
    Amounts amounts;
    std::int64_t pods = 0;
  };

  struct Hash {
    std::size_t operator()(const Amounts& amounts) const {
      std::uint64_t hash = 0;
      for (const Amount& amount : amounts)
        hash = (hash + static_cast<std::uint64_t>(amount.value)) * 0x9E3779B97F4A7C15U;
      return hash;
    }
  };

  IdVector<Slot, std::vector<Resident>> nodes_;
  IdVector<DemandId, Shared> demands_;
  std::unordered_map<Amounts, DemandId, Hash> ids_;
  std::vector<DemandId> vacant_;
};

}  // namespace gangfit::detail
