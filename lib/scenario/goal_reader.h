// The `goal` of a scenario, which `gangfit move` plans for.
#pragma once

#include <utility>

#include "gangfit/moves.h"
#include "gangfit/scenario.h"
#include "lib/scenario/claims_reader.h"
#include "lib/scenario/document.h"

namespace gangfit::reading {

inline void ReadGoal(const Field& field, Scenario& scenario) {
  if (!field) return;
  field.AllowOnly({"fit", "empty", "free", "maxCost", "budget"});
  RefuseBlankKeys(field);
  MoveGoal goal{.fit = field["fit"].Text(),
                .empty = field["empty"].Texts(),
                .max_cost = field["maxCost"].Integer()};
  if (const Field free = field["free"]) {
    free.AllowOnly({"level", "count", "resource"});
    goal.free = {free["level"].Required().Text(), free["count"].Required().Integer(1).value_or(1),
                 free["resource"].Required().Text()};
  }
  if (field["fit"] && goal.fit.empty()) field["fit"].Refuse("is empty");
  if (field["empty"] && goal.empty.empty()) field["empty"].Refuse("names no node");
  if ((field["fit"] ? 1 : 0) + (field["empty"] ? 1 : 0) + (field["free"] ? 1 : 0) != 1)
    field.Refuse("needs exactly one of fit, empty and free");
  scenario.goal = std::move(goal);
  scenario.goal_budget = field["budget"].Integer().value_or(0);
}

}  // namespace gangfit::reading
