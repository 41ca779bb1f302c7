#include "capi/shim/convert.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <limits>
#include <map>
#include <optional>
#include <string_view>
#include <utility>

#include "absl/strings/escaping.h"
#include "capi/shim/documents.h"
#include "capi/shim/records.h"
#include "gangfit/limits.h"

namespace gangfit::capi {
namespace {

// Each table is indexed by the constants of gangfit.h, which are fixed whatever the C++ enums do.
constexpr std::array<std::optional<TaintEffect>, 4> kEffects = {
    std::nullopt, TaintEffect::kNoSchedule, TaintEffect::kPreferNoSchedule,
    TaintEffect::kNoExecute};
constexpr std::array kPodStates = {PodState::kRunning, PodState::kReleasing, PodState::kDone};
constexpr std::array kTolerationOperators = {TolerationOperator::kEqual,
                                             TolerationOperator::kExists};
constexpr std::array kLabelOperators = {LabelOperator::kIn,     LabelOperator::kNotIn,
                                        LabelOperator::kExists, LabelOperator::kDoesNotExist,
                                        LabelOperator::kGt,     LabelOperator::kLt};
constexpr std::array kDeviceRules = {DeviceRule::kNone, DeviceRule::kPreferred,
                                     DeviceRule::kRequired};
constexpr std::array kTrusts = {DeviceTrust::kExact, DeviceTrust::kUnenforced, DeviceTrust::kStale,
                                DeviceTrust::kNotReady};
constexpr std::array kSteps = {LedgerStep::kCommit, LedgerStep::kConfirm, LedgerStep::kRelease,
                               LedgerStep::kFreed, LedgerStep::kDoubt};  // from 1
constexpr std::array kPolicies = {SharePolicy::kLeastFragmentation, SharePolicy::kBinpack,
                                  SharePolicy::kSpread};
constexpr std::array kVerdicts = {Verdict::kUndecided, Verdict::kPlaced, Verdict::kInfeasible,
                                  Verdict::kWaiting};

template <typename Enum, std::size_t kCount>
Enum ReadEnum(const std::array<Enum, kCount>& table, std::uint64_t value, std::string_view name) {
  if (value >= kCount) Refuse("unknown {} {}", name, value);
  return table.at(value);
}

template <typename Number>
std::optional<Number> ReadFlagged(Number value, std::uint64_t flag, std::string_view name) {
  if (flag != 0) return value;
  if (value != 0) Refuse("{} is {} without its flag", name, value);
  return std::nullopt;
}

template <typename Value>
void InsertOnce(std::map<std::string, Value>& map, std::string key, Value value) {
  const auto [entry, is_new] = map.try_emplace(std::move(key), std::move(value));
  if (!is_new) Refuse("\"{}\" is repeated", absl::Utf8SafeCHexEscape(entry->first));
}

// What a batch of changes and a gang have in common.
class MapReader {
 public:
  template <typename Message>
  explicit MapReader(const Message& message)
      : text_(message.strings),
        labels_(message.labels, "labels"),
        amounts_(message.amounts, "amounts"),
        shares_(message.shares, "shares"),
        values_(message.values, "values") {}

  [[nodiscard]] std::vector<Share> ReadShares(gangfit_range range) const {
    return shares_.Map(range, [&](const gangfit_share& record) {
      RequireKnownFlags(record.flags, GANGFIT_SHARE_HAS_MEMORY | GANGFIT_SHARE_HAS_MEMORY_PERCENT);
      return Share{
          .resource = text_(record.resource),
          .count = record.count == 0 ? 1 : record.count,
          .memory = ReadFlagged(record.memory, record.flags & GANGFIT_SHARE_HAS_MEMORY, "memory"),
          .memory_percent =
              ReadFlagged(record.memory_percent, record.flags & GANGFIT_SHARE_HAS_MEMORY_PERCENT,
                          "memory_percent"),
          .profile = text_(record.profile),
          .cores = record.cores,
          .models = values_.Map(record.models, text_),
          .deny_models = values_.Map(record.deny_models, text_),
          .ids = values_.Map(record.ids, text_),
          .deny_ids = values_.Map(record.deny_ids, text_)};
    });
  }

