// The patterns of a rack: the numbers of pieces that it may have room for together.
//
// They are first read off the rack's capacity measures, which the fit index keeps and repairs, so a
// list costs by its length and not by the rack's nodes. For pods of one shape that is exact.
// Otherwise a pattern can be too large, but none is missing, so a price from them is a lower bound.
// A pattern that fails to pack is struck off, and the lists thus become exact where that matters.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <numeric>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "gangfit/detail/base/work_budget.h"
#include "gangfit/detail/solver/problem/capacity_measures.h"
#include "gangfit/detail/solver/tables/parts.h"
#include "gangfit/detail/solver/tables/piece_table.h"
#include "gangfit/detail/solver/tables/rack_packer.h"

namespace gangfit::detail {

// A capacity measure, with what one piece of each part weighs in it.
struct PieceMeasure {
  [[nodiscard]] std::int64_t Weigh(const Pieces& pieces) const { return WeightOf(pieces, weights); }

  // Returns the largest number that divides the weight of any pieces of the parts.
  [[nodiscard]] std::int64_t Granule(PartSet parts) const {
    std::int64_t granule = 0;
    for (; parts != 0; parts &= parts - 1) granule = std::gcd(granule, weights[FirstPart(parts)]);
    return granule;
  }

  PieceWeights weights{};
  DomainCounts* counts = nullptr;
  const CapacityMeasure* source = nullptr;
};

// The patterns of every rack for one gang. It borrows all that it is given.
class RackPatterns {
 public:
  RackPatterns(const GangParts& gang, const CapacityMeasures& measures, RackPacker& packer,
               WorkBudget& budget)
      : gang_(&gang), packer_(&packer), budget_(&budget) {
    PartSet measured = 0;
    for (const CapacityMeasure& source : measures) {
      PieceMeasure measure{.source = &source};
      PartSet weighed = 0;
      for (std::size_t part = 0; part < gang.parts.size(); ++part) {
        measure.weights[part] = source.WeighLoad(gang.parts[part].load);
        weighed |= (measure.weights[part] > 0 ? 1U : 0U) << part;
      }
      // Each part needs a measure, however many the other parts have.
      if ((measures_.size() < kMostMeasures ? weighed : weighed & ~measured) == 0) continue;
      measured |= weighed;
      measure.counts = &source.counts->Under(gang.topology);
      measures_.push_back(measure);
    }
  }

  // Returns the measure in which the pieces take the largest part of the domain's room.
  // REQUIRES: there are some pieces.
  [[nodiscard]] const PieceMeasure& Scarcest(Domain domain, const Pieces& pieces) const {
    const auto fraction = [&](const PieceMeasure& measure) {
      return static_cast<double>(measure.Weigh(pieces)) /
             static_cast<double>(1 + measure.counts->In(domain));
    };
    return *std::max_element(measures_.begin(), measures_.end(), [&](const auto& a, const auto& b) {
      return fraction(a) < fraction(b);
    });
  }

  // Returns whether no measure rules the pieces out of a domain of any tier.
  [[nodiscard]] bool HasRoomFor(Domain domain, const Pieces& pieces) const {
    return std::all_of(measures_.begin(), measures_.end(), [&](const PieceMeasure& measure) {
      return measure.Weigh(pieces) <= measure.counts->In(domain);
    });
  }

  // Returns the most pieces of one part, up to `most`, that the measures and spreads allow in a
  // domain of any tier.
  [[nodiscard]] std::int64_t Ceiling(Domain domain, std::size_t part, std::int64_t most) const {
    const absl::Span<const AnchoredCopy> anchored = gang_->AnchoredIn(domain);
    for (const PieceMeasure& measure : measures_) {
      const std::int64_t weight = measure.weights[part];
      if (weight == 0) continue;
      const std::int64_t room = RoomOf(measure, domain, anchored);
      if (room < weight) return 0;
      if (room < most * weight) most = weight == 1 ? room : room / weight;
    }
    const DomainTree& tree = *gang_->tree;
    for (const SpreadLimit& limit : gang_->limits) {
      if (limit.weights[part] > 0 && tree.TierOf(domain) >= limit.tier)
        most = std::min(most, limit.RoomIn(tree, domain) / limit.weights[part]);
    }
    const Domain scope = gang_->parts[part].scope;
    return scope == Domain::Root() || tree.Contains(scope, domain) || tree.Contains(domain, scope)
               ? most
               : 0;
  }

