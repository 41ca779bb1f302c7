// Places a gang's parts at the lowest cost, with as small a table as will prove it.
//
// A table grows as the product of its parts' counts, and its patterns may promise too much. So it
// starts from a relaxation and tightens it only where that shows to be wrong:
//
//   1. Choose racks for the parts in the table. At first these are the part that asks most of the
//      cluster, and those with rules of their own. The cost is a lower bound for the whole gang.
//   2. Pack the racks. If a pattern does not fit, strike it off and start again.
//   3. Add the other parts where they cost nothing. If one finds no room, put it into the table and
//      start again. If the table would be too large, add it wherever it fits.
//
// A pass that gets through step 3 at no cost has met its own bound. If the full size does not fit,
// an elastic gang reads the cells with the most pods from a table of all its parts.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "gangfit/detail/base/room.h"
#include "gangfit/detail/base/work_budget.h"
#include "gangfit/detail/solver/problem/capacity_measures.h"
#include "gangfit/detail/solver/tables/domain_chooser.h"
#include "gangfit/detail/solver/tables/domain_options.h"
#include "gangfit/detail/solver/tables/gang_packer.h"
#include "gangfit/detail/solver/tables/node_packer.h"
#include "gangfit/detail/solver/tables/parts.h"

namespace gangfit::detail {

// What was found and proved for the parts.
struct PlacedParts {
  std::optional<Solution> solution;
  bool has_every_part = true;  // if not, the solution is valid only once the rest is added
  bool is_cheapest = false;    // by the parts' own preferences, among solutions of its size
  bool is_full_size_ruled_out = false;
  bool is_any_size_ruled_out = false;
  bool has_most_pods = false;
  Cost floor;  // if not empty, no solution of the full size costs less
};

// One run of the method above. It leaves the room as it found it.
class PartPlacer {
 public:
  static PlacedParts Place(const Problem& problem, const CapacityMeasures& measures,
                           const GangParts& gang, Room& room, WorkBudget& budget) {
    PartPlacer placer(problem, measures, gang, room, budget);
    if (placer.AnchoredCopiesFit()) placer.Run();
    return std::move(placer.result_);
  }

 private:
  static constexpr std::int64_t kMostCells = 1 << 17;
  static constexpr std::int64_t kMostCellsForTies = 1 << 12;  // if only a tie is to be gained
  static constexpr int kFailuresBeforeTestingAll = 3;
  static constexpr int kMostFailures = 12;

  PartPlacer(const Problem& problem, const CapacityMeasures& measures, const GangParts& gang,
             Room& room, WorkBudget& budget)
      : problem_(&problem),
        measures_(&measures),
        gang_(&gang),
        budget_(&budget),
        packer_(problem, measures, gang.topology, room, budget),
        patterns_(gang, measures, packer_, budget),
        options_(gang, patterns_, budget),
        all_(gang.All()) {}

  // Returns whether nothing has happened that voids a proof.
  bool IsExact() { return !packer_.gave_up() && !budget_->IsExhausted(); }

  [[nodiscard]] bool IsElastic() const {
    return std::any_of(gang_->parts.begin(), gang_->parts.end(),
                       [](const GangPart& part) { return part.minimum < part.count; });
  }

  void RuleOutFullSize() {
    result_.is_full_size_ruled_out = IsExact();
    result_.is_any_size_ruled_out = IsExact() && gang_->has_simple_minimums && !IsElastic();
  }

  bool AnchoredCopiesFit() {
    if (gang_->anchored.empty() ||
        GangPacker(*gang_, patterns_, packer_, *budget_).Pack({}).empty())
      return true;
    RuleOutFullSize();
    return false;
  }

  // Puts a part into the table, unless that would then have more than `cells`.
  bool AddToTable(std::size_t part, std::int64_t cells) {
    Pieces more = table_;
    more[part] = all_[part];
    if (PartsIn(table_) != 0 && PieceTable::CellsFor(more) > cells) return false;
    table_ = more;
    return true;
  }

  // Starts the table. A part with hard rules of its own can only be placed through it.
  void StartTable() {
    PartSet ruled = 0;
    for (const Enclosure& enclosure : gang_->enclosures) ruled |= PartsIn(enclosure.per_copy);
    for (const SpreadLimit& limit : gang_->limits) ruled |= PartsIn(limit.weights);
    for (const Preference& each : gang_->preferences)
      preferring_ |= each.is_of_whole_gang ? 0 : each.parts;
    for (std::size_t part = 0; part < gang_->parts.size(); ++part) {
      if (all_[part] == 0 || (part > 0 && !Has(ruled | preferring_, part))) continue;
      if (!AddToTable(part, kMostCells) && Has(ruled, part)) LeaveOut(part);
    }
  }