  [[nodiscard]] Labels ReadLabels(gangfit_range range) const {
    Labels labels;
    labels_.ForEach(range, [&](const gangfit_label& label) {
      InsertOnce(labels, text_(label.key), text_(label.value));
    });
    return labels;
  }

  [[nodiscard]] Resources ReadResources(gangfit_range range) const {
    Resources resources;
    amounts_.ForEach(range, [&](const gangfit_amount& amount) {
      InsertOnce(resources, text_(amount.resource), amount.value);
    });
    return resources;
  }

 private:
  Strings text_;
  Records<gangfit_label> labels_;
  Records<gangfit_amount> amounts_;
  Records<gangfit_share> shares_;
  Records<gangfit_string> values_;
};

std::vector<DeviceUse> ReadUses(const Strings& text, const Records<gangfit_device_use>& uses,
                                gangfit_range range) {
  return uses.Map(range, [&](const gangfit_device_use& use) {
    RequireKnownFlags(use.flags, GANGFIT_USE_HAS_START);
    return DeviceUse{text(use.id), ReadFlagged(use.start, use.flags, "start"),
                     text(use.template_name)};
  });
}

template <typename Message>
std::vector<Hold> ReadHolds(const Message& message) {
  const Strings text(message.strings);
  const Records<gangfit_hold> holds(message.holds, "holds");
  const Records<gangfit_string> values(message.values, "values");
  return holds.Map(holds.All(), [&](const gangfit_hold& record) {
    RequireKnownFlags(record.flags, GANGFIT_HOLD_CLOSED);
    return Hold{text(record.gang), record.priority, values.Map(record.nodes, text),
                absl::FromUnixNanos(record.until_ns), record.flags != 0};
  });
}

// What Changes::gangs keeps.
Group ReadOutline(const Strings& text, const gangfit_group& record) {
  const std::uint32_t flags = record.flags;
  RequireKnownFlags(flags, GANGFIT_GROUP_HAS_MIN_REPLICAS | GANGFIT_GROUP_HAS_MIN_PODS |
                               GANGFIT_GROUP_HAS_MIN_GROUPS);
  Group group{
      .name = text(record.name),
      .replicas = record.replicas == 0 ? 1 : record.replicas,
      .min_replicas =
          ReadFlagged(record.min_replicas, flags & GANGFIT_GROUP_HAS_MIN_REPLICAS, "min_replicas"),
      .pods = record.pods,
      .min_pods = ReadFlagged(record.min_pods, flags & GANGFIT_GROUP_HAS_MIN_PODS, "min_pods"),
      .min_groups =
          ReadFlagged(record.min_groups, flags & GANGFIT_GROUP_HAS_MIN_GROUPS, "min_groups"),
      .topology = text(record.topology)};
  if ((record.exclusive_level.size | record.exclusive_key.size | record.exclusive_owner.size) != 0)
    group.exclusive = {text(record.exclusive_level), text(record.exclusive_key),
                       text(record.exclusive_owner)};
  if ((record.together_level.size | record.together_key.size) != 0)
    group.together = {text(record.together_level), text(record.together_key)};
  return group;
}

// `read` gives one group, without its children. Parents count from the start of the range.
template <typename Read>
Group ReadTree(const Records<gangfit_group>& records, gangfit_range range, const Read& read) {
  if (range.count == 0) Refuse("groups is empty");
  struct Entry {
    Group group;
    std::size_t parent = 0;
    std::int64_t depth = 1;
  };
  std::vector<Entry> entries;
  entries.reserve(std::min(range.count, records.All().count));
  records.ForEach(range, [&](const gangfit_group& record) {
    if (record.parent != 0 && record.parent >= entries.size()) {
      Refuse("parent {} is not an earlier group", record.parent);
    }
    const std::int64_t depth = entries.empty() ? 1 : entries[record.parent].depth + 1;
    // The core refuses it too, but merely destroying a deep enough tree overflows the stack.
    if (depth > limits::kGangDepth) Refuse("past the limit of {} groups deep", limits::kGangDepth);
    entries.push_back({.group = read(record), .parent = record.parent, .depth = depth});
  });

  // Going backwards, each group is whole before it moves into its parent.
  for (std::size_t index = entries.size(); index-- > 0;) {
    Entry& entry = entries[index];
    std::reverse(entry.group.groups.begin(), entry.group.groups.end());
    if (index > 0) entries[entry.parent].group.groups.push_back(std::move(entry.group));
  }
  return std::move(entries.front().group);
}

std::vector<Pod> ReadPods(const gangfit_changes& message) {
  const Strings text(message.strings);
  const MapReader maps(message);
  const Records<gangfit_pod> pods(message.pods, "pods");
  const Records<gangfit_device_use> uses(message.device_uses, "device_uses");
  return pods.Map(pods.All(), [&](const gangfit_pod& record) {
    RequireKnownFlags(record.flags, GANGFIT_POD_NOT_PREEMPTIBLE | GANGFIT_POD_HAS_EVICTION_COST |
                                        GANGFIT_POD_GUEST | GANGFIT_POD_PERMANENT);
    Pod pod;
    pod.name = text(record.name);
    pod.node = text(record.node);
    pod.requests = maps.ReadResources(record.requests);
    pod.state = ReadEnum(kPodStates, record.state, "state");
    pod.gang = text(record.gang);
    pod.group = text(record.group);
    pod.index = record.index;
    pod.devices = ReadUses(text, uses, record.devices);
    pod.shares = maps.ReadShares(record.shares);
    pod.priority = record.priority;
    pod.preemptible = (record.flags & GANGFIT_POD_NOT_PREEMPTIBLE) == 0;
    pod.eviction_cost = ReadFlagged(record.eviction_cost,
                                    record.flags & GANGFIT_POD_HAS_EVICTION_COST, "eviction_cost")
                            .value_or(1);
    pod.queue = text(record.queue);
    pod.pool = text(record.pool);
    pod.started = record.started;
    pod.guest = (record.flags & GANGFIT_POD_GUEST) != 0;
    pod.permanent = (record.flags & GANGFIT_POD_PERMANENT) != 0;
    return pod;
  });
}

std::vector<Group> ReadOutlines(const gangfit_changes& message) {
  const Strings text(message.strings);
  const Records<gangfit_range> gangs(message.gangs, "gangs");
  const Records<gangfit_group> groups(message.groups, "groups");
  return gangs.Map(gangs.All(), [&](gangfit_range range) {
    return ReadTree(groups, range,
                    [&](const gangfit_group& record) { return ReadOutline(text, record); });
  });
}

Changes ToChanges(const gangfit_changes& message) {
  const Strings text(message.strings);
  const MapReader maps(message);
  const Records<gangfit_node> nodes(message.nodes, "nodes");
  const Records<gangfit_taint> taints(message.taints, "taints");
  const Records<gangfit_device> devices(message.devices, "devices");
  const Records<gangfit_string> fabrics(message.fabrics, "fabrics");
  const Records<gangfit_link> links(message.links, "links");
  const Records<gangfit_device_trust> trusts(message.device_trust, "device_trust");

  const auto to_taint = [&](const gangfit_taint& taint) {
    return Taint{
        .key = text(taint.key),
        .value = text(taint.value),
        .effect = ReadEnum(kEffects, taint.effect, "effect").value_or(TaintEffect::kNoSchedule)};
  };
  const auto to_device = [&](const gangfit_device& device) {
    RequireKnownFlags(device.flags, GANGFIT_DEVICE_UNHEALTHY);
    return Device{.id = text(device.id),
                  .resource = text(device.resource),
                  .domain = text(device.domain),
                  .fabrics = fabrics.Map(device.fabrics, text),
                  .healthy = (device.flags & GANGFIT_DEVICE_UNHEALTHY) == 0,
                  .model = text(device.model),
                  .memory = device.memory,
                  .slots = device.slots == 0 ? Device().slots : device.slots,
                  .partitions = text(device.partitions),
                  .templates = text(device.templates)};
  };
  const auto to_link = [&](const gangfit_link& link) {
    return DeviceLink{.a = text(link.a), .b = text(link.b), .score = link.score};
  };
  const auto to_node = [&](const gangfit_node& record) {
    RequireKnownFlags(record.flags, GANGFIT_NODE_UNSCHEDULABLE);
    Node node;
    node.name = text(record.name);
    node.labels = maps.ReadLabels(record.labels);
    node.allocatable = maps.ReadResources(record.allocatable);
    node.used = maps.ReadResources(record.used);
    node.taints = taints.Map(record.taints, to_taint);
    node.unschedulable = (record.flags & GANGFIT_NODE_UNSCHEDULABLE) != 0;
    node.devices = devices.Map(record.devices, to_device);
    node.links = links.Map(record.links, to_link);
    trusts.ForEach(record.device_trust, [&](const gangfit_device_trust& each) {
      InsertOnce(node.device_trust, text(each.resource), ReadEnum(kTrusts, each.trust, "trust"));
    });
    node.uid = text(record.uid);
    node.resource_version = text(record.resource_version);
    node.pool = text(record.pool);
    return node;
  };

  Changes changes;
  if (message.topologies_json.size > 0)
    changes.topologies = ReadTopologies(text(message.topologies_json));
  if (message.device_settings_json.size > 0)
    changes.device_settings = ReadDeviceSettings(text(message.device_settings_json));
  if (message.sharing_json.size > 0) ReadSharing(text(message.sharing_json), changes);
  if (message.now_ns != 0) changes.now = absl::FromUnixNanos(message.now_ns);
  changes.nodes = nodes.Map(nodes.All(), to_node);
  changes.pods = ReadPods(message);
  changes.gangs = ReadOutlines(message);
  changes.holds = ReadHolds(message);
  changes.removed_holds = ReadNames(message.strings, message.removed_holds, "removed_holds");
  changes.removed_gangs = ReadNames(message.strings, message.removed_gangs, "removed_gangs");
  changes.removed_nodes = ReadNames(message.strings, message.removed_nodes, "removed_nodes");
  changes.removed_pods = ReadNames(message.strings, message.removed_pods, "removed_pods");
  return changes;
}

InventoryUpdate ToInventoryUpdate(const gangfit_inventory& message) {
  const Strings text(message.strings);
  InventoryUpdate update{text(message.provider), text(message.node), text(message.uid),
                         text(message.resource_version)};
  if (message.document.size > 0)
    update.inventory = OrRefuse(ParseInventory(text(message.document)), "document");
  return update;
}

// Reads one group at a time, without its children.
class GroupReader {
 public:
  explicit GroupReader(const gangfit_gang& message)
      : text_(message.strings),
        maps_(message),
        terms_(message.terms, "terms"),
        requirements_(message.requirements, "requirements"),
        values_(message.values, "values"),
        tolerations_(message.tolerations, "tolerations") {}

