// Chooses the best-linked set among a node's free devices.
//
// Problem: of n devices with a score for each pair, choose the k whose pairs have the highest sum.
// This is the densest k-subgraph problem, which is NP-hard.
//
// Method: try every set if there are few enough, as there are for n <= 16. Otherwise grow a set
// greedily from each of the most promising devices, and improve the best of those by swaps.
//
// Cost: O(n^2) to start, and then a few million steps at the most.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <numeric>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "gangfit/detail/base/assert.h"
#include "gangfit/detail/base/sort.h"
#include "gangfit/detail/devices/link_scores.h"

namespace gangfit::detail {

// One run of the search behind BestLinked. Here a device goes by its position in `free`.
class LinkSearch {
 public:
  LinkSearch(const LinkScores& scores, absl::Span<const std::size_t> free, std::size_t count)
      : scores_(&scores), free_(free), count_(count), totals_(free.size()), gains_(free.size()) {
    for (std::size_t a = 0; a < size(); ++a) {
      for (std::size_t b = 0; b < size(); ++b) {
        totals_[a] += Score(a, b);
        all_alike_ = all_alike_ && (a == b || Score(a, b) == Score(0, 1));
      }
    }
  }

  std::vector<std::size_t> Run() {
    if (all_alike_) return {free_.begin(), free_.begin() + count_};
    if (CanTryAll()) {
      TryAll(0, {});
    } else {
      for (const std::size_t seed : Seeds()) GrowFrom(seed);
      SwapWhileBetter();
    }
    for (std::size_t& device : best_) device = free_[device];
    return best_;
  }

 private:
  static constexpr std::size_t kExactWork = std::size_t{1} << 18;   // covers all sets of 16
  static constexpr std::size_t kGreedyWork = std::size_t{1} << 20;  // for growing, and for swaps

  // Ranks sets: first by the sum of a set's own pairs, and then by minus the sum of its devices'
  // totals. Among sets with equal first sums, the second ranks as the sum of the pairs left outside
  // the set does.
  using SetScore = std::pair<std::int64_t, std::int64_t>;

  [[nodiscard]] std::size_t size() const { return free_.size(); }
  [[nodiscard]] std::int64_t Score(std::size_t a, std::size_t b) const {
    return a == b ? 0 : scores_->Of(free_[a], free_[b]);
  }
  // Returns a set's score once `device` is added, whose pairs with the set sum to `gain`.
  [[nodiscard]] SetScore ScoreWith(SetScore score, std::size_t device, std::int64_t gain) const {
    return {score.first + gain, score.second - totals_[device]};
  }

  // TryAll makes C(size + 1, count) calls, each of up to `count` steps.
  [[nodiscard]] bool CanTryAll() const {
    std::size_t work = count_;
    for (std::size_t i = 1; i <= count_ && work <= kExactWork; ++i) {
      work = work * (size() + 1 - count_ + i) / i;
    }
    return work <= kExactWork;
  }

  // Tries every way to complete `set_` with devices from `first` on.
  void TryAll(std::size_t first, SetScore score) {
    if (set_.size() == count_) return KeepIfBest(score);
    for (std::size_t next = first; next + count_ - set_.size() <= size(); ++next) {
      std::int64_t gain = 0;
      for (const std::size_t device : set_) gain += Score(next, device);
      set_.push_back(next);
      TryAll(next + 1, ScoreWith(score, next, gain));
      set_.pop_back();
    }
  }

  // Keeps `set_` if it is the best so far. Ties go to the lowest indexes.
  // REQUIRES: `set_` is in rising order.
  void KeepIfBest(SetScore score) {
    GANGFIT_ASSERT(std::is_sorted(set_.begin(), set_.end()));
    if (!best_.empty() && (score < best_score_ || (score == best_score_ && set_ >= best_))) return;
    best_ = set_;
    best_score_ = score;
  }

