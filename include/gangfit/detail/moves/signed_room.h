// Free amounts for the exact search for moves, which overfills nodes as it goes.
#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "absl/numeric/int128.h"
#include "gangfit/detail/state/state.h"

namespace gangfit::detail {

// The free amounts of each node, which may be negative. A Room keeps debts apart, and so is slower
// where they are common.
class SignedRoom {
 public:
  explicit SignedRoom(const State& state) : width_(state.resources()->size()) {
    for (std::size_t node = 0; node < state.nodes().size(); ++node) {
      for (std::size_t resource = 0; resource < width_; ++resource)
        cells_.push_back(state.free().Net(Slot(node), ResourceId(resource)));
    }
  }

  [[nodiscard]] absl::int128 At(Slot node, ResourceId resource) const {
    return cells_[node.index() * width_ + resource.index()];
  }
  // Returns whether the node has room for the demand.
  [[nodiscard]] bool Covers(Slot node, const Amounts& demand) const {
    return std::all_of(demand.begin(), demand.end(), [&](const Amount& amount) {
      return At(node, amount.resource) >= amount.value;
    });
  }
  // Gives the amounts back, or with a step of -1 takes them.
  void Add(Slot node, const Amounts& amounts, int step) {
    for (const Amount& amount : amounts)
      cells_[node.index() * width_ + amount.resource.index()] += step * amount.value;
  }

 private:
  std::size_t width_;
  std::vector<absl::int128> cells_;
};

}  // namespace gangfit::detail
