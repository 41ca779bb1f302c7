#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "fmt/format.h"
#include "gangfit/scenario.h"
#include "lib/scenario/encode.h"
#include "lib/scenario/spelling.h"

namespace gangfit {
namespace {

using encoding::Encode;
using encoding::JsonText;
using encoding::OrderedJson;

OrderedJson Encode(const std::string& text) { return text; }
OrderedJson Encode(const Labels& labels) { return labels; }
OrderedJson Encode(const Resources& resources);
OrderedJson Encode(const Level& level);
OrderedJson Encode(const Taint& taint);

OrderedJson Encode(const DeviceLink& link);

OrderedJson Encode(const Toleration& toleration);
OrderedJson Encode(const LabelRequirement& requirement);
OrderedJson Encode(const Group& group);
OrderedJson Encode(const NodeMask& mask);
OrderedJson Encode(const PlacedPod& pod);
OrderedJson Encode(const Fallback& fallback);
OrderedJson Encode(const Candidate& candidate);
OrderedJson Encode(const Eviction& eviction);
OrderedJson Encode(const QueueUsage& usage);
OrderedJson Encode(const PoolPlan& plan);
OrderedJson Encode(const std::map<std::string, double>& numbers) { return numbers; }
OrderedJson Encode(const RuledOut& ruled_out);
OrderedJson Encode(const NearMiss& miss);
OrderedJson Encode(const Remedy& remedy);
OrderedJson Encode(const LevelCapacity& level);
OrderedJson Encode(const LeafCapacity& leaf);
OrderedJson Encode(const ProviderStatus& status);
OrderedJson Encode(const Allocation& allocation);
OrderedJson Encode(const DevicePolicy::Requirement& requirement);

template <typename T>
OrderedJson Encode(const std::vector<T>& items) {
  OrderedJson list = OrderedJson::array();
  for (const T& item : items) list.push_back(Encode(item));
  return list;
}

template <typename T>
void PutUnlessEmpty(OrderedJson& map, const char* key, const T& value) {
  if (!value.empty()) map[key] = Encode(value);
}

OrderedJson Encode(const Resources& resources) {
  OrderedJson map = OrderedJson::object();
  for (const auto& [name, amount] : resources) {
    if (name != spelling::kMilliResource) {
      map[name] = amount;
    } else if (amount % 1000 == 0) {
      map[name] = amount / 1000;
    } else {
      map[name] = fmt::format("{}m", amount);
    }
  }
  return map;
}

OrderedJson Encode(absl::Time time) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%E*SZ", time, absl::UTCTimeZone());
}

OrderedJson Encode(const Hold& hold) {
  OrderedJson map = {{"gang", hold.gang},
                     {"priority", hold.priority},
                     {"nodes", hold.nodes},
                     {"until", Encode(hold.until)}};
  if (hold.closed) map["closed"] = true;
  return map;
}

OrderedJson Encode(const Level& level) { return {{"name", level.name}, {"key", level.key}}; }

OrderedJson Encode(const Topology& topology) {
  return {{"name", topology.name}, {"levels", Encode(topology.levels)}};
}

OrderedJson Encode(const Taint& taint) {
  OrderedJson map = {{"key", taint.key}};
  PutUnlessEmpty(map, "value", taint.value);
  map["effect"] = spelling::Of(taint.effect, spelling::kTaintEffects);
  return map;
}

OrderedJson Encode(const DeviceLink& link) {
  return {{"a", link.a}, {"b", link.b}, {"score", link.score}};
}

OrderedJson Encode(const Node& node) {
  OrderedJson map = {{"name", node.name}};
  PutUnlessEmpty(map, "labels", node.labels);
  PutUnlessEmpty(map, "allocatable", node.allocatable);
  PutUnlessEmpty(map, "used", node.used);
  PutUnlessEmpty(map, "taints", node.taints);
  if (node.unschedulable) map["unschedulable"] = true;
  PutUnlessEmpty(map, "pool", node.pool);
  PutUnlessEmpty(map, "devices", node.devices);
  PutUnlessEmpty(map, "links", node.links);
  for (const auto& [resource, trust] : node.device_trust)
    map["deviceTrust"][resource] = spelling::Of(trust, spelling::kDeviceTrusts);
  return map;
}

OrderedJson Encode(const Pod& pod) {
  // Even empty requests are written: left out, a member would get those of its leaf.
  OrderedJson map = {{"name", pod.name}, {"node", pod.node}, {"requests", Encode(pod.requests)}};
  if (pod.state != PodState::kRunning) map["state"] = spelling::Of(pod.state, spelling::kPodStates);
  PutUnlessEmpty(map, "gang", pod.gang);
  PutUnlessEmpty(map, "group", pod.group);
  if (!pod.gang.empty() || pod.index != 0) map["index"] = pod.index;
  PutUnlessEmpty(map, "devices", pod.devices);
  PutUnlessEmpty(map, "share", pod.shares);
  if (pod.priority != 0) map["priority"] = pod.priority;
  if (!pod.preemptible) map["preemptible"] = false;
  if (pod.eviction_cost != 1) map["evictionCost"] = pod.eviction_cost;
  PutUnlessEmpty(map, "queue", pod.queue);
  PutUnlessEmpty(map, "pool", pod.pool);
  if (pod.guest) map["guest"] = true;
  if (pod.permanent) map["permanent"] = true;
  return map;
}

OrderedJson Encode(const Toleration& toleration) {
  OrderedJson map = OrderedJson::object();
  PutUnlessEmpty(map, "key", toleration.key);
  map["operator"] = spelling::Of(toleration.op, spelling::kTolerationOperators);
  PutUnlessEmpty(map, "value", toleration.value);
  if (toleration.effect) map["effect"] = spelling::Of(*toleration.effect, spelling::kTaintEffects);
  return map;
}

OrderedJson Encode(const LabelRequirement& requirement) {
  OrderedJson map = {{"key", requirement.key},
                     {"operator", spelling::Of(requirement.op, spelling::kLabelOperators)}};
  PutUnlessEmpty(map, "values", requirement.values);
  return map;
}

OrderedJson Encode(const Spread& spread) { return {{"level", spread.level}, {"max", spread.max}}; }

void PutDeviceRule(OrderedJson& map, const char* key, DeviceRule rule) {
  if (rule != DeviceRule::kNone) map[key] = spelling::Of(rule, spelling::kDeviceRules);
}

OrderedJson Encode(const Group& group) {
  OrderedJson map = {{"name", group.name}};
  if (group.replicas != 1) map["replicas"] = group.replicas;
  if (group.min_replicas) map["minReplicas"] = *group.min_replicas;
  if (group.groups.empty() || group.pods != 0) map["pods"] = group.pods;
  if (group.min_pods) map["minPods"] = *group.min_pods;
  if (group.min_groups) map["minGroups"] = *group.min_groups;
  PutUnlessEmpty(map, "topology", group.topology);
  PutUnlessEmpty(map, "required", group.required);
  PutUnlessEmpty(map, "preferred", group.preferred);
  if (group.spread_pods) map["spreadPods"] = Encode(*group.spread_pods);
  if (group.spread_replicas) map["spreadReplicas"] = Encode(*group.spread_replicas);
  PutUnlessEmpty(map, "requests", group.requests);
  PutUnlessEmpty(map, "nodeSelector", group.node_selector);
  PutUnlessEmpty(map, "nodeAffinity", group.node_affinity);
  PutUnlessEmpty(map, "tolerations", group.tolerations);
  PutUnlessEmpty(map, "share", group.shares);
  PutDeviceRule(map, "deviceDomain", group.device_domain);
  PutDeviceRule(map, "fabric", group.fabric);
  PutUnlessEmpty(map, "deviceResources", group.device_resources);
  if (const auto& rule = group.exclusive) {
    map["exclusive"] = {{"level", rule->level}, {"key", rule->key}};
    PutUnlessEmpty(map["exclusive"], "owner", rule->owner);
  }
  if (const auto& rule = group.together)
    map["together"] = {{"level", rule->level}, {"key", rule->key}};
  if (group.max_replicas != 0) map["maxReplicas"] = group.max_replicas;
  if (group.max_pods != 0) map["maxPods"] = group.max_pods;
  if (group.spares != 0) map["spares"] = group.spares;
  PutUnlessEmpty(map, "groups", group.groups);
  return map;
}

OrderedJson Encode(const NodeMask& mask) {
  OrderedJson map = OrderedJson::object();
  PutUnlessEmpty(map, "group", mask.group);
  PutUnlessEmpty(map, "deny", mask.deny);
  if (mask.allow) map["allow"] = *mask.allow;
  return map;
}

OrderedJson Encode(const Fallback& fallback) {
  return {{"tolerations", Encode(fallback.tolerations)}, {"priority", fallback.priority}};
}

OrderedJson Encode(const Candidate& candidate) {
  return {{"pod", candidate.pod}, {"rank", candidate.rank}, {"cost", candidate.cost}};
}

OrderedJson Encode(const Pool& pool) {
  OrderedJson map = {{"name", pool.name}};
  PutUnlessEmpty(map, "awayPools", pool.away_pools);
  return map;
}

OrderedJson Encode(const Queue& queue) {
  OrderedJson map = {{"name", queue.name}, {"weight", queue.weight}};
  PutUnlessEmpty(map, "limits", queue.limits);
  return map;
}

OrderedJson Encode(const GangRequest& request) {
  OrderedJson map = Encode(request.gang.root);
  if (request.gang.priority != 0) map["priority"] = request.gang.priority;
  if (request.gang.preempt) map["preempt"] = true;
  if (!request.gang.preemptible) map["preemptible"] = false;
  PutUnlessEmpty(map, "queue", request.gang.queue);
  PutUnlessEmpty(map, "pools", request.gang.pools);
  PutUnlessEmpty(map, "away", request.gang.away);
  if (const auto& until = request.gang.hold_until) map["holdUntil"] = Encode(*until);
  if (const auto& wait = request.gang.wait)
    map["wait"] = {{"score", wait->score}, {"until", Encode(wait->until)}};
  if (request.gang.repair) map["repair"] = true;
  if (request.options.candidates) map["candidates"] = Encode(*request.options.candidates);
  PutUnlessEmpty(map, "masks", request.options.masks);
  PutUnlessEmpty(map, "hints", request.options.hints);
  if (request.options.use_releasing) map["useReleasing"] = true;
  if (request.options.share_policy != SharePolicy::kLeastFragmentation)
    map["sharePolicy"] = spelling::Of(request.options.share_policy, spelling::kSharePolicies);
  if (request.options.budget != 0) map["budget"] = request.options.budget;
  return map;
}

OrderedJson Encode(const PlacedPod& pod) {
  OrderedJson map = {{"group", pod.group}, {"index", pod.index}, {"node", pod.node}};
  PutUnlessEmpty(map, "devices", pod.devices);
  return map;
}

OrderedJson Encode(const RuledOut& ruled_out) {
  OrderedJson map = {{"cause", Name(ruled_out.cause)}};
  PutUnlessEmpty(map, "resource", ruled_out.resource);
  map["nodes"] = ruled_out.nodes;
  return map;
}

OrderedJson Encode(const Blocker& blocker) {
  return {{"group", blocker.group},          {"level", blocker.level},
          {"domain", blocker.domain},        {"needed", blocker.needed},
          {"fitting", blocker.fitting},      {"leaf", blocker.leaf},
          {"openNodes", blocker.open_nodes}, {"ruledOut", Encode(blocker.ruled_out)}};
}

OrderedJson Encode(const Eviction& eviction) {
  return {{"pod", eviction.pod}, {"node", eviction.node}, {"reason", Name(eviction.reason)}};
}

OrderedJson Encode(const Plan& plan) {
  OrderedJson map = {{"name", plan.gang}, {"verdict", Name(plan.verdict)}};
  if (plan.verdict == Verdict::kPlaced) {
    map["optimal"] = plan.optimal;
    map["score"] = plan.score;
    map["cost"] = plan.cost;
    map["pods"] = Encode(plan.pods);
    PutUnlessEmpty(map, "evictions", plan.evictions);
  } else {
    map["reason"] = Name(plan.reason);
    map["message"] = plan.message;
    if (plan.verdict == Verdict::kInfeasible) map["blocker"] = Encode(plan.blocker);
    if (plan.verdict == Verdict::kWaiting) map["score"] = plan.score;
  }
  if (plan.guest) map["guest"] = true;
  if (plan.hold) map["hold"] = Encode(*plan.hold);
  map["lacking"] = plan.lacking;
  map["work"] = plan.work;
  return map;
}

OrderedJson Encode(const NearMiss& miss) {
  return {{"group", miss.group},   {"level", miss.level},     {"domain", miss.domain},
          {"needed", miss.needed}, {"fitting", miss.fitting}, {"nodes", miss.nodes}};
}

OrderedJson Encode(const Remedy& remedy) {
  return {{"kind", Name(remedy.kind)},  {"message", remedy.message}, {"group", remedy.group},
          {"level", remedy.level},      {"count", remedy.count},     {"nodes", remedy.nodes},
          {"plan", Encode(remedy.plan)}};
}

OrderedJson Encode(const LevelCapacity& level) {
  return {{"level", level.level},
          {"domains", level.domains},
          {"fittingDomains", level.fitting_domains},
          {"usable", level.usable},
          {"largest", level.largest},
          {"largestDomain", level.largest_domain}};
}

OrderedJson Encode(const LeafCapacity& leaf) {
  return {{"group", leaf.group},
          {"pods", leaf.pods},
          {"requests", Encode(leaf.requests)},
          {"free", Encode(leaf.free)},
          {"levels", Encode(leaf.levels)}};
}

OrderedJson Encode(const PoolPlan& plan) {
  OrderedJson map = Encode(plan.plan);
  PutUnlessEmpty(map, "pool", plan.pool);
  map["priority"] = plan.priority;
  map["borrowed"] = plan.borrowed;
  for (std::size_t i = 0; i < plan.plan.pods.size(); ++i)
    map["pods"][i].update({{"pool", plan.pool}, {"priority", plan.priority}});
  return map;
}

OrderedJson Encode(const QueueUsage& usage) {
  return {{"name", usage.queue},
          {"used", Encode(usage.used)},
          {"cost", usage.cost},
          {"demand", usage.demand},
          {"share", usage.share}};
}

OrderedJson Encode(const PoolUsage& usage) {
  return {{"name", usage.pool}, {"size", Encode(usage.size)}, {"queues", Encode(usage.queues)}};
}

OrderedJson Encode(const ProviderStatus& status) {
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

OrderedJson Encode(const Allocation& allocation) {
  OrderedJson map = {{"pod", allocation.pod}, {"node", allocation.node}};
  PutUnlessEmpty(map, "devices", allocation.devices);
  map["state"] = Name(allocation.state);
  map["reservation"] = static_cast<std::uint64_t>(allocation.reservation);
  return map;
}

OrderedJson Encode(const DevicePolicy::Requirement& requirement) {
  OrderedJson map = {{"resource", requirement.resource}};
  PutDeviceRule(map, "rule", requirement.rule);
  return map;
}

// One entry a line: a dump of a large cluster stays small, and grep and diff work on it.
template <typename T, typename EncodeOne>
void AppendSection(std::string& out, std::string_view key, const std::vector<T>& entries,
                   const EncodeOne& encode) {
  out.append(",\n \"").append(key).append("\": [");
  for (const T& entry : entries) {
    out.append(&entry == entries.data() ? "\n  " : ",\n  ").append(JsonText(encode(entry)));
  }
  out.append("\n ]");
}

template <typename Table>
void AppendTables(std::string& out, std::string_view key,
                  const std::map<std::string, Table>& tables) {
  if (tables.empty()) return;
  OrderedJson map;
  for (const auto& [name, table] : tables) map[name] = Encode(table);
  out.append(",\n \"").append(key).append("\": ").append(JsonText(map));
}

void AppendSetup(std::string& out, const PoolSetup& setup) {
  const auto plainly = [](const auto& entry) { return Encode(entry); };
  if (!setup.pools.empty()) AppendSection(out, "pools", setup.pools, plainly);
  if (!setup.queues.empty()) AppendSection(out, "queues", setup.queues, plainly);
  if (setup.fair_share == FairShare()) return;
  OrderedJson map = {{"protectedFraction", setup.fair_share.protected_fraction}};
  PutUnlessEmpty(map, "resources", setup.fair_share.resources);
  out.append(",\n \"fairShare\": ").append(JsonText(map));
}

bool HasShares(const Group& group) {
  return !group.shares.empty() || std::any_of(group.groups.begin(), group.groups.end(), HasShares);
}

// With the defaults that would otherwise be read as its gang's values.
OrderedJson EncodeMember(const Pod& pod, const Gang& gang) {
  OrderedJson map = Encode(pod);
  if (HasShares(gang.root)) map["share"] = Encode(pod.shares);
  if (gang.priority != 0) map["priority"] = pod.priority;
  if (!gang.preemptible) map["preemptible"] = pod.preemptible;
  if (!gang.queue.empty()) map["queue"] = pod.queue;
  return map;
}

}  // namespace

std::string ToJson(const Scenario& scenario) {
  std::string out = fmt::format(R"({{"format": "{}")", spelling::kFormat);
  const auto plainly = [](const auto& entry) { return Encode(entry); };
  std::map<std::string_view, const Gang*> gangs;
  for (const GangRequest& request : scenario.gangs)
    gangs.emplace(request.gang.root.name, &request.gang);
  std::vector<const Pod*> running;
  running.reserve(scenario.running.size());
  for (const Pod& pod : scenario.running) running.push_back(&pod);
  std::stable_sort(running.begin(), running.end(),
                   [](const Pod* a, const Pod* b) { return a->started < b->started; });
  const auto with_its_own = [&](const Pod* pod) {
    const auto gang = gangs.find(pod->gang);
    return gang == gangs.end() ? Encode(*pod) : EncodeMember(*pod, *gang->second);
  };
  if (scenario.now) out.append(",\n \"now\": ").append(JsonText(Encode(*scenario.now)));
  if (!scenario.topologies.empty()) AppendSection(out, "topologies", scenario.topologies, plainly);
  AppendTables(out, "partitionTables", scenario.partition_tables);
  AppendTables(out, "templateTables", scenario.template_tables);
  if (scenario.mix) AppendSection(out, "mix", *scenario.mix, plainly);
  AppendSetup(out, scenario.pool_setup);
  if (!scenario.nodes.empty()) AppendSection(out, "nodes", scenario.nodes, plainly);
  if (!scenario.running.empty()) AppendSection(out, "running", running, with_its_own);
  if (!scenario.running_gangs.empty())
    AppendSection(out, "runningGangs", scenario.running_gangs, plainly);
  if (!scenario.holds.empty()) AppendSection(out, "holds", scenario.holds, plainly);
  if (!scenario.gangs.empty()) AppendSection(out, "gangs", scenario.gangs, plainly);
  return out.append("}\n");
}

std::string ToJson(const Plan& plan) { return JsonText(Encode(plan)); }

std::string ToJson(const std::vector<PoolPlan>& plans) { return JsonText(Encode(plans)); }

std::string ToJson(const Round& round) {
  std::vector<std::pair<const Eviction*, const Plan*>> evictions;
  for (const PoolPlan& gang : round.gangs) {
    for (const Eviction& eviction : gang.plan.evictions)
      evictions.emplace_back(&eviction, &gang.plan);
  }
  const auto plainly = [](const auto& entry) { return Encode(entry); };
  std::string out;
  AppendSection(out, "gangs", round.gangs, plainly);
  AppendSection(out, "evict", evictions, [](const auto& entry) {
    OrderedJson map = Encode(*entry.first);
    map["for"] = entry.second->gang;
    return map;
  });
  AppendSection(out, "pools", round.pools, plainly);
  return out.replace(0, out.find('"'), "{").append("}\n");
}

std::string ToJson(const Explanation& explanation) {
  OrderedJson map = Encode(explanation.plan);
  map["nearMisses"] = Encode(explanation.near_misses);
  map["remedies"] = Encode(explanation.remedies);
  return JsonText(map);
}

std::string ToJson(const Capacity& capacity) {
  return JsonText({{"name", capacity.gang},
                   {"copies", capacity.copies},
                   {"exact", capacity.exact},
                   {"leaves", Encode(capacity.leaves)}});
}

std::string ToJson(const ClusterStats& stats) {
  return JsonText({{"nodes", stats.nodes},
                   {"pods", stats.pods},
                   {"reserved", stats.reserved},
                   {"openSessions", stats.open_sessions},
                   {"fullCopies", stats.full_copies},
                   {"strayPods", stats.stray_pods}});
}

std::string ToJson(const DeviceStatus& status) {
  return JsonText({{"providers", Encode(status.providers)},
                   {"allocated", status.allocated},
                   {"unsettled", Encode(status.unsettled)}});
}

std::string ToJson(const DevicePolicy& policy) {
  OrderedJson map = {{"requirements", Encode(policy.requirements)}};
  PutDeviceRule(map, "fabric", policy.fabric);
  return JsonText(map);
}

std::string ToJson(const std::vector<DeviceLink>& links) {
  return JsonText({{"links", Encode(links)}});
}

}  // namespace gangfit
