// Chooses the best-linked set among a node's free devices.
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

// The search behind BestLinked. In here a device goes by its position in `free`.
class LinkSearch {
 public:
  LinkSearch(const LinkScores& scores, absl::Span<const std::size_t> free, std::size_t count)
      : scores_(&scores), free_(free), count_(count), totals_(free.size()), pull_(free.size()) {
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

  // A set's own pair scores, then minus its devices' totals. Where the first is equal, the second
  // differs from the remainder's pair scores by a constant.
  using Worth = std::pair<std::int64_t, std::int64_t>;

  [[nodiscard]] std::size_t size() const { return free_.size(); }
  [[nodiscard]] std::int64_t Score(std::size_t a, std::size_t b) const {
    return a == b ? 0 : scores_->Of(free_[a], free_[b]);
  }
  [[nodiscard]] Worth With(Worth worth, std::size_t device, std::int64_t pull) const {
    return {worth.first + pull, worth.second - totals_[device]};
  }

  // TryAll makes C(size + 1, count) calls, each of up to `count` steps.
  [[nodiscard]] bool CanTryAll() const {
    std::size_t work = count_;
    for (std::size_t i = 1; i <= count_ && work <= kExactWork; ++i) {
      work = work * (size() + 1 - count_ + i) / i;
    }
    return work <= kExactWork;
  }

  void TryAll(std::size_t first, Worth worth) {
    if (set_.size() == count_) return Offer(worth);
    for (std::size_t next = first; next + count_ - set_.size() <= size(); ++next) {
      std::int64_t pull = 0;
      for (const std::size_t device : set_) pull += Score(next, device);
      set_.push_back(next);
      TryAll(next + 1, With(worth, next, pull));
      set_.pop_back();
    }
  }

  // `set_` must be in rising order.
  void Offer(Worth worth) {
    if (!best_.empty() && (worth < best_worth_ || (worth == best_worth_ && set_ >= best_))) return;
    best_ = set_;
    best_worth_ = worth;
  }

  // As many devices as the work allows: those whose `count - 1` best links are the strongest.
  [[nodiscard]] std::vector<std::size_t> Seeds() const {
    std::vector<Worth> promise;
    std::vector<std::int64_t> row(size());
    const auto end = row.begin() + static_cast<std::ptrdiff_t>(count_ - 1);
    for (std::size_t a = 0; a < size(); ++a) {
      for (std::size_t b = 0; b < size(); ++b) row[b] = Score(a, b);
      std::nth_element(row.begin(), end, row.end(), std::greater<>());
      promise.push_back(With({}, a, std::accumulate(row.begin(), end, std::int64_t{0})));
    }
    std::vector<std::size_t> seeds(size());
    std::iota(seeds.begin(), seeds.end(), std::size_t{0});
    StableSort(seeds, [&](std::size_t a, std::size_t b) { return promise[a] > promise[b]; });
    seeds.resize(std::clamp<std::size_t>(kGreedyWork / (size() * count_), 1, size()));
    return seeds;
  }

  void Clear() {
    set_.clear();
    worth_ = {};
    std::fill(pull_.begin(), pull_.end(), 0);
    taken_.assign(size(), false);
  }

  void Take(std::size_t device) {
    set_.insert(std::lower_bound(set_.begin(), set_.end(), device), device);
    worth_ = With(worth_, device, pull_[device]);
    taken_[device] = true;
    for (std::size_t other = 0; other < size(); ++other) pull_[other] += Score(device, other);
  }

  void Drop(std::size_t device) {
    std::erase(set_, device);
    worth_ = {worth_.first - pull_[device], worth_.second + totals_[device]};
    taken_[device] = false;
    for (std::size_t other = 0; other < size(); ++other) pull_[other] -= Score(device, other);
  }

  void TakeBest() {
    std::size_t best = size();
    for (std::size_t next = 0; next < size(); ++next) {
      if (taken_[next]) continue;
      if (best == size() || With({}, next, pull_[next]) > With({}, best, pull_[best])) best = next;
    }
    Take(best);
  }

  void GrowFrom(std::size_t seed) {
    Clear();
    Take(seed);
    while (set_.size() < count_) TakeBest();
    Offer(worth_);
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
    Offer(worth_);
  }

  const LinkScores* scores_;
  absl::Span<const std::size_t> free_;
  std::size_t count_;
  std::vector<std::int64_t> totals_;  // by device: its scores with all others
  bool all_alike_ = true;             // as behind an NVSwitch

  std::vector<std::size_t> set_;
  Worth worth_;                     // of `set_`; TryAll does not keep this or the next two
  std::vector<std::int64_t> pull_;  // by device: its scores with `set_`
  std::vector<bool> taken_;

  std::vector<std::size_t> best_;
  Worth best_worth_;
};

// `count` of the `free` devices, which are in rising order and at least as many. So is the result.
// It has the highest sum of pair scores, then leaves the highest sum among the rest, then has the
// lowest indexes. That is exact for up to 16 free devices, or a count of 1. Otherwise it may
// be only the best of some greedy sets, after a few million steps at most.
inline std::vector<std::size_t> BestLinked(const LinkScores& scores,
                                           absl::Span<const std::size_t> free, std::size_t count) {
  GANGFIT_ASSERT(count <= free.size() && std::is_sorted(free.begin(), free.end()));
  if (scores.empty() || count == 0 || count == free.size()) {
    return {free.begin(), free.begin() + count};
  }
  return LinkSearch(scores, free, count).Run();
}

}  // namespace gangfit::detail
