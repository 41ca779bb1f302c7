// Finds the smallest changes to a gang that would make it fit.
//
// Each change is tried by placing the changed gang, with all its rights to evict, enter holds and
// be repaired. Counts are found by bisection, so a group takes a few dozen placements at the most.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "gangfit/advice.h"
#include "gangfit/detail/base/format.h"
#include "gangfit/detail/base/group_path.h"
#include "gangfit/detail/base/phrases.h"
#include "gangfit/detail/place/evictable_pods.h"
#include "gangfit/detail/place/gang_shape.h"
#include "gangfit/detail/place/place.h"
#include "gangfit/detail/place/place_context.h"
#include "gangfit/detail/state/topology_level.h"

namespace gangfit::detail {

// The search for the remedies that change one gang.
class GangRemedies {
 public:
  // For a gang that is not placed. The groups around its blocker come first.
  static std::vector<Remedy> Find(const PlaceContext& context, const Blocker& blocker) {
    std::vector<std::string> stems;
    ForEachGroup(context.gang().root,
                 [&](const Group& /*group*/, const std::string& stem) { stems.push_back(stem); });
    std::stable_partition(stems.begin(), stems.end(),
                          [&](const std::string& stem) { return IsUnderStem(blocker.leaf, stem); });
    stems.resize(std::min(stems.size(), kMostGroups));
    GangRemedies finder(context);
    for (const std::string& stem : stems) finder.BroadenLevel(stem);
    finder.DropAllLevels();
    for (const std::string& stem : stems) {
      finder.RaiseSpread(stem, &Group::spread_pods, "pod");
      finder.RaiseSpread(stem, &Group::spread_replicas, "replica");
    }
    finder.SoftenDeviceRules();
    for (const std::string& stem : stems) finder.LowerMinimums(stem);
    return std::move(finder.found_);
  }

 private:
  static constexpr std::size_t kMostGroups = 16;
  static constexpr std::int64_t kWorkForATry = 1'000'000;
  static constexpr std::int64_t kWorkPerPod = 1'000;
  static constexpr SearchPatience kPatience{100'000, 100'000};

  explicit GangRemedies(const PlaceContext& context) : context_(&context), evictable_(context) {}

  [[nodiscard]] const Group& GroupAt(const std::string& stem) const {
    return *GangPaths(context_->gang().root).Find(stem);
  }
  [[nodiscard]] const std::string& NameOf(const std::string& stem) const {
    return stem.empty() ? context_->name() : stem;
  }

  // Returns the plan of the gang with `change` made to the group at `stem`, or with no stem to
  // every group. Returns nothing if that changes nothing, or is not found to fit.
  std::optional<Plan> FitWith(const std::optional<std::string>& stem,
                              absl::FunctionRef<void(Group&)> change) {
    Gang gang = context_->gang();
    ForEachGroup(gang.root, [&](Group& group, const std::string& each) {
      if (!stem || each == *stem) change(group);
    });
    if (gang == context_->gang() || IsInterrupted(context_->options())) return std::nullopt;
    const PlaceContext changed = context_->For(gang, context_->options());
    RoomRequest request = changed.NewRequest();
    request.victims = evictable_.IfAllowed();
    request.limits.patience = kPatience;
    if (context_->options().budget == 0)
      request.work_limit = WorkLimitOf(request, kWorkForATry + kWorkPerPod * PodsIn(gang.root));
    Proposal proposal = ProposeOrRepair(changed, request);
    return proposal.is_placed() ? std::optional(std::move(proposal.plan)) : std::nullopt;
  }

  // Returns the value nearest to `given`, as far as `furthest`, at which `fit` gives a plan.
  static std::optional<std::pair<std::int64_t, Plan>> Nearest(
      std::int64_t given, std::int64_t furthest,
      absl::FunctionRef<std::optional<Plan>(std::int64_t)> fit) {
    std::optional<Plan> plan = given == furthest ? std::nullopt : fit(furthest);
    if (!plan) return std::nullopt;
    std::pair best(furthest, *std::move(plan));
    while (std::abs(best.first - given) > 1) {
      const std::int64_t middle = given + (best.first - given) / 2;
      if (std::optional<Plan> nearer = fit(middle)) {
        best = {middle, *std::move(nearer)};
      } else {
        given = middle;
      }
    }
    return best;
  }

