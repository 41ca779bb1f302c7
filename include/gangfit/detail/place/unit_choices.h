// Which units move, while a branch-and-bound search decides it.
//
// Both the exact search for a plan of moves and the search for a repair branch here. They differ in
// the question that they put to FindRoom about a set of units: whether its steps have a valid
// order, or whether the gang is met once they have all gone down together.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "gangfit/detail/base/ids.h"

namespace gangfit::detail {

using MoveUnitId = Id<struct MoveUnitTag>;

// Each unit stays, moves, or is still open. Choices must be undone in reverse order.
class UnitChoices {
 public:
  enum class Choice : std::uint8_t { kOpen, kStays, kMoves };

  // A search should branch no deeper than this, to spare the host's stack.
  static constexpr int kDeepest = 600;

  // Each of the units, which are listed by id, has a `cost`.
  template <class Units>
  explicit UnitChoices(const Units& units) : choices_(units.size()) {
    for (const auto& unit : units) costs_.push_back(unit.cost);
  }
  UnitChoices(const UnitChoices&) = delete;
  UnitChoices& operator=(const UnitChoices&) = delete;
  UnitChoices(UnitChoices&&) = delete;
  UnitChoices& operator=(UnitChoices&&) = delete;
  virtual ~UnitChoices() = default;

  [[nodiscard]] Choice ChoiceOf(MoveUnitId unit) const { return choices_[unit]; }
  [[nodiscard]] bool IsOpen(MoveUnitId unit) const {
    return unit.valid() && choices_[unit] == Choice::kOpen;
  }
  // These return the units that move, in the order of their choices, and what they cost together.
  [[nodiscard]] const std::vector<MoveUnitId>& moving() const { return moving_; }
  [[nodiscard]] std::int64_t cost() const { return cost_; }

  [[nodiscard]] std::vector<MoveUnitId> OpenUnits() const {
    std::vector<MoveUnitId> open;
    for (std::size_t i = 0; i < choices_.size(); ++i) {
      if (IsOpen(MoveUnitId(i))) open.emplace_back(i);
    }
    return open;
  }

  // Decides an open unit.
  void Decide(MoveUnitId unit, Choice choice) {
    choices_[unit] = choice;
    if (choice == Choice::kMoves) {
      moving_.push_back(unit);
      cost_ += costs_[unit];
    }
    Follow(unit, choice, 1);
  }

  void Reopen(MoveUnitId unit) {
    const Choice choice = std::exchange(choices_[unit], Choice::kOpen);
    if (choice == Choice::kMoves) {
      moving_.pop_back();
      cost_ -= costs_[unit];
    }
    Follow(unit, choice, -1);
  }

  // Branches on which of these open units is the first to move. For each position in turn, those
  // before it stay; if `may_gain(position)`, that unit moves during `explore(position)`, and if not
  // the branching ends. All are open again afterwards.
  template <class MayGain, class Explore>
  void MoveOneOf(absl::Span<const MoveUnitId> units, const MayGain& may_gain,
                 const Explore& explore) {
    std::size_t tried = 0;
    for (; tried < units.size() && may_gain(tried); ++tried) {
      Decide(units[tried], Choice::kMoves);
      explore(tried);
      Reopen(units[tried]);
      Decide(units[tried], Choice::kStays);
    }
    while (tried > 0) Reopen(units[--tried]);
  }

 private:
  // Is told of each choice, with a step of 1 when it is made and of -1 when it is undone.
  virtual void Follow(MoveUnitId /*unit*/, Choice /*choice*/, int /*step*/) {}

  IdVector<MoveUnitId, Choice> choices_;
  IdVector<MoveUnitId, std::int64_t> costs_;
  std::vector<MoveUnitId> moving_;
  std::int64_t cost_ = 0;
};

}  // namespace gangfit::detail
