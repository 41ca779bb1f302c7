// Puts what blocks a gang into a Blocker and one sentence.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "gangfit/detail/base/assert.h"
#include "gangfit/detail/base/format.h"
#include "gangfit/detail/base/phrases.h"
#include "gangfit/detail/solver/partial/partial_solution.h"
#include "gangfit/detail/solver/problem/minimums.h"
#include "gangfit/detail/solver/problem/problem.h"
#include "gangfit/detail/solver/report/blocker_leaf.h"
#include "gangfit/detail/solver/report/report.h"
#include "gangfit/detail/solver/report/rule_phrases.h"
#include "gangfit/detail/solver/report/ruled_out.h"
#include "gangfit/detail/solver/report/shortfall_cause.h"
#include "gangfit/detail/state/state.h"
#include "gangfit/plan.h"

namespace gangfit::detail {

// Writes `blocker` and `message` of one plan, through one of its three Write methods.
class BlockerWriter {
 public:
  // Borrows all its arguments.
  // REQUIRES: `partial` has no new pod.
  BlockerWriter(const PartialSolution& partial, const Minimums& minimums, const State& state,
                Plan& plan)
      : partial_(&partial),
        problem_(&partial.problem()),
        minimums_(&minimums),
        state_(&state),
        plan_(&plan) {
    GANGFIT_ASSERT(partial.placed() == 0);
  }

  // Writes that the running members of a copy already break its required level.
  // REQUIRES: the compiler has blocked the copy.
  void WriteAnchorConflict(UnitId copy) {
    GANGFIT_ASSERT(problem_->units[copy].blocked);
    Blocker& blocker = FillBlocker(copy, {});
    const Role& role = problem_->RoleOf(copy);
    const Level& level = problem_->TreeOf(role).topology().levels[role.required_level];
    std::vector<std::string> domains;
    std::vector<std::string> unlabelled;
    for (const Member& member : problem_->members) {
      if (!member.node.valid() || !problem_->IsUnder(member.leaf, copy)) continue;
      const NodeRecord& node = *state_->nodes()[member.node];
      if (LevelValue(node, level.key).empty()) unlabelled.push_back(node.name);
      domains.push_back(RequiredDomainName(member.node, role));
    }
    blocker.level = level.name;
    plan_->message = Format("{} must stay in one {}, but ", Subject(), level.name);
    if (unlabelled.empty()) {
      const auto [first, last] = std::minmax_element(domains.begin(), domains.end());
      plan_->message += Format("its running pods are in both {} and {}", *first, *last);
    } else {
      plan_->message += Format("a pod of it runs on {}, which is in no {}",
                               *std::min_element(unlabelled.begin(), unlabelled.end()), level.name);
    }
  }

  // Writes that a leaf may use no node, with the causes.
  void WriteNoEligibleNode(UnitId leaf) {
    const Blocker& blocker = FillBlocker(leaf, {});
    plan_->message = Format("no node is open to {}: ", Subject());
    if (blocker.ruled_out.empty()) plan_->message += "the cluster has none";
    for (std::size_t i = 0; i < std::min(blocker.ruled_out.size(), kNamedCauses); ++i)
      plan_->message += (i == 0 ? "" : ", ") + RuledOutPhrase(blocker.ruled_out[i]);
    if (blocker.ruled_out.size() > kNamedCauses) plan_->message += ", and more";
  }

