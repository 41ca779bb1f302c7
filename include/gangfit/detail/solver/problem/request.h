#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/types/span.h"
#include "gangfit/detail/fit/fit_index.h"
#include "gangfit/detail/solver/problem/problem.h"
#include "gangfit/detail/state/gang_pod.h"
#include "gangfit/detail/state/state.h"
#include "gangfit/gang.h"
#include "gangfit/plan.h"

namespace gangfit::detail {

// Ways to take a gang or the cluster other than as they are.
struct CompileOptions {
  bool any_health = false;        // every device is healthy
  bool domains_required = false;  // a preferred local domain that binds a pod is required
  DeviceTrust overlooked = DeviceTrust::kExact;     // doubts up to this one are unfounded
  const std::vector<std::string>* pools = nullptr;  // the only ones whose nodes it may use
  absl::Span<const ClosedNodes> closed;
  bool overlooks_maintenance = false;  // as in NodeFilter
};

// All that one placement borrows. The state and the index are worked on in place, and left as they
// were.
struct Request {
  State* state = nullptr;
  FitIndex* index = nullptr;
  const Gang* gang = nullptr;  // valid
  absl::Span<const GangPod> pods;
  const PlaceOptions* options = nullptr;
  const std::vector<std::string>* pools = nullptr;  // as in CompileOptions
  absl::Span<const ClosedNodes> closed;             // that of holds, if there is one, is the last
  bool overlooks_maintenance = false;               // as in NodeFilter
  std::vector<PlacedPod>* scrap = nullptr;          // memory that the plan may take for its pods

  // `root` is the gang's, or a copy with rules dropped.
  [[nodiscard]] std::optional<Problem> Compile(const Group& root,
                                               CompileOptions compile_options = {}) const;
};

}  // namespace gangfit::detail
