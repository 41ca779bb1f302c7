#pragma once

#include <optional>

#include "absl/types/span.h"
#include "gangfit/detail/cluster/gang_pod.h"
#include "gangfit/detail/cluster/state.h"
#include "gangfit/detail/fit/fit_index.h"
#include "gangfit/detail/solver/compile.h"
#include "gangfit/gang.h"
#include "gangfit/plan.h"

namespace gangfit::detail {

// All that one placement borrows. The state and the index are worked on in place, and left as they
// were.
struct Request {
  State* state = nullptr;
  FitIndex* index = nullptr;
  const Gang* gang = nullptr;  // valid
  absl::Span<const GangPod> pods;
  const PlaceOptions* options = nullptr;
  const std::vector<std::string>* pools = nullptr;  // as in Reading
  absl::Span<const Fence> fences;                   // that of holds, if there is one, is the last
  bool overlooks_maintenance = false;               // as in NodeFilter
  std::vector<PlacedPod>* scrap = nullptr;          // memory that the plan may take for its pods

  // `root` is the gang's, or a copy with rules dropped.
  [[nodiscard]] std::optional<Problem> Compile(const Group& root, Reading reading = {}) const {
    reading.pools = pools;
    reading.fences = fences;
    reading.overlooks_maintenance = overlooks_maintenance;
    std::optional<Problem> problem = Compiler::Compile(*state, root, options->masks, pods, reading);
    if (problem) problem->share_policy = options->share_policy;
    return problem;
  }
};

}  // namespace gangfit::detail