  // Writes what the blocking unit needs, under which rules, and how much of that fits.
  void WriteShortfall(const BlockingUnit& blocking, Reason reason) {
    // If the search for a nearest miss found nothing, it cannot show which leaf falls short.
    const bool has_no_miss = blocking.nearest.pods == 0 && !blocking.is_nearest_miss_proved;
    Blocker& blocker = FillBlocker(
        blocking.unit, blocking.nearest,
        has_no_miss ? MostDemandingLeaf(*partial_, *minimums_, blocking.unit) : UnitId());
    const Unit& unit = problem_->units[blocking.unit];
    const RulePhrases rules(*problem_, *minimums_, *state_, leaf_);
    std::string within;
    std::string where = RequiresOneFabric(blocking.unit) ? "the best fabric" : "the cluster";
    if (const UnitId confined = ConfiningCopy(*problem_, blocking.unit); confined.valid()) {
      const Role& role = problem_->RoleOf(confined);
      blocker.level = problem_->TreeOf(role).topology().levels[role.required_level].name;
      const Slot anchor = (*partial_)[confined].some_node;
      within = " in one " + blocker.level + rules.OtherTopologyLevels(confined);
      where = Format("every {}", blocker.level);
      if (anchor.valid()) {
        blocker.domain = RequiredDomainName(anchor, role);
        where = Format("running pods tie it to {}, which", blocker.domain);
      } else if (!blocking.nearest.assignments.empty()) {
        blocker.domain = RequiredDomainName(blocking.nearest.assignments.front().node, role);
        where = Format("the best {}, {},", blocker.level, blocker.domain);
      }
    }
    plan_->message = Format("{} needs {}{}{}; {} {}", Subject(),
                            Counted(blocker.needed, unit.members > 0 ? "more pod" : "pod"), within,
                            rules.OtherRules(blocking.unit), where, NearestMissPhrase(blocking));
    const std::string why =
        ShortfallCause(*partial_, *minimums_, *state_, blocker, leaf_, barred_room_)
            .Describe(reason);
    if (why.empty()) return;
    const bool other = blocker.leaf != blocker.group;
    plan_->message += Format(" ({}{})", other ? "for " + blocker.leaf + ", " : "", why);
  }

 private:
  static std::string NearestMissPhrase(const BlockingUnit& blocking) {
    if (blocking.is_nearest_miss_proved) return Format("holds {}", blocking.nearest.pods);
    if (blocking.nearest.pods == 0) return "holds fewer";
    return Format("was found to hold {}", blocking.nearest.pods);
  }

  // Returns the blocker's path, or the gang's name if the blocker is the root.
  [[nodiscard]] std::string Subject() const {
    const std::string& group = plan_->blocker.group;
    if (group.empty()) return plan_->gang;
    // A name that is a number would read as a count.
    return group.find_first_not_of("0123456789") == std::string::npos ? "group " + group : group;
  }

  // Returns the name of the node's domain at the role's required level.
  [[nodiscard]] std::string RequiredDomainName(Slot node, const Role& role) const {
    const DomainTree& tree = problem_->TreeOf(role);
    const Domain domain = tree.Ancestor(Domain(node), role.required);
    return domain.is_node() ? state_->nodes()[node]->name : tree.Path(domain);
  }

  // Sets `leaf_`, and every field of the plan's blocker but `level` and `domain`. Unless a `leaf`
  // is given, it is the one that `nearest` leaves furthest from its minimum.
  Blocker& FillBlocker(UnitId id, const Solution& nearest, UnitId leaf = {}) {
    Blocker& blocker = plan_->blocker;
    blocker.group = problem_->Path(id, /*generic=*/true);
    blocker.needed = minimums_->Pods(id);
    blocker.fitting = nearest.pods;
    IdVector<UnitId, std::int64_t> placed(problem_->units.size());
    for (const Assignment& assignment : nearest.assignments)
      placed[assignment.leaf] += assignment.pods;
    leaf_ = leaf.valid() ? leaf : ShortestLeaf(*problem_, *minimums_, id, placed).second;
    barred_room_ = CountRuledOut(*partial_, *state_, leaf_, blocker);
    return blocker;
  }

  // Returns whether a copy at or above the unit requires a fabric.
  [[nodiscard]] bool RequiresOneFabric(UnitId id) const {
    while (id.valid() &&
           !(problem_->HasFabric(id) && problem_->RoleOf(id).fabric == DeviceRule::kRequired)) {
      id = problem_->units[id].parent;
    }
    return id.valid();
  }

  static constexpr std::size_t kNamedCauses = 6;  // the most that one message lists

  const PartialSolution* partial_;
  const Problem* problem_;
  const Minimums* minimums_;
  const State* state_;
  Plan* plan_;
  UnitId leaf_;             // the blocker's leaf
  BarredRoom barred_room_;  // for that leaf
};

}  // namespace gangfit::detail
