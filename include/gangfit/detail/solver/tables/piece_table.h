// The table of the recurrence: the lowest price at which some domains take so many pieces.
//
// It has a cell for each number of pieces of each part, up to the most that are wanted. A domain
// offers options, of which at most one is taken, so adding it is a step of a multiple-choice
// knapsack. A cell stands for "at least these pieces", so prices rise along each part, and the
// cells that have a price are the start of each row.
//
// Adding a domain takes one pass over those cells for each option. The largest part runs along the
// rows, where the compiler works on two cells at a time.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/functional/function_ref.h"
#include "absl/types/span.h"
#include "gangfit/detail/base/work_budget.h"
#include "gangfit/detail/solver/tables/domain_prices.h"
#include "gangfit/detail/solver/tables/parts.h"

namespace gangfit::detail {

// Pieces that a domain can take, and the price of the domains at and under it that they would use.
// It can take any fewer for no more.
struct PieceOption {
  Pieces pieces{};
  double price = 0;
};

using PieceOptions = std::vector<PieceOption>;

// The prices of the domains that have been added so far, by the pieces that they take.
class PieceTable {
 public:
  // Returns the size of the table for these pieces, or some number above 2^32 if it is that large.
  static std::int64_t CellsFor(const Pieces& most) {
    std::int64_t cells = 1;
    for (const std::int32_t count : most)
      cells = std::min(cells * (count + 1), std::int64_t{1} << 33U);
    return cells;
  }

  // Starts with no domain, so only the cell of no pieces has a price.
  explicit PieceTable(const Pieces& most)
      : most_(most),
        along_(static_cast<std::size_t>(std::max_element(most.begin(), most.end()) - most.begin())),
        width_(static_cast<std::size_t>(most[along_]) + 1) {
    std::size_t rows = 1;
    for (std::size_t part = 0; part < kMostParts; ++part) {
      if (part == along_ || most[part] == 0) continue;
      across_.push_back({part, rows});
      rows *= static_cast<std::size_t>(most[part]) + 1;
    }
    cells_.assign(rows * width_, kNoRoom);
    lengths_.resize(rows);
    cells_[0] = 0;
    lengths_[0] = 1;
  }

  // Returns the price of `pieces`, less those that `without` has.
  [[nodiscard]] double PriceOf(const Pieces& pieces, const Pieces& without = {}) const {
    return cells_[RowOf(pieces, without) * width_ + Less(pieces, without, along_)];
  }

  // Returns the option with which one more domain would bring the price of `pieces` lowest, at that
  // price. If none would lower it, returns no pieces at the present price.
  [[nodiscard]] PieceOption CheapestWith(absl::Span<const PieceOption> options,
                                         const Pieces& pieces) const {
    PieceOption best{.price = PriceOf(pieces)};
    for (const PieceOption& option : options) {
      const double price = PriceOf(pieces, option.pieces) + option.price;
      if (price < best.price) best = {option.pieces, price};
    }
    return best;
  }

  // Adds a domain. A row draws only on itself and earlier ones, so the last is done first.
  void Add(absl::Span<const PieceOption> options, WorkBudget& budget) {
    std::size_t steps = 0;
    Pieces at = most_;
    absl::InlinedVector<double, 256> old;
    for (std::size_t row = lengths_.size(); row-- > 0; StepBack(at)) {
      double* const target = &cells_[row * width_];
      old.assign(target, target + lengths_[row]);
      for (const PieceOption& option : options) {
        const std::size_t from = RowOf(at, option.pieces);
        const absl::Span<const double> source =
            from == row ? absl::MakeConstSpan(old)
                        : absl::MakeConstSpan(&cells_[from * width_], lengths_[from]);
        if (source.empty()) continue;
        const std::size_t shift =
            std::min(static_cast<std::size_t>(option.pieces[along_]), width_ - 1);
        const std::size_t count = std::min(source.size(), width_ - shift);
        const double alone = source[0] + option.price;
        for (std::size_t i = shift; i > 0 && target[i - 1] > alone; --i) target[i - 1] = alone;
        Lower(target + shift, source.data(), count, option.price);
        lengths_[row] = std::max(lengths_[row], shift + count);
        steps += count;
      }
      steps += kStepsForAnOption * options.size() + old.size();
    }
    budget.Charge(steps / kStepsForAUnit + 1);
  }

  // Appends the cells that are cheaper than every cell with more pieces, once `surcharge` is added
  // to each. That is infinite for pieces that are not allowed, and never below `least_surcharge`.
  void TakeUndominated(absl::FunctionRef<double(const Pieces&)> surcharge, double least_surcharge,
                       PieceOptions& options, WorkBudget& budget) && {
    Pieces at = most_;
    for (std::size_t row = lengths_.size(); row-- > 0; StepBack(at)) {
      double above = kNoRoom;  // the cheapest with more pieces, which each cell is then set to
      for (std::size_t i = lengths_[row]; i-- > 0 && row + i > 0;) {
        for (const Axis& axis : across_) {
          if (at[axis.part] < most_[axis.part])
            above = std::min(above, cells_[(row + axis.rows) * width_ + i]);
        }
        double& cell = cells_[row * width_ + i];
        if (cell + least_surcharge < above) {
          at[along_] = static_cast<std::int32_t>(i);
          const double price = cell + surcharge(at);
          if (price < above) options.push_back({at, price});
          above = std::min(above, price);
        }
        cell = above;
      }
    }
    budget.Charge(cells_.size() / 8 + 1);
  }

 private:
  static constexpr std::size_t kStepsForAnOption = 8;
  static constexpr std::size_t kStepsForAUnit = 32;

  // A part that does not run along the rows, and how many rows apart its counts are.
  struct Axis {
    std::size_t part = 0;
    std::size_t rows = 0;
  };

  static std::size_t Less(const Pieces& pieces, const Pieces& without, std::size_t part) {
    return static_cast<std::size_t>(std::max(0, pieces[part] - without[part]));
  }

  [[nodiscard]] std::size_t RowOf(const Pieces& pieces, const Pieces& without) const {
    std::size_t row = 0;
    for (const Axis& axis : across_) row += axis.rows * Less(pieces, without, axis.part);
    return row;
  }

  // Moves to the pieces of the row before.
  void StepBack(Pieces& at) const {
    for (const Axis& axis : across_) {
      if (at[axis.part]-- > 0) return;
      at[axis.part] = most_[axis.part];
    }
  }

  // Lowers each cell of `target` to that of `source` plus `price`. Written in blocks, it becomes
  // vector instructions without any CPU flag.
  static void Lower(double* __restrict target, const double* __restrict source, std::size_t count,
                    double price) {
    constexpr std::size_t kBlock = 4;
    const auto lower = [&](std::size_t i) {
      const double offer = source[i] + price;
      target[i] = offer < target[i] ? offer : target[i];
    };
    std::size_t i = 0;
    for (; i + kBlock <= count; i += kBlock) {
      lower(i);
      lower(i + 1);
      lower(i + 2);
      lower(i + 3);
    }
    for (; i < count; ++i) lower(i);
  }

  Pieces most_;
  std::size_t along_;  // the part that runs along the rows
  std::size_t width_;
  absl::InlinedVector<Axis, 3> across_;
  std::vector<double> cells_;
  std::vector<std::size_t> lengths_;  // how many cells of each row have a price
};

}  // namespace gangfit::detail
