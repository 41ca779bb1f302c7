// A scenario as JSON.
#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "gangfit/detail/base/format.h"
#include "gangfit/detail/base/sort.h"
#include "gangfit/scenario.h"
#include "lib/scenario/spelling.h"
#include "lib/scenario/writing.h"

namespace gangfit {
namespace writing {

Json Encode(const Level& level) { return {{"name", level.name}, {"key", level.key}}; }

Json Encode(const Topology& topology) {
  return {{"name", topology.name}, {"levels", Encode(topology.levels)}};
}

Json Encode(const Node& node) {
  Json map = {{"name", node.name}};
  PutUnlessEmpty(map, "labels", node.labels);
  PutUnlessEmpty(map, "allocatable", node.allocatable);
  PutUnlessEmpty(map, "used", node.used);
  PutUnlessEmpty(map, "taints", node.taints);
  if (node.unschedulable) map["unschedulable"] = true;
  PutUnlessEmpty(map, "pool", node.pool);
  // Counters are no resources, so even one that is named "cpu" is written as it is.
  if (!node.counters.empty()) map["counters"] = node.counters;
  PutUnlessEmpty(map, "devices", node.devices);
  PutUnlessEmpty(map, "links", node.links);
  for (const auto& [resource, trust] : node.device_trust)
    map["deviceTrust"][resource] = spelling::Of(trust, spelling::kDeviceTrusts);
  return map;
}

Json Encode(const Pod& pod) {
  // Even empty requests are written: left out, a member would get those of its leaf.
  Json map = {{"name", pod.name}, {"node", pod.node}, {"requests", Encode(pod.requests)}};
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
  if (pod.reserved) map["reserved"] = true;
  return map;
}

Json Encode(const Toleration& toleration) {
  Json map = Json::Map();
  PutUnlessEmpty(map, "key", toleration.key);
  map["operator"] = spelling::Of(toleration.op, spelling::kTolerationOperators);
  PutUnlessEmpty(map, "value", toleration.value);
  if (toleration.effect) map["effect"] = spelling::Of(*toleration.effect, spelling::kTaintEffects);
  return map;
}

Json Encode(const LabelRequirement& requirement) {
  Json map = {{"key", requirement.key},
              {"operator", spelling::Of(requirement.op, spelling::kLabelOperators)}};
  PutUnlessEmpty(map, "values", requirement.values);
  return map;
}

Json Encode(const DeviceRequest& request) {
  Json map = {{"name", request.name}};
  if (request.count != 1) map["count"] = request.count;
  if (request.all) map["all"] = true;
  PutUnlessEmpty(map, "resource", request.resource);
  PutUnlessEmpty(map, "selector", request.selector);
  PutUnlessEmpty(map, "tolerations", request.tolerations);
  return map;
}

Json Encode(const DeviceConstraint& constraint) {
  Json map = {{"attribute", constraint.attribute}};
  PutUnlessEmpty(map, "requests", constraint.requests);
  if (constraint.distinct) map["distinct"] = true;
  return map;
}

Json Encode(const DeviceClaim& claim) {
  Json map = {{"requests", Encode(claim.requests)}};
  PutUnlessEmpty(map, "constraints", claim.constraints);
  PutUnlessEmpty(map, "sharedAs", claim.shared_as);
  return map;
}

Json Encode(const Spread& spread) { return {{"level", spread.level}, {"max", spread.max}}; }

Json Encode(const Group& group) {
  Json map = {{"name", group.name}};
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
  PutUnlessEmpty(map, "claims", group.claims);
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
  if (group.moves != Moves::kNever) map["moves"] = spelling::Of(group.moves, spelling::kMoves);
  PutUnlessEmpty(map, "groups", group.groups);
  return map;
}

Json Encode(const NodeMask& mask) {
  Json map = Json::Map();
  PutUnlessEmpty(map, "group", mask.group);
  PutUnlessEmpty(map, "deny", mask.deny);
  if (mask.allow) map["allow"] = *mask.allow;
  PutUnlessEmpty(map, "rule", mask.rule);
  PutUnlessEmpty(map, "avoid", mask.avoid);
  PutUnlessEmpty(map, "topology", mask.topology);
  PutUnlessEmpty(map, "level", mask.level);
  return map;
}

Json Encode(const Fallback& fallback) {
  return {{"tolerations", Encode(fallback.tolerations)}, {"priority", fallback.priority}};
}

Json Encode(const Candidate& candidate) {
  return {{"pod", candidate.pod}, {"rank", candidate.rank}, {"cost", candidate.cost}};
}

Json Encode(const DisruptionBudget& budget) {
  return {{"name", budget.name}, {"pods", budget.pods}, {"allowed", budget.allowed}};
}

Json Encode(const Pool& pool) {
  Json map = {{"name", pool.name}};
  PutUnlessEmpty(map, "awayPools", pool.away_pools);
  return map;
}

Json Encode(const Queue& queue) {
  Json map = {{"name", queue.name}, {"weight", queue.weight}};
  PutUnlessEmpty(map, "limits", queue.limits);
  return map;
}

Json Encode(const GangRequest& request) {
  Json map = Encode(request.gang.root);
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

namespace {

template <typename Table>
void AppendTables(std::string& out, std::string_view key,
                  const std::map<std::string, Table>& tables) {
  if (tables.empty()) return;
  Json map;
  for (const auto& [name, table] : tables) map[name] = Encode(table);
  out.append(",\n \"").append(key).append("\": ").append(JsonText(map));
}

void AppendSetup(std::string& out, const PoolSetup& setup) {
  const auto plainly = [](const auto& entry) { return Encode(entry); };
  if (!setup.pools.empty()) AppendSection(out, "pools", setup.pools, plainly);
  if (!setup.queues.empty()) AppendSection(out, "queues", setup.queues, plainly);
  if (setup.fair_share == FairShare()) return;
  Json map = {{"protectedFraction", setup.fair_share.protected_fraction}};
  PutUnlessEmpty(map, "resources", setup.fair_share.resources);
  out.append(",\n \"fairShare\": ").append(JsonText(map));
}

void AppendGoal(std::string& out, const MoveGoal& goal, std::int64_t budget) {
  Json map = Json::Map();
  PutUnlessEmpty(map, "fit", goal.fit);
  PutUnlessEmpty(map, "empty", goal.empty);
  if (const auto& free = goal.free)
    map["free"] = {{"level", free->level}, {"count", free->count}, {"resource", free->resource}};
  if (goal.max_cost) map["maxCost"] = *goal.max_cost;
  if (budget != 0) map["budget"] = budget;
  out.append(",\n \"goal\": ").append(JsonText(map));
}

bool HasShares(const Group& group) {
  return !group.shares.empty() || std::any_of(group.groups.begin(), group.groups.end(), HasShares);
}

// Encodes a pod of a pending gang. It also writes the default values that a reader would otherwise
// take from the gang.
Json EncodeMember(const Pod& pod, const Gang& gang) {
  Json map = Encode(pod);
  if (HasShares(gang.root)) map["share"] = Encode(pod.shares);
  if (gang.priority != 0) map["priority"] = pod.priority;
  if (!gang.preemptible) map["preemptible"] = pod.preemptible;
  if (!gang.queue.empty()) map["queue"] = pod.queue;
  return map;
}

}  // namespace

}  // namespace writing

std::string ToJson(const Scenario& scenario) {
  std::string out = detail::Format(R"({{"format": "{}")", spelling::kFormat);
  const auto plainly = [](const auto& entry) { return writing::Encode(entry); };
  std::map<std::string_view, const Gang*> gangs;
  for (const GangRequest& request : scenario.gangs)
    gangs.emplace(request.gang.root.name, &request.gang);
  std::vector<const Pod*> running;
  running.reserve(scenario.running.size());
  for (const Pod& pod : scenario.running) running.push_back(&pod);
  detail::StableSort(running, [](const Pod* a, const Pod* b) { return a->started < b->started; });
  const auto with_its_own = [&](const Pod* pod) {
    const auto gang = gangs.find(pod->gang);
    return gang == gangs.end() ? writing::Encode(*pod) : writing::EncodeMember(*pod, *gang->second);
  };
  if (scenario.now)
    out.append(",\n \"now\": ").append(writing::JsonText(writing::Encode(*scenario.now)));
  if (scenario.goal) writing::AppendGoal(out, *scenario.goal, scenario.goal_budget);
  if (!scenario.topologies.empty())
    writing::AppendSection(out, "topologies", scenario.topologies, plainly);
  writing::AppendTables(out, "partitionTables", scenario.partition_tables);
  writing::AppendTables(out, "templateTables", scenario.template_tables);
  if (scenario.mix) writing::AppendSection(out, "mix", *scenario.mix, plainly);
  writing::AppendSetup(out, scenario.pool_setup);
  if (!scenario.nodes.empty()) writing::AppendSection(out, "nodes", scenario.nodes, plainly);
  if (!scenario.running.empty()) writing::AppendSection(out, "running", running, with_its_own);
  if (!scenario.running_gangs.empty())
    writing::AppendSection(out, "runningGangs", scenario.running_gangs, plainly);
  if (!scenario.holds.empty()) writing::AppendSection(out, "holds", scenario.holds, plainly);
  if (!scenario.disruption_budgets.empty())
    writing::AppendSection(out, "disruptionBudgets", scenario.disruption_budgets, plainly);
  if (!scenario.gangs.empty()) writing::AppendSection(out, "gangs", scenario.gangs, plainly);
  return out.append("}\n");
}

}  // namespace gangfit
