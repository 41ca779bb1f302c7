#include "examples/cli/report.h"

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "examples/cli/branch.h"
#include "examples/cli/capacity_table.h"
#include "examples/cli/json_text.h"
#include "examples/cli/move_trees.h"
#include "examples/cli/outcome_trees.h"
#include "examples/cli/plan.h"
#include "examples/cli/summaries.h"
#include "fmt/format.h"
#include "gangfit/plan.h"
#include "gangfit/scenario.h"
#include "nlohmann/json.hpp"

namespace gangfit::cli {
namespace {

nlohmann::ordered_json PlanEntry(const Outcome& outcome, bool explains) {
  return nlohmann::ordered_json::parse(
      explains ? ToJson(Explanation{outcome.plan, outcome.near_misses, outcome.remedies})
               : ToJson(outcome.plan));
}

std::string CapacityText(const Run& run) {
  std::vector<GangTree> gangs;
  gangs.reserve(run.capacities.size());
  for (const Capacity& capacity : run.capacities) gangs.push_back(CapacityTree(capacity));
  return RenderSummedUp(gangs);
}

// Placed lone pods are alike even on different nodes. Other gangs are alike if their trees are.
std::string OutcomeText(const Run& run, bool advises) {
  const OutcomeTrees trees(run, advises);
  std::vector<GangTree> gangs;
  std::vector<std::string> keys;
  for (const Outcome& outcome : run.outcomes) {
    const GangTree& gang = gangs.emplace_back(trees.Of(outcome));
    std::string key = OutcomeTrees::LonePodLikeness(outcome);
    keys.push_back(key.empty() ? Likeness(gang.tree, gang.name) : std::move(key));
  }
  std::string out;
  for (const std::vector<std::size_t>& set : SetsOfLike(keys)) {
    GangTree sum = SumUp(gangs, set);
    if (set.size() > 1 && !OutcomeTrees::LonePodLikeness(run.outcomes[set.front()]).empty()) {
      std::vector<const Outcome*> pods;
      pods.reserve(set.size());
      for (const std::size_t i : set) pods.push_back(&run.outcomes[i]);
      sum.tree = trees.OfLonePods(pods);
    }
    out += (out.empty() ? "" : "\n") + Render(sum.WithName());
  }
  return out.empty() ? "No gang lacks pods.\n" : out;
}

// Adds what only the input knows to the entry of a gang's plan.
void AddNamesAndRules(const Outcome& outcome, nlohmann::ordered_json& entry) {
  for (std::size_t pod = 0; pod < outcome.plan.pods.size(); ++pod) {
    if (const std::string name = outcome.gang.NameOf(outcome.plan.pods[pod]); !name.empty())
      entry["pods"][pod]["name"] = name;
  }
  if (!outcome.gang.ignored.empty()) entry["ignored"] = outcome.gang.ignored;
}

// Returns the object as text, with a line for each entry of its lists.
std::string InLines(const nlohmann::ordered_json& report) {
  std::string out;
  for (const auto& section : report.items()) {
    out += fmt::format(R"({}"{}": )", out.empty() ? "{" : ", ", section.key());
    if (!section.value().is_array() || section.value().empty()) {
      out += json::Write(section.value());
      continue;
    }
    out += '[';
    for (const auto& entry : section.value()) {
      out += out.back() == '[' ? "\n " : ",\n ";
      out += json::Write(entry);
    }
    out += "\n]";
  }
  return out + "}\n";
}

std::string MovesJson(const MoveOutcome& moves, const std::vector<Outcome>& fitted) {
  auto report = nlohmann::ordered_json::parse(ToJson(moves.plan));
  for (const Outcome& outcome : fitted) AddNamesAndRules(outcome, report["gangs"][0]);
  for (const FreeAtLevel& level : moves.free) {
    report["free"].push_back({{"level", level.level},
                              {"resources", moves.resources},
                              {"domains", level.domains},
                              {"before", level.before},
                              {"after", level.after},
                              {"freed", level.freed}});
  }
  return InLines(report);
}

std::string MovesText(const MoveOutcome& moves, const Run& run) {
  std::string out = RenderSteps(moves) + "\n" + Render(FreeBranch(moves));
  return run.outcomes.empty() ? out : out + "\n" + OutcomeText(run, /*advises=*/false);
}

}  // namespace

std::string JsonReport(const Run& run, Command command) {
  if (run.moves) return MovesJson(*run.moves, run.outcomes);
  Round round{.pools = run.pools.value_or(std::vector<PoolUsage>())};
  for (const Outcome& outcome : run.outcomes)
    round.gangs.push_back({outcome.plan, outcome.pool, outcome.priority, outcome.borrowed,
                           outcome.needs_releasing, outcome.earlier_hold});
  auto report = nlohmann::ordered_json::parse(ToJson(round));
  if (!run.pools) report.erase("pools");
  if (command == Command::kCapacity) report.erase("evict");
  for (const Capacity& capacity : run.capacities)
    report["gangs"].push_back(nlohmann::ordered_json::parse(ToJson(capacity)));
  for (std::size_t i = 0; i < run.outcomes.size(); ++i) {
    const Outcome& outcome = run.outcomes[i];
    auto& entry = report["gangs"][i];
    if (!run.pools) entry = PlanEntry(outcome, command == Command::kExplain);
    AddNamesAndRules(outcome, entry);
  }
  return InLines(report);
}

std::string TreeReport(const Run& run, Command command) {
  if (command == Command::kCapacity) return CapacityText(run);
  if (run.moves) return MovesText(*run.moves, run);
  std::string out = OutcomeText(run, command == Command::kExplain);
  for (const PoolUsage& pool : run.pools.value_or(std::vector<PoolUsage>()))
    out += "\n" + Render(PoolBranch(pool));
  return out;
}

}  // namespace gangfit::cli
