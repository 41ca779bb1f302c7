// Makes choices from a fuzzer's bytes. Zero, which also follows their end, is the plainest choice.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <limits>
#include <string_view>

namespace gangfit::fuzz {

class Dice {
 public:
  explicit Dice(std::string_view bytes) : bytes_(bytes) {}

  [[nodiscard]] bool empty() const { return bytes_.empty(); }

  // `bound` is from 1 to 256.
  std::uint32_t Below(std::uint32_t bound) {
    if (bytes_.empty()) return 0;
    const auto byte = static_cast<unsigned char>(bytes_.front());
    bytes_.remove_prefix(1);
    return byte % bound;
  }

  bool OneIn(std::uint32_t times) { return Below(times) == times - 1; }

  template <typename T>
  T Pick(std::initializer_list<T> choices) {
    return choices.begin()[Below(static_cast<std::uint32_t>(choices.size()))];
  }

  // From `least` to `most`, but now and then at an end of the type.
  template <typename Number>
  Number Around(Number least, Number most) {
    using Limits = std::numeric_limits<Number>;
    if (OneIn(128)) return Pick<Number>({Limits::max(), Limits::max() / 2 + 1, Limits::min(), -1});
    return least + static_cast<Number>(Below(static_cast<std::uint32_t>(most - least + 1)));
  }

 private:
  std::string_view bytes_;
};

}  // namespace gangfit::fuzz
