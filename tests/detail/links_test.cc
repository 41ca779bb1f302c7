#include "gangfit/detail/devices/links.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <numeric>
#include <tuple>
#include <vector>

#include "tests/support/catch.h"
#include "tests/support/random.h"

namespace gangfit::test {
namespace {

using detail::BestLinked;
using detail::LinkScores;
using Devices = std::vector<std::size_t>;

Devices FirstDevices(std::size_t count) {
  Devices devices(count);
  std::iota(devices.begin(), devices.end(), std::size_t{0});
  return devices;
}

template <class Score>
LinkScores ScoresOf(std::size_t devices, Score score) {
  LinkScores scores(devices);
  for (std::size_t a = 0; a < devices; ++a) {
    for (std::size_t b = 0; b < a; ++b) scores.Set(a, b, score(a, b));
  }
  return scores;
}

std::int64_t PairSum(const LinkScores& scores, const Devices& set) {
  std::int64_t sum = 0;
  for (std::size_t a = 0; a < set.size(); ++a) {
    for (std::size_t b = 0; b < a; ++b) sum += scores.Of(set[a], set[b]);
  }
  return sum;
}

Devices BestOfAllSets(const LinkScores& scores, const Devices& free, std::size_t count) {
  std::tuple<std::int64_t, std::int64_t, Devices> best{1, 0, {}};
  for (std::uint32_t bits = 0; bits < 1U << free.size(); ++bits) {
    if (std::popcount(bits) != static_cast<int>(count)) continue;
    Devices set;
    Devices rest;
    for (std::size_t i = 0; i < free.size(); ++i) {
      ((bits >> i & 1U) != 0 ? set : rest).push_back(free[i]);
    }
    best = std::min(best, {-PairSum(scores, set), -PairSum(scores, rest), set});
  }
  return std::get<Devices>(best);
}

TEST_CASE("The best-linked set of up to 16 devices is that of brute force") {
  for (std::uint64_t seed = 1; seed <= 600; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const int most = random.Pick({0, 1, 3, 1000, std::numeric_limits<std::int32_t>::max() - 1});
    const LinkScores scores = ScoresOf(20, [&](auto, auto) { return random.Between(0, most); });
    Devices free = FirstDevices(20);
    random.Shuffle(free);
    free.resize(seed <= 17 ? 16 : random.Below(12));
    std::sort(free.begin(), free.end());
    const std::size_t count = seed % (free.size() + 1);
    REQUIRE(BestLinked(scores, free, count) == BestOfAllSets(scores, free, count));
  }
}

TEST_CASE("With no links the first devices are taken") {
  CHECK(BestLinked(LinkScores(), Devices{2, 5, 7}, 2) == Devices{2, 5});
}

TEST_CASE("Among many devices, the smallest island that will do is taken") {
  for (const std::size_t size : Devices{64, 256, 1024}) {
    CAPTURE(size);
    // Islands of 8, interleaved. That of device 5 has only 7 free.
    const std::size_t islands = size / 8;
    const LinkScores scores = ScoresOf(
        size, [&](std::size_t a, std::size_t b) { return a % islands == b % islands ? 600 : 10; });
    Devices free = FirstDevices(size);
    std::erase(free, 5);
    for (const std::size_t count : Devices{1, 2, 7, 8}) {
      Devices expected;
      for (std::size_t i = 0; i < count; ++i) {
        expected.push_back(count == 8 ? i * islands : 5 + (i + 1) * islands);
      }
      CHECK(BestLinked(scores, free, count) == expected);
    }
  }
}

TEST_CASE("Any count of many devices gives a set in order, and beats the first ones") {
  Random random(1);
  for (const std::size_t size : Devices{24, 100, 1024}) {
    const LinkScores scores = ScoresOf(size, [&](auto, auto) { return random.Between(0, 99); });
    for (const std::size_t count : {size / 4, size / 2, size - 1}) {
      CAPTURE(size, count);
      const Devices set = BestLinked(scores, FirstDevices(size), count);
      REQUIRE(set.size() == count);
      CHECK(std::adjacent_find(set.begin(), set.end(), std::greater_equal<>()) == set.end());
      CHECK(PairSum(scores, set) >= PairSum(scores, FirstDevices(count)));
    }
  }
}

}  // namespace
}  // namespace gangfit::test
