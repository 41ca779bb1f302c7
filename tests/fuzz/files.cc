// Reads a file, and then asks all that can be asked about its gangs.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "gangfit/cluster.h"
#include "gangfit/manifests.h"
#include "gangfit/scenario.h"
#include "tests/fuzz/targets.h"

namespace gangfit::fuzz {
namespace {

constexpr std::int64_t kBudget = 3000;
constexpr std::int64_t kMoveBudget = 100'000;  // enough for a chain on a few nodes
constexpr std::size_t kMostGangs = 6;
constexpr std::size_t kMostTurns = 12;

template <typename Answer>
bool NoteJson(const absl::StatusOr<Answer>& answer, Trail& trail) {
  if (trail.Note(answer.status())) trail.Note(ToJson(*answer));
  return answer.ok();
}

// A valid gang of a million pods is only slow, and tests/core/limits_test.cc has one.
double CopiesAndPods(const Group& group) {
  auto each = static_cast<double>(std::max({group.pods, group.max_pods, std::int64_t{1}}));
  for (const Group& child : group.groups) each += CopiesAndPods(child);
  return each * static_cast<double>(std::max(group.replicas, group.max_replicas));
}

bool IsOnlySlow(const GangRequest& request) {
  const double size = CopiesAndPods(request.gang.root);
  return size > 2000 && size < 4e6;
}

void PlaceAndApply(const GangRequest& request, Session& session, Trail& trail) {
  const auto& [gang, options] = request;
  const absl::StatusOr<Plan> plan = session.Place(gang, options);
  if (!NoteJson(plan, trail)) return;
  const absl::StatusOr<std::string> dump = session.Dump(gang, options);
  if (trail.NoteSuccess(dump.status(), "a valid gang can be dumped"))
    trail.NoteSuccess(ReadScenario(*dump).status(), "a dump can be read");
  if (plan->verdict != Verdict::kPlaced) {
    NoteJson(session.Explain(gang, options), trail);
  } else if (trail.NoteSuccess(session.Check(gang, *plan, options), "a plan passes Check")) {
    trail.CountPlan();
    trail.NoteSuccess(session.Apply(gang, *plan), "a plan can be applied");
  }
}

void PlanAndCheckMoves(const MoveGoal& goal, const std::vector<GangRequest>& gangs,
                       Session& session, Trail& trail) {
  const absl::StatusOr<MovePlan> plan = session.PlanMoves(goal, gangs, {.budget = kMoveBudget});
  if (!NoteJson(plan, trail)) return;
  const absl::StatusOr<std::string> dump = session.DumpMoves(goal, gangs);
  if (trail.NoteSuccess(dump.status(), "a valid goal can be dumped"))
    trail.NoteSuccess(ReadScenario(*dump).status(), "a dump can be read");
  if (plan->verdict == MoveVerdict::kPlanned &&
      trail.NoteSuccess(session.CheckMoves(goal, gangs, *plan), "a move plan passes CheckMoves"))
    trail.CountSteps(plan->steps.size());
  for (const GangRequest& request : gangs) {
    if (request.gang.root.name == goal.fit)
      NoteJson(session.Explain(request.gang, {.budget = kMoveBudget}, gangs), trail);
  }
}

void Schedule(Cluster& cluster, const PoolSetup& setup, std::vector<GangRequest> gangs,
              const std::optional<MoveGoal>& goal, Trail& trail) {
  std::erase_if(gangs, IsOnlySlow);
  if (gangs.size() > kMostGangs) gangs.resize(kMostGangs);
  for (GangRequest& request : gangs) request.options.budget = kBudget;
  absl::StatusOr<Session> session = cluster.OpenSession();
  if (!trail.NoteSuccess(session.status(), "a session opens")) return;
  if (goal) PlanAndCheckMoves(*goal, gangs, *session, trail);
  if (gangs.empty()) return;
  NoteJson(session->RunRound(setup, gangs), trail);
  NoteJson(session->Admit(setup, gangs[0].gang, gangs[0].options), trail);
  NoteJson(session->Measure(gangs[0].gang, gangs[0].options), trail);
  for (const GangRequest& request : gangs) PlaceAndApply(request, *session, trail);
}

// Manifests have no goal, so theirs is to empty the node of their first pod.
void PlanMovesOf(const Input& input, Session& session, Trail& trail) {
  if (!input.goal && input.loaded.pods.empty()) return;
  const MoveGoal goal = input.goal ? *input.goal : MoveGoal{.empty = {input.loaded.pods[0].node}};
  const absl::StatusOr<MovePlan> plan = PlanMoves(input, session, goal, {.budget = kMoveBudget});
  if (NoteJson(plan, trail)) trail.CountSteps(plan->steps.size());
}

// PlaceInTurns checks each of its plans itself, and one that does not hold is an internal error.
void TakeTurns(Cluster& cluster, Input& input, bool is_for_moves, Trail& trail) {
  std::erase_if(input.gangs, [](const InputGang& gang) { return IsOnlySlow(gang.request); });
  if (input.gangs.size() > kMostTurns) input.gangs.resize(kMostTurns);
  for (InputGang& gang : input.gangs) gang.request.options.budget = kBudget;
  absl::StatusOr<Session> session = cluster.OpenSession();
  if (!trail.NoteSuccess(session.status(), "a session opens")) return;
  if (is_for_moves) PlanMovesOf(input, *session, trail);
  for (const TurnOptions& options :
       {TurnOptions(), {.explain = true}, {.preempt = true}, {true, true}}) {
    const absl::StatusOr<std::vector<Turn>> turns = PlaceInTurns(input, *session, options);
    if (!trail.Note(turns.status())) return;
    for (const Turn& turn : *turns) {
      const Plan& plan = turn.explanation.plan;
      Expect(plan.verdict == Verdict::kPlaced || (plan.pods.empty() && plan.evictions.empty()),
             "only a placed gang takes room", plan.gang);
      trail.Note(ToJson(turn.explanation));
    }
  }
}

void ReadAndAsk(std::string_view input, const InputOptions& options, Trail& trail) {
  InputReader reader(options);
  std::istringstream text{std::string(input)};
  if (!trail.Note(reader.Read(text, "input"))) return;
  Cluster cluster;
  absl::StatusOr<Input> read = reader.Finish(cluster);
  if (!trail.Note(read.status())) return;
  for (const std::string& warning : read->warnings) trail.Note(warning);
  if (read->is_for_turns) return TakeTurns(cluster, *read, options.for_moves, trail);
  std::vector<GangRequest> gangs;
  gangs.reserve(read->gangs.size());
  for (InputGang& gang : read->gangs) gangs.push_back(std::move(gang.request));
  Schedule(cluster, read->pool_setup, std::move(gangs), read->goal, trail);
}

}  // namespace

void Manifests(std::string_view input, Trail& trail) {
  // A comment's length is enough to choose among the options.
  InputOptions options{.for_round = input.size() % 2 == 0, .for_measure = input.size() % 5 == 0};
  if (input.size() % 3 == 0) options.levels = {"example.com/rack"};
  ReadAndAsk(input, options, trail);
  const bool for_moves = input.find("move") != std::string_view::npos;
  ReadAndAsk(input, {.levels = options.levels, .for_turns = true, .for_moves = for_moves}, trail);
}

void Scenarios(std::string_view input, Trail& trail) {
  absl::StatusOr<Scenario> read = ReadScenario(input);
  if (!NoteJson(read, trail)) return;
  Changes changes{.topologies = read->topologies,
                  .nodes = read->nodes,
                  .pods = read->running,
                  .now = read->now,
                  .partition_tables = read->partition_tables,
                  .template_tables = read->template_tables,
                  .mix = read->mix,
                  .gangs = read->running_gangs,
                  .holds = read->holds,
                  .disruption_budgets = read->disruption_budgets};
  Cluster cluster;
  if (trail.Note(cluster.Update(changes)))
    Schedule(cluster, read->pool_setup, std::move(read->gangs), read->goal, trail);
}

}  // namespace gangfit::fuzz
