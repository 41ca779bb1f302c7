// A host that makes any sequence of calls to the C ABI.
#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "gangfit.h"
#include "tests/fuzz/dice.h"
#include "tests/fuzz/messages.h"
#include "tests/fuzz/targets.h"

namespace gangfit::fuzz {
namespace {

template <auto kFree>
struct Freer {
  void operator()(auto* pointer) const { kFree(pointer); }
};
template <typename T, auto kFree>
using Owned = std::unique_ptr<T, Freer<kFree>>;
using SessionHandle = Owned<gangfit_session, gangfit_session_free>;

gangfit_text Text(std::string_view text) { return {text.data(), text.size()}; }

// Reservation ids differ from run to run. They are the only numbers of 16 digits.
std::string WithoutIds(std::string text) {
  constexpr std::size_t kIdDigits = 16;
  for (std::size_t first = 0; first < text.size();) {
    const std::size_t end = std::min(text.find_first_not_of("0123456789", first), text.size());
    if (end - first == kIdDigits) text.replace(first, kIdDigits, kIdDigits, '0');
    first = end + 1;
  }
  return text;
}

class Host {
 public:
  Host(std::string_view input, Trail& trail) : dice_(input), trail_(&trail) {}

  void Run() {
    gangfit_cluster* made = nullptr;
    Note(gangfit_cluster_new(&made));
    cluster_.reset(made);
    Message message(dice_);
    const gangfit_changes setup = message.Setup();
    Note(gangfit_cluster_update(made, &setup));
    for (SessionHandle& session : sessions_) session = Open();
    for (int step = 0; step < 24 && !dice_.empty(); ++step) Step();
    if (dice_.OneIn(2)) cluster_.reset();  // sessions may outlive it
  }

 private:
  using Error = const gangfit_error*;

  void Step() {
    SessionHandle& session = sessions_.at(dice_.Below(2));
    const std::uint32_t step = dice_.Below(14);
    if (step < 4) return Schedule(session.get());
    if (step < 7) return ChangeCluster();
    if (step < 9) return ChangeSession(session.get());
    if (step < 10) return Ask(session.get());
    if (step < 12) return AskAboutMoves(session.get());
    session.reset();
    if (!dice_.OneIn(16)) session = Open();
  }

  bool Note(Error returned) {
    const Owned<const gangfit_error, gangfit_error_free> error(returned);
    Expect(!error || error->code != GANGFIT_INTERNAL, "no call is an internal error",
           error ? error->message : "");
    if (error && error->code == GANGFIT_RESOURCE_EXHAUSTED) trail_->RunOut();
    trail_->Note(WithoutIds(error ? error->message : ""));
    return !error;
  }

  bool NoteSuccess(Error error, const char* promise) {
    Expect(error == nullptr || error->code == GANGFIT_RESOURCE_EXHAUSTED, promise,
           error == nullptr ? "" : error->message);
    return Note(error);
  }

  template <typename Call>
  std::string UnnotedJson(const Call& call) {
    const char* given = "stale";
    const bool is_ok = Note(call(&given));
    Expect(is_ok == (given != nullptr), "a call gives a result or an error");
    const Owned<const char, gangfit_json_free> json(given);
    return is_ok ? given : "";
  }

  template <typename Call>
  std::string Json(const Call& call) {
    std::string json = UnnotedJson(call);
    trail_->Note(WithoutIds(json));
    return json;
  }

  SessionHandle Open() {
    gangfit_session* session = nullptr;
    Note(gangfit_cluster_open_session(cluster_.get(), &session));
    return SessionHandle(session);
  }

  std::string StateOf(gangfit_session* session) {
    const gangfit_group root = {.name = {0, 1}, .pods = 1};
    const gangfit_gang gang = {
        .size = sizeof gang, .strings = Text("?"), .groups = GANGFIT_ARRAY(&root, 1)};
    return Json([&](auto out) { return gangfit_session_dump(session, &gang, nullptr, out); });
  }

