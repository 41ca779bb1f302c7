// Random numbers for the search.
#pragma once

#include <cstddef>
#include <random>

namespace gangfit::detail {

// A generator with a fixed seed. It gives the same numbers on every platform, which the standard's
// distributions do not promise.
class Random {
 public:
  // Returns a number strictly between 0 and 1.
  double Fraction() { return static_cast<double>(engine_()) / std::minstd_rand::modulus; }
  // Returns a number from 0 up to, but not including, `bound`.
  std::size_t Below(std::size_t bound) {
    return static_cast<std::size_t>(Fraction() * static_cast<double>(bound));
  }

 private:
  std::minstd_rand engine_;
};

}  // namespace gangfit::detail
