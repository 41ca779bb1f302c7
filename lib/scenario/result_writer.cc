// What the calls give out, as JSON: plans, rounds, moves, commitments, advice and counters.
#include "lib/scenario/result_writer.h"

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "gangfit/scenario.h"
#include "lib/scenario/writing.h"

namespace gangfit {
namespace writing {

Json Encode(const PlacedPod& pod) {
  Json map = {{"group", pod.group}, {"index", pod.index}, {"node", pod.node}};
  PutUnlessEmpty(map, "devices", pod.devices);
  return map;
}

Json Encode(const RuledOut& ruled_out) {
  Json map = {{"cause", Name(ruled_out.cause)}};
  PutUnlessEmpty(map, "resource", ruled_out.resource);
  PutUnlessEmpty(map, "key", ruled_out.key);
  map["nodes"] = ruled_out.nodes;
  return map;
}

Json Encode(const Blocker& blocker) {
  return {{"group", blocker.group},          {"level", blocker.level},
          {"domain", blocker.domain},        {"needed", blocker.needed},
          {"fitting", blocker.fitting},      {"leaf", blocker.leaf},
          {"openNodes", blocker.open_nodes}, {"ruledOut", Encode(blocker.ruled_out)}};
}

Json Encode(const Eviction& eviction) {
  return {{"pod", eviction.pod}, {"node", eviction.node}, {"reason", Name(eviction.reason)}};
}

Json Encode(const Plan& plan) {
  Json map = {{"name", plan.gang}, {"verdict", Name(plan.verdict)}};
  if (plan.verdict == Verdict::kPlaced) {
    map["optimal"] = plan.optimal;
    map["score"] = plan.score;
    map["cost"] = plan.cost;
    map["pods"] = Encode(plan.pods);
    PutUnlessEmpty(map, "evictions", plan.evictions);
  } else {
    map["reason"] = Name(plan.reason);
    map["message"] = plan.message;
    if (plan.blocker != Blocker()) map["blocker"] = Encode(plan.blocker);
    if (plan.verdict == Verdict::kWaiting) map["score"] = plan.score;
  }
  if (plan.guest) map["guest"] = true;
  if (plan.hold) map["hold"] = Encode(*plan.hold);
  map["lacking"] = plan.lacking;
  map["work"] = plan.work;
  return map;
}

Json Encode(const NearMiss& miss) {
  return {{"group", miss.group},   {"level", miss.level},     {"domain", miss.domain},
          {"needed", miss.needed}, {"fitting", miss.fitting}, {"nodes", miss.nodes}};
}

Json Encode(const MovedPod& pod) {
  Json map = {{"pod", pod.pod}, {"from", pod.from}, {"to", pod.to}};
  PutUnlessEmpty(map, "devices", pod.devices);
  return map;
}

Json Encode(const MoveStep& step) { return {{"gang", step.gang}, {"pods", Encode(step.pods)}}; }

Json Encode(const Remedy& remedy) {
  Json map = {{"kind", Name(remedy.kind)},  {"message", remedy.message}, {"group", remedy.group},
              {"level", remedy.level},      {"count", remedy.count},     {"nodes", remedy.nodes},
              {"plan", Encode(remedy.plan)}};
  PutUnlessEmpty(map, "steps", remedy.steps);
  return map;
}

Json Encode(const LevelCapacity& level) {
  return {{"level", level.level},
          {"domains", level.domains},
          {"fittingDomains", level.fitting_domains},
          {"usable", level.usable},
          {"largest", level.largest},
          {"largestDomain", level.largest_domain}};
}

Json Encode(const LeafCapacity& leaf) {
  return {{"group", leaf.group},
          {"pods", leaf.pods},
          {"requests", Encode(leaf.requests)},
          {"free", Encode(leaf.free)},
          {"levels", Encode(leaf.levels)}};
}

Json Encode(const PoolPlan& plan) {
  Json map = Encode(plan.plan);
  PutUnlessEmpty(map, "pool", plan.pool);
  map["priority"] = plan.priority;
  map["borrowed"] = plan.borrowed;
  if (plan.needs_releasing) map["needsReleasing"] = true;
  if (plan.earlier_hold) map["earlierHold"] = Encode(*plan.earlier_hold);
  if (plan.plan.pods.empty()) return map;
  for (Json& pod : map["pods"].items()) {
    pod["pool"] = plan.pool;
    pod["priority"] = plan.priority;
  }
  return map;
}

Json Encode(const QueueUsage& usage) {
  return {{"name", usage.queue},
          {"used", Encode(usage.used)},
          {"cost", usage.cost},
          {"demand", usage.demand},
          {"share", usage.share}};
}

Json Encode(const PoolUsage& usage) {
  return {{"name", usage.pool}, {"size", Encode(usage.size)}, {"queues", Encode(usage.queues)}};
}

Json Encode(const RoundFault& fault) {
  return {{"kind", Name(fault.kind)}, {"name", fault.name}, {"message", fault.message}};
}

Json Encode(const ReservedPod& pod) {
  Json map = {{"name", pod.name}, {"node", pod.node}};
  PutUnlessEmpty(map, "waitsFor", pod.waits_for);
  if (pod.evicted) map["evicted"] = true;
  if (pod.deadline) map["deadline"] = Encode(*pod.deadline);
  return map;
}

Json Encode(const ReservationStatus& reservation) {
  return {{"id", static_cast<std::uint64_t>(reservation.id)},
          {"gang", reservation.gang},
          {"pods", Encode(reservation.pods)}};
}

Json Encode(const KnownGang& gang) {
  Json map = {{"name", gang.name}, {"pods", gang.pods}};
  if (gang.reserved) map["reserved"] = true;
  PutUnlessEmpty(map, "queue", gang.queue);
  PutUnlessEmpty(map, "pool", gang.pool);
  if (gang.priority != 0) map["priority"] = gang.priority;
  return map;
}

Json Encode(const ProviderStatus& status) {
  return {{"name", status.name},
          {"enforced", status.enforced},
          {"pendingNodes", status.pending_nodes},
          {"freshNodes", status.fresh_nodes},
          {"staleNodes", status.stale_nodes},
          {"ageNs", absl::ToInt64Nanoseconds(status.age)},
          {"healthyDevices", status.healthy_devices},
          {"unhealthyDevices", status.unhealthy_devices},
          {"tombstones", status.tombstones},
          {"availableFabrics", status.available_fabrics},
          {"unavailableFabrics", status.unavailable_fabrics}};
}

Json Encode(const Allocation& allocation) {
  Json map = {{"pod", allocation.pod}, {"node", allocation.node}};
  PutUnlessEmpty(map, "devices", allocation.devices);
  map["state"] = Name(allocation.state);
  map["reservation"] = static_cast<std::uint64_t>(allocation.reservation);
  return map;
}

Json Encode(const DevicePolicy::Requirement& requirement) {
  Json map = {{"resource", requirement.resource}};
  PutDeviceRule(map, "rule", requirement.rule);
  return map;
}

}  // namespace writing

std::string ToJson(const Plan& plan) { return writing::JsonText(writing::Encode(plan)); }

std::string ToJson(const std::vector<PoolPlan>& plans) {
  return writing::JsonText(writing::Encode(plans));
}

std::string ToJson(const Round& round) {
  std::vector<std::pair<const Eviction*, const Plan*>> evictions;
  for (const PoolPlan& gang : round.gangs) {
    for (const Eviction& eviction : gang.plan.evictions)
      evictions.emplace_back(&eviction, &gang.plan);
  }
  const auto plainly = [](const auto& entry) { return writing::Encode(entry); };
  std::string out;
  writing::AppendSection(out, "gangs", round.gangs, plainly);
  writing::AppendSection(out, "evict", evictions, [](const auto& entry) {
    writing::Json map = writing::Encode(*entry.first);
    map["for"] = entry.second->gang;
    return map;
  });
  writing::AppendSection(out, "pools", round.pools, plainly);
  if (!round.faults.empty()) writing::AppendSection(out, "faults", round.faults, plainly);
  return out.replace(0, out.find('"'), "{").append("}\n");
}

std::string ToJson(const Explanation& explanation) {
  writing::Json map = writing::Encode(explanation.plan);
  map["nearMisses"] = writing::Encode(explanation.near_misses);
  map["remedies"] = writing::Encode(explanation.remedies);
  return writing::JsonText(map);
}

std::string ToJson(const Capacity& capacity) {
  return writing::JsonText({{"name", capacity.gang},
                            {"copies", capacity.copies},
                            {"exact", capacity.exact},
                            {"leaves", writing::Encode(capacity.leaves)}});
}

std::string ToJson(const MovePlan& plan) {
  writing::Json map = {{"verdict", Name(plan.verdict)}};
  if (plan.verdict == MoveVerdict::kPlanned) {
    map["optimal"] = plan.optimal;
    map["cost"] = plan.cost;
  } else {
    map["reason"] = Name(plan.reason);
    map["message"] = plan.message;
  }
  map["work"] = plan.work;
  std::string out = writing::JsonText(map);
  out.pop_back();  // The lists go before the closing brace.
  writing::AppendSection(out, "steps", plan.steps,
                         [](const MoveStep& step) { return writing::Encode(step); });
  writing::AppendSection(out, "gangs", plan.fitted ? 1 : 0,
                         [&](std::size_t) { return writing::Encode(*plan.fitted); });
  return out.append("}\n");
}

std::string ToJson(const ClusterStats& stats) {
  writing::Json map = {{"nodes", stats.nodes},
                       {"pods", stats.pods},
                       {"reserved", stats.reserved},
                       {"openSessions", stats.open_sessions},
                       {"fullCopies", stats.full_copies},
                       {"strayPods", stats.stray_pods}};
  writing::PutUnlessEmpty(map, "reservations", stats.reservations);
  writing::PutUnlessEmpty(map, "holds", stats.holds);
  writing::PutUnlessEmpty(map, "gangs", stats.gangs);
  writing::PutUnlessEmpty(map, "victims", stats.victims);
  return writing::JsonText(map);
}

std::string ToJson(const DeviceStatus& status) {
  return writing::JsonText({{"providers", writing::Encode(status.providers)},
                            {"allocated", status.allocated},
                            {"unsettled", writing::Encode(status.unsettled)}});
}

std::string ToJson(const DevicePolicy& policy) {
  writing::Json map = {{"requirements", writing::Encode(policy.requirements)}};
  writing::PutDeviceRule(map, "fabric", policy.fabric);
  return writing::JsonText(map);
}

std::string ToJson(const std::vector<DeviceLink>& links) {
  return writing::JsonText({{"links", writing::Encode(links)}});
}

}  // namespace gangfit