  // Leaves a part to the search, with the later parts that keep a spread only through it.
  void LeaveOut(std::size_t part) {
    all_[part] = 0;
    result_.has_every_part = false;
    for (const SpreadLimit& limit : gang_->limits) {
      if (limit.weights[part] == 0) continue;
      for (PartSet rest = limit.followers; rest != 0; rest &= rest - 1) LeaveOut(FirstPart(rest));
    }
  }

  void Run() {
    StartTable();
    std::optional<Portions> packed;  // the last racks that were found to fit
    Pieces packed_table{};
    for (int failures = 0; failures < kMostFailures;) {
      const std::optional<Portions> racks = ChooseRacks();
      if (!racks) break;
      if (gang_->parts.size() == 1 && problem_->shapes.size() == 1 && gang_->anchored.empty()) {
        Keep(PackOneShape(*racks), true);
        return;
      }
      const Portions failed = PackAndComplete(*racks, /*may_grow_table=*/true);
      if (result_.solution || is_stuck_) return;
      if (failed.empty()) {
        packed = racks;
        packed_table = chosen_table_;
        continue;
      }
      for (const Portion& portion : failed) patterns_.Strike(portion);
      for (const Portion& portion : failed) {
        if (!packer_.gave_up() && gang_->required < gang_->rack_tier)
          patterns_.Test(portion.domain, table_);
      }
      if (++failures == kFailuresBeforeTestingAll) patterns_.TestEveryRack();
    }
    if (!packed || result_.is_full_size_ruled_out) return;
    // The larger table was too much work, so the last smaller one gives a plan with no proof.
    table_ = packed_table;
    PackAndComplete(*packed, /*may_grow_table=*/false);
  }

  // Returns the cheapest racks for the parts in the table, at the largest size that seems to fit.
  std::optional<Portions> ChooseRacks() {
    chosen_table_ = table_;
    if (gang_->parts.empty()) return Portions();
    if (!is_below_full_size_) {
      options_.set_waiting(Without(gang_->All(), table_));
      std::optional<Portions> racks = DomainChooser::Choose(options_, table_, *budget_);
      if (racks && IsExact()) floor_racks_ = racks;
      if (racks && !result_.has_every_part) NoteFloor();
      if (racks) return racks;
      RuleOutFullSize();
      is_below_full_size_ = result_.is_full_size_ruled_out && IsElastic() &&
                            gang_->has_simple_minimums && gang_->has_every_unit &&
                            result_.has_every_part &&
                            (gang_->parts.size() == 1 || PieceTable::CellsFor(all_) <= kMostCells);
      if (!is_below_full_size_) return std::nullopt;
      table_ = all_;
      options_.set_waiting({});
    }
    const std::set<Pieces> sizes = LargestSizes();
    result_.is_any_size_ruled_out = sizes.empty() && IsExact();
    std::optional<Portions> best;
    for (const Pieces& size : sizes) {
      std::optional<Portions> racks =
          PartsIn(size) == 0 ? Portions() : DomainChooser::Choose(options_, size, *budget_);
      if (racks && (!best || CostOfRacks(*racks) < CostOfRacks(*best))) best = std::move(racks);
    }
    return best;
  }

  // Returns the numbers of pieces with the most pods that meet the minimums and that some domain of
  // the required tier can take.
  std::set<Pieces> LargestSizes() {
    std::set<Pieces> sizes;
    Pieces minimums{};
    for (std::size_t part = 0; part < gang_->parts.size(); ++part)
      minimums[part] = gang_->parts[part].minimum;
    std::int64_t most = 0;
    if (PartsIn(minimums) == 0) sizes.insert(minimums);
    PieceOptions options;
    const auto may_match = [&](Domain domain) {
      budget_->Charge(1);
      Pieces ceiling{};
      for (std::size_t part = 0; part < gang_->parts.size(); ++part)
        ceiling[part] = static_cast<std::int32_t>(patterns_.Ceiling(domain, part, all_[part]));
      return Covers(ceiling, minimums) &&
             gang_->PodsOf(ceiling) >= most + (gang_->parts.size() == 1 ? 1 : 0);
    };
    const Domain scope = gang_->around_members.valid()
                             ? gang_->tree->Ancestor(gang_->around_members, gang_->required)
                             : Domain::Root();
    gang_->tree->ForEach(scope, gang_->required, may_match, [&](Domain domain) {
      options.clear();
      options_.List(domain, all_, Pricing::kNone, options);
      for (const PieceOption& option : options) {
        const std::int64_t pods = gang_->PodsOf(option.pieces);
        if (pods < most || !Covers(option.pieces, minimums)) continue;
        if (pods > std::exchange(most, pods)) sizes.clear();
        sizes.insert(option.pieces);
      }
      return !budget_->IsExhausted();
    });
    return sizes;
  }

