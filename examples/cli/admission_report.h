// What `gangfit admit` prints.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "examples/cli/branch.h"
#include "examples/cli/json_text.h"
#include "examples/cli/plan.h"
#include "examples/cli/summaries.h"
#include "fmt/format.h"
#include "gangfit/plan.h"
#include "gangfit/pools.h"
#include "gangfit/scenario.h"
#include "nlohmann/json.hpp"

namespace gangfit::cli {

// One object, with a line for each gang.
inline std::string AdmissionJson(const std::vector<Admission>& admissions) {
  std::string lines;
  for (const Admission& admission : admissions) {
    const InputGang& gang = admission.gang;
    lines += lines.empty() ? "\n " : ",\n ";
    lines += json::Object(
        {{"name", json::String(gang.request.gang.root.name)},
         {"admitted", json::Bool(admission.IsAdmitted())},
         {"pools", json::Write(nlohmann::ordered_json::parse(ToJson(admission.pools)))},
         {"ignored", gang.ignored.empty() ? "" : json::Strings(gang.ignored)}});
  }
  return fmt::format("{{\"gangs\": [{}{}]}}\n", lines, lines.empty() ? "" : "\n");
}

inline Branch AdmissionBranch(const Gang& gang, const PoolPlan& in_pool) {
  const Plan& plan = in_pool.plan;
  if (plan.verdict != Verdict::kPlaced) {
    const std::string pool = in_pool.pool.empty() ? "every pool" : "pool " + in_pool.pool;
    return {.text = fmt::format("{}: {} ({})", pool, Name(plan.verdict), Name(plan.reason)),
            .children = {{.text = plan.message}}};
  }
  std::string text =
      fmt::format("pool {}: could run {}", in_pool.pool, Count(plan.pods.size(), "pod"));
  if (in_pool.priority < gang.priority)
    text += fmt::format(" at priority {}, down from {}", in_pool.priority, gang.priority);
  if (in_pool.borrowed > 0) text += fmt::format(", {} on borrowed nodes", in_pool.borrowed);
  return {text};
}

inline std::string AdmissionVerdict(const Admission& admission) {
  if (admission.IsAdmitted()) return "admitted";
  const bool is_open =
      admission.HasVerdict(Verdict::kUndecided) || admission.HasVerdict(Verdict::kWaiting);
  return is_open ? "undecided" : "rejected";
}

// A tree for each gang, with a branch for each pool.
inline std::string AdmissionTrees(const std::vector<Admission>& admissions) {
  std::vector<GangTree> gangs;
  for (const Admission& admission : admissions) {
    const Gang& gang = admission.gang.request.gang;
    Branch root{.text = AdmissionVerdict(admission)};
    for (const PoolPlan& in_pool : admission.pools)
      root.children.push_back(AdmissionBranch(gang, in_pool));
    for (const std::string& rule : admission.gang.ignored)
      root.children.push_back({.text = "ignored: " + rule});
    gangs.push_back({gang.root.name, std::move(root)});
  }
  return gangs.empty() ? "There is no gang to admit.\n" : RenderSummedUp(gangs);
}

}  // namespace gangfit::cli
