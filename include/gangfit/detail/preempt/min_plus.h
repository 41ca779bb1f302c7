// Min-plus convolution: the cheapest way to divide granules among children.
//
// Child c has a table P_c of its price for no granule, one, two and so on. The sum S has, for each
// n, the least P_1[n_1] + ... + P_k[n_k] with n_1 + ... + n_k = n.
//
// Convex tables are merged by their slopes, which is exact and takes one sort. Each other table is
// then convolved with the sum so far, at a cost of the product of their lengths. If that product is
// too large, the table is merged along its lower convex hull instead. The sum is then still the
// price of a real division, but perhaps not the least.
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

// The eviction cost of some granules, and then a penalty for the domains that they use.
struct Price {
  std::int64_t cost = 0;
  std::int64_t spread = 0;  // only breaks ties

  // NOLINTNEXTLINE(modernize-use-nullptr): it takes the 0 of a comparison for a pointer
  auto operator<=>(const Price&) const = default;
  Price operator+(const Price& other) const { return {cost + other.cost, spread + other.spread}; }
  Price operator-(const Price& other) const { return {cost - other.cost, spread - other.spread}; }
};

// Computes one sum after another, and reuses its memory.
class MinPlus {
 public:
  // Returns whether the cost in any sum so far may be above the least.
  [[nodiscard]] bool is_rough() const { return is_rough_; }
  std::int64_t TakeWork() { return std::exchange(work_, 0) / 4; }

  // Begins a new sum of no children, for up to `most_granules`.
  void Reset(std::size_t most_granules) {
    most_ = most_granules;
    prices_.clear();
    edges_.clear();
    non_convex_.clear();
  }

  // Adds a child, whose table is copied.
  // REQUIRES: the table starts with the price of no granule, which is zero.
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
      non_convex_.push_back({child, first, table.size()});
      return;
    }
    is_rough_ = is_rough_ || !has_convex_costs;
    AddHull(child, first, table.size());
  }

  // Returns the table of all the children together. It is valid until the next call.
  const std::vector<Price>& Sum() {
    const auto gentler = [](const HullEdge& a, const HullEdge& b) {
      return std::pair(a.slope, a.from) < std::pair(b.slope, b.from);
    };
    if (!std::is_sorted(edges_.begin(), edges_.end(), gentler))
      std::sort(edges_.begin(), edges_.end(), gentler);
    sum_.assign(1, {});
    for (std::size_t i = 0; i < edges_.size() && sum_.size() <= most_; ++i) {
      for (std::size_t at = edges_[i].from; at < edges_[i].to && sum_.size() <= most_; ++at)
        sum_.push_back(sum_.back() + (prices_[at + 1] - prices_[at]));
    }
    for (NonConvex& child : non_convex_) Convolve(child);
    return sum_;
  }

  // Returns each child's part of `granules` in the cheapest division.
  // REQUIRES: Sum has been called since the last change, and has an entry for `granules`.
  [[nodiscard]] std::vector<std::size_t> Split(std::size_t granules, std::size_t children) const {
    std::vector<std::size_t> parts(children);
    for (auto child = non_convex_.rbegin(); child != non_convex_.rend(); ++child)
      granules -= parts[child->child] = child->taken[granules];
    for (const HullEdge& segment : edges_) {
      const std::size_t taken = std::min(granules, segment.to - segment.from);
      parts[segment.child] += taken;
      granules -= taken;
    }
    return parts;
  }

 private:
  static constexpr std::size_t kMostCells = 1U << 18U;

  // An edge of a table's lower hull, between two positions in `prices_`.
  struct HullEdge {
    std::pair<double, double> slope;
    std::size_t child;
    std::size_t from;
    std::size_t to;
  };

  // A table that is not convex, as a range of `prices_`.
  struct NonConvex {
    std::size_t child;
    std::size_t first;
    std::size_t size;
    std::vector<std::size_t> taken;  // its own granules, by those of the sum that includes it
  };

  void AddHull(std::size_t child, std::size_t first, std::size_t size) {
    const auto edge = [&](std::size_t from, std::size_t to) {
      const Price rise = prices_[to] - prices_[from];
      const auto granules = static_cast<double>(to - from);
      return HullEdge{
          {static_cast<double>(rise.cost) / granules, static_cast<double>(rise.spread) / granules},
          child,
          from,
          to};
    };
    const std::size_t others = edges_.size();
    for (std::size_t to = first + 1; to < first + size; ++to) {
      HullEdge segment = edge(to - 1, to);
      for (; edges_.size() > others && edges_.back().slope >= segment.slope; edges_.pop_back())
        segment = edge(edges_.back().from, to);
      edges_.push_back(segment);
    }
  }

  void Convolve(NonConvex& child) {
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
  std::vector<HullEdge> edges_;
  std::vector<NonConvex> non_convex_;
  std::vector<Price> sum_;
  std::vector<Price> before_;
  std::int64_t work_ = 0;
  bool is_rough_ = false;
};

}  // namespace gangfit::detail