  std::string StateOf(gangfit_cluster* cluster) {
    const std::string ledger =
        Json([&](auto out) { return gangfit_cluster_devices(cluster, out); });
    return ledger + StateOf(Open().get());
  }

  template <typename Handle, typename Call>
  void Change(Handle* handle, const Call& call) {
    const std::string before = StateOf(handle);
    if (Note(call())) return;
    const std::string after = StateOf(handle);
    Expect(trail_->has_run_out() || after == before, "a call that fails changes nothing", after);
  }

  void ChangeCluster() {
    gangfit_cluster* const cluster = cluster_.get();
    Message message(dice_);
    const std::uint32_t kind = dice_.Below(6);
    if (kind < 3) {
      const gangfit_changes changes = message.Changes(/*for_session=*/false);
      Change(cluster, [&] { return gangfit_cluster_update(cluster, &changes); });
    } else if (kind == 3) {
      const gangfit_inventory_update update = message.Inventory();
      Change(cluster, [&] { return gangfit_cluster_publish(cluster, &update); });
    } else if (kind == 4) {
      const gangfit_array names = message.PodNames(dice_.Below(2));
      const gangfit_text strings = message.strings();
      const std::uint32_t step = dice_.Below(8);
      Change(cluster,
             [&] { return gangfit_cluster_advance(cluster, reservation_, step, strings, names); });
    } else {
      const std::string_view observed = dice_.Pick(
          {R"({"provider": "p"})", R"({"observed": [{"pod": "p1"}, {"pod": "p2"}]})",
           R"({"provider": "p", "observed": [{"pod": "p0", "node": "n0", "devices": [{"id": "n0-0"}]}]})",
           R"({"observed": [{"pod": "p3", "node": "n1", "devices": [{"id": "d1"}], "state": "Unreconciled"}]})"});
      Change(cluster, [&] { return gangfit_cluster_reconcile(cluster, Text(observed)); });
    }
    NoteStats();
  }

  // But for `fullCopies`: a session that runs out of memory as it closes costs the next one a copy.
  void NoteStats() {
    const std::string stats =
        UnnotedJson([&](auto out) { return gangfit_cluster_stats(cluster_.get(), out); });
    if (stats.empty()) return;
    const std::size_t copies = stats.find("fullCopies");
    const std::size_t next = stats.find(',', copies);
    Expect(next != std::string::npos, "a key follows fullCopies", stats);
    trail_->Note(stats.substr(0, copies));
    trail_->Note(WithoutIds(stats.substr(next)));
  }

  void ChangeSession(gangfit_session* session) {
    const std::uint32_t kind = dice_.Below(5);
    if (kind < 2) {
      Message message(dice_);
      const gangfit_changes changes = message.Changes(/*for_session=*/!dice_.OneIn(16));
      Change(session, [&] { return gangfit_session_update(session, &changes); });
    } else if (kind == 2) {
      Note(gangfit_session_release(session, Text(dice_.Pick({"g0", "g1"}))));
    } else if (kind == 3) {
      Note(gangfit_session_checkpoint(session, &checkpoint_));
      state_at_checkpoint_ = StateOf(session);
    } else if (Note(gangfit_session_rollback(session, checkpoint_))) {
      const std::string state = StateOf(session);
      Expect(trail_->has_run_out() || state == state_at_checkpoint_, "a rollback undoes all",
             state);
    }
  }

