// The message of a plan, in both directions.
#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "capi/shim/convert.h"
#include "capi/shim/fields.h"
#include "capi/shim/records.h"
#include "gangfit/scenario.h"

namespace gangfit::capi {
namespace {

constexpr std::array kVerdicts = {Verdict::kUndecided, Verdict::kPlaced, Verdict::kInfeasible,
                                  Verdict::kWaiting};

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

Plan ReadPlan(const gangfit_plan* message) { return ReadMessage(message, "plan", ToPlan); }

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
