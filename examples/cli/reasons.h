// The words for the library's reason codes, in the text and on the page.
#pragma once

#include <string>
#include <string_view>

#include "fmt/format.h"
#include "gangfit/plan.h"

namespace gangfit::cli {

struct ReasonWording {
  std::string summary;  // the page has it where the text has the reason's code
  std::string note;     // if there is one, it follows the plan's message in place of the blocker
};

// Returns the words for why the plan's gang is not placed.
inline ReasonWording WordReason(const Plan& plan) {
  switch (plan.reason) {
    case Reason::kNone:
      return {};
    case Reason::kAnchorConflict:
      return {"its running pods already break its topology rule"};
    case Reason::kNoEligibleNode:
      return {"no node admits its pods"};
    case Reason::kInsufficientCapacity:
      return {"there is too little room, whatever the topology"};
    case Reason::kAssignmentNotEnforceable:
      return {"its pods are not sure to get the planned devices"};
    case Reason::kDeviceDataStale:
      return {"the facts about devices are too old"};
    case Reason::kDeviceDataNotReady:
      return {"the facts about devices are not ready"};
    case Reason::kDeviceUnhealthy:
      return {"devices that it needs are unhealthy"};
    case Reason::kFabricUnavailable:
      return {"no one fabric has room for it"};
    case Reason::kDomainFragmented:
      return {"the free devices are split among local domains"};
    case Reason::kNoDomainFits:
      return {"its topology rules leave no room"};
    case Reason::kPlanningBudgetExceeded:
      return {"the search gave up",
              fmt::format("spent {} of work; --budget sets the limit", plan.work)};
    case Reason::kQueueLimit:
      return {"it would pass a limit of its queue"};
    case Reason::kFairShare:
      return {"fair share keeps it from evicting for the room"};
    case Reason::kHeld:
      return {"the room is held for other gangs"};
    case Reason::kWaitingForLocality:
      return {"it waits for nodes that are closer together"};
    case Reason::kWaitingForRoom:
      return {"it waits for pods to leave", "it evicts no more while it waits for their room"};
    case Reason::kInvalidGang:
      return {"its definition has a fault",
              "it was not tried, and gets no pods until it is corrected"};
    case Reason::kRuleNotEvaluated:
      return {"one of its rules is not evaluated", "it takes no room from the other gangs"};
    case Reason::kTooFewPods:
      return {"too few of its pods exist or are ungated", "it takes no room from the other gangs"};
  }
  return {std::string(Name(plan.reason))};
}

inline bool DoubtsDevices(Reason reason) {
  return reason == Reason::kAssignmentNotEnforceable || reason == Reason::kDeviceDataStale ||
         reason == Reason::kDeviceDataNotReady;
}

// Returns the words that follow the number of nodes.
inline std::string WordRuledOut(const RuledOut& ruled_out, Reason reason) {
  const std::string& key = ruled_out.key;
  switch (ruled_out.cause) {
    case Cause::kOtherPool:
      return "in other pools";
    case Cause::kUnschedulable:
      return "cordoned or not ready";
    case Cause::kNodeSelector:
      return "not matched by its node selector on " + key;
    case Cause::kNodeAffinity:
      return "not matched by its node affinity" + (key.empty() ? "" : " on " + key);
    case Cause::kTaint:
      return fmt::format("with the taint {}, which it does not tolerate", key);
    case Cause::kMissingLevelLabel:
      return fmt::format("without the label {}, which a level needs", key);
    case Cause::kMasked:
      return key.empty() ? "barred by a mask" : "barred by its " + key;
    case Cause::kNotTogether:
      return "outside the domain of the gangs that share its key";
    case Cause::kExclusive:
      return "in domains that other owners have";
    case Cause::kHeld:
      return "held for other gangs";
    case Cause::kOutsideAnchor:
      return "outside the domain of its running members";
    case Cause::kInsufficientResource:
      return "short of " + ruled_out.resource;
    case Cause::kDevices:
      return DoubtsDevices(reason) ? "without devices that are sure to keep its rules"
                                   : "without healthy, free devices that its rules allow";
  }
  return std::string(Name(ruled_out.cause));
}

inline std::string_view WordEviction(EvictionReason reason) {
  switch (reason) {
    case EvictionReason::kLowerPriority:
      return "it has a lower priority, and is in the way";
    case EvictionReason::kCandidate:
      return "it is in the way";
    case EvictionReason::kBorrowed:
      return "it has borrowed this pool's node";
    case EvictionReason::kFairShare:
      return "its queue has more than its share";
    case EvictionReason::kGuest:
      return "it is a guest on a held node";
    case EvictionReason::kMoved:
      return "its copy moves";
    case EvictionReason::kWithItsGang:
      return "its gang would be left in part";
  }
  return Name(reason);
}

}  // namespace gangfit::cli