  // Returns as many devices to grow from as the work allows. It prefers those whose `count - 1`
  // best links are the strongest.
  [[nodiscard]] std::vector<std::size_t> Seeds() const {
    std::vector<SetScore> promise;
    std::vector<std::int64_t> row(size());
    const auto end = row.begin() + static_cast<std::ptrdiff_t>(count_ - 1);
    for (std::size_t a = 0; a < size(); ++a) {
      for (std::size_t b = 0; b < size(); ++b) row[b] = Score(a, b);
      std::nth_element(row.begin(), end, row.end(), std::greater<>());
      promise.push_back(ScoreWith({}, a, std::accumulate(row.begin(), end, std::int64_t{0})));
    }
    std::vector<std::size_t> seeds(size());
    std::iota(seeds.begin(), seeds.end(), std::size_t{0});
    StableSort(seeds, [&](std::size_t a, std::size_t b) { return promise[a] > promise[b]; });
    seeds.resize(std::clamp<std::size_t>(kGreedyWork / (size() * count_), 1, size()));
    return seeds;
  }

  void Clear() {
    set_.clear();
    set_score_ = {};
    std::fill(gains_.begin(), gains_.end(), 0);
    taken_.assign(size(), false);
  }

  void Take(std::size_t device) {
    set_.insert(std::lower_bound(set_.begin(), set_.end(), device), device);
    set_score_ = ScoreWith(set_score_, device, gains_[device]);
    taken_[device] = true;
    for (std::size_t other = 0; other < size(); ++other) gains_[other] += Score(device, other);
  }

  void Drop(std::size_t device) {
    std::erase(set_, device);
    set_score_ = {set_score_.first - gains_[device], set_score_.second + totals_[device]};
    taken_[device] = false;
    for (std::size_t other = 0; other < size(); ++other) gains_[other] -= Score(device, other);
  }

  // Adds the device that raises the score most.
  void TakeBest() {
    std::size_t best = size();
    for (std::size_t next = 0; next < size(); ++next) {
      if (taken_[next]) continue;
      if (best == size() || ScoreWith({}, next, gains_[next]) > ScoreWith({}, best, gains_[best]))
        best = next;
    }
    Take(best);
  }

  void GrowFrom(std::size_t seed) {
    Clear();
    Take(seed);
    while (set_.size() < count_) TakeBest();
    KeepIfBest(set_score_);
  }

  // Gives up each device of the best set in turn for the best one there is, which may be itself.
  void SwapWhileBetter() {
    Clear();
    for (const std::size_t device : best_) Take(device);
    for (std::size_t work = 0; work < kGreedyWork; work += size() * count_) {
      const std::vector<std::size_t> before = set_;
      for (const std::size_t device : before) {
        Drop(device);
        TakeBest();
      }
      if (set_ == before) break;
    }
    KeepIfBest(set_score_);
  }

  const LinkScores* scores_;
  absl::Span<const std::size_t> free_;
  std::size_t count_;
  std::vector<std::int64_t> totals_;  // by device: its scores with all others
  bool all_alike_ = true;             // as behind an NVSwitch

  std::vector<std::size_t> set_;
  SetScore set_score_;               // of `set_`; TryAll does not keep this or the next two
  std::vector<std::int64_t> gains_;  // by device: its scores with `set_`
  std::vector<bool> taken_;

  std::vector<std::size_t> best_;
  SetScore best_score_;
};

// Returns `count` of the `free` devices, in rising order. They have the highest sum of pair scores,
// then leave the highest sum among the rest, and then have the lowest indexes. That is exact for up
// to 16 free devices, or for a count of 1; otherwise it is the best set that was found.
// REQUIRES: `free` is in rising order, and has at least `count` devices.
inline std::vector<std::size_t> BestLinked(const LinkScores& scores,
                                           absl::Span<const std::size_t> free, std::size_t count) {
  GANGFIT_ASSERT(count <= free.size() && std::is_sorted(free.begin(), free.end()));
  if (scores.empty() || count == 0 || count == free.size()) {
    return {free.begin(), free.begin() + count};
  }
  return LinkSearch(scores, free, count).Run();
}

}  // namespace gangfit::detail