  // Returns the rack's one pattern for one part alone, up to `most` pieces.
  std::int64_t Most(Domain rack, std::size_t part, std::int64_t most) {
    most = Ceiling(rack, part, most);
    if (most == 0 || (facts_.empty() && !tests_every_rack_)) return most;
    if (tests_every_rack_) Test(rack, PiecesOfOnePart(part, most));
    return MostNotStruck(FactsOf(rack), {}, part, most);
  }

  // Returns whether some pattern of the rack has all the pieces.
  bool Has(const Portion& portion) {
    const auto& [rack, pieces] = portion;
    for (PartSet rest = PartsIn(pieces); rest != 0; rest &= rest - 1) {
      const std::size_t part = FirstPart(rest);
      if (Ceiling(rack, part, pieces[part]) < pieces[part]) return false;
    }
    if (MostWithin(BindingBounds(rack, pieces), pieces, 0, 0) < 0 ||
        MostNotStruck(FactsOf(rack), pieces, 0, pieces[0]) < pieces[0])
      return false;
    return !tests_every_rack_ || Packs(rack, facts_[rack], pieces);
  }

  // Appends the rack's patterns, up to `wanted`, with no price. It leaves out those that another
  // has all the pieces of, unless `keeps_subsets` and they are of fewer parts.
  void List(Domain rack, const Pieces& wanted, bool keeps_subsets, PieceOptions& patterns) {
    if (tests_every_rack_) Test(rack, wanted);
    ListUntested(rack, wanted, keeps_subsets, patterns);
  }

  // Strikes off a pattern that did not pack, and with it every larger one.
  void Strike(const Portion& portion) { facts_[portion.domain].struck.push_back(portion.pieces); }

  // Packs each of the rack's patterns up to `wanted` on trial, until all that are left fit.
  // REQUIRES: nothing is packed in the rack.
  void Test(Domain rack, const Pieces& wanted) {
    Facts& facts = facts_[rack];
    if (Covers(facts.tested_for, wanted)) return;
    PieceOptions patterns;
    for (bool has_struck = true; has_struck && !budget_->IsExhausted();) {
      patterns.clear();
      ListUntested(rack, wanted, false, patterns);
      has_struck = false;
      for (const PieceOption& pattern : patterns) {
        if (budget_->IsExhausted() || Packs(rack, facts, pattern.pieces)) continue;
        facts.struck.push_back(pattern.pieces);
        has_struck = true;
      }
    }
    facts.tested_for = wanted;
  }

  // From now on, tests each rack before it gives its patterns.
  void TestEveryRack() { tests_every_rack_ = true; }

 private:
  static constexpr std::size_t kMostMeasures = 32;

  // What packing has shown of one rack.
  struct Facts {
    std::vector<Pieces> struck;
    std::vector<Pieces> packed;
    Pieces tested_for{};
  };

  // The weights of a rack's pieces may add up to at most `room`.
  struct Bound {
    PieceWeights weights{};
    std::int64_t room = 0;
  };

  static std::int64_t RoomOf(const PieceMeasure& measure, Domain domain,
                             absl::Span<const AnchoredCopy> anchored) {
    std::int64_t room = measure.counts->In(domain);
    for (const AnchoredCopy& copy : anchored) room -= measure.source->WeighLoad(copy.load);
    return room;
  }

  [[nodiscard]] const Facts* FactsOf(Domain rack) const {
    const auto found = facts_.find(rack);
    return found == facts_.end() ? nullptr : &found->second;
  }

  // Returns the most pieces of the part, up to `most`, that are not struck off beside `others`. It
  // is -1 if those alone are.
  static std::int64_t MostNotStruck(const Facts* facts, Pieces others, std::size_t part,
                                    std::int64_t most) {
    if (facts == nullptr) return most;
    others[part] = INT32_MAX;
    for (const Pieces& struck : facts->struck) {
      if (Covers(others, struck)) most = std::min<std::int64_t>(most, struck[part] - 1);
    }
    return most;
  }

