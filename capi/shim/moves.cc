// The messages of a move plan: its goal, its options, and the plan in both directions.
#include "gangfit/moves.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <string>

#include "capi/shim/convert.h"
#include "capi/shim/fields.h"
#include "capi/shim/output.h"
#include "capi/shim/records.h"

namespace gangfit::capi {
namespace {

constexpr std::array kMoveVerdicts = {MoveVerdict::kUndecided, MoveVerdict::kPlanned,
                                      MoveVerdict::kInfeasible};

MoveGoal ToMoveGoal(const gangfit_move_goal& message) {
  RequireKnownFlags(message.flags, GANGFIT_GOAL_HAS_MAX_COST);
  const Strings text(message.strings);
  MoveGoal goal{.fit = text(message.fit),
                .empty = ReadNames(message.strings, message.empty, "empty"),
                .max_cost = ReadFlagged(message.max_cost, message.flags, "max_cost")};
  if (message.free_level.size != 0 || message.free_resource.size != 0 || message.free_count != 0) {
    goal.free = FreeDomains{.level = text(message.free_level),
                            .count = message.free_count == 0 ? 1 : message.free_count,
                            .resource = text(message.free_resource)};
  }
  return goal;
}

MoveOptions ToMoveOptions(const gangfit_move_options& message) {
  return {.budget = message.budget,
          .deadline = ReadDeadline(message.timeout_ns),
          .cancel = message.cancel == nullptr ? nullptr : &message.cancel->flag};
}

MovePlan ToMovePlan(const gangfit_move_plan& message) {
  RequireKnownFlags(message.flags, GANGFIT_PLAN_OPTIMAL);
  const Strings text(message.strings);
  const Records<gangfit_move_step> steps(message.steps, "steps");
  const Records<gangfit_moved_pod> pods(message.pods, "pods");
  const Records<gangfit_device_use> uses(message.device_uses, "device_uses");
  const auto read_pod = [&](const gangfit_moved_pod& pod) {
    return MovedPod{text(pod.pod), text(pod.from), text(pod.to), ReadUses(text, uses, pod.devices)};
  };
  const auto read_step = [&](const gangfit_move_step& step) {
    return MoveStep{text(step.gang), pods.Map(step.pods, read_pod)};
  };

  MovePlan plan{.verdict = ReadEnum(kMoveVerdicts, message.verdict, "verdict"),
                .work = message.work,
                .steps = steps.Map(steps.All(), read_step),
                .cost = message.cost,
                .optimal = message.flags != 0};
  if (message.fitted != nullptr) plan.fitted = ReadPlan(message.fitted);
  return plan;
}

}  // namespace

MoveGoal ReadMoveGoal(const gangfit_move_goal* message) {
  return ReadMessage(message, "goal", ToMoveGoal);
}

MoveOptions ReadMoveOptions(const gangfit_move_options* message) {
  return message == nullptr ? MoveOptions() : ReadMessage(message, "options", ToMoveOptions);
}

MovePlan ReadMovePlan(const gangfit_move_plan* message) {
  return ReadMessage(message, "move plan", ToMovePlan);
}

std::unique_ptr<OwnedMovePlan> WriteMovePlan(const MovePlan& plan) {
  auto out = std::make_unique<OwnedMovePlan>();
  std::string& table = out->string_storage;
  const auto write_pod = [&](const MovedPod& pod) {
    return gangfit_moved_pod{Append(table, pod.pod), Append(table, pod.from), Append(table, pod.to),
                             AppendUses(pod.devices, table, out->use_storage)};
  };
  AppendAll(plan.steps, out->step_storage, [&](const MoveStep& step) {
    return gangfit_move_step{Append(table, step.gang),
                             AppendAll(step.pods, out->pod_storage, write_pod)};
  });
  if (plan.fitted) out->fitted_message = WritePlan(*plan.fitted);
  out->verdict = static_cast<std::uint32_t>(
      std::find(kMoveVerdicts.begin(), kMoveVerdicts.end(), plan.verdict) - kMoveVerdicts.begin());
  if (plan.optimal) out->flags = GANGFIT_PLAN_OPTIMAL;
  out->cost = plan.cost;
  out->work = plan.work;
  out->reason = Append(table, Name(plan.reason));
  out->message = Append(table, plan.message);

  out->size = sizeof(gangfit_move_plan);
  out->strings = {table.data(), table.size()};
  out->steps = ArrayOf(out->step_storage);
  out->pods = ArrayOf(out->pod_storage);
  out->device_uses = ArrayOf(out->use_storage);
  out->fitted = out->fitted_message.get();
  return out;
}

}  // namespace gangfit::capi
