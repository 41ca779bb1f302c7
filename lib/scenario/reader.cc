// Reads a scenario from its parsed document. It checks only the form; lib/validate checks the
// meaning.
#include "lib/scenario/reader.h"

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "gangfit/detail/base/errors.h"
#include "gangfit/detail/base/group_path.h"
#include "gangfit/limits.h"
#include "gangfit/links.h"
#include "gangfit/quantity.h"
#include "gangfit/scenario.h"
#include "lib/scenario/claims_reader.h"
#include "lib/scenario/document.h"
#include "lib/scenario/goal_reader.h"
#include "lib/scenario/lifetime_reader.h"
#include "lib/scenario/node_count.h"
#include "lib/scenario/pools_reader.h"
#include "lib/scenario/sharing_reader.h"
#include "lib/scenario/spelling.h"

namespace gangfit {
namespace {

std::int32_t ReadInt32OrZero(const Field& field) { return reading::ReadInt32(field).value_or(0); }

Topology ReadTopologyEntry(const Field& field) {
  field.AllowOnly({"name", "levels"});
  Topology topology{.name = field["name"].Required().Text()};
  for (const Field& level : field["levels"].Required().Items()) {
    level.AllowOnly({"name", "key"});
    topology.levels.push_back(
        {.name = level["name"].Required().Text(), .key = level["key"].Required().Text()});
  }
  return topology;
}

Device ReadDeviceEntry(const Field& field) {
  field.AllowOnly({"id", "resource", "domain", "fabrics", "healthy", "model", "memory", "slots",
                   "partitions", "templates", "attributes", "taints", "consumes", "remote"});
  // Only a device for claims may lack a resource.
  const Field resource = field["attributes"] ? field["resource"] : field["resource"].Required();
  return {
      .id = field["id"].Required().Text(),
      .resource = resource.Text(),
      .domain = field["domain"].Text(),
      .fabrics = field["fabrics"].Texts(),
      .healthy = field["healthy"].Bool().value_or(true),
      .model = field["model"].Text(),
      .memory = reading::ReadQuantity(field["memory"], Rounding::kDown).value_or(0),
      .slots = reading::ReadInt32(field["slots"]).value_or(Device().slots),
      .partitions = field["partitions"].Text(),
      .templates = field["templates"].Text(),
      .attributes = field["attributes"].AsLabels(),
      .taints = field["taints"].AsTaints(),
      .consumes = reading::ReadCounters(field["consumes"], Rounding::kUp),
      .remote = field["remote"].Bool().value_or(false),
  };
}

// The matrix's GPUs open the list. Devices of other resources, such as NICs, may follow.
std::vector<DeviceLink> ReadLinkMatrix(const Field& field, const std::vector<Device>& devices) {
  std::vector<std::string> ids;
  for (const Device& device : devices) {
    if (device.resource != devices.front().resource) break;
    ids.push_back(device.id);
  }
  absl::StatusOr<std::vector<DeviceLink>> links = ParseLinkMatrix(field.Text(), ids);
  if (links.ok()) return *std::move(links);
  field.Refuse(links.status());
  return {};
}

Node ReadNodeEntry(const Field& field) {
  field.AllowOnly({"name", "pool", "labels", "allocatable", "used", "taints", "unschedulable",
                   "devices", "links", "linkMatrix", "deviceTrust", "counters"});
  Node node{
      .name = field["name"].Required().Text(),
      .labels = field["labels"].AsLabels(),
      .allocatable = field["allocatable"].AsResources(Rounding::kDown),
      .used = field["used"].AsResources(Rounding::kUp),
      .taints = field["taints"].AsTaints(),
      .unschedulable = field["unschedulable"].Bool().value_or(false),
  };
  node.devices = field["devices"].AsDevices();
  node.counters = reading::ReadCounters(field["counters"], Rounding::kDown);
  node.pool = field["pool"].Text();
  node.links = field["links"].AsDeviceLinks();
  for (const Field& entry : field["deviceTrust"].Members()) {
    node.device_trust[std::string(entry.key())] =
        spelling::Read<DeviceTrust>(entry.Required(), spelling::kDeviceTrusts);
  }
  if (const Field matrix = field["linkMatrix"]) {
    if (field["links"]) matrix.Refuse("the node also has links; give one or the other");
    node.links = ReadLinkMatrix(matrix, node.devices);
  }
  return node;
}

Pod ReadPodEntry(const Field& field) {
  field.AllowOnly({"name", "node", "requests", "state", "gang", "group", "index", "devices",
                   "share", "priority", "preemptible", "evictionCost", "queue", "pool", "guest",
                   "permanent", "reserved"});
  return {
      .name = field["name"].Required().Text(),
      .node = field["node"].Required().Text(),
      .requests = field["requests"].AsResources(Rounding::kUp),
      .state = spelling::Read<PodState>(field["state"], spelling::kPodStates),
      .gang = field["gang"].Text(),
      .group = field["group"].Text(),
      .index = ReadInt32OrZero(field["index"]),
      .devices = field["devices"].AsDeviceUses(),
      .shares = field["share"].AsShares(),
      .priority = ReadInt32OrZero(field["priority"]),
      .preemptible = field["preemptible"].Bool().value_or(true),
      .eviction_cost = reading::ReadEvictionCost(field["evictionCost"]),
      .queue = field["queue"].Text(),
      .pool = field["pool"].Text(),
      .guest = field["guest"].Bool().value_or(false),
      .permanent = field["permanent"].Bool().value_or(false),
      .reserved = field["reserved"].Bool().value_or(false),
  };
}

std::optional<Spread> ReadSpreadEntry(const Field& field) {
  if (!field) return std::nullopt;
  field.AllowOnly({"level", "max"});
  return Spread{.level = field["level"].Required().Text(),
                .max = field["max"].Required().Integer().value_or(1)};
}

void CheckGroupKeys(const Field& field, bool is_root) {
  if (is_root) {
    field.AllowOnly({"name",        "groups",       "minGroups",    "pods",
                     "minPods",     "topology",     "required",     "preferred",
                     "spreadPods",  "requests",     "nodeSelector", "nodeAffinity",
                     "tolerations", "deviceDomain", "fabric",       "deviceResources",
                     "priority",    "preempt",      "preemptible",  "queue",
                     "masks",       "hints",        "useReleasing", "budget",
                     "share",       "sharePolicy",  "pools",        "away",
                     "candidates",  "exclusive",    "together",     "maxPods",
                     "spares",      "holdUntil",    "wait",         "repair",
                     "claims",      "moves"});
  } else {
    field.AllowOnly({"name",         "groups",       "minGroups",       "pods",
                     "minPods",      "replicas",     "minReplicas",     "topology",
                     "required",     "preferred",    "spreadPods",      "spreadReplicas",
                     "requests",     "nodeSelector", "nodeAffinity",    "tolerations",
                     "deviceDomain", "fabric",       "deviceResources", "share",
                     "exclusive",    "maxReplicas",  "maxPods",         "spares",
                     "claims",       "moves"});
  }
  reading::RefuseBlankKeys(field);
  for (const char* key : {"topology", "required", "preferred"}) {
    if (field[key] && field[key].TextView().empty()) field[key].Refuse("is empty");
  }
  if (!field["pods"] && field["groups"].Items().empty()) field.Refuse("needs pods or groups");
}

Group ReadGroupEntry(const Field& field, bool is_root) {
  CheckGroupKeys(field, is_root);
  Group group{
      .name = field["name"].Required().Text(),
      .replicas = field["replicas"].Integer().value_or(1),
      .min_replicas = field["minReplicas"].Integer(),
      .pods = field["pods"].Integer().value_or(0),
      .min_pods = field["minPods"].Integer(),
      .min_groups = field["minGroups"].Integer(),
      .topology = field["topology"].Text(),
      .required = field["required"].Text(),
      .preferred = field["preferred"].Text(),
      .spread_pods = ReadSpreadEntry(field["spreadPods"]),
      .spread_replicas = ReadSpreadEntry(field["spreadReplicas"]),
      .requests = field["requests"].AsResources(Rounding::kUp),
      .node_selector = field["nodeSelector"].AsLabels(),
      .tolerations = field["tolerations"].AsTolerations(),
      .shares = field["share"].AsShares(),
      .device_domain = spelling::Read<DeviceRule>(field["deviceDomain"], spelling::kDeviceRules),
      .fabric = spelling::Read<DeviceRule>(field["fabric"], spelling::kDeviceRules),
      .device_resources = field["deviceResources"].Texts(),
  };
  reading::ReadKeyedRules(field, group);
  reading::ReadGrowth(field, group);
  group.claims = reading::ReadDeviceClaims(field["claims"]);
  group.moves = spelling::Read<Moves>(field["moves"], spelling::kMoves);
  for (const Field& term : field["nodeAffinity"].Items()) {
    group.node_affinity.push_back(term.AsRequirements());
  }
  for (const Field& child : field["groups"].Items()) {
    group.groups.push_back(ReadGroupEntry(child, /*is_root=*/false));
  }
  return group;
}

// Reads a group of `runningGangs`, which has only what Changes::gangs keeps.
Group ReadOutlineEntry(const Field& field) {
  field.AllowOnly({"name", "groups", "minGroups", "pods", "minPods", "replicas", "minReplicas",
                   "topology", "exclusive", "together"});
  Group group{field["name"].Required().Text(), field["replicas"].Integer().value_or(1),
              field["minReplicas"].Integer(),  field["pods"].Integer().value_or(0),
              field["minPods"].Integer(),      field["minGroups"].Integer()};
  group.topology = field["topology"].Text();
  reading::ReadKeyedRules(field, group);
  for (const Field& child : field["groups"].Items())
    group.groups.push_back(ReadOutlineEntry(child));
  return group;
}

GangRequest ReadGangEntry(const Field& field) {
  GangRequest request;
  request.gang.root = ReadGroupEntry(field, /*is_root=*/true);
  reading::ReadPriorityAndPools(field, request);
  reading::ReadLifetime(field, request.gang);
  for (const Field& entry : field["masks"].Items()) {
    entry.AllowOnly({"group", "deny", "allow", "rule", "avoid", "topology", "level"});
    reading::RefuseBlankKeys(entry);
    NodeMask& mask = request.options.masks.emplace_back();
    mask.group = entry["group"].Text();
    mask.rule = entry["rule"].Text();
    mask.deny = entry["deny"].Texts();
    if (const Field allow = entry["allow"]) mask.allow = allow.Texts();
    mask.avoid = entry["avoid"].Texts();
    mask.topology = entry["topology"].Text();
    mask.level = entry["level"].Text();
  }
  request.options.hints = field["hints"].Texts();
  request.options.use_releasing = field["useReleasing"].Bool().value_or(false);
  request.options.share_policy =
      spelling::Read<SharePolicy>(field["sharePolicy"], spelling::kSharePolicies);
  request.options.budget = field["budget"].Integer().value_or(0);
  return request;
}

}  // namespace

std::vector<DeviceLink> Field::AsDeviceLinks() const {
  std::vector<DeviceLink> links;
  for (const Field& entry : Items()) {
    entry.AllowOnly({"a", "b", "score"});
    links.push_back({.a = entry["a"].Required().Text(),
                     .b = entry["b"].Required().Text(),
                     .score = ReadInt32OrZero(entry["score"].Required())});
  }
  return links;
}

std::vector<DeviceUse> Field::AsDeviceUses() const {
  std::vector<DeviceUse> uses;
  for (const Field& entry : Items()) {
    entry.AllowOnly({"id", "start", "template", "request", "sharedClaim"});
    uses.push_back({entry["id"].Required().Text(), reading::ReadInt32(entry["start"]),
                    entry["template"].Text(), entry["request"].Text(),
                    entry["sharedClaim"].Text()});
  }
  return uses;
}

std::vector<Device> Field::AsDevices() const {
  std::vector<Device> devices;
  for (const Field& entry : Items()) devices.push_back(ReadDeviceEntry(entry));
  return devices;
}

std::vector<Share> Field::AsShares() const {
  if (*this && value_->kind == Value::Kind::kMap) return {reading::ReadShare(*this)};
  std::vector<Share> shares;
  for (const Field& entry : Items()) shares.push_back(reading::ReadShare(entry));
  return shares;
}

Omissions Omissions::Of(const Field& entry) {
  return {!entry["requests"], !entry["share"], !entry["priority"], !entry["preemptible"],
          !entry["queue"]};
}

void MemberDefaults::Add(const Gang& gang) { gangs_.try_emplace(gang.root.name, &gang, gang.root); }

bool MemberDefaults::Fill(const Omissions& omitted, Pod& member) const {
  const auto found = gangs_.find(member.gang);
  if (found == gangs_.end()) return false;
  const auto& [gang, paths] = found->second;
  const Group* leaf = paths.Find(member.group);
  if (leaf == nullptr || member.index < 0 || member.index >= leaf->pods) return false;
  if (omitted.requests) member.requests = leaf->requests;
  if (omitted.shares) member.shares = leaf->shares;
  if (omitted.priority) member.priority = gang->priority;
  if (omitted.preemptible) member.preemptible = gang->preemptible;
  if (omitted.queue) member.queue = gang->queue;
  return true;
}

Scenario ReadScenario(const Field& root) {
  const Field format = root["format"].Required();
  if (format.TextView() != spelling::kFormat) {
    format.Refuse("{} is not {}, the format that this version reads",
                  spelling::Quote(format.Text()), spelling::kFormat);
  }

  root.AllowOnly({"format", "topologies", "nodes", "running", "gangs", "partitionTables",
                  "templateTables", "mix", "runningGangs", "pools", "queues", "fairShare", "holds",
                  "now", "disruptionBudgets", "goal"});
  const std::vector<Field> nodes = root["nodes"].Items();
  if (std::ssize(nodes) > limits::kNodes) {
    root["nodes"].Refuse(detail::TooManyNodes(std::ssize(nodes)));
    return {};
  }

  Scenario scenario;
  reading::ReadTablesAndMix(root, scenario);
  scenario.pool_setup = reading::ReadPoolSetup(root);
  scenario.disruption_budgets = reading::ReadDisruptionBudgets(root["disruptionBudgets"]);
  reading::ReadHoldsAndClock(root, scenario);
  reading::ReadGoal(root["goal"], scenario);
  for (const Field& entry : root["runningGangs"].Items())
    scenario.running_gangs.push_back(ReadOutlineEntry(entry));
  for (const Field& entry : root["topologies"].Items()) {
    scenario.topologies.push_back(ReadTopologyEntry(entry));
  }
  scenario.nodes.reserve(nodes.size());
  for (const Field& entry : nodes) scenario.nodes.push_back(ReadNodeEntry(entry));
  for (const Field& entry : root["gangs"].Items()) scenario.gangs.push_back(ReadGangEntry(entry));

  MemberDefaults defaults;
  for (const GangRequest& request : scenario.gangs) defaults.Add(request.gang);
  for (const Field& entry : root["running"].Items()) {
    Pod& pod = scenario.running.emplace_back(ReadPodEntry(entry));
    pod.started = std::ssize(scenario.running) - 1;
    defaults.Fill(Omissions::Of(entry), pod);
  }
  return scenario;
}

absl::StatusOr<Scenario> ReadScenario(std::string_view json) {
  return detail::Guarded([&]() -> absl::StatusOr<Scenario> {
    NodeCount nodes;
    nodes.Feed(json);
    if (!nodes.status().ok()) return nodes.status();
    return ReadJson(json, [](const Field& root) { return ReadScenario(root); });
  });
}

}  // namespace gangfit
