// std::stable_sort, compiled once. Each use of the standard one adds about ten kilobytes of code
// and most of a second of compiling. This one calls its comparison through a pointer, so the few
// sorts that a profile shows call the standard one.
#pragma once

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"

namespace gangfit::detail {

// Returns the positions from 0 up to `size` in the order of `less`, with ties in rising order.
std::vector<std::size_t> SortedPositions(std::size_t size,
                                         absl::FunctionRef<bool(std::size_t, std::size_t)> less);

// Sorts a container or span that has random access. Equal elements keep their order.
template <class Range, class Less>
void StableSort(Range&& range, const Less& less) {
  if (std::size(range) < 2) return;
  auto* const items = std::data(range);
  std::vector<std::size_t> from = SortedPositions(
      std::size(range), [&](std::size_t a, std::size_t b) { return less(items[a], items[b]); });
  // Each cycle of the permutation is walked once.
  for (std::size_t first = 0; first < from.size(); ++first) {
    std::size_t at = first;
    for (; from[at] != first; at = std::exchange(from[at], at))
      std::swap(items[at], items[from[at]]);
    from[at] = at;
  }
}

// Sorts as StableSort does, for ranges that are sorted on every placement. A short one is sorted by
// insertion, which allocates nothing, inlines the comparison and takes little time to compile.
template <class Range, class Less>
void StableSortShort(Range& range, const Less& less) {
  constexpr std::size_t kMostByInsertion = 16;
  if (std::size(range) > kMostByInsertion) {
    StableSort(range, less);
    return;
  }
  auto* const items = std::data(range);
  for (std::size_t next = 1; next < std::size(range); ++next) {
    for (std::size_t i = next; i > 0 && less(items[i], items[i - 1]); --i)
      std::swap(items[i], items[i - 1]);
  }
}

// Sorts the items, and keeps one of each.
template <class Item>
void SortUnique(std::vector<Item>& items) {
  std::sort(items.begin(), items.end());
  items.erase(std::unique(items.begin(), items.end()), items.end());
}

}  // namespace gangfit::detail