  void Ask(gangfit_session* session) {
    std::array<Message, 3> messages = {Message(dice_), Message(dice_), Message(dice_)};
    const gangfit_gang gang = messages[0].Gang("g0");
    const gangfit_gang other = messages[1].Gang("g1");
    const gangfit_place_options options = messages[2].Options();
    const std::array<gangfit_gang_request, 2> requests = {{{&gang, &options}, {&other, &options}}};
    const gangfit_array both = GANGFIT_ARRAY(requests.data(), requests.size());
    const std::uint32_t kind = dice_.Below(6);
    if (kind == 5) return CommitRound(session, both);
    const std::string before = StateOf(session);
    Json([&](auto out) {
      if (kind == 0) return gangfit_session_explain(session, &gang, &options, out);
      if (kind == 1) return gangfit_session_measure(session, &gang, &options, out);
      if (kind == 2) return gangfit_session_admit(session, Text(kPoolSetup), &gang, &options, out);
      if (kind == 4) return gangfit_session_dump_round(session, Text(kPoolSetup), both, out);
      return gangfit_session_run_round(session, Text(kPoolSetup), both, out);
    });
    const std::string after = StateOf(session);
    Expect(trail_->has_run_out() || after == before, "a question changes nothing", after);
  }

  void AskAboutMoves(gangfit_session* session) {
    std::array<Message, 5> messages = {Message(dice_), Message(dice_), Message(dice_),
                                       Message(dice_), Message(dice_)};
    if (!dice_.OneIn(4)) {
      const gangfit_changes members = messages[0].Members("g0");
      Note(gangfit_session_update(session, &members));
    }
    const gangfit_gang mover = dice_.OneIn(4) ? messages[1].Gang("g0") : messages[1].Mover("g0");
    const gangfit_gang other = messages[2].Gang("g1");
    const gangfit_place_options options = messages[3].Options();
    const gangfit_move_goal goal = messages[4].Goal();
    const gangfit_move_options bounds = {.size = sizeof bounds, .budget = 20 * options.budget};
    const std::array<gangfit_gang_request, 2> requests = {{{&mover, &options}, {&other, nullptr}}};
    const gangfit_array first = GANGFIT_ARRAY(requests.data(), 1);
    const gangfit_array both = GANGFIT_ARRAY(requests.data(), 2);
    const std::string before = StateOf(session);
    const std::uint32_t kind = dice_.Below(6);
    if (kind < 3) {
      PlanMoves(session, goal, both, bounds);
    } else if (kind == 3) {
      CheckMadeUpMoves(session, goal, both);
    } else {
      Json([&](auto out) {
        if (kind == 4) return gangfit_session_dump_moves(session, &goal, both, &bounds, out);
        return gangfit_session_explain_with_moves(session, &other, &options, first, out);
      });
    }
    const std::string after = StateOf(session);
    Expect(trail_->has_run_out() || after == before, "planning moves changes nothing", after);
  }

  void PlanMoves(gangfit_session* session, const gangfit_move_goal& goal, gangfit_array requests,
                 const gangfit_move_options& options) {
    const gangfit_move_plan* found = nullptr;
    const bool is_ok = Note(gangfit_session_plan_moves(session, &goal, requests, &options, &found));
    const Owned<const gangfit_move_plan, gangfit_move_plan_free> plan(found);
    if (!is_ok) return;
    trail_->Note({plan->strings.data, plan->strings.size});
    if (plan->verdict != GANGFIT_MOVE_PLANNED) return;
    if (NoteSuccess(gangfit_session_check_moves(session, &goal, requests, found),
                    "a move plan passes CheckMoves"))
      trail_->CountSteps(plan->steps.count);
  }

  void CheckMadeUpMoves(gangfit_session* session, const gangfit_move_goal& goal,
                        gangfit_array requests) {
    std::array<Message, 2> messages = {Message(dice_), Message(dice_)};
    const gangfit_plan fitted = messages[0].Plan("g1");
    const gangfit_move_plan plan = messages[1].MovePlan(dice_.OneIn(2) ? &fitted : nullptr);
    Note(gangfit_session_check_moves(session, &goal, requests, &plan));
  }

