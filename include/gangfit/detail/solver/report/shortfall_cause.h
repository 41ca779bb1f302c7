// Finds the one cause that best explains why no more pods of a blocker fit, and puts it into words.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "gangfit/detail/base/format.h"
#include "gangfit/detail/base/phrases.h"
#include "gangfit/detail/solver/partial/partial_solution.h"
#include "gangfit/detail/solver/problem/minimums.h"
#include "gangfit/detail/solver/report/claim_shortage.h"
#include "gangfit/detail/solver/report/impossible_request.h"
#include "gangfit/detail/solver/report/ruled_out.h"
#include "gangfit/detail/state/state.h"
#include "gangfit/plan.h"

namespace gangfit::detail {

// Returns a phrase such as "3 nodes are unschedulable".
inline std::string RuledOutPhrase(const RuledOut& entry) {
  const std::string nodes = Counted(entry.nodes, "node");
  const std::string_view is = entry.nodes == 1 ? "is" : "are";
  const std::string_view has = entry.nodes == 1 ? "has" : "have";
  switch (entry.cause) {
    case Cause::kOtherPool:
      return Format("{} {} in other pools", nodes, is);
    case Cause::kUnschedulable:
      return Format("{} {} unschedulable", nodes, is);
    case Cause::kNodeSelector:
      return Format("{} {} outside its node selector on {}", nodes, is, entry.key);
    case Cause::kNodeAffinity:
      return Format("{} {} outside its node affinity{}{}", nodes, is,
                    entry.key.empty() ? "" : " on ", entry.key);
    case Cause::kTaint:
      return Format("{} {} the taint {}, which it does not tolerate", nodes, has, entry.key);
    case Cause::kMissingLevelLabel:
      return Format("{} {} no label {}", nodes, has, entry.key);
    case Cause::kMasked:
      return entry.key.empty() ? Format("{} {} masked", nodes, is)
                               : Format("{} {} barred by its {}", nodes, is, entry.key);
    case Cause::kNotTogether:
      return Format("{} {} outside the domain of the gangs that share its key", nodes, is);
    case Cause::kExclusive:
      return Format("{} {} in domains that other owners have", nodes, is);
    case Cause::kHeld:
      return Format("{} {} held for other gangs", nodes, is);
    case Cause::kOutsideAnchor:
      return Format("{} {} outside the domain of its running pods", nodes, is);
    case Cause::kDevices:
      return Format("{} {} too few usable devices", nodes, has);
    case Cause::kInsufficientResource:
      break;
  }
  if (entry.resource == kPodsName) return Format("{} {} at the pod limit", nodes, is);
  return Format("{} {} too little free {}", nodes, has, entry.resource);
}

// The cause for one blocker. It borrows its arguments.
class ShortfallCause {
 public:
  // REQUIRES: `blocker` is complete, and CountRuledOut has given `barred_room` for its `leaf`.
  ShortfallCause(const PartialSolution& partial, const Minimums& minimums, const State& state,
                 const Blocker& blocker, UnitId leaf, const BarredRoom& barred_room)
      : partial_(&partial),
        problem_(&partial.problem()),
        minimums_(&minimums),
        state_(&state),
        blocker_(&blocker),
        leaf_(leaf),
        barred_room_(&barred_room) {}

