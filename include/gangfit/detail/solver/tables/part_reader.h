// Reads the GangParts of a problem, by one walk over its units.
//
// The walk carries down the rules of the units above. It stops at a copy that must lie in one rack,
// which is a piece, or at a leaf, whose pods are pieces. Pieces with the same pods under the same
// rules join one part. The time is linear in the units and the members.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "gangfit/detail/base/sort.h"
#include "gangfit/detail/solver/problem/capacity_measures.h"
#include "gangfit/detail/solver/problem/problem.h"
#include "gangfit/detail/solver/tables/member_domains.h"
#include "gangfit/detail/solver/tables/parts.h"
#include "gangfit/detail/solver/tables/role_rules.h"

namespace gangfit::detail {

// Builds one GangParts.
class PartReader {
 public:
  // Returns nothing if the recurrence has nothing to offer the gang.
  static std::optional<GangParts> Read(const Problem& problem, const CapacityMeasures& measures,
                                       const Reading& reading) {
    PartReader reader(problem, measures, reading);
    if (!reader.IsWanted(kRootUnit)) return std::nullopt;
    reader.ReadUnit(kRootUnit, {});
    const GangParts& gang = reader.gang_;
    const bool has_one_kind_of_pod = reader.found_.size() == 1 && problem.shapes.size() == 1;
    if ((reader.found_.empty() && gang.anchored.empty()) || reader.has_too_many_ ||
        (gang.rack_tier == 0 && !has_one_kind_of_pod))
      return std::nullopt;
    reader.Finish();
    return std::move(reader.gang_);
  }

 private:
  // The rules of each kind are told apart by the bits of one word.
  static constexpr std::size_t kMostRules = 64;
  using RuleSet = std::uint64_t;

  // The rules that the units above impose on a piece.
  struct Rules {
    Domain scope = Domain::Root();
    RuleSet enclosures = 0;
    RuleSet limits = 0;
    RuleSet preferences = 0;
    UnitId elastic;  // the unit that may give up some of these pieces
    bool operator==(const Rules&) const = default;
  };

  struct Context {
    Rules rules;
    Tier confined = 0;
    bool is_needed_once = true;  // whether every solution has the unit, and no twin of it
    bool is_optional = false;    // whether the unit is one of the copies that may be given up
    bool is_tie_broken = false;  // whether a unit above minds every tier down to the racks
    std::int32_t fewest = 1;     // of the elastic unit's pieces, it needs `fewest` in each `most`
    std::int32_t most = 1;
  };

  struct FoundPart {
    GangPart part;
    Rules rules;
    std::int32_t fewest = 1;
    std::int32_t most = 1;
    double share_of_cluster = 0;
  };

  // Copies that are alike in role and rules, as a future Enclosure.
  struct FoundEnclosure {
    RoleId role;
    Rules rules;
    UnitId touched;  // the one copy, if it has members and so is like no other
    Tier tier = 0;
    std::int32_t copies = 0;
  };

  PartReader(const Problem& problem, const CapacityMeasures& measures, const Reading& reading)
      : problem_(&problem),
        measures_(&measures),
        reading_(reading),
        rules_(problem, measures, reading),
        members_(problem, rules_.tree()),
        has_blocked_(std::any_of(problem.units.begin(), problem.units.end(),
                                 [](const Unit& unit) { return unit.blocked; })) {
    gang_.topology = rules_.topology();
    gang_.tree = &rules_.tree();
    gang_.rack_tier = rules_.rack_tier();
    gang_.around_members = members_.Around(kRootUnit);
    gang_.has_every_preference = problem.first_level_entry == 0;
  }

  // Returns whether the unit is not blocked, and would be met if it got all the pods that it may.
  [[nodiscard]] bool CanBeMet(UnitId id) const {
    if (!has_blocked_) return true;
    const Unit& unit = problem_->units[id];
    if (unit.blocked) return false;
    std::int32_t met = 0;
    for (std::size_t i = 0; i < unit.children(); ++i)
      met += problem_->units[unit.Child(i)].met || CanBeMet(unit.Child(i)) ? 1 : 0;
    return unit.kind == UnitKind::kLeaf || met >= unit.minimum;
  }

