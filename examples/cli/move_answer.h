// The answer of `move`.
#pragma once

#include "absl/status/status.h"
#include "examples/cli/plan.h"
#include "gangfit/manifests.h"
#include "gangfit/session.h"

namespace gangfit::cli {

// Fills the run's moves, and its outcomes with the gang that they make room for, if there is one.
absl::Status AnswerMove(const PlanOptions& options, const Input& input, Session& session, Run& run);

}  // namespace gangfit::cli
