// The names of the enums of plans and advice, as JSON and the bindings spell them.
#include "gangfit/plan.h"

#include "gangfit/advice.h"
#include "gangfit/pools.h"

namespace gangfit {

std::string_view Name(Verdict verdict) {
  switch (verdict) {
    case Verdict::kPlaced:
      return "placed";
    case Verdict::kInfeasible:
      return "infeasible";
    case Verdict::kUndecided:
      return "undecided";
    case Verdict::kWaiting:
      return "waiting";
  }
  return "";
}

std::string_view Name(Reason reason) {
  switch (reason) {
    case Reason::kNone:
      return "";
    case Reason::kAnchorConflict:
      return "AnchorConflict";
    case Reason::kNoEligibleNode:
      return "NoEligibleNode";
    case Reason::kInsufficientCapacity:
      return "InsufficientCapacity";
    case Reason::kAssignmentNotEnforceable:
      return "DeviceTopologyAssignmentNotEnforceable";
    case Reason::kDeviceDataStale:
      return "DeviceTopologyStale";
    case Reason::kDeviceDataNotReady:
      return "DeviceTopologyDataNotReady";
    case Reason::kDeviceUnhealthy:
      return "DeviceTopologyDeviceUnhealthy";
    case Reason::kFabricUnavailable:
      return "DeviceTopologyFabricUnavailable";
    case Reason::kDomainFragmented:
      return "DeviceTopologyDomainFragmented";
    case Reason::kNoDomainFits:
      return "NoDomainFits";
    case Reason::kPlanningBudgetExceeded:
      return "PlanningBudgetExceeded";
    case Reason::kQueueLimit:
      return "QueueLimit";
    case Reason::kFairShare:
      return "FairShare";
    case Reason::kHeld:
      return "Held";
    case Reason::kWaitingForLocality:
      return "WaitingForLocality";
    case Reason::kWaitingForRoom:
      return "WaitingForRoom";
    case Reason::kInvalidGang:
      return "InvalidGang";
    case Reason::kRuleNotEvaluated:
      return "RuleNotEvaluated";
    case Reason::kTooFewPods:
      return "TooFewPods";
  }
  return "";
}

std::string_view Name(Cause cause) {
  switch (cause) {
    case Cause::kOtherPool:
      return "OtherPool";
    case Cause::kUnschedulable:
      return "Unschedulable";
    case Cause::kNodeSelector:
      return "NodeSelector";
    case Cause::kNodeAffinity:
      return "NodeAffinity";
    case Cause::kTaint:
      return "Taint";
    case Cause::kMissingLevelLabel:
      return "MissingLevelLabel";
    case Cause::kMasked:
      return "Masked";
    case Cause::kNotTogether:
      return "NotTogether";
    case Cause::kExclusive:
      return "Exclusive";
    case Cause::kHeld:
      return "Held";
    case Cause::kOutsideAnchor:
      return "OutsideAnchor";
    case Cause::kDevices:
      return "Devices";
    case Cause::kInsufficientResource:
      return "InsufficientResource";
  }
  return "";
}

std::string_view Name(FaultKind kind) {
  switch (kind) {
    case FaultKind::kGang:
      return "gang";
    case FaultKind::kPod:
      return "pod";
    case FaultKind::kNode:
      return "node";
  }
  return "";
}

std::string_view Name(MoveVerdict verdict) {
  switch (verdict) {
    case MoveVerdict::kPlanned:
      return "planned";
    case MoveVerdict::kInfeasible:
      return "infeasible";
    case MoveVerdict::kUndecided:
      return "undecided";
  }
  return "";
}

std::string_view Name(MoveReason reason) {
  switch (reason) {
    case MoveReason::kNone:
      return "";
    case MoveReason::kUnmovable:
      return "Unmovable";
    case MoveReason::kDisruptionBudget:
      return "DisruptionBudget";
    case MoveReason::kMaxCost:
      return "MaxCost";
    case MoveReason::kNoRoom:
      return "NoRoom";
    case MoveReason::kPlanningBudgetExceeded:
      return "PlanningBudgetExceeded";
  }
  return "";
}

std::string_view Name(RemedyKind kind) {
  switch (kind) {
    case RemedyKind::kLevel:
      return "level";
    case RemedyKind::kSpread:
      return "spread";
    case RemedyKind::kDeviceRules:
      return "deviceRules";
    case RemedyKind::kFewerPods:
      return "fewerPods";
    case RemedyKind::kFewerCopies:
      return "fewerCopies";
    case RemedyKind::kMove:
      return "move";
    case RemedyKind::kUncordon:
      return "uncordon";
    case RemedyKind::kEvict:
      return "evict";
    case RemedyKind::kReleasing:
      return "releasing";
  }
  return "";
}

std::string_view Name(EvictionReason reason) {
  switch (reason) {
    case EvictionReason::kLowerPriority:
      return "LowerPriority";
    case EvictionReason::kCandidate:
      return "Candidate";
    case EvictionReason::kBorrowed:
      return "Borrowed";
    case EvictionReason::kFairShare:
      return "FairShare";
    case EvictionReason::kGuest:
      return "Guest";
    case EvictionReason::kMoved:
      return "Moved";
    case EvictionReason::kWithItsGang:
      return "WithItsGang";
  }
  return "";
}

}  // namespace gangfit