  // Returns a remark on why no more pods fit, or an empty string if there is nothing to add.
  [[nodiscard]] std::string Describe(Reason reason) const {
    if (reason == Reason::kAssignmentNotEnforceable)
      return "nothing enforces device ids, and choosing the node is not enough";
    if (reason == Reason::kDeviceDataStale) return "it might fit were stale device facts fresh";
    if (reason == Reason::kDeviceDataNotReady)
      return "it might fit on nodes whose device facts are not ready";
    if (reason == Reason::kDeviceUnhealthy) return "it would fit were all devices healthy";
    if (reason == Reason::kFabricUnavailable || reason == Reason::kDomainFragmented)
      return WhyNoDevices();
    if (reason == Reason::kHeld)
      return "it would fit on nodes that are held for others, such as " +
             problem_->closed.back().holder;
    for (const RuledOut& entry : blocker_->ruled_out) {
      if (entry.cause == Cause::kNotTogether || entry.cause == Cause::kExclusive)
        return RuledOutPhrase(entry);
    }
    if (!blocker_->level.empty() && blocker_->open_nodes > 0) return "";
    // With a node for each pod, it is a rule that stands in the way, and the sentence has named it.
    if (reason == Reason::kNoDomainFits && blocker_->open_nodes >= blocker_->needed) return "";
    if (auto remark = ImpossibleRequest(*problem_, *state_, leaf_)) return *std::move(remark);
    const RuledOut* const entry = MainCause();
    if (entry == nullptr || entry->cause == Cause::kDevices) {
      if (std::string remark = WhyClaimsFail(); !remark.empty()) return remark;
    }
    if (entry != nullptr) return RuledOutPhrase(*entry);
    return reason == Reason::kInsufficientCapacity && blocker_->open_nodes > 0 ? WhatRunsOut() : "";
  }

 private:
  // Returns a remark on why a device rule cannot be met, or an empty string.
  [[nodiscard]] std::string WhyNoDevices() const {
    for (const Claim& claim : problem_->shapes[problem_->RoleOf(leaf_).shape].claims) {
      if (!claim.resource.valid() && !claim.only_selects())
        return "the rule covers no resource that a node lists devices for";
    }
    for (const auto& [copy, fabrics] : problem_->fabric_anchors) {
      if (!problem_->IsUnder(leaf_, copy) || problem_->RoleOf(copy).fabric != DeviceRule::kRequired)
        continue;
      return fabrics.empty() ? "its running pods share no fabric" : "running pods tie it to theirs";
    }
    for (const RuledOut& entry : blocker_->ruled_out) {
      if (entry.cause == Cause::kDevices) return RuledOutPhrase(entry);
    }
    return "";
  }

  // Returns a remark on the leaf's claims, or an empty string if none of them is to blame alone.
  [[nodiscard]] std::string WhyClaimsFail() const {
    const Role& role = problem_->RoleOf(leaf_);
    if (role.group->claims.empty()) return "";
    const bool all_are_alike = problem_->shapes.size() == 1;
    return ClaimShortage(*state_, partial_->measures().OfShape(role.shape))
        .Describe(all_are_alike ? blocker_->needed : minimums_->Pods(leaf_));
  }

  [[nodiscard]] std::string WhatRunsOut() const {
    if (!problem_->RoleOf(leaf_).group->claims.empty() &&
        !IsBoundByAmounts(*partial_, *state_, leaf_))
      return "counting the devices of its claims";
    const std::vector<Share>& shares = problem_->RoleOf(leaf_).group->shares;
    if (!shares.empty()) return "counting its shares of " + shares.front().resource;
    const std::string resource = ScarcestResource(*partial_, *state_, leaf_);
    return resource == kPodsName ? "the nodes reach their pod limit" : resource + " runs out first";
  }

  // Returns the entry that best explains the shortfall, or null if there is none. That is a rule
  // whose nodes have room for all the missing pods, or else the cause of the most nodes. A rule
  // that bars only full nodes comes last, since dropping it would not help.
  [[nodiscard]] const RuledOut* MainCause() const {
    const auto blame = [&](const RuledOut& entry) {
      if (entry.cause == Cause::kOutsideAnchor) return 0;
      const auto barred = barred_room_->find({entry.cause, entry.key});
      if (barred == barred_room_->end()) return 2;
      if (barred->second == 0) return 1;
      return barred->second >= blocker_->needed - blocker_->fitting ? 3 : 2;
    };
    const auto main =
        std::max_element(blocker_->ruled_out.begin(), blocker_->ruled_out.end(),
                         [&](const RuledOut& a, const RuledOut& b) { return blame(a) < blame(b); });
    return main == blocker_->ruled_out.end() || blame(*main) == 0 ? nullptr : &*main;
  }

  const PartialSolution* partial_;
  const Problem* problem_;
  const Minimums* minimums_;
  const State* state_;
  const Blocker* blocker_;
  UnitId leaf_;
  const BarredRoom* barred_room_;
};

}  // namespace gangfit::detail
