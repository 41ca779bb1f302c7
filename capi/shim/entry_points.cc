// The functions of gangfit.h. Each converts its input, makes one call and converts the result.
#include <cstdint>
#include <cstring>
#include <memory>
#include <new>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "capi/gangfit.h"
#include "capi/shim/convert.h"
#include "capi/shim/documents.h"
#include "capi/shim/records.h"
#include "gangfit/cluster.h"
#include "gangfit/commit.h"
#include "gangfit/links.h"
#include "gangfit/scenario.h"
#include "gangfit/session.h"
#include "lib/recycle.h"
#include "lib/scenario/result_writer.h"
#include "lib/wire/json.h"

struct gangfit_cluster {
  gangfit::Cluster core;
};

struct gangfit_session {
  gangfit::Session core;
};

namespace gangfit::capi {
namespace {

// These two are returned without allocating.
constexpr gangfit_error kOutOfMemory = {GANGFIT_RESOURCE_EXHAUSTED, "out of memory"};
constexpr gangfit_error kUnexpected = {GANGFIT_INTERNAL, "unexpected exception"};

// An error together with the memory of its message.
struct OwnedError : gangfit_error {
  std::string storage;
};

std::uint32_t ErrorCode(absl::StatusCode code) {
  switch (code) {
    case absl::StatusCode::kInvalidArgument:
      return GANGFIT_INVALID_ARGUMENT;
    case absl::StatusCode::kFailedPrecondition:
      return GANGFIT_FAILED_PRECONDITION;
    case absl::StatusCode::kAborted:
      return GANGFIT_ABORTED;
    case absl::StatusCode::kResourceExhausted:
      return GANGFIT_RESOURCE_EXHAUSTED;
    default:
      return GANGFIT_INTERNAL;
  }
}

const gangfit_error* NewError(std::uint32_t code, std::string message) {
  auto error = std::make_unique<OwnedError>();
  error->storage = std::move(message);
  error->code = code;
  error->message = error->storage.c_str();
  return error.release();
}

// Runs `call`, which returns a Status, and lets no exception out.
template <typename Call>
const gangfit_error* Guard(Call call) noexcept {
  try {
    try {
      const absl::Status status = call();
      if (status.ok()) return nullptr;
      return NewError(ErrorCode(status.code()), std::string(status.message()));
    } catch (const BadInput& fault) {
      return NewError(GANGFIT_INVALID_ARGUMENT, fault.what());
    }
  } catch (const std::bad_alloc&) {
    return &kOutOfMemory;
  } catch (...) {
    return &kUnexpected;
  }
}

// As Guard, for a `call` that returns a StatusOr. `*output` becomes what `wrap` makes of its value,
// and zero on any failure.
template <typename Output, typename Call, typename Wrap>
const gangfit_error* Produce(Output* output, Call call, Wrap wrap) noexcept {
  return Guard([&] {
    Require(output, "the output pointer") = Output{};
    auto result = call();
    if (result.ok()) *output = wrap(std::move(*result));
    return result.status();
  });
}

template <typename Handle>
const gangfit_error* NewHandle(Handle** output) noexcept {
  return Guard([&] {
    Require(output, "the output pointer") = nullptr;
    *output = std::make_unique<Handle>().release();
    return absl::OkStatus();
  });
}

const char* NewJson(const std::string& json) {
  char* copy = new char[json.size() + 1];
  std::memcpy(copy, json.c_str(), json.size() + 1);
  return copy;
}

std::string_view Utf8(const gangfit_text& text, std::string_view name) {
  const std::string_view view = View(text, name);
  if (!IsUtf8(view)) Refuse("{} is not UTF-8", name);
  return view;
}

template <typename T>
absl::StatusOr<std::string> AsJson(const absl::StatusOr<T>& value) {
  if (!value.ok()) return value.status();
  return ToJson(*value);
}

absl::StatusOr<std::string> ParseText(std::uint32_t format, std::string_view text) {
  if (format == GANGFIT_TEXT_DEVICE_POLICY) return AsJson(ParseDevicePolicy(text));
  if (format == GANGFIT_TEXT_REGISTRATION) return wire::ReadRegistrationJson(text);
  if (format == GANGFIT_TEXT_REQUEST) return wire::ReadRequestJson(text);
  if (format == GANGFIT_TEXT_ALLOCATION) return wire::ReadAllocationJson(text);
  Refuse("unknown format {}", format);
}

absl::StatusOr<std::string> WriteText(std::uint32_t format, std::string_view text) {
  if (format == GANGFIT_TEXT_REGISTRATION) return wire::WriteRegistrationJson(text);
  if (format == GANGFIT_TEXT_ALLOCATION) return wire::WriteAllocationJson(text);
  Refuse("format {} cannot be written", format);
}

Cluster& Core(gangfit_cluster* cluster) { return Require(cluster, "cluster").core; }
Session& Core(gangfit_session* session) { return Require(session, "session").core; }

PoolSetup ReadSetup(const gangfit_text& setup) {
  return ReadPoolSetup(Utf8(setup, "setup"), "setup");
}

absl::StatusOr<Round> RunRound(gangfit_session* session, const gangfit_text& setup,
                               const gangfit_array& requests) {
  const RoundRequests read(requests);
  absl::StatusOr<Round> round = Core(session).RunRound(ReadSetup(setup), read.gangs());
  if (round.ok()) read.ExplainRefusals(*round);
  return round;
}

}  // namespace

#pragma GCC visibility push(default)
// Functions with C linkage are the same functions in whichever namespace they are defined.
extern "C" {

uint32_t gangfit_abi_version(void) { return GANGFIT_ABI_VERSION; }

void gangfit_error_free(const gangfit_error* error) {
  if (error != &kOutOfMemory && error != &kUnexpected) delete static_cast<const OwnedError*>(error);
}

void gangfit_plan_free(const gangfit_plan* plan) { delete static_cast<const OwnedPlan*>(plan); }

void gangfit_round_free(const gangfit_round* round) {
  delete static_cast<const OwnedRound*>(round);
}

void gangfit_move_plan_free(const gangfit_move_plan* plan) {
  delete static_cast<const OwnedMovePlan*>(plan);
}

void gangfit_commit_free(const gangfit_commit* commit) {
  delete static_cast<const OwnedCommit*>(commit);
}

void gangfit_json_free(const char* json) { delete[] json; }

const gangfit_error* gangfit_cancel_new(gangfit_cancel** cancel) { return NewHandle(cancel); }

void gangfit_cancel_set(gangfit_cancel* cancel) {
  if (cancel != nullptr) cancel->flag = true;
}

void gangfit_cancel_free(gangfit_cancel* cancel) { delete cancel; }

const gangfit_error* gangfit_parse(uint32_t format, gangfit_text text, const char** json) {
  return Produce(
      json, [&] { return ParseText(format, Utf8(text, "text")); }, NewJson);
}

const gangfit_error* gangfit_write(uint32_t format, gangfit_text text, const char** json) {
  return Produce(
      json, [&] { return WriteText(format, Utf8(text, "text")); }, NewJson);
}

const gangfit_error* gangfit_parse_link_matrix(gangfit_text matrix, gangfit_text strings,
                                               gangfit_array ids, const char** json) {
  return Produce(
      json,
      [&] {
        return AsJson(ParseLinkMatrix(View(matrix, "matrix"), ReadNames(strings, ids, "ids")));
      },
      NewJson);
}

const gangfit_error* gangfit_pod_to_report(const gangfit_gang* gang, const gangfit_plan* plan,
                                           gangfit_text pool, int32_t priority, size_t index,
                                           gangfit_text name, const gangfit_commit** report) {
  return Produce(
      report,
      [&] {
        return PodToReport(ReadGang(gang),
                           {ReadPlan(plan), std::string(Utf8(pool, "pool")), priority}, index,
                           std::string(Utf8(name, "name")));
      },
      [](const Pod& pod) { return WriteReport(pod).release(); });
}

const gangfit_error* gangfit_cluster_new(gangfit_cluster** cluster) { return NewHandle(cluster); }

void gangfit_cluster_free(gangfit_cluster* cluster) { delete cluster; }

const gangfit_error* gangfit_cluster_update(gangfit_cluster* cluster,
                                            const gangfit_changes* changes) {
  return Guard([&] { return Core(cluster).Update(ReadChanges(changes)); });
}

const gangfit_error* gangfit_cluster_publish(gangfit_cluster* cluster,
                                             const gangfit_inventory_update* inventory) {
  return Guard([&] { return Core(cluster).Publish(ReadInventoryUpdate(inventory)); });
}

const gangfit_error* gangfit_cluster_commit(gangfit_cluster* cluster, const gangfit_gang* gang,
                                            const gangfit_plan* plan, gangfit_text strings,
                                            gangfit_array pod_names,
                                            const gangfit_place_options* options,
                                            const gangfit_commit** commit) {
  return Produce(
      commit,
      [&] {
        return Core(cluster).Commit(ReadGang(gang), ReadPlanToCommit(plan),
                                    ReadNames(strings, pod_names, "pod_names"),
                                    ReadOptions(options));
      },
      [](const Commitment& commitment) {
        return WriteCommit({&commitment, 1}).release();
      });
}

const gangfit_error* gangfit_cluster_commit_round(gangfit_cluster* cluster, gangfit_text setup,
                                                  gangfit_array requests, gangfit_array plans,
                                                  gangfit_text strings, gangfit_array pod_names,
                                                  const gangfit_commit** commit) {
  return Produce(
      commit,
      [&] {
        return Core(cluster).CommitRound(ReadSetup(setup), RoundRequests(requests).gangs(),
                                         ReadRound(plans), ReadPodNames(strings, pod_names));
      },
      [](const std::vector<Commitment>& commitments) {
        return WriteCommit(commitments).release();
      });
}

const gangfit_error* gangfit_cluster_reserve(gangfit_cluster* cluster, const gangfit_gang* gang,
                                             const gangfit_plan* plan, gangfit_text strings,
                                             gangfit_array pod_names,
                                             const gangfit_place_options* options,
                                             uint64_t* reservation) {
  std::uint64_t unwanted = 0;
  return Produce(
      reservation != nullptr ? reservation : &unwanted,
      [&] {
        return Core(cluster).Reserve(ReadGang(gang), ReadPlan(plan),
                                     ReadNames(strings, pod_names, "pod_names"),
                                     ReadOptions(options));
      },
      [](ReservationId id) { return static_cast<std::uint64_t>(id); });
}

const gangfit_error* gangfit_cluster_advance(gangfit_cluster* cluster, uint64_t reservation,
                                             uint32_t step, gangfit_text strings,
                                             gangfit_array pod_names) {
  return Guard([&] {
    return Core(cluster).Advance(ReservationId{reservation}, ReadStep(step),
                                 ReadNames(strings, pod_names, "pod_names"));
  });
}

const gangfit_error* gangfit_cluster_reconcile(gangfit_cluster* cluster, gangfit_text json) {
  return Guard([&] {
    const Observation observation = ReadObservation(Utf8(json, "json"));
    return Core(cluster).Reconcile(observation.provider, observation.observed);
  });
}

const gangfit_error* gangfit_cluster_devices(const gangfit_cluster* cluster, const char** json) {
  return Produce(
      json, [&] { return AsJson(Require(cluster, "cluster").core.Devices()); }, NewJson);
}

const gangfit_error* gangfit_cluster_stats(const gangfit_cluster* cluster, const char** json) {
  return Produce(
      json, [&] { return AsJson(Require(cluster, "cluster").core.Stats()); }, NewJson);
}

const gangfit_error* gangfit_cluster_open_session(gangfit_cluster* cluster,
                                                  gangfit_session** session) {
  return Produce(
      session, [&] { return Core(cluster).OpenSession(); },
      [](Session opened) { return new gangfit_session{std::move(opened)}; });
}

void gangfit_session_free(gangfit_session* session) { delete session; }

const gangfit_error* gangfit_session_place(gangfit_session* session, const gangfit_gang* gang,
                                           const gangfit_place_options* options,
                                           const gangfit_plan** plan) {
  return Produce(
      plan,
      [&] {
        const PlaceOptions read = ReadOptions(options);  // first, as it starts the clock
        return Core(session).Place(ReadGang(gang), read);
      },
      [&](Plan found) {
        const gangfit_plan* const written = WritePlan(found).release();
        detail::Recycler::Take(session->core, std::move(found));
        return written;
      });
}

const gangfit_error* gangfit_session_apply(gangfit_session* session, const gangfit_gang* gang,
                                           const gangfit_plan* plan) {
  return Guard([&] { return Core(session).Apply(ReadGang(gang), ReadPlan(plan)); });
}

const gangfit_error* gangfit_session_release(gangfit_session* session, gangfit_text gang) {
  return Guard([&] { return Core(session).Release(Utf8(gang, "gang")); });
}

const gangfit_error* gangfit_session_update(gangfit_session* session,
                                            const gangfit_changes* changes) {
  return Guard([&] { return Core(session).Update(ReadChanges(changes)); });
}

const gangfit_error* gangfit_session_checkpoint(gangfit_session* session, uint64_t* checkpoint) {
  return Produce(
      checkpoint, [&] { return Core(session).Checkpoint(); },
      [](CheckpointId id) { return static_cast<std::uint64_t>(id); });
}

const gangfit_error* gangfit_session_rollback(gangfit_session* session, uint64_t checkpoint) {
  return Guard([&] { return Core(session).Rollback(CheckpointId{checkpoint}); });
}

const gangfit_error* gangfit_session_check(gangfit_session* session, const gangfit_gang* gang,
                                           const gangfit_plan* plan,
                                           const gangfit_place_options* options) {
  return Guard(
      [&] { return Core(session).Check(ReadGang(gang), ReadPlan(plan), ReadOptions(options)); });
}

const gangfit_error* gangfit_session_dump(gangfit_session* session, const gangfit_gang* gang,
                                          const gangfit_place_options* options, const char** json) {
  return Produce(
      json, [&] { return Core(session).Dump(ReadGang(gang), ReadOptions(options)); }, NewJson);
}

const gangfit_error* gangfit_session_plan_round(gangfit_session* session, gangfit_text setup,
                                                gangfit_array requests,
                                                const gangfit_round** round) {
  return Produce(
      round, [&] { return RunRound(session, setup, requests); },
      [](const Round& found) { return WriteRound(found).release(); });
}

const gangfit_error* gangfit_session_run_round(gangfit_session* session, gangfit_text setup,
                                               gangfit_array requests, const char** json) {
  return Produce(
      json, [&] { return AsJson(RunRound(session, setup, requests)); }, NewJson);
}

const gangfit_error* gangfit_session_dump_round(gangfit_session* session, gangfit_text setup,
                                                gangfit_array requests, const char** json) {
  return Produce(
      json,
      [&] { return Core(session).DumpRound(ReadSetup(setup), RoundRequests(requests).gangs()); },
      NewJson);
}

const gangfit_error* gangfit_session_explain(gangfit_session* session, const gangfit_gang* gang,
                                             const gangfit_place_options* options,
                                             const char** json) {
  return gangfit_session_explain_with_moves(session, gang, options, {}, json);
}

const gangfit_error* gangfit_session_explain_with_moves(gangfit_session* session,
                                                        const gangfit_gang* gang,
                                                        const gangfit_place_options* options,
                                                        gangfit_array running, const char** json) {
  return Produce(
      json,
      [&] {
        const PlaceOptions read = ReadOptions(options);  // first, as it starts the clock
        return AsJson(Core(session).Explain(ReadGang(gang), read, RoundRequests(running).gangs()));
      },
      NewJson);
}

const gangfit_error* gangfit_session_measure(gangfit_session* session, const gangfit_gang* gang,
                                             const gangfit_place_options* options,
                                             const char** json) {
  return Produce(
      json, [&] { return AsJson(Core(session).Measure(ReadGang(gang), ReadOptions(options))); },
      NewJson);
}

const gangfit_error* gangfit_session_admit(gangfit_session* session, gangfit_text setup,
                                           const gangfit_gang* gang,
                                           const gangfit_place_options* options,
                                           const char** json) {
  return Produce(
      json,
      [&] {
        return AsJson(Core(session).Admit(ReadSetup(setup), ReadGang(gang), ReadOptions(options)));
      },
      NewJson);
}

const gangfit_error* gangfit_session_plan_moves(gangfit_session* session,
                                                const gangfit_move_goal* goal,
                                                gangfit_array requests,
                                                const gangfit_move_options* options,
                                                const gangfit_move_plan** plan) {
  return Produce(
      plan,
      [&] {
        const MoveOptions bounds = ReadMoveOptions(options);  // first, as it starts the clock
        const MoveGoal read = ReadMoveGoal(goal);
        return Core(session).PlanMoves(read, RoundRequests(requests).GangsFor(read), bounds);
      },
      [](const MovePlan& found) { return WriteMovePlan(found).release(); });
}

const gangfit_error* gangfit_session_check_moves(gangfit_session* session,
                                                 const gangfit_move_goal* goal,
                                                 gangfit_array requests,
                                                 const gangfit_move_plan* plan) {
  return Guard([&] {
    const MoveGoal read = ReadMoveGoal(goal);
    return Core(session).CheckMoves(read, RoundRequests(requests).GangsFor(read),
                                    ReadMovePlan(plan));
  });
}

const gangfit_error* gangfit_session_dump_moves(gangfit_session* session,
                                                const gangfit_move_goal* goal,
                                                gangfit_array requests,
                                                const gangfit_move_options* options,
                                                const char** json) {
  return Produce(
      json,
      [&] {
        const MoveGoal read = ReadMoveGoal(goal);
        return Core(session).DumpMoves(read, RoundRequests(requests).GangsFor(read),
                                       ReadMoveOptions(options));
      },
      NewJson);
}

}  // extern "C"
#pragma GCC visibility pop
}  // namespace gangfit::capi