  // The session may be older than the cluster, so the commit may fail.
  void CommitRound(gangfit_session* session, gangfit_array requests) {
    const gangfit_round* planned = nullptr;
    const bool is_ok =
        Note(gangfit_session_plan_round(session, Text(kPoolSetup), requests, &planned));
    const Owned<const gangfit_round, gangfit_round_free> round(planned);
    if (!is_ok) return;
    constexpr std::string_view kNames = "g0g1p0p1p2p3p4p5p6p7p8p9";
    std::vector<gangfit_pod_name> names;
    std::uint32_t next = dice_.Below(10);
    const auto* const plans = static_cast<const gangfit_pool_plan*>(round->plans.data);
    for (std::size_t i = 0; i < round->plans.count; ++i) {
      const gangfit_plan& plan = *plans[i].plan;
      const bool is_first =
          std::string_view(plan.strings.data + plan.gang.offset, plan.gang.size) == "g0";
      for (std::size_t pod = 0; pod < plan.pods.count % 64; ++pod)
        names.push_back({{is_first ? 0U : 2U, 2}, {4 + 2 * (next++ % 10), 2}});
    }
    Commit([&](auto out) {
      return gangfit_cluster_commit_round(cluster_.get(), Text(kPoolSetup), requests, round->plans,
                                          Text(kNames), GANGFIT_ARRAY(names.data(), names.size()),
                                          out);
    });
  }

  template <typename Call>
  void Commit(const Call& call) {
    const gangfit_commit* made = nullptr;
    Change(cluster_.get(), [&] { return call(&made); });
    gangfit_commit_free(made);
  }

  void Schedule(gangfit_session* session) {
    std::array<Message, 3> messages = {Message(dice_), Message(dice_), Message(dice_)};
    const char* const name = dice_.Pick({"g0", "g1"});
    const gangfit_gang gang = messages[0].Gang(name);
    const gangfit_place_options options = messages[1].Options();
    if (dice_.OneIn(6)) {
      const gangfit_plan plan = messages[2].Plan(name);
      Note(gangfit_session_check(session, &gang, &plan, &options));
      Change(session, [&] { return gangfit_session_apply(session, &gang, &plan); });
      return Reserve(gang, plan, options);
    }
    const gangfit_plan* found = nullptr;
    const bool is_ok = Note(gangfit_session_place(session, &gang, &options, &found));
    const Owned<const gangfit_plan, gangfit_plan_free> plan(found);
    if (!is_ok) return;
    trail_->Note({plan->strings.data, plan->strings.size});
    if (plan->verdict != GANGFIT_PLACED ||
        !NoteSuccess(gangfit_session_check(session, &gang, found, &options), "a plan passes Check"))
      return;
    trail_->CountPlan();
    if (dice_.OneIn(2)) Reserve(gang, *plan, options);
    if (dice_.OneIn(2))
      NoteSuccess(gangfit_session_apply(session, &gang, found), "a plan can be applied");
  }

  void Reserve(const gangfit_gang& gang, const gangfit_plan& plan,
               const gangfit_place_options& options) {
    Message message(dice_);
    const gangfit_array names = message.PodNames(plan.pods.count % 64);
    const gangfit_text strings = message.strings();
    if (dice_.OneIn(2)) {
      return Commit([&](auto out) {
        return gangfit_cluster_commit(cluster_.get(), &gang, &plan, strings, names, &options, out);
      });
    }
    Change(cluster_.get(), [&] {
      return gangfit_cluster_reserve(cluster_.get(), &gang, &plan, strings, names, &options,
                                     &reservation_);
    });
  }

  Dice dice_;
  Trail* trail_;
  Owned<gangfit_cluster, gangfit_cluster_free> cluster_;
  std::array<SessionHandle, 2> sessions_;
  std::uint64_t reservation_ = 0;
  std::uint64_t checkpoint_ = 0;
  std::string state_at_checkpoint_;
};

}  // namespace

void Calls(std::string_view input, Trail& trail) { Host(input, trail).Run(); }

}  // namespace gangfit::fuzz