  [[nodiscard]] Group Read(const gangfit_group& record) const {
    Group group = ReadOutline(text_, record);

    group.required = text_(record.required);
    group.preferred = text_(record.preferred);
    group.spread_pods = ReadSpread(record.spread_pods);
    group.spread_replicas = ReadSpread(record.spread_replicas);
    group.requests = maps_.ReadResources(record.requests);
    group.node_selector = maps_.ReadLabels(record.node_selector);
    group.node_affinity =
        terms_.Map(record.node_affinity, [&](const gangfit_term& term) { return ReadTerm(term); });
    group.tolerations = ReadTolerations(record.tolerations);
    group.shares = maps_.ReadShares(record.shares);
    group.device_domain = ReadEnum(kDeviceRules, record.device_domain, "device_domain");
    group.fabric = ReadEnum(kDeviceRules, record.fabric, "fabric");
    group.device_resources = values_.Map(record.device_resources, text_);
    group.max_replicas = record.max_replicas;
    group.max_pods = record.max_pods;
    group.spares = record.spares;
    return group;
  }

  [[nodiscard]] std::vector<Toleration> ReadTolerations(gangfit_range range) const {
    return tolerations_.Map(range,
                            [&](const gangfit_toleration& each) { return ReadToleration(each); });
  }

 private:
  [[nodiscard]] std::optional<Spread> ReadSpread(const gangfit_spread& spread) const {
    if (spread.level.size == 0 && spread.max == 0) return std::nullopt;
    return Spread{.level = text_(spread.level), .max = spread.max == 0 ? 1 : spread.max};
  }

