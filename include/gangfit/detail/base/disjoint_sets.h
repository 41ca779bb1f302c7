// Union-find, with path halving.
#pragma once

#include <cstddef>
#include <numeric>
#include <vector>

namespace gangfit::detail {

// The numbers below some size, each of which starts in a set of its own.
class DisjointSets {
 public:
  explicit DisjointSets(std::size_t size) : leaders_(size) {
    std::iota(leaders_.begin(), leaders_.end(), std::size_t{0});
  }

  // Returns the member that stands for the set of this one.
  std::size_t LeaderOf(std::size_t member) {
    while (leaders_[member] != member) member = leaders_[member] = leaders_[leaders_[member]];
    return member;
  }

  // Unites two sets under the leader of the first.
  void Join(std::size_t first, std::size_t second) {
    const std::size_t leader = LeaderOf(first);
    leaders_[LeaderOf(second)] = leader;
  }

 private:
  std::vector<std::size_t> leaders_;
};

}  // namespace gangfit::detail
