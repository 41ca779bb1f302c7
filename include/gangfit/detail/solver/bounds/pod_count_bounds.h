// Bounds on the further pods of a unit, and how a capacity tightens them.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "absl/container/inlined_vector.h"
#include "gangfit/detail/solver/problem/capacity_measures.h"

namespace gangfit::detail {

// How many further pods of each shape a unit can get, on the assumption that it is included.
struct PodCountBounds {
  // The fewest and the most pods of one shape.
  struct Range {
    std::int64_t low = 0;
    std::int64_t high = 0;
  };

  explicit PodCountBounds(std::size_t shapes) : pods(shapes) {}

  [[nodiscard]] std::int64_t LowTotal() const {
    std::int64_t least = 0;
    for (const Range& range : pods) least += range.low;
    return least;
  }
  [[nodiscard]] std::int64_t HighTotal() const {
    std::int64_t highest = 0;
    for (const Range& range : pods) highest += range.high;
    return highest;
  }
  [[nodiscard]] std::int64_t LowWeight(const CapacityMeasure& measure) const {
    return measure.Weigh([&](std::size_t shape) { return pods[shape].low; });
  }
  [[nodiscard]] std::int64_t HighWeight(const CapacityMeasure& measure) const {
    return measure.Weigh([&](std::size_t shape) { return pods[shape].high; });
  }

  // Returns the least that `count` pods within the ranges can weigh.
  [[nodiscard]] std::int64_t LightestWeight(const CapacityMeasure& measure,
                                            std::int64_t count) const {
    std::int64_t weight = HighWeight(measure);
    std::int64_t surplus = HighTotal() - count;
    for (std::size_t i = measure.weights.size(); i-- > 0 && surplus > 0;) {
      const Range& range = pods[measure.weights[i].shape];
      const std::int64_t dropped = std::min(surplus, range.high - range.low);
      weight -= dropped * measure.weights[i].each;
      surplus -= dropped;
    }
    return weight;
  }

  // Tightens the bounds so that the pods weigh at most `capacity`. Beyond the low ends, the most
  // pods fit if the lightest are taken first.
  void Limit(const CapacityMeasure& measure, std::int64_t capacity) {
    const std::int64_t spare = capacity - LowWeight(measure);
    if (spare < 0) feasible = false;
    if (spare < 0 || HighWeight(measure) <= capacity) return;
    std::int64_t fitting = HighTotal();
    std::int64_t left = spare;
    for (const Weight& weight : measure.weights) {
      Range& range = pods[weight.shape];
      const std::int64_t taken = std::min(range.high - range.low, left / weight.each);
      left -= taken * weight.each;
      fitting -= range.high - range.low - taken;
      range.high = std::min(range.high, range.low + spare / weight.each);
    }
    most = std::min(most, fitting);
  }

  bool feasible = true;   // if false, the unit cannot be met and the rest means nothing
  std::int64_t most = 0;  // the most pods of all shapes together
  absl::InlinedVector<Range, 4> pods;  // by shape
};

}  // namespace gangfit::detail