  // Returns whether the reading has any new pod under the unit.
  [[nodiscard]] bool IsWanted(UnitId id) const {
    const Unit& unit = problem_->units[id];
    if (reading_.is_minimum && unit.met) return false;
    const Role& role = problem_->roles[unit.role];
    const std::int64_t pods = unit.kind == UnitKind::kLeaf    ? unit.size
                              : unit.kind == UnitKind::kInner ? role.pods
                                                              : role.pods * unit.size;
    return unit.members < pods && CanBeMet(id);
  }

  // Returns whether the recurrence can follow the unit's hard rules. If not, the unit is left out.
  bool CanFollowRulesOf(UnitId id) {
    const auto anchor = problem_->fabric_anchors.find(id);
    const bool has_lost_fabric = anchor != problem_->fabric_anchors.end() && anchor->second.empty();
    const bool can = rules_[problem_->units[id].role].is_readable && !has_lost_fabric;
    gang_.has_every_unit = gang_.has_every_unit && can;
    return can;
  }

  [[nodiscard]] std::int32_t PodsWanted(const Unit& leaf) const {
    return (reading_.is_minimum ? leaf.minimum : leaf.size) - leaf.members;
  }

  // How many of a unit's children may get pods, and how many of those every solution must meet.
  struct Children {
    std::int32_t wanted = 0;
    std::int32_t untouched = 0;  // the wanted ones that are twins
    std::int32_t needed = 0;
  };

  [[nodiscard]] Children CountChildren(const Unit& unit) const {
    Children children{.needed = unit.minimum};
    for (std::size_t i = 0; i < unit.children(); ++i) {
      const Unit& child = problem_->units[unit.Child(i)];
      children.needed -= child.met ? 1 : 0;
      if (!IsWanted(unit.Child(i))) continue;
      ++children.wanted;
      children.untouched += unit.kind == UnitKind::kCopies && child.members == 0 ? 1 : 0;
    }
    children.needed = std::max(0, children.needed);
    return children;
  }

  // Calls `visit` on the children that the reading wants. Where a minimum leaves a choice among
  // children that differ, only the twins that every choice has are visited.
  template <class Visit>
  void ForEachChild(const Unit& unit, const Children& children, const Visit& visit) {
    const bool has_choice = reading_.is_minimum && children.needed < children.wanted;
    std::int32_t twins = children.needed - (children.wanted - children.untouched);
    if (has_choice && children.untouched < children.wanted) gang_.has_every_unit = false;
    for (std::size_t i = 0; i < unit.children() && (!has_choice || twins > 0); ++i) {
      const bool is_twin =
          unit.kind == UnitKind::kCopies && problem_->units[unit.Child(i)].members == 0;
      if (!IsWanted(unit.Child(i)) || (has_choice && !is_twin)) continue;
      --twins;
      visit(unit.Child(i));
    }
  }

  void ReadUnit(UnitId id, Context context) {
    if (!CanFollowRulesOf(id) || has_too_many_) return;
    const Unit& unit = problem_->units[id];
    if (unit.kind == UnitKind::kCopies) {
      AddReplicaLimit(id, context);
    } else if (ReadCopy(id, context)) {
      return;
    }
    if (unit.kind == UnitKind::kLeaf) {
      const std::int32_t pods = PodsWanted(unit);
      ReadMinimum(id, std::max(0, unit.minimum - unit.members), pods, true, context);
      const ShapeCount one{problem_->roles[unit.role].shape, 1};
      AddPieces({one}, pods, {LeafPods{id, pods}}, context);
      return;
    }
    const Children children = CountChildren(unit);
    // A child that is met may be elastic, and then says so itself.
    std::int32_t unmet = 0;
    for (std::size_t i = 0; i < unit.children(); ++i)
      unmet += !problem_->units[unit.Child(i)].met && IsWanted(unit.Child(i)) ? 1 : 0;
    ReadMinimum(id, children.needed, unmet, children.untouched == children.wanted, context);
    if (unit.kind == UnitKind::kCopies && unit.size > 1) context.is_needed_once = false;
    ForEachChild(unit, children, [&](UnitId child) { ReadUnit(child, context); });
  }

