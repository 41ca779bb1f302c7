// How well each pair of a node's devices is linked.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "gangfit/detail/base/assert.h"

namespace gangfit::detail {

// A symmetric matrix with a score for each pair of devices. Higher is better. It is empty for a
// node that reports no links.
class LinkScores {
 public:
  LinkScores() = default;
  explicit LinkScores(std::size_t devices) : size_(devices), scores_(devices * devices) {}

  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] std::int32_t Of(std::size_t a, std::size_t b) const {
    GANGFIT_ASSERT(a < size_ && b < size_);
    return scores_[a * size_ + b];
  }
  void Set(std::size_t a, std::size_t b, std::int32_t score) {
    scores_[a * size_ + b] = scores_[b * size_ + a] = score;
  }

 private:
  std::size_t size_ = 0;
  std::vector<std::int32_t> scores_;
};

}  // namespace gangfit::detail
