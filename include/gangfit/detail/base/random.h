#pragma once

#include <cstddef>
#include <random>

namespace gangfit::detail {

// The same draws on every platform, which the standard's distributions do not promise.
class Random {
 public:
  // In (0, 1).
  double Fraction() { return static_cast<double>(engine_()) / std::minstd_rand::modulus; }
  std::size_t Below(std::size_t bound) {
    return static_cast<std::size_t>(Fraction() * static_cast<double>(bound));
  }

 private:
  std::minstd_rand engine_;
};

}  // namespace gangfit::detail