  bool Packs(Domain rack, Facts& facts, const Pieces& pieces) {
    budget_->Charge(facts.packed.size() / 4);
    if (std::any_of(facts.packed.begin(), facts.packed.end(),
                    [&](const Pieces& packed) { return Covers(packed, pieces); }))
      return true;
    const std::size_t start = packer_->packed().size();
    if (!packer_->Pack(rack, gang_->LoadOf({rack, pieces}))) return false;
    packer_->UndoTo(start);
    facts.packed.push_back(pieces);
    return true;
  }

  // Returns the measures and spreads that do not allow all of `most` together.
  [[nodiscard]] absl::InlinedVector<Bound, 4> BindingBounds(Domain rack, const Pieces& most) const {
    absl::InlinedVector<Bound, 4> bounds;
    const absl::Span<const AnchoredCopy> anchored = gang_->AnchoredIn(rack);
    for (const PieceMeasure& measure : measures_) {
      const std::int64_t room = RoomOf(measure, rack, anchored);
      if (measure.Weigh(most) > room) bounds.push_back({measure.weights, room});
    }
    for (const SpreadLimit& limit : gang_->limits)
      bounds.push_back({limit.weights, limit.RoomIn(*gang_->tree, rack)});
    return bounds;
  }

  // For each number of pieces of the other parts, it finds the most of the part that has the most.
  void ListUntested(Domain rack, const Pieces& wanted, bool keeps_subsets, PieceOptions& patterns) {
    Pieces most{};
    for (PartSet rest = PartsIn(wanted); rest != 0; rest &= rest - 1) {
      const std::size_t part = FirstPart(rest);
      most[part] = static_cast<std::int32_t>(Ceiling(rack, part, wanted[part]));
    }
    const auto last =
        static_cast<std::size_t>(std::max_element(most.begin(), most.end()) - most.begin());
    budget_->Charge(2);
    if (most[last] == 0) return;
    const absl::InlinedVector<Bound, 4> bounds = BindingBounds(rack, most);
    const Facts* const facts = FactsOf(rack);
    const std::int64_t most_of_last = std::exchange(most[last], 0);

    // The cells are visited from the most pieces down, so those with one more are known.
    const auto cells = static_cast<std::size_t>(PieceTable::CellsFor(most));
    budget_->Charge(cells * (2 + (facts != nullptr ? facts->struck.size() / 4 : 0)));
    beside_.resize(cells);
    Pieces at = most;
    for (std::size_t cell = cells; cell-- > 0; StepBack(at, most)) {
      const std::int64_t count = beside_[cell] =
          MostNotStruck(facts, at, last, MostWithin(bounds, at, last, most_of_last));
      if (count < 0 || (count == 0 && cell == 0)) continue;
      if (keeps_subsets && count > 0 && cell > 0) patterns.push_back({at});
      bool is_dominated = false;
      for (std::size_t part = 0, step = 1; step < cells;
           step *= static_cast<std::size_t>(most[part++]) + 1) {
        if (at[part] < most[part] && beside_[cell + step] == count)
          is_dominated = is_dominated || !keeps_subsets || at[part] > 0;
      }
      if (is_dominated) continue;
      patterns.push_back({at});
      patterns.back().pieces[last] = static_cast<std::int32_t>(count);
    }
  }

  // Returns the most pieces of the part, up to `most`, that the bounds allow beside `others`. It is
  // -1 if they do not allow those alone.
  static std::int64_t MostWithin(absl::Span<const Bound> bounds, const Pieces& others,
                                 std::size_t part, std::int64_t most) {
    for (const Bound& bound : bounds) {
      const std::int64_t room = bound.room - WeightOf(others, bound.weights);
      if (room < 0) return -1;
      if (room < most * bound.weights[part]) most = room / bound.weights[part];
    }
    return most;
  }

  static void StepBack(Pieces& at, const Pieces& most) {
    for (std::size_t part = 0; part < kMostParts && at[part]-- == 0; ++part) at[part] = most[part];
  }

  const GangParts* gang_;
  RackPacker* packer_;
  WorkBudget* budget_;
  absl::InlinedVector<PieceMeasure, 2> measures_;
  std::map<Domain, Facts> facts_;
  bool tests_every_rack_ = false;
  std::vector<std::int64_t> beside_;  // the scratch space of one list
};

}  // namespace gangfit::detail
