// The inputs of one placement, and the way to compile them into a Problem.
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

// Ways to compile a gang against other rules or facts than the real ones, to ask "what if".
struct CompileOptions {
  bool any_health = false;              // counts unhealthy devices as healthy
  bool requires_local_domains = false;  // requires each preferred local domain that binds a pod
  DeviceTrust overlooked = DeviceTrust::kExact;  // counts trust up to this value as exact
  // Request::Compile overwrites the remaining fields with the request's own.
  const std::vector<std::string>* pools = nullptr;
  absl::Span<const ClosedNodes> closed;
  bool overlooks_maintenance = false;
};

// Everything that one placement borrows. The solver works on the state and the index in place, and
// leaves them as it found them.
struct Request {
  State* state = nullptr;
  FitIndex* index = nullptr;
  const Gang* gang = nullptr;      // already validated
  absl::Span<const GangPod> pods;  // the gang's members
  const PlaceOptions* options = nullptr;
  const std::vector<std::string>* pools = nullptr;  // if set, it may use only their nodes
  // The nodes that other gangs close. The entry for holds, if there is one, is the last. An entry
  // may be empty, and may be rewritten between two solves of one Problem, as ClosedNodes describes.
  absl::Span<const ClosedNodes> closed;
  bool overlooks_maintenance = false;  // as in NodeFilter
  std::vector<PlacedPod>* recycled_pods =
      nullptr;  // if set, memory that the plan may take for its pods

  // Compiles `root`, which is the gang's root or a changed copy of it and must outlive the result.
  // Returns nothing if it has more than limits::kGangShapes shapes.
  [[nodiscard]] std::optional<Problem> Compile(const Group& root,
                                               CompileOptions compile_options = {}) const;
};

}  // namespace gangfit::detail
