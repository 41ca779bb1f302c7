#include "gangfit/detail/base/sort.h"

#include <algorithm>
#include <numeric>

namespace gangfit::detail {

std::vector<std::size_t> SortedPositions(std::size_t size,
                                         absl::FunctionRef<bool(std::size_t, std::size_t)> less) {
  std::vector<std::size_t> positions(size);
  std::iota(positions.begin(), positions.end(), std::size_t{0});
  std::stable_sort(positions.begin(), positions.end(), less);
  return positions;
}

}  // namespace gangfit::detail
