// The running pods of each node, with copies of the fields that eviction reads. Following each pod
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

// Pods with equal demands share one id.
using DemandId = Id<struct DemandTag>;

// One running pod.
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
  // Returns the node's running pods, in no fixed order.
  [[nodiscard]] absl::Span<const Resident> On(Slot node) const {
    return node.index() < nodes_.size() ? absl::MakeConstSpan(nodes_[node])
                                        : absl::Span<const Resident>();
  }

  // The result is valid until a pod is added.
  [[nodiscard]] const Amounts& Demand(DemandId id) const { return demands_[id].amounts; }

  // `pod` must live until it is removed.
  void Add(Slot node, const PodRecord& pod);

  // REQUIRES: the pod was added to this node.
  void Remove(Slot node, const PodRecord& pod);

 private:
  // A demand, and how many pods have it.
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
