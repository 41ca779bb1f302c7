// A NodeFilter's answer for every node, a byte each.
#pragma once

#include <cstddef>
#include <cstdint>

#include "gangfit/detail/base/assert.h"
#include "gangfit/detail/base/ids.h"
#include "gangfit/detail/state/node_filter.h"
#include "gangfit/detail/state/records.h"
#include "gangfit/plan.h"

namespace gangfit::detail {

// Arrays by slot that the kernel reads or writes are padded to whole blocks.
inline constexpr std::size_t kBlockSlots = 256;
constexpr std::size_t PaddedSlots(std::size_t slots) {
  return (slots + kBlockSlots - 1) / kBlockSlots * kBlockSlots;
}

// Whether one filter admits each node.
class Eligibility {
 public:
  static constexpr std::uint8_t kAdmitted = 0;

  Eligibility(NodeFilter filter, const IdVector<Slot, NodePtr>& nodes);

  [[nodiscard]] const NodeFilter& filter() const { return filter_; }
  // Returns a byte for each slot, padded to whole blocks. It is kAdmitted where the filter admits
  // the node.
  [[nodiscard]] const std::uint8_t* codes() const { return codes_.data(); }
  [[nodiscard]] bool Admits(Slot slot) const { return codes_[slot] == kAdmitted; }

  // Adds entries for new slots, which have no node.
  void Grow(std::size_t slots) {
    if (codes_.size() < slots) codes_.resize(PaddedSlots(slots), kRejected);
  }

  // Asks the filter about the node again. `node` is null if it is gone.
  void Update(Slot slot, const NodeRecord* node);

  // Aborts unless every answer is the one that the filter gives now. Defined only with
  // GANGFIT_CHECKS.
  void CheckInvariants(const IdVector<Slot, NodePtr>& nodes) const;

 private:
  static constexpr std::uint8_t kRejected = 1;  // or there is no node

  NodeFilter filter_;
  IdVector<Slot, std::uint8_t> codes_;
};

}  // namespace gangfit::detail
