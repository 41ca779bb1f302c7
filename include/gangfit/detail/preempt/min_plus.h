// The cheapest way to divide steps among children, each of which has a table of its price for none,
// one, two and so on: a min-plus convolution. Convex tables are merged by their slopes, which is
// exact and takes a sort. The others are convolved, unless they are too long.
#pragma once

#include <algorithm>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "gangfit/detail/base/assert.h"

namespace gangfit::detail {

struct Price {
  std::int64_t cost = 0;
  std::int64_t spread = 0;  // for the domains used; it breaks ties

  // NOLINTNEXTLINE(modernize-use-nullptr): it takes the 0 of a comparison for a pointer
  auto operator<=>(const Price&) const = default;
  Price operator+(const Price& other) const { return {cost + other.cost, spread + other.spread}; }
  Price operator-(const Price& other) const { return {cost - other.cost, spread - other.spread}; }
};

class MinPlus {
 public:
  // Whether some sum's cost may be above the least.
  [[nodiscard]] bool is_rough() const { return is_rough_; }
  std::int64_t TakeWork() { return std::exchange(work_, 0) / 4; }

  void Start(std::size_t most_steps) {
    most_ = most_steps;
    prices_.clear();
    runs_.clear();
    bent_.clear();
  }

  // `table` starts with the price of no step, which is zero.
  void Add(std::size_t child, absl::Span<const Price> table) {
    if (table.size() < 2) return;
    GANGFIT_ASSERT(table.front() == Price());
    const std::size_t first = prices_.size();
    prices_.insert(prices_.end(), table.begin(), table.end());
    work_ += std::ssize(table);
    bool is_convex = true;
    bool has_convex_costs = true;
    for (std::size_t i = 2; i < table.size(); ++i) {
      const Price before = table[i - 1] - table[i - 2];
      const Price after = table[i] - table[i - 1];
      is_convex = is_convex && before <= after;
      has_convex_costs = has_convex_costs && before.cost <= after.cost;
    }
    if (!is_convex && table.size() * most_ <= kMostCells) {
      bent_.push_back({child, first, table.size()});
      return;
    }
    is_rough_ = is_rough_ || !has_convex_costs;
    AddHull(child, first, table.size());
  }

  // The table of all the children together.
  const std::vector<Price>& Sum() {
    const auto gentler = [](const Run& a, const Run& b) {
      return std::pair(a.slope, a.from) < std::pair(b.slope, b.from);
    };
    if (!std::is_sorted(runs_.begin(), runs_.end(), gentler))
      std::sort(runs_.begin(), runs_.end(), gentler);
    sum_.assign(1, {});
    for (std::size_t i = 0; i < runs_.size() && sum_.size() <= most_; ++i) {
      for (std::size_t at = runs_[i].from; at < runs_[i].to && sum_.size() <= most_; ++at)
        sum_.push_back(sum_.back() + (prices_[at + 1] - prices_[at]));
    }
    for (Bent& child : bent_) Convolve(child);
    return sum_;
  }

  // After Sum: each child's part of `steps`, by child.
  [[nodiscard]] std::vector<std::size_t> Split(std::size_t steps, std::size_t children) const {
    std::vector<std::size_t> parts(children);
    for (auto child = bent_.rbegin(); child != bent_.rend(); ++child)
      steps -= parts[child->child] = child->taken[steps];
    for (const Run& run : runs_) {
      const std::size_t taken = std::min(steps, run.to - run.from);
      parts[run.child] += taken;
      steps -= taken;
    }
    return parts;
  }

 private:
  static constexpr std::size_t kMostCells = 1U << 15U;

  // An edge of a table's lower hull, between two places in `prices_`.
  struct Run {
    std::pair<double, double> slope;
    std::size_t child;
    std::size_t from;
    std::size_t to;
  };

  struct Bent {
    std::size_t child;
    std::size_t first;
    std::size_t size;
    std::vector<std::size_t> taken;  // by the steps of the sum that includes it
  };

  void AddHull(std::size_t child, std::size_t first, std::size_t size) {
    const auto edge = [&](std::size_t from, std::size_t to) {
      const Price rise = prices_[to] - prices_[from];
      const auto steps = static_cast<double>(to - from);
      return Run{{static_cast<double>(rise.cost) / steps, static_cast<double>(rise.spread) / steps},
                 child,
                 from,
                 to};
    };
    const std::size_t others = runs_.size();
    for (std::size_t to = first + 1; to < first + size; ++to) {
      Run run = edge(to - 1, to);
      for (; runs_.size() > others && runs_.back().slope >= run.slope; runs_.pop_back())
        run = edge(runs_.back().from, to);
      runs_.push_back(run);
    }
  }

  void Convolve(Bent& child) {
    before_.swap(sum_);
    const std::size_t cells = std::min(most_, before_.size() + child.size - 2) + 1;
    sum_ = before_;
    sum_.resize(cells, {INT64_MAX, 0});
    child.taken.assign(cells, 0);
    for (std::size_t own = 1; own < std::min(child.size, cells); ++own) {
      const Price price = prices_[child.first + own];
      for (std::size_t i = 0; i < std::min(before_.size(), cells - own); ++i) {
        const Price offer = before_[i] + price;
        if (offer >= sum_[i + own]) continue;
        sum_[i + own] = offer;
        child.taken[i + own] = own;
      }
    }
    work_ += static_cast<std::int64_t>(before_.size() * child.size / 2);
  }

  std::size_t most_ = 0;
  std::vector<Price> prices_;  // the tables, end to end
  std::vector<Run> runs_;
  std::vector<Bent> bent_;
  std::vector<Price> sum_;
  std::vector<Price> before_;
  std::int64_t work_ = 0;
  bool is_rough_ = false;
};

}  // namespace gangfit::detail
