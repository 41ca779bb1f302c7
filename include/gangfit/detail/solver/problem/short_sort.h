// A stable sort for ranges that are sorted on every placement and are nearly always short.
#pragma once

#include <cstddef>
#include <iterator>
#include <utility>

#include "gangfit/detail/base/sort.h"

namespace gangfit::detail {

// Sorts as StableSort does. A short range is sorted by insertion, which allocates nothing, inlines
// the comparison and takes little time to compile.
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

}  // namespace gangfit::detail
