// The messages of a round, in both directions.
#include <memory>
#include <string>
#include <vector>

#include "capi/shim/convert.h"
#include "capi/shim/output.h"
#include "capi/shim/records.h"
#include "gangfit/detail/base/format.h"
#include "gangfit/scenario.h"

namespace gangfit::capi {
namespace {

// Returns the name of a gang whose messages are refused, or an empty one if not even that is sound.
std::string SalvageName(const gangfit_gang* gang) {
  try {
    return ReadMessage(gang, "gang", [](const gangfit_gang& message) {
      const Strings text(message.strings);
      const auto name = [&](const gangfit_group& root) { return text(root.name); };
      return Records<gangfit_group>(message.groups, "groups").Map({0, 1}, name).front();
    });
  } catch (const BadInput&) {
    return {};
  }
}

}  // namespace

RoundRequests::RoundRequests(const gangfit_array& requests) {
  const Records<gangfit_gang_request> records(requests, "requests");
  records.ForEach(records.All(), [&](const gangfit_gang_request& record) {
    Require(record.gang, "gang");
    try {
      gangs_.push_back({ReadGang(record.gang), ReadOptions(record.options)});
    } catch (const BadInput& fault) {
      const std::string name = SalvageName(record.gang);
      refusals_.try_emplace(name, detail::Format("requests[{}]: {}", gangs_.size(), fault.what()));
      gangs_.push_back({.gang = {.root = {.name = name, .pods = -1}}});
    }
  });
}

void RoundRequests::ExplainRefusals(Round& round) const {
  const auto explain = [&](const std::string& gang, std::string& message) {
    if (const auto found = refusals_.find(gang); found != refusals_.end()) message = found->second;
  };
  for (RoundFault& fault : round.faults) {
    if (fault.kind == FaultKind::kGang) explain(fault.name, fault.message);
  }
  for (PoolPlan& gang : round.gangs) {
    if (gang.plan.reason == Reason::kInvalidGang) explain(gang.plan.gang, gang.plan.message);
  }
}

const std::vector<GangRequest>& RoundRequests::GangsFor(const MoveGoal& goal) const {
  const auto found = refusals_.find(goal.fit);
  if (!goal.fit.empty() && found != refusals_.end()) throw BadInput(found->second);
  return gangs_;
}

Round ReadRound(const gangfit_array& plans) {
  const Records<gangfit_pool_plan> records(plans, "plans");
  return {.gangs = records.Map(records.All(), ReadPoolPlan)};
}

PodNames ReadPodNames(const gangfit_text& strings, const gangfit_array& array) {
  const Strings text(strings);
  const Records<gangfit_pod_name> records(array, "pod_names");
  PodNames names;
  records.ForEach(records.All(), [&](const gangfit_pod_name& record) {
    names[text(record.gang)].push_back(text(record.name));
  });
  return names;
}

std::unique_ptr<OwnedRound> WriteRound(const Round& round) {
  auto out = std::make_unique<OwnedRound>();
  std::string& table = out->string_storage;
  AppendAll(round.gangs, out->plan_storage, [&](const PoolPlan& gang) {
    return WritePoolPlan(gang, *out->plan_messages.emplace_back(WritePlan(gang.plan)));
  });
  AppendAll(round.faults, out->fault_storage, [&](const RoundFault& fault) {
    return gangfit_round_fault{Append(table, Name(fault.kind)), Append(table, fault.name),
                               Append(table, fault.message)};
  });
  out->usage_json = Append(table, ToJson(Round{.pools = round.pools}));

  out->size = sizeof(gangfit_round);
  out->strings = {table.data(), table.size()};
  out->plans = ArrayOf(out->plan_storage);
  out->faults = ArrayOf(out->fault_storage);
  return out;
}

}  // namespace gangfit::capi