  // Notes that the unit needs only `fewest` of the `most` pods or children that it may get.
  void ReadMinimum(UnitId id, std::int32_t fewest, std::int32_t most, bool are_alike,
                   Context& context) {
    if (reading_.is_minimum || fewest >= most) return;
    if (!are_alike || !context.is_needed_once) {
      gang_.has_simple_minimums = false;
      return;
    }
    context.rules.elastic = id;
    context.fewest = fewest;
    context.most = most;
    context.is_optional = true;
    context.is_needed_once = false;
  }

  // Adds a copy's own rules to the context. Returns true if the copy is one piece, and is done
  // with.
  bool ReadCopy(UnitId id, Context& context) {
    const Unit& unit = problem_->units[id];
    const RoleRules& rules = rules_[unit.role];
    const Role& role = problem_->roles[unit.role];
    const bool is_whole_gang = role.pods == problem_->roles[kRootRole].pods;
    const Domain members = members_.Around(id);
    const bool can_narrow = !members.valid() || gang_.tree->TierOf(members) >= rules.narrowed;
    const Tier required = std::max(rules.required, can_narrow ? rules.narrowed : 0);
    const bool confines = required > context.confined;
    const bool is_optional = std::exchange(context.is_optional, false);
    context.confined = std::max(context.confined, required);

    if (rules.spread_replicas.tier != 0 && unit.members > 0 && !LeavesReplicaLimit(id, context))
      return true;
    AddPodLimit(id, context);
    AddPreference(id, is_whole_gang, context);
    if (is_whole_gang) {
      gang_.required = context.confined;
      gang_.has_simple_minimums = gang_.has_simple_minimums && !is_optional;
      return false;
    }
    if (!is_optional && !confines) return false;

    context.is_needed_once = false;
    if (members.valid()) context.rules.scope = gang_.tree->Ancestor(members, context.confined);
    if (context.confined >= gang_.rack_tier) {
      AddWholeCopy(id, context);
      return true;
    }
    if (!members.valid() && role.pods > 1) AddToEnclosure(id, context);
    return false;
  }

  // A copy that runs counts against its replica spread already, so its new pods add nothing.
  // Returns false, and leaves the copy out, if they must not be added or if all its members are
  // done.
  bool LeavesReplicaLimit(UnitId copy, Context& context) {
    const auto last = static_cast<std::size_t>(absl::bit_width(context.rules.limits)) - 1;
    const SpreadLimit& limit = gang_.limits[last];
    context.rules.limits ^= RuleSet{1} << last;
    const Domain members = members_.Around(copy);
    const bool can = members.valid() && limit.TakenIn(*gang_.tree, members) <= limit.most;
    gang_.has_every_unit = gang_.has_every_unit && can;
    return can;
  }

  // Returns the bit of a new rule of some kind, of which there are `count` so far.
  RuleSet NextRule(std::size_t count) {
    has_too_many_ = has_too_many_ || count + 1 >= kMostRules;
    return RuleSet{1} << std::min(count, kMostRules - 1);
  }

  void AddPodLimit(UnitId copy, Context& context) {
    const SpreadRule& spread = rules_[problem_->units[copy].role].spread_pods;
    if (spread.tier == 0) return;
    context.rules.limits |= NextRule(gang_.limits.size());
    gang_.limits.push_back({spread.tier, spread.max, {}, 0, members_.OfEachPod(copy, spread.tier)});
    copies_under_limit_.push_back(0);
  }

  void AddReplicaLimit(UnitId copies, Context& context) {
    const Unit& unit = problem_->units[copies];
    const SpreadRule& spread = rules_[unit.role].spread_replicas;
    if (spread.tier == 0) return;
    context.rules.limits |= NextRule(gang_.limits.size());
    gang_.limits.push_back(
        {spread.tier, spread.max, {}, 0, members_.OfEachCopy(copies, spread.tier)});
    const Children children = CountChildren(unit);
    copies_under_limit_.push_back(
        reading_.is_minimum ? std::max(1, children.needed - children.wanted + children.untouched)
                            : std::max(1, children.untouched));
  }

