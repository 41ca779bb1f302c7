// Places a gang as a scheduler does, a few pods at a time, for when the search's own plan breaks a
// rule between pods. It never takes a step back, so it may miss a plan.
#pragma once

#include "absl/status/statusor.h"
#include "gangfit/gang.h"
#include "gangfit/plan.h"
#include "lib/manifests/turns/gang_relations.h"
#include "lib/manifests/turns/turn_state.h"

namespace gangfit::manifests {

struct PiecewisePlan {
  Plan plan;               // with the pods that found a node, which may be too few
  bool is_maximal = true;  // each of the others is proved to have no node beside them
};

// Finds other nodes for the pods of `draft`, a placed plan for the request. It leaves the state as
// it was, and costs a search for each pod.
absl::StatusOr<PiecewisePlan> PlacePiecewise(const GangRequest& request, const Plan& draft,
                                             GangRelations& relations, TurnState& state);

}  // namespace gangfit::manifests
