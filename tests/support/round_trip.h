// What the library must itself confirm of a plan that it gave.
#pragma once

#include <string>

#include "gangfit/scenario.h"
#include "tests/support/must.h"
#include "tests/support/problem.h"

namespace gangfit::test {

// Every plan comes out of a dump the same, and a placed one passes Check and Apply. It returns ""
// if so.
inline std::string RoundTripFault(Session& session, const Problem& problem, const std::string& dump,
                                  const Plan& plan) {
  const Scenario read = Must(ReadScenario(dump));
  Session again = Open({.topologies = read.topologies,
                        .nodes = read.nodes,
                        .pods = read.running,
                        .now = read.now,
                        .gangs = read.running_gangs,
                        .holds = read.holds,
                        .disruption_budgets = read.disruption_budgets});
  if (Must(again.Place(read.gangs.at(0).gang, read.gangs.at(0).options)) != plan)
    return "a dump gives another plan";
  if (plan.verdict != Verdict::kPlaced) return "";
  const absl::Status checked = session.Check(problem.gang, plan, problem.options);
  if (!checked.ok()) return "Check refuses it: " + checked.ToString();
  const absl::Status applied = again.Apply(problem.gang, plan);
  return applied.ok() ? "" : "Apply refuses it: " + applied.ToString();
}

}  // namespace gangfit::test