  // A preference that the recurrence cannot weigh does no harm to a copy that is confined anyway.
  void NoteDroppedPreference(RoleId id, Tier confined) {
    const Role& role = problem_->roles[id];
    if (rules_[id].drops_preference &&
        (role.topology != gang_.topology || role.preferred > confined))
      gang_.has_every_preference = false;
  }

  // Many copies that have a level share one preference, which only breaks ties. Few domains in all
  // then stand in for few domains each.
  void AddPreference(UnitId copy, bool is_whole_gang, Context& context) {
    const RoleId role = problem_->units[copy].role;
    const RoleRules& rules = rules_[role];
    NoteDroppedPreference(role, context.confined);
    const Tier tie_break = rules.has_level && !context.is_tie_broken ? rules_.tie_tier() : 0;
    if (std::max(rules.preferred, tie_break) <= context.confined) return;
    context.is_tie_broken = context.is_tie_broken || tie_break > 0;
    const auto index = static_cast<std::size_t>(
        std::find(preferring_.begin(), preferring_.end(), role) - preferring_.begin());
    context.rules.preferences |= NextRule(index);
    if (index < preferring_.size()) return;
    preferring_.push_back(role);
    gang_.preferences.push_back({.preferred = rules.preferred,
                                 .tie_break = tie_break,
                                 .is_of_whole_gang = is_whole_gang,
                                 .used = members_.UsedBy(role)});
    if (rules.preferred > 0 && !is_whole_gang) has_inner_preference_ = true;
  }

  void AddToEnclosure(UnitId copy, Context& context) {
    const Unit& unit = problem_->units[copy];
    const UnitId touched = unit.members > 0 ? copy : UnitId();
    auto same = std::find_if(enclosures_.begin(), enclosures_.end(), [&](const auto& each) {
      return each.role == unit.role && each.rules == context.rules && each.touched == touched;
    });
    if (same == enclosures_.end())
      same = enclosures_.insert(same, {unit.role, context.rules, touched, context.confined});
    ++same->copies;
    context.rules.enclosures |= NextRule(static_cast<std::size_t>(same - enclosures_.begin()));
  }

  // Appends the pods that the reading wants under a unit within one piece.
  void CollectPods(UnitId id, AnchoredCopy& piece) {
    const Unit& unit = problem_->units[id];
    if (unit.minimum < unit.size && !reading_.is_minimum) gang_.has_simple_minimums = false;
    if (unit.kind == UnitKind::kLeaf) {
      piece.leaves.push_back({id, PodsWanted(unit)});
      AddPods(piece.load, {{problem_->roles[unit.role].shape, PodsWanted(unit)}});
      return;
    }
    ForEachChild(unit, CountChildren(unit), [&](UnitId child) {
      const RoleRules& rules = rules_[problem_->units[child].role];
      NoteDroppedPreference(problem_->units[child].role, gang_.rack_tier);
      if (rules.spread_pods.tier + rules.spread_replicas.tier != 0) {
        gang_.has_every_unit = false;
      } else if (CanFollowRulesOf(child)) {
        CollectPods(child, piece);
      }
    });
  }

  void AddWholeCopy(UnitId copy, const Context& context) {
    AnchoredCopy piece{context.rules.scope};
    CollectPods(copy, piece);
    if (piece.leaves.empty()) return;
    if (!members_.Around(copy).valid()) {
      AddPieces(piece.load, 1, piece.leaves, context);
    } else if (context.rules.limits == 0) {
      gang_.anchored.push_back(std::move(piece));
    } else {
      gang_.has_every_unit = false;
    }
  }

  void AddPieces(absl::Span<const ShapeCount> load, std::int32_t count,
                 absl::Span<const LeafPods> leaves, const Context& context) {
    auto* same = std::find_if(found_.begin(), found_.end(), [&](const FoundPart& each) {
      return each.rules == context.rules && absl::MakeConstSpan(each.part.load) == load;
    });
    if (same == found_.end()) {
      NextRule(found_.size());
      same = &found_.emplace_back(
          FoundPart{{.load = {load.begin(), load.end()}, .scope = context.rules.scope},
                    context.rules,
                    context.fewest,
                    context.most});
    }
    same->part.count += count;
    for (const LeafPods& leaf : leaves) same->part.leaves.push_back(leaf);
  }

