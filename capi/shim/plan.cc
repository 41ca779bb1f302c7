// The message of a plan, in both directions.
#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "capi/shim/convert.h"
#include "capi/shim/fields.h"
#include "capi/shim/output.h"
#include "capi/shim/records.h"
#include "gangfit/scenario.h"

namespace gangfit::capi {
namespace {

constexpr std::array kVerdicts = {Verdict::kUndecided, Verdict::kPlaced, Verdict::kInfeasible,
                                  Verdict::kWaiting};
constexpr std::array kEvictionReasons = {EvictionReason::kLowerPriority, EvictionReason::kCandidate,
                                         EvictionReason::kBorrowed,      EvictionReason::kFairShare,
                                         EvictionReason::kGuest,         EvictionReason::kMoved,
                                         EvictionReason::kWithItsGang};

EvictionReason ReadEvictionReason(std::string_view name) {
  if (name.empty()) return Eviction().reason;
  for (const EvictionReason reason : kEvictionReasons) {
    if (Name(reason) == name) return reason;
  }
  Refuse("unknown reason \"{}\"", name);
}

std::optional<Hold> ReadOptionalHold(const gangfit_plan& message, const gangfit_array& array,
                                     std::string_view name) {
  if (array.count == 0) return std::nullopt;
  if (array.count > 1) Refuse("{} has more than one", name);
  return std::move(ReadHolds(message, array, name).front());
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
  plan.hold = ReadOptionalHold(message, message.holds, "holds");
  const Records<gangfit_eviction> evictions(message.evictions, "evictions");
  plan.evictions = evictions.Map(evictions.All(), [&](const gangfit_eviction& record) {
    return Eviction{text(record.pod), text(record.node)};
  });
  return plan;
}

// Only a commit reads the reasons of evictions. Other calls accept anything there.
Plan ToPlanWithReasons(const gangfit_plan& message) {
  Plan plan = ToPlan(message);
  const Strings text(message.strings);
  const Records<gangfit_eviction> evictions(message.evictions, "evictions");
  plan.evictions = evictions.Map(evictions.All(), [&](const gangfit_eviction& record) {
    return Eviction{text(record.pod), text(record.node), ReadEvictionReason(text(record.reason))};
  });
  return plan;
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
    if (!pods[i].devices.empty())
      out.pod_storage[i].devices = AppendUses(pods[i].devices, table, out.use_storage);
  }
}

// Returns an array with just `record`, which it fills.
gangfit_array WriteHold(const Hold& hold, gangfit_hold& record, OwnedPlan& out) {
  record = {Append(out.string_storage, hold.gang),
            AppendNames(hold.nodes, out.string_storage, out.value_storage),
            absl::ToUnixNanos(hold.until),
            hold.priority,
            hold.closed ? std::uint32_t{GANGFIT_HOLD_CLOSED} : 0U,
            Append(out.string_storage, hold.pool)};
  return GANGFIT_ARRAY(&record, 1);
}

// Points the message to its storage, which may have moved as it grew.
void PointToStorage(OwnedPlan& out) {
  out.strings = {out.string_storage.data(), out.string_storage.size()};
  out.pods = ArrayOf(out.pod_storage);
  out.cost = ArrayOf(out.cost_storage);
  out.device_uses = ArrayOf(out.use_storage);
  out.evictions = ArrayOf(out.eviction_storage);
  out.values = ArrayOf(out.value_storage);
}

}  // namespace

Plan ReadPlan(const gangfit_plan* message) { return ReadMessage(message, "plan", ToPlan); }

Plan ReadPlanToCommit(const gangfit_plan* message) {
  return ReadMessage(message, "plan", ToPlanWithReasons);
}

PoolPlan ReadPoolPlan(const gangfit_pool_plan& record) {
  RequireKnownFlags(record.flags, GANGFIT_POOL_PLAN_NEEDS_RELEASING);
  return ReadMessage(record.plan, "plan", [&](const gangfit_plan& message) {
    return PoolPlan{
        .plan = ToPlanWithReasons(message),
        .pool = Strings(message.strings)(record.pool),
        .priority = record.priority,
        .borrowed = record.borrowed,
        .needs_releasing = record.flags != 0,
        .earlier_hold = ReadOptionalHold(message, record.earlier_holds, "earlier_holds")};
  });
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
  if (plan.hold) out->holds = WriteHold(*plan.hold, out->hold_storage, *out);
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
  AppendEvictions(plan.evictions, table, out->eviction_storage);
  PointToStorage(*out);
  return out;
}

gangfit_pool_plan WritePoolPlan(const PoolPlan& plan, OwnedPlan& out) {
  const gangfit_pool_plan record = {
      .plan = &out,
      .earlier_holds = plan.earlier_hold
                           ? WriteHold(*plan.earlier_hold, out.earlier_hold_storage, out)
                           : gangfit_array{},
      .pool = Append(out.string_storage, plan.pool),
      .priority = plan.priority,
      .flags = plan.needs_releasing ? std::uint32_t{GANGFIT_POOL_PLAN_NEEDS_RELEASING} : 0U,
      .borrowed = plan.borrowed};
  PointToStorage(out);
  return record;
}

}  // namespace gangfit::capi
