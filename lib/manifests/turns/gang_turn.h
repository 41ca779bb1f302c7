// One manifest's gang in its turn: from its rules to a verdict that can be trusted.
//
// The rules that Session::Place does not know are each a loop around it, the outermost first: the
// choice of flavors, the choice of the pods that make up a minimum, and the quotas (choices.h), and
// then the rules between pods (keep_relations.h). A gang is infeasible only if every way is proved
// to fail. Rules that are not evaluated at all then turn into `undecided` whichever verdict they
// could overturn.
#pragma once

#include "absl/status/statusor.h"
#include "gangfit/manifests.h"
#include "lib/manifests/turns/answer.h"
#include "lib/manifests/turns/turn_state.h"

namespace gangfit::manifests {

// Returns the gang's answer, and leaves the state as it was. A gang that is malformed is
// InvalidArgument with its origin, unless a cluster has accepted it.
absl::StatusOr<Answer> AnswerOf(const InputGang& gang, const TurnOptions& options,
                                TurnState& state);

}  // namespace gangfit::manifests