  // Keeps the parts that ask most of the cluster, and gives each rule its parts.
  void Finish() {
    for (FoundPart& found : found_) {
      GangPart& part = found.part;
      part.minimum =
          static_cast<std::int32_t>(std::int64_t{part.count} * found.fewest / found.most);
      for (const ShapeCount& pods : part.load) {
        part.piece_pods += static_cast<std::int32_t>(pods.pods);
        const std::int64_t room =
            measures_->OfShape(pods.shape).Under(gang_.topology).In(Domain::Root());
        found.share_of_cluster +=
            static_cast<double>(pods.pods * part.count) / static_cast<double>(1 + room);
      }
    }
    StableSortShort(found_, [](const FoundPart& a, const FoundPart& b) {
      return a.share_of_cluster > b.share_of_cluster;
    });
    if (found_.size() > kMostParts) {
      found_.resize(kMostParts);
      gang_.has_every_unit = false;
    }
    for (std::size_t i = 0; i < enclosures_.size(); ++i) FinishEnclosure(i);
    for (std::size_t i = 0; i < gang_.limits.size(); ++i) FinishLimit(i);
    for (std::size_t i = 0; i < gang_.preferences.size(); ++i)
      gang_.preferences[i].parts = PartsUnder(&Rules::preferences, i);
    for (FoundPart& found : found_) {
      // A preference that loses all its pods stops costing, which the tables cannot weigh.
      if (found.part.minimum == 0 && has_inner_preference_) gang_.has_simple_minimums = false;
      gang_.parts.push_back(std::move(found.part));
    }
    StableSort(gang_.anchored, [](const auto& a, const auto& b) { return a.rack < b.rack; });
  }

  [[nodiscard]] PartSet PartsUnder(RuleSet Rules::*kind, std::size_t rule) const {
    PartSet parts = 0;
    for (std::size_t part = 0; part < found_.size(); ++part)
      parts |= static_cast<PartSet>(found_[part].rules.*kind >> rule & 1U) << part;
    return parts;
  }

  void FinishEnclosure(std::size_t index) {
    Enclosure& enclosure = gang_.enclosures.emplace_back(Enclosure{enclosures_[index].tier});
    const PartSet parts = PartsUnder(&Rules::enclosures, index);
    for (std::size_t part = 0; part < found_.size(); ++part) {
      if (Has(parts, part))
        enclosure.per_copy[part] = found_[part].part.count / enclosures_[index].copies;
    }
  }

  // Under a replica spread, a domain takes whole copies. So one part tells how many.
  void FinishLimit(std::size_t index) {
    SpreadLimit& limit = gang_.limits[index];
    const PartSet parts = PartsUnder(&Rules::limits, index);
    const std::int32_t copies = copies_under_limit_[index];
    if (copies > 0 && parts != 0) {
      limit.weights[FirstPart(parts)] = 1;
      limit.followers = parts & (parts - 1);
      limit.each_taken = found_[FirstPart(parts)].part.count / copies;
      limit.most *= limit.each_taken;
      return;
    }
    for (std::size_t part = 0; part < found_.size(); ++part)
      limit.weights[part] = Has(parts, part) ? found_[part].part.piece_pods : 0;
  }

  const Problem* problem_;
  const CapacityMeasures* measures_;
  Reading reading_;
  GangRules rules_;
  MemberDomains members_;
  bool has_blocked_;

  GangParts gang_;
  absl::InlinedVector<FoundPart, 1> found_;
  std::vector<FoundEnclosure> enclosures_;
  std::vector<std::int32_t> copies_under_limit_;  // for each limit; 0 if it counts pods
  absl::InlinedVector<RoleId, 2> preferring_;     // for each preference
  bool has_inner_preference_ = false;
  bool has_too_many_ = false;  // parts, or rules of one kind
};

}  // namespace gangfit::detail