  // Returns what the racks cost by the parts' preferences.
  [[nodiscard]] Cost CostOfRacks(const Portions& racks) const {
    Cost cost(problem_->levels);
    const DomainTree& tree = *gang_->tree;
    for (const Preference& preference : gang_->preferences) {
      for (Tier tier = 1; tier <= preference.preferred; ++tier) {
        std::int64_t domains =
            std::count_if(preference.used.begin(), preference.used.end(),
                          [&](Domain used) { return tree.TierOf(used) == tier; });
        Domain last;
        for (const Portion& portion : racks) {
          if ((PartsIn(portion.pieces) & preference.parts) == 0) continue;
          const Domain domain = tree.Ancestor(portion.domain, tier);
          if (std::exchange(last, domain) != domain && !preference.HasMemberIn(domain)) ++domains;
        }
        cost[tier - 1] += std::max<std::int64_t>(0, domains - 1);
      }
    }
    return cost;
  }

  void NoteFloor() {
    if (floor_racks_ && options_.prices().is_exact()) result_.floor = CostOfRacks(*floor_racks_);
  }

  // Packs the pieces of a gang that has just one part and one shape. They always fit.
  Solution PackOneShape(const Portions& racks) {
    std::vector<ShapeOnNode> packed;
    std::int64_t pieces = 0;
    for (const Portion& portion : racks) pieces += portion.pieces[0];
    packed.reserve(static_cast<std::size_t>(gang_->PodsOf(PiecesOfOnePart(0, pieces))));
    NodePacker packer(0, measures_->OfShape(0).Under(gang_->topology), *budget_);
    for (const Portion& portion : racks)
      packer.Pack(portion.domain, gang_->PodsOf(portion.pieces), packed);
    LeafDealer dealer(*problem_, *gang_, std::move(packed));
    dealer.Deal(PiecesOfOnePart(0, pieces));
    return std::move(dealer).Finish();
  }

  // Does steps 2 and 3, and returns the portions that did not pack.
  Portions PackAndComplete(const Portions& racks, bool may_grow_table) {
    GangPacker whole(*gang_, patterns_, packer_, *budget_);
    if (Portions failed = whole.Pack(racks); !failed.empty()) return failed;

    // Up to these tiers, a rack near the others adds no domain at all, or none that costs.
    Tier unnoticed = gang_->required;
    Tier costless = gang_->required;
    for (const Preference& each : gang_->preferences) {
      if (!each.is_of_whole_gang) continue;
      costless = std::max(costless, each.preferred);
      unnoticed = std::max({unnoticed, costless, each.tie_break});
    }
    bool is_free = may_grow_table;
    for (std::size_t part = 0; part < gang_->parts.size(); ++part) {
      if (table_[part] > 0 || all_[part] == 0) continue;
      is_free = is_free && !Has(preferring_, part);
      std::int64_t left = whole.Add(part, all_[part], unnoticed);
      if (left > 0 && unnoticed > costless) {
        if (may_grow_table && AddToTable(part, kMostCellsForTies)) return {};
        left = whole.Add(part, left, costless);
      }
      if (left == 0) continue;
      if (may_grow_table && AddToTable(part, kMostCells)) return {};
      is_free = false;
      if (costless > gang_->required && whole.Add(part, left, gang_->required) == 0) continue;
      NoteFloor();
      is_stuck_ = true;
      return {};
    }
    Keep(whole.ToSolution(*problem_), is_free);
    return {};
  }

  // Makes the solution the result. `is_free` says that it costs no more than the table's racks.
  void Keep(Solution solution, bool is_free) {
    result_.solution = std::move(solution);
    result_.has_most_pods = !is_below_full_size_ || IsExact();
    result_.is_cheapest = is_free && IsExact() && options_.prices().is_exact();
    if (!is_below_full_size_ &&
        (!result_.is_cheapest || !gang_->has_every_unit || !gang_->has_every_preference))
      NoteFloor();
  }

  const Problem* problem_;
  const CapacityMeasures* measures_;
  const GangParts* gang_;
  WorkBudget* budget_;
  RackPacker packer_;
  RackPatterns patterns_;
  DomainOptions options_;

  Pieces all_;                       // the pieces that are to be placed
  Pieces table_{};                   // those of them that are in the table
  Pieces chosen_table_{};            // the same, as of the last choice of racks
  PartSet preferring_ = 0;           // the parts under a preference that is not the whole gang's
  bool is_below_full_size_ = false;  // whether the gang gets less than its full size
  bool is_stuck_ = false;            // whether a part that cannot join the table has found no room
  std::optional<Portions> floor_racks_;  // the last racks whose cost is proved to be a lower bound
  PlacedParts result_;
};

}  // namespace gangfit::detail
