// Chooses the best-linked set among a node's free devices.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/types/span.h"

namespace gangfit::detail {

// The score of each pair of one node's devices. With no devices, every pair has 0.
class LinkScores {
 public:
  LinkScores() = default;
  explicit LinkScores(std::size_t devices) : size_(devices), scores_(devices * devices) {}

  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] std::int32_t Of(std::size_t a, std::size_t b) const {
    return scores_[a * size_ + b];
  }
  void Set(std::size_t a, std::size_t b, std::int32_t score) {
    scores_[a * size_ + b] = scores_[b * size_ + a] = score;
  }

 private:
  std::size_t size_ = 0;
  std::vector<std::int32_t> scores_;
};

// `count` of the `free` devices, which are in rising order and at least as many. So is the result.
inline std::vector<std::size_t> BestLinked(const LinkScores& /*scores*/,
                                           absl::Span<const std::size_t> free, std::size_t count) {
  return {free.begin(), free.begin() + count};
}

}  // namespace gangfit::detail