  [[nodiscard]] AffinityTerm ReadTerm(const gangfit_term& term) const {
    return requirements_.Map(term.requirements, [&](const gangfit_requirement& record) {
      return LabelRequirement{.key = text_(record.key),
                              .op = ReadEnum(kLabelOperators, record.op, "operator"),
                              .values = values_.Map(record.values, text_)};
    });
  }

  [[nodiscard]] Toleration ReadToleration(const gangfit_toleration& record) const {
    return {.key = text_(record.key),
            .op = ReadEnum(kTolerationOperators, record.op, "operator"),
            .value = text_(record.value),
            .effect = ReadEnum(kEffects, record.effect, "effect")};
  }

  Strings text_;
  MapReader maps_;
  Records<gangfit_term> terms_;
  Records<gangfit_requirement> requirements_;
  Records<gangfit_string> values_;
  Records<gangfit_toleration> tolerations_;
};

Gang ToGang(const gangfit_gang& message) {
  RequireKnownFlags(message.flags,
                    GANGFIT_GANG_PREEMPT | GANGFIT_GANG_NOT_PREEMPTIBLE | GANGFIT_GANG_REPAIR);
  const Strings text(message.strings);
  const Records<gangfit_group> groups(message.groups, "groups");
  const Records<gangfit_fallback> away(message.away, "away");
  const GroupReader reader(message);
  Gang gang{.root = ReadTree(groups, groups.All(),
                             [&](const gangfit_group& record) { return reader.Read(record); }),
            .priority = message.priority,
            .preempt = (message.flags & GANGFIT_GANG_PREEMPT) != 0,
            .preemptible = (message.flags & GANGFIT_GANG_NOT_PREEMPTIBLE) == 0,
            .queue = text(message.queue),
            .pools = Records<gangfit_string>(message.values, "values").Map(message.pools, text),
            .away = away.Map(
                away.All(),
                [&](const gangfit_fallback& record) {
                  return Fallback{reader.ReadTolerations(record.tolerations), record.priority};
                }),
            .repair = (message.flags & GANGFIT_GANG_REPAIR) != 0};
  if (message.hold_until_ns != 0) gang.hold_until = absl::FromUnixNanos(message.hold_until_ns);
  if (message.wait_until_ns != 0 || message.wait_score != 0)
    gang.wait = {message.wait_score, absl::FromUnixNanos(message.wait_until_ns)};
  return gang;
}

std::optional<std::chrono::steady_clock::time_point> ReadDeadline(std::int64_t timeout_ns) {
  if (timeout_ns == 0) return std::nullopt;
  const auto now = std::chrono::steady_clock::now();
  const auto longest = std::chrono::steady_clock::time_point::max() - now;
  return now + std::clamp<std::chrono::nanoseconds>(std::chrono::nanoseconds(timeout_ns),
                                                    std::chrono::nanoseconds(-1), longest);
}

PlaceOptions ToOptions(const gangfit_options& message) {
  RequireKnownFlags(message.flags, GANGFIT_OPTIONS_USE_RELEASING | GANGFIT_OPTIONS_HAS_CANDIDATES);
  const Strings text(message.strings);
  const Records<gangfit_mask> masks(message.masks, "masks");
  const Records<gangfit_string> nodes(message.nodes, "nodes");

  PlaceOptions options;
  options.deadline = ReadDeadline(message.timeout_ns);
  options.masks = masks.Map(masks.All(), [&](const gangfit_mask& record) {
    RequireKnownFlags(record.flags, GANGFIT_MASK_HAS_ALLOW);
    NodeMask mask;
    mask.group = text(record.group);
    mask.deny = nodes.Map(record.deny, text);
    if ((record.flags & GANGFIT_MASK_HAS_ALLOW) != 0) {
      mask.allow = nodes.Map(record.allow, text);
    } else if (record.allow.count != 0) {
      Refuse("allow is set without its flag");
    }
    return mask;
  });
  options.hints = nodes.Map(message.hints, text);
  if ((message.flags & GANGFIT_OPTIONS_HAS_CANDIDATES) != 0) {
    const Records<gangfit_candidate> candidates(message.candidates, "candidates");
    options.candidates = candidates.Map(candidates.All(), [&](const gangfit_candidate& record) {
      RequireKnownFlags(record.flags, GANGFIT_CANDIDATE_HAS_COST);
      return Candidate{text(record.pod), record.rank,
                       ReadFlagged(record.cost, record.flags, "cost").value_or(1)};
    });
  } else if (message.candidates.count != 0) {
    Refuse("candidates is set without its flag");
  }
  options.use_releasing = (message.flags & GANGFIT_OPTIONS_USE_RELEASING) != 0;
  options.budget = message.budget;
  options.share_policy = ReadEnum(kPolicies, message.share_policy, "share_policy");
  if (message.cancel != nullptr) options.cancel = &message.cancel->flag;
  return options;
}

Plan ToPlan(const gangfit_plan& message) {
  RequireKnownFlags(message.flags, GANGFIT_PLAN_OPTIMAL | GANGFIT_PLAN_GUEST);
  const Strings text(message.strings);
  const Records<gangfit_placed_pod> pods(message.pods, "pods");
  const Records<std::int64_t> cost(message.cost, "cost");
  const Records<gangfit_device_use> uses(message.device_uses, "device_uses");

  Plan plan;
  plan.gang = text(message.gang);
  plan.verdict = ReadEnum(kVerdicts, message.verdict, "verdict");
  plan.lacking = message.lacking;
  plan.work = message.work;
  plan.pods = pods.Map(pods.All(), [&](const gangfit_placed_pod& pod) {
    return PlacedPod{.group = text(pod.group),
                     .index = pod.index,
                     .node = text(pod.node),
                     .devices = ReadUses(text, uses, pod.devices)};
  });
  plan.optimal = (message.flags & GANGFIT_PLAN_OPTIMAL) != 0;
  plan.cost = cost.Map(cost.All(), [](std::int64_t entry) { return entry; });
  plan.score = message.score;
  plan.guest = (message.flags & GANGFIT_PLAN_GUEST) != 0;
  if (message.holds.count > 1) Refuse("holds has more than one");
  for (Hold& hold : ReadHolds(message)) plan.hold = std::move(hold);
  const Records<gangfit_eviction> evictions(message.evictions, "evictions");
  plan.evictions = evictions.Map(evictions.All(), [&](const gangfit_eviction& record) {
    return Eviction{text(record.pod), text(record.node)};
  });
  return plan;
}

void CheckTableSize(std::size_t size) {
  if (size > std::numeric_limits<std::uint32_t>::max())
    Refuse("the names in the plan are past the limit of 4 GiB");
}

gangfit_string Append(std::string& table, std::string_view text) {
  CheckTableSize(table.size() + text.size());
  const gangfit_string string = {static_cast<std::uint32_t>(table.size()),
                                 static_cast<std::uint32_t>(text.size())};
  table += text;
  return string;
}

// Pods come by group and in tree order, so neighbours often share a name. The table grows once, as
// appending to it name by name would take longer than all the rest.
void WritePods(const std::vector<PlacedPod>& pods, OwnedPlan& out) {
  std::string& table = out.string_storage;
  std::size_t end = table.size();
  std::size_t most = end;
  for (const PlacedPod& pod : pods) most += pod.group.size() + pod.node.size();
  CheckTableSize(most);
  table.resize(most);
  const auto write = [&, bytes = table.data()](const std::string& name) {
    const std::size_t offset = std::exchange(end, end + name.size());
    name.copy(bytes + offset, name.size());
    return gangfit_string{static_cast<std::uint32_t>(offset),
                          static_cast<std::uint32_t>(name.size())};
  };
  out.pod_storage.resize(pods.size());
  gangfit_string group{};
  gangfit_string node{};
  for (std::size_t i = 0; i < pods.size(); ++i) {
    if (i == 0 || pods[i - 1].group != pods[i].group) group = write(pods[i].group);
    if (i == 0 || pods[i - 1].node != pods[i].node) node = write(pods[i].node);
    gangfit_placed_pod& record = out.pod_storage[i];
    record.group = group;
    record.node = node;
    record.index = pods[i].index;
  }
  table.resize(end);
  for (std::size_t i = 0; i < pods.size(); ++i) {
    if (pods[i].devices.empty()) continue;
    out.pod_storage[i].devices = {static_cast<std::uint32_t>(out.use_storage.size()),
                                  static_cast<std::uint32_t>(pods[i].devices.size())};
    for (const DeviceUse& use : pods[i].devices) {
      out.use_storage.push_back({Append(table, use.id), Append(table, use.template_name),
                                 use.start.value_or(0),
                                 use.start ? std::uint32_t{GANGFIT_USE_HAS_START} : 0U});
    }
  }
}

void WriteHold(const Hold& hold, OwnedPlan& out) {
  for (const std::string& node : hold.nodes)
    out.value_storage.push_back(Append(out.string_storage, node));
  out.hold_storage = {out.gang,
                      {0, static_cast<std::uint32_t>(hold.nodes.size())},
                      absl::ToUnixNanos(hold.until),
                      hold.priority,
                      hold.closed ? std::uint32_t{GANGFIT_HOLD_CLOSED} : 0U};
  out.holds = GANGFIT_ARRAY(&out.hold_storage, 1);
  out.values = GANGFIT_ARRAY(out.value_storage.data(), out.value_storage.size());
}

}  // namespace

Changes ReadChanges(const gangfit_changes* message) {
  return ReadMessage(message, "changes", ToChanges);
}

InventoryUpdate ReadInventoryUpdate(const gangfit_inventory* message) {
  return ReadMessage(message, "inventory", ToInventoryUpdate);
}

LedgerStep ReadStep(std::uint32_t step) {
  if (step == 0 || step > kSteps.size()) Refuse("unknown step {}", step);
  return kSteps.at(step - 1);
}

Gang ReadGang(const gangfit_gang* message) { return ReadMessage(message, "gang", ToGang); }

PlaceOptions ReadOptions(const gangfit_options* message) {
  return message == nullptr ? PlaceOptions() : ReadMessage(message, "options", ToOptions);
}

std::vector<GangRequest> ReadRequests(const gangfit_array& requests) {
  const Records<gangfit_request> records(requests, "requests");
  return records.Map(records.All(), [](const gangfit_request& record) {
    return GangRequest{ReadGang(record.gang), ReadOptions(record.options)};
  });
}

Plan ReadPlan(const gangfit_plan* message) { return ReadMessage(message, "plan", ToPlan); }

std::vector<std::string> ReadNames(const gangfit_text& strings, const gangfit_array& array,
                                   std::string_view name) {
  const Records<gangfit_string> names(array, name);
  return names.Map(names.All(), Strings(strings));
}

std::unique_ptr<OwnedPlan> WritePlan(const Plan& plan) {
  auto out = std::make_unique<OwnedPlan>();
  std::string& table = out->string_storage;
  out->size = sizeof(gangfit_plan);
  out->gang = Append(table, plan.gang);
  out->verdict = static_cast<std::uint32_t>(
      std::find(kVerdicts.begin(), kVerdicts.end(), plan.verdict) - kVerdicts.begin());
  if (plan.optimal) out->flags |= GANGFIT_PLAN_OPTIMAL;
  if (plan.guest) out->flags |= GANGFIT_PLAN_GUEST;
  if (plan.hold) WriteHold(*plan.hold, *out);
  out->lacking = plan.lacking;
  out->work = plan.work;
  out->score = plan.score;
  if (plan.verdict != Verdict::kPlaced) {
    out->reason = Append(table, Name(plan.reason));
    out->message = Append(table, plan.message);
    out->explanation_json = Append(table, ToJson(plan));
  }

  WritePods(plan.pods, *out);
  out->cost_storage = plan.cost;
  for (const Eviction& eviction : plan.evictions)
    out->eviction_storage.push_back({Append(table, eviction.pod), Append(table, eviction.node),
                                     Append(table, Name(eviction.reason))});
  out->evictions = GANGFIT_ARRAY(out->eviction_storage.data(), out->eviction_storage.size());

  out->strings = {table.data(), table.size()};
  out->pods = GANGFIT_ARRAY(out->pod_storage.data(), out->pod_storage.size());
  out->cost = GANGFIT_ARRAY(out->cost_storage.data(), out->cost_storage.size());
  out->device_uses = GANGFIT_ARRAY(out->use_storage.data(), out->use_storage.size());
  return out;
}

}  // namespace gangfit::capi
