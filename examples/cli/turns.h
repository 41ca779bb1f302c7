// Places gangs one by one, as `gangfit plan` and `gangfit explain` do.
#pragma once

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "examples/cli/plan.h"
#include "gangfit/manifests.h"
#include "gangfit/session.h"

namespace gangfit::cli {

inline absl::Status Located(const absl::Status& status, const InputGang& input) {
  return absl::IsInvalidArgument(status) ? input.origin.Refusal(std::string(status.message()))
                                         : status;
}

// By falling priority, into `run.outcomes`. No gang both gets pods and loses some.
absl::Status PlaceInTurn(std::vector<InputGang>& gangs, bool explains, Session& session, Run& run);

}  // namespace gangfit::cli
