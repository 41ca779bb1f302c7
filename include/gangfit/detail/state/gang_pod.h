// The existing pods of a gang, as the solver reads them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/types/span.h"
#include "gangfit/detail/base/ids.h"
#include "gangfit/detail/state/records.h"
#include "gangfit/detail/state/state.h"
#include "gangfit/model.h"

namespace gangfit::detail {

// A pod that claims to be a member of some gang. Borrows from the state.
struct GangPod {
  std::string_view name;  // empty if a session's Apply placed it
  std::string_view group;
  std::int32_t index = 0;
  Slot node;  // not valid if it is done
  absl::Span<const DeviceUse> devices;
};

// Returns the gang's running and done pods, in no fixed order. A running pod whose node does not
// exist is left out.
std::vector<GangPod> GangPods(const State& state, const std::string& gang);

}  // namespace gangfit::detail
