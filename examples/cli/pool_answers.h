// The answers of `round` and `admit`, which go by pools.
#pragma once

#include "absl/status/status.h"
#include "examples/cli/plan.h"
#include "gangfit/manifests.h"
#include "gangfit/session.h"

namespace gangfit::cli {

// Fills the run's outcomes and pools from one round over the input's gangs.
absl::Status PlaceInOneRound(const Input& input, Session& session, Run& run);

// Puts outcomes that were placed in turns into the one pool of an input that declares none.
absl::Status AddTheOnlyPool(Session& session, Run& run);

// Fills the run's admissions.
absl::Status Admit(const Input& input, Session& session, Run& run);

}  // namespace gangfit::cli