  // A level that an ancestor requires stands for every broader one.
  void BroadenLevel(const std::string& stem) {
    const std::string& own = GroupAt(stem).required;
    const TopologyLevel own_level =
        TopologyLevel::Of(context_->state(), context_->gang().root, stem, own);
    if (own_level.tree == nullptr) return;
    const std::vector<Level>& levels = own_level.tree->topology().levels;
    const std::size_t given = own_level.tree->FindLevel(own).value_or(0);
    for (std::size_t level = given + 1; level-- > 0;) {
      const std::string name = level == 0 ? "" : levels[level - 1].name;
      const bool is_implied =
          level == 0 || own_level.tree->TierOfLevel(level - 1) <= TierAbove(stem, *own_level.tree);
      std::optional<Plan> plan = FitWith(stem, [&](Group& group) {
        if (group.preferred.empty()) group.preferred = group.required;
        group.required = is_implied ? "" : name;
      });
      if (plan) {
        const std::string message =
            name.empty() ? Format("let {} span more than one {}", NameOf(stem), levels[0].name)
                         : Format("let {} span one {} instead of one {}", NameOf(stem), name,
                                  levels[given].name);
        found_.push_back({RemedyKind::kLevel, message, stem, name, 0, {}, *std::move(plan)});
        return;
      }
      if (is_implied) return;
    }
  }

  // The narrowest that an ancestor of the group requires.
  [[nodiscard]] Tier TierAbove(const std::string& stem, const DomainTree& tree) const {
    Tier tier = 0;
    ForEachGroup(context_->gang().root, [&](const Group& group, const std::string& above) {
      const auto add = [&](const std::string& level) {
        const TopologyLevel own_level =
            TopologyLevel::Of(context_->state(), context_->gang().root, above, level);
        if (own_level.tree == &tree) tier = std::max(tier, own_level.tier);
      };
      if (above != stem && IsUnderStem(stem, above)) add(group.required);
      if (group.together) add(group.together->level);
    });
    return tier;
  }

  // This is the last resort: where no single level will do, or each takes victims and this does
  // not.
  void DropAllLevels() {
    const auto is_harmless = [](const Remedy& remedy) { return remedy.plan.evictions.empty(); };
    if (std::any_of(found_.begin(), found_.end(), is_harmless)) return;
    std::optional<Plan> plan = FitWith(std::nullopt, [](Group& group) {
      if (group.preferred.empty()) group.preferred = group.required;
      group.required.clear();
    });
    if (plan && (found_.empty() || plan->evictions.empty()))
      found_.push_back({RemedyKind::kLevel,
                        "make every required level only preferred",
                        "",
                        "",
                        0,
                        {},
                        *std::move(plan)});
  }

  void RaiseSpread(const std::string& stem, std::optional<Spread> Group::*rule,
                   std::string_view noun) {
    const Group& own = GroupAt(stem);
    const Spread given = (own.*rule).value_or(Spread());
    const std::int64_t all = rule == &Group::spread_pods ? PodsIn(own) : own.replicas;
    if (given.level.empty() || given.max >= all) return;
    auto found = Nearest(given.max, all, [&](std::int64_t most) {
      return FitWith(stem, [&](Group& group) { group.*rule = Spread{given.level, most}; });
    });
    if (!found) return;
    found_.push_back({RemedyKind::kSpread,
                      Format("allow {} of {} in one {} instead of {}", Counted(found->first, noun),
                             NameOf(stem), given.level, given.max),
                      stem,
                      given.level,
                      found->first,
                      {},
                      std::move(found->second)});
  }

  void SoftenDeviceRules() {
    for (const bool all : {false, true}) {
      std::optional<Plan> plan = FitWith(std::nullopt, [&](Group& group) {
        group.fabric = std::min(group.fabric, DeviceRule::kPreferred);
        if (all) group.device_domain = std::min(group.device_domain, DeviceRule::kPreferred);
      });
      if (!plan) continue;
      found_.push_back(
          {RemedyKind::kDeviceRules,
           all ? "make its device rules only preferred" : "make one fabric only preferred",
           "",
           "",
           0,
           {},
           *std::move(plan)});
      return;
    }
  }

  void LowerMinimums(const std::string& stem) {
    const Group& own = GroupAt(stem);
    LowerMinimum(stem, RemedyKind::kFewerCopies, &Group::min_replicas,
                 own.min_replicas.value_or(own.replicas));
    LowerMinimum(stem, RemedyKind::kFewerPods, &Group::min_pods, own.min_pods.value_or(own.pods));
  }

  void LowerMinimum(const std::string& stem, RemedyKind kind,
                    std::optional<std::int64_t> Group::*minimum, std::int64_t given) {
    if (given <= 1) return;
    auto found = Nearest(given, 1, [&](std::int64_t count) {
      return FitWith(stem, [&](Group& group) { group.*minimum = count; });
    });
    if (!found) return;
    const std::string count =
        Counted(found->first, kind == RemedyKind::kFewerPods ? "pod" : "replica");
    found_.push_back({kind,
                      Format("run {} with {} instead of {}", NameOf(stem), count, given),
                      stem,
                      "",
                      found->first,
                      {},
                      std::move(found->second)});
  }

  const PlaceContext* context_;
  EvictablePods evictable_;
  std::vector<Remedy> found_;
};

}  // namespace gangfit::detail
